"""What every generated loop is built from: operands, loads and stores, and counting."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from llvmlite import ir

from bionet.engines.compiled import native
from bionet.engines.compiled.records import VECTOR_BYTES
from bionet.engines.compiled.simd import maths
from bionet.engines.compiled.simd.maths import I64, REALS


class Operand(NamedTuple):
    name: str
    per: Literal["each", "pool", "single", "table", "sum", "sender", "receiver", "trial"]
    """`each` turn of the loop has its own value. A `trial` has a single one in each workspace."""
    is_read: bool = True
    is_stored: bool = False
    is_constant: bool = False
    is_masked: bool = False
    """In lanes that have left the loop of steps, it keeps its value."""
    is_activity: bool = False
    """See `operations.Learn.activity`."""
    samples: int = 0
    """Of a table."""


class Function:
    """A function that takes an address and gives one. Indices count units, whatever the lanes."""

    def __init__(self, module: Any, name: str, bits: int, lanes: int) -> None:
        function = ir.Function(module, ir.FunctionType(I64, [I64]), f"{native.EXPORTED}{name}")
        function.attributes.add("nounwind")  # llvmlite writes the next only beside a plain one
        # A register that is saved across two cache lines is slow to read back.
        function.attributes.alignstack = native.REGISTER_BYTES
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.argument, self.real, self.lanes = function.args[0], REALS[bits], lanes
        self.step = 1 if lanes > 1 else VECTOR_BYTES * 8 // bits
        """Units in a vector."""
        self.width, self.first_lane = lanes, I64(0)
        """The lanes that loads and stores reach."""

    def sum(self, *terms: Any) -> Any:
        """Of whole numbers. A pair stands for its product."""
        total = I64(0)
        for term in terms:
            factors = [I64(x) if isinstance(x, int) else x for x in _as_pair(term)]
            total = self.builder.add(total, self.builder.mul(*factors))
        return total

    def read(self, address: Any, index: Any, kind: Any = I64) -> Any:
        """A whole number from an array."""
        start = self.builder.inttoptr(address, kind.as_pointer())
        return self.builder.sext(self.builder.load(self.builder.gep(start, [self.sum(index)])), I64)

    def vector(self, units: int) -> Any:
        return ir.VectorType(self.real, units * self.width)

    def real_at(self, address: Any, index: Any) -> Any:
        start = self.builder.inttoptr(address, self.real.as_pointer())
        return self.builder.gep(start, [self.sum((index, self.lanes), self.first_lane)])

    def _vector_at(self, address: Any, index: Any, units: int) -> Any:
        return self.builder.bitcast(self.real_at(address, index), self.vector(units).as_pointer())

    def load(self, address: Any, index: Any, units: int = 1) -> Any:
        return self.builder.load(self._vector_at(address, index, units), align=4)

    def store(self, address: Any, index: Any, value: Any) -> None:
        place = self._vector_at(address, index, value.type.count // self.width)
        self.builder.store(value, place, align=4)

    def repeated(self, address: Any, index: Any, units: int, is_constant: bool = False) -> Any:
        """One unit's value, for all the units in a vector. A constant is the same in each lane."""
        if self.lanes > 1 and not is_constant:
            return self.load(address, index)
        value = self.builder.load(self.real_at(address, index))
        return maths.spread(self.builder, value, units * self.width)

    def is_set(self, vector: Any) -> Any:
        return maths.comparison("!=")(self.builder, vector, vector.type(None))

    def variable(self, value: Any) -> Any:
        """A place for a value that a loop changes. It becomes a register."""
        with self.builder.goto_entry_block():
            place = self.builder.alloca(value.type)
        self.builder.store(value, place)
        return place

    @contextmanager
    def _loop(self, start: Any, sign: str, end: Any, then: Callable[[Any], Any]) -> Iterator[Any]:
        builder, before = self.builder, self.builder.block
        head, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(head)
        builder.position_at_end(head)
        counter = builder.phi(I64)
        counter.add_incoming(start, before)
        builder.cbranch(builder.icmp_signed(sign, counter, end), body, after)
        builder.position_at_end(body)
        yield counter
        counter.add_incoming(then(counter), builder.block)
        builder.branch(head)
        builder.position_at_end(after)

    def count(self, start: Any, stop: Any, step: int = 1) -> Any:
        """As `range`. After the loop, the counter holds the first value that was not taken."""
        return self._loop(self.sum(start), "<", stop, lambda k: self.sum(k, step))

    @contextmanager
    def each_bit(self, bits: Any) -> Iterator[Any]:
        """The positions of the bits that are set, from the lowest."""
        builder = self.builder
        with self._loop(bits, "!=", I64(0), lambda x: builder.and_(x, self.sum(x, -1))) as left:
            yield builder.cttz(left, ir.IntType(1)(1))


def _as_pair(term: Any) -> tuple[Any, ...]:
    return term if isinstance(term, tuple) else (term, 1)
