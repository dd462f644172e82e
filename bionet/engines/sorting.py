"""The largest values of a small pool, by a sorting network: no branch depends on the values."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bionet.engines.cells import I64
from bionet.engines.simd import I32, REALS, emit_maximum, emit_minimum, shuffled

MOST_UNITS = 256
"""In a pool that is sorted so. The code grows faster than the pool."""

Rows = list[Any]
"""Vectors, whose elements at one position are a column. None is a row of padding, below all."""


def _order(builder: Any, rows: Rows, upper: int, lower: int) -> None:
    x, y = rows[upper], rows[lower]
    if x is None or y is None:
        rows[upper], rows[lower] = y if x is None else x, None
    else:
        rows[upper], rows[lower] = emit_maximum(builder, x, y), emit_minimum(builder, x, y)


def _sort_columns(builder: Any, rows: Rows) -> None:
    """Batcher's odd-even merge sort."""
    for level in range(len(rows).bit_length() - 1):
        run = 2**level
        for gap in (2**power for power in range(level, -1, -1)):
            for first in range(gap % run, len(rows) - gap, 2 * gap):
                for upper in range(first, min(first + gap, len(rows) - gap)):
                    if upper // (2 * run) == (upper + gap) // (2 * run):
                        _order(builder, rows, upper, upper + gap)


def _larger_half(builder: Any, rows: Rows, others: Rows) -> Rows:
    """Of two sets of sorted columns, by a bitonic merge."""
    merged = [
        x if y is None else y if x is None else emit_maximum(builder, x, y)
        for x, y in zip(rows, reversed(others), strict=True)
    ]
    for gap in (2**power for power in reversed(range(len(rows).bit_length() - 1))):
        for upper in (at for at in range(len(rows)) if not at & gap):
            _order(builder, merged, upper, upper + gap)
    return merged


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def sort_largest(context: Any, cells: Any, size: Any, largest: Any, count: Any) -> Any:
    """Write the `count` largest cells, a power of two, to `largest` in order. One lane only."""
    if not all(isinstance(each, types.IntegerLiteral) for each in (size, count)):
        return None
    width, height = 256 // cells.bits, count.literal_value

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(REALS[cells.bits], width)
        start, rows = builder.bitcast(values[0], vector.as_pointer()), []
        for first in range(0, size.literal_value, width):
            row = builder.load(builder.gep(start, [I64(first // width)]), align=cells.bits // 8)
            inside = [at if first + at < size.literal_value else width for at in range(width)]
            mask = ir.Constant(ir.VectorType(I32, width), inside)
            rows.append(builder.shuffle_vector(row, ir.Constant(vector, [-math.inf] * width), mask))
        rows += [None] * (-len(rows) % height)
        best: Rows = []
        for first in range(0, len(rows), height):
            _sort_columns(builder, some := rows[first : first + height])
            best = _larger_half(builder, best, some) if best else some
        for gap in (2**power for power in range(width.bit_length() - 1)):
            beside = [at ^ gap for at in range(width)]
            others = [row and shuffled(builder, row, beside) for row in best]
            best = _larger_half(builder, best, others)
        target = builder.bitcast(values[2], REALS[cells.bits].as_pointer())
        for place, row in enumerate(row for row in best if row):
            builder.store(builder.extract_element(row, I32(0)), builder.gep(target, [I64(place)]))
        return context.get_dummy_value()

    return types.void(cells, size, largest, count), lower
