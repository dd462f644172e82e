"""The hierarchy in Brian2 the usual way: `Synapses`, summed variables and Cython.

A whole run is one `run()`, steered by a network operation, and its start-up is not counted.
Brian2 sums every summed variable at every step. The `tuned` form reaches into its private
attributes, to sum the clamped input's drive only once a trial.
"""

import os
import time
from collections.abc import Iterator

import brian2 as b2
import numpy as np

from benchmarks.problem import Arrays, Problem, Program

UNIT = """
dact/dt = free * (1 / (1 + exp(-(bias + up + down))) - act) / tau : 1
bias : 1
up : 1
down : 1
minus : 1
free : 1 (shared)
"""
CHL = "w += rate * (act_pre * act_post - minus_pre * minus_post)"


class Hierarchy(Program):
    def __init__(self, problem: Problem, tuned: bool = False) -> None:
        super().__init__(problem)
        b2.prefs.codegen.target = "cython"
        b2.prefs.codegen.runtime.cython.cache_dir = f"{os.environ['PEER_CACHE']}/brian2"
        b2.prefs.core.default_float_dtype = np.float32
        b2.defaultclock.dt = problem.constants["dt"] * b2.ms
        # Brian2 prepares what is on this clock, and leaves the running of it to `trials`.
        on_demand = b2.Clock(1e6 * b2.second)
        self.layers = {
            name: b2.NeuronGroup(problem.weights[name].size, UNIT, method="euler", name=name)
            for name in ("v1", "v2", "v4", "output")
        }
        self.retina = b2.NeuronGroup(problem.inputs.shape[1], "act : 1\nminus : 1", name="retina")
        groups = {"input": self.retina, **self.layers}
        self.synapses, self.rules = {}, []
        for name, link in problem.links.items():
            upward = list(groups).index(link.sender) < list(groups).index(link.receiver)
            synapses = self.synapses[name] = b2.Synapses(
                groups[link.sender],
                groups[link.receiver],
                f"w : 1\n{'up' if upward else 'down'}_post = w * act_pre : 1 (summed)",
                name=name.replace(">", "_to_"),
            )
            i, j = np.broadcast_arrays(link.senders[:, :, None], link.receivers[:, None, :])
            synapses.connect(i=i.ravel(), j=j.ravel())
            self.rules.append(synapses.run_regularly(CHL, clock=on_demand))
        self.drive = self.synapses["input>v1"].summed_updaters["up_post"]
        self.tuned = tuned
        if tuned:
            self.drive._clock = on_demand
        steer = b2.NetworkOperation(lambda: next(self.script, None), when="end")
        self.network = b2.Network(*groups.values(), *self.synapses.values(), steer)

    def reset(self) -> None:
        for name, synapses in self.synapses.items():
            synapses.w = self.problem.weights[name].ravel()
        for name, layer in self.layers.items():
            layer.bias, layer.act, layer.minus, layer.free = self.problem.weights[name], 0, 0, 1

    def trials(self, count: int) -> Iterator[None]:
        """Goes on after each of Brian2's steps."""
        problem, c = self.problem, self.problem.constants
        act, minus, bias, free = (
            [layer.variables[name].get_value() for layer in self.layers.values()]
            for name in ("act", "minus", "bias", "free")
        )
        seen = [self.retina.variables[name].get_value() for name in ("act", "minus")]
        rate, least_move = problem.links["input>v1"].rate, c["tolerance"] * c["dt"] / c["tau"]

        def settle() -> Iterator[None]:
            now = np.concatenate(act)
            for _ in range(c["max_steps"]):
                yield
                self.steps += 1
                before, now = now, np.concatenate(act)
                if np.abs(now - before).max() < least_move:
                    return

        self.steps, started = 0, time.perf_counter()
        for pattern, target in zip(problem.inputs[:count], problem.targets, strict=False):
            seen[0][:] = seen[1][:] = pattern
            if self.tuned:
                self.drive.run()
            for values in act:
                values[:] = 0
            free[-1][:] = 1
            yield from settle()
            for kept, values in zip(minus, act, strict=True):
                kept[:], values[:] = values, 0
            act[-1][:], free[-1][:] = target, 0
            yield from settle()
            for rule in self.rules:
                rule.run()
            for biases, plus, kept in zip(bias, act, minus, strict=True):
                biases += rate * (plus - kept)
        self.seconds = time.perf_counter() - started
        self.network.stop()

    def run(self, count: int) -> None:
        self.script = self.trials(count)
        tau, rate = self.problem.constants["tau"] * b2.ms, self.problem.links["input>v1"].rate
        self.network.run(1e4 * b2.second, namespace={"tau": tau, "rate": rate})

    def result(self) -> Arrays:
        weights = {name: np.array(synapses.w) for name, synapses in self.synapses.items()}
        return weights | {name: np.array(layer.bias) for name, layer in self.layers.items()}
