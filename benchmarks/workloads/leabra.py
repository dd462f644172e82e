"""Today's Leabra beside emergent's Go library, and a sweep of simulated subjects."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import bionet
from benchmarks.harness import Comparison, Contender, Target
from benchmarks.ours import ONLY_TRAINING, SEED, Training, exported, graph_of, imported
from benchmarks.peers.go_leabra import Go
from benchmarks.problem import Arrays, Problem, Program
from benchmarks.workloads.scaling import speed_up
from bionet.plan import build_plan, initial_weights

GRAPH = str(Path(__file__).with_suffix(".yaml"))
PATTERNS = 25
SIZES = {(25, 49): (1000, 12), (100, 100): (500, None), (625, 625): (25, 60)}
"""By the units of the visible and of the hidden layers: the trials to time, and the target."""
EARLY = 20
"""The cycles whose activity is compared. Later, the larger networks oscillate, and Go parts even
from itself when the weights' last digit is changed. So only the smallest's weights are compared."""


def _checked(problem: Problem, activity: Any, weights: Arrays) -> Arrays:
    return {"activity": activity[:EARLY]} | (weights if problem.inputs.shape[1] == 25 else {})


class InBionet(Training):
    def result(self) -> Arrays:
        weights = super().result()
        self.reset()
        trace = self.sim.settle({"input": self.problem.inputs[0]}, trace=True).trace
        return _checked(self.problem, trace and trace["output"], weights)


class InGo(Program):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.plan = build_plan(graph_of(problem.topology, problem.settings), SEED)
        self.go = Go(self.plan, imported(self.plan, problem.weights))

    def reset(self) -> None:
        self.go.reset()

    def run(self, count: int) -> None:
        rows = zip(self.problem.inputs[:PATTERNS], self.problem.targets, strict=False)
        patterns = [{"input": x, "output": y} for x, y in rows]
        self.seconds = count * self.go.seconds_a_trial(patterns, count)

    def result(self) -> Arrays:
        weights = exported(self.plan, {key: x[None] for key, x in self.go.weights().items()})
        self.reset()
        pattern = {"input": self.problem.inputs[0], "output": self.problem.targets[0]}
        return _checked(self.problem, self.go.trial(pattern, ["Act"])["output", "Act"], weights)


class Subjects(Program):
    """`bionet.sweep` of `count` networks, on all the cores that the process may use."""

    def run(self, count: int) -> None:
        problem, cores = self.problem, len(os.sched_getaffinity(0))
        graph, data = graph_of(GRAPH, {}), {"input": problem.inputs, "output": problem.targets}
        with bionet.sweep(graph, count, data=data, seed=SEED, cores=cores) as found:
            self.epochs = found.column("epochs")

    def result(self) -> Arrays:
        return {"epochs": self.epochs.astype(float)}


def _patterns(size: int, count: int) -> list[Any]:
    """Inputs and targets with 24 % of their units on, as in emergent's random associator."""
    rows = np.tile(np.arange(size) < round(0.24 * size), (2, PATTERNS, 1))
    drawn = np.random.default_rng(SEED).permuted(rows, axis=2).astype(np.float32)
    return list(drawn[:, np.arange(count) % PATTERNS])


def associator(visible: int, hidden: int, count: int) -> Problem:
    sizes = {"input": visible, "hidden1": hidden, "hidden2": hidden, "output": visible}
    settings = ONLY_TRAINING | {f"nodes.{name}.shape": size for name, size in sizes.items()}
    plan = build_plan(graph_of(GRAPH, settings), SEED)
    weights = exported(plan, {key: w[0] for key, w in initial_weights(plan, 0).items()})
    return Problem(GRAPH, settings, 2, count, {}, weights, *_patterns(visible, count))


def leabra(_: Path | None) -> Iterator[Comparison]:
    for (visible, hidden), (count, target) in SIZES.items():
        yield Comparison(
            f"Leabra with {visible} visible and {hidden} hidden units: {count:,} training trials",
            "trial",
            associator(visible, hidden, count),
            [
                Contender("bionet, compiled", "workloads.leabra:InBionet"),
                Contender("bionet, brian2", "workloads.leabra:InBionet", {"engine": "brian2"}),
                Contender("Go", "workloads.leabra:InGo", variable="BIONET_GO_LEABRA"),
            ],
            [
                Target("Go / compiled", ["Go"], "bionet, compiled", at_least=target),
                Target("Go / brian2 engine", ["Go"], "bionet, brian2"),
            ],
            tolerance=0.002,
        )
    subjects = "workloads.leabra:Subjects"
    yield Comparison(
        "A sweep of 100 Leabra networks with 25 and 49 units, each until it is solved",
        "network",
        Problem(GRAPH, {}, 4, 100, {}, {}, *_patterns(25, PATTERNS)),
        [Contender("one core", subjects), Contender("two cores", subjects, cores=2)],
        [speed_up(1.7)],
        tolerance=0,
    )
