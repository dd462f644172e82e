"""A network under experiment: its engine, and everything that has been done to it."""

import copy
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import networkx as nx

from bionet.engines import engine_named
from bionet.errors import BionetError
from bionet.plan import Openness, Plan, Weights, build_plan, initial_weights
from bionet.plan.changes import changed_graph, check_change
from bionet.plan.events import check_event, openness_for, phase_and_step
from bionet.scheduler.agenda import Agenda, Entry
from bionet.scheduler.conditions import Conditions
from bionet.scheduler.events import TRIAL_EVENTS, Callback, Event
from bionet.topology.event_schema import ScheduledEvent
from bionet.topology.native import native
from bionet.topology.origin import Key

if TYPE_CHECKING:
    from bionet.engines.compiled import CompiledEngine

LASTING = ("set", "freeze", "clamp", "release", "input", "noise", "lesion", "restore")
Clamps = frozenset[str] | None


class Preparation:
    """`engine` trains. Others share its weights, and settle under other clamps.

    An engine is opened to interventions only when some event needs it, since that costs speed.
    """

    def __init__(self, graph: nx.DiGraph, seed: int, replicate: int, engine: str) -> None:
        self.plan = build_plan(graph, seed, replicate)
        self.graph = copy.deepcopy(native(graph))
        self.agenda, self.conditions = Agenda(), Conditions()
        self.listeners: dict[str, list[Callback]] = defaultdict(list)
        self.snapshots: list[Weights] = []
        self.in_trial = False
        self._intervenes = False
        self._outcomes: dict[int, tuple[Conditions, ScheduledEvent, Conditions]] = {}
        self._settlers: dict[tuple[Clamps, Openness], CompiledEngine] = {}
        self._lasting: tuple[nx.DiGraph, Conditions] | None = None
        self._passing = self.graph
        self._plans: dict[tuple[Any, ...], tuple[nx.DiGraph, Plan]] = {}
        events = self.plan.settings.events
        for event in events:
            self._check(event, self.agenda.add(event, 0).key)
        self.openness = max(map(openness_for, events), default=Openness.CLOSED)
        self.engine = engine_named(engine)(self._build(self.graph) if self.openness else self.plan)
        self.engine.set_weights({k: v[0] for k, v in initial_weights(self.plan, replicate).items()})
        self._listen()

    def _build(self, graph: nx.DiGraph, clamp: Clamps = None, least: int = 0) -> Plan:
        openness = Openness(max(self.openness, least))
        return build_plan(graph, self.plan.seed, self.plan.replicate, clamp, openness)

    def settler(self, clamp: frozenset[str], openness: Openness) -> "CompiledEngine":
        """An engine whose first phase has these layers clamped."""
        usual = {layer.name for layer in self.plan.phases[0].clamped if layer.role != "context"}
        if clamp == usual and openness <= self.openness:
            return self.engine
        key = clamp, max(openness, self.openness)
        if key not in self._settlers:
            self._settlers[key] = type(self.engine)(self._build(self.graph, *key), self.engine)
            self._settlers[key].impose(self.conditions)
            self._listen()
        return self._settlers[key]

    def on(self, name: str, callback: Callback, intervenes: bool) -> None:
        self.listeners[name].append(callback)
        if intervenes:
            self._intervenes = True
            self.open_to(Openness.UNITS)
        self._listen()

    def _listen(self) -> None:
        timed = self._intervenes or any(entry.event.in_phase for entry in self.agenda.entries)
        for (clamp, _), engine in {(None, self.openness): self.engine, **self._settlers}.items():
            heard: dict[str, list[Callback]] = {
                name: [partial(self._call, each) for each in self.listeners[name]]
                for name in TRIAL_EVENTS
            }
            for name in ("phase_started", "step_ended", "phase_settled") if timed else ():
                heard[name] = [*heard.get(name, ()), partial(self._keep_time, engine, clamp)]
            engine.listen(heard)

    def _call(self, callback: Callback, event: Event) -> None:
        self.in_trial = True
        try:
            callback(event)
        finally:
            self.in_trial = False

    def open_to(self, openness: Openness) -> None:
        if openness > self.openness:
            self.openness = openness
            self._replan()

    def _replan(self) -> None:
        self._settlers.clear()
        self.engine.replan(self._build(self.graph))
        self.engine.impose(self.conditions)
        self._listen()

    def _check(self, event: ScheduledEvent, key: Key) -> None:
        check_event(self.plan, event, key)
        check_change(self.graph, self.plan, event, key)

    def check_between_trials(self, what: str) -> None:
        if self.in_trial:
            raise BionetError(
                f"{what} cannot run inside a trial, whose state it would overwrite. Call it from "
                "an epoch_ended callback, or schedule an event."
            )

    def schedule(self, event: ScheduledEvent) -> None:
        key, epoch = ("events", len(self.agenda.entries)), self.engine.epoch
        self._check(event, key)
        for clock, now in {"epoch": epoch, "trial": self.agenda.trials}.items():
            if (
                not event.in_phase
                and (moment := getattr(event.at, clock, None)) is not None
                and moment < now
            ):
                raise self.plan.origin.error(key, f"this can never fire: {clock} {moment} is past")
        if event.in_phase and self.in_trial:
            if not self._intervenes or openness_for(event) > self.openness:
                raise BionetError(
                    "to schedule an event within a phase from inside a trial, register the "
                    "callback with intervenes=True. Connections must have been lesioned before."
                )
        elif event.in_phase:
            self.open_to(openness_for(event))
        self.agenda.add(event, epoch)
        if self.in_trial:
            self.engine.interrupt()
        else:
            self._listen()

    def do(self, event: ScheduledEvent) -> None:
        self.check_between_trials("do")
        if event.action not in LASTING:
            raise BionetError(f"`do` can only {', '.join(LASTING)}. Use `schedule`.")
        self.apply(event)
        self.agenda.note(-1, event, self.engine.epoch)

    def forget(self) -> None:
        for engine in (self.engine, *self._settlers.values()):
            engine.forget()

    def apply(self, event: ScheduledEvent, epoch: int | None = None) -> None:
        """Do a lasting action, between trials."""
        self._check(event, ("events", len(self.agenda.entries)))
        self.agenda.history.append((self.engine.epoch if epoch is None else epoch, event))
        if event.set or event.freeze:
            self.graph = changed_graph(self.graph, self.plan, event)
            self.plan = build_plan(self.graph, self.plan.seed, self.plan.replicate)
            self._replan()
            return
        self.open_to(openness_for(event))
        self.conditions = self.conditions.after(self.plan, event)
        for engine in (self.engine, *self._settlers.values()):
            engine.impose(self.conditions)

    def restore(self, checkpoint: Mapping[str, Any]) -> None:
        """Do again what had been done at a checkpoint."""
        self.agenda = Agenda.restored(checkpoint)
        history, self.agenda.history = self.agenda.history, []
        for entry in self.agenda.entries:
            self.open_to(openness_for(entry.event))
        for epoch, event in history:
            self.apply(event, epoch)
        self._listen()

    def _keep_time(self, engine: "CompiledEngine", clamp: Clamps, now: Event) -> None:
        """Fire the events of this step. What they did is undone when the phase ends."""
        if now.name == "phase_settled":
            if self._lasting:
                (graph, conditions), self._lasting = self._lasting, None
                if graph is not self._passing:
                    engine.retune(self._tuned(engine, clamp, graph, None)[1])
                engine.impose(conditions)
            return
        timed: list[tuple[int, Entry]] = []
        for entry in self.agenda.within_phases(engine.epoch):
            phase, step = phase_and_step(self.plan, entry.event, entry.key)
            timed += [(step, entry)] if phase.name == now.phase and step >= now.step else []
        engine.await_steps([step for step, _ in timed])
        for entry in (entry for step, entry in timed if step == now.step):
            if self._lasting is None:
                self._lasting, self._passing = (self.graph, engine.conditions), self.graph
            if entry.event.set:
                self._passing, plan = self._tuned(engine, clamp, self._passing, entry.event)
                engine.retune(plan)
            else:
                engine.impose(self._after(engine.conditions, entry), now.phase)
            where = {"phase": now.phase, "time": now.time, "pattern": now.pattern}
            trial = self.agenda.trials + engine.trials_in_stretch
            self.agenda.note(entry.number, entry.event, engine.epoch, trial=trial, **where)

    def _after(self, conditions: Conditions, entry: Entry) -> Conditions:
        """What an event makes of these conditions. It is usually what it made the last time."""
        before, event, _ = self._outcomes.get(entry.number, (None, None, None))
        if before is not conditions or event is not entry.event:
            outcome = conditions.after(self.plan, entry.event)
            self._outcomes[entry.number] = conditions, entry.event, outcome
        return self._outcomes[entry.number][2]

    def _tuned(
        self,
        engine: "CompiledEngine",
        clamp: Clamps,
        graph: nx.DiGraph,
        event: ScheduledEvent | None,
    ) -> tuple[nx.DiGraph, Plan]:
        """A graph after an event, and its plan for this engine. Every trial asks for the same."""
        key = graph, id(event), clamp, engine.plan.openness
        if key not in self._plans:
            changed = changed_graph(graph, self.plan, event) if event else graph
            self._plans[key] = changed, self._build(changed, clamp, engine.plan.openness)
        return self._plans[key]
