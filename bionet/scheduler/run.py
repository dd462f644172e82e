"""A run: epochs of training, with tests, stopping and recording between them."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.frequencies import has_chances, repeated
from bionet.data.patterns import Dataset, Patterns
from bionet.errors import DivergenceError
from bionet.measures.features import features
from bionet.measures.scores import Scores, columns, measures
from bionet.plan import Plan, Weights
from bionet.plan.variables import recorded_variables
from bionet.scheduler.event_queue import EventQueue
from bionet.scheduler.event_runner import EventRunner
from bionet.scheduler.events import Callback, Event
from bionet.scheduler.interfaces import Checkpoint, Chunk, Engine, Recorder, SavedWeights
from bionet.scheduler.sampling import (
    answering_layers,
    most_buffered,
    next_sampled_epoch,
    probes,
    responses,
    sampled_patterns,
    sampled_trials,
    traces,
)
from bionet.scheduler.signals import DeferredSignals
from bionet.scheduler.stopping import (
    DIVERGED,
    OUTCOMES,
    REACHED,
    STALLED,
    STOPPED,
    TRAINING,
    Goal,
    Stopping,
)

CHUNK_SECONDS = 0.2
"""How long an engine trains before it returns, so that Ctrl+C and progress bars work."""
MOST_EPOCHS = 4096
"""The most epochs in one chunk, so that memory does not grow with the run."""
_KEPT = (
    "last_epoch", "status", "may_stop", "trials", "unsettled", "seconds", "best_epoch",
    "best_merit", "weights_recorded", "finished_at",
)  # fmt: skip
"""The fields of a run that its checkpoints hold."""

Progress = Callable[[float, Mapping[str, Any]], None]
"""A function that is called with the epochs done, as a fraction, and the latest measures."""


@dataclass
class Run:
    """One call of `train`. `go` trains up to `last_epoch`, or until the stopping rule ends it."""

    engine: Engine
    data: Dataset
    last_epoch: int
    recorder: Recorder | None = None
    listeners: Mapping[str, Sequence[Callback]] = field(default_factory=dict)
    progress: Progress | None = None
    event_runner: EventRunner | None = None

    status: int = TRAINING
    may_stop: bool = True
    """False once a run has been told to go on past the end that its stopping rule set."""
    trials: int = 0
    unsettled: int = 0
    seconds: float = 0.0
    scores: dict[str, Scores] = field(default_factory=dict)
    """Each split's scores after the latest epoch, if that was tested."""
    best_epoch: int | None = None
    best_weights: Weights | None = None
    best_merit: tuple[float, ...] = (-np.inf, -np.inf)
    weights_recorded: int | None = None
    finished_at: int | None = None
    """The epoch whose closing tests are in the recording already."""

    def __post_init__(self) -> None:
        self.latest: dict[str, Any] = {}
        self.stopping = Stopping(self.plan, self.data)
        self.train_on(self.data)

    def train_on(self, data: Dataset) -> None:
        self.data, self.stopping.goal = data, Stopping(self.plan, data).goal
        self.samples = {
            name: sampled_patterns(self.plan, name, split)
            for name, split in self.data.splits.items()
        }
        self._fresh_patterns: dict[int, Future[Patterns]] = {}
        self._epochs_differ = bool(data.fresh) or has_chances(data.splits["train"])
        self._repeated: dict[int, Patterns] = {}

    @property
    def plan(self) -> Plan:
        """The engine's present plan, which an event may change."""
        return self.engine.plan

    def stop(self, status: int) -> None:
        """End the run, though an epoch may be under way."""
        self.status, self.scores = status, {}
        if self.engine.checkpoint()["position"].any():
            self.weights_recorded = None

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.status]

    def go(self) -> None:
        """Train to the end.

        Ctrl+C and SIGTERM wait until a chunk ends, where a checkpoint is exact.
        """
        with DeferredSignals() as signals, ThreadPoolExecutor(1) as self._data_thread:
            self._announce("run_started")
            if self.event_runner:
                self.event_runner.begin(self)
            if self.weights_recorded is None:
                self._record_weights()
            self._fire_events()
            self._save()
            trials = 1
            while not self._is_over:
                started = time.perf_counter()
                chunk = self._train(trials)
                pace = chunk.trials / (time.perf_counter() - started)
                trials = max(1, min(int(pace * CHUNK_SECONDS), 8 * trials))
                if len(chunk.tested):
                    self._end_epochs(chunk)
                self._fire_events()
                self.seconds += time.perf_counter() - started
                if self.progress:
                    done = self.engine.epoch + chunk.position / self._epoch_size
                    self.progress(done, self.latest)
                if signals.pending:
                    self._save()
                    signals.deliver()
                elif self.recorder and self.recorder.wants_checkpoint:
                    self._save()
            if self.seconds > 1:  # a long run has long closing tests, so save before them
                self._save()
        self._finish()

    def _fire_events(self) -> None:
        if self.event_runner:
            done = len(self.queue.history)
            self.event_runner.fire(self)
            if len(self.queue.history) > done and self._is_over:
                self.weights_recorded = None  # record the last weights again, with these lesions

    def saved_weights(self) -> SavedWeights:
        """The present weights.

        The log is written first, so that it shows which events came before.
        """
        if self.event_runner:
            self.event_runner.flush(self)
        engine = self.engine
        alive = engine.interventions.alive
        return SavedWeights(engine.weights(), alive, engine.epoch, self.queue.trials)

    def checkpoint(self) -> Checkpoint:
        own = {name: getattr(self, name) for name in _KEPT}
        own |= {"best": self.stopping.best, "waited": self.stopping.waited}
        kept = {f"run_{name}": np.array(value) for name, value in own.items() if value is not None}
        return self.engine.checkpoint() | kept | self.queue.checkpoint()

    @property
    def queue(self) -> EventQueue:
        return self.event_runner.queue if self.event_runner else EventQueue()

    def restore(self, checkpoint: Checkpoint, last_epoch: int | None = None) -> None:
        """Go on from a checkpoint, to the epoch that its run aimed for or to `last_epoch`."""
        self.engine.restore(checkpoint)
        for name in _KEPT:
            if (value := checkpoint.get(f"run_{name}")) is not None:
                setattr(self, name, tuple(value) if value.ndim else value.item())
        self.stopping.best[:] = checkpoint["run_best"]
        self.stopping.waited[:] = checkpoint["run_waited"]
        if last_epoch is not None:
            self.last_epoch = last_epoch
            if self.status in (REACHED, STALLED, STOPPED) and last_epoch > self.engine.epoch:
                self.status, self.may_stop = TRAINING, False

    def _save(self) -> None:
        if self.recorder:
            self.recorder.add_checkpoint(self.checkpoint(), self.saved_weights())

    def _training_patterns(self) -> Patterns:
        """This epoch's training patterns.

        Distorted ones are drawn an epoch ahead, on another thread.
        """
        if (fresh := self.data.fresh) is None:
            return self.data.splits["train"]
        epoch = self.engine.epoch
        self._fresh_patterns = {
            ahead: self._fresh_patterns.get(ahead) or self._data_thread.submit(fresh, ahead)
            for ahead in range(epoch, min(epoch + 2, self.last_epoch))
        }
        return self._fresh_patterns[epoch].result()

    def _by_frequency(self, patterns: Patterns) -> Patterns:
        """This epoch's trials, in which each pattern stands as often as its frequency says."""
        if (epoch := self.engine.epoch * self._epochs_differ) not in self._repeated:
            self._repeated = {epoch: repeated(patterns, self.plan.seed, self.plan.replicate, epoch)}
        return self._repeated[epoch]

    def _train(self, trials: int) -> Chunk:
        """Train as far as the next epoch that needs Python."""
        epoch, settings, patterns = self.engine.epoch, self.plan.settings, self._training_patterns()
        shown, stops = self._by_frequency(patterns), [self.last_epoch, epoch + MOST_EPOCHS]
        if self.listeners.get("epoch_ended") or settings.record.features or self._epochs_differ:
            stops.append(epoch + 1)
        if len(self.data.splits) > 1 or self.stopping.watches:
            stops.append((epoch // settings.training.test_every + 1) * settings.training.test_every)
        wanted = None
        if self.recorder:
            sampled = next_sampled_epoch(self.plan, epoch)
            if sampled == epoch + 1 or settings.record.trials == "all":
                wanted = sampled_trials(self.plan, self.samples["train"], shown)
                if len(wanted) > most_buffered(self.plan):
                    trials = min(trials, most_buffered(self.plan))
            stops.append(epoch + 1 if wanted is not None else sampled - 1)
        queue = self.queue
        stops.append(int(min(queue.next_stop("epoch", epoch), self.last_epoch)))
        trials = int(min(trials, queue.next_stop("trial", epoch) - queue.trials))
        goal = self.stopping.goal if self._may_stop_now else Goal()
        scored = self.data.splits["train"]
        chunk = self.engine.train(
            shown, trials, min(stops), self.last_epoch, goal, wanted, scored=scored
        )
        self._epoch_size = len(shown)
        self.trials += chunk.trials
        queue.trials += chunk.trials
        self.status = chunk.status
        if self.recorder and (recorded := chunk.recorded):
            if shown.originals is not None:
                recorded = replace(recorded, patterns=shown.originals[recorded.patterns])
            self.recorder.add_trials(recorded, patterns, epoch + 1, "train", learning=True)
        return chunk

    def _end_epochs(self, chunk: Chunk) -> None:
        epoch, splits = self.engine.epoch, self.data.splits
        self.unsettled += int(chunk.unsettled.sum())
        rows = self._training_columns(chunk)
        totals = {"train": np.where(chunk.tested[:, None], chunk.totals, np.nan)}
        tested = bool(chunk.tested[-1]) and self.status != DIVERGED
        for name in splits.keys() - {"train"}:
            totals[name] = np.full_like(chunk.totals, np.nan)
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
            found = features(self.plan, names, trials, self.engine.living_weights())
            rows |= {name: np.array([value], float) for name, value in found.items()}
        self.latest = {name: values[-1].item() for name, values in rows.items()}

        if self.recorder:
            self.recorder.add_epochs(rows)
        if self.scores and self.stopping.watches and self._may_stop_now and self.status == TRAINING:
            self.status = int(self.stopping.update(self.scores[self.stopping.split])[0])
        if "validation" in self.scores:
            self._keep_if_best(self.scores["validation"])
        if next_sampled_epoch(self.plan, epoch - 1) == epoch and not self._is_over:
            self._record_weights()
            self._record_tests([name for name in splits if name != "train"])
        self._announce("epoch_ended")

    @property
    def _may_stop_now(self) -> bool:
        """Whether the stopping rule applies.

        It waits for events that have yet to change something.
        """
        return self.may_stop and not self.queue.awaits(self.engine.epoch)

    @property
    def _is_over(self) -> bool:
        return self.status != TRAINING or self.engine.epoch >= self.last_epoch

    def _training_columns(self, chunk: Chunk) -> dict[str, NDArray[Any]]:
        count = self._epoch_size
        rows = {
            "epoch": self.engine.epoch + np.arange(1 - len(chunk.tested), 1),
            "unsettled": chunk.unsettled.sum(axis=1).astype(int),
        }
        for phase in self.plan.phases:
            rows[f"{phase.name}_steps"] = np.maximum(chunk.steps[:, phase.index] / count, 1)
        if self.plan.readouts:
            answered = count - chunk.left_out
            rows["online_accuracy"] = chunk.accurate / np.where(answered > 0, answered, np.nan)
        return rows

    def _keep_if_best(self, scores: Scores) -> None:
        merit = self.stopping.sign * float(scores[self.stopping.measure]), -float(scores["sse"])
        if merit > self.best_merit:
            self.best_merit, self.best_epoch = merit, self.engine.epoch
            saved = self.saved_weights()
            self.best_weights = saved.weights
            if self.recorder:
                self.recorder.set_best_weights(saved)

    def _record_weights(self) -> None:
        if self.recorder and self.weights_recorded != self.engine.epoch:
            self.recorder.add_weights(self.saved_weights())
            for each in (x for x in recorded_variables(self.plan) if x.place[1:]):
                self.recorder.add_learned(each, self.engine.lasting(each), self.engine.epoch)
            self.weights_recorded = self.engine.epoch

    def _record_tests(self, splits: Sequence[str]) -> None:
        if self.recorder is None:
            return
        for name in splits:
            patterns = self.data.splits[name]
            for trials in probes(self.engine, patterns, self.samples[name]):
                self.recorder.add_trials(trials, patterns, self.engine.epoch, name, learning=False)

    def _finish(self) -> None:
        self._record_weights()
        if self.status == DIVERGED:
            raise DivergenceError(
                f"weights or activities stopped being finite in epoch {self.engine.epoch}. "
                "Lower the learning rate, or use units with a bounded range."
            )
        if self.finished_at != self.engine.epoch:
            self._record_tests(list(self.data.splits))
            self.finished_at = self.engine.epoch
        for name, split in self.data.splits.items():
            if name not in self.scores:
                self.scores[name] = measures(self.plan, self.engine.test(split), len(split))
            if self.recorder:
                layers = answering_layers(self.plan, len(split))
                self.recorder.set_answers(name, split, responses(self.engine, split, layers))
        if self.recorder and self.plan.settings.record.traces:
            self.recorder.set_traces(*traces(self.engine, self.data))
        self._announce("run_ended")
        if self.event_runner:
            self.event_runner.flush(self)

    def _announce(self, name: str) -> None:
        engine = self.engine
        for callback in self.listeners.get(name, ()):
            callback(Event(name, engine.epoch, engine.activity, engine.variable, self.latest))


def _as_floats(found: Mapping[str, Any], totals: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
    """The measures as floats, with NaN for each epoch that was not tested."""
    return {name: np.where(np.isnan(totals[:, -1]), np.nan, value) for name, value in found.items()}
