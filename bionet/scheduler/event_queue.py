"""Scheduled events: when each is due, and the log of those that have fired.

Events that are due at the same moment fire in the order in which they were scheduled, after the
epoch's measures and its callbacks.
"""

import json
import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bionet.data import Dataset
from bionet.data.splits import SPLITS
from bionet.errors import suggest
from bionet.measures.scores import measure_names
from bionet.plan import Plan
from bionet.topology.event_schema import ScheduledEvent
from bionet.topology.origin import Key
from bionet.topology.validation import plain

SCORED = ("accuracy", "pattern_success", "bit_success", "rmse")
"""The scores that a `test` event logs."""
MOST_LOGGED = 100_000
"""The most rows of the log that stay in memory. A recording keeps them all."""

Row = dict[str, Any]


def written(event: ScheduledEvent) -> dict[str, Any]:
    return dict(plain(event.model_dump(exclude_unset=True)))


@dataclass
class Entry:
    number: int
    event: ScheduledEvent
    fired: int | None = None
    """The epoch or trial count when this event last fired."""
    fingerprint: str | None = None
    """The fingerprint of the data that this event names, once they have been read."""

    @property
    def key(self) -> Key:
        return "events", self.number

    @property
    def clock(self) -> str:
        trigger = self.event.at or self.event.every
        counts_trials = getattr(trigger, "trial", None), getattr(trigger, "trials", None)
        return "epoch" if counts_trials == (None, None) else "trial"

    def next_time(self, now: int) -> float:
        """The epoch or trial count at which this event must next be checked."""
        event = self.event
        if event.every:
            period = event.every.epochs or event.every.trials or 1
            return ((self.fired or 0) // period + 1) * period
        if self.fired is not None or event.in_phase:
            return math.inf
        return now + 1 if event.at is None else getattr(event.at, self.clock)


@dataclass
class EventQueue:
    entries: list[Entry] = field(default_factory=list)
    trials: int = 0
    """Training trials so far, over every run of this network."""
    history: list[tuple[int, ScheduledEvent]] = field(default_factory=list)
    """The lasting actions so far, each with its epoch. Doing them again restores the network."""
    switched: int | None = None
    """The number of the `data` event whose patterns are being trained on, if one has fired."""
    log: deque[Row] = field(default_factory=lambda: deque(maxlen=MOST_LOGGED))
    unrecorded: list[Row] | None = None

    def add(self, event: ScheduledEvent, epoch: int) -> Entry:
        entry = Entry(len(self.entries), event)
        if event.every:
            entry.fired = self._now(entry, epoch)
        self.entries.append(entry)
        return entry

    def _now(self, entry: Entry, epoch: int) -> int:
        return epoch if entry.clock == "epoch" else self.trials

    def next_stop(self, clock: str, epoch: int) -> float:
        """The next epoch or trial count at which training must pause for an event."""
        times = [e.next_time(self._now(e, epoch)) for e in self.entries if e.clock == clock]
        for entry in self.entries:
            begins = entry.event.in_phase and getattr(entry.event.at, clock)
            times += [begins] if begins and begins > self._now(entry, epoch) else []
        return min(times, default=math.inf)

    def awaits(self, epoch: int) -> bool:
        """Whether an event has yet to change the network or its task.

        The stopping rule waits for it.
        """
        return any(
            (getattr(entry.event.at, entry.clock, None) or 0) > self._now(entry, epoch)
            for entry in self.entries
            if entry.event.action not in ("test", "snapshot", "stop")
        )

    @property
    def unfired(self) -> list[int]:
        """The events between trials that have not fired yet."""
        waiting = [entry for entry in self.entries if not entry.event.in_phase]
        return [e.number for e in waiting if e.fired is None or (e.event.every and not e.fired)]

    def due(self, epoch: int, measures: Mapping[str, float]) -> Iterator[Entry]:
        for entry in self.entries:
            now, when = self._now(entry, epoch), entry.event.when
            if when:
                value = measures.get(when.measure, math.nan)
                crossed = value <= when.below if when.above is None else value >= when.above  # type: ignore[operator]
                fires = crossed and entry.fired is None
            else:
                fires = now >= entry.next_time(now)
            if fires:
                entry.fired = now
                yield entry

    def within_phases(self, epoch: int) -> list[Entry]:
        return [
            entry
            for entry in self.entries
            if entry.event.in_phase
            and (getattr(entry.event.at, entry.clock) or 0) <= self._now(entry, epoch)
        ]

    def check(self, plan: Plan, data: Dataset | None, epoch: int, last_epoch: int) -> None:
        """Refuse an event that can never fire in a run this long, on these data if known."""
        if not self.entries:
            return
        last_trial = 2**62  # where the data are unknown, or other data may make epochs longer
        if data and all(entry.event.data is None for entry in self.entries):
            last_trial = self.trials + (last_epoch - epoch) * data.epoch_size
        measures = measure_names(plan, list(data.splits) if data else SPLITS)
        measures += ["unsettled", "online_accuracy", *(f"{x.name}_steps" for x in plan.phases)]
        for entry in self.entries:
            event, problem = entry.event, None
            last = last_epoch if entry.clock == "epoch" else last_trial
            first = getattr(event.at, entry.clock, None) or 0
            if event.every and not entry.fired:
                first = entry.next_time(0)
            if first > last:
                problem = f"it waits for {entry.clock} {first:,}, and training ends at {last:,}"
            elif when := event.when:
                if when.measure not in measures:
                    problem = f"nothing measures {when.measure}. {suggest(when.measure, measures)}"
                elif "accuracy" in when.measure or "success" in when.measure:
                    impossible = (when.above or 0) > 1 or (when.below or 0) < 0
                    problem = f"{when.measure} is a share, from 0 to 1" if impossible else None
            if problem:
                raise plan.origin.error(entry.key, f"this can never fire: {problem}")

    def note(self, number: int, event: ScheduledEvent, epoch: int, **more: Any) -> None:
        target = written(event)[event.action]
        row = {
            "epoch": epoch,
            "trial": self.trials,
            "phase": "",
            "time": math.nan,
            "pattern": -1,
            "event": number,
            "action": event.action,
            "detail": f"{json.dumps(target):.200}",
            "name": "",
            **dict.fromkeys(SCORED, math.nan),
            **more,
        }
        self.log.append(row)
        if self.unrecorded is not None:
            self.unrecorded.append(row)

    def rewind(self, later: Sequence[Row], epoch: int, trials: int) -> None:
        """Go back to this epoch and trial, as if these rows of the log had not happened."""
        self.trials = trials
        for row in reversed(later):
            if row["action"] not in ("data", "test", "snapshot", "stop"):
                self.history.pop()
            if row["event"] >= 0:
                entry = self.entries[row["event"]]
                before = min(self._now(entry, epoch), row[entry.clock] - 1)
                entry.fired = before if entry.event.every else None

    def checkpoint(self) -> dict[str, Any]:
        state = {
            "entries": [(written(e.event), e.fired, e.fingerprint) for e in self.entries],
            "history": [(epoch, written(event)) for epoch, event in self.history],
            "trials": self.trials,
            "switched": self.switched,
        }
        return {"agenda": np.frombuffer(json.dumps(state).encode(), np.uint8)}

    @classmethod
    def restored(cls, checkpoint: Mapping[str, Any]) -> "EventQueue":
        state, read = json.loads(checkpoint["agenda"].tobytes()), ScheduledEvent.model_validate
        entries = [
            Entry(n, read(event), *more) for n, (event, *more) in enumerate(state["entries"])
        ]
        history = [(epoch, read(event)) for epoch, event in state["history"]]
        return cls(entries, state["trials"], history, state["switched"])
