"""A table of calls. Each row holds a function, the rows that can follow it, and its arguments."""

import copy
import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bionet.engines.compiled import kernels
from bionet.engines.compiled.memory import WORKSPACE, Address, Layout, Memory

Word = int | Address
SLOT = Address(4, 0)
"""Stands for the number of the workspace that a row works in."""
STRIDE = Address(5, 0)
"""Stands for the bytes between workspaces, which are known only once all rows are."""
_TABLE = 6


@dataclass(frozen=True, eq=False)
class Row:
    function: int
    arguments: Sequence[Word]
    can_wait: bool = False
    """It is a Send that is worth doing together with those of other trials."""


@dataclass(frozen=True, eq=False)
class InPython:
    """A row at which the table comes back, to call this with the workspace's number."""

    function: Callable[[int], None]
    event: str | None = None
    """It is left out unless someone listens to this."""


@dataclass(frozen=True, eq=False)
class Branch:
    """`if` or `while` the test gives True, run the body. Or run it first, and `repeat` it so."""

    kind: Literal["if", "while", "repeat"]
    test: Row
    body: "Rows"


@dataclass(frozen=True, eq=False)
class InWorkspace:
    slot: int
    body: "Rows"


@dataclass(frozen=True, eq=False)
class SideBySide:
    """The row's arguments go on with each branch's start. See `kernels.sending.side_by_side`."""

    row: Row
    branches: Sequence["Rows"]


Rows = Sequence[Row | InPython | Branch | InWorkspace | SideBySide]


@dataclass(frozen=True)
class Kernels:
    """Makes rows. A name stands for its field's address, and None for null.

    A parameter that is not given gets the field of its own name. One called `like` gets null, since
    only its type matters.
    """

    layout: Layout

    def __call__(self, name: str, rest: Sequence[Word | str] = (), /, **arguments: Any) -> Row:
        function, parameters = kernels.find(name, self.layout.bits, self.layout.lanes)
        named = [each for each in parameters if each not in ("rest", "row")]
        assert arguments.keys() <= {*named}, arguments
        words = [*({"like": None, **arguments}.get(each, each) for each in named), *rest]
        return Row(function, [self.layout[x] if isinstance(x, str | None) else x for x in words])


class Table:
    def __init__(self, rows: Rows, memory: Memory, listened: Sequence[str] = ()) -> None:
        layout = memory.layout
        self._kernels = Kernels(layout)
        self._leave, self._stride = self._kernels("walking.leave").function, layout.stride
        self._listened = listened
        self._words: list[int] = []
        self._regions: list[int] = []
        self._python: dict[int, tuple[Callable[[int], None], int]] = {}
        self._first = self._link(rows, self._end(), 0, False)
        self._unplaced = np.array(self._words, np.int64), np.array(self._regions, np.uint8)
        del self._words, self._regions
        self._place(memory)
        # A call through ctypes releases the interpreter's lock, so threads run side by side.
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
        self._walk = signature(self._kernels("walking.walk").function)

    def _place(self, memory: Memory) -> None:
        """Add to each word the start of the region that it counts from."""
        words, regions = self._unplaced
        self.memory, self._table = memory, words.copy()
        self._start = self._table.ctypes.data
        buffers = (buffer.ctypes.data for buffer in memory.buffers.values())
        self._table += np.array([0, *buffers, 0, self._stride, self._start])[regions]

    def on(self, memory: Memory) -> "Table":
        """The same rows, for another memory with the same Layout."""
        table = copy.copy(self)
        table._place(memory)
        return table

    def __call__(self) -> None:
        row = self._start + self._first.offset
        while (place := (self._walk(row) - self._start) // 8) in self._python:
            function, slot = self._python[place]
            function(slot)
            row = int(self._table[place + 1])

    def _end(self) -> Address:
        return self._add(Row(self._leave, [0] * 4), 0, 0, 0)

    def _add(self, row: Row, following: Word, otherwise: Word, slot: int) -> Address:
        start = Address(_TABLE, 8 * len(self._words))
        for word in (row.function, following, otherwise, *row.arguments):
            region, offset = word if isinstance(word, Address) else (0, word)
            self._regions.append(region)
            self._words.append(
                offset + slot * (self._stride if region == WORKSPACE else word is SLOT)
            )
        return start

    def _link(self, rows: Rows, following: Address, slot: int, waits: bool) -> Address:
        """Add rows, from the last to the first, that go on to `following`. Return their start."""
        for each in reversed(rows):
            match each:
                case Row():
                    row = Row(self._leave, each.arguments) if waits and each.can_wait else each
                    following = self._add(row, following, following, slot)
                case InPython(function, event) if event is None or event in self._listened:
                    self._python[len(self._words)] = function, slot
                    following = self._add(Row(self._leave, ()), following, 0, slot)
                case InWorkspace(number, body):
                    following = self._link(body, following, number, waits)
                case SideBySide(row, branches):
                    starts = [self._link(body, self._end(), slot, True) for body in branches]
                    arguments = [*row.arguments, *starts, *[0] * 2 * len(starts)]
                    following = self._add(Row(row.function, arguments), following, 0, slot)
                case Branch(kind, test, body):
                    head = self._add(test, following, following, slot)
                    start = self._link(body, following if kind == "if" else head, slot, waits)
                    self._words[head.offset // 8 + 1] = start.offset
                    following = start if kind == "repeat" else head
        return following
