"""The only code that is generated: a loop around some statements. Its sizes are arguments.

A loop is described by its statements and by how each operand is laid out, with the names reduced to
`x0`, `x1` and so on. So layers with the same formulas share one loop, whatever their sizes.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

from llvmlite import ir

from bionet.engines.compiled import native
from bionet.engines.compiled.formulas import ZERO, Evaluator
from bionet.engines.compiled.records import AHEAD, LISTED, TILE_JOB, TILE_VECTORS, VECTOR_BYTES
from bionet.engines.compiled.simd import maths
from bionet.engines.compiled.simd.maths import I32, I64, REALS
from bionet.program.operations import Statements


class Operand(NamedTuple):
    name: str
    per: Literal["each", "pool", "single", "table", "sender", "receiver", "trial"]
    """`each` value of the loop has its own. A `trial` has a single value in each workspace."""
    is_read: bool = True
    is_stored: bool = False
    is_constant: bool = False
    is_masked: bool = False
    """In lanes that have left the loop of steps, it keeps its value."""
    is_activity: bool = False
    samples: int = 0


class _Function:
    """A function from one address to another, with what every loop needs."""

    def __init__(self, module: Any, name: str, bits: int, lanes: int) -> None:
        function = ir.Function(module, ir.FunctionType(I64, [I64]), f"{native.EXPORTED}{name}")
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.argument, self.real, self.bits, self.lanes = function.args[0], REALS[bits], bits, lanes
        self.step = 1 if lanes > 1 else VECTOR_BYTES * 8 // bits
        """Units in a vector."""

    def read(self, address: Any, index: Any, kind: Any = I64) -> Any:
        builder = self.builder
        start = builder.inttoptr(address, kind.as_pointer())
        value = builder.load(builder.gep(start, [I64(index) if isinstance(index, int) else index]))
        return value if kind == I64 else builder.sext(value, I64)

    def reals(self, address: Any) -> Any:
        return self.builder.inttoptr(address, self.real.as_pointer())

    def vector(self, units: int) -> Any:
        return ir.VectorType(self.real, units * self.lanes)

    def place(self, reals: Any, index: Any, units: int) -> Any:
        start = self.builder.gep(reals, [self.builder.mul(index, I64(self.lanes))])
        return self.builder.bitcast(start, self.vector(units).as_pointer())

    def load(self, reals: Any, index: Any, units: int) -> Any:
        return self.builder.load(self.place(reals, index, units), align=4)

    def repeated(self, reals: Any, index: Any, units: int, is_constant: bool = False) -> Any:
        """One unit's value, for all the units in a vector. A constant is the same in each lane."""
        if self.lanes > 1 and not is_constant:
            return self.load(reals, index, 1)
        value = self.builder.load(
            self.builder.gep(reals, [self.builder.mul(index, I64(self.lanes))])
        )
        return maths.spread(self.builder, value, units * self.lanes)

    @contextmanager
    def loop(
        self, start: Any, goes_on: Callable[[Any], Any], then: Callable[[Any], Any]
    ) -> Iterator[Any]:
        builder, before = self.builder, self.builder.block
        head, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(head)
        builder.position_at_end(head)
        counter = builder.phi(I64)
        counter.add_incoming(start, before)
        builder.cbranch(goes_on(counter), body, after)
        builder.position_at_end(body)
        yield counter
        counter.add_incoming(then(counter), builder.block)
        builder.branch(head)
        builder.position_at_end(after)

    def count(self, start: Any, stop: Any, step: int = 1) -> Any:
        below = lambda k: self.builder.icmp_signed("<", k, stop)  # noqa: E731
        return self.loop(start, below, lambda k: self.builder.add(k, I64(step)))

    def is_set(self, vector: Any) -> Any:
        return maths.comparison("!=")(self.builder, vector, vector.type(None))


@dataclass(frozen=True)
class UnitLoop:
    """Over units or pools, or once. Its row holds a pool's size, the number of pools, the mask of
    lanes, and the operands' addresses."""

    statements: Statements
    operands: tuple[Operand, ...]
    is_single: bool
    bits: int
    lanes: int

    def emit(self, module: Any) -> None:
        code = _Function(module, "units", self.bits, self.lanes)
        builder, row, units = code.builder, code.argument, 1 if self.is_single else code.step
        size, pools, going = (code.read(row, place) for place in (3, 4, 5))
        starts = {x: code.reals(code.read(row, 6 + k)) for k, x in enumerate(self.operands)}
        tables = {x.name: (starts[x], x.samples) for x in starts if x.per == "table"}
        constants = () if self.is_single else [x.name for x in starts if x.is_constant]
        is_masked = any(x.is_masked for x in starts)
        lanes_going = code.is_set(code.load(code.reals(going), I64(0), 1)) if is_masked else None

        def spread(per: str, index: Any) -> dict[str, Any]:
            chosen = (x for x in starts if x.per == per)
            return {x.name: code.repeated(starts[x], index, units, x.is_constant) for x in chosen}

        def body(index: Any, wider: Mapping[str, Any], inside: Any = None) -> None:
            read = (x for x in starts if x.per == "each" and x.is_read)
            values = {**wider, **{x.name: code.load(starts[x], index, units) for x in read}}
            evaluator = Evaluator(builder, code.vector(units), values, constants, tables)
            evaluator.run(self.statements)
            for x in (x for x in starts if x.is_stored):
                value = evaluator.number(values[x.name])
                if (mask := lanes_going if x.is_masked else inside) is not None:
                    old = code.load(starts[x], index, units)
                    maths.fence(builder)  # a store under a mask would hold up the next load
                    value = builder.select(mask, value, old)
                builder.store(value, code.place(starts[x], index, units), 4)

        def span(first: Any, wider: Mapping[str, Any]) -> None:
            left = builder.and_(size, I64(units - 1))
            stop = builder.add(first, builder.sub(size, left))
            with code.count(first, stop, units) as index:
                body(index, wider)
            if units > 1:
                with builder.if_then(builder.icmp_signed(">", left, I64(0))):
                    body(stop, wider, maths.first_elements(builder, left, units))

        singles = spread("single", I64(0))
        if self.is_single:
            body(I64(0), singles)
        elif any(x.per == "pool" for x in starts):
            with code.count(I64(0), pools) as pool:
                span(builder.mul(pool, size), singles | spread("pool", pool))
        else:
            span(I64(0), singles)
        builder.ret(code.read(row, 1))


@dataclass(frozen=True)
class SynapseLoop:
    """Over one tile of synapses (see `records.TILE_JOB`), or over a list of them.

    The row for a list holds the address and the length of `Lists.segments`, the senders, the
    address of the number of trials, the bytes between their workspaces, and the operands' addresses.
    """

    before: Statements
    statements: Statements
    after: Statements
    operands: tuple[Operand, ...]
    has_trials: bool
    skips_silent: bool
    bits: int
    lanes: int

    def emit(self, module: Any) -> None:
        self._lists(_Function(module, "lists", self.bits, self.lanes))
        if self.lanes == 1:
            self._tile(_Function(module, "tile", self.bits, self.lanes))

    def _per(self, *kinds: str) -> list[Operand]:
        return [x for x in self.operands if x.per in kinds]

    def _synapses(
        self,
        code: _Function,
        starts: Mapping[Operand, Any],
        index: Any,
        units: int,
        known: Mapping[str, Any],
        of_trial: Callable[[Any], Mapping[str, Any]],
        members: Any,
        inside: Any = None,
    ) -> None:
        """One vector of synapses, through the trials whose bits are set in `members`."""
        builder, read = code.builder, (x for x in self._per("each") if x.is_read)
        values = {**known, **{x.name: code.load(starts[x], index, units) for x in read}}
        constants = [x.name for x in self.operands if x.is_constant]
        evaluator = Evaluator(builder, code.vector(units), values, constants)
        evaluator.run(self.before)
        if self.has_trials:
            with builder.goto_entry_block():
                carried = {x: builder.alloca(code.vector(units)) for x, _ in self.statements}
            for name, place in carried.items():
                builder.store(evaluator.number(values.get(name, ZERO)), place)
            any_left = lambda bits: builder.icmp_signed("!=", bits, I64(0))  # noqa: E731
            with code.loop(
                members, any_left, lambda x: builder.and_(x, builder.sub(x, I64(1)))
            ) as left:
                values |= {name: builder.load(place) for name, place in carried.items()}
                values |= of_trial(builder.cttz(left, ir.IntType(1)(1)))
                evaluator.run(self.statements)
                for name, place in carried.items():
                    builder.store(evaluator.number(values[name]), place)
            values |= {name: builder.load(place) for name, place in carried.items()}
        else:
            evaluator.run(self.statements)
        evaluator.run(self.after)
        for mask in (code.is_set(values["wired"]),) if "wired" in values else ():
            inside = mask  # padding is not wired either
        for x in (x for x in self.operands if x.is_stored):
            value = evaluator.number(values[x.name])
            value = value if inside is None else builder.select(inside, value, value.type(None))
            builder.store(value, code.place(starts[x], index, units), 4)

    def _from_workspace(
        self, code: _Function, starts: Mapping[Operand, Any], shift: Any, units: int, **indices: Any
    ) -> dict[str, Any]:
        """The values of one sender, receiver or trial, in the workspace this far on."""
        moved = lambda x: code.reals(code.builder.add(code.builder.ptrtoint(starts[x], I64), shift))  # noqa: E731
        return {x.name: code.repeated(moved(x), indices[x.per], units) for x in self._per(*indices)}

    def _singles(
        self, code: _Function, starts: Mapping[Operand, Any], units: int
    ) -> dict[str, Any]:
        singles = self._per("single")
        return {x.name: code.repeated(starts[x], I64(0), units, x.is_constant) for x in singles}

    def _lists(self, code: _Function) -> None:
        builder, row = code.builder, code.argument
        segments, count, senders, trials, stride = (code.read(row, k) for k in range(3, 8))
        starts = {x: code.reals(code.read(row, 8 + k)) for k, x in enumerate(self.operands)}
        members = builder.sub(builder.shl(I64(1), code.read(trials, 0)), I64(1))
        singles = self._singles(code, starts, 1)
        with code.count(I64(0), builder.mul(count, I64(len(LISTED))), len(LISTED)) as segment:
            receiver, first_sender, first, size = (
                code.read(segments, builder.add(segment, I64(k)), I32) for k in range(4)
            )
            own = self._from_workspace(code, starts, I64(0), 1, receiver=receiver, trial=I64(0))
            with code.count(I64(0), size) as k:
                sender = code.read(senders, builder.add(first_sender, k), I32)

                def of_trial(trial: Any) -> dict[str, Any]:
                    indices = {"sender": sender, "receiver": receiver, "trial": I64(0)}
                    return self._from_workspace(
                        code, starts, builder.mul(trial, stride), 1, **indices
                    )

                known = singles | of_trial(I64(0)) | own
                self._synapses(code, starts, builder.add(first, k), 1, known, of_trial, members)
        builder.ret(code.read(row, 1))

    def _tile(self, code: _Function) -> None:
        builder, step = code.builder, code.step
        job = {name: code.read(code.argument, k) for k, name in enumerate(TILE_JOB.names or ())}
        starts = {x: code.reals(code.read(job["operands"], k)) for k, x in enumerate(self.operands)}
        staged, receivers = code.reals(job["staged"]), self._per("receiver")
        widths = (4, 2, 1) if self.has_trials else (1,)
        singles = {width: self._singles(code, starts, width * step) for width in widths}
        has_silent_form = any(x.is_activity for x in starts) and not self.has_trials

        def first_of(k: Any) -> Any:
            return builder.add(
                job["start"], builder.mul(code.read(job["rows"], k, I32), job["tile"])
            )

        def strip(column: Any, width: int, zeros: Mapping[str, Any]) -> None:
            units = width * step

            def of_trial(trial: Any) -> dict[str, Any]:
                shift = builder.mul(trial, job["stride"])
                found = self._from_workspace(
                    code, starts, shift, units, sender=sender, trial=I64(0)
                )
                place = builder.add(
                    builder.mul(trial, I64(len(receivers) * TILE_VECTORS * step)), column
                )
                for number, x in enumerate(receivers):
                    found[x.name] = code.load(
                        staged, builder.add(place, I64(number * TILE_VECTORS * step)), units
                    )
                return found

            index = builder.add(first, column)
            for x in (x for x in self._per("each") if x.is_read or x.is_stored):
                for line in range(0, units, step):
                    maths.prefetch(
                        builder,
                        code.place(
                            starts[x], builder.add(builder.add(later, column), I64(line)), 1
                        ),
                    )
            inside = maths.first_elements(builder, builder.sub(job["columns"], column), units)
            known = (
                singles[width]
                if self.has_trials
                else {**singles[width], **of_trial(I64(0)), **own, **zeros}
            )
            self._synapses(code, starts, index, units, known, of_trial, members, inside)

        def whole_row(zeros: Mapping[str, Any]) -> None:
            column = I64(0)
            for width in widths:
                stop = builder.sub(job["columns"], I64((width - 1) * step))
                with code.count(column, stop, width * step) as column:
                    strip(column, width, zeros)

        with code.count(I64(0), job["count"]) as k:
            first, later = first_of(k), first_of(builder.add(k, I64(AHEAD)))
            sender, members = code.read(job["senders"], k, I32), code.read(job["members"], k)
            own = self._from_workspace(code, starts, I64(0), step, sender=sender, trial=I64(0))
            if has_silent_form and not self.skips_silent:
                with builder.if_else(builder.icmp_signed("!=", members, I64(0))) as (
                    active,
                    silent,
                ):
                    with active:
                        whole_row({})
                    with silent:
                        whole_row({x.name: ZERO for x in starts if x.is_activity})
            else:
                whole_row({})
        builder.ret(I64(0))


@cache
def addresses(loop: UnitLoop | SynapseLoop) -> dict[str, int]:
    """Of the loop's functions, which are compiled now if no process has done so before."""

    def source() -> native.Source:
        module = ir.Module()
        loop.emit(module)
        names = [x.name for x in module.functions if x.name.startswith(native.EXPORTED)]
        return [str(module)], dict.fromkeys(x.removeprefix(native.EXPORTED) for x in names)

    return {name: address for name, (address, _) in native.load(loop, source).items()}
