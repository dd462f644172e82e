"""Vectors of machine numbers as a Numba type, so that one formula serves any number of lanes.

A `Vector` is what the processor holds in its vector registers. Arithmetic, comparisons and the
functions here work element by element, and a plain number or a vector of width 1 spreads over a
wider one. Nothing is reordered or fused behind the formula's back, so an element's result never
depends on the width: a network gives the same bits alone as in a lane.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

REALS = {32: ir.FloatType(), 64: ir.DoubleType()}
I32 = ir.IntType(32)

Emit = Callable[..., Any]


class Vector(types.Type):  # type: ignore[misc]
    """`width` reals of `bits` bits, or a `mask`: the result of comparing them."""

    def __init__(self, bits: int, width: int, mask: bool = False) -> None:
        self.bits, self.width, self.mask = bits, width, mask
        super().__init__(f"{'mask' if mask else 'real'}{bits}x{width}")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(1) if self.mask else REALS[self.bits], self.width)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def common(*operands: Any, mask: bool = False) -> Vector:
    """The type in which these operands meet. Plain numbers take the vectors' precision."""
    vectors = [each for each in operands if isinstance(each, Vector)] or [Vector(64, 1)]
    return Vector(max(v.bits for v in vectors), max(v.width for v in vectors), mask)


def shuffled(builder: Any, value: Any, elements: Any) -> Any:
    chosen = list(elements)
    return builder.shuffle_vector(
        value, value, ir.Constant(ir.VectorType(I32, len(chosen)), chosen)
    )


def convert(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """A number, a vector or a mask, as the `wanted` type."""
    if not isinstance(given, Vector):
        value = context.cast(builder, value, given, getattr(types, f"float{wanted.bits}"))
        given = Vector(wanted.bits, 1)
        value = builder.insert_element(ir.Constant(given.llvm, None), value, I32(0))
    narrow = Vector(wanted.bits, given.width, wanted.mask).llvm
    if wanted.mask and not given.mask:
        value = builder.fcmp_unordered("!=", value, ir.Constant(value.type, None))
    elif given.mask and not wanted.mask:
        value = builder.select(value, ir.Constant(narrow, [1.0] * given.width), narrow(None))
    elif not given.mask and given.bits != wanted.bits:
        value = (builder.fpext if given.bits < wanted.bits else builder.fptrunc)(value, narrow)
    return value if given.width == wanted.width else shuffled(builder, value, [0] * wanted.width)


def _operands(context: Any, builder: Any, signature: Any, values: Any, mask: bool = False) -> Any:
    wanted = common(*signature.args, mask=mask)
    pairs = zip(values, signature.args, strict=True)
    return [convert(context, builder, value, given, wanted) for value, given in pairs]


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    """Call one of LLVM's own functions on vectors."""
    vector = values[0].type
    suffix = f"v{vector.count}f{32 if vector.element == REALS[32] else 64}"
    signature = ir.FunctionType(vector, [vector] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _like(value: Any, number: float) -> Any:
    return ir.Constant(value.type, [number] * value.type.count)


def _define_operator(function: Any, emit: Emit, takes_masks: bool, gives_mask: bool) -> None:
    def result(left: Any, right: Any) -> Vector | None:
        numeric = all(isinstance(x, Vector | types.Number | types.Boolean) for x in (left, right))
        if numeric and (isinstance(left, Vector) or isinstance(right, Vector)):
            return common(left, right, mask=gives_mask)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature, values, takes_masks))

    type_callable(function)(lambda context: result)
    for other in (types.Number, types.Boolean):
        lower_builtin(function, Vector, other)(lower)
        lower_builtin(function, other, Vector)(lower)
    lower_builtin(function, Vector, Vector)(lower)


def _comparison(sign: str) -> Emit:
    compare = ir.IRBuilder.fcmp_unordered if sign == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, left, right: compare(builder, sign, left, right)


for _name, _emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _form in (_name, f"i{_name}"):
        _define_operator(getattr(operator, _form), getattr(ir.IRBuilder, _emit), False, False)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _comparison(_sign), False, True)
_define_operator(operator.and_, ir.IRBuilder.and_, True, True)
_define_operator(operator.or_, ir.IRBuilder.or_, True, True)
_define_operator(operator.pow, lambda builder, x, y: call_llvm(builder, "pow", x, y), False, False)


def _elementwise(emit: Emit, *operands: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = emit(builder, *_operands(context, builder, signature, values))
        return builder.extract_element(value, I32(0)) if is_plain else value

    # Plain numbers stay plain, so that they never raise a formula's precision.
    is_plain = not any(isinstance(each, Vector) for each in operands)
    return (types.float64 if is_plain else common(*operands))(*operands), lower


def _unary(emit: Emit) -> Any:
    def function(context: Any, x: Any) -> Any:
        return _elementwise(emit, x)

    return intrinsic(function)


def _builtin(name: str) -> Any:
    return _unary(lambda builder, x: call_llvm(builder, name, x))


def emit_maximum(builder: Any, x: Any, y: Any) -> Any:
    """The larger of the two; NaN if `x` is."""
    return builder.select(builder.fcmp_ordered(">", y, x), y, x)


def emit_minimum(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", y, x), y, x)


def _emit_exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2ⁿ · exp(r), with |r| ≤ ln(2) / 2 and a Taylor series good to about 1 ulp."""
    single = x.type.element == REALS[32]
    bits, mantissa, bias, terms = (32, 23, 127, 7) if single else (64, 52, 1023, 13)
    # At these limits 2ⁿ has the bit pattern of 0 or of infinity.
    x = emit_maximum(builder, x, _like(x, -bias * math.log(2)))
    x = emit_minimum(builder, x, _like(x, (bias + 1) * math.log(2)))
    # Adding this rounds to a whole number, and leaves n + bias in the lowest bits.
    shift = _like(x, 1.5 * 2**mantissa + bias)
    shifted = call_llvm(builder, "fmuladd", x, _like(x, 1 / math.log(2)), shift)
    n = builder.fsub(shifted, shift)
    for piece in (0.693359375, -2.121944400546905827679e-4):  # ln 2; the first product is exact
        x = call_llvm(builder, "fmuladd", n, _like(x, -piece), x)
    series = _like(x, 1 / math.factorial(terms - 1))
    for power in reversed(range(terms - 1)):
        series = call_llvm(builder, "fmuladd", series, x, _like(x, 1 / math.factorial(power)))
    whole = builder.bitcast(shifted, ir.VectorType(ir.IntType(bits), x.type.count))
    return builder.fmul(series, builder.bitcast(builder.shl(whole, _like(whole, mantissa)), x.type))


def _emit_logistic(builder: Any, x: Any) -> Any:
    """1 / (1 + exp(-x)), with exp(-x) = 2ⁿ · 2ʳ and 2ʳ = (even + odd) / (even - odd).

    That is Padé's approximant, whose quotient the logistic function's own division takes in.
    """
    single = x.type.element == REALS[32]
    bits, mantissa, bias, degree = (32, 23, 127, 3) if single else (64, 52, 1023, 6)

    def multiply_add(*values: Any) -> Any:
        vectors = (_like(x, v) if isinstance(v, float) else v for v in values)
        return call_llvm(builder, "fmuladd", *vectors)

    terms = [
        math.comb(degree, k) / math.perm(2 * degree, k) * math.log(2) ** k
        for k in range(degree + 1)
    ]
    x = emit_minimum(builder, x, _like(x, bias * math.log(2)))
    x = emit_maximum(builder, x, _like(x, -(bias + 1) * math.log(2)))
    shift = 1.5 * 2**mantissa + bias
    shifted = multiply_add(x, -1 / math.log(2), shift)
    r = multiply_add(x, -1 / math.log(2), builder.fsub(_like(x, shift), shifted))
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
    power = builder.bitcast(builder.shl(whole, _like(whole, mantissa)), x.type)
    return builder.fdiv(below, multiply_add(power, above, below))


def _emit_tanh(builder: Any, x: Any) -> Any:
    grown = builder.fadd(_emit_exp(builder, builder.fadd(x, x)), _like(x, 1))
    return builder.fsub(_like(x, 1), builder.fdiv(_like(x, 2), grown))


exp = _unary(_emit_exp)
logistic = _unary(_emit_logistic)
tanh = _unary(_emit_tanh)
negative = _unary(ir.IRBuilder.fneg)
real = _unary(lambda builder, x: x)
absolute, log, sqrt, trunc = map(_builtin, ("fabs", "log", "sqrt", "trunc"))


@intrinsic  # type: ignore[untyped-decorator]
def maximum(context: Any, x: Any, y: Any) -> Any:
    return _elementwise(emit_maximum, x, y)


@intrinsic  # type: ignore[untyped-decorator]
def minimum(context: Any, x: Any, y: Any) -> Any:
    return _elementwise(emit_minimum, x, y)


@intrinsic  # type: ignore[untyped-decorator]
def clip(context: Any, x: Any, low: Any, high: Any) -> Any:
    return _elementwise(lambda b, x, y, z: emit_minimum(b, emit_maximum(b, x, y), z), x, low, high)


@intrinsic  # type: ignore[untyped-decorator]
def multiply_add(context: Any, x: Any, y: Any, z: Any) -> Any:
    return _elementwise(lambda builder, *values: call_llvm(builder, "fmuladd", *values), x, y, z)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def whole_power(context: Any, x: Any, exponent: Any) -> Any:
    """A constant power, by repeated squaring."""
    if not isinstance(exponent, types.IntegerLiteral):
        return None

    def emit(builder: Any, base: Any, _: Any) -> Any:
        value = base
        for digit in f"{exponent.literal_value:b}"[1:]:
            value = builder.fmul(value, value)
            value = builder.fmul(value, base) if digit == "1" else value
        return value

    return _elementwise(emit, x, exponent)


@intrinsic  # type: ignore[untyped-decorator]
def where(context: Any, condition: Any, x: Any, y: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = convert(context, builder, values[0], condition, common(condition, x, y, mask=True))
        return builder.select(mask, *_operands(context, builder, signature, values)[1:])

    return common(condition, x, y)(condition, x, y), lower


@intrinsic  # type: ignore[untyped-decorator]
def set_bits(context: Any, mask: Any) -> Any:
    """A whole number with bit e set where element e is true; so, true if any is."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), lower


@intrinsic  # type: ignore[untyped-decorator]
def item(context: Any, vector: Any) -> Any:
    """The first element, as a plain number."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(values[0], I32(0))

    return getattr(types, f"float{vector.bits}")(vector), lower
