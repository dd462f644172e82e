"""bionet as a contender, and its networks as problems for the others."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

import bionet
from benchmarks.problem import Arrays, Link, Problem, Program
from bionet.data import Dataset, Patterns, load_data
from bionet.engines.compiled.ensemble import Ensemble
from bionet.measures.scores import TOTALS
from bionet.plan import Plan, Weights, build_plan, initial_weights
from bionet.scheduler.stopping import Goal
from bionet.topology import with_settings

SEED = 1
NEVER = 10**6
ONLY_TRAINING = {"training.shuffle": False, "training.test_every": NEVER}
"""Patterns come in the order given, and no test follows an epoch."""


def graph_of(topology: str, settings: Mapping[str, Any]) -> nx.DiGraph:
    return with_settings(bionet.read_topology(topology), settings)


def _names(plan: Plan) -> dict[str, str]:
    names = {p.key: f"{p.sender.name}>{p.receiver.name}" for p in plan.projections}
    return names | {b.key: b.layer.name + "<" * (b.direction == "feedback") for b in plan.biases}


def exported(plan: Plan, weights: Weights) -> Arrays:
    """Weights as a `Problem` holds them. A tied pair is one matrix."""
    weights = weights | {
        b.key: weights[b.key][..., b.layer.pool_units.ravel()] for b in plan.biases
    }
    ties = {p.key for p in plan.projections if p.tied and p.mirrors}
    return {
        name: np.ascontiguousarray(weights[key], plan.dtype)
        for key, name in _names(plan).items()
        if key not in ties
    }


def imported(plan: Plan, arrays: Arrays) -> Weights:
    weights = {key: arrays[name] for key, name in _names(plan).items() if name in arrays}
    for p in plan.projections:
        if p.key not in weights:
            weights[p.key] = weights[f"p{p.partner}"].swapaxes(-1, -2)
    return weights | {b.key: weights[b.key][..., b.layer.positions] for b in plan.biases}


def problem_of(
    topology: str, settings: Mapping[str, Any], source: str | Path, check: int, count: int
) -> Problem:
    """A bundled topology, untrained, with `count` of the training patterns in a random order."""
    plan = build_plan(graph_of(topology, settings), SEED)
    patterns = load_data(str(source), plan.settings.data, plan.visible, SEED).splits["train"]
    order = np.resize(np.random.default_rng(SEED).permutation(len(patterns)), count)
    links = {
        _names(plan)[p.key]: Link(
            p.sender.name,
            p.receiver.name,
            p.sender.positions[p.wiring.senders],
            p.receiver.positions[p.wiring.receivers],
            p.gain,
            p.learning.rate if p.learning else 0.0,
            p.learning.hebb if p.learning else 0.0,
        )
        for p in plan.projections
    }
    phase, top = plan.phases[0], plan.layers[-1]
    constants = {
        **top.parameters,
        **{key: getattr(phase, key) for key in ("dt", "tolerance", "min_steps", "max_steps")},
        "batch": plan.settings.training.batch,
        "sweeps": [each.max_steps for each in plan.phases],
        "k": {layer.name: layer.k for layer in plan.layers},
        "q": {layer.name: layer.inhibition_parameters.get("q") for layer in plan.layers},
    }
    for name, curve in top.unit.curves.items():
        samples = curve.sampled(*(top.parameters[each] for each in curve.parameters))
        constants[name] = curve.low, curve.high, samples
    weights = exported(plan, {key: w[0] for key, w in initial_weights(plan, 0).items()})
    inputs, targets = (patterns.arrays[x][order].astype(plan.dtype) for x in ("input", "output"))
    return Problem(topology, settings, check, count, links, weights, inputs, targets, constants)


class OneNetwork(Program):
    def __init__(self, problem: Problem, engine: str = "compiled") -> None:
        super().__init__(problem)
        self.sim = bionet.Simulation(graph_of(problem.topology, problem.settings), SEED, engine)
        self.sim.engine.set_weights(imported(self.sim.plan, problem.weights))
        self.patterns = {
            n: Patterns({"input": problem.inputs[:n], "output": problem.targets[:n]}, "benchmark")
            for n in (problem.check, problem.count)
        }


class Training(OneNetwork):
    """One epoch of `count` trials."""

    def __init__(self, problem: Problem, engine: str = "compiled") -> None:
        super().__init__(problem, engine)
        self.start = self.sim.engine.checkpoint()

    def reset(self) -> None:
        self.sim.engine.restore(self.start)

    def run(self, count: int) -> None:
        chunk = self.sim.engine.train(self.patterns[count], count, 1, NEVER, Goal())
        assert chunk.trials == count and not chunk.tested.any()
        self.steps = int(chunk.steps.sum())

    def result(self) -> Arrays:
        return exported(self.sim.plan, self.sim.engine.weights())


class Settling(OneNetwork):
    """`sim.settle` on each of `count` patterns."""

    def run(self, count: int) -> None:
        for pattern in self.problem.inputs[:count]:
            self.state = self.sim.settle({"input": pattern})

    def result(self) -> Arrays:
        free = self.sim.plan.phases[0].free
        return {
            f"{x.name} activity": self.state[x.name].ravel()[x.pool_units.ravel()] for x in free
        }


class Testing(OneNetwork):
    """`sim.test` on `count` patterns."""

    def run(self, count: int) -> None:
        self.scores = self.sim.test(Dataset({"train": self.patterns[count]}))["train"]

    def result(self) -> Arrays:
        return {"rmse": np.array([self.scores["rmse"]])}


class Sweep(Program):
    """`bionet.sweep` of `count` replicates, on all the cores that the process may use."""

    def run(self, count: int) -> None:
        graph = graph_of(self.problem.topology, self.problem.settings)
        with bionet.sweep(graph, count, seed=SEED, cores=len(os.sched_getaffinity(0))) as found:
            self.epochs = found.column("epochs")

    def result(self) -> Arrays:
        return {"epochs": self.epochs.astype(float)}


def ensemble_problem(problem: Problem, networks: int, epochs: int) -> Problem:
    """The same with a leading axis of networks on the weights."""
    plan = build_plan(graph_of(problem.topology, problem.settings), SEED)
    weights = exported(plan, initial_weights(plan, np.arange(networks)))
    return replace(problem, weights=weights, count=epochs)


class Lanes(Program):
    """Every network until it is solved, for at most `count` epochs.

    The check is not shuffled, and goes on whether or not a network is solved.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.patterns = Patterns({"input": problem.inputs, "output": problem.targets}, "benchmark")
        self.ensembles = {}
        for count, shuffle in ((problem.count, True), (problem.check, False)):
            graph = graph_of(problem.topology, {**problem.settings, "training.shuffle": shuffle})
            self.ensembles[count] = self.ensemble = Ensemble(build_plan(graph, SEED))

    def reset(self) -> None:
        weights = imported(self.ensemble.plan, self.problem.weights)
        self.networks = self.ensemble.start(np.arange(len(self.problem.weights["hidden"])), weights)

    def run(self, count: int) -> None:
        solved = Goal(TOTALS.index("right"), len(self.patterns), len(self.patterns))
        goal = Goal() if count == self.problem.check else solved
        self.ensembles[count].train(self.networks, self.patterns, count, count, goal)
        self.share = self.networks["epoch"].mean() / count

    def result(self) -> Arrays:
        right = self.ensemble.test(self.networks, self.patterns)[:, TOTALS.index("right")]
        return exported(self.ensemble.plan, self.ensemble.weights(self.networks)) | {"right": right}
