"""Patterns, and the splits of a data set."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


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

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))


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
