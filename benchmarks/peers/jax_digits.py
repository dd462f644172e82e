"""784-300-50-10 under GeneRec with tied feedback, in JAX."""

import jax
import jax.numpy as jnp

from benchmarks.peers.jax_program import Array, JaxProgram, Tree, add_row, ink_of
from benchmarks.problem import Arrays, Problem

NAMES = "input>hidden1", "hidden1>hidden2", "hidden2>output"


class Digits(JaxProgram):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.batch = problem.constants["batch"]
        self.data = {"x": problem.inputs, "target": problem.targets}
        if self.batch > 1:
            self.data = {k: v.reshape(-1, self.batch, v.shape[1]) for k, v in self.data.items()}
        else:
            self.data = {"target": problem.targets, **ink_of(problem.inputs)}

    def pack(self, weights: Arrays) -> Tree:
        return weights | {name: weights[name][0] for name in NAMES}

    def run(self, count: int) -> None:
        super().run(count // self.batch)

    def advance(self, state: Tree, data: Tree, index: Array) -> tuple[Tree, int]:
        f, loop = jax.nn.sigmoid, jax.lax.fori_loop
        links, now = self.problem.links, {name: values[index] for name, values in data.items()}
        w1, w2, w3 = (state[name] for name in NAMES)
        b1, b2, b3 = (state[name.split(">")[1]] for name in NAMES)
        back2, back3 = jax.lax.optimization_barrier((w2.T, w3.T))
        gain = links["output>hidden2"].gain
        minus_sweeps, plus_sweeps = self.problem.constants["sweeps"]
        target, online = now["target"], self.batch == 1
        if online:
            drive = loop(
                0, now["inked"], lambda i, net: net + now["ink"][i] * w1[now["rows"][i]], b1
            )
        else:
            drive = now["x"] @ w1 + b1
        h1 = f(drive)
        h2 = f(h1 @ w2 + b2)
        out = f(h2 @ w3 + b3)
        for _ in range(minus_sweeps - 1):
            h1 = f(drive + gain * (h2 @ back2))
            h2 = f(h1 @ w2 + b2 + gain * (out @ back3))
            out = f(h2 @ w3 + b3)
        p1, steady = h1, b2 + gain * (target @ back3)
        for _ in range(plus_sweeps):
            p2 = f(p1 @ w2 + steady)
            p1 = f(drive + gain * (p2 @ back2))

        e1, e2, e3 = errors = [
            links[name].rate / self.batch * error
            for name, error in zip(NAMES, (p1 - h1, p2 - h2, target - out), strict=True)
        ]
        if online:
            w1 = loop(
                0, now["inked"], lambda i, w: add_row(w, now["rows"][i], now["ink"][i] * e1), w1
            )
            weights = w1, w2 + jnp.outer(h1, e2), w3 + jnp.outer(h2, e3)
        else:
            weights = w1 + now["x"].T @ e1, w2 + h1.T @ e2, w3 + h2.T @ e3
        learned = dict(zip(NAMES, weights, strict=True))
        for name, error in zip(NAMES, errors, strict=True):
            layer = links[name].receiver
            learned[layer] = state[layer] + (error if online else error.sum(axis=0))
        return learned, self.batch * (minus_sweeps + plus_sweeps)
