"""Frequencies: how often an epoch of training presents each pattern."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.data.checks import check_memory
from bionet.data.patterns import Patterns
from bionet.data.samples import Samples, label_key
from bionet.data.sequences import sequence_starts
from bionet.errors import DataError, suggest
from bionet.topology.data_schema import DataSettings

MOST_TRIALS = 10_000_000
"""In one epoch."""


def with_frequencies(train: Patterns, samples: Samples, settings: DataSettings) -> Patterns:
    """The training patterns, with the frequencies in the label that `data.frequency` names."""
    if settings.frequency is None:
        return train
    found = [key for key in samples.labels if label_key(key) == label_key(settings.frequency)]
    if not found:
        advice = suggest(settings.frequency, samples.labels)
        raise DataError(
            f"{samples.source}: data.frequency needs the label {settings.frequency!r}. {advice}"
        )
    values = _numbers(samples, found[0], settings)

    def refuse(wrong: NDArray[np.bool_], problem: str) -> None:
        for row in np.flatnonzero(wrong)[:1]:
            where = f"{samples.source}, {samples.place(row)}"
            raise DataError(f"{where}: the frequency is {values[row]:g}. {problem}")

    refuse(~(values >= 0), "Give a number from 0 up.")
    refuse(values > MOST_TRIALS, f"An epoch has at most {MOST_TRIALS:,} trials. Scale them down.")
    starts = _sequence_starts(train)
    is_odd = values != np.repeat(values[starts], np.diff(starts, append=len(values)))
    refuse(is_odd, "A sequence is repeated whole, so give it the one in its first row.")
    if (expected := values[starts].sum()) < 1 - 1e-3:  # thirds, rounded, still make a trial
        raise DataError(
            f"{samples.source}: the frequencies add up to {expected:g}, which leaves epochs with "
            "no trial. Make them add up to at least 1."
        )
    if (trials := values.sum() * settings.transforms.copies) > MOST_TRIALS:
        raise DataError(
            f"{samples.source}: the frequencies ask for {trials:,.0f} trials, and an epoch has at "
            f"most {MOST_TRIALS:,}. Scale them down: a fraction is a chance."
        )
    size = sum(each.nbytes for each in (*train.arrays.values(), *train.labels.values()))
    check_memory("data.frequency", int(size / len(train) * trials))
    return replace(train, frequencies=values)


def _numbers(samples: Samples, key: str, settings: DataSettings) -> NDArray[np.float64]:
    """A label's values, read as a table's numbers are."""
    if (label := np.asarray(samples.labels[key])).dtype.kind in "biuf":
        return label.astype(float)
    from bionet.data.csv_fields import Table

    rows = np.arange(len(label)) if samples.rows is None else samples.rows
    fields = label.astype(object)[:, None]
    table = Table(samples.source, [settings.frequency or key], fields, rows, samples.separator)
    return table.numbers([0], settings.decimal).ravel()


def _sequence_starts(patterns: Patterns) -> NDArray[np.intp]:
    """Without sequences, each pattern is repeated by itself."""
    return sequence_starts(patterns.labels.get("sequence", np.arange(len(patterns))))


def has_chances(patterns: Patterns) -> bool:
    """Whether one epoch may present other patterns than another."""
    return patterns.frequencies is not None and bool((patterns.frequencies % 1).any())


def repeated(patterns: Patterns, seed: int, replicate: int, epoch: int) -> Patterns:
    """An epoch's trials, with the repeats of each pattern or sequence together."""
    if patterns.frequencies is None:
        return patterns
    starts = _sequence_starts(patterns)
    keys = streams.keys(seed, replicate, "frequency", str(epoch))
    shown = np.repeat(np.arange(len(starts)), _counts(patterns.frequencies[starts], keys))
    lengths = np.diff(starts, append=len(patterns))[shown]
    rows = np.arange(lengths.sum()) + np.repeat(starts[shown] + lengths - lengths.cumsum(), lengths)
    labels = {name: values[rows] for name, values in patterns.labels.items()}
    arrays = {name: values[rows] for name, values in patterns.arrays.items()}
    return replace(patterns, arrays=arrays, labels=labels, frequencies=None, originals=rows)


def _counts(frequencies: NDArray[Any], keys: streams.Keys) -> NDArray[np.intp]:
    """Each frequency, rounded up with the chance of its fraction, and otherwise down.

    The fractions are laid end to end in a random order, and those are rounded up that hold one of
    a row of points 1 apart (Madow 1949). So epochs differ by at most one, and none is empty.
    """
    fractions, whole = np.modf(frequencies)
    offset, *ranks = streams.uniform(keys, len(frequencies) + 1)[0]
    order = np.argsort(ranks, kind="stable")
    ends = np.cumsum(fractions[order])
    if not whole.any():  # rounding may have left their sum just under 1
        offset = 1 - offset * min(ends[-1], 1)
    whole[order] += np.diff(np.floor(ends + offset), prepend=0)
    return np.asarray(whole, np.intp)
