"""Functions of vectors, as LLVM instructions.

Each works element by element, so an element's result never depends on the width of its vector.
"""

import math
from functools import reduce
from typing import Any

from llvmlite import ir

REALS = {32: ir.FloatType(), 64: ir.DoubleType()}
I32, I64 = ir.IntType(32), ir.IntType(64)


def shuffled(builder: Any, value: Any, elements: Any) -> Any:
    chosen = list(elements)
    return builder.shuffle_vector(
        value, value, ir.Constant(ir.VectorType(I32, len(chosen)), chosen)
    )


def spread(builder: Any, number: Any, width: int) -> Any:
    """A vector with the same number in each element."""
    one = builder.insert_element(ir.VectorType(number.type, 1)(None), number, I32(0))
    return shuffled(builder, one, [0] * width)


def first_elements(builder: Any, count: Any, width: int) -> Any:
    """A mask that is true in the first `count` elements."""
    places = ir.Constant(ir.VectorType(I32, width), list(range(width)))
    return builder.icmp_signed("<", places, spread(builder, builder.trunc(count, I32), width))


def any_set(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(mask.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    """Call one of LLVM's own functions on vectors."""
    vector = values[0].type
    full_name = f"llvm.{name}.v{vector.count}f{32 if vector.element == REALS[32] else 64}"
    signature = ir.FunctionType(vector, [vector] * len(values))
    return builder.call(builder.module.declare_intrinsic(full_name, fnty=signature), values)


def prefetch(builder: Any, address: Any) -> None:
    """Start to bring a line into the cache. An address that is out of range does no harm."""
    pointer = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [pointer, I32, I32, I32])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(function, [builder.bitcast(address, pointer), I32(0), I32(3), I32(1)])


def fence(builder: Any) -> None:
    """Keep the compiler from copying this place, or carrying memory's values past it."""
    call = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], True)
    set.add(call.attributes, "noduplicate")


def like(value: Any, number: float) -> Any:
    return ir.Constant(value.type, [number] * value.type.count)


def maximum(builder: Any, x: Any, y: Any) -> Any:
    """The larger of the two; NaN if `x` is."""
    return builder.select(builder.fcmp_ordered(">", y, x), y, x)


def minimum(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", y, x), y, x)


def exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2ⁿ · exp(r), with |r| ≤ ln(2) / 2 and a Taylor series good to about 1 ulp."""
    single = x.type.element == REALS[32]
    bits, mantissa, bias, terms = (32, 23, 127, 7) if single else (64, 52, 1023, 13)
    # At these limits 2ⁿ has the bit pattern of 0 or of infinity.
    x = maximum(builder, x, like(x, -bias * math.log(2)))
    x = minimum(builder, x, like(x, (bias + 1) * math.log(2)))
    # Adding this rounds to a whole number, and leaves n + bias in the lowest bits.
    shift = like(x, 1.5 * 2**mantissa + bias)
    shifted = call_llvm(builder, "fmuladd", x, like(x, 1 / math.log(2)), shift)
    n = builder.fsub(shifted, shift)
    for piece in (0.693359375, -2.121944400546905827679e-4):  # ln 2; the first product is exact
        x = call_llvm(builder, "fmuladd", n, like(x, -piece), x)
    series = like(x, 1 / math.factorial(terms - 1))
    for power in reversed(range(terms - 1)):
        series = call_llvm(builder, "fmuladd", series, x, like(x, 1 / math.factorial(power)))
    whole = builder.bitcast(shifted, ir.VectorType(ir.IntType(bits), x.type.count))
    return builder.fmul(series, builder.bitcast(builder.shl(whole, like(whole, mantissa)), x.type))


def logistic(builder: Any, x: Any) -> Any:
    """1 / (1 + exp(-x)), with exp(-x) = 2ⁿ · 2ʳ and 2ʳ = (even + odd) / (even - odd).

    That is Padé's approximant, whose quotient the logistic function's own division takes in.
    """
    single = x.type.element == REALS[32]
    bits, mantissa, bias, degree = (32, 23, 127, 3) if single else (64, 52, 1023, 6)

    def multiply_add(*values: Any) -> Any:
        vectors = (like(x, v) if isinstance(v, float) else v for v in values)
        return call_llvm(builder, "fmuladd", *vectors)

    terms = [
        math.comb(degree, k) / math.perm(2 * degree, k) * math.log(2) ** k
        for k in range(degree + 1)
    ]
    x = minimum(builder, x, like(x, bias * math.log(2)))
    x = maximum(builder, x, like(x, -(bias + 1) * math.log(2)))
    shift = 1.5 * 2**mantissa + bias
    shifted = multiply_add(x, -1 / math.log(2), shift)
    r = multiply_add(x, -1 / math.log(2), builder.fsub(like(x, shift), shifted))
    if single:  # the odd part's factor is a linear function of the even part
        even = multiply_add(r, r, terms[0] / terms[2])
        slope = terms[3] / terms[2]
        factor = multiply_add(even, slope, (terms[1] - slope * terms[0]) / terms[2])
    else:
        square = builder.fmul(r, r)
        even, factor = (
            reduce(lambda total, term: multiply_add(total, square, term), reversed(terms[at::2]))
            for at in (0, 1)
        )
    above, below = multiply_add(factor, r, even), multiply_add(builder.fneg(factor), r, even)
    whole = builder.bitcast(shifted, ir.VectorType(ir.IntType(bits), x.type.count))
    power = builder.bitcast(builder.shl(whole, like(whole, mantissa)), x.type)
    return builder.fdiv(below, multiply_add(power, above, below))


def tanh(builder: Any, x: Any) -> Any:
    grown = builder.fadd(exp(builder, builder.fadd(x, x)), like(x, 1))
    return builder.fsub(like(x, 1), builder.fdiv(like(x, 2), grown))


def interpolate(builder: Any, table: Any, samples: int, low: float, high: float, x: Any) -> Any:
    """A `Curve` at x. The table ends with a spare sample."""
    position = builder.fmul(builder.fsub(x, like(x, low)), like(x, (samples - 1) / (high - low)))
    is_inside = builder.fcmp_ordered(">", position, like(x, 0))
    position = builder.select(
        is_inside, minimum(builder, position, like(x, samples - 1)), like(x, 0)
    )
    whole = builder.fptosi(position, ir.VectorType(I32, x.type.count))
    places = [builder.extract_element(whole, I32(e)) for e in range(x.type.count)]
    below, above = columns(builder, table, places, 2)
    # x * 0 passes a NaN on.
    share = call_llvm(
        builder, "fmuladd", x, like(x, 0), builder.fsub(position, builder.sitofp(whole, x.type))
    )
    return call_llvm(builder, "fmuladd", share, builder.fsub(above, below), below)


def _joined(builder: Any, pieces: list[Any]) -> Any:
    while len(pieces) > 1:
        both = list(range(2 * pieces[0].type.count))
        joined = ir.Constant(ir.VectorType(I32, len(both)), both)
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [builder.shuffle_vector(left, right, joined) for left, right in pairs]
    return pieces[0]


def columns(builder: Any, table: Any, positions: list[Any], run: int) -> list[Any]:
    """Read `run` entries from each position on, and give the first of each, the second, and so on.

    Elements move only within 128 bits, which is what processors do fastest.
    """
    real = table.type.pointee
    size = 4 if real == REALS[32] else 8
    group = max(min(16 // size, len(positions)), run)
    pieces = []
    for position in positions:
        entry = builder.gep(table, [builder.zext(position, I64)])
        piece = builder.bitcast(entry, ir.VectorType(real, run).as_pointer())
        pieces.append(builder.load(piece, align=size))
    if len(positions) < run:
        return [shuffled(builder, pieces[0], [k]) for k in range(run)]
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


def comparison(sign: str) -> Any:
    """Only `!=` is true of a NaN."""
    compare = ir.IRBuilder.fcmp_unordered if sign == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, left, right: compare(builder, sign, left, right)
