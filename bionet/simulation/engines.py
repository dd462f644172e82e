"""A simulation's engines: the one that trains, and those that settle under other clamps."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import networkx as nx

from bionet.engines import engine_named
from bionet.plan import InterventionLevel, Plan, build_plan, initial_weights
from bionet.plan.changes import check_change
from bionet.plan.events import check_event, level_for
from bionet.program import Program
from bionet.scheduler.events import Callback
from bionet.scheduler.interventions import Interventions
from bionet.topology.event_schema import ScheduledEvent
from bionet.topology.native import native
from bionet.topology.origin import Key

if TYPE_CHECKING:
    from bionet.engines.compiled.engine import CompiledEngine

Clamps = frozenset[str] | None
"""The layers that an inference engine clamps, or None for the main engine."""
CallbacksFor = Callable[["CompiledEngine", Clamps], Mapping[str, Sequence[Callback]]]


class Engines:
    """Keeps every engine of one network on the same graph, interventions and callbacks.

    `main` trains and tests. Inference engines share its weights, and are made on first use. An
    engine is built to take interventions only when some event needs that, since it costs speed.
    """

    def __init__(
        self, graph: nx.DiGraph, seed: int, replicate: int, engine: str, like: Program | None = None
    ) -> None:
        """`like` is what `reusable_program` gave for another replicate."""
        program = like and replace(like, plan=replace(like.plan, replicate=replicate))
        self.plan = program.plan if program else build_plan(graph, seed, replicate)
        self.initial_graph = self.graph = copy.deepcopy(native(graph))
        self.interventions = Interventions()
        """Those that last from trial to trial."""
        self.callbacks_for: CallbacksFor = lambda engine, clamps: {}
        self.inference: dict[tuple[Clamps, InterventionLevel], CompiledEngine] = {}
        events = self.plan.settings.events
        for number, event in enumerate(events):
            self.check(event, ("events", number))
        self.intervention_level = max(map(level_for, events), default=InterventionLevel.NONE)
        source = self.plan_for(self.graph) if self.intervention_level else program or self.plan
        self.main = engine_named(engine)(source)
        self.main.set_weights({k: v[0] for k, v in initial_weights(self.plan, replicate).items()})

    def reusable_program(self) -> Program | None:
        """The main engine's Program, if every replicate of the graph would have the same."""
        is_random = any(projection.wiring.random for projection in self.plan.projections)
        return None if is_random or self.intervention_level else self.main.program

    def check(self, event: ScheduledEvent, key: Key) -> None:
        """Refuse an event that this network cannot take."""
        check_event(self.plan, event, key)
        check_change(self.graph, self.plan, event, key)

    def plan_for(self, graph: nx.DiGraph, clamps: Clamps = None, least: int = 0) -> Plan:
        """The plan of an engine with these clamps, which has at least this `InterventionLevel`."""
        level = InterventionLevel(max(self.intervention_level, least))
        return build_plan(graph, self.plan.seed, self.plan.replicate, clamps, level)

    def for_inference(self, clamps: frozenset[str], level: InterventionLevel) -> "CompiledEngine":
        """An engine whose first phase has these layers clamped."""
        usual = {layer.name for layer in self.plan.phases[0].given if layer.role != "context"}
        if clamps == usual and level <= self.intervention_level:
            return self.main
        key = clamps, max(level, self.intervention_level)
        if key not in self.inference:
            self.inference[key] = type(self.main)(self.plan_for(self.graph, *key), self.main)
            self.inference[key].impose(self.interventions)
            self.listen()
        self.inference[key].epoch = self.main.epoch  # events within a phase may wait for an epoch
        return self.inference[key]

    def listen(self) -> None:
        """Give each engine the callbacks that `callbacks_for` now returns."""
        self.main.listen(self.callbacks_for(self.main, None))
        for (clamps, _), engine in self.inference.items():
            engine.listen(self.callbacks_for(engine, clamps))

    def allow(self, level: InterventionLevel) -> None:
        """Rebuild the engines if they cannot yet take this kind of intervention."""
        if level > self.intervention_level:
            self.intervention_level = level
            self._replan()

    def change_graph(self, graph: nx.DiGraph) -> None:
        """Go on under other settings, with the same weights."""
        self.graph, self.plan = graph, build_plan(graph, self.plan.seed, self.plan.replicate)
        self._replan()

    def impose(self, interventions: Interventions) -> None:
        self.interventions = interventions
        for engine in (self.main, *self.inference.values()):
            engine.impose(interventions)

    def forget(self) -> None:
        """Make the next `settle` or `learn` start a new sequence."""
        for engine in (self.main, *self.inference.values()):
            engine.forget()

    def _replan(self) -> None:
        self.inference.clear()
        self.main.replan(self.plan_for(self.graph))
        self.main.impose(self.interventions)
        self.listen()
