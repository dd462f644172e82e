"""Brian2's state updaters turn differential equations into the statements of one step."""

import json
import signal
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest import mock

from bionet.engines.cache import cached, digest
from bionet.model.mechanism import lines
from bionet.program import Program
from bionet.program.operations import (
    Integrate,
    Operation,
    Statements,
    Update,
    keys_in,
    renamed,
    rewritten,
)


@cache
def import_brian2() -> Any:
    """Import Brian2 without letting it take over Ctrl+C, uncaught errors or warnings."""
    with (
        mock.patch.object(signal, "signal"),
        mock.patch.object(sys, "excepthook"),
        warnings.catch_warnings(action="ignore"),
    ):
        return import_module("brian2")


@cache
def functions() -> dict[str, Any]:
    """What our formulas may call and Brian2 lacks."""
    import numpy as np

    where = import_brian2().Function(
        np.where,
        arg_units=[None, None, "x"],
        arg_names=["condition", "x", "y"],
        arg_types=["any", "any", "any"],
        return_unit=lambda condition, x, y: x,
    )
    where.implementations.add_implementation("numpy", np.where)
    return {"where": where}


@dataclass(frozen=True)
class System:
    """An operation's equations, in names that are the same for every layer and safe for SymPy."""

    equations: str
    keys: Mapping[str, str]
    """The variable that each name stands for."""

    @classmethod
    def of(cls, operation: Integrate) -> "System":
        read = (key for x, slope in operation.derivatives for key in (x, *keys_in(slope)))
        names = {key: f"x{place}" for place, key in enumerate(dict.fromkeys(read))}
        names[operation.dt] = "dt"
        texts = (f"d{names[x]}/dt = {renamed(f, names)} : 1" for x, f in operation.derivatives)
        return cls("\n".join(texts), {name: key for key, name in names.items()})


@cache
def _version() -> str:
    return digest(version("brian2"), Path(__file__).read_bytes())


@cache
def step_statements(equations: str, method: str) -> Statements:
    """One step, as Brian2 gives it. It is kept on disk, so that Brian2 is seldom loaded."""

    def derive() -> bytes:
        brian2 = import_brian2()
        code = getattr(brian2, method)(brian2.Equations(equations), functions())
        return json.dumps([line[:2] for line in lines(code)]).encode()

    return tuple(map(tuple, json.loads(cached(digest(equations, method, _version()), derive))))


def as_updates(program: Program) -> Program:
    """The same Program, with statements in place of each Integrate."""
    variables = dict(program.variables)

    def update(operation: Operation) -> Operation:
        if not isinstance(operation, Integrate):
            return operation
        system = System.of(operation)
        first, keys = operation.derivatives[0][0], dict(system.keys)
        statements = step_statements(system.equations, operation.method)
        for name in (name for name, _ in statements if name not in keys):
            keys[name] = f"{first}_next{name}"
            label = f"{variables[first].label}.{name.strip('_')}"
            variables[keys[name]] = replace(variables[first], label=label, lasts="temporary")
        return Update(operation.owner, tuple((keys[x], renamed(f, keys)) for x, f in statements))

    changed = program.changed(lambda found: rewritten(found, lambda each: map(update, each)))
    return replace(changed, variables=variables)
