"""What events had done to a recorded network by the time that some of its weights were kept."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.plan import Plan, build_plan
from bionet.plan.changes import changed_graph
from bionet.recording.reader import Epoch, Recording, Snapshot
from bionet.scheduler.event_queue import EventQueue
from bionet.scheduler.interventions import Interventions


def event_queue_at(recording: Recording, epoch: Epoch = None) -> EventQueue:
    """The queue of events when an epoch's weights were kept, with later events still to fire."""
    if "checkpoint/agenda" not in recording.store:
        return EventQueue()
    queue = EventQueue.restored({"agenda": recording.store.read("checkpoint/agenda")})
    if epoch in (None, "last"):
        return queue
    log = recording.actions()
    logged, trials = _moment(recording, epoch, log, queue.trials)
    later = [row for row in log if row["row"] >= logged]
    queue.rewind(later, recording.epoch_number(epoch), trials)
    if any(row["action"] == "data" for row in later):
        queue.switched = recording.training_data[training_data_at(recording, epoch)]["event"]
    return queue


def training_data_at(recording: Recording, epoch: Epoch) -> int:
    """The index in `Recording.training_data` of the data that were in use at an epoch."""
    if epoch in (None, "last") or len(recording.training_data) <= 1:
        return len(recording.training_data) - 1
    log = recording.actions()
    logged, _ = _moment(recording, epoch, log, 0)
    return sum(row["action"] == "data" and row["row"] < logged for row in log)


def _moment(
    recording: Recording, epoch: Epoch, log: list[dict[str, Any]], all_trials: int
) -> tuple[int, int]:
    """How many rows the log of events had, and how many training trials were done."""
    store, (group, row) = recording.store, recording.place_of(epoch)
    if f"{group}/events_done" in store:
        rows = None if row is None else [row]
        logged, trials = (
            store.read(f"{group}/{x}_done", rows).item() for x in ("events", "trials")
        )
        return logged, trials
    # Format 1 lacks these counts. It kept weights before an epoch's events, but the last after.
    if isinstance(epoch, Snapshot):
        return [x["row"] for x in log if x["action"] == "snapshot"][epoch.number] + 1, epoch.trial
    number, end = recording.epoch_number(epoch), log[-1]["row"] + 1 if log else 0
    if group == "weights" and number == recording.epoch and not store.in_parts:
        return end, all_trials
    size = recording.training_data[0]["patterns"] * recording.plan.settings.data.transforms.copies
    later = next((x for x in log if x["epoch"] >= number), None)
    after = later or {"row": end, "epoch": recording.epoch, "trial": all_trials}
    return after["row"], max(after["trial"] - (after["epoch"] - number) * size, 0)


def lesions_in_turn(plan: Plan, queue: EventQueue) -> Iterator[tuple[int, Interventions]]:
    """The lesions in force after each lasting `lesion` or `restore`, with its epoch."""
    interventions = Interventions()
    for epoch, event in queue.history:
        if event.lesion or event.restore:
            interventions = interventions.after(plan, event)
            yield epoch, interventions


def living_connections(recording: Recording, epoch: Epoch) -> dict[str, NDArray[np.bool_]]:
    """As `Interventions.alive`, from the recorded events."""
    queue, alive = event_queue_at(recording, epoch), {}
    for _, interventions in lesions_in_turn(recording.plan, queue) if queue.history else ():
        alive = interventions.alive
    return alive


def plans_in_turn(recording: Recording, queue: EventQueue) -> Iterator[Plan]:
    """The plan that the run began with, and then as each `set` left it."""
    yield (plan := recording.plan)
    changes = [event for _, event in queue.history if event.set]
    if changes:
        graph = recording.graph
        for event in changes:
            graph = changed_graph(graph, plan, event)
            yield build_plan(graph, plan.seed, plan.replicate)
