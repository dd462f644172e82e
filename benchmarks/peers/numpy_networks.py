"""The hierarchy and the digits network in plain NumPy, with BLAS updating weights in place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import sgemm
from scipy.special import expit

from benchmarks.problem import Arrays, Problem, Program

Array = NDArray[Any]


def add_product(weights: Array, rate: float, senders: Array, receivers: Array) -> None:
    """weights += rate · sendersᵀ receivers. To Fortran, every array here is transposed."""
    sgemm(rate, receivers.T, senders.T, 1.0, weights.T, trans_b=True, overwrite_c=True)


class NumpyProgram(Program):
    def reset(self) -> None:
        self.weights = {name: w.copy() for name, w in self.problem.weights.items()}
        self.steps = 0

    def result(self) -> Arrays:
        return {name: w.copy() for name, w in self.weights.items()}


class Hierarchy(NumpyProgram):
    """All the units are one vector, so that a step is few calls."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        layers = ("v1", "v2", "v4", "output")
        ends = np.cumsum([0, *(problem.weights[x].size for x in layers)])
        self.spans = {x: slice(*ends[i : i + 2]) for i, x in enumerate(layers)}
        self.size, self.windows = ends[-1], problem.links["v1>v2"].senders
        patches = problem.inputs[:, problem.links["input>v1"].senders]
        self.ink = [(np.flatnonzero(x), x[x != 0], x.nonzero()[0]) for x in patches]

    def settle(self, act: Array, steady: Array, free: int) -> None:
        w, c = self.weights, self.problem.constants
        net = np.empty_like(act)
        v1, v2, v4, output = (act[span] for span in self.spans.values())
        to_v1, to_v2, to_v4, to_output = (net[span] for span in self.spans.values())
        v2_pools, to_v2_pools = v2.reshape(4, 1, -1), to_v2.reshape(4, 1, -1)
        up, down, windows = w["v1>v2"], w["v2>v1"], self.windows[:, None]
        v2_v4, v4_v2, v4_output, output_v4 = (
            w[name][0] for name in ("v2>v4", "v4>v2", "v4>output", "output>v4")
        )
        # Which of V1's 9 pools each quarter of each of the 4 windows is.
        overlap = np.float32(self.windows[:, ::64].ravel() // 64 == np.arange(9)[:, None])
        gap, moving, pace = net[:free], act[:free], np.float32(c["dt"] / c["tau"])
        for _ in range(c["max_steps"]):
            np.dot(overlap, (v2_pools @ down).reshape(16, -1), out=to_v1.reshape(9, -1))
            np.matmul(v1.take(windows), up, out=to_v2_pools)
            to_v2 += v4.dot(v4_v2)
            np.add(v2.dot(v2_v4), output.dot(output_v4), out=to_v4)
            v4.dot(v4_output, out=to_output)
            net += steady
            expit(gap, out=gap)
            gap -= moving
            moving += pace * gap
            self.steps += 1
            if np.abs(gap).max() < c["tolerance"]:
                break

    def run(self, count: int) -> None:
        w, links, spans = self.weights, self.problem.links, self.spans
        first, rate = w["input>v1"].reshape(-1, 64), links["input>v1"].rate
        signs = np.float32([[-1], [1]])
        for (rows, ink, pool), target in zip(self.ink[:count], self.problem.targets, strict=False):
            steady, inked = np.concatenate([w[x] for x in spans]), first[rows]
            by_pool = (pool == np.arange(9)[:, None]) * ink
            steady[spans["v1"]] += (by_pool @ inked).ravel()
            minus, plus = phases = np.zeros((2, self.size), np.float32)
            self.settle(minus, steady, self.size)
            plus[spans["output"]] = target
            self.settle(plus, steady, spans["output"].start)

            change, signed = rate * (plus - minus), signs * phases
            first[rows] = inked + by_pool.T @ change[spans["v1"]].reshape(9, -1)
            for name, link in links.items():
                if link.sender != "input":
                    x = phases[:, spans[link.sender]].take(link.senders, axis=1)
                    y = signed[:, spans[link.receiver]].take(link.receivers, axis=1)
                    for block, weights in enumerate(w[name]):
                        add_product(weights, rate, x[:, block], y[:, block])
            for layer, span in spans.items():
                w[layer] += change[span]


class Digits(NumpyProgram):
    """784-300-50-10 under GeneRec with tied feedback, by sweeps."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.batch = problem.constants["batch"]
        self.ink = [np.flatnonzero(x) for x in problem.inputs] if self.batch == 1 else []

    def run(self, count: int) -> None:
        problem, batch = self.problem, self.batch
        names = "input>hidden1", "hidden1>hidden2", "hidden2>output"
        w1, w2, w3 = (self.weights[name][0] for name in names)
        b1, b2, b3 = (self.weights[name.split(">")[1]] for name in names)
        rates = [problem.links[name].rate / batch for name in names]
        gain = problem.links["output>hidden2"].gain
        minus_sweeps, plus_sweeps = problem.constants["sweeps"]
        # NumPy's exp is vectorised and expit is not, but expit is one call.
        f: Any = expit if batch == 1 else lambda net: 1 / (1 + np.exp(-net))
        for first in range(0, count, batch):
            x, target = (
                problem.inputs[first : first + batch],
                problem.targets[first : first + batch],
            )
            inked = w1
            if self.ink:
                rows = self.ink[first]
                x, inked = x.take(rows, axis=1), w1.take(rows, axis=0)
            drive = x.dot(inked) + b1
            h1 = f(drive)
            h2 = f(h1.dot(w2) + b2)
            out = f(h2.dot(w3) + b3)
            for _ in range(minus_sweeps - 1):
                h1 = f(drive + (gain * h2).dot(w2.T))
                h2 = f(h1.dot(w2) + b2 + (gain * out).dot(w3.T))
                out = f(h2.dot(w3) + b3)
            p1, steady = h1, b2 + (gain * target).dot(w3.T)
            for _ in range(plus_sweeps):
                p2 = f(p1.dot(w2) + steady)
                p1 = f(drive + (gain * p2).dot(w2.T))
            errors = p1 - h1, p2 - h2, target - out
            for w, b, rate, pre, error in zip(
                (inked, w2, w3), (b1, b2, b3), rates, (x, h1, h2), errors, strict=True
            ):
                add_product(w, rate, pre, error)
                b += rate * error.sum(axis=0)
            if self.ink:
                w1[rows] = inked
        self.steps = count * (minus_sweeps + plus_sweeps)
