"""What was done to a network: the events of its graph file, and those added from Python."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bionet.analysis.reports.page import Block, first_rows, listed
from bionet.measures.score_names import TITLES, score_text
from bionet.recording import Recording
from bionet.scheduler.event_queue import SCORED, EventQueue, written
from bionet.topology.event_schema import ScheduledEvent


@dataclass
class RunEvent:
    event: ScheduledEvent
    number: int | None
    """The event's number in `Recording.events`. An action of `Simulation.do` has none."""
    from_python: bool
    has_fired: bool
    fingerprint: str | None = None
    """The fingerprint of the data that the event names, if it names any."""


def events_of(run: Recording) -> list[RunEvent]:
    """A run's scheduled events, followed by the actions of `Simulation.do`."""
    queue, in_graph = EventQueue.restored(run.checkpoint()), len(run.plan.settings.events)
    waiting = queue.unfired
    scheduled = [
        RunEvent(x.event, x.number, x.number >= in_graph, x.number not in waiting, x.fingerprint)
        for x in queue.entries
    ]
    # The history has both kinds. `do` writes its actions as events at the present epoch.
    done = [event for _, event in queue.history if event.at and event.at.epoch is not None]
    for each in scheduled:
        if each.has_fired and each.event in done:
            done.remove(each.event)
    return [*scheduled, *(RunEvent(event, None, True, True) for event in done)]


def trigger_words(event: ScheduledEvent) -> str:
    if when := event.when:
        side = f"≥ {when.above:g}" if when.below is None else f"≤ {when.below:g}"
        return f"when {when.measure} {side}"
    if every := event.every:
        count, noun = (every.epochs, "epoch") if every.epochs else (every.trials, "trial")
        return f"every {noun}" if count == 1 else f"every {count:,} {noun}s"
    assert event.at is not None
    at, words = event.at, []
    if at.time is not None:
        words.append(f"{at.time:g} ms into every {at.phase or 'first'} phase")
    if count := at.epoch or at.trial:
        words.append(f"after {'epoch' if at.epoch else 'trial'} {count:,}")
    return " ".join(words) or "before training"


def action_words(event: ScheduledEvent) -> str:
    target = written(event)[event.action]
    if target in (True, {}):
        return event.action
    return f"{event.action}: {'arrays' if isinstance(event.data, dict) else _worded(target)}"


def _worded(value: Any) -> str:
    if isinstance(value, dict):
        named = {
            k: "arrays" if k == "data" and isinstance(v, dict) else v for k, v in value.items()
        }
        return ", ".join(f"{key} {_worded(item)}" for key, item in named.items())
    if isinstance(value, list):
        return f"[{listed([_worded(item) for item in value], 12)}]"
    return str(value)


def planned_events(events: list[ScheduledEvent]) -> list[Block]:
    """Describe a graph's events for the report of a sweep, which keeps no log of them."""
    rows = [[number, trigger_words(x), action_words(x)] for number, x in enumerate(events)]
    return [first_rows(["event", "when", "action"], rows, left=3)] if rows else []


def event_blocks(run: Recording) -> list[Block]:
    if not (events := events_of(run)):
        return []
    has_log = "events" in run.store
    numbers, epochs = (
        run.store.read(f"events/{name}") if has_log else np.zeros(0, int)
        for name in ("event", "epoch")
    )
    rows = [
        [
            "–" if each.number is None else each.number,
            trigger_words(each.event),
            action_words(each.event),
            _firings(each, epochs[numbers == each.number]),
            "Python" if each.from_python else "the graph",
        ]
        for each in events
    ]
    header = ["event", "when", "action", "fired", "from"]
    return [first_rows(header, rows, left=5), *_last_tests(run, events, numbers)]


def _firings(event: RunEvent, epochs: Any) -> str:
    if event.number is None:
        return "at once"
    if not len(epochs):
        return "before this run" if event.has_fired and not event.event.in_phase else "never"
    first, last = int(epochs.min()), int(epochs.max())
    if first == last and not event.event.in_phase:
        return f"at epoch {first:,}"
    return f"at epochs {first:,} to {last:,}"


def _last_tests(run: Recording, events: list[RunEvent], numbers: Any) -> list[Block]:
    tests = [each.number for each in events if each.event.test and each.number is not None]
    if not len(rows := np.flatnonzero(np.isin(numbers, tests))):
        return []
    log = pd.DataFrame(run.table("events", rows)).drop_duplicates(["event", "name"], keep="last")
    keys = [key for key in SCORED if key in log]
    cells = [
        [x["event"], x["name"], f"{x['epoch']:,}", *(score_text(k, x[k]) for k in keys)]
        for x in log.to_dict("records")
    ]
    header = ["event", "tested", "epoch", *(TITLES[key] for key in keys)]
    return [first_rows(header, cells, left=2, title="The last scores of each test")]
