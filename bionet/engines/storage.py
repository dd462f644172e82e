"""How a projection's weights lie in memory: by block, then tile of receivers, then sender."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.plan import Layer, Projection
from bionet.topology.connectivity import Indices, Wiring

TILE_BYTES = 256
"""A tile's sums stay in registers while its senders go by. This fills eight of AVX2's sixteen."""
FEWEST_SPREAD, LEAST_DENSITY = 2000, 0.1
"""See `Storage.is_spread`. Lanes take fewer weights than this, and no random wiring."""


def positions(layer: Layer) -> Indices:
    """Where an engine keeps each unit: pool by pool, so that a pool's units lie together."""
    return np.argsort(layer.pool_units.ravel())


@dataclass(frozen=True, eq=False)
class Storage:
    projection: Projection
    lanes: int
    itemsize: int
    snug: bool
    """A lone tile is cut to the registers that it fills, though that is no power of two."""
    tile_bytes: int = TILE_BYTES

    @cached_property
    def is_spread(self) -> bool:
        """Its listed connections are so many that a full matrix, with zeros, is quicker."""
        given = self.projection.wiring
        if given.shape[1:] != (1, 1) or not (given.random or given.count >= FEWEST_SPREAD):
            return False
        return given.count >= LEAST_DENSITY * math.prod(given.matrix_shape)

    @cached_property
    def wiring(self) -> Wiring:
        """The blocks as they are stored."""
        p = self.projection
        senders, receivers = (x.pool_units.reshape(1, -1) for x in (p.sender, p.receiver))
        return Wiring(senders, receivers, p.wiring.matrix_shape) if self.is_spread else p.wiring

    @cached_property
    def _spread_to(self) -> tuple[Any, ...]:
        p = self.projection
        rows, columns = (
            positions(p.sender)[p.wiring.senders],
            positions(p.receiver)[p.wiring.receivers],
        )
        return slice(None), 0, rows[..., None], columns[..., None]

    @property
    def register(self) -> int:
        """Reals in one of AVX2's registers."""
        return 32 // self.itemsize

    @property
    def blocks(self) -> int:
        return self.wiring.shape[0]

    @property
    def rows(self) -> int:
        """Senders in a block."""
        return self.wiring.shape[1]

    @property
    def columns(self) -> int:
        """Receivers in a block."""
        return self.wiring.shape[2]

    @cached_property
    def tile(self) -> int:
        """Receivers summed at once: the most that pad a row by little. Lanes need no tiles."""
        if self.lanes > 1 or self.columns == 1:
            return 1
        tile = self.tile_bytes // self.itemsize
        while tile * self.itemsize > 32 and -self.columns % tile > 0.3 * self.columns:
            tile //= 2
        is_cut = self.snug and self.whole
        return min(tile, self.columns + -self.columns % self.register) if is_cut else tile

    def strip(self, most: int) -> int:
        """The widest vector, of at most this many receivers, that divides a tile."""
        return math.gcd(self.tile, most)

    @property
    def tiles(self) -> int:
        return -(-self.columns // self.tile)

    @property
    def size(self) -> int:
        return self.kept_blocks * self.tiles * self.rows * self.tile

    @property
    def kept_blocks(self) -> int:
        return 1 if self.wiring.shared else self.blocks

    @property
    def block_stride(self) -> int:
        """Tiles from one block's weights to the next's."""
        return 0 if self.wiring.shared else self.tiles

    @cached_property
    def senders(self) -> Indices:
        return positions(self.projection.sender)[self.wiring.senders]

    @cached_property
    def receivers(self) -> Indices:
        return positions(self.projection.receiver)[self.wiring.receivers]

    @cached_property
    def whole(self) -> bool:
        """One block joins every sender to every receiver, in order, so no index is needed."""
        ends = (self.senders, self.receivers), self.wiring.matrix_shape
        return all(np.array_equal(u, [np.arange(n)]) for u, n in zip(*ends, strict=True))

    @cached_property
    def contiguous(self) -> bool:
        """Each tile's receivers lie side by side, and its padding falls on no other unit."""
        return self.whole or _in_runs(self.receivers, self.tile)

    @cached_property
    def run(self) -> int:
        """How many senders can be looked at together, because they lie side by side."""
        runs = (64, 32, 16, 8)
        if self.whole:
            return next((run for run in runs if run <= self.rows), 8)
        return next((run for run in runs if _in_runs(self.senders, run)), 1)

    @property
    def incremental(self) -> bool:
        """It sends only the changes in its senders' outputs."""
        return self.projection.sender.unit.sparse and self.projection.sender.role != "input"

    @property
    def skips_silent(self) -> bool:
        """Enough senders are likely to be exactly zero that finding them pays."""
        sender = self.projection.sender
        silent = sender.role == "input" or sender.unit.sparse or sender.dropout > 0
        silent |= sender.unit.is_often_zero
        return silent and self.lanes == 1 and self.rows >= 8

    @property
    def lists(self) -> bool:
        """The senders that have something to send are listed first."""
        return self.skips_silent or self.incremental

    @property
    def keeps_effective(self) -> bool:
        """An input sends once a trial, so its few active rows are worked out on the way instead."""
        return self.projection.synapse.effective != "w" and self.projection.sender.role != "input"

    def pack(self, blocks: NDArray[Any]) -> NDArray[Any]:
        """From (networks, blocks, rows, columns) to (networks, size)."""
        if self.is_spread:
            listed, blocks = blocks, np.zeros((len(blocks), *self.wiring.shape), blocks.dtype)
            blocks[self._spread_to] = listed
        blocks = blocks[:, : self.kept_blocks]
        padded = np.zeros((*blocks.shape[:3], self.tiles * self.tile), blocks.dtype)
        padded[..., : self.columns] = blocks
        tiled = padded.reshape(*blocks.shape[:3], self.tiles, self.tile)
        return tiled.swapaxes(2, 3).reshape(len(blocks), -1)

    def unpack(self, cells: NDArray[Any]) -> NDArray[Any]:
        tiled = cells.reshape(-1, self.kept_blocks, self.tiles, self.rows, self.tile).swapaxes(2, 3)
        kept = tiled.reshape(*tiled.shape[:3], -1)[..., : self.columns]
        if self.is_spread:
            return np.asarray(kept[self._spread_to])
        return np.array(np.broadcast_to(kept, (len(kept), *self.wiring.shape)))

    def places(self) -> Indices:
        """Where each of the blocks' weights lies."""
        places: Indices = self.unpack(np.arange(self.size))[0]
        return places[:1] if self.wiring.shared else places


def vectors(width: int) -> list[tuple[int, int]]:
    """The start and size of each of the fewest powers of two that make up a width."""
    sizes = [2**bit for bit in reversed(range(width.bit_length())) if width >> bit & 1]
    return [(sum(sizes[:place]), size) for place, size in enumerate(sizes)]


def _in_runs(units: Indices, run: int) -> bool:
    return units.shape[1] % run == 0 and bool((np.diff(units.reshape(-1, run)) == 1).all())
