"""A mechanism that is added to `bionet.model` needs no edit anywhere else."""

import subprocess
import sys
from pathlib import Path

ADDITIONS = """
import numpy as np
import pytest

from bionet.model.inhibition import INHIBITIONS, Inhibition
from bionet.model.mechanism import Variable
from bionet.model.plasticity import RULES, Rule

RULES["covariance"] = Rule(
    "share * pre_plus * (post_g_e - average)",
    source="a test",
    bias="0",
    error_driven=False,
    parameters={"rate": 0.5, "share": 1.0},
    variables={"average": Variable("receiver", "run", start="rate")},
    statements={"learning": "average = average + rate * (post_plus - average)"},
)
INHIBITIONS["peak"] = Inhibition(
    parameters={"portion": 0.5, "gain": 1.0},
    bounds={"portion": {"le": 1}, "gain": {"le": 2}},
    statements={"inhibition": "level = gain * portion * max(g_e)\\ng_i = level"},
)

import bionet
from bionet.topology.json_schema import json_schema
from networks import chain

graph = chain(3, 2, edge={"rule": "covariance"})
equations = "g_e = 2 * net\\ndact/dt = (g_e - g_i - act) / tau"
graph.nodes["output"].update(unit=bionet.Unit(equations, params={"tau": 1}), inhibition="peak")
settings = {"edges.input.output.rule.rate": 0.25, "nodes.output.inhibition.portion": 0.1}
sim = bionet.Simulation(bionet.with_settings(graph, settings), 1, "compiled")
x, t, w = np.array([1, 0, 0.5]), np.array([0.0, 1]), sim.weights("input", "output")
g_e = 2 * x @ w
assert sim.learn({"input": x, "output": t})["minus"]["output"] == pytest.approx(g_e - max(g_e) / 10)
average = 0.25 + 0.25 * (t - 0.25)
assert sim.weights("input", "output") == pytest.approx(w + 0.1 * np.outer(x, g_e - average))

assert "portion" in json_schema()["$defs"]["InhibitionSettings"]["properties"]
for key, value, message in [("portoin", 1, "Did you mean 'portion'"), ("gain", 3, "at most 2")]:
    with pytest.raises(bionet.TopologyError, match=message):
        bionet.Simulation(bionet.with_settings(graph, {f"nodes.output.inhibition.{key}": value}))
"""


def test_a_new_rule_and_a_new_inhibition_have_their_parameters_as_keys():
    # In a process of its own, since the schema reads the declarations when it is imported.
    script = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})\n{ADDITIONS}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
