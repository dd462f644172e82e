"""The letters network in JAX: point neurons, k-winners inhibition, CHL and CPCA."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.peers.jax_hierarchy import LAYERS, Hierarchy, receivers, send, senders
from benchmarks.peers.jax_program import Array, Tree, ink_of
from benchmarks.problem import Arrays, Problem

POOLS = {"v1": 9, "v2": 4, "v4": 1, "output": 1}


def effective(w: Array) -> Array:
    return w**6 / (w**6 + (1.25 * (1 - w)) ** 6)


def learning(w: Any) -> Any:
    root = 1.25 * w ** (1 / 6)
    return root / (root + (1 - w) ** (1 / 6))


def sparse_dot(x: Array, w: Array) -> Array:
    """x @ w, visiting only the senders that are not zero. Few change in a step."""

    def note(i: Array, listed: Any) -> Any:
        rows, count = listed
        return jax.lax.dynamic_update_index_in_dim(rows, i, count, 0), count + (x[i] != 0)

    rows, count = jax.lax.fori_loop(0, len(x), note, (jnp.zeros(len(x), int), 0))
    return jax.lax.fori_loop(
        0, count, lambda i, y: y + x[rows[i]] * w[rows[i]], jnp.zeros(w.shape[1])
    )


def inhibition(g_theta: Array, k: int, q: float, averages: bool) -> Array:
    """One value for each row, which is a pool."""
    size = g_theta.shape[1]
    if averages:
        top = jax.lax.top_k(g_theta, k)[0].sum(axis=1)
        high, low = top / k, (g_theta.sum(axis=1) - top) / (size - k)
    else:
        high, low = jax.lax.top_k(g_theta, k + 1)[0][:, -2:].T
    return jnp.maximum(low + q * (high - low), 0)


class Letters(Hierarchy):
    def __init__(self, problem: Problem, loops: bool = False) -> None:
        super().__init__(problem, loops)
        links, k = problem.links, problem.constants["k"]
        real = problem.inputs.dtype.type
        clamped = np.clip(problem.inputs, 0, 0.95)
        patches = clamped[:, links["input>v1"].senders]
        self.data = {
            **ink_of((patches * (patches > 0.1)).reshape(len(patches), -1)),
            "patches": patches,
            "share": real(np.maximum((clamped >= 0.5).sum(axis=1), 1) / clamped.shape[1]),
            "mean": clamped.mean(axis=1),
            "target": np.clip(problem.targets, 0, 0.95),
        }
        self.expected = {x: k[x] * POOLS[x] / problem.weights[x].size for x in LAYERS}
        fan_in = {
            n: np.bincount(x.receivers.ravel()) * x.senders.shape[1] for n, x in links.items()
        }
        self.scale = {}
        for layer in LAYERS:
            heard = [name for name, link in links.items() if link.receiver == layer]
            self.scale[layer] = real(1 / sum(fan_in[name] for name in heard))
            for name in heard:
                share = links[name].gain / sum(links[each].gain for each in heard)
                expected = self.expected.get(links[name].sender, 1)
                self.scale[name] = real(share / expected / fan_in[name])

    def pack(self, weights: Arrays) -> Tree:
        """A problem holds effective weights, and learning acts on those behind them."""
        behind = {n: learning(w.astype(float)) for n, w in weights.items() if ">" in n}
        return super().pack(weights | {n: w.astype(weights[n].dtype) for n, w in behind.items()})

    def result(self) -> Arrays:
        return {n: effective(w) if ">" in n else w for n, w in super().result().items()}

    def firing(self, above: Array) -> Array:
        low, high, samples = self.problem.constants["smoothed_xx1"]
        place = jnp.clip((above - low) * ((len(samples) - 1) / (high - low)), 0, len(samples) - 1)
        whole = place.astype(jnp.int32)
        below, slope = (
            jnp.asarray(table, above.dtype).at[whole].get(mode="promise_in_bounds")
            for table in (samples, np.diff(samples, append=samples[-1]))
        )
        return below + (place - whole) * slope

    def phase(self, weights: Tree, bias: Tree, steady: Tree) -> tuple[Tree, Array]:
        """Settle, from rest, the layers that have a `steady` input."""
        c, free = self.problem.constants, [x for x in LAYERS if x in steady]
        live = [n for n in self.inner if n.split(">")[0] in free and n.split(">")[1] in free]

        def step(carried: Any) -> Any:
            layers, net, changes, _, steps = carried
            for name in live:
                net[name.split(">")[1]] += self.scale[name] * send(
                    name, weights, changes, sparse_dot if self.loops else jnp.dot
                )
            stepped = {x: self.integrate(x, net[x], bias[x], *layers[x]) for x in free}
            changes = {x: stepped[x][0][-1] - layers[x][-1] for x in free}
            residual = jnp.stack([stepped[x][1] for x in free]).max()
            return {x: stepped[x][0] for x in free}, net, changes, residual, steps + 1

        def running(carried: Any) -> Any:
            *_, residual, steps = carried
            return ((residual >= c["tolerance"]) | (steps < c["min_steps"])) & (
                steps < c["max_steps"]
            )

        rest = {x: tuple(jnp.zeros_like(bias[x]) + v for v in (0, c["E_l"], 0, 0)) for x in free}
        start = rest, steady, {x: rest[x][-1] for x in free}, jnp.inf, 0
        layers, *_, steps = jax.lax.while_loop(running, step, start)
        return {x: layers[x][2] for x in free}, steps

    def integrate(self, layer: str, net: Array, bias: Array, *state: Array) -> tuple[Any, Array]:
        """A layer's next state, and its residual."""
        c, (g_e, v, act, sent) = self.problem.constants, state
        g_e += c["dt"] / c["tau_e"] * (net - g_e)
        excited = (g_e - bias) * (c["E_e"] - c["theta"]) + c["g_l"] * (c["E_l"] - c["theta"])
        g_theta = (excited / (c["theta"] - c["E_i"])).reshape(POOLS[layer], -1)
        g_i = inhibition(g_theta, c["k"][layer], c["q"][layer], averages=layer != "output")
        g_i = jnp.repeat(g_i, g_theta.shape[1])
        current = g_e * (c["E_e"] - v) + c["g_l"] * (c["E_l"] - v) + g_i * (c["E_i"] - v)
        v = jnp.clip(v + c["dt"] * jnp.clip(current / c["tau"], -0.025, 0.025), 0, 1)
        firing = self.firing(v - c["theta"])
        sent = jnp.where(firing > 0.1, jnp.where(abs(firing - sent) > 0.005, firing, sent), 0)
        residual = abs(jnp.where(firing.mean() <= 0.01, current, firing - act)).max()
        return (g_e, v, firing, sent), residual

    def learned(self, name: str, w: Array, expected: Any, alive: Array, *ends: Array) -> Array:
        """`ends` are the senders and receivers of the plus phase, then those of the minus."""
        link, (x, y, x_minus, y_minus) = self.problem.links[name], ends
        x, x_minus, alive = x[..., None], x_minus[..., None], alive[..., None]
        y, y_minus = y[..., None, :], y_minus[..., None, :]
        rate = link.rate * ((y > 0.01) | (y_minus > 0.01))
        chl = x * y - x_minus * y_minus
        cpca = y * (0.5 / (0.5 + 0.4 * (expected - 0.5)) * x - w)
        change = link.hebb * cpca + (1 - link.hebb) * chl * jnp.where(chl > 0, 1 - w, w)
        return jnp.clip(w + alive * rate * change, 0, 1)

    def advance(self, state: Tree, data: Tree, index: Array) -> tuple[Tree, Array]:
        w, now = dict(state), {name: values[index] for name, values in data.items()}
        weights = {name: [effective(block) for block in w[name]] for name in self.inner}
        drive = self.input_drive(w["input>v1"], now, effective)
        bias = {x: w[x] * self.scale[x] for x in LAYERS}
        steady = bias | {"v1": bias["v1"] + self.scale["input>v1"] / now["share"] * drive}
        minus, minus_steps = self.phase(weights, bias, steady)
        target = now["target"]
        taught = send("output>v4", weights, {"output": target * (target > 0.1)})
        steady["v4"] += self.scale["output>v4"] * taught
        plus, plus_steps = self.phase(weights, bias, {x: steady[x] for x in LAYERS[:-1]})
        plus["output"] = target

        pools = {x: plus[x].reshape(POOLS[x], -1) for x in LAYERS}
        alive = {x: jnp.repeat(p.mean(axis=1) >= 0.001, p.shape[1]) * 1.0 for x, p in pools.items()}
        for name in self.inner:
            ends = [side(name, phase) for phase in (plus, minus) for side in (senders, receivers)]
            expected = self.expected[name.split(">")[0]]
            w[name] = [
                self.learned(name, block, expected, *rest)
                for block, *rest in zip(w[name], senders(name, alive), *ends, strict=True)
            ]
        x, y, y_minus = now["patches"], pools["v1"], minus["v1"].reshape(9, -1)
        first = w["input>v1"].reshape(9, -1, 64)
        first = self.learned(
            "input>v1", first, now["share"], now["mean"] >= 0.001, x, y, x, y_minus
        )
        w["input>v1"] = first.reshape(-1, 64)
        for layer in LAYERS:
            change = plus[layer] - minus[layer]
            w[layer] += self.problem.links["input>v1"].rate * change * (abs(change) >= 0.1)
        return w, minus_steps + plus_steps
