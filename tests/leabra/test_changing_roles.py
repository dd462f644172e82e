"""Roles and rates that change from trial to trial, beside emergent's own Leabra."""

import numpy as np
import pytest
from leabra.cycles import Cycles
from networks import graph_of

from bionet import Simulation

TYPES = {"input": "Input", "output": "Target", "hidden": "Compare"}
KINDS = [
    {"roles": {"A": "input", "B": "output", "C": "output"}},
    {"roles": {"A": "output", "B": "input", "C": "output"}},
    {"roles": {"A": "hidden", "B": "output", "C": "input"}, "rate": 0.5},
    {"roles": {"A": "input", "B": "input", "C": "hidden"}, "rate": 0},
]


@pytest.mark.parametrize("decay", [1, 0])
def test_activity_and_weights_agree(decay, go, engine):
    nodes = {name: {"shape": 5, "role": role} for name, role in KINDS[0]["roles"].items()}
    edges = [("A", "H"), ("H", "B"), ("H", "C")]
    graph = graph_of(
        nodes | {"H": {"shape": 8}},
        edges,
        node_defaults={"unit": "leabra", "params": {"decay": decay, "send_change": 0}},
        edge_defaults={"feedback": "free", "rule": {"kind": "xcal", "balance": 1}},
        training={"trials": [{**kind, "chance": "equal"} for kind in KINDS]},
    )
    sim, random = Simulation(graph, 1, engine), np.random.default_rng(0)
    cycles, first = Cycles(sim, "act"), sim.engine.weights()
    with go(sim.plan, first) as theirs:
        for number in [*range(4), *random.integers(4, size=16).tolist()]:
            for name, role in KINDS[number]["roles"].items():
                theirs.ask("type", Layer=name, Type=TYPES[role])
            rate = {"Path.Learn.Lrate": str(0.04 * KINDS[number].get("rate", 1))}
            theirs.ask("params", Params=[{"Sel": "Path", "Values": rate}])
            pattern = {name: np.eye(5)[random.integers(5)] for name in nodes}
            wanted = theirs.trial(pattern, ["Act"])
            for (name, _), values in cycles.learn(pattern, kind=number).items():
                np.testing.assert_allclose(values, wanted[name, "Act"], atol=1e-4)
        for key, values in theirs.weights().items():
            np.testing.assert_allclose(sim.engine.weights()[key][0], values, atol=1e-4)
            assert abs(values - first[key][0]).max() > 0.002  # far beyond the tolerance
