"""Schedule events on a network, and carry out the actions that last: lesions, clamps, settings."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from bionet.errors import BionetError
from bionet.plan import InterventionLevel, Weights
from bionet.plan.changes import changed_graph
from bionet.plan.events import level_for
from bionet.scheduler.event_queue import EventQueue
from bionet.scheduler.events import Callback
from bionet.simulation.callbacks import Callbacks
from bionet.simulation.engines import Clamps, Engines
from bionet.simulation.phase_events import MOMENTS, PhaseEvents
from bionet.topology.event_schema import ScheduledEvent

if TYPE_CHECKING:
    from bionet.engines.compiled.engine import CompiledEngine

LASTING = ("set", "freeze", "clamp", "release", "input", "noise", "lesion", "restore")


class EventManager:
    """Joins a network's queue of events and its user's callbacks to its engines.

    It implements `scheduler.event_runner.Target`.
    """

    def __init__(self, engines: Engines) -> None:
        self.queue, self.callbacks = EventQueue(), Callbacks()
        self.snapshots: list[Weights] = []
        """The weights that `snapshot` events took in runs that had no recording."""
        self._engines, self._phase_events = engines, PhaseEvents(engines)
        for event in engines.plan.settings.events:
            self.queue.add(event, 0)
        engines.callbacks_for = self._callbacks_for
        engines.listen()

    def on(self, name: str, callback: Callback, intervenes: bool) -> None:
        if intervenes and not self.callbacks.intervene:  # it may rebuild the engines
            self.callbacks.check_between_trials("on(..., intervenes=True)")
        self.callbacks.by_event[name].append(callback)
        if intervenes:
            self.callbacks.intervene = True
            self._engines.allow(InterventionLevel.UNITS)
        self._engines.listen()

    def schedule(self, event: ScheduledEvent) -> None:
        engines, in_trial = self._engines, self.callbacks.in_trial
        key, epoch = ("events", len(self.queue.entries)), engines.main.epoch
        engines.check(event, key)
        for clock, now in {"epoch": epoch, "trial": self.queue.trials}.items():
            moment = None if event.in_phase else getattr(event.at, clock, None)
            if moment is not None and moment < now:
                problem = f"this can never fire: {clock} {moment} is past"
                raise engines.plan.origin.error(key, problem)
        if event.in_phase and in_trial:
            if not self.callbacks.intervene or level_for(event) > engines.intervention_level:
                raise BionetError(
                    "to schedule an event within a phase from inside a trial, register the "
                    "callback with intervenes=True. Connections must have been lesioned before."
                )
        elif event.in_phase:
            engines.allow(level_for(event))
        self.queue.add(event, epoch)
        if in_trial:
            engines.main.interrupt()
        else:
            engines.listen()

    def do(self, event: ScheduledEvent) -> None:
        """Apply and log an action that the user asks for now."""
        self.callbacks.check_between_trials("do")
        if event.action not in LASTING:
            raise BionetError(f"`do` can only {', '.join(LASTING)}. Use `schedule`.")
        self.apply(event)
        self.queue.note(-1, event, self._engines.main.epoch)

    def apply(self, event: ScheduledEvent, epoch: int | None = None) -> None:
        """Carry out a lasting action between trials, and add it to the queue's history."""
        engines = self._engines
        engines.check(event, ("events", len(self.queue.entries)))
        self.queue.history.append((engines.main.epoch if epoch is None else epoch, event))
        if event.set or event.freeze:
            engines.change_graph(changed_graph(engines.graph, engines.plan, event))
        else:
            engines.allow(level_for(event))
            engines.impose(engines.interventions.after(engines.plan, event))

    def restore(self, checkpoint: Mapping[str, Any]) -> None:
        """On a new network, take the queue of a checkpoint and repeat its lasting actions."""
        self.queue = EventQueue.restored(checkpoint)
        history, self.queue.history = self.queue.history, []
        for entry in self.queue.entries:
            self._engines.allow(level_for(entry.event))
        for epoch, event in history:
            self.apply(event, epoch)
        self._engines.listen()

    def _callbacks_for(self, engine: "CompiledEngine", clamps: Clamps) -> dict[str, list[Callback]]:
        found = self.callbacks.within_trials()
        if self.callbacks.intervene or any(entry.event.in_phase for entry in self.queue.entries):
            for name in MOMENTS:
                fire = partial(self._phase_events.fire, self.queue, engine, clamps)
                found.setdefault(name, []).append(fire)
        return found
