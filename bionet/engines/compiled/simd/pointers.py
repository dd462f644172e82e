"""Pointers to a network's values, as a Numba type.

A variable has one value for each unit and lane, with the lanes innermost. `act[j]` is unit j in
every lane, `act + j` points further on, and `act.wide[j]` takes as many units from j on as fill a
vector. So `for j in range(0, size, act.step)` runs across units when there is one lane, and across
networks when there are many. `act.flat` points at the plain numbers.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from bionet.engines.compiled.records import VECTOR_BYTES
from bionet.engines.compiled.simd import maths
from bionet.engines.compiled.simd.maths import I32, I64, REALS
from bionet.engines.compiled.simd.vectors import Emit, Vector, convert, instruction


class Pointer(types.Type):  # type: ignore[misc]
    """To reals in this many `lanes`, which are read and written `units` at a time."""

    def __init__(self, bits: int, lanes: int, units: int = 1) -> None:
        self.bits, self.lanes, self.units = bits, lanes, units
        self.vector = Vector(bits, lanes * units)
        self.step = max(1, VECTOR_BYTES * 8 // (bits * lanes))
        super().__init__(f"pointer{bits}x{lanes}x{units}")


register_model(Pointer)(models.OpaqueModel)


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = Pointer

    def generic_resolve(self, pointer: Pointer, name: str) -> Any:
        return {
            "wide": Pointer(pointer.bits, pointer.lanes, pointer.step),
            "one_lane": Pointer(pointer.bits, 1),
            "flat": types.CPointer(getattr(types, f"float{pointer.bits}")),
            "zero": pointer.vector,
            **dict.fromkeys(("lanes", "step", "bits"), types.intp),
        }.get(name)


@lower_getattr_generic(Pointer)  # type: ignore[untyped-decorator]
def _attribute(context: Any, builder: Any, pointer: Pointer, value: Any, name: str) -> Any:
    if name in ("lanes", "step", "bits"):
        return I64(getattr(pointer, name))
    if name == "zero":
        return pointer.vector.llvm(None)
    return builder.bitcast(value, REALS[pointer.bits].as_pointer()) if name == "flat" else value


def _moved(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer, index = signature.args[:2]
    size = I64(pointer.lanes * pointer.bits // 8)
    return builder.gep(
        values[0], [builder.mul(context.cast(builder, values[1], index, types.intp), size)]
    )


def _vector_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _moved(context, builder, signature, values)
    return builder.bitcast(address, signature.args[0].vector.llvm.as_pointer())


def _indexes(pointer: Any, index: Any) -> bool:
    return isinstance(pointer, Pointer) and isinstance(index, types.Integer)


type_callable(operator.add)(lambda _: lambda x, j: x if _indexes(x, j) else None)
type_callable(operator.getitem)(lambda _: lambda x, j: x.vector if _indexes(x, j) else None)
type_callable(operator.setitem)(lambda _: lambda x, j, y: types.none if _indexes(x, j) else None)
lower_builtin(operator.add, Pointer, types.Integer)(_moved)


@lower_builtin(operator.getitem, Pointer, types.Integer)  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_vector_at(context, builder, signature, values), align=4)


@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)  # type: ignore[untyped-decorator]
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = convert(context, builder, values[2], signature.args[2], signature.args[0].vector)
    builder.store(value, _vector_at(context, builder, signature, values), 4)
    return context.get_dummy_value()


@instruction
def at(context: Any, address: Any, like: Any) -> Any:
    """What lies at an address. Its type is given, or is that of another pointer."""
    wanted = getattr(like, "instance_type", like)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(wanted))

    return wanted(types.int64, like), lower


@instruction
def address_of(context: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, builder, __, values: builder.ptrtoint(values[0], I64)


@instruction
def call(context: Any, function: Any, argument: Any) -> Any:
    """Call the function at one address with another address."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(I64, [I64]).as_pointer()
        return builder.call(builder.inttoptr(values[0], kind), [values[1]])

    return types.int64(types.int64, types.int64), lower


@instruction
def in_vectors(context: Any, pointer: Any, count: Any) -> Any:
    """The same values, taken a constant number of vectors at a time."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    wider = Pointer(pointer.bits, pointer.lanes, pointer.step * count.literal_value)
    return wider(pointer, count), lambda context, builder, signature, values: values[0]


@instruction
def inside(context: Any, pointer: Any, count: Any) -> Any:
    """A mask of the first `count` of the units that are taken at a time. There is at least one."""
    mask = Vector(pointer.bits, pointer.vector.width, mask=True)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if pointer.units == 1:
            return mask.llvm([1] * mask.width)
        return maths.first_elements(builder, values[1], mask.width)

    return mask(pointer, types.int64), lower


def _fold(emit: Emit) -> Any:
    """A function that reduces a vector of several units to one value in each lane."""

    def fold(context: Any, pointer: Any, vector: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = values[1]
            while (half := value.type.count // 2) >= pointer.lanes:
                halves = (maths.shuffled(builder, value, range(k, k + half)) for k in (0, half))
                value = emit(builder, *halves)
            return value

        return Vector(vector.bits, pointer.lanes)(pointer, vector), lower

    return instruction(fold)


fold_max, fold_min, fold_sum = map(_fold, (maths.maximum, maths.minimum, ir.IRBuilder.fadd))


@instruction
def store_whole(context: Any, numbers: Any, vector: Any) -> Any:
    """Write a vector of whole reals to an array of 32-bit integers."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.fptosi(values[1], ir.VectorType(I32, vector.width))
        builder.store(whole, builder.bitcast(values[0], whole.type.as_pointer()), 4)

    return types.void(numbers, vector), lower


@instruction
def copy_columns(context: Any, table: Any, size: Any, rows: Any, first: Any, target: Any) -> Any:
    """Fill 128 bits' worth of units. A lane takes them from the row `rows[first + lane]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, length, chosen, place, written = values
        places = [
            builder.mul(builder.zext(builder.load(builder.gep(chosen, [k])), I64), length)
            for k in (builder.add(place, I64(lane)) for lane in range(target.lanes))
        ]
        start = builder.bitcast(start, REALS[table.bits].as_pointer())
        written = builder.bitcast(written, target.vector.llvm.as_pointer())
        for j, column in enumerate(maths.columns(builder, start, places, 128 // table.bits)):
            builder.store(column, builder.gep(written, [I64(j)]), 4)

    return types.void(table, types.int64, rows, types.int64, target), lower


@instruction
def fence(context: Any) -> Any:
    """Keep the compiler from unrolling this loop, or holding its memory in registers."""
    return types.void(), lambda context, builder, signature, values: maths.fence(builder)
