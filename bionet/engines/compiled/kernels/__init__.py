"""Kernels: typed Python functions whose sizes are arguments, compiled once for a machine.

A row of the table calls one with whole numbers and addresses. If its last parameter is `rest`, that
points at the remainder of the row. One that returns False sends the table to the row's `otherwise`.
Numba is imported only to compile them, a file at a time.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from bionet.engines.compiled import native


@cache
def load(file: str, bits: int, lanes: int) -> dict[str, tuple[int, Sequence[str]]]:
    """The address of each kernel in a file, and the names of its parameters."""

    def source() -> native.Source:
        from bionet.engines.compiled.kernels.compiling import compiled

        return compiled(import_module(f"{__name__}.{file}"), bits, lanes)

    return native.load((file, bits, lanes), source)


def find(name: str, bits: int, lanes: int) -> tuple[int, Sequence[str]]:
    """The same for one kernel, such as `lists.send`."""
    file, _, function = name.partition(".")
    return load(file, bits, lanes)[function]
