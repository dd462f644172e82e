"""Carry out a run's scheduled events between its chunks of training."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bionet.data import Dataset
from bionet.data.scaling import warn_of_clipping
from bionet.errors import DataError
from bionet.measures.scores import measures
from bionet.plan import Weights
from bionet.plan.kinds import check_matched
from bionet.scheduler.event_queue import SCORED, Entry, EventQueue
from bionet.scheduler.stopping import DIVERGED, STOPPED, TRAINING
from bionet.topology.event_schema import ScheduledEvent

if TYPE_CHECKING:
    from bionet.scheduler.run import Run


class Target(Protocol):
    """The network that events act on."""

    queue: EventQueue
    snapshots: list[Weights]

    def apply(self, event: ScheduledEvent) -> None: ...


class EventRunner:
    """Fires the events that fall between trials. `load(source, whole)` reads an event's data."""

    def __init__(self, target: Target, load: Callable[[Any, bool], Dataset]) -> None:
        self.target, self._load = target, load
        self._loaded: dict[int, Dataset] = {}

    @property
    def queue(self) -> EventQueue:
        return self.target.queue

    def begin(self, run: "Run") -> None:
        """Refuse events that cannot fire or whose data cannot be read, before any training."""
        queue, plan, epoch = self.queue, run.plan, run.engine.epoch
        queue.unrecorded = [] if run.recorder else None
        queue.check(plan, run.data, epoch, max(run.last_epoch, plan.settings.training.epochs))
        for entry in queue.entries:
            self._data_of(entry)
        coming = (self._data_of(entry) for entry in queue.entries if entry.event.data is not None)
        others = [data.splits["train"] for data in coming if data]
        tested = [x for data in (run.data, *self._loaded.values()) for x in data.splits.values()]
        check_matched(plan, [*others, run.data.splits["train"]], tested)
        if queue.switched is not None:
            run.train_on(self.switched(run.data))
        if run.recorder:
            run.recorder.begin(run.data.splits["train"], queue.switched, epoch, others)

    def _data_of(self, entry: Entry) -> Dataset | None:
        event = entry.event
        if (source := event.test.data if event.test else event.data) is None:
            return None
        if entry.number not in self._loaded:
            data = self._loaded[entry.number] = self._load(source, event.test is not None)
            if entry.fingerprint not in (None, data.fingerprint):
                raise DataError(f"the data of event {entry.number} have changed since it was set")
            entry.fingerprint = data.fingerprint
        return self._loaded[entry.number]

    def fire(self, run: "Run") -> None:
        """Fire the events that are due, and hand the log to the recording."""
        queue, epoch = self.queue, run.engine.epoch
        for entry in queue.due(epoch, run.latest) if run.status != DIVERGED else ():
            event = entry.event
            if event.test:
                self._test(run, entry)
                continue
            queue.note(entry.number, event, epoch)
            if event.snapshot and run.recorder:
                run.recorder.add_snapshot(run.saved_weights())
            elif event.snapshot:
                self.target.snapshots.append(run.engine.weights())
            elif event.stop:
                run.stop(STOPPED)
            else:
                if event.data is None:
                    self.target.apply(event)
                else:
                    queue.switched = entry.number
                    run.train_on(self.switched(run.data))
                    run.unsettled += run.engine.unsettled_in_epoch
                    run.engine.restart_epoch()
                    train = run.data.splits["train"]
                    warn_of_clipping(train.clipped, train.source)
                    if run.recorder:
                        run.recorder.add_training_data(train, entry.number, epoch)
                if event.freeze or (event.set and all(map(_only_learning, event.set))):
                    continue
                # The network or its task has changed, so earlier scores and a reached goal are
                # void.
                run.scores, run.status = {}, STOPPED if run.status == STOPPED else TRAINING
                run.stopping.forget()
        self.flush(run)

    def flush(self, run: "Run") -> None:
        if run.recorder and (rows := self.queue.unrecorded):
            run.recorder.add_events(
                {name: np.array([row[name] for row in rows]) for name in rows[0]}
            )
            rows.clear()

    def switched(self, data: Dataset) -> Dataset:
        """These data with the training split that an event has put in, if one has."""
        number = self.queue.switched
        if number is None or (other := self._data_of(self.queue.entries[number])) is None:
            return data
        return replace(
            data, splits={**data.splits, "train": other.splits["train"]}, fresh=other.fresh
        )

    def _test(self, run: "Run", entry: Entry) -> None:
        probe, splits = entry.event.test, (self._data_of(entry) or run.data).splits
        assert probe is not None
        title = probe.name or (probe.data if isinstance(probe.data, str) else "")
        for name, split in splits.items():
            scores = measures(run.plan, run.engine.test(split), len(split))
            found = {key: float(scores.get(key, np.nan)) for key in SCORED}
            label = title if title and len(splits) == 1 else f"{title} {name}".strip()
            self.queue.note(entry.number, entry.event, run.engine.epoch, name=label, **found)


def _only_learning(setting: str) -> bool:
    """Whether a setting affects only learning, and not the network's present answers."""
    is_of_learning = setting.startswith(("learning.", "training.")) and "protocol" not in setting
    return is_of_learning or setting.endswith(("rate", "hebb", "rule"))
