"""Read a table at a different place for each element of a vector."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bionet.engines.cells import I64, Cells
from bionet.engines.simd import I32, REALS, Vector


def _joined(builder: Any, pieces: list[Any]) -> Any:
    while len(pieces) > 1:
        both = list(range(2 * pieces[0].type.count))
        joined = ir.Constant(ir.VectorType(I32, len(both)), both)
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [builder.shuffle_vector(left, right, joined) for left, right in pairs]
    return pieces[0]


def _columns(builder: Any, table: Cells, start: Any, positions: list[Any], run: int) -> list[Any]:
    """Read `run` entries from each position on, and give the first of each, the second, and so on.

    Elements move only within 128 bits, which is what processors do fastest.
    """
    real, group = REALS[table.bits], min(128 // table.bits, len(positions))
    pieces = []
    for position in positions:
        entry = builder.gep(
            builder.bitcast(start, real.as_pointer()), [builder.zext(position, I64)]
        )
        piece = builder.bitcast(entry, ir.VectorType(real, run).as_pointer())
        pieces.append(builder.load(piece, align=table.bits // 8))
    each = group // run
    vectors = [
        _joined(builder, [x for at, x in enumerate(pieces) if at % group // each == k])
        for k in range(run)
    ]
    width = len(positions)
    evens = [
        first + side + at
        for first in range(0, width, group)
        for side in (0, width)
        for at in range(0, group, 2)
    ]
    for _ in range(run.bit_length() - 1):
        vectors = [
            builder.shuffle_vector(
                left, right, ir.Constant(ir.VectorType(I32, width), [e + odd for e in evens])
            )
            for odd in (0, 1)
            for left, right in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors


@intrinsic  # type: ignore[untyped-decorator]
def look_up_pair(context: Any, table: Any, positions: Any) -> Any:
    """`table[position]` and `table[position + 1]`. The positions are whole reals."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.fptosi(values[1], ir.VectorType(I32, positions.width))
        places = [builder.extract_element(whole, I32(e)) for e in range(positions.width)]
        pair = _columns(builder, table, values[0], places, 2)
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(Vector(table.bits, positions.width), 2)(table, positions), lower


@intrinsic  # type: ignore[untyped-decorator]
def copy_columns(context: Any, table: Any, size: Any, rows: Any, first: Any, cells: Any) -> Any:
    """Fill 128 bits' worth of cells. A lane takes them from the row `rows[first + lane]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, length, chosen, place, target = values
        places = [
            builder.mul(builder.zext(builder.load(builder.gep(chosen, [at])), I64), length)
            for at in (builder.add(place, I64(lane)) for lane in range(cells.lanes))
        ]
        target = builder.bitcast(target, cells.vector.llvm.as_pointer())
        for j, column in enumerate(_columns(builder, table, start, places, 128 // table.bits)):
            builder.store(column, builder.gep(target, [I64(j)]), cells.bits // 8)
        return context.get_dummy_value()

    return types.void(table, types.int64, rows, types.int64, cells), lower
