"""A mechanism that is added to `bionet.model` needs no edit anywhere else."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from networks import all_weights, chain

import bionet
from bionet.model.base.layers import Inhibition
from bionet.model.base.learning import Rule
from bionet.model.inhibition import INHIBITIONS
from bionet.model.mechanism import Variable, lines
from bionet.model.plasticity import RULES

ADDITIONS = """
import numpy as np
import pytest

from bionet.model.base.layers import Inhibition
from bionet.model.inhibition import INHIBITIONS
from bionet.model.mechanism import Variable
from bionet.model.base.learning import Rule
from bionet.model.plasticity import RULES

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


def trained(graph):
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.train({"input": np.eye(3), "output": np.eye(3)}, epochs=2)
    return sim


def test_a_rule_may_use_names_that_the_optimiser_uses_too(monkeypatch):
    found = []
    for average, step in (("average", "step"), ("rate", "change"), ("share", "scheduled")):
        text = f"{step} = pre_plus * post_plus\n{average} = {average} / 2 + mean({step})"
        rule = Rule(
            f"pre_plus * (post_plus - {average})",
            source="a test",
            variables={average: Variable("receiver", "run")},
            statements={"learning": text},
        )
        monkeypatch.setitem(RULES, "chl", rule)
        sim = trained(chain(3, 3, edge={"rule": "chl"}))
        found.append([all_weights(sim), sim.variable("input", "output", average)])
    np.testing.assert_equal(found[1:], found[:1] * 2)


def test_an_inhibitions_temporary_leaves_the_units_variable_of_that_name_alone(monkeypatch):
    found = []
    for name in ("level", "V"):
        text = f"{name} = max(g_e) / 2\ng_i = {name}"
        monkeypatch.setitem(INHIBITIONS, "fffb", Inhibition(statements={"inhibition": text}))
        graph = chain(3, 3)
        graph.nodes["output"].update(unit="point_neuron", inhibition="fffb")
        found.append(all_weights(trained(graph)))
    np.testing.assert_equal(*found)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: Rule("w", "", statements={"trial_end": "x = 1"}), "periodic, not 'trial_end'"),
        (lambda: Rule("w", "", variables={"x": Variable("unit", "run")}), "`per` of x must be"),
        (lambda: Rule("w", "", variables={"x": Variable("sender")}), "trial, run, not 'step'"),
        (lambda: Inhibition(statements={"inhibit": "g_i = 1"}), "a moment must be one of"),
        (lambda: lines("x = a\n    + b"), "not a whole statement"),
        (lambda: lines("x += a"), "not a whole statement"),
    ],
)
def test_a_declaration_that_would_be_passed_over_is_refused(declare, message):
    with pytest.raises(ValueError, match=message):
        declare()
