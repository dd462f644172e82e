"""Where every array of a Plan lies in memory, and what it holds at the start.

Names are made of positions, never of a user's words: `l1` is a layer, `p0` a projection, `b0` a
bias, `u0` a population of like layers. Rates, gains and tolerances are values in memory, not in
the code, so changing one does not compile again.
"""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bionet.engines.fields import COMMON, NETWORK, PROGRESS, WORKSPACE, Field
from bionet.engines.populations import Population
from bionet.engines.sorting import MOST_UNITS
from bionet.engines.storage import TILE_BYTES, positions
from bionet.engines.strategy import Strategy
from bionet.measures.scores import TOTALS
from bionet.model.units import is_time
from bionet.plan import Layer, Openness, Phase, Plan, Projection

STREAMS = ("order", "noise", "dropout", "dynamics")


class Layout(Strategy):
    def __init__(self, plan: Plan, lanes: int = 1) -> None:
        super().__init__(plan, lanes)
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
        self._shared("fixed", [phase.fixed for phase in phases], "int64")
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
        if self.plan.is_scored(layer):
            self._shared(f"{key}_span", np.ones(size))
            for name in ("variance", "criterion"):
                self._shared(f"{key}_{name}", 0, "float64")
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
            if self.plan.openness:
                self._shared(f"{key}_fraction", layer.fraction or 0, "float64")
                self._cells(f"{key}_living", self.padded(layer.pool_size))
            for name in ("hint", *layer.inhibition.state):
                self._cells(f"{key}_pool_{name}", layer.pool_count)

    def _add_scale(self, name: str, layer: Layer, heard: list[Projection]) -> None:
        """One over each unit's fan-in, or one value if the wiring gives all the same."""
        fan_in = self.in_order(layer, np.maximum(sum(p.wiring.fan_in for p in heard), 1))
        varies = np.ptp(fan_in) or any(p.wiring.random for p in heard)
        self._shared(name, 1 / (fan_in if varies else fan_in[0]))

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
            self._cells(f"{key}_spread", (storage.rows + storage.register) * storage.register)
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
            if projection.wiring.no_self_connections:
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
