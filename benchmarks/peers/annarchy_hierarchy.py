"""The hierarchy's settling steps in ANNarchy. The input's drive is one NumPy product a pattern."""

import os

import ANNarchy as ann
import numpy as np
from scipy import sparse

from benchmarks.problem import Arrays, Problem, Program

LAYERS = ("v1", "v2", "v4", "output")


class Settling(Program):
    """Full projections are dense. Those through `windows` are dense with zeros, or `csr`."""

    def __init__(self, problem: Problem, windows: str) -> None:
        super().__init__(problem)
        c, weights = problem.constants, problem.weights
        unit = ann.Neuron(
            parameters={"tau": c["tau"], "steady": ann.Parameter(0.0, locality="local")},
            equations=["tau * dr/dt + r = 1.0 / (1.0 + exp(-(steady + sum(exc))))"],
        )
        self.network = ann.Network(dt=c["dt"])
        self.network.config(dtype=ann.float32, num_threads=1)
        self.layers = {name: self.network.create(weights[name].size, unit) for name in LAYERS}
        for name, link in problem.links.items():
            if link.sender == "input":
                continue
            matrix = np.zeros((weights[link.sender].size, weights[link.receiver].size))
            matrix[link.senders[:, :, None], link.receivers[:, None, :]] = weights[name]
            ends = self.layers[link.sender], self.layers[link.receiver]
            projection = self.network.connect(*ends, "exc")
            if windows == "dense" or matrix.all():
                projection.from_matrix(matrix.T, storage_format="dense")
            else:
                projection.from_sparse(sparse.csr_matrix(matrix), storage_format=windows)
        self.network.compile(
            f"{os.environ['PEER_CACHE']}/annarchy-{windows}",
            compiler_flags="-march=native -O3 -ffast-math",
            silent=True,
        )

    def run(self, count: int) -> None:
        problem, c = self.problem, self.problem.constants
        for pattern in problem.inputs[:count]:
            patches = pattern[problem.links["input>v1"].senders]
            drive = (patches[:, None] @ problem.weights["input>v1"]).ravel()
            for name, layer in self.layers.items():
                layer.steady, layer.r = problem.weights[name] + (drive if name == "v1" else 0), 0.0
            self.network.simulate(c["max_steps"] * c["dt"])

    def result(self) -> Arrays:
        return {f"{name} activity": layer.r for name, layer in self.layers.items()}
