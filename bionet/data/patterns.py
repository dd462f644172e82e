"""Patterns, and the splits of a data set."""

import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bionet.data.scaling import Scale


class Visible(Protocol):
    """What a reader needs to know of an input or output layer."""

    @property
    def name(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def size(self) -> int: ...
    @property
    def role(self) -> str: ...
    @property
    def range(self) -> tuple[float, float]: ...


@dataclass(frozen=True, eq=False)
class Patterns:
    """One split of a data set."""

    arrays: Mapping[str, NDArray[np.floating]]
    """For each layer, (patterns, units), with the units row by row."""
    source: str
    """Where these came from, in words."""
    labels: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """What else is known of each pattern, such as its `name`, `class` or `writer`."""
    scales: Mapping[str, Scale] = field(default_factory=dict)
    """What turned the data's values into these activities, for each layer that was scaled."""
    clipped: int = 0
    """How many input values lay beyond the range that a scale was fitted on."""
    frequencies: NDArray[np.float64] | None = None
    """How many times an epoch of training presents each, if not once. A fraction is a chance."""
    originals: NDArray[np.intp] | None = None
    """In an epoch that was made by frequencies, each trial's position in the training split."""
    first_row: str | None = None
    """Where an upright picture of a pattern has row 0, `top` or `bottom`, if that is known."""

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values()), [None]))  # no arrays count as one pattern

    @property
    def most_trials(self) -> int:
        """In an epoch of these patterns."""
        if (counts := self.frequencies) is None:
            return len(self)
        return math.ceil(float((np.ceil(counts) if "sequence" in self.labels else counts).sum()))


@dataclass(frozen=True, eq=False)
class Dataset:
    splits: Mapping[str, Patterns]
    """`train`, and any of `validation`, `test`, `novel`, ..."""
    classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The name of each unit, for the output layers whose targets are class labels."""
    fresh: Callable[[int], Patterns] | None = None
    """The training patterns for an epoch (from 0), where transforms are drawn afresh for each.

    It always gives the same number of patterns, and the same ones for the same epoch.
    """
    fitted: dict[str, Any] = field(default_factory=dict)
    """The classes, columns and scales that later data must be read with, in JSON's types."""

    @property
    def is_shown_once(self) -> bool:
        """Each epoch presents each training pattern once, as it is."""
        return self.fresh is None and self.splits["train"].frequencies is None

    @cached_property
    def epoch_size(self) -> int:
        """The most training trials that an epoch has."""
        return (self.fresh(0) if self.fresh else self.splits["train"]).most_trials

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the values, class names and label columns, wherever they came from."""
        digest = hashlib.sha256(repr(sorted(self.classes.items())).encode())
        for name, split in sorted(self.splits.items()):
            for layer, values in sorted(split.arrays.items()):
                digest.update(repr((name, layer, values.shape, values.dtype.str)).encode())
                digest.update(np.ascontiguousarray(values).data)
            digest.update(repr(sorted((k, v.dtype.kind) for k, v in split.labels.items())).encode())
            if (label := split.labels.get("sequence")) is not None:
                digest.update((label[1:] != label[:-1]).tobytes())
            if split.frequencies is not None:
                digest.update(split.frequencies.tobytes())
        return digest.hexdigest()[:32]


def node_names(layer: Visible) -> list[str]:
    """In a graph of single units, what each unit of this group is called."""
    return [str(node) for node in getattr(layer, "nodes", ())]


def off_value(layer: Visible) -> float:
    """The value of an inactive unit in a binary pattern for this layer."""
    return layer.range[0] if -np.inf < layer.range[0] < 1 else 0.0
