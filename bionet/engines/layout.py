"""Where every array of a Plan lies in memory, and what it holds at the start.

Names are made of positions, never of a user's words: `l1` is a layer, `p0` a projection, `b0` a
bias, `u0` a population of like layers. Rates, gains and tolerances are values in memory, not in
the code, so changing one does not compile again.
"""

from collections.abc import Collection
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bionet.engines import abreast
from bionet.engines.fields import COMMON, NETWORK, PROGRESS, WORKSPACE, Field, Fields
from bionet.engines.formulas import update_of
from bionet.engines.mirrors import mirroring, sends_both
from bionet.engines.populations import Population, populate
from bionet.engines.sorting import MOST_UNITS
from bionet.engines.storage import TILE_BYTES, Storage, positions
from bionet.model.units import is_time
from bionet.plan import Layer, Openness, Phase, Plan, Projection
from bionet.scheduler.scores import TOTALS

STREAMS = ("order", "noise", "dropout", "dynamics")
MOST_SLOTS = 64
"""Trials whose phases are held at once. A larger batch adds up its change in pieces."""


class Layout(Fields):
    def __init__(self, plan: Plan, lanes: int = 1) -> None:
        super().__init__(plan, lanes)
        batch, learning = plan.settings.training.batch, plan.settings.learning
        self.slots = 1 if batch == 1 else MOST_SLOTS
        self.accumulates = bool(
            batch == "all" or batch > self.slots or learning.momentum or learning.noise
        )
        self.accumulates |= learning.decay > 0 or any(p.wiring.shared for p in plan.projections)
        self.in_place = lanes > 1 and self.slots == 1 and not any(x.dropout for x in plan.layers)
        """Each phase works in its own part of the trial's row, so that nothing is copied."""
        self.populations = populate(plan.layers, self.step)
        # Plans that share weights have other phases, so only the settings may shape the storage.
        settling = plan.settings.settling
        by_sweeps = settling.order == "layered" if settling.order else settling.method == "iterate"
        snug = self.slots == 1 and by_sweeps
        self.storage = {p: Storage(p, lanes, plan.dtype.itemsize, snug) for p in plan.projections}
        self.updates = {p: u for p in plan.projections if plan.learns and (u := update_of(plan, p))}
        self.register = 32 // plan.dtype.itemsize
        self.exchanges = []
        goes_abreast = lanes == 1 and plan.learns and abreast.can_go_abreast(plan)
        in_batches = goes_abreast and self.slots > 1
        for storage in [] if self.slots > 1 or by_sweeps else list(mirroring(plan, self.storage)):
            self.storage[p := storage.projection] = storage
            self.exchanges += [p] * any(sends_both(plan, p, phase) for phase in plan.phases)
        self.twins = (
            goes_abreast and not (in_batches or self.exchanges) and abreast.has_twin_phases(plan)
        )
        """A training trial's two phases settle abreast."""
        self.desks = abreast.MOST_DESKS if in_batches else 1 + self.twins
        self.taught_biases = [bias for bias in plan.biases if plan.learns and bias.learning]
        self.summaries = {
            (layer, name)
            for p, update in self.updates.items()
            for layer, side in ((p.sender, "pre"), (p.receiver, "post"))
            for name in update.reads(side)
            if not name.isdigit()
        }

        self._add("regions", 32 + 2 * len(plan.visible), "int64")
        self._add_scheduling()
        self._add_phases()
        for population in self.populations:
            self._add_population(population)
        for layer in plan.layers:
            self._add_layer(layer)
        for projection in plan.projections:
            self._add_projection(projection)
        self._add_biases()
        self._add_agents()
        if self.accumulates:
            self._add_changes()
        self._add_rows()
        # A tile may be read past the end of the last array.
        self.sizes[COMMON] += TILE_BYTES
        # Desks a whole number of pages apart would compete for the same places in the cache.
        self.desk_bytes = self.sizes[WORKSPACE] + TILE_BYTES
        self.desk_bytes += (17 * 64 - self.desk_bytes) % 4096 * (self.desks > 1)
        self.sizes[WORKSPACE] = self.desk_bytes * self.desks

    def _add_scheduling(self) -> None:
        plan = self.plan
        training, learning = plan.settings.training, plan.settings.learning
        for name in ("epoch", "status", "unsettled", "updates", "job"):
            self._add(name, 1, "int64", self.lanes, PROGRESS)
        for name in (f"{stream}_key" for stream in STREAMS):
            self._add(name, 1, "uint64", self.lanes, PROGRESS)
        self._cells("last_error", 1, region=NETWORK)
        for name in (
            *("count", "position", "prepared", "until", "last_epoch", "tested_phases", "tested"),
            *("goal", "logged", "taping", "taped", "step", "queued", "next_job", "testing"),
        ):
            self._add(name, 1, "int64")
        for name in (
            "test_count",
            "place",
            "chosen",
            "interrupted",
            "by_hand",
            "trained",
            "epochs_left",
            "abreast",
        ):
            self._add(name, 1, "int64")
        self._add("shuffle_key", 1, "uint64", self.lanes)
        self._add("choices", 1, "int32", self.lanes)
        for name in ("fractions", "witness"):
            self._add(name, 1, "float64", self.lanes)
        self._add("goal_range", 2, "float64")
        self._add("scores", len(plan.scored) * len(TOTALS) + 1, "float64", self.lanes)
        # Over an epoch's training trials: each phase's unsettled count and steps, then hits.
        self._add("tally", 2 * len(plan.phases) + 1, "float64", self.lanes)
        for name in ("busy", "occupied", "running"):
            self._cells(name, 1, name == "busy")
        for name in ("scheduled", "factor", "poisoned"):
            self._cells(name, 1, region=COMMON)
        self._add("seated", self.desks, "int64")
        schedule = learning.schedule
        for name, value in {
            "batch": 2**62 if training.batch == "all" else training.batch,
            "takes_mean": training.batch_reduce == "mean",
            "shuffles": training.shuffle,
            "test_every": training.test_every,
            "follows_error": learning.follow_error,
            "knot_count": len(schedule.epochs) if schedule else 0,
            "interpolates": bool(schedule and schedule.shape == "linear"),
        }.items():
            self._shared(name, value, "int64")
        self._shared("momentum", learning.momentum)
        self._shared("noise", learning.noise)
        for name, value in plan.parameters.items():
            self._shared(f"protocol_{name}", value)
        for name, dtype in {
            "knots": "float64",
            "log": "float64",
            "order": "int32",
            "wanted": "uint8",
            "taped_patterns": "int64",
            "queue_networks": plan.dtype,
            "queue_progress": "int64",
            **{f"l{layer.index}_table": plan.dtype for layer in plan.visible},
            **{f"l{layer.index}_test_table": plan.dtype for layer in plan.visible},
        }.items():
            self._outside(name, dtype)
        self._outside("tape", plan.dtype, self.lanes)

    def _add_phases(self) -> None:
        phases = self.plan.phases
        self._shared("dt", [phase.dt / 1000 for phase in phases])
        self._shared("tolerance", [phase.tolerance for phase in phases])
        self._shared("min_steps", [phase.min_steps for phase in phases], "int64")
        self._shared("max_steps", [phase.max_steps for phase in phases], "int64")
        self._shared("nudge", [phase.nudge for phase in phases])
        self._shared("response_threshold", self.plan.settings.settling.response_threshold)
        for name in ("calm", "awaited", "pause", "response"):
            self._add(name, 1, "int64")
        self._cells("steps", 1)
        self._cells("residual", 1)

    def _add_population(self, population: Population) -> None:
        key, unit = population.key, population.unit
        for name in (*population.stored, *unit.parameters):
            self._cells(f"{key}_{name}", population.size)
            for layer, (start, _) in population.spans.items():
                self._alias(f"l{layer.index}_{name}", f"{key}_{name}", start, layer.size)
        varies = False
        for name in unit.parameters:
            values = np.concatenate(
                [
                    np.resize(self._parameter(layer, name), stop - start)
                    for layer, (start, stop) in population.spans.items()
                ]
            )
            self.values[f"{key}_{name}"] = values / 1000 if is_time(name) else values
            varies |= bool((values != values[0]).any())
        self._shared(f"{key}_varies", varies, "int64")
        parameters = next(iter(population.spans)).parameters
        for name, curve in unit.curves.items():
            samples = curve.sampled(*(parameters[each] for each in curve.parameters))
            self._shared(f"{key}_{name}", np.append(samples, samples[-1]))

    def _parameter(self, layer: Layer, name: str) -> Any:
        """A layer that is updated once in n steps takes steps n times as long."""
        longer = self._period(layer) if is_time(name) else 1
        return self.in_order(layer, layer.parameters[name]) / longer

    def _period(self, layer: Layer) -> int:
        return round(layer.period / self.plan.phases[0].dt) if layer.period else 1

    @staticmethod
    def in_order(layer: Layer, values: ArrayLike) -> Any:
        """One value, or one for each unit, in the order in which an engine keeps the units."""
        return np.broadcast_to(np.ravel(values), layer.size)[layer.pool_units.ravel()]

    def _add_layer(self, layer: Layer) -> None:
        key, size = f"l{layer.index}", self.padded(layer.size)
        self._cells(f"{key}_expected", 1, layer.expected)
        if layer in self.plan.visible or layer.is_source:
            self._cells(f"{key}_pattern", size)
            self._add(f"{key}_score", 1, "int64")
        if layer.dropout:
            self._shared(f"{key}_dropout", layer.dropout, "float64")
            self._cells(f"{key}_presence", size, 1 - layer.dropout)
            self._cells(f"{key}_signal", size)
            self._shared(f"{key}_positions", positions(layer), "int32")
        else:
            self._alias(f"{key}_signal", f"{key}_{layer.unit.output}", 0, layer.size)
        if any(phase.method == "iterate" and not phase.exact for phase in self.plan.phases):
            self._cells(f"{key}_previous", size)
        for phase in self.plan.phases:
            if self.is_saved(phase):
                for name in layer.unit.rest:
                    self._cells(f"saved{phase.index}_{key}_{name}", size)
        if layer.unit.averages_input:
            incoming = [p for p in self.plan.projections if p.receiver is layer]
            self._add_scale(f"{key}_bias_scale", layer, incoming)
        if layer.inhibition:
            self._shared(f"{key}_k", layer.k or 0, "int64")
            for name, value in layer.inhibition_parameters.items():
                self._shared(f"{key}_pool_{name}", value)
            self._cells(f"{key}_largest", min(2 * layer.pool_size, 2 * MOST_UNITS))
            for name in ("hint", *layer.inhibition.state):
                self._cells(f"{key}_pool_{name}", layer.pool_count)

    def _add_scale(self, name: str, layer: Layer, heard: list[Projection]) -> None:
        """One over each unit's fan-in, or one value if the wiring gives all the same."""
        fan_in = self.in_order(layer, np.maximum(sum(p.wiring.fan_in for p in heard), 1))
        varies = np.ptp(fan_in) or any(p.wiring.random for p in heard)
        self._shared(name, 1 / (fan_in if varies else fan_in[0]))

    def is_exchanged(self, projection: Projection, phase: Phase) -> bool:
        """In this phase it is sent together with the other direction of its edge."""
        return any(
            projection.index in (p.index, p.partner) and sends_both(self.plan, p, phase)
            for p in self.exchanges
        )

    def is_summed_in_place(self, projection: Projection, phase: Phase) -> bool:
        """In lanes a sum is short. Unless a later step needs it again, it is not stored."""
        is_fresh = phase.exact or projection.sender not in phase.clamped
        is_plain = self.storage[projection].whole and projection.synapse.effective == "w"
        return self.lanes > 1 and is_plain and is_fresh and not self.plan.openness

    def is_sent_abreast(self, projection: Projection) -> bool:
        """Its weights are many, or its receivers so few that one sum would keep the core waiting."""
        if self.twins:
            is_free = any(projection.sender in phase.free for phase in self.plan.phases)
            return is_free and abreast.is_large(projection)
        storage = self.storage[projection]
        is_narrow = storage.whole and storage.columns <= 2 * self.register < storage.rows
        return self.desks > 1 and (is_narrow or abreast.is_large(projection))

    def before(self, phase: Phase) -> Phase | None:
        """The phase that has just settled in the same workspace, and left its state there."""
        last = self.plan.phases[phase.index - 1]
        return last if phase.index and not (last.formulas or self.twins) else None

    def is_still_heard(self, projection: Projection, phase: Phase) -> bool:
        """Its sender is clamped, and has just sent the same in the phase before."""
        before = self.before(phase)
        if before is None or self.is_summed_in_place(projection, before):
            return False
        return projection in before.live and projection.sender in {*phase.clamped} & {
            *before.clamped
        }

    def is_heard_at_first(self, projection: Projection, phase: Phase) -> bool:
        """In the first sweep its sender has not moved since the last sweep of the phase before."""
        before, ends = self.before(phase), (projection.sender, projection.receiver)
        if not before or phase.start != before.index or self.lanes > 1 or before.exact:
            return False
        if self.plan.keeps_time or self.plan.openness or self.storage[projection].lists:
            return False
        orders = [[x for x in each.free if x in ends] for each in (before, phase)]
        is_swept = before.order == phase.order == "layered" and projection in before.live
        is_held = any(layer.unit.holds for layer in ends)
        return (
            is_swept and not is_held and orders == [[*ends], [*ends[::-1]]] and ends[0] != ends[1]
        )

    def sent_once(self, phase: Phase) -> list[Projection]:
        return [
            p
            for p in phase.live
            if p.sender in phase.clamped and not p.delay
            if not (self.is_still_heard(p, phase) or self.is_summed_in_place(p, phase))
        ]

    def sent_each_step(self, phase: Phase, receivers: Collection[Layer]) -> list[Projection]:
        return [
            p
            for p in phase.live
            if p.receiver in receivers and (p.delay or p.sender not in phase.clamped)
            if not (self.is_exchanged(p, phase) or self.is_summed_in_place(p, phase))
        ]

    def is_saved(self, phase: Phase) -> bool:
        """Some phase starts from it, and would not find its state where it was left."""
        first = phase.index + (1 if self.in_place else 2)
        return any(later.start == phase.index for later in self.plan.phases[first:])

    def view(self, phase: Phase) -> dict[str, Field]:
        """Where activities lie during a phase that works in place."""
        moved = {f"{u.key}_act": f"row_{u.key}_{phase.index}" for u in self.populations}
        for key, name in ((f"l{x.index}", n) for x in self.plan.layers for n in ("act", "signal")):
            moved[f"{key}_{name}"] = f"row_{key}_{phase.index}"
        return {name: self.fields[place] for name, place in moved.items()}

    def _add_projection(self, projection: Projection) -> None:
        key, storage, receiver = projection.key, self.storage[projection], projection.receiver
        self._cells(f"{key}_w", storage.size, region=NETWORK)
        if storage.keeps_effective:
            self._cells(f"{key}_effective", storage.size, region=NETWORK)
        if not storage.whole:
            self._shared(f"{key}_senders", storage.senders, "int32")
            self._shared(f"{key}_receivers", storage.receivers, "int32")
        self._cells(f"{key}_input", max(receiver.size, storage.tiles * storage.tile))
        if projection in self.exchanges:
            self._add(f"{key}_mirrored", 1, "int64")
            self._cells(f"{key}_spread", (storage.rows + self.register) * self.register)
        self._cells(f"{key}_sums", storage.tile)
        self._cells(f"{key}_signals", storage.rows + 64)
        self._add(f"{key}_rows", storage.rows + 16, "int32")
        self._add(f"{key}_count", 1, "int64")
        if storage.incremental:
            self._cells(f"{key}_heard", storage.blocks * storage.rows + 64)
        self._shared(f"{key}_gain", [gain_in(phase, projection) for phase in self.plan.phases])
        if receiver.unit.averages_input:
            self._add_scale(f"{key}_scale", receiver, [projection])
        if learning := projection.learning:
            constants = {"rate": learning.rate, "hebb": learning.hebb, **learning.parameters}
            for name, value in constants.items():
                self._shared(f"{key}_{name}", value)
        if update := self.updates.get(projection):
            rates = [term.owner.learning.rate for term in update.terms if term.owner.learning]
            self._shared(f"{key}_decay", self.plan.settings.learning.decay * any(rates))
            self._cells(f"{key}_parts", self.slots * len(update.parts) * storage.tile)
            self._add(f"{key}_members", storage.rows, "int64")
            if storage.is_spread:
                self._shared(f"{key}_wired", storage.pack(np.ones((1, *projection.wiring.shape))))
            if projection.wiring.hollow:
                self._shared(f"{key}_holes", storage.places()[projection.wiring.holes], "int32")
            if self.plan.settings.learning.noise:
                # A tied pair lists its weights in the same order, and so draws the same noise.
                follows = projection.tied and projection.mirrors
                places = storage.places()
                self._shared(f"{key}_places", places.swapaxes(1, 2) if follows else places, "int32")
                if projection.symmetric:
                    twins = np.minimum(projection.wiring.opposites, np.arange(places.size))
                    self._shared(f"{key}_twins", twins, "int32")

    def _add_biases(self) -> None:
        for bias in self.plan.biases:
            self._cells(f"{bias.key}_w", bias.layer.size, region=NETWORK)
            if bias.learning:
                for name, value in {"rate": bias.learning.rate, **bias.learning.parameters}.items():
                    self._shared(f"{bias.key}_{name}", value)

    def _add_agents(self) -> None:
        plan = self.plan
        self._add("trial_key", 1, "uint64")
        if any(phase.order == "asynchronous" for phase in plan.phases):
            self._add("turns", sum(layer.size for layer in plan.layers), "int32")
        for layer in plan.layers:
            key = f"l{layer.index}"
            if layer.unit.is_clocked:
                self._shared(f"{key}_period", self._period(layer), "int64")
                self._add(f"{key}_turn", 1, "int64")
            if layer.noise or plan.openness:
                self._shared(f"{key}_noisy", layer.noise > 0, "int64")
                for name, value in {"noise": layer.noise, "extra": 0, "added": 0}.items():
                    self._cells(f"{key}_{name}", layer.size, value)
            for name in (
                ("alive", "imposed", "imposed_hold", "imposed_held") if plan.openness else ()
            ):
                self._cells(f"{key}_{name}", layer.size, name == "alive")
        for p in plan.projections:
            if p.delay:
                self._cells(f"{p.key}_line", (p.delay + 1) * self.padded(p.sender.size))
                self._add(f"{p.key}_newest", 1, "int64")
            if plan.openness == Openness.CONNECTIONS:
                self._cells(f"{p.key}_alive", self.storage[p].size, 1, COMMON)
        if not plan.is_sequential:
            return
        # Three pasts: those of training, of tests, and of trials run by hand.
        for name, count in {"remembers": 3, "past": 1, "sequence_count": 1}.items():
            self._add(name, count, "int64")
        for name in ("starts", "test_starts", "sequence_order", "sequence_bounds"):
            self._outside(name, "int32")
        for layer in (context.layer for context in plan.contexts):
            self._cells(f"remembered_l{layer.index}", 3 * self.padded(layer.size))
        for phase in (phase for phase in plan.phases if phase.carries):
            for layer, name in ((x, name) for x in plan.layers for name in x.unit.rest):
                field = f"remembered{phase.index}_l{layer.index}_{name}"
                self._cells(field, 3 * self.padded(layer.size))

    def _add_changes(self) -> None:
        """These come last, so that a plan that only settles can share the weights before them."""
        for key in [p.key for p in self.updates] + [bias.key for bias in self.taught_biases]:
            self._cells(f"{key}_change", self.fields[f"{key}_w"].count, region=NETWORK)

    def _add_rows(self) -> None:
        """A row holds one trial: every layer in every phase. Learning and recording read it."""
        cells = partial(self._cells, region=COMMON)
        cells("row", 0)
        for name in ("steps", "unsettled", "residual", "response"):
            cells(f"row_{name}", len(self.plan.phases))
        for layer in self.plan.layers:
            for name in sorted(name for owner, name in self.summaries if owner is layer):
                cells(f"row_l{layer.index}_{name}", layer.size)
            if self.in_place and (name := f"l{layer.index}_pattern") in self.fields:
                cells(name, layer.size)
        for phase, population in product(self.plan.phases, self.populations):
            cells(whole := f"row_{population.key}_{phase.index}", population.size)
            for layer, (start, _) in population.spans.items():
                is_pattern = self.in_place and layer in phase.clamped and not phase.formulas
                place = (f"l{layer.index}_pattern", 0) if is_pattern else (whole, start)
                self._alias(f"row_l{layer.index}_{phase.index}", *place, layer.size)
        size = self.sizes[COMMON] - self.fields["row"].offset
        rows = max(self.slots, self.desks)
        self.row_cells = size // (self.plan.dtype.itemsize * self.lanes)
        self._alias("row", "row", 0, self.row_cells * rows)
        self.sizes[COMMON] += size * (rows - 1)


def gain_in(phase: Phase, projection: Projection) -> float:
    """Under net-input scaling, a gain counts only as its share of those into the layer."""
    if not projection.receiver.unit.averages_input:
        return projection.gain
    total = sum(abs(p.gain) for p in phase.live if p.receiver is projection.receiver)
    return projection.gain / total if total else 0.0
