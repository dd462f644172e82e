"""Pointers into a network's memory, as Numba types.

A *cell* holds one value for each lane. `Cells` points at a run of them: `act[j]` is unit j's cell
as a vector, `act + j` points further on, and `act.wide[j]` takes as many units from j on as fill
a vector. So `for j in range(0, size, act.step)` runs across units when there is one lane, and
across networks when there are many.

`State` is the first argument of every generated function. Its attributes are the arrays of
`layout.Layout`, each at a constant offset in one of a few regions.
"""

import hashlib
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from bionet.engines.fields import VECTOR_BYTES
from bionet.engines.simd import (
    I32,
    REALS,
    Emit,
    Vector,
    call_llvm,
    convert,
    emit_maximum,
    emit_minimum,
    shuffled,
)

BYTES = ir.IntType(8).as_pointer()
I64 = ir.IntType(64)


class Cells(types.Type):  # type: ignore[misc]
    """Cells of `lanes` reals, read and written `units` at a time."""

    def __init__(self, bits: int, lanes: int, units: int = 1) -> None:
        self.bits, self.lanes, self.units = bits, lanes, units
        super().__init__(f"cells{bits}x{lanes}x{units}")

    @property
    def vector(self) -> Vector:
        return Vector(self.bits, self.lanes * self.units)

    @property
    def step(self) -> int:
        return max(1, VECTOR_BYTES * 8 // (self.bits * self.lanes))


class State(types.Type):  # type: ignore[misc]
    """`fields` gives each array's region, byte offset, NumPy type and lanes.

    The state points at region 0, which starts with the addresses of all regions.
    """

    def __init__(self, fields: dict[str, tuple[int, int, str, int]]) -> None:
        self.fields = fields
        super().__init__(f"state_{hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}")

    def pointer(self, name: str) -> Any:
        _, _, dtype, lanes = self.fields[name]
        if dtype.startswith("float"):
            return Cells(int(dtype.removeprefix("float")), lanes)
        return types.CPointer(getattr(types, dtype))


register_model(Cells)(models.OpaqueModel)
register_model(State)(models.OpaqueModel)


@infer_getattr
class _StateAttributes(AttributeTemplate):  # type: ignore[misc]
    key = State

    def generic_resolve(self, state: State, name: str) -> Any:
        return state.pointer(name) if name in state.fields else None


@lower_getattr_generic(State)  # type: ignore[untyped-decorator]
def _state_attribute(context: Any, builder: Any, state: State, base: Any, name: str) -> Any:
    region, offset, _, _ = state.fields[name]
    if region:
        base = builder.load(builder.gep(builder.bitcast(base, BYTES.as_pointer()), [I64(region)]))
        base.set_metadata("invariant.load", builder.module.add_metadata([]))
    address = builder.gep(base, [I64(offset)], inbounds=True)
    return builder.bitcast(address, context.get_value_type(state.pointer(name)))


@intrinsic  # type: ignore[untyped-decorator]
def moved(context: Any, state: Any, offset: Any) -> Any:
    """The state whose region 0 lies this many bytes further on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]])

    return state(state, types.int64), lower


def view_as(other: State) -> Any:
    """A function that gives the same memory, with these fields."""

    def view(context: Any, state: Any) -> Any:
        return other(state), lambda context, builder, signature, values: values[0]

    return intrinsic(view)


@infer_getattr
class _CellsAttributes(AttributeTemplate):  # type: ignore[misc]
    key = Cells

    def generic_resolve(self, cells: Cells, name: str) -> Any:
        return {
            "wide": Cells(cells.bits, cells.lanes, cells.step),
            "flat": types.CPointer(getattr(types, f"float{cells.bits}")),
            "zero": cells.vector,
            "lanes": types.intp,
            "step": types.intp,
            "bits": types.intp,
        }.get(name)


@lower_getattr_generic(Cells)  # type: ignore[untyped-decorator]
def _cells_attribute(context: Any, builder: Any, cells: Cells, pointer: Any, name: str) -> Any:
    if name in ("lanes", "step", "bits"):
        return I64(getattr(cells, name))
    if name == "zero":
        return ir.Constant(cells.vector.llvm, None)
    return builder.bitcast(pointer, REALS[cells.bits].as_pointer() if name == "flat" else BYTES)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cells, index = signature.args[:2]
    size = I64(cells.lanes * cells.bits // 8)
    offset = builder.mul(context.cast(builder, values[1], index, types.intp), size)
    return builder.gep(values[0], [offset], inbounds=True)


def _vector_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature, values)
    return builder.bitcast(address, signature.args[0].vector.llvm.as_pointer())


def _indexes(cells: Any, index: Any) -> bool:
    return isinstance(cells, Cells) and isinstance(index, types.Integer)


type_callable(operator.add)(lambda _: lambda cells, j: cells if _indexes(cells, j) else None)
type_callable(operator.getitem)(lambda _: lambda c, j: c.vector if _indexes(c, j) else None)
type_callable(operator.setitem)(
    lambda _: lambda c, j, value: types.none if _indexes(c, j) else None
)
lower_builtin(operator.add, Cells, types.Integer)(_address)


@lower_builtin(operator.getitem, Cells, types.Integer)  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _vector_address(context, builder, signature, values)
    return builder.load(address, align=signature.args[0].bits // 8)


@lower_builtin(operator.setitem, Cells, types.Integer, types.Any)  # type: ignore[untyped-decorator]
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cells, _, given = signature.args
    value = convert(context, builder, values[2], given, cells.vector)
    builder.store(value, _vector_address(context, builder, signature, values), cells.bits // 8)
    return context.get_dummy_value()


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def across(context: Any, cells: Any, units: Any) -> Any:
    """The same cells, taken this many units at a time. It must be a constant power of two."""
    if not isinstance(units, types.IntegerLiteral):
        return None
    tiled = Cells(cells.bits, cells.lanes, units.literal_value)
    return tiled(cells, units), lambda context, builder, signature, values: values[0]


@intrinsic  # type: ignore[untyped-decorator]
def inside(context: Any, cells: Any, count: Any) -> Any:
    """A mask of the first `count` of the units that these cells are taken at a time."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = cells.vector
        units = ir.Constant(vector.llvm, [e // cells.lanes for e in range(vector.width)])
        return builder.fcmp_ordered("<", units, convert(context, builder, values[1], count, vector))

    return Vector(cells.bits, cells.vector.width, mask=True)(cells, count), lower


def _folded(builder: Any, emit: Emit, value: Any, lanes: int) -> Any:
    while (half := value.type.count // 2) >= lanes:
        value = emit(builder, *(shuffled(builder, value, range(at, at + half)) for at in (0, half)))
    return value


def _fold(emit: Emit) -> Any:
    """A function that reduces a vector of several units to one cell."""

    def fold(context: Any, cells: Any, vector: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _folded(builder, emit, values[1], cells.lanes)

        return Vector(vector.bits, cells.lanes)(cells, vector), lower

    return intrinsic(fold)


fold_max, fold_min, fold_sum = map(_fold, (emit_maximum, emit_minimum, ir.IRBuilder.fadd))


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def dot(context: Any, signals: Any, weights: Any, size: Any) -> Any:
    """The sum, in order, of a constant number of products."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = ir.Constant(weights.vector.llvm, None)
        starts = [builder.bitcast(start, total.type.as_pointer()) for start in values[:2]]
        for i in range(size.literal_value):
            factors = (builder.load(builder.gep(at, [I64(i)]), align=4) for at in starts)
            total = call_llvm(builder, "fmuladd", *factors, total)
        return total

    return weights.vector(signals, weights, size), lower


@intrinsic  # type: ignore[untyped-decorator]
def add_products(context: Any, x: Any, y: Any, sums: Any) -> Any:
    """Add the products of two wide vectors, piece by piece, to a narrower one."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        *factors, total = values
        for at in range(0, x.width, sums.width):
            pieces = (shuffled(builder, each, range(at, at + sums.width)) for each in factors)
            total = call_llvm(builder, "fmuladd", *pieces, total)
        return total

    return sums(x, y, sums), lower


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def sums_of_runs(context: Any, x: Any, run: Any) -> Any:
    """The sum of each `run` neighbouring elements. It must be a constant power of two."""
    if not isinstance(run, types.IntegerLiteral):
        return None
    sums = Vector(x.bits, x.width // run.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        while (width := value.type.count) > sums.width:
            value = builder.fadd(*(shuffled(builder, value, range(at, width, 2)) for at in (0, 1)))
        return value

    return sums(x, run), lower


@intrinsic  # type: ignore[untyped-decorator]
def store_whole(context: Any, numbers: Any, vector: Any) -> Any:
    """Write a vector of whole reals to an array of 32-bit integers."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.fptosi(values[1], ir.VectorType(I32, vector.width))
        builder.store(whole, builder.bitcast(values[0], whole.type.as_pointer()), 4)
        return context.get_dummy_value()

    return types.void(numbers, vector), lower


@intrinsic  # type: ignore[untyped-decorator]
def fence(context: Any) -> Any:
    """Keep the compiler from carrying memory's values past here, in registers that it lacks."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        call = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], True)
        set.add(call.attributes, "noduplicate")
        return context.get_dummy_value()

    return types.void(), lower


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(context: Any, cells: Any, index: Any) -> Any:
    """Start to bring `cells[index]` into the cache. An index that is out of range does no harm."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [BYTES, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        start = _address(context, builder, signature, values)
        for line in range(0, cells.vector.width * cells.bits // 8, 64):
            builder.call(function, [builder.gep(start, [I64(line)]), I32(0), I32(3), I32(1)])
        return context.get_dummy_value()

    return types.void(cells, types.int64), lower


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(context: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.int64(types.int64), lower
