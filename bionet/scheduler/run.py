"""A run: epochs of training, with tests, stopping and recording between them."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Dataset
from bionet.errors import DivergenceError
from bionet.plan import Weights
from bionet.scheduler.events import Callback, Event
from bionet.scheduler.features import features
from bionet.scheduler.interfaces import Checkpoint, Engine, Recorder, Stretch
from bionet.scheduler.sampling import next_sampled_epoch, sampled_patterns
from bionet.scheduler.scores import Scores, columns, measures
from bionet.scheduler.stopping import DIVERGED, OUTCOMES, TRAINING, Stopping

STRETCH_SECONDS = 0.2
"""How long an engine trains before it comes back, so that Ctrl+C and progress bars work."""
MOST_EPOCHS = 4096
MOST_TAPED_BYTES = 32_000_000
"""In one stretch, so that memory does not grow with the run."""

Progress = Callable[[float, Mapping[str, Any]], None]
"""Is told the epochs done, with their fraction, and the latest measures."""


@dataclass
class Run:
    """One call of `train`. `go` trains up to `last_epoch`, or until the stopping rule ends it."""

    engine: Engine
    data: Dataset
    last_epoch: int
    recorder: Recorder | None = None
    listeners: Mapping[str, Sequence[Callback]] = field(default_factory=dict)
    progress: Progress | None = None

    status: int = TRAINING
    trials: int = 0
    unsettled: int = 0
    seconds: float = 0.0
    scores: dict[str, Scores] = field(default_factory=dict)
    """Of each split, after the latest epoch if it was tested."""
    best_epoch: int | None = None
    best_weights: Weights | None = None
    best_merit: tuple[float, ...] = (-np.inf, -np.inf)

    def __post_init__(self) -> None:
        self.plan = self.engine.plan
        self.stopping = Stopping(self.plan, self.data)
        self.samples = {
            name: sampled_patterns(self.plan, name, len(split))
            for name, split in self.data.splits.items()
        }
        self.latest: dict[str, Any] = {}
        self._weights_recorded: int | None = None

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.status]

    def go(self) -> None:
        self._announce("run_started")
        self._record_weights()
        trials = 1
        while self.status == TRAINING and self.engine.epoch < self.last_epoch:
            started = time.perf_counter()
            stretch = self._train(trials)
            pace = stretch.trials / (time.perf_counter() - started)
            trials = max(1, min(int(pace * STRETCH_SECONDS), 8 * trials))
            if len(stretch.tested):
                self._end_epochs(stretch)
            self.seconds += time.perf_counter() - started
            if self.progress:
                count = len(self.data.splits["train"])
                self.progress(self.engine.epoch + self.trials % count / count, self.latest)
            if self.recorder and self.recorder.wants_checkpoint:
                self.recorder.add_checkpoint(self.checkpoint())
        self._finish()

    def checkpoint(self) -> Checkpoint:
        own = {"trials": self.trials, "unsettled": self.unsettled, "seconds": self.seconds}
        watched = {"best": self.stopping.best, "waited": self.stopping.waited}
        state = {**own, **watched, "status": self.status, "best_merit": self.best_merit}
        return self.engine.checkpoint() | {f"run_{k}": np.array(v) for k, v in state.items()}

    def _train(self, trials: int) -> Stretch:
        """Train as far as the next epoch that needs Python."""
        epoch, settings = self.engine.epoch, self.plan.settings
        stops = [self.last_epoch, epoch + MOST_EPOCHS]
        if self.listeners.get("epoch_ended") or settings.record.features:
            stops.append(epoch + 1)
        if len(self.data.splits) > 1 or self.stopping.watches:
            stops.append((epoch // settings.training.test_every + 1) * settings.training.test_every)
        wanted = None
        if self.recorder:
            sampled = next_sampled_epoch(self.plan, epoch)
            if sampled == epoch + 1 or settings.record.trials == "all":
                wanted = self.samples["train"]
                row = sum(layer.size for layer in self.plan.layers) * len(self.plan.phases) * 8
                if len(wanted) * row > MOST_TAPED_BYTES:
                    trials = min(trials, max(1, MOST_TAPED_BYTES // row))
            stops.append(epoch + 1 if wanted is not None else sampled - 1)
        patterns, goal = self.data.splits["train"], self.stopping.goal
        stretch = self.engine.train(patterns, trials, min(stops), self.last_epoch, goal, wanted)
        self.trials += stretch.trials
        self.status = stretch.status
        if self.recorder and stretch.taped:
            self.recorder.add_trials(stretch.taped, epoch + 1, "train", learning=True)
        return stretch

    def _end_epochs(self, stretch: Stretch) -> None:
        epoch, splits = self.engine.epoch, self.data.splits
        self.unsettled += int(stretch.unsettled.sum())
        rows = self._training_columns(stretch)
        totals = {"train": np.where(stretch.tested[:, None], stretch.totals, np.nan)}
        tested = bool(stretch.tested[-1]) and self.status != DIVERGED
        for name in splits.keys() - {"train"}:
            totals[name] = np.full_like(stretch.totals, np.nan)
            if tested:
                totals[name][-1] = self.engine.test(splits[name])
        self.scores = {}
        for name, split in splits.items() if self.plan.readouts else ():
            rows |= _as_floats(
                columns(measures(self.plan, totals[name], len(split)), name), totals[name]
            )
            if tested:
                self.scores[name] = measures(self.plan, totals[name][-1], len(split))
        if names := self.plan.settings.record.features:
            trials = self.engine.probe(splits["train"])
            found = features(self.plan, names, trials, self.engine.weights())
            rows |= {name: np.array([value], float) for name, value in found.items()}
        self.latest = {name: values[-1].item() for name, values in rows.items()}

        if self.recorder:
            self.recorder.add_epochs(rows)
        if self.scores and self.stopping.watches and self.status == TRAINING:
            self.status = int(self.stopping.update(self.scores[self.stopping.split])[0])
        if "validation" in self.scores:
            self._keep_if_best(self.scores["validation"])
        if next_sampled_epoch(self.plan, epoch - 1) == epoch and not self._is_over:
            self._record_weights()
            self._record_tests([name for name in splits if name != "train"])
        self._announce("epoch_ended")

    @property
    def _is_over(self) -> bool:
        return self.status != TRAINING or self.engine.epoch >= self.last_epoch

    def _training_columns(self, stretch: Stretch) -> dict[str, NDArray[Any]]:
        count = len(self.data.splits["train"])
        rows = {
            "epoch": self.engine.epoch + np.arange(1 - len(stretch.tested), 1),
            "unsettled": stretch.unsettled.sum(axis=1).astype(int),
        }
        for phase in self.plan.phases:
            rows[f"{phase.name}_steps"] = np.maximum(stretch.steps[:, phase.index] / count, 1)
        return rows

    def _keep_if_best(self, scores: Scores) -> None:
        merit = self.stopping.sign * float(scores[self.stopping.measure]), -float(scores["sse"])
        if merit > self.best_merit:
            self.best_merit, self.best_epoch = merit, self.engine.epoch
            self.best_weights = self.engine.weights()
            if self.recorder:
                self.recorder.set_best_weights(self.best_weights, self.best_epoch)

    def _record_weights(self) -> None:
        if self.recorder and self._weights_recorded != self.engine.epoch:
            self.recorder.add_weights(self.engine.weights(), self.engine.epoch)
            self._weights_recorded = self.engine.epoch

    def _record_tests(self, splits: Sequence[str]) -> None:
        for name in splits if self.recorder else ():
            for first in range(0, len(self.samples[name]), 500):
                trials = self.engine.probe(self.data.splits[name], self.samples[name][first:][:500])
                assert self.recorder is not None
                self.recorder.add_trials(trials, self.engine.epoch, name, learning=False)

    def _finish(self) -> None:
        self._record_weights()
        if self.status == DIVERGED:
            raise DivergenceError(
                f"weights or activities stopped being finite in epoch {self.engine.epoch}. "
                "Lower the learning rate, or use units with a bounded range."
            )
        self._record_tests(list(self.data.splits))
        for name, split in self.data.splits.items():
            if name not in self.scores:
                self.scores[name] = measures(self.plan, self.engine.test(split), len(split))
        self._announce("run_ended")

    def _announce(self, name: str) -> None:
        for callback in self.listeners.get(name, ()):
            callback(Event(name, self.engine.epoch, self.engine.activity, self.latest))


def _as_floats(found: Mapping[str, Any], totals: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
    """Every measure of an epoch that was not tested is NaN."""
    return {name: np.where(np.isnan(totals[:, -1]), np.nan, value) for name, value in found.items()}
