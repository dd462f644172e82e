"""What the scheduler needs of an engine, and what it tells a recorder."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Patterns
from bionet.measures.trials import Trials
from bionet.plan import Plan, Weights
from bionet.plan.variables import NamedVariable
from bionet.scheduler.events import Event
from bionet.scheduler.interventions import Interventions
from bionet.scheduler.stopping import Goal

Checkpoint = dict[str, NDArray[Any]]
"""Everything that training needs to go on exactly as it would have."""
Steps = list[tuple[Event, dict[Any, NDArray[Any]]]]
"""After each step, every layer's activity by its name, and the values of some `NamedVariable`s."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """The results of one call of `Engine.train`, with a row for each epoch that ended in it."""

    trials: int
    position: int
    """How many trials of the epoch under way are done."""
    status: int
    tested: NDArray[np.bool_]
    totals: NDArray[np.float64]
    """The totals of the training split (see `scores.TOTALS`), in the epochs that were tested."""
    unsettled: NDArray[np.float64]
    """How many training trials did not settle, as (epochs, phases)."""
    steps: NDArray[np.float64]
    accurate: NDArray[np.float64]
    """How many training trials were answered accurately, each before it was learned from."""
    left_out: NDArray[np.float64]
    """How many were of a kind that clamps a scored layer, and so gave no answer."""
    recorded: Trials | None


@dataclass(frozen=True, eq=False)
class SavedWeights:
    """The weights after so many epochs and training trials, lesioned connections included."""

    weights: Weights
    alive: Mapping[str, NDArray[Any]]
    """As `Interventions.alive`."""
    epoch: int
    trial: int


class Engine(Protocol):
    interventions: Interventions

    @property
    def plan(self) -> Plan: ...

    @property
    def epoch(self) -> int:
        """How many epochs have ended."""

    def train(
        self,
        patterns: Patterns,
        trials: int,
        until: int,
        last_epoch: int,
        goal: Goal,
        wanted: NDArray[np.intp] | None = None,
        scored: Patterns | None = None,
    ) -> Chunk:
        """Train until epoch `until` ends, the goal is reached or about this many trials are done.

        The test at the end of an epoch is on `scored`, or else on the patterns trained on.
        """

    def test(self, patterns: Patterns) -> NDArray[np.float64]:
        """The totals over these patterns, with learning off."""

    def probe(
        self, patterns: Patterns, wanted: NDArray[np.intp] | None = None, phases: int | None = None
    ) -> Trials:
        """The first `phases` phases, or all, of these patterns, with learning off."""

    def tracing(
        self, wanted: bool = True, variables: Sequence[NamedVariable] = ()
    ) -> AbstractContextManager[Steps]:
        """Collect each step that is taken meanwhile."""

    def variable(self, *names: Hashable) -> NDArray[Any]:
        """See `Simulation.variable`."""

    def lasting(self, variable: NamedVariable) -> NDArray[Any]:
        """One that lasts for the run, in its `shape`."""

    @property
    def unsettled_in_epoch(self) -> int: ...

    def restart_epoch(self) -> None: ...
    def activity(self, layer: str) -> NDArray[Any]: ...
    def weights(self) -> Weights: ...
    def living_weights(self) -> Weights: ...
    def checkpoint(self) -> Checkpoint: ...
    def restore(self, checkpoint: Checkpoint) -> None: ...


class Recorder(Protocol):
    """What a run tells its recording. Epochs count from 1, and epoch 0 is before training."""

    def begin(
        self, train: Patterns, event: int | None, epoch: int, others: Iterable[Patterns]
    ) -> None:
        """Note the training patterns, which an `event` may have put in, and `others` to come."""

    def add_training_data(self, train: Patterns, event: int | None, epoch: int) -> None:
        """Note that an event has replaced the training split."""

    def add_epochs(self, columns: Mapping[str, NDArray[Any]]) -> None:
        """Rows of measures. They always have the same columns, the first being `epoch`."""

    def add_trials(
        self, trials: Trials, patterns: Patterns, epoch: int, split: str, learning: bool
    ) -> None: ...
    def add_weights(self, saved: SavedWeights) -> None: ...
    def set_best_weights(self, saved: SavedWeights) -> None: ...

    def add_learned(self, variable: NamedVariable, values: NDArray[Any], epoch: int) -> None:
        """A projection's variable, whenever the weights are added."""

    def add_snapshot(self, saved: SavedWeights) -> None: ...
    def add_events(self, columns: Mapping[str, NDArray[Any]]) -> None: ...

    def set_traces(self, columns: Mapping[str, Any], activity: Mapping[Any, NDArray[Any]]) -> None:
        """A row for each step of some trials under the last weights, with what `Steps` holds."""

    def set_answers(
        self, split: str, patterns: Patterns, answers: Mapping[str, NDArray[Any]]
    ) -> None:
        """The scored layers' activity for every pattern of a split, under the last weights."""

    @property
    def wants_checkpoint(self) -> bool: ...

    def add_checkpoint(self, checkpoint: Checkpoint, saved: SavedWeights) -> None:
        """Store a checkpoint, and with it everything that was added before."""
