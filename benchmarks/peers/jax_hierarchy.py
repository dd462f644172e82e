"""The hierarchy with logistic units and CHL, in JAX."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.peers.jax_program import Array, JaxProgram, Tree, add_row, ink_of
from benchmarks.problem import Arrays, Problem

LAYERS = ("v1", "v2", "v4", "output")
WINDOW = 26 * 26
CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))


def windows(v1: Array) -> list[Array]:
    """The 2 × 2 pools of V1 that each pool of V2 sees."""
    return [v1.reshape(3, 3, -1)[i : i + 2, j : j + 2].ravel() for i, j in CORNERS]


def senders(name: str, act: Tree) -> list[Array]:
    """The senders of each block of a projection."""
    sent = act[name.split(">")[0]]
    return windows(sent) if name == "v1>v2" else jnp.split(sent, 4 if name == "v2>v1" else 1)


def receivers(name: str, act: Tree) -> list[Array]:
    return senders(">".join(name.split(">")[::-1]), act)


def send(name: str, weights: Tree, act: Tree, dot: Callable[..., Array] = jnp.dot) -> Array:
    sums = [dot(x, w) for x, w in zip(senders(name, act), weights[name], strict=True)]
    if name != "v2>v1":
        return jnp.concatenate(sums)
    padded = [
        jnp.pad(total.reshape(2, 2, -1), ((i, 1 - i), (j, 1 - j), (0, 0)))
        for total, (i, j) in zip(sums, CORNERS, strict=True)
    ]
    return sum(padded[1:], padded[0]).ravel()


class Hierarchy(JaxProgram):
    """With `loops`, active senders are visited one by one. Which is faster depends on the CPU."""

    def __init__(self, problem: Problem, loops: bool = False) -> None:
        self.loops = loops
        super().__init__(problem)
        self.inner = [name for name in problem.links if name != "input>v1"]
        patches = problem.inputs[:, problem.links["input>v1"].senders]
        self.data = {"target": problem.targets, **ink_of(patches.reshape(len(patches), -1))}

    def pack(self, weights: Arrays) -> Tree:
        """Each block is an array of its own, but the input's are stacked, a row for each sender."""
        blocks = {name: list(weights[name]) for name in self.inner}
        return {**weights, **blocks, "input>v1": weights["input>v1"].reshape(9 * WINDOW, -1)}

    def input_drive(self, w: Array, now: Tree, effective: Any = jnp.asarray) -> Array:
        """Only the pixels with ink are read."""
        rows, ink = now["rows"], now["ink"]
        if not self.loops:
            by_pool = jnp.where(rows // WINDOW == jnp.arange(9)[:, None], ink, 0)
            return (by_pool @ effective(w.at[rows].get(mode="promise_in_bounds"))).ravel()

        def add(i: Array, drive: Array) -> Array:
            return add_row(drive, jax.lax.div(rows[i], WINDOW), ink[i] * effective(w[rows[i]]))

        return jax.lax.fori_loop(0, now["inked"], add, jnp.zeros((9, w.shape[1]))).ravel()

    def settle(self, weights: Tree, steady: Tree, act: Tree, clamped: Tree) -> Any:
        c = self.problem.constants
        live = [n for n in self.inner if n.split(">")[0] in act and n.split(">")[1] in act]

        def step(carried: Any) -> Any:
            act, _, steps = carried
            net = dict(steady)
            for name in live:
                net[name.split(">")[1]] += send(name, weights, act)
            gap = {x: jax.nn.sigmoid(net[x]) - act[x] for x in act}
            residual = jnp.abs(jnp.concatenate(list(gap.values()))).max()
            return {x: act[x] + c["dt"] / c["tau"] * gap[x] for x in act}, residual, steps + 1

        def running(carried: Any) -> Any:
            return (carried[1] >= c["tolerance"]) & (carried[2] < c["max_steps"])

        act, _, steps = jax.lax.while_loop(running, step, (act, jnp.inf, 0))
        return act | clamped, steps

    def advance(self, state: Tree, data: Tree, index: Array) -> tuple[Tree, Array]:
        w, rate = dict(state), self.problem.links["input>v1"].rate
        now = {name: values[index] for name, values in data.items()}
        target, drive = now["target"], self.input_drive(w["input>v1"], now)
        steady = {x: w[x] for x in LAYERS} | {"v1": w["v1"] + drive}
        minus, minus_steps = self.settle(w, steady, {x: jnp.zeros_like(w[x]) for x in LAYERS}, {})
        steady["v4"] += send("output>v4", w, {"output": target})
        hidden = {x: jnp.zeros_like(w[x]) for x in LAYERS[:-1]}
        plus, plus_steps = self.settle(w, steady, hidden, {"output": target})

        for name in self.inner:
            ends = [side(name, phase) for phase in (plus, minus) for side in (senders, receivers)]
            w[name] = [
                block + (jnp.outer(rate * x, y) - jnp.outer(rate * x_minus, y_minus))
                for block, x, y, x_minus, y_minus in zip(w[name], *ends, strict=True)
            ]
        change = {x: rate * (plus[x] - minus[x]) for x in LAYERS}
        by_pool = change["v1"].reshape(9, -1)

        def learn_row(i: Array, first: Array) -> Array:
            row = now["rows"][i]
            return add_row(first, row, now["ink"][i] * by_pool[jax.lax.div(row, WINDOW)])

        if self.loops:
            w["input>v1"] = jax.lax.fori_loop(0, now["inked"], learn_row, w["input>v1"])
        else:
            changes = now["ink"][:, None] * by_pool[now["rows"] // WINDOW]
            inked = w["input>v1"].at[now["rows"]]
            w["input>v1"] = inked.add(changes, unique_indices=True, mode="promise_in_bounds")
        return w | {x: w[x] + change[x] for x in LAYERS}, minus_steps + plus_steps
