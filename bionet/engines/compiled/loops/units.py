"""The loop of an Update: over units or pools, or once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bionet.engines.compiled import native
from bionet.engines.compiled.loops.formulas import Evaluator
from bionet.engines.compiled.loops.function import Function, Operand
from bionet.engines.compiled.simd import maths
from bionet.engines.compiled.simd.maths import I64
from bionet.program.operations import Statements


@dataclass(frozen=True)
class UnitLoop:
    """Its row holds a pool's size, the number of pools, and the address of the mask of lanes.

    Then come the operands' addresses and, for each sum, its weights' address and senders' count.
    """

    statements: Statements
    operands: tuple[Operand, ...]
    is_single: bool
    bits: int
    lanes: int

    def emit(self, module: Any) -> list[str]:
        _Emitter(self, Function(module, "units", self.bits, self.lanes)).emit()
        return ["units"]


class _Emitter:
    def __init__(self, loop: UnitLoop, code: Function) -> None:
        self.loop, self.code, self.builder = loop, code, code.builder
        self.units = 1 if loop.is_single else code.step
        words = (code.read(code.argument, place) for place in range(3, 10**6))
        self.size, self.pools, self.mask = (next(words) for _ in range(3))
        self.starts = {x: next(words) for x in loop.operands}
        self.sums = {x: (next(words), next(words)) for x in self._per("sum")}
        self.going: Any = None

    def _per(self, kind: str) -> list[Operand]:
        return [x for x in self.loop.operands if x.per == kind]

    def emit(self) -> None:
        code, builder = self.code, self.builder
        if self.loop.is_single or not any(x.is_masked for x in self.loop.operands):
            self._values()
        else:
            # While the slowest lanes settle, one half of them has often finished.
            half = code.lanes // 2
            going = code.is_set(code.load(self.mask, 0))
            halves = (maths.shuffled(builder, going, range(k, k + half)) for k in (0, half))
            low, high = (maths.any_set(builder, each) for each in halves)
            with builder.if_else(builder.and_(low, high)) as (both, one):
                with both:
                    self._values()
                with one:
                    code.width, code.first_lane = half, builder.select(low, I64(0), I64(half))
                    self._values()
        builder.ret(code.read(code.argument, 1))

    def _values(self) -> None:
        code, singles = self.code, self._repeated("single", 0)
        if any(x.is_masked for x in self.loop.operands):
            self.going = code.is_set(code.load(self.mask, 0))
        if self.loop.is_single:
            self._vector(0, singles)
        elif self._per("pool"):
            with code.count(0, self.pools) as pool:
                self._span(code.sum((pool, self.size)), singles | self._repeated("pool", pool))
        else:
            self._span(0, singles)

    def _repeated(self, kind: str, index: Any) -> dict[str, Any]:
        return {
            x.name: self.code.repeated(self.starts[x], index, self.units, x.is_constant)
            for x in self._per(kind)
        }

    def _span(self, first: Any, wider: Mapping[str, Any]) -> None:
        """Whole vectors, and then one that leaves what lies past the end as it is."""
        code, builder = self.code, self.builder
        with code.count(first, code.sum(first, self.size, 1 - self.units), self.units) as index:
            self._vector(index, wider)
        left = code.sum(first, self.size, (index, -1))
        if self.units > 1:
            with builder.if_then(builder.icmp_signed(">", left, code.sum())):
                self._vector(index, wider, maths.first_elements(builder, left, self.units))

    def _vector(self, index: Any, wider: Mapping[str, Any], inside: Any = None) -> None:
        code, starts, loop = self.code, self.starts, self.loop
        values = {**wider, **{x.name: self._sum(x, index) for x in self.sums}}
        for x in (x for x in self._per("each") if x.is_read):
            values[x.name] = code.load(starts[x], index, self.units)
        tables = {x.name: (code.real_at(starts[x], 0), x.samples) for x in self._per("table")}
        constants = [x.name for x in starts if x.is_constant and not loop.is_single]
        evaluator = Evaluator(self.builder, code.vector(self.units), values, constants, tables)
        evaluator.run(loop.statements)
        for x in (x for x in starts if x.is_stored):
            value = evaluator.number(values[x.name])
            if (mask := self.going if x.is_masked else inside) is not None:
                old = code.load(starts[x], index, self.units)
                # Avoid a masked store, which is slow to read back, and slow without AVX-512.
                if native.REGISTER_BYTES < 64 or not x.is_masked:
                    maths.fence(self.builder)
                value = self.builder.select(mask, value, old)
            code.store(starts[x], index, value)

    def _sum(self, x: Operand, receiver: Any) -> Any:
        """Over every sender, in lanes. See `storage.Lists`."""
        code, builder, (weights, count) = self.code, self.builder, self.sums[x]
        total = code.variable(code.vector(1)(None))
        with code.count(0, count) as i:
            factors = (
                code.load(self.starts[x], i),
                code.load(weights, code.sum((receiver, count), i)),
            )
            builder.store(maths.call_llvm(builder, "fmuladd", *factors, builder.load(total)), total)
        return builder.load(total)
