"""What one network and an ensemble share: a Program in memory, with its patterns."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet import streams
from bionet.data.patterns import Patterns
from bionet.engines.compiled import kernels
from bionet.engines.compiled.memory import Memory
from bionet.engines.compiled.presenting import Presenter
from bionet.engines.compiled.records import STREAMS
from bionet.engines.compiled.schedule import Schedule
from bionet.plan import Weights
from bionet.scheduler.stopping import Goal


class LoadedProgram:
    without: Collection[str] = ()
    """The names of the passes that are left out."""

    def __init__(self, schedule: Schedule, shares: Memory | None = None) -> None:
        self.schedule, self.trial, self.record = schedule, schedule.trial, schedule.trial.record
        self.layout, self.program, self.plan = schedule.layout, schedule.program, schedule.plan
        # All is compiled now, even what only other sizes need, so that training never waits.
        others = ("sending", "learning") if self.layout.lanes == 1 else ("queue",)
        for file in ("walking", "trials", "epochs", "lists", *others):
            kernels.load(file, self.layout.bits, self.layout.lanes)
        self.memory = memory = Memory(self.layout, shares)
        self.control = control = memory.control
        memory.fill()
        for name in ("learning", "training", "share", "busy"):
            memory[name][:] = 1
        training = self.plan.settings.training
        control.batch = 2**62 if training.batch == "all" else training.batch
        control.takes_mean, control.shuffles = training.batch_reduce == "mean", training.shuffle
        control.test_every, control.tests = training.test_every, bool(self.plan.readouts)
        control.follows_error = self.plan.settings.learning.follow_error
        control.unbroken = any(layer.unit.is_continuous for layer in self.plan.layers)
        self.labelled: Collection[str] = ()
        """The layers whose targets are class labels."""
        self._presenter = Presenter(memory)

    def _present(self, patterns: Patterns) -> None:
        self._presenter.for_tests(patterns, self.labelled)

    def _aim(self, patterns: Patterns, until: int, last_epoch: int, goal: Goal) -> None:
        """Set what the rows of `Schedule.epochs` read, apart from the patterns that they test."""
        self._presenter.for_training(patterns)
        control = self.control
        control.until, control.last_epoch = until, last_epoch
        control.goal, control.goal_low, control.goal_high = goal.total, goal.low, goal.high

    def _as_learned(self, weights: Weights) -> dict[str, NDArray[Any]]:
        """From effective weights and biases to the values of the variables that learn."""
        learned = {
            p.key: p.to_learned(weights[p.key]) for p in self.plan.projections if p.key in weights
        }
        return {f"{key}_w": values for key, values in (weights | learned).items()}

    def _as_effective(self, learned: Mapping[str, NDArray[Any]]) -> Weights:
        by_key = {key.removesuffix("_w"): values for key, values in learned.items()}
        projections = (p for p in self.plan.projections if p.key in by_key)
        return by_key | {p.key: p.to_effective(by_key[p.key]) for p in projections}

    def _stream_keys(self, replicates: ArrayLike) -> dict[str, NDArray[np.uint64]]:
        return {f"{name}_key": streams.keys(self.plan.seed, replicates, name) for name in STREAMS}
