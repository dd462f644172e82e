"""Sequences: runs of adjacent patterns that share the label `sequence`, and stay together."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.samples import Samples, label_key
from bionet.data.splits import label_of
from bionet.errors import DataError


def sequence_starts(label: NDArray[Any]) -> NDArray[np.intp]:
    """Where each run of equal labels starts."""
    return np.flatnonzero(np.r_[True, label[1:] != label[:-1]])


def with_sequences(samples: Samples, name: str | None) -> Samples:
    """Give the samples a `sequence` label, from the label `name` or one called `sequence`."""
    if name is None and "sequence" not in map(label_key, samples.labels):
        return samples
    label = label_of(samples, name or "sequence", "sequence")
    starts = sequence_starts(label)
    first = np.unique(label[starts], return_index=True)[1]
    if len(again := np.delete(starts, first)):
        raise DataError(
            f"{samples.source}, {samples.place(again[0])}: sequence '{label[again[0]]}' starts "
            "again after another. Keep a sequence's rows together, and give each its own name."
        )
    kept = label if name else samples.labels.get("sequence", label)
    return replace(samples, labels={**samples.labels, "sequence": kept})


def check_whole(samples: Samples, parts: Iterable[Samples], cause: str) -> None:
    """Refuse a division of the samples that cuts a sequence in two."""
    if "sequence" not in samples.labels:
        return
    lengths = dict(zip(*np.unique(samples.labels["sequence"], return_counts=True), strict=True))
    for part in parts:
        names, counts = np.unique(part.labels["sequence"], return_counts=True)
        for name, count in zip(names, counts, strict=True):
            if count != lengths[name]:
                raise DataError(
                    f"{samples.source}: {cause} would break up sequence '{name}'. "
                    "It must keep or leave each sequence whole."
                )
