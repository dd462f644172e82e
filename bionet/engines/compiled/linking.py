"""Turn each of a Program's operations into rows of the table."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.engines.compiled import loops
from bionet.engines.compiled.loops import Operand, SynapseLoop, UnitLoop
from bionet.engines.compiled.memory import COMMON, Address, Layout
from bionet.engines.compiled.records import AHEAD, TILE_JOB, TILE_VECTORS, VECTOR_BYTES
from bionet.engines.compiled.storage import Lists, Tiles, positions
from bionet.engines.compiled.table import STRIDE, Branch, InPython, Kernels, Row, Rows, Word
from bionet.model.mechanism import REDUCTIONS
from bionet.plan import Layer, Projection
from bionet.program import operations as op
from bionet.program.structure import WITHIN_TRIAL

WORTH_WAITING = 400
"""Weights. A Send with fewer costs less than waiting for other trials does."""


class Linker:
    """It also gives the Layout the scratch space that the rows need."""

    def __init__(self, layout: Layout, announce: Callable[[str, int, int], None]) -> None:
        self.layout, self.variables, self.announce = layout, layout.program.variables, announce
        self.bits, self.lanes = 8 * layout.dtype.itemsize, layout.lanes
        self.kernel = Kernels(self.bits, self.lanes)
        self.busy = self.reals("busy", 1, COMMON)
        """1 in each lane that holds a network."""
        self.trial_key = layout.add("trial_key", 1, np.uint64)
        self._going: Address | None = None
        self._arrays: list[NDArray[Any]] = []

    def reals(self, name: str, count: int, *region: int) -> Address:
        return self.layout.add(name, count * self.lanes, self.layout.dtype, *region)

    def fixed(self, array: Any, dtype: Any = None) -> int:
        """The address of values that never change. They live as long as this does."""
        self._arrays.append(np.ascontiguousarray(array, dtype))
        return self._arrays[-1].ctypes.data

    def rows(self, operations: op.Operations) -> Rows:
        return [row for each in operations for row in self._rows(each)]

    def _rows(self, operation: op.Operation) -> Iterator[Any]:
        layout, kernel = self.layout, self.kernel
        match operation:
            case op.Update():
                yield self.update(operation)
            case op.Integrate():
                yield self.integrate(operation)
            case op.Learn():
                yield self.learn(operation)
            case op.Send():
                yield self._send(operation)
            case op.Reduce():
                yield self._reduce(operation)
            case op.Rank():
                yield self._rank(operation)
            case op.Draw():
                yield self._draw(operation)
            case op.Delay(source, target, line, newest, steps, fills):
                ends = {
                    "source": layout[source],
                    "target": layout[target],
                    "size": layout.size(source),
                }
                yield kernel(
                    "timing.delay",
                    line=layout[line],
                    newest=layout[newest],
                    steps=steps,
                    fills=fills,
                    **ends,
                )
            case op.Emit(event, phase):
                yield InPython(partial(self.announce, event, phase), event)
            case op.When(body, value, least):
                yield Branch(
                    "if",
                    kernel("walking.is_at_least", value=layout[value], least=layout[least]),
                    self.rows(body),
                )
            case op.Loop(body, count, limit, goes_on, dt):
                outer, self._going = self._going, self.reals(f"{count}.going", 1)
                common = {"count": layout[count], "going": self._going}
                rows, self._going = self.rows(body), outer
                yield kernel("walking.begin_loop", busy=self.busy, **common)
                test = kernel(
                    "walking.repeats", limit=layout[limit], goes_on=layout[goes_on], **common
                )
                yield Branch("repeat", test, [*(self.passing(dt) if dt else ()), *rows])

    def integrate(self, operation: op.Integrate) -> Row | InPython:
        raise NotImplementedError("the compiled engine has turned these into statements")

    def passing(self, dt: str) -> Rows:
        """What happens first in a step of this length."""
        return ()

    def _operand(self, operation: op.Update | op.Learn, key: str, place: int, per: Any) -> Operand:
        return Operand(
            f"x{place}",
            per,
            is_read=key in operation.reads,
            is_stored=key in operation.writes and key not in operation.scratch,
            is_constant=self.variables[key].lasts == "constant",
        )

    def update(self, operation: op.Update) -> Row:
        target, operands = self.variables[first := operation.statements[0][0]], {}
        for place, key in enumerate(_keys(operation.statements)):
            variable = self.variables[key]
            is_own = variable.scope == target.scope and (variable.scope, variable.lasts) != (
                "single",
                "constant",
            )
            operand = self._operand(operation, key, place, "each" if is_own else variable.scope)
            is_masked = self.lanes > 1 and self._going is not None and variable.lasts != "temporary"
            samples = variable.shape[0] if variable.scope == "table" else 0
            operands[key] = operand._replace(
                samples=samples, is_masked=is_masked and operand.is_stored
            )
        used = {key: x for key, x in operands.items() if x.is_read or x.is_stored}
        statements = _in_operands(operation.statements, operands)
        loop = UnitLoop(
            statements, (*used.values(),), target.scope == "single", self.bits, self.lanes
        )
        by_pool = any(x.per == "pool" for x in used.values())
        pools = target.of.pool_count if by_pool and isinstance(target.of, Layer) else 1
        sizes = self.layout.size(first) // pools, pools, self._going or 0
        return Row(loops.addresses(loop)["units"], [*sizes, *(self.layout[key] for key in used)])

    def learn(
        self, operation: op.Learn, trials: Word | None = None, share: int = 0, shares: int = 1
    ) -> Row:
        """With the address of a number of `trials`, it runs through that many workspaces."""
        layout, p, storage = (
            self.layout,
            operation.projection,
            self.layout.storage[operation.projection],
        )
        # Within one layer, a variable may be read both as the sender's and as the receiver's.
        parts = [_with_sides(x) for x in (operation.before, operation.statements, operation.after)]
        operands: dict[str, Operand] = {}
        for place, name in enumerate(_keys(sum(parts, ()))):
            key, _, side = name.partition("__")
            variable = self.variables[key]
            single = "trial" if variable.lasts in WITHIN_TRIAL else "single"
            per = {"i": "sender", "j": "receiver"}.get(side, "each" if variable.of else single)
            is_activity = side == "i" and key in operation.activity
            operands[name] = self._operand(operation, key, place, per)._replace(
                is_activity=is_activity
            )
        statements = [_in_operands(part, operands) for part in parts]
        ordered = sorted(operands.items(), key=lambda item: item[1].per != "receiver")
        used = {
            x: layout[name.partition("__")[0]] for name, x in ordered if x.is_read or x.is_stored
        }
        if storage.has_gaps:
            wired = np.repeat(storage.pack(p.wiring.connected), self.lanes)
            used[Operand("wired", "each")] = self.fixed(wired, layout.dtype)
        has_trials, skips = trials is not None, operation.skips_silent
        found = loops.addresses(
            SynapseLoop(*statements, (*used,), has_trials, skips, self.bits, self.lanes)
        )  # type: ignore[call-arg, arg-type]
        # A formula that reads no unit runs once on shared weights, and not once for each window.
        by_unit = bool(operation.activity) or any(x.per in ("sender", "receiver") for x in used)
        trials = self.fixed([1], np.int64) if trials is None else trials
        if isinstance(storage, Lists):
            count = (len(storage.segments) if by_unit else storage.kept_segments) * (share == 0)
            lists = self.fixed(storage.segments), count, self.fixed(storage.senders)
            return Row(found["lists"], [*lists, trials, STRIDE, *used.values()])
        receivers = sum(x.per == "receiver" for x in used)
        # In a batch, a silent sender has no formula of its own.
        activity = operation.activity if skips or not has_trials else ()
        held = layout.program.held_trials if has_trials else 1
        scratch = {
            "job_address": layout.add("tile_job", 1, TILE_JOB),
            "members": layout.add(f"{p.key}.members", storage.rows, np.int64),
            "staged": layout.add(
                f"staged{held * receivers}",
                held * receivers * TILE_VECTORS * VECTOR_BYTES,
                np.uint8,
            ),
            **self._lists_of(p, storage),
        }
        return self.kernel(
            "tiles.learn",
            [*(layout[key] for key in activity), *used.values()],
            function=found["tile"],
            matrix=storage.matrix.ctypes.data,
            blocks=storage.blocks if by_unit else storage.kept_blocks,
            trials=trials,
            stride=STRIDE,
            share=share,
            shares=shares,
            skips=skips,
            activities=len(activity),
            receivers=receivers,
            **{name: address.plus(share * layout.stride) for name, address in scratch.items()},
        )

    def _lists_of(self, p: Projection, storage: Tiles, owner: str = "") -> dict[str, Address]:
        names = "rows", "senders"
        return {
            x: self.layout.add(f"{owner or p.key}.{x}", storage.rows + AHEAD + 1, np.int32)
            for x in names
        }

    def _send(self, send: op.Send) -> Row:
        layout, storage = self.layout, self.layout.storage[send.projection]
        ends = {
            "source": layout[send.source],
            "target": layout[send.target],
            "weights": layout[send.weights],
        }
        if isinstance(storage, Lists):
            lists = {
                "segments": self.fixed(storage.segments),
                "senders": self.fixed(storage.senders),
            }
            return self.kernel(
                "lists.send", count=len(storage.segments), adds=send.adds, **ends, **lists
            )
        # The word before the staged sums is scratch space too.
        staged = layout.add(
            f"{send.target}.staged", (TILE_VECTORS + 1) * VECTOR_BYTES, np.uint8
        ).plus(VECTOR_BYTES)
        lists = send.skips_silent and storage.rows >= 8
        scratch = self._lists_of(send.projection, storage, send.target).values()
        words = [*ends.values(), storage.matrix.ctypes.data, send.adds, lists, *scratch, staged]
        return Row(
            self.kernel("tiles.send", target=0).function,
            words,
            storage.rows * storage.columns * storage.blocks >= WORTH_WAITING,
        )

    def _reduce(self, reduce: op.Reduce) -> Row:
        layout, pools = self.layout, self.layout.size(reduce.target)
        common = {
            "target": layout[reduce.target],
            "kind": REDUCTIONS.index(reduce.kind),
            "alive": layout[reduce.alive],
        }
        if reduce.sources and isinstance(p := self.variables[reduce.sources[0]].of, Projection):
            wiring, ends = p.wiring, {"i": p.sender, "j": p.receiver}
            units = {"i": wiring.senders[:, :, None], "j": wiring.receivers[:, None, :]}
            owners = positions(ends[reduce.side])[units[reduce.side]] if reduce.side else 0
            owners = np.broadcast_to(owners, wiring.shape)[wiring.connected]
            order = np.argsort(owners, kind="stable")
            return self.kernel(
                "reducing.over_synapses",
                size=pools,
                source=layout[reduce.sources[0]],
                places=self.fixed(layout.storage[p].places[wiring.connected][order], np.int32),
                bounds=self.fixed(np.searchsorted(owners[order], np.arange(pools + 1)), np.int32),
                **common,
            )
        sources = [x for key in reduce.sources for x in (layout[key], layout.size(key) // pools)]
        if reduce.kind.startswith("max"):
            return self.kernel(
                "reducing.largest", sources, pools=pools, sources=len(reduce.sources), **common
            )
        return self.kernel(
            "reducing.add_up", pools=pools, source=sources[0], size=sources[1], **common
        )

    def _rank(self, rank: op.Rank) -> Row:
        layout, pools = self.layout, self.layout.size(rank.k)
        names = "kth", "following", "mean_top", "mean_rest"
        return self.kernel(
            "ranking.rank",
            source=layout[rank.source],
            size=layout.size(rank.source) // pools,
            pools=pools,
            winners=layout[rank.k],
            alive=layout[rank.alive],
            last_winners=layout.add(f"{rank.targets[0]}.winners", layout.size(rank.source) // 8 + pools, np.int64),
            **{name: layout[key] for name, key in zip(names, rank.targets, strict=True)},
        )

    def _draw(self, draw: op.Draw) -> Row:
        layout = self.layout
        keys, counts = {"epoch": ("dropout_key", "epoch"), "update": ("noise_key", "updates")}.get(
            draw.stream, ("", "")
        )
        common = {
            "target": layout[draw.target],
            "size": layout.size(draw.target),
            "numbers": self.fixed(layout.pack(draw.target, draw.numbers + 1) - 1, np.int32),
            "keys": layout.in_control(keys) if keys else self.trial_key,
            "counts": layout.in_control(counts) if counts else 0,
            "steps": len(draw.path),
        }
        path = [
            word for x in draw.path for word in ((0, layout[x]) if isinstance(x, str) else (x, 0))
        ]
        if draw.kind == "order":
            order = layout.add(f"order{draw.total}", 2 * draw.total, np.int32)
            key = layout.add("order_key", 1, np.uint64)
            return self.kernel(
                "timing.draw_order",
                path,
                total=draw.total,
                order=order,
                key=key,
                **self.shuffling(),
                **common,
            )
        sigma = draw.sigma or "one"
        return self.kernel(
            "timing.draw_numbers",
            path,
            is_normal=draw.kind == "normal",
            sigma=layout[sigma],
            sigma_step=self.variables[sigma].scope != "single",
            **common,
        )

    def shuffling(self) -> dict[str, Address]:
        """The scratch space of a shuffle."""
        add = self.layout.add
        return {
            "fractions": add("fractions", self.lanes, np.float64),
            "choices": add("choices", self.lanes, np.int32),
        }


def _keys(statements: op.Statements) -> list[str]:
    return list(dict.fromkeys(key for x, text in statements for key in (*op.keys_in(text), x)))


def _with_sides(statements: op.Statements) -> op.Statements:
    return tuple((key, re.sub(r"\[([ij])\]", r"__\1", text)) for key, text in statements)


def _in_operands(statements: op.Statements, operands: dict[str, Operand]) -> op.Statements:
    names = {key: operand.name for key, operand in operands.items()}
    return tuple((names[key], op.renamed(text, names)) for key, text in statements)
