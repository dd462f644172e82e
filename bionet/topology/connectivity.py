"""Which units a projection joins.

Every pattern of connections is a stack of dense blocks. A full projection is one block, a
windowed one has a block for each receiving pool, and a sparse one has a 1 × 1 block for each
connection. Units are numbered row by row over the whole sheet.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.topology.schema import Connect

Indices = NDArray[np.intp]


class MisfitError(ValueError):
    """Sizes that do not go together. The caller knows which node or edge to blame."""


def as_grid(extent: tuple[int, ...]) -> tuple[int, int]:
    """Rows and columns; a count is one row."""
    return (1, extent[0]) if len(extent) == 1 else (extent[0], extent[1])


@dataclass(frozen=True, eq=False)
class Sheet:
    """A layer's units, divided into a grid of equal pools."""

    name: str
    shape: tuple[int, ...]
    pools: tuple[int, int]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def pool_count(self) -> int:
        return math.prod(self.pools)

    @property
    def pool_size(self) -> int:
        return self.size // self.pool_count

    @cached_property
    def pool_units(self) -> Indices:
        """The units of each pool: (pools, units in a pool)."""
        (rows, columns), (down, across) = as_grid(self.shape), self.pools
        units = np.arange(self.size).reshape(down, rows // down, across, columns // across)
        return units.transpose(0, 2, 1, 3).reshape(self.pool_count, -1)


@dataclass(frozen=True, eq=False)
class Wiring:
    """The connections of a projection. In block b, all `senders[b]` reach all `receivers[b]`."""

    senders: Indices
    receivers: Indices
    matrix_shape: tuple[int, int]
    no_self_connections: bool = False
    """True if a layer projects to itself but no unit to itself. Those weights stay zero."""
    random: bool = False
    shared: bool = False
    """Every block has the same weights."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of the weights: blocks, senders in a block, receivers in a block."""
        return len(self.senders), self.senders.shape[1], self.receivers.shape[1]

    @property
    def count(self) -> int:
        return int(self.fan_in.sum())

    @cached_property
    def holes(self) -> tuple[Indices, ...]:
        """The block, row and column of each place where a unit would reach itself."""
        if not self.no_self_connections:
            return (np.zeros(0, np.intp),) * 3
        return np.nonzero(self.senders[:, :, None] == self.receivers[:, None, :])

    @property
    def connected(self) -> NDArray[np.bool_]:
        """Whether each place in the blocks is a connection, and not a hole."""
        mask = np.ones(self.shape, bool)
        mask[self.holes] = False
        return mask

    @cached_property
    def fan_in(self) -> Indices:
        (block, _, column), units = self.holes, self.matrix_shape[1]
        reached = np.bincount(self.receivers.ravel(), minlength=units) * self.shape[1]
        return reached - np.bincount(self.receivers[block, column], minlength=units)

    @cached_property
    def opposites(self) -> Indices:
        """Within one layer: for each place in the blocks, the place that runs the other way."""
        ends = np.broadcast_arrays(self.senders[:, :, None], self.receivers[:, None, :])
        there, back = ((a * self.matrix_shape[1] + b).ravel() for a, b in (ends, ends[::-1]))
        order = np.argsort(there)
        if not np.array_equal(there[order], np.sort(back)):
            raise MisfitError("tied connections within a layer must each run both ways")
        return np.asarray(order[np.searchsorted(there[order], back)])

    def reversed(self) -> "Wiring":
        shape = self.matrix_shape[::-1]
        return replace(self, senders=self.receivers, receivers=self.senders, matrix_shape=shape)

    def to_matrix(self, blocks: NDArray[Any]) -> NDArray[Any]:
        """Weights as senders × receivers, with zero where there is no connection."""
        matrix = np.zeros((*blocks.shape[:-3], *self.matrix_shape), blocks.dtype)
        matrix[..., self.senders[:, :, None], self.receivers[:, None, :]] = blocks
        return matrix

    def connections(self, blocks: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Each connection's sending unit, receiving unit and weight."""
        real = self.connected
        parts = self.senders[:, :, None], self.receivers[:, None, :], blocks
        return tuple(part[real] for part in np.broadcast_arrays(*parts))

    def to_blocks(self, matrix: NDArray[Any]) -> NDArray[Any]:
        if matrix.shape != self.matrix_shape:
            raise MisfitError(
                f"the matrix has shape {matrix.shape}, but senders × receivers is "
                f"{self.matrix_shape}"
            )
        blocks = matrix[self.senders[:, :, None], self.receivers[:, None, :]]
        blocks[self.holes] = 0
        if self.shared and (blocks != blocks[:1]).any():
            raise MisfitError("these windows share their weights, so each must be given the same")
        if stray := np.count_nonzero(matrix) - np.count_nonzero(blocks):
            raise MisfitError(f"{stray} weights are not 0 where there is no connection")
        return np.asarray(blocks)


def count_connections(connect: Connect, sender: Sheet, receiver: Sheet) -> int:
    """How many connections `wire` would make, without making them."""
    if connect.window:
        return math.prod(_per_axis(connect.window, sender)) * receiver.size
    if connect.kind == "one_to_one" or connect.pairs is not None:
        return receiver.size if connect.kind else len(connect.pairs)
    pairs = (sender.size - (sender.name == receiver.name)) * receiver.size
    return max(1, round((connect.probability or 1) * pairs))


def wire(connect: Connect, sender: Sheet, receiver: Sheet, random: np.random.Generator) -> Wiring:
    shape, lateral = (sender.size, receiver.size), sender.name == receiver.name
    senders: Indices
    receivers: Indices
    if connect.window:
        if connect.shared and lateral:
            raise MisfitError("windows within one layer cannot share their weights")
        windows = _windows(connect, sender, receiver)
        return Wiring(windows, receiver.pool_units, shape, lateral, shared=bool(connect.shared))
    if connect.kind == "full":
        senders, receivers = sender.pool_units.reshape(1, -1), receiver.pool_units.reshape(1, -1)
        return Wiring(senders, receivers, shape, lateral)
    if connect.kind == "one_to_one":
        if sender.size != receiver.size:
            raise MisfitError(
                f"one_to_one needs equal sizes, but {sender.name} has {sender.size} units and "
                f"{receiver.name} has {receiver.size}"
            )
        senders = receivers = np.arange(sender.size)
    elif connect.pairs is not None:
        if not ((connect.pairs >= 0) & (connect.pairs < shape)).all():
            raise MisfitError(f"units count from 0, and the layers have {shape[0]} and {shape[1]}")
        senders, receivers = connect.pairs.astype(np.intp).T
        if len(np.unique(senders * shape[1] + receivers)) < len(senders):
            raise MisfitError("a pair is listed twice")
    else:
        # The count is fixed and only the choice is random, so every seed has the same sizes.
        if (choices := receiver.size - lateral) == 0:
            raise MisfitError(f"{sender.name} has one unit, so there is no other to connect it to")
        count = count_connections(connect, sender, receiver)
        chosen = np.sort(random.choice(sender.size * choices, count, replace=False))
        senders, receivers = np.divmod(chosen, choices)
        receivers += lateral & (receivers >= senders)
    return Wiring(senders[:, None], receivers[:, None], shape, random=bool(connect.probability))


def _per_axis(extent: tuple[int, ...], sender: Sheet) -> tuple[int, int]:
    """An extent as (rows, columns). One number means a square, or a length in a row of units."""
    return as_grid(extent * 2 if len(extent) == 1 and len(sender.shape) == 2 else extent)


def _windows(connect: Connect, sender: Sheet, receiver: Sheet) -> Indices:
    assert connect.window is not None
    window = _per_axis(connect.window, sender)
    stride = _per_axis(connect.stride or connect.window, sender)
    sheet = as_grid(sender.shape)
    spans = []
    for axis, size, step, pools, room in zip(
        ("rows", "columns"), window, stride, receiver.pools, sheet, strict=True
    ):
        needed = size + step * (pools - 1)
        if needed != room:
            fits = pools > 1 and size < room and (room - size) % (pools - 1) == 0
            mend = (
                f"A stride of {(room - size) // (pools - 1)} fits."
                if fits
                else f"Change the window, or the pools of {receiver.name} (one window each)."
            )
            raise MisfitError(
                f"windows of {size} at stride {step} {'need' if needed > room else 'cover only'} "
                f"{needed} {axis} for {pools} pool{'s' * (pools > 1)}, but {sender.name} has "
                f"{room}. {mend}"
            )
        spans.append(step * np.arange(pools)[:, None] + np.arange(size))
    rows, columns = spans
    units = (rows[:, None, :, None] * sheet[1] + columns[None, :, None, :]).reshape(
        receiver.pool_count, -1
    )
    if connect.shared:
        return np.asarray(units)
    # Listing a window's senders pool by pool keeps them together in an engine's memory.
    rank = np.argsort(sender.pool_units.ravel())
    return np.take_along_axis(units, np.argsort(rank[units], axis=1), axis=1)
