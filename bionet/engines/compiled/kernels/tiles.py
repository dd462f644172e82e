"""What sending and learning both need of `storage.Tiles`."""

from bionet.engines.compiled.kernels.basics import copy
from bionet.engines.compiled.kernels.compiling import INT32S, Int32s, Matrix, Reals, helper
from bionet.engines.compiled.records import TILE_VECTORS
from bionet.engines.compiled.simd.pointers import at, in_vectors
from bionet.engines.compiled.simd.vectors import set_bits


@helper
def tile_at(matrix: Matrix, block: int, column: int, like: Reals) -> tuple[int, int, int, int]:
    """Where a tile's weights start, its first of `Tiles.receivers`, their count, and its width."""
    start = ((0 if matrix.is_shared else block) * matrix.padded + column) * matrix.rows
    width = min(TILE_VECTORS * like.step, matrix.padded - column)
    return start, block * matrix.columns + column, min(width, matrix.columns - column), width


@helper
def gather(values: Reals, staged: Reals, matrix: Matrix, first: int, count: int) -> None:
    """Copy the values of a tile's receivers to lie side by side."""
    receivers = at(matrix.receivers, INT32S)
    if matrix.is_contiguous:
        copy(values + receivers[first], staged, count)
    else:
        for j in range(count):
            staged[j] = values[receivers[first + j]]


@helper
def whole_run(runs: Int32s, run: int) -> int:
    """A bit for each sender in one of a matrix's runs of neighbouring senders."""
    return int(~(-2 << (runs[3 * run + 2] - 1)))


@helper
def active_in_run(values: Reals, runs: Int32s, run: int) -> int:
    """The same for those whose values are not zero."""
    return int(set_bits(in_vectors(values, 4)[runs[3 * run + 1]] != 0) & whole_run(runs, run))
