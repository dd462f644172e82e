"""Turn each of a Program's operations into rows of the table."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bionet.engines.compiled.formula_rows import learn_row, sender_lists, update_row
from bionet.engines.compiled.memory import COMMON, Layout
from bionet.engines.compiled.records import TILE_VECTORS, VECTOR_BYTES
from bionet.engines.compiled.storage import Lists
from bionet.engines.compiled.table import Branch, InPython, Kernels, Row, Rows
from bionet.model.mechanism import REDUCTIONS
from bionet.plan import Projection
from bionet.program import operations as op

WORTH_WAITING = 400
"""Weights. A Send with fewer costs less than waiting for other trials does."""
_STREAMS = {"epoch": ("dropout_key", "epoch"), "update": ("noise_key", "updates")}
"""The control's key for a stream, and the count that is drawn on it first."""


class Linker:
    """Makes the rows of operations, and adds the scratch space that they need to the Layout."""

    def __init__(self, layout: Layout, announce: Callable[[str, int, int], None]) -> None:
        self.layout, self.variables, self.announce = layout, layout.program.variables, announce
        self.kernel = Kernels(layout)
        self._going: str | None = None
        layout.add_reals("busy", 1, COMMON)  # 1 in each lane that holds a network
        layout.add("trial_key", 1, np.uint64)
        for name, dtype in {"shuffle_keys": "u8", "fractions": "f8", "choices": "i4"}.items():
            layout.add(name, layout.lanes, dtype)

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
                ends = {"source": source, "target": target, "line": line, "newest": newest}
                yield kernel(
                    "timing.delay", size=layout.size(source), steps=steps, fills=fills, **ends
                )
            case op.Emit(event, phase):
                yield InPython(partial(self.announce, event, phase), event)
            case op.When(body, value, least):
                test = kernel("walking.is_at_least", value=value, least=least)
                yield Branch("if", test, self.rows(body))
            case op.Loop(body, count, limit, goes_on, dt):
                layout.add_reals(going := f"{count}.going", 1)
                outer, self._going = self._going, going
                rows, self._going = [*(self.passing(dt) if dt else ()), *self.rows(body)], outer
                yield kernel("walking.begin_loop", count=count, going=going)
                test = kernel(
                    "walking.repeats", count=count, limit=limit, goes_on=goes_on, going=going
                )
                yield Branch("repeat", test, rows)

    def integrate(self, operation: op.Integrate) -> Row | InPython:
        raise NotImplementedError("the compiled engine has turned these into statements")

    def passing(self, dt: str) -> Rows:
        """Rows that start each step of this length. The Brian2 engine moves its clock in them."""
        return ()

    def _send(self, send: op.Send) -> Row:
        layout, storage = self.layout, self.layout.storage[send.projection]
        ends = {"source": send.source, "target": send.target, "weights": send.weights}
        if isinstance(storage, Lists):
            lists = {name: layout.fixed(getattr(storage, name)) for name in ("segments", "senders")}
            count = len(storage.segments)
            return self.kernel("lists.send", count=count, adds=send.adds, **ends, **lists)
        # The word before the staged sums is scratch space too.
        staged = layout.add(f"{send.target}.staged", (TILE_VECTORS + 1) * VECTOR_BYTES, np.uint8)
        words = [layout[key] for key in ends.values()]
        words += [storage.matrix.ctypes.data, send.adds, send.skips_silent and storage.rows >= 8]
        words += [*sender_lists(layout, storage, send.target).values(), staged.plus(VECTOR_BYTES)]
        is_large = storage.blocks * storage.rows * storage.columns >= WORTH_WAITING
        return Row(self.kernel("sending.send").function, words, can_wait=is_large)

    def _reduce(self, reduce: op.Reduce) -> Row:
        layout, pools, sources = self.layout, self.layout.size(reduce.target), reduce.sources
        kind = REDUCTIONS.index(reduce.kind)
        kernel = partial(self.kernel, target=reduce.target, kind=kind, alive=reduce.alive)
        if sources and isinstance(p := self.variables[sources[0]].of, Projection):
            wiring, layers = p.wiring, {"i": p.sender, "j": p.receiver}
            units = {"i": wiring.senders[:, :, None], "j": wiring.receivers[:, None, :]}
            owners = layers[reduce.side].positions[units[reduce.side]] if reduce.side else 0
            owners = np.broadcast_to(owners, wiring.shape)[wiring.connected]
            order = np.argsort(owners, kind="stable")
            places = layout.fixed(layout.storage[p].places[wiring.connected][order], np.int32)
            bounds = layout.fixed(np.searchsorted(owners[order], np.arange(pools + 1)), np.int32)
            name = "reducing.over_synapses"
            return kernel(name, size=pools, source=sources[0], places=places, bounds=bounds)
        words: list[Any] = [x for key in sources for x in (key, layout.size(key) // pools)]
        if reduce.kind.startswith("max"):
            return kernel("reducing.largest", words, pools=pools, sources=len(sources))
        return kernel("reducing.add_up", pools=pools, source=words[0], size=words[1])

    def _rank(self, rank: op.Rank) -> Row:
        size, pools = self.layout.size(rank.source), self.layout.size(rank.k)
        names = "kth", "following", "mean_top", "mean_rest"
        return self.kernel(
            "ranking.rank",
            source=rank.source,
            size=size // pools,
            pools=pools,
            winners=rank.k,
            alive=rank.alive,
            last_winners=self.layout.add(f"{rank.targets[0]}.winners", size // 8 + pools, np.int64),
            **dict(zip(names, rank.targets, strict=True)),
        )

    def _draw(self, draw: op.Draw) -> Row:
        layout, stream = self.layout, _STREAMS.get(draw.stream)
        keys, counts = map(layout.in_control, stream) if stream else ("trial_key", None)
        numbers = layout.fixed(layout.pack(draw.target, draw.numbers + 1) - 1, np.int32)
        path: list[Any] = [x for k in draw.path for x in ((0, k) if isinstance(k, str) else (k, 0))]
        kernel = partial(self.kernel, steps=len(draw.path), keys=keys, counts=counts)
        kernel = partial(kernel, target=draw.target, size=layout.size(draw.target), numbers=numbers)
        if draw.kind == "order":
            order = layout.add(f"order{draw.total}", 2 * draw.total, np.int32)
            return kernel("timing.draw_order", path, total=draw.total, order=order)
        sigma, is_normal = draw.sigma or "one", draw.kind == "normal"
        varies = self.variables[sigma].scope != "single"
        spread = {"sigma": sigma, "sigma_step": varies}
        return kernel("timing.draw_numbers", path, is_normal=is_normal, **spread)
