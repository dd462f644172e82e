"""Brian2's state updaters turn a stage's equations into the statements of one step."""

import signal
import sys
import warnings
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest import mock

from bionet.engines.cache import cached_file
from bionet.model import formula
from bionet.model.units import Stage


@cache
def import_brian2() -> Any:
    """Import Brian2 without letting it take over Ctrl+C, uncaught errors or warnings."""
    with (
        mock.patch.object(signal, "signal"),
        mock.patch.object(sys, "excepthook"),
        warnings.catch_warnings(action="ignore"),
    ):
        return import_module("brian2")


def abstract_code(stage: Stage, method: str, equations: Any, variables: Any = None) -> str:
    """One step of a stage, in Brian2's abstract code. Both engines run exactly this."""
    updater = _iterate if method == "iterate" else getattr(import_brian2(), method)
    parts = stage.before, updater(equations, variables), stage.after
    return "\n".join(line.strip() for part in parts for line in part.splitlines() if line.strip())


def _iterate(equations: Any, variables: Any) -> str:
    """Euler's method with dt = τ, simplified, so that a unit lands exactly on f(net)."""
    tools = import_module("brian2.parsing.sympytools")
    steps = {
        name: tools.str_to_sympy(f"{name} + tau * ({slope.code})", variables).expand()
        for name, slope in equations.get_substituted_expressions(variables)
    }
    lines = [f"_{name} = {tools.sympy_to_str(step)}" for name, step in steps.items()]
    return "\n".join([*lines, *(f"{name} = _{name}" for name in steps)])


@cache
def step_statements(stage: Stage, method: str) -> list[tuple[str, str]]:
    """The same as pairs of a name and a formula, kept on disk so that Brian2 is seldom loaded."""

    def derive() -> str:
        return abstract_code(stage, method, import_brian2().Equations(stage.equations))

    key = stage, method, version("brian2"), Path(__file__).read_bytes()
    return formula.statements(cached_file("step", key, derive).read_text(encoding="utf-8"))
