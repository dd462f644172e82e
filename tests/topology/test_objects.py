"""`bionet.Rule`, `Unit` and `Protocol` stand for the mappings of a graph file."""

import copy
import doctest
import pickle

import networkx as nx
import numpy as np
import pytest
from networks import chain

import bionet
from bionet.topology import objects, to_node_link

DATA = {"input": np.eye(3), "output": np.eye(3)[:, :2]}
RULE = bionet.Rule(
    "pre_minus * a_sum",
    params={"half_life": 0.5},
    variables={  # not in alphabetical order, which would give another result
        "z_error": {"per": "receiver", "update": "post_plus - post_minus"},
        "a_sum": {"per": "receiver", "start": 1e-5, "update": "half_life * a_sum + z_error"},
    },
)
UNIT = bionet.Unit(
    "dact/dt = (tanh(net + side) - act - slow) / tau\ndslow/dt = (act - slow) / (2 * tau)",
    params={"tau": 2},
    range=(-1, 1),
    inputs=("side",),
    variables={"slow": {}, "peak": {"per": "layer", "update": "max(act)"}},
)
PROTOCOL = bionet.Protocol(
    {"guess": {}, "aided": {"nudge": "beta", "start": "guess"}},
    forward={"minus": "guess", "plus": "aided"},
    params={"beta": 0.5},
)
OWN = {"learning.rule": RULE, "learning.protocol": PROTOCOL, "nodes.output.unit": UNIT}


def own():
    graph = chain(3, 2, learning={"rule": RULE, "protocol": PROTOCOL}, training={"epochs": 3})
    graph.nodes["output"]["unit"] = UNIT
    return graph


def trained(graph, **options):
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.train(DATA, **options)
    return sim.weights("input", "output")


@pytest.mark.parametrize("suffix", ["yaml", "json", "graphml", "gml"])
def test_they_are_written_to_every_format(tmp_path, suffix):
    bionet.write_topology(own(), tmp_path / f"own.{suffix}")
    read = bionet.read_topology(tmp_path / f"own.{suffix}")
    assert read.graph["learning"]["rule"] == RULE and read.nodes["output"]["unit"] == UNIT
    assert (trained(read) == trained(own())).all()


def test_they_are_recorded_copied_and_pickled(tmp_path):
    weights = trained(own(), record=tmp_path / "run.h5")
    with bionet.open_recording(tmp_path / "run.h5") as recorded:
        assert recorded.graph.graph["learning"]["rule"] == RULE
        assert (trained(recorded.graph) == weights).all()
    assert pickle.loads(pickle.dumps(RULE)) == copy.deepcopy(RULE) == RULE


def test_they_are_values_of_settings_sweeps_and_events():
    plain = chain(3, 2, training={"epochs": 3})
    assert to_node_link(bionet.with_settings(plain, OWN)) == to_node_link(own())
    vary = {"learning.rule": ["generec", RULE], "nodes.output.unit": ["tanh", UNIT]}
    errors = bionet.sweep(plain, 1, vary=vary, data=DATA, seed=1, cores=1).column("train_rmse")
    alone = bionet.with_settings(plain, {key: values[1] for key, values in vary.items()})
    assert len({*errors}) == 4
    assert errors[3] == bionet.Simulation(alone, 1, "compiled").train(DATA)["train"]["rmse"]
    plain.graph["events"] = [{"at": {"epoch": 0}, "set": {"learning.rule": RULE}}]
    with_event = trained(plain)
    plain.graph.update(events=[], learning={"rule": RULE})
    assert (with_event == trained(plain)).all()


def test_a_graphs_params_change_theirs():
    settings = {"learning.params.beta": 0.25, "nodes.output.params.tau": 4}
    plan = bionet.plan.build_plan(bionet.with_settings(own(), settings))
    assert plan.phases[1].nudge == 0.25 and plan.layer("output").written_parameters == {"tau": 4}


def test_a_wrong_key_is_refused_at_once():
    with pytest.raises(bionet.TopologyError, match=r"Rule\.variables\.x\.updat: .*'update'"):
        bionet.Rule("x", variables={"x": {"per": "sender", "updat": "x"}})


def test_another_programs_attribute_is_not_taken_for_a_misspelt_carries():
    graph = nx.DiGraph([("a", "b", {"carrier": "KLM", "intro": 1990})])
    assert bionet.plan.build_plan(graph).projections[0].is_plain


def test_the_examples_in_their_docstrings():
    assert doctest.testmod(objects) == (0, 4)
