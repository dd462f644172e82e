"""Many networks with one hidden layer in JAX, under BAL or GeneRec.

Every array has the networks on its last axis, which is what `vmap` with `in_axes=-1` would give.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.peers.jax_program import Array, JaxProgram, Tree
from benchmarks.problem import Arrays, Problem

f = jax.nn.sigmoid


def net_input(act: Array, w: Array, bias: Array) -> Array:
    """(..., senders, lanes) through (senders, receivers, lanes)."""
    return sum((act[..., i, None, :] * w[i] for i in range(len(w))), bias)


def hashed(bits: Array) -> Array:
    """MurmurHash3's finaliser, which is far cheaper than `jax.random`."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


class Ensemble(JaxProgram):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.two_way = "hidden>input" in problem.weights
        # Networks train in groups that stay in the cache. Those that settle wait for the slowest.
        self.lanes = 256 if self.two_way and problem.inputs.shape[1] <= 4 else 64
        self.networks = len(problem.weights["hidden"])
        # A pattern travels as the bits of one word, so that choosing one needs no gather.
        both = np.hstack([problem.inputs, problem.targets]).astype(np.uint32)
        self.words = (both << np.arange(both.shape[1], dtype=np.uint32)).sum(1, dtype=np.uint32)

    def pack(self, weights: Arrays) -> Tree:
        arrays = {name: w[:, 0] if ">" in name else w for name, w in weights.items()}
        arrays["right"] = arrays["solved"] = np.zeros(self.networks, np.int32)
        return {
            name: np.moveaxis(w.reshape(-1, self.lanes, *w.shape[1:]), 1, -1)
            for name, w in arrays.items()
        }

    def unpack(self, state: Tree) -> Tree:
        return {name: np.moveaxis(w, -1, 1) for name, w in state.items()}

    def shuffled(self, group: Array, epoch: Array, shuffles: Array) -> Array:
        """(patterns, lanes): the words in the order of a random key for each."""
        count = len(self.words)
        place = jnp.arange(count, dtype=jnp.uint32)[:, None]
        network = (group * self.lanes + jnp.arange(self.lanes)).astype(jnp.uint32)
        keys = hashed(hashed(network) + jnp.uint32(epoch * count) + place)
        keys = jnp.where(shuffles, keys, place)
        rank = sum((keys[i] < keys).astype(jnp.uint32) for i in range(count))
        return sum(jnp.where(rank[i] == place, word, 0) for i, word in enumerate(self.words))

    def answer(self, w: Tree, x: Array) -> tuple[Array, Array, Array]:
        """The hidden layer's drive from the input, and the hidden and output activities."""
        c = self.problem.constants
        drive = net_input(x, w["input>hidden"], w["hidden"])
        hidden = f(drive)
        output = f(net_input(hidden, w["hidden>output"], w["output"]))
        if self.two_way:
            return drive, hidden, output
        back = w["hidden>output"].swapaxes(0, 1)

        def moving(change: Array) -> Array:
            return abs(change).max(axis=-2, keepdims=True) >= c["tolerance"]

        def sweep(carried: Any) -> Any:
            hidden, output, running, step = carried
            new_hidden = f(net_input(output, back, drive))
            new_output = f(net_input(new_hidden, w["hidden>output"], w["output"]))
            still = running & moving(new_output - output)
            swings = still & (step == c["max_steps"] - 1)
            hidden, output = (
                jnp.where(swings, (new + old) / 2, jnp.where(running, new, old))
                for new, old in ((new_hidden, hidden), (new_output, output))
            )
            return hidden, output, still, step + 1

        hidden, output, *_ = jax.lax.while_loop(
            lambda carried: carried[2].any() & (carried[3] < c["max_steps"]),
            sweep,
            (hidden, output, moving(output), 1),
        )
        return drive, hidden, output

    def trial(self, w: Tree, word: Array) -> tuple[Tree, None]:
        size = self.problem.inputs.shape[1]
        bits = (word >> jnp.arange(2 * size, dtype=jnp.uint32)[:, None]) & 1
        x, target = jnp.split(bits.astype(jnp.int32).astype(jnp.float32), 2)
        drive, hidden, output = self.answer(w, x)
        if self.two_way:
            plus = f(net_input(target, w["output>hidden"], w["hidden<"]))
            echo = f(net_input(plus, w["hidden>input"], w["input<"]))
        else:
            plus = f(net_input(target, w["hidden>output"].swapaxes(0, 1), drive))
        terms = [
            ("input>hidden", "hidden", x, plus - hidden),
            ("hidden>output", "output", hidden, target - output),
        ]
        if self.two_way:
            terms += [
                ("output>hidden", "hidden<", target, hidden - plus),
                ("hidden>input", "input<", plus, x - echo),
            ]
        w = dict(w)
        for name, bias, pre, error in terms:
            error *= self.problem.links[name].rate
            w[name] += pre[:, None] * error
            w[bias] += error
        return w, None

    def right(self, w: Tree) -> Array:
        """How many patterns each network gets right."""
        x, wanted = self.problem.inputs[..., None], self.problem.targets[..., None] > 0.5
        if self.two_way:
            # An output is above one half when its net input is above zero.
            hidden = f(net_input(x, w["input>hidden"], w["hidden"]))
            on = net_input(hidden, w["hidden>output"], w["output"]) > 0
        else:
            on = jax.lax.map(lambda one: self.answer(w, one)[2], jnp.asarray(x)) > 0.5
        return (on == wanted).all(axis=1).sum(axis=0)

    def _loop(self, state: Tree, data: Any, count: Array) -> Any:
        """`count` epochs. Only the check is not shuffled, since bionet draws other orders."""
        shuffles = count != self.problem.check

        def train(job: Any) -> Tree:
            group, start = job

            def epoch(index: Array, state: Tree) -> Tree:
                w = {name: state[name] for name in self.problem.weights}
                w, _ = jax.lax.scan(self.trial, w, self.shuffled(group, index, shuffles))
                right = self.right(w)
                first = (state["solved"] == 0) & (right == len(self.words))
                return w | {"right": right, "solved": jnp.where(first, index + 1, state["solved"])}

            return jax.lax.fori_loop(0, count, epoch, start)

        return jax.lax.map(train, (jnp.arange(self.networks // self.lanes), state)), 0
