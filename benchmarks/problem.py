"""What every contender is given, and what it must be able to do. Plain arrays, without bionet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Link:
    """A projection. In block b, each of `senders[b]` reaches each of `receivers[b]`."""

    sender: str
    receiver: str
    senders: NDArray[np.intp]
    receivers: NDArray[np.intp]
    gain: float
    rate: float
    hebb: float


@dataclass(frozen=True)
class Problem:
    """A network and its patterns, in the order in which they are presented.

    A layer's units are listed pool by pool. `weights` holds the blocks of each projection under
    `sender>receiver` and each bias under its layer's name (a feedback bias under `layer<`).
    """

    topology: str
    settings: Mapping[str, Any]
    """Changes to the bundled topology, as `--set` takes them."""
    check: int
    """The size of the run whose results are compared."""
    count: int
    """The size of the timed run."""
    links: Mapping[str, Link] = field(default_factory=dict)
    weights: Arrays = field(default_factory=dict)
    inputs: NDArray[Any] = field(default_factory=lambda: np.zeros(0))
    targets: NDArray[Any] = field(default_factory=lambda: np.zeros(0))
    constants: Mapping[str, Any] = field(default_factory=dict)


class Program:
    """One tool's version of a problem. Building it and its first run count as compiling."""

    steps: int = 0
    """Settling steps in the last run, where their number is not fixed."""
    share: float = 1.0
    """How much of the last run's work was done, by a tool that stops once it has its answer."""
    seconds: float | None = None
    """The last run's time, from a tool whose fixed cost for each call should not count."""
    peak_bytes: int | None = None
    """Where the work is done in another process."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def reset(self) -> None:
        """Go back to the problem's weights. This is not timed."""

    def run(self, count: int) -> None:
        raise NotImplementedError

    def result(self) -> Arrays:
        """What the last run computed, to be compared with the other contenders'."""
        raise NotImplementedError
