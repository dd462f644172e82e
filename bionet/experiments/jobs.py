"""Train one job's replicates, in vector lanes or alone, and measure them."""

import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data import Dataset, Patterns
from bionet.engines.compiled.candidates import best_candidates
from bionet.engines.compiled.ensemble import Ensemble, Networks, fits_lanes
from bionet.errors import DivergenceError
from bionet.experiments.design import Design, Job, run_name
from bionet.measures.features import features
from bionet.measures.scores import columns, measure_names, measures
from bionet.measures.splits import describe_splits
from bionet.measures.trials import Trials
from bionet.plan import Plan, Weights, initial_weights
from bionet.recording.names import to_json
from bionet.scheduler.events import Event
from bionet.scheduler.stopping import DIVERGED, REACHED, TRAINING, Stopping
from bionet.simulation import Simulation

Table = dict[str, NDArray[Any]]
Splits = dict[str, dict[str, Any]]


@dataclass
class Finished:
    job: Job
    replicates: Table = field(default_factory=dict)
    timeline: list[Table] = field(default_factory=list)
    splits: Splits = field(default_factory=dict)
    """The sources, sizes and baselines of the data that gave the last scores."""
    started: float = 0.0
    ended: float = 0.0
    """When the job's training began and ended, by the wall clock and without compiling."""


def uses_lanes(design: Design, plan: Plan, data: Dataset) -> bool:
    is_plain = data.is_shown_once and design.runs is None and plan.settings.weights is None
    return fits_lanes(plan) and is_plain


@dataclass(frozen=True)
class _Meter:
    """Measures one network or an ensemble, in the same way."""

    plan: Plan
    data: Dataset
    test: Callable[[Patterns], NDArray[Any]]
    probe: Callable[[Patterns], Trials]
    weights: Callable[[], Weights]

    def __call__(self, splits: Sequence[str]) -> Table:
        found: dict[str, Any] = {}
        with np.errstate(all="ignore"):  # a network that diverged is measured too, and then blanked
            for name in splits:
                split = self.data.splits[name]
                found |= columns(measures(self.plan, self.test(split), len(split)), name)
            if names := self.plan.settings.record.features:
                trials = self.probe(self.data.splits["train"])
                found |= features(self.plan, names, trials, self.weights())
        return {name: np.atleast_1d(values).astype(float) for name, values in found.items()}


def run_job(design: Design, job: Job, cancelled: threading.Event | None = None) -> Finished:
    def check(*_: object) -> None:
        if cancelled and cancelled.is_set():
            raise CancelledError

    check()
    plan, data = design.prepare(job.cell)
    finished = Finished(job)
    train = _in_lanes if uses_lanes(design, plan, data) else _alone
    status, epochs, trials, unsettled, scores = train(design, plan, data, finished, check)
    has_goal = plan.settings.training.stop.value is not None
    solved = (scores.get("train_solved", np.zeros(len(status))) == 1) & (status != DIVERGED)
    finished.replicates = {
        **_labelled(job, scores, status == DIVERGED),
        "success": status == REACHED if has_goal else solved,
        "diverged": status == DIVERGED,
        "epochs": epochs,
        "trials": trials,
        "unsettled": unsettled,
    }
    finished.ended = time.time()
    return finished


def _described(plan: Plan, data: Dataset) -> Splits:
    """Describe the splits in JSON's types, so that they equal those that a resumed sweep reads."""
    return dict(json.loads(to_json(describe_splits(plan, data, {x: {} for x in data.splits}))))


def _labelled(
    job: Job, scores: Mapping[str, Any], diverged: Any, epoch: int | None = None
) -> Table:
    count = job.stop - job.first
    return {
        "cell": np.full(count, job.cell),
        "replicate": np.arange(job.first, job.stop),
        **({} if epoch is None else {"epoch": np.full(count, epoch)}),
        **{name: np.where(diverged, np.nan, values) for name, values in scores.items()},
    }


Outcome = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any], Table]
"""Each replicate's status, epochs, trials and unsettled phases, and its last measures."""


def _in_lanes(
    design: Design, plan: Plan, data: Dataset, finished: Finished, check: Callable[..., None]
) -> Outcome:
    job, training, patterns = finished.job, plan.settings.training, data.splits["train"]
    replicates = np.arange(job.first, job.stop)
    ensemble = Ensemble(plan)
    ensemble.labelled = data.classes
    finished.started = time.time()
    weights = initial_weights(plan, replicates, best_candidates(plan, patterns, replicates))
    networks = ensemble.start(replicates, weights)
    stopping = Stopping(plan, data, len(networks))
    meter = _Meter(
        plan,
        data,
        lambda split: ensemble.test(networks, split),
        lambda split: ensemble.probe(networks, split),
        lambda: ensemble.weights(networks),
    )
    epoch, last = 0, training.epochs
    for pause in sorted({*design.timeline, last}):
        while epoch < min(pause, last) and (networks["status"] == TRAINING).any():
            next_test = (epoch // training.test_every + 1) * training.test_every
            epoch = min(pause, last, next_test if stopping.watches else last)
            ensemble.train(networks, patterns, epoch, last, stopping.goal, check)
            if stopping.watches and epoch in (next_test, last):
                _watch(ensemble, networks, stopping, data.splits[stopping.split])
        if pause in design.timeline:
            diverged = networks["status"] == DIVERGED
            finished.timeline.append(_labelled(job, meter(["train"]), diverged, pause))
    finished.splits, epochs = _described(plan, data), networks["epoch"]
    scores = meter(list(data.splits))
    return networks["status"], epochs, epochs * data.epoch_size, networks["unsettled"], scores


def _watch(ensemble: Ensemble, networks: Networks, stopping: Stopping, split: Patterns) -> None:
    going = np.flatnonzero(networks["status"] == TRAINING)
    scores = measures(ensemble.plan, ensemble.test(networks.chosen(going), split), len(split))
    networks["status"][going] = stopping.update(scores, going)


def _alone(
    design: Design, plan: Plan, data: Dataset, finished: Finished, check: Callable[..., None]
) -> Outcome:
    job = finished.job
    graph, program = design.cell_graph(job.cell), design.programs.get(job.cell)
    simulation = Simulation.blank(graph, design.seed, "compiled", job.first, program)
    simulation.load_named_weights()
    design.programs = {job.cell: simulation.engines.reusable_program()}
    if plan.settings.weights:  # those of a recording decide how the data are scaled and split
        data = simulation.load_data(*design.sources)
    engine = simulation.engine
    engine.cores = 1  # other replicates use the other cores
    finished.started = time.time()
    queue, pending, unsettled = simulation.event_manager.queue, sorted(design.timeline), [0]
    loaded: dict[int | None, Dataset] = {None: data}

    def present_data() -> Dataset:
        """The data in use, in which an event may have replaced the training split."""
        if queue.switched not in loaded:
            loaded[queue.switched] = simulation.load_data()
        return loaded[queue.switched]

    def meter(splits: Sequence[str]) -> Table:
        weights = engine.living_weights
        return _Meter(engine.plan, present_data(), engine.test, engine.probe, weights)(splits)

    def note(event: Event) -> None:
        unsettled[0] += int(event.measures.get("unsettled", 0))
        if event.epoch in pending[:1]:
            finished.timeline.append(_labelled(job, meter(["train"]), False, pending.pop(0)))

    simulation.on("run_started", note)
    simulation.on("epoch_ended", note)
    record = design.runs and design.runs / run_name(job.cell, job.first)
    sources = design.sources
    if sources.data is None:
        sources = sources._replace(data=plan.settings.data.source)
    origin = {"settings": design.cells[job.cell], **sources.describe()}
    status, scores = DIVERGED, dict.fromkeys(measure_names(plan, list(data.splits)), np.zeros(1))
    with suppress(DivergenceError):
        result = simulation.train(
            data, record=record, overwrite=True, progress=check, origin=origin
        )
        status = REACHED if result.stopped == "goal" else TRAINING
        unsettled[0] = result.unsettled
        flat = {k: v for name in data.splits for k, v in columns(result.splits[name], name).items()}
        scores = {name: np.array([flat.get(name)], float) for name in scores} | meter([])
    last = {name: scores[name] for name in measure_names(plan, ["train"])}
    finished.timeline += [_labelled(job, last, status == DIVERGED, epoch) for epoch in pending]
    finished.splits = _described(plan, present_data())
    epochs, trials = np.array([simulation.epoch]), np.array([queue.trials])
    return np.array([status]), epochs, trials, np.array(unsettled), scores
