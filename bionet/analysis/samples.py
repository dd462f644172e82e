"""Some of a split's patterns, run as they are run within the whole split.

A trial can depend on more than its pattern: on those before it in its sequence, and through its
noise on its number. So a sample keeps the patterns that it was taken from, and is run among them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.data import Patterns
from bionet.errors import BionetError, DataError, RecordingError
from bionet.plan import Layer, Phase, Plan
from bionet.plan.events import by_layer
from bionet.recording import Recording
from bionet.recording.history import event_queue_at, plans_in_turn, training_data_at
from bionet.recording.names import escape
from bionet.recording.reader import Epoch
from bionet.scheduler.event_queue import EventQueue
from bionet.scheduler.interfaces import Engine
from bionet.scheduler.sampling import responses

Array = NDArray[Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(Patterns):
    """These `rows` of the `whole`. The label `pattern` is each one's number in its split."""

    whole: Patterns
    rows: NDArray[np.intp]


def sample(count: int, most: int | None) -> NDArray[np.intp]:
    """The numbers below `count`, or a random sample of `most` that is always the same."""
    if most is not None and most < 1:
        raise BionetError(f"most is a count of patterns from 1 up, not {most!r}")
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(streams.generator(0, "sample", "analysis").choice(count, most, replace=False))


def take(patterns: Patterns, rows: Any) -> Sample:
    numbers = np.arange(len(patterns))
    whole, places = (
        (patterns.whole, patterns.rows) if isinstance(patterns, Sample) else (patterns, numbers)
    )
    labels = {name: v[rows] for name, v in {"pattern": numbers, **patterns.labels}.items()}
    arrays = {name: values[rows] for name, values in patterns.arrays.items()}
    return Sample(
        arrays,
        patterns.source,
        labels,
        first_row=patterns.first_row,
        whole=whole,
        rows=places[rows],
    )


def settled(engine: Engine, patterns: Sample, phases: Mapping[Layer, Phase]) -> dict[str, Array]:
    """Each of these layers' activity in its phase, as (patterns, units), with learning off."""
    for phase in phases.values():
        for layer in (x for x in phase.given if x.role != "context"):
            if layer.name not in patterns.arrays:
                raise DataError(
                    f"{patterns.source}: the {phase.name} phase needs values for {layer.name}"
                )
    rows, back = np.unique(patterns.rows, return_inverse=True)
    found = responses(engine, patterns.whole, phases, rows)
    is_in_order = np.array_equal(rows, patterns.rows)
    return {k: (v if is_in_order else v[back]).reshape(len(back), -1) for k, v in found.items()}


def recorded_rows(recording: Recording, split: str, epoch: Epoch) -> dict[str, Array]:
    """The `row` and the columns of a split's recorded trials, of the data in use at an epoch."""
    trials = recording.table("trials")
    ours = trials["split"] == split
    if split == "train" and len(tables := recording.training_data) > 1:
        place, entries = training_data_at(recording, epoch), event_queue_at(recording).entries
        # Time counts half epochs: an epoch's training trials come before its events, the closing
        # tests come after them, and an event at a trial may fall anywhere in the next epoch.
        time = 2 * trials["epoch"] - trials["learning"]
        if place:
            is_within = entries[tables[place]["event"]].clock == "trial"
            ours &= time >= 2 * (tables[place]["epoch"] + is_within)
        if place + 1 < len(tables):
            ours &= time < 2 * tables[place + 1]["epoch"]
    return {"row": np.flatnonzero(ours), **{name: x[ours] for name, x in trials.items()}}


def from_trials(recording: Recording, split: str, most: int | None, epoch: Epoch) -> Sample:
    """Rebuild a split's patterns from the recorded activity.

    It is an error if that is not enough.
    """
    queue, trials = event_queue_at(recording), recorded_rows(recording, split, epoch)
    plans = list(plans_in_turn(recording, queue))
    plan, targets = plans[0], _kept_targets(recording, split, epoch)
    # A replay is a test, and a training trial may have been of another kind than its test.
    usable = ~trials["learning"] if plan.kinds else np.ones(len(trials["row"]), bool)
    for layer in (x for x in plan.visible if x.name not in targets):
        usable &= _shows_pattern(plans, queue, layer, trials)
    if not usable.any():
        raise RecordingError(f"the recorded {split} trials do not show what their patterns were")
    places = np.flatnonzero(usable)[::-1]
    numbers, latest = np.unique(trials["pattern"][places], return_index=True)
    trials = {name: values[places[latest]] for name, values in trials.items()}
    labels = recording.table("labels", trials["row"])
    positions = np.zeros(len(numbers), int)
    if any(each.is_sequential for each in plans):
        positions = _positions(numbers, trials.get("sequence_position"), labels.get("sequence"))
    chosen = sample(len(numbers), most)
    firsts = np.arange(len(numbers)) - positions
    last_wanted = np.full(len(numbers), -1)
    np.maximum.at(last_wanted, firsts[chosen], chosen)
    needed = np.flatnonzero(np.arange(len(numbers)) <= last_wanted[firsts])

    slots = numbers[needed] if _draws_by_number(plans, queue) else np.arange(len(needed))
    arrays, sequences = {}, np.full(slots[-1] + 1, -1)
    sequences[slots] = firsts[needed]
    for layer in plan.visible:
        if layer.name in targets:
            values = recording.store.read(targets[layer.name], numbers[needed])
        else:
            values = _recorded_patterns(
                recording, plan, layer, {k: v[needed] for k, v in trials.items()}
            )
        arrays[layer.name] = np.zeros((len(sequences), layer.size), values.dtype)
        arrays[layer.name][slots] = values.reshape(len(needed), -1)
    known = {"sequence": sequences}
    if any(kind.where for kind in plan.kinds):
        nearest = needed[np.searchsorted(slots, np.arange(len(sequences)))]
        known |= {k: np.where(sequences < 0, "", v[nearest].astype(str)) for k, v in labels.items()}
    whole = Patterns(arrays, f"the recorded sample of {split}", known)
    rows = slots[np.searchsorted(needed, chosen)]
    # A label that only another split has is blank in these trials.
    own = {
        k: v[chosen] for k, v in labels.items() if (v != ("" if v.dtype == object else -1)).any()
    }
    arrays = {name: values[rows] for name, values in arrays.items()}
    return Sample(arrays, whole.source, own | {"pattern": numbers[chosen]}, whole=whole, rows=rows)


def _kept_targets(recording: Recording, split: str, epoch: Epoch) -> dict[str, str]:
    """The array of targets beside each layer's last answers, if it is of these data."""
    if split == "train" and training_data_at(recording, epoch) < len(recording.training_data) - 1:
        return {}
    names = {x: f"answers/{escape(split)}/{escape(x)}:target" for x in recording.layers}
    return {layer: name for layer, name in names.items() if name in recording.store}


def _clamping_phases(plan: Plan, layer: Layer, trials: Mapping[str, Array]) -> Array:
    """The phase that holds a layer's pattern in each trial, or -1 if none does.

    For backpropagation's outputs it is the last one.
    """

    def place(phases: Sequence[Phase]) -> int:
        otherwise = phases[-1].index if phases[-1].formulas else -1
        return next((phase.index for phase in phases if layer in phase.given), otherwise)

    if not plan.kinds:
        return np.full(len(trials["row"]), place(plan.phases))
    places = {kind.name: place(kind.phases) for kind in plan.kinds}
    return np.array([places[name] for name in trials["trial_kind"]], int)


def _recorded_patterns(
    recording: Recording, plan: Plan, layer: Layer, trials: Mapping[str, Array]
) -> Array:
    """A layer's pattern in each trial. It is zero in a kind of trial that never shows it."""
    places = _clamping_phases(plan, layer, trials)
    values = np.zeros((len(places), *layer.shape), plan.dtype)
    for place in np.unique(places[places >= 0]):
        name = f"phases/{escape(plan.phases[place].name)}/{escape(layer.name)}"
        values[places == place] = recording.store.read(name, trials["row"][places == place])
    return values


def _shows_pattern(plans: list[Plan], queue: EventQueue, layer: Layer, trials: Any) -> Array:
    """Whether the layer's recorded activity in each trial is the pattern that it was given."""
    plan = plans[0]
    # A replay does not need an input's pattern in a trial that left the input free.
    may_be_unused = layer.changes_role and not plan.is_scored(layer)
    shows = (_clamping_phases(plan, layer, trials) >= 0) | may_be_unused
    forms = [each.layer(layer.name) for each in plans]
    if any(x.dropout for x in forms):
        shows &= ~trials["learning"]
    shows &= not any(
        x.teacher or any(np.any(x.parameters[name]) for name in x.unit.loosen_clamp) for x in forms
    )
    timed = [
        (e.event.at.epoch or 0, e.event) for e in queue.entries if e.event.at and e.event.in_phase
    ]
    for epoch, event in (*queue.history, *timed):
        for part in by_layer(plan, event):
            target = part.clamp or part.release or part.lesion
            if target and target.layer == layer.name and not getattr(target, "sender", None):
                shows &= trials["epoch"] - trials["learning"] < epoch
    return shows


def _positions(numbers: Array, recorded: Array | None, sequences: Array | None) -> Array:
    """Each pattern's place in its sequence, if all that come before it there were recorded."""
    follows = np.diff(numbers, prepend=-1) == 1
    if recorded is not None:
        starts = recorded == 0
    else:  # format 1, in which a start shows only beside the end of the sequence before
        starts = numbers == 0
        if sequences is not None:
            starts[1:] = follows[1:] & (sequences[1:] != sequences[:-1])
    if not (starts | follows).all():
        raise RecordingError("the recorded trials lack those that came before them in a sequence")
    places = np.arange(len(numbers))
    return np.asarray(places - np.maximum.accumulate(places * starts))


def _draws_by_number(plans: list[Plan], queue: EventQueue) -> bool:
    """Whether a trial draws random numbers, which depend on its pattern's number."""
    events = [*(event for _, event in queue.history), *(e.event for e in queue.entries)]
    return any(event.noise or (event.set and event.in_phase) for event in events) or any(
        any(
            x.noise or any(v.drawn for v in x.declared_unit.variables.values()) for x in plan.layers
        )
        or any(p.order == "asynchronous" for p in plan.phases)
        for plan in plans
    )
