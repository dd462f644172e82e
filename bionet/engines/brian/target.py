"""A code-generation target for Brian2, which compiles a state updater's statements to one loop.

Brian2's own NumPy and Cython targets plug in the same way. This one serves only groups whose
variables lie in an engine's memory, since the loop reads whole vectors.
"""

import ctypes
import json
from typing import Any

import numpy as np

from bionet.engines.compiled import loops
from bionet.engines.compiled.loops import Operand, UnitLoop
from bionet.engines.integration import import_brian2
from bionet.program.operations import inputs_of

_NUMPY = import_brian2().NumpyCodeObject


class Group(import_brian2().NeuronGroup):  # type: ignore[misc]
    def __del__(self) -> None:
        """Brian2 would warn that no Network has run this group. The engine has."""


class _Generator(_NUMPY.generator_class):  # type: ignore[misc, name-defined]
    def translate(self, code: Any, dtype: Any) -> Any:
        scalar, vector, keywords = super().translate(code, dtype)
        return scalar, vector, {**keywords, "statements": self.statements}

    def translate_statement_sequence(self, scalar: Any, vector: Any) -> Any:
        self.statements = [
            (x.var, x.expr if x.op in ("=", ":=") else f"{x.var} {x.op[:-1]} ({x.expr})")
            for x in (*scalar[None], *vector[None])
        ]
        return super().translate_statement_sequence(scalar, vector)


class _Template:
    """Brian2 fills a template with a generator's code. Ours only passes the statements on."""

    def __init__(self, original: Any) -> None:
        self.original = original

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def __call__(self, *code: Any, statements: Any, **others: Any) -> str:
        return json.dumps(statements)


class _Templates:
    stateupdate = _Template(_NUMPY.templater.stateupdate)


class CompiledCodeObject(_NUMPY):  # type: ignore[misc, valid-type]
    generator_class = _Generator
    templater = _Templates()
    class_name = "bionet"

    function: int
    """The address of the loop. See `loops.UnitLoop` for the row that it takes."""
    operands: list[str]
    """The names of Brian2's variables, in the order of their addresses in that row."""

    def compile_block(self, block: str) -> Any:
        if block != "run":
            return None
        statements = tuple(map(tuple, json.loads(self.code)))
        state = sorted(self.owner.equations.diff_eq_names)
        self.operands = sorted(inputs_of(statements) | {*state})
        operands = tuple(
            Operand(
                name,
                "single" if self.variables[name].scalar else "each",
                is_stored=name in state,
                is_constant=self.variables[name].constant,
            )
            for name in self.operands
        )
        self._dtype = np.dtype(self.variables[state[0]].dtype)
        self.function = loops.addresses(
            UnitLoop(statements, operands, False, 8 * self._dtype.itemsize, 1)
        )["units"]
        return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(self.function)

    def run_block(self, block: str) -> None:
        """One step under `Network.run`. The engine calls the loop from its own table instead."""
        if loop := self.compiled_code[block]:
            arrays = [np.asarray(self.variables[x].get_value(), self._dtype) for x in self.operands]
            row = np.array([0, 0, 0, len(self.owner), 1, 0, *(x.ctypes.data for x in arrays)])
            loop(row.ctypes.data)
