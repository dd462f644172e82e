"""A vector register as a Numba type, so that one kernel serves any number of lanes.

Arithmetic, comparisons and the functions here work element by element, and a plain number or a
vector of width 1 spreads over a wider one. Nothing is reordered or fused unless a kernel says so.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from bionet.engines.compiled.simd import maths
from bionet.engines.compiled.simd.maths import I32, I64, REALS

Emit = Callable[..., Any]
instruction: Callable[[Emit], Any] = intrinsic
"""Marks a function that gives Numba a signature, and the LLVM instructions for it."""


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


def _common(*operands: Any, mask: bool = False) -> Vector:
    """The type in which these operands meet. Plain numbers take the vectors' precision."""
    vectors = [each for each in operands if isinstance(each, Vector)]
    return Vector(max(v.bits for v in vectors), max(v.width for v in vectors), mask)


def convert(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """A number, a vector or a mask, as the `wanted` type."""
    if not isinstance(given, Vector):
        value = context.cast(builder, value, given, getattr(types, f"float{wanted.bits}"))
        value, given = maths.spread(builder, value, 1), Vector(wanted.bits, 1)
    narrow = Vector(wanted.bits, given.width, wanted.mask).llvm
    if wanted.mask and not given.mask:
        value = builder.fcmp_unordered("!=", value, value.type(None))
    elif given.mask and not wanted.mask:
        value = builder.select(value, narrow([1.0] * given.width), narrow(None))
    elif not given.mask and given.bits != wanted.bits:
        value = (builder.fpext if given.bits < wanted.bits else builder.fptrunc)(value, narrow)
    is_wide = given.width == wanted.width
    return value if is_wide else maths.shuffled(builder, value, [0] * wanted.width)


def _lowered(emit: Emit, masks: int = 0) -> Emit:
    """The first `masks` operands are taken as masks, and the others as reals."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (
            convert(context, builder, value, given, _common(*signature.args, mask=place < masks))
            for place, (value, given) in enumerate(zip(values, signature.args, strict=True))
        )
        return emit(builder, *operands)

    return lower


def _define_operator(name: str, emit: Emit, masks: int = 0, gives_mask: bool = False) -> None:
    def result(left: Any, right: Any) -> Vector | None:
        numeric = all(isinstance(x, Vector | types.Number | types.Boolean) for x in (left, right))
        if numeric and (isinstance(left, Vector) or isinstance(right, Vector)):
            return _common(left, right, mask=gives_mask)
        return None

    function = getattr(operator, name)
    type_callable(function)(lambda context: result)
    for other in (Vector, types.Number, types.Boolean):
        for pair in {(Vector, other), (other, Vector)}:
            lower_builtin(function, *pair)(_lowered(emit, masks))


for _name, _emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _form in (_name, f"i{_name}"):
        _define_operator(_form, getattr(ir.IRBuilder, _emit))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(_name, maths.comparison(_sign), gives_mask=True)
_define_operator("and_", ir.IRBuilder.and_, masks=2, gives_mask=True)


@instruction
def absolute(context: Any, x: Any) -> Any:
    return x(x), _lowered(lambda builder, x: maths.call_llvm(builder, "fabs", x))


@instruction
def trunc(context: Any, x: Any) -> Any:
    return x(x), _lowered(lambda builder, x: maths.call_llvm(builder, "trunc", x))


@instruction
def maximum(context: Any, x: Any, y: Any) -> Any:
    return _common(x, y)(x, y), _lowered(maths.maximum)


@instruction
def minimum(context: Any, x: Any, y: Any) -> Any:
    return _common(x, y)(x, y), _lowered(maths.minimum)


@instruction
def multiply_add(context: Any, x: Any, y: Any, z: Any) -> Any:
    fused = _lowered(lambda builder, *values: maths.call_llvm(builder, "fmuladd", *values))
    return _common(x, y, z)(x, y, z), fused


@instruction
def where(context: Any, condition: Any, x: Any, y: Any) -> Any:
    return _common(condition, x, y)(condition, x, y), _lowered(ir.IRBuilder.select, masks=1)


@instruction
def set_bits(context: Any, mask: Any) -> Any:
    """A whole number with bit e set where element e is true; so, true if any is."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), I64)

    return types.int64(mask), lower


@instruction
def mask_of(context: Any, bits: Any, like: Any) -> Any:
    """The reverse of `set_bits`, for vectors like this one."""
    mask = _common(like, mask=True)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.trunc(values[0], ir.IntType(mask.width)), mask.llvm)

    return mask(types.int64, like), lower


@instruction
def lowest_bit(context: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, x: builder.cttz(x[0], ir.IntType(1)(1))


@instruction
def count_bits(context: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@instruction
def item(context: Any, vector: Any) -> Any:
    """The first element, as a plain number."""
    signature = getattr(types, f"float{vector.bits}")(vector)
    return signature, lambda _, builder, __, values: builder.extract_element(values[0], I32(0))
