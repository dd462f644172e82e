"""Turn each of a Program's operations into rows of the table."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bionet.engines.compiled.formula_rows import learn_row, sender_lists, update_row
from bionet.engines.compiled.memory import COMMON, Address, Layout
from bionet.engines.compiled.records import TILE_VECTORS, VECTOR_BYTES
from bionet.engines.compiled.storage import Lists, positions
from bionet.engines.compiled.table import Branch, InPython, Kernels, Row, Rows
from bionet.model.mechanism import REDUCTIONS
from bionet.plan import Projection
from bionet.program import operations as op

WORTH_WAITING = 400
"""Weights. A Send with fewer costs less than waiting for other trials does."""


class Linker:
    """It also gives the Layout the scratch space that the rows need."""

    def __init__(self, layout: Layout, announce: Callable[[str, int, int], None]) -> None:
        self.layout, self.variables, self.announce = layout, layout.program.variables, announce
        self.lanes, self.kernel = layout.lanes, Kernels(layout.bits, layout.lanes)
        self.busy = self.reals("busy", 1, COMMON)
        """1 in each lane that holds a network."""
        self.trial_key = layout.add("trial_key", 1, np.uint64)
        self._going: Address | None = None

    def reals(self, name: str, count: int, *region: int) -> Address:
        return self.layout.add(name, count * self.lanes, self.layout.dtype, *region)

    def rows(self, operations: op.Operations) -> Rows:
        return [row for each in operations for row in self._rows(each)]

    def _rows(self, operation: op.Operation) -> Iterator[Any]:
        layout, kernel = self.layout, self.kernel
        match operation:
            case op.Update():
                yield update_row(layout, operation, self._going)
            case op.Integrate():
                yield self.integrate(operation)
            case op.Learn():
                yield learn_row(layout, operation)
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

    def _send(self, send: op.Send) -> Row:
        layout, storage = self.layout, self.layout.storage[send.projection]
        ends = {
            "source": layout[send.source],
            "target": layout[send.target],
            "weights": layout[send.weights],
        }
        if isinstance(storage, Lists):
            lists = {
                "segments": layout.fixed(storage.segments),
                "senders": layout.fixed(storage.senders),
            }
            return self.kernel(
                "lists.send", count=len(storage.segments), adds=send.adds, **ends, **lists
            )
        # The word before the staged sums is scratch space too.
        staged = layout.add(
            f"{send.target}.staged", (TILE_VECTORS + 1) * VECTOR_BYTES, np.uint8
        ).plus(VECTOR_BYTES)
        lists = send.skips_silent and storage.rows >= 8
        scratch = sender_lists(layout, storage, send.target).values()
        words = [*ends.values(), storage.matrix.ctypes.data, send.adds, lists, *scratch, staged]
        return Row(
            self.kernel("sending.send", target=0).function,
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
                places=layout.fixed(layout.storage[p].places[wiring.connected][order], np.int32),
                bounds=layout.fixed(np.searchsorted(owners[order], np.arange(pools + 1)), np.int32),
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
            "numbers": layout.fixed(layout.pack(draw.target, draw.numbers + 1) - 1, np.int32),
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
