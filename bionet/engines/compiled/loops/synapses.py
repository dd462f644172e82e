"""The loops of a Learn: over one tile of synapses, and over a list of them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from bionet.engines.compiled.loops.formulas import ZERO, Evaluator
from bionet.engines.compiled.loops.function import Function, Operand
from bionet.engines.compiled.records import AHEAD, LISTED, TILE_JOB, TILE_VECTORS
from bionet.engines.compiled.simd import maths
from bionet.engines.compiled.simd.maths import I32
from bionet.program.operations import Statements

Values = Mapping[str, Any]
WIRED = Operand("wired", "each")
"""A mask that a loop may be given. Where it is 0 there is no synapse, and 0 is stored."""
FEW_OPERANDS = 8
"""With no more than this, the registers hold a formula for several vectors at once."""


@dataclass(frozen=True)
class SynapseLoop:
    """See `operations.Learn` for the statements.

    The function for a tile takes a `records.TILE_JOB`. The row for lists holds the address and the
    length of `Lists.segments`, the senders, the address of the number of trials, the bytes between
    their workspaces, and the operands' addresses.
    """

    per_receiver: Statements
    before: Statements
    statements: Statements
    after: Statements
    largest: Statements
    operands: tuple[Operand, ...]
    has_trials: bool
    skips_silent: bool
    bits: int
    lanes: int

    def emit(self, module: Any) -> list[str]:
        kinds = {"lists": _Lists, "tile": _Tile} if self.lanes == 1 else {"lists": _Lists}
        for name, kind in kinds.items():
            kind(self, Function(module, name, self.bits, self.lanes)).emit()
        return list(kinds)


class _Emitter:
    starts: dict[Operand, Any]
    stride: Any

    def __init__(self, loop: SynapseLoop, code: Function) -> None:
        self.loop, self.code, self.builder = loop, code, code.builder

    def emit(self) -> None:
        raise NotImplementedError

    def _per(self, *kinds: str) -> list[Operand]:
        return [x for x in self.loop.operands if x.per in kinds]

    def _evaluator(self, values: dict[str, Any], units: int) -> Evaluator:
        constants = [x.name for x in self.loop.operands if x.is_constant]
        return Evaluator(self.builder, self.code.vector(units), values, constants)

    def _repeated(self, trial: Any, units: int, /, **indices: Any) -> dict[str, Any]:
        """The values of some kinds of operand, at an index for each, in one trial's workspace."""
        code, read = self.code, (x for x in self._per(*indices) if x.is_read)
        moved = {x: code.sum(self.starts[x], (trial, self.stride)) for x in read}
        return {
            x.name: code.repeated(moved[x], indices[x.per], units, x.is_constant) for x in moved
        }

    @contextmanager
    def _finding_largest(self, sender: Any, units: int) -> Iterator[None]:
        """Around the vectors of one sender, whose largest values wait in registers."""
        code, builder = self.code, self.builder
        self.largest = {x: code.variable(code.vector(units)(None)) for x, _ in self.loop.largest}
        yield
        for x in (x for x in self.loop.operands if x.name in self.largest):
            found = builder.load(self.largest[x.name])
            while (half := found.type.count // 2) >= code.width:
                halves = (maths.shuffled(builder, found, range(k, k + half)) for k in (0, half))
                found = maths.maximum(builder, *halves)
            found = maths.maximum(builder, found, code.load(self.starts[x], sender))
            code.store(self.starts[x], sender, found)

    def _vector(
        self,
        index: Any,
        units: int,
        known: Values,
        of_trial: Callable[[Any], Values],
        members: Any,
        inside: Any = None,
    ) -> None:
        """Some neighbouring synapses, through the trials whose bits are set in `members`."""
        code, builder, loop = self.code, self.builder, self.loop
        read = (x for x in self._per("each") if x.is_read)
        values = {**known, **{x.name: code.load(self.starts[x], index, units) for x in read}}
        evaluator = self._evaluator(values, units)
        evaluator.run(loop.before)
        if loop.has_trials:
            firsts = {name: evaluator.number(values.get(name, ZERO)) for name, _ in loop.statements}
            carried = {name: code.variable(value) for name, value in firsts.items()}
            with code.each_bit(members) as trial:
                values |= {name: builder.load(place) for name, place in carried.items()}
                values |= of_trial(trial)
                evaluator.run(loop.statements)
                for name, place in carried.items():
                    builder.store(evaluator.number(values[name]), place)
            values |= {name: builder.load(place) for name, place in carried.items()}
        else:
            evaluator.run(loop.statements)
        evaluator.run(loop.after)
        inside = code.is_set(values[WIRED.name]) if WIRED in loop.operands else inside
        for x in (x for x in self._per("each") if x.is_stored):
            value = evaluator.number(values[x.name])
            value = value if inside is None else builder.select(inside, value, value.type(None))
            code.store(self.starts[x], index, value)
        for name, source in loop.largest:
            size = maths.call_llvm(builder, "fabs", evaluator.number(values[source]))
            size = size if inside is None else builder.select(inside, size, size.type(None))
            place = self.largest[name]
            builder.store(maths.maximum(builder, builder.load(place), size), place)


class _Lists(_Emitter):
    def emit(self) -> None:
        code, row = self.code, self.code.argument
        segments, count, senders, trials, self.stride = (code.read(row, k) for k in range(3, 8))
        self.starts = {x: code.read(row, k) for k, x in enumerate(self.loop.operands, start=8)}
        members = code.sum(self.builder.shl(code.sum(1), code.read(trials, 0)), -1)
        singles = self._repeated(0, 1, single=0, trial=0)
        is_full, length = (
            bool(self.loop.per_receiver),
            code.read(segments, LISTED.index("count"), I32),
        )
        with code.count(0, count) as segment:
            places = (code.sum((segment, len(LISTED)), k) for k in range(4))
            receiver, first_sender, first, size = (code.read(segments, k, I32) for k in places)
            if is_full:
                receiver, first, size = segment, code.sum((segment, length)), length
            evaluator = self._evaluator(singles | self._repeated(0, 1, receiver=receiver), 1)
            evaluator.run(self.loop.per_receiver)
            for x in (x for x in self._per("receiver") if x.is_stored):
                code.store(self.starts[x], receiver, evaluator.number(evaluator.values[x.name]))
            with code.count(0, size) as k:
                sender = k if is_full else code.read(senders, code.sum(first_sender, k), I32)
                with self._finding_largest(sender, 1):
                    self._vector(
                        code.sum(first, k),
                        1,
                        evaluator.values | self._repeated(0, 1, sender=sender),
                        lambda trial: self._repeated(
                            trial, 1, sender=sender, receiver=receiver, trial=0
                        ),
                        members,
                    )
        self.builder.ret(code.read(row, 1))


class _Tile(_Emitter):
    def emit(self) -> None:
        code, builder, loop = self.code, self.builder, self.loop
        names = enumerate(TILE_JOB.names or ())
        self.job = job = {name: code.read(code.argument, place) for place, name in names}
        self.starts = {x: code.read(job["operands"], k) for k, x in enumerate(loop.operands)}
        self.stride = job["stride"]
        is_short = loop.has_trials or len(loop.operands) <= FEW_OPERANDS
        widths = [vectors * code.step for vectors in ((4, 2, 1) if is_short else (1,))]
        self.singles = {units: self._repeated(0, units, single=0) for units in widths}
        zeros = {x.name: ZERO for x in loop.operands if x.is_activity}
        with code.count(0, job["count"]) as k:
            members = code.read(job["members"], k)
            if not zeros or loop.has_trials or loop.skips_silent:
                self._row(k, members, {})
            else:
                with builder.if_else(builder.icmp_signed("!=", members, code.sum())) as branches:
                    for branch, known in zip(branches, ({}, zeros), strict=True):
                        with branch:
                            self._row(k, members, known)
        builder.ret(code.sum())

    def _row(self, k: Any, members: Any, zeros: Values) -> None:
        """One sender's synapses, in the widest vectors that fit."""
        code, job, column = self.code, self.job, 0
        first, later = (
            code.sum(job["start"], (code.read(job["rows"], code.sum(k, ahead), I32), job["tile"]))
            for ahead in (0, AHEAD)
        )
        sender = code.read(job["senders"], k, I32)
        for units, singles in self.singles.items():
            own = self._repeated(0, units, sender=sender, trial=0)
            end = code.sum(job["columns"], code.step - units)
            with self._finding_largest(sender, units), code.count(column, end, units) as column:

                def of_trial(trial: Any, units: int = units, column: Any = column) -> Values:
                    found = self._repeated(trial, units, sender=sender, trial=0)
                    return found | self._staged(trial, column, units)

                for x in self._per("each") if self.loop.skips_silent else ():
                    for line in range(0, units, code.step):
                        place = code.real_at(self.starts[x], code.sum(later, column, line))
                        maths.prefetch(self.builder, place)
                left = code.sum(job["columns"], (column, -1))
                inside = maths.first_elements(self.builder, left, units)
                known = {**singles, **self._staged(0, column, units), **own, **zeros}
                self._vector(code.sum(first, column), units, known, of_trial, members, inside)

    def _staged(self, trial: Any, column: Any, units: int) -> dict[str, Any]:
        code, receivers = self.code, self._per("receiver")
        tile = TILE_VECTORS * code.step
        start = code.sum((trial, len(receivers) * tile), column)
        return {
            x.name: code.load(self.job["staged"], code.sum(start, number * tile), units)
            for number, x in enumerate(receivers)
        }
