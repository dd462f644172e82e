"""Which epochs and patterns a recording keeps the phases and weights of."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.data.patterns import Dataset, Patterns
from bionet.measures.trials import Trials
from bionet.plan import Layer, Phase, Plan
from bionet.plan.variables import recorded_of_layers
from bionet.scheduler.interfaces import Engine

SAMPLE_BYTES = 2_000_000
"""The most bytes of activity that are recorded for a split in a sampled epoch."""
ANSWER_BYTES = 4_000_000
"""The most bytes of a scored layer's answers to a whole split. Larger ones are not kept."""
BUFFER_BYTES = 16_000_000
"""The most bytes of activity that an engine returns at once, whatever the size of the data."""


def trial_bytes(plan: Plan) -> int:
    values = sum(layer.size for layer in plan.layers)
    values += sum(math.prod(each.shape) for each in recorded_of_layers(plan))
    return values * len(plan.phases) * plan.dtype.itemsize


def most_buffered(plan: Plan) -> int:
    return max(1, BUFFER_BYTES // trial_bytes(plan))


def next_sampled_epoch(plan: Plan, epoch: int) -> int:
    """The first sampled epoch after this one: by default 1, 2, 5, 10, 20, 50, ..."""
    if every := plan.settings.record.every:
        return (epoch // every + 1) * every
    decade = int(10 ** (len(str(epoch)) - 1))
    return next(decade * step for step in (1, 2, 5, 10) if decade * step > epoch)


def sequence_positions(patterns: Patterns) -> NDArray[np.intp]:
    """Each pattern's place in its sequence. Patterns with no such label are one sequence."""
    places = np.arange(len(patterns))
    labels = patterns.labels.get("sequence", np.zeros(len(patterns)))
    return np.asarray(
        places - np.maximum.accumulate(places * np.r_[True, labels[1:] != labels[:-1]])
    )


def _sample_size(plan: Plan) -> int:
    return min(max(SAMPLE_BYTES // trial_bytes(plan), 8), 500)


def sampled_patterns(plan: Plan, split: str, patterns: Patterns) -> NDArray[np.intp]:
    """The patterns to record. They are the same in every epoch, so that each can be followed.

    Where a trial depends on those before it, the sample is of whole sequences and the start of one
    more, so that it can be run again without the data.
    """
    wanted, count = plan.settings.record.trials, len(patterns)
    if wanted == "sample":
        wanted = _sample_size(plan)
    size = min({"all": count, "none": 0}.get(wanted, wanted), count)
    random = streams.generator(plan.seed, "sample", split)
    if not plan.is_sequential:
        return np.sort(random.choice(count, size, replace=False))
    sequences = np.cumsum(sequence_positions(patterns) == 0) - 1
    turns = random.permutation(sequences[-1] + 1)[sequences]
    return np.sort(np.argsort(turns, kind="stable")[:size])


def sampled_trials(plan: Plan, sample: NDArray[np.intp], epoch: Patterns) -> NDArray[np.intp]:
    """An epoch's trials of these patterns. A sample that grows too large drops later repeats."""
    if epoch.originals is None:
        return sample
    trials = np.flatnonzero(np.isin(epoch.originals, sample))
    if plan.settings.record.trials == "all":
        return trials
    trials = trials[np.argsort(epoch.originals[trials], kind="stable")]
    patterns = epoch.originals[trials]
    repeats = np.arange(len(trials)) - np.searchsorted(patterns, patterns)
    most = max(len(sample), _sample_size(plan))
    return np.sort(trials[np.argsort(repeats, kind="stable")[:most]])


def probes(
    engine: Engine, patterns: Patterns, wanted: NDArray[np.intp], phases: int | None = None
) -> Iterator[Trials]:
    """Trials with learning off, a bounded number at a time."""
    step = most_buffered(engine.plan)
    for first in range(0, len(wanted), step):
        yield engine.probe(patterns, wanted[first : first + step], phases)


def responses(
    engine: Engine,
    patterns: Patterns,
    phases: Mapping[Layer, Phase],
    wanted: NDArray[np.intp] | None = None,
) -> dict[str, NDArray[Any]]:
    """Each of these layers' activity in its phase, as (patterns, *shape), with learning off.

    It is for all the patterns, or for the `wanted` ones, whose numbers must rise.
    """
    wanted = np.arange(len(patterns)) if wanted is None else wanted
    found = {x.name: np.empty((len(wanted), *x.shape), engine.plan.dtype) for x in phases}
    if phases:
        needed = 1 + max(phase.index for phase in phases.values())
        for trials in probes(engine, patterns, wanted, needed):
            rows = np.searchsorted(wanted, trials.patterns)
            for layer, phase in phases.items():
                found[layer.name][rows] = trials.activity[phase.name][layer.name]
    return found


def traces(engine: Engine, data: Dataset) -> tuple[dict[str, Any], dict[Any, NDArray[Any]]]:
    """Every step of the first `record.traces` patterns of each split, with learning off."""
    rows, activities, variables = [], [], recorded_of_layers(engine.plan)
    for split, patterns in data.splits.items():
        with engine.tracing(variables=variables) as steps:
            engine.probe(
                patterns, np.arange(min(engine.plan.settings.record.traces, len(patterns)))
            )
        rows += [(split, step.pattern, step.phase, step.time) for step, _ in steps]
        activities += [layers for _, layers in steps]
    columns = zip(("split", "pattern", "phase", "time"), zip(*rows, strict=True), strict=True)
    layers = {name: np.array([each[name] for each in activities]) for name in activities[0]}
    return {name: np.array(values) for name, values in columns}, layers


def answering_layers(plan: Plan, count: int) -> dict[Layer, Phase]:
    """The scored layers whose answers to so many patterns are worth keeping."""
    return {
        layer: readout.phase
        for readout in plan.readouts
        for layer in readout.layers
        if count * layer.size * plan.dtype.itemsize <= ANSWER_BYTES
    }
