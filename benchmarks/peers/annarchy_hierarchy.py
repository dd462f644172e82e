"""The hierarchy's settling steps in ANNarchy. The input's drive is one NumPy product a pattern."""

import os

import ANNarchy as ann
import numpy as np

from benchmarks.problem import Arrays, Problem, Program

POOLS = {"v1": 9, "v2": 4, "v4": 1, "output": 1}


class Settling(Program):
    """Each pool is a population, so that every projection is a dense matrix with no holes."""

    def __init__(self, problem: Problem, storage: str = "dense") -> None:
        super().__init__(problem)
        c, weights = problem.constants, problem.weights
        unit = ann.Neuron(
            parameters={"tau": c["tau"], "steady": ann.Parameter(0.0)},
            equations=["tau * dr/dt + r = 1.0 / (1.0 + exp(-(steady + sum(exc))))"],
        )
        self.network = ann.Network(dt=c["dt"])
        self.network.config(dtype=ann.float32, num_threads=1)
        self.pools = {
            name: [self.network.create(weights[name].size // count, unit) for _ in range(count)]
            for name, count in POOLS.items()
        }
        for name, link in problem.links.items():
            if link.sender == "input":
                continue
            matrix = np.zeros((weights[link.sender].size, weights[link.receiver].size))
            matrix[link.senders[:, :, None], link.receivers[:, None, :]] = weights[name]
            senders, receivers = self.pools[link.sender], self.pools[link.receiver]
            for sender, rows in zip(senders, np.vsplit(matrix, len(senders)), strict=True):
                for receiver, block in zip(receivers, np.hsplit(rows, len(receivers)), strict=True):
                    if block.any():
                        projection = self.network.connect(sender, receiver, "exc")
                        projection.from_matrix(block.T, storage_format=storage)
        self.network.compile(
            f"{os.environ['PEER_CACHE']}/annarchy-{storage}",
            compiler_flags="-march=native -O3 -ffast-math",
            silent=True,
        )

    def run(self, count: int) -> None:
        problem, c = self.problem, self.problem.constants
        for pattern in problem.inputs[:count]:
            drive = (
                pattern[problem.links["input>v1"].senders][:, None] @ problem.weights["input>v1"]
            )
            for name, pools in self.pools.items():
                steady = problem.weights[name] + (drive.ravel() if name == "v1" else 0)
                for pool, values in zip(pools, np.split(steady, len(pools)), strict=True):
                    pool.steady, pool.r = values, 0.0
            self.network.simulate(c["max_steps"] * c["dt"])

    def result(self) -> Arrays:
        return {
            f"{name} activity": np.concatenate([pool.r for pool in pools])
            for name, pools in self.pools.items()
        }
