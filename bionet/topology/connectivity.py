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

    @cached_property
    def positions(self) -> Indices:
        """Each unit's place when they are listed pool by pool, as engines and emergent do."""
        return np.argsort(self.pool_units.ravel())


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
    kept: NDArray[np.bool_] | None = None
    """False for the places beyond a window that is cut off. It broadcasts to `shape`."""
    scale: NDArray[np.float64] | None = None
    """A fixed factor on each weight, in the shape of the blocks."""
    label: str = ""
    """Its pattern in a few words, where the blocks do not show it."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of the weights: blocks, senders in a block, receivers in a block."""
        return len(self.senders), self.senders.shape[1], self.receivers.shape[1]

    @property
    def count(self) -> int:
        return int(self.fan_in.sum())

    @property
    def has_holes(self) -> bool:
        return self.no_self_connections or self.kept is not None

    @cached_property
    def holes(self) -> tuple[Indices, ...]:
        """The block, row and column of each place that is no connection."""
        if not self.has_holes:
            return (np.zeros(0, np.intp),) * 3
        is_own = self.senders[:, :, None] == self.receivers[:, None, :]
        is_hole = is_own & self.no_self_connections
        return np.nonzero(is_hole if self.kept is None else is_hole | ~self.kept)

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
        places = np.arange(math.prod(self.shape))
        i, j, real = self.connections(places.reshape(self.shape))
        there, back = i * self.matrix_shape[1] + j, j * self.matrix_shape[1] + i
        order = np.argsort(there)
        if not np.array_equal(there[order], np.sort(back)):
            raise MisfitError("tied connections within a layer must each run both ways")
        places[real] = real[order[np.searchsorted(there[order], back)]]
        if self.scale is not None and not np.allclose(self.scale.flat[places], self.scale.flat):
            raise MisfitError("tied connections within a layer need the same scale both ways")
        return places

    def reversed(self) -> "Wiring":
        return replace(
            self,
            senders=self.receivers,
            receivers=self.senders,
            matrix_shape=self.matrix_shape[::-1],
            kept=None if self.kept is None else self.kept.swapaxes(1, 2),
            scale=None if self.scale is None else self.scale.swapaxes(1, 2),
        )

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
