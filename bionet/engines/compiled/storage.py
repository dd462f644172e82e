"""How a projection's synapses lie in memory: in tiles for one network, or else in lists."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.engines.compiled.records import AHEAD, MATRIX, TILE_VECTORS, VECTOR_BYTES
from bionet.plan import Projection
from bionet.topology.connectivity import Indices, Wiring

FEWEST_DENSE, LEAST_DENSITY = 2000, 0.1
"""Listed connections that are this many, and fill this much, are quicker as a full matrix."""


class Storage:
    size: int
    places: Indices
    """Where each synapse lies, in the shape of `Wiring`."""

    def __init__(self, projection: Projection) -> None:
        self.projection, self.wiring = projection, projection.wiring

    def _ends(self, wiring: Wiring) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        p = self.projection
        ends = p.sender.positions[wiring.senders], p.receiver.positions[wiring.receivers]
        return np.ascontiguousarray(ends[0], np.int32), np.ascontiguousarray(ends[1], np.int32)

    @property
    def has_gaps(self) -> bool:
        """Some places may be no connection, and must stay zero."""
        return self.wiring.has_holes or self.wiring.shape[1:] == (1, 1)

    def pack(self, blocks: NDArray[Any], otherwise: float = 0) -> NDArray[Any]:
        """From (..., blocks, rows, columns) to (..., size)."""
        packed = np.full((*blocks.shape[:-3], self.size), otherwise, blocks.dtype)
        kept = slice(1) if self.wiring.shared else slice(None)
        packed[..., self.places[kept]] = blocks[..., kept, :, :]
        return packed

    def unpack(self, packed: NDArray[Any]) -> NDArray[Any]:
        return np.take(packed, self.places, axis=-1)


class Tiles(Storage):
    """By block, then by a tile of receivers, then by sender. The last tile may be narrower."""

    def __init__(self, projection: Projection, itemsize: int, is_dense: bool) -> None:
        super().__init__(projection)
        p, self.step, self.is_dense = projection, VECTOR_BYTES // itemsize, is_dense
        senders, receivers = (x.pool_units.reshape(1, -1) for x in (p.sender, p.receiver))
        stored = Wiring(senders, receivers, p.wiring.matrix_shape) if is_dense else p.wiring
        self.blocks, self.rows, self.columns = stored.shape
        self.senders, self.receivers = self._ends(stored)
        self.padded, self.tile = self.columns + -self.columns % self.step, TILE_VECTORS * self.step
        self.kept_blocks = 1 if stored.shared else self.blocks
        self.size = self.kept_blocks * self.rows * self.padded

    @cached_property
    def places(self) -> Indices:  # type: ignore[override]
        block, row, column = np.ogrid[: self.blocks, : self.rows, : self.columns]
        if self.is_dense:
            block, (row, column) = np.zeros(1, int), (x[..., None] for x in self._ends(self.wiring))
        first = column - column % self.tile
        start = (block * self.padded * (not self.wiring.shared) + first) * self.rows
        return np.asarray(start + row * np.minimum(self.tile, self.padded - first) + column - first)

    @cached_property
    def matrix(self) -> NDArray[Any]:
        """What kernels need to know, as a `records.MATRIX`."""
        # `runs` are senders that lie side by side: the first's row, its position, and how many.
        follows = np.diff(self.senders, prepend=-2) == 1
        follows &= np.arange(self.rows) % (4 * self.step) > 0
        block, row = np.nonzero(~follows)
        lengths = np.diff(block * self.rows + row, append=self.senders.size)
        self._arrays = {
            "in_order": np.arange(self.rows + AHEAD, dtype=np.int32),
            "senders": self.senders,
            "receivers": self.receivers,
            "runs": np.column_stack([row, self.senders[block, row], lengths]).astype(np.int32),
            "first_runs": np.searchsorted(block, np.arange(self.blocks + 1)).astype(np.int32),
        }
        sizes = self.wiring.matrix_shape
        is_whole = np.array_equal(self.receivers, [np.arange(sizes[1])])
        breaks = np.diff(self.receivers) != 1
        breaks[:, self.tile - 1 :: self.tile] = False
        is_contiguous = is_whole or (self.columns == self.padded and not breaks.any())
        shape = self.blocks, self.rows, self.columns, self.padded
        # A small matrix has one run, from the first sender, and its sums fit one kind of vector.
        is_small = is_whole and len(row) == 1 and self.senders[0, 0] == 0
        is_small &= self.padded // self.step in (1, 2, 4)
        kinds = self.wiring.shared, is_whole, is_contiguous, is_small
        addresses = (array.ctypes.data for array in self._arrays.values())
        return np.array([(*shape, *kinds, *sizes, *addresses)], MATRIX)


class Lists(Storage):
    """One by one, in segments that each reach one receiver. See `records.LISTED`."""

    def __init__(self, projection: Projection) -> None:
        super().__init__(projection)
        wiring = self.wiring
        (blocks, rows, columns), (senders, receivers) = wiring.shape, self._ends(wiring)
        if (rows, columns) == (1, 1) and not wiring.shared:
            order = np.argsort(receivers.ravel(), kind="stable")
            reached, first, counts = np.unique(
                receivers.ravel()[order], return_index=True, return_counts=True
            )
            self.senders, first_senders = senders.ravel()[order], first
            self.places = np.argsort(order).reshape(wiring.shape)
        else:
            reached, counts = receivers.ravel(), np.full(receivers.size, rows)
            first = (
                np.arange(receivers.size) % (columns if wiring.shared else receivers.size) * rows
            )
            self.senders, first_senders = (
                senders.ravel(),
                np.repeat(np.arange(blocks) * rows, columns),
            )
            self.places = first.reshape(blocks, 1, columns) + np.arange(rows)[:, None]
        is_first = np.isin(np.arange(len(reached)), np.unique(reached, return_index=True)[1])
        self.segments = np.column_stack([reached, first_senders, first, counts, is_first]).astype(
            np.int32
        )
        self.kept_segments = columns if wiring.shared else len(self.segments)
        self.size = math.prod(wiring.shape) // (blocks if wiring.shared else 1)


def storage_of(projection: Projection, itemsize: int, lanes: int) -> Tiles | Lists:
    wiring = projection.wiring
    blocks, rows, columns = wiring.shape
    is_dense = (rows, columns) == (1, 1) and not wiring.shared
    is_dense &= wiring.count >= max(
        LEAST_DENSITY * math.prod(wiring.matrix_shape), FEWEST_DENSE * (not wiring.random), 1
    )
    if lanes > 1 or (columns == 1 and blocks != 1 and not is_dense):
        return Lists(projection)
    return Tiles(projection, itemsize, is_dense)
