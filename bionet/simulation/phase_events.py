"""Fire the events that are scheduled at a time within a phase, and undo them when it ends."""

from typing import TYPE_CHECKING, Any

import networkx as nx

from bionet.plan import Plan
from bionet.plan.changes import changed_graph
from bionet.plan.events import phase_and_step
from bionet.scheduler.event_queue import Entry, EventQueue
from bionet.scheduler.events import AFTER_TRIALS, Event
from bionet.scheduler.interventions import Interventions
from bionet.simulation.engines import Clamps, Engines
from bionet.topology.event_schema import ScheduledEvent

if TYPE_CHECKING:
    from bionet.engines.compiled.engine import CompiledEngine

MOMENTS = ("phase_started", "step_ended", "phase_settled", AFTER_TRIALS)
"""When an engine must call `PhaseEvents.fire`."""


class PhaseEvents:
    """Every trial fires the same events, so the plans and interventions they lead to are cached."""

    def __init__(self, engines: Engines) -> None:
        self._engines = engines
        self._before: tuple[nx.DiGraph, Interventions] | None = None
        """What to go back to when the phase ends, if an event has fired in it."""
        self._graph = engines.graph
        """The graph as the events of this phase have left it."""
        self._outcomes: dict[int, tuple[Interventions, ScheduledEvent, Interventions]] = {}
        self._plans: dict[tuple[Any, ...], tuple[nx.DiGraph, Plan]] = {}

    def fire(self, queue: EventQueue, engine: "CompiledEngine", clamps: Clamps, now: Event) -> None:
        """Fire the events of this step, and tell the engine which later steps have events."""
        if now.name in ("phase_settled", AFTER_TRIALS):
            self._undo(engine, clamps)
            return
        timed: list[tuple[int, Entry]] = []
        for entry in queue.within_phases(engine.epoch):
            phase, step = phase_and_step(self._engines.plan, entry.event, entry.key)
            timed += [(step, entry)] if phase.name == now.phase and step >= now.step else []
        engine.await_steps([step for step, _ in timed])
        for entry in (entry for step, entry in timed if step == now.step):
            if self._before is None:
                self._graph = self._engines.graph
                self._before = self._graph, engine.interventions
            if entry.event.set:
                self._graph, plan = self._changed(engine, clamps, self._graph, entry.event)
                engine.retune(plan)
            else:
                engine.impose(self._after(engine.interventions, entry), now.phase)
            where = {"phase": now.phase, "time": now.time, "pattern": now.pattern}
            trial = queue.trials + engine.trials_in_chunk
            queue.note(entry.number, entry.event, engine.epoch, trial=trial, **where)

    def _undo(self, engine: "CompiledEngine", clamps: Clamps) -> None:
        if self._before:
            (graph, interventions), self._before = self._before, None
            if graph is not self._graph:
                engine.retune(self._changed(engine, clamps, graph, None)[1])
            engine.impose(interventions)

    def _after(self, interventions: Interventions, entry: Entry) -> Interventions:
        """These interventions as an event leaves them."""
        before, event, _ = self._outcomes.get(entry.number, (None, None, None))
        if before is not interventions or event is not entry.event:
            outcome = interventions.after(self._engines.plan, entry.event)
            self._outcomes[entry.number] = interventions, entry.event, outcome
        return self._outcomes[entry.number][2]

    def _changed(
        self,
        engine: "CompiledEngine",
        clamps: Clamps,
        graph: nx.DiGraph,
        event: ScheduledEvent | None,
    ) -> tuple[nx.DiGraph, Plan]:
        """A graph after a `set` event, if one is given, and its plan for this engine."""
        engines, level = self._engines, engine.plan.intervention_level
        key = graph, id(event), clamps, level
        if key not in self._plans:
            changed = changed_graph(graph, engines.plan, event) if event else graph
            self._plans[key] = changed, engines.plan_for(changed, clamps, level)
        return self._plans[key]
