"""Compile the functions of a generated module, and let Python take over those that it must.

Each function is compiled once, and the others call it by its symbol. Numba would otherwise copy
it into every caller and optimise it again there, and compile time would grow with call depth.
"""

import ctypes
from collections.abc import Callable, Mapping
from types import FunctionType, SimpleNamespace
from typing import Any

import llvmlite.binding
import numba
from numba import types

from bionet.engines.cells import State
from bionet.engines.kernels import COMPILER_OPTIONS, kernel


class Linker:
    """Decorators for functions that take the state and then whole numbers."""

    def __init__(self, module: str, state: State, inline: bool) -> None:
        self.module, self.state, self.inline = module, state, inline
        self._compiled: dict[str, Any] = {}
        self._callables: dict[str, Callable[..., Any]] = {}
        self._loops: list[FunctionType] = []

    def stage(self, function: FunctionType) -> Any:
        """Work on arrays. It always runs compiled."""
        return kernel(function) if self.inline else self._compile(function)

    def loop(self, function: FunctionType) -> Any:
        """Control flow only, which Python can run as it stands."""
        return kernel(function) if self.inline else self.entry(function)

    def entry(self, function: FunctionType) -> Any:
        """A loop that Python calls even when a small network's other functions are inlined."""
        self._loops.append(function)
        return self._compile(function)

    def _compile(self, function: FunctionType) -> Any:
        name, counts = function.__name__, function.__code__.co_argcount - 1
        returns = function.__annotations__.get("return") is int
        signature = (types.int64 if returns else types.void)(self.state, *[types.int64] * counts)
        compiled = numba.cfunc(signature, cache=True, **COMPILER_OPTIONS)(function)
        self._compiled[name] = compiled  # the machine code lives as long as this does
        self._callables[name] = self.callable_at(compiled.address, counts, returns)
        llvmlite.binding.add_symbol(f"{self.module}_{name}", compiled.address)
        return types.ExternalFunction(f"{self.module}_{name}", signature)

    @staticmethod
    def callable_at(address: int, counts: int, returns: bool) -> Callable[..., Any]:
        """Calls through ctypes release the interpreter's lock, so threads run side by side."""
        arguments = [ctypes.c_void_p, *[ctypes.c_int64] * counts]
        return ctypes.CFUNCTYPE(ctypes.c_int64 if returns else None, *arguments)(address)

    def bind(self, replacements: Mapping[str, Callable[..., Any]]) -> SimpleNamespace:
        """The module's functions, some replaced. Loops that reach one of those run in Python."""
        namespace: dict[str, Any] = dict(self._loops[0].__globals__)
        namespace |= dict.fromkeys(namespace["EVENTS"], _unheard)
        namespace |= {**self._callables, **replacements}
        in_python = set(replacements)
        for loop in self._loops:
            if loop.__name__ not in in_python and in_python.intersection(loop.__code__.co_names):
                in_python.add(loop.__name__)
                namespace[loop.__name__] = FunctionType(loop.__code__, namespace)
        return SimpleNamespace(**{name: namespace[name] for name in self._callables})


def _unheard(state: object, phase: int, slot: int) -> None:
    """An event that nobody listens to."""


unheard = kernel(_unheard)
