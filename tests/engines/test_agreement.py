"""The two engines, a dense NumPy network and the vector lanes all give the same results."""

import networkx as nx
import numpy as np
import pytest
from networks import all_weights, graph_of, logistic

import bionet
from bionet.data import Patterns
from bionet.engines.compiled import storage
from bionet.engines.compiled.ensemble import Ensemble
from bionet.plan import build_plan, initial_weights
from bionet.scheduler.stopping import Goal
from bionet.topology import with_settings


def random_topology(seed):
    """Two inputs and two outputs; windows, random, one-to-one, skip and lateral edges."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    def back():
        return {"feedback": pick("tied", "free", "fixed"), "feedback_gain": pick(0.3, 1)}

    pool, width = int(rng.integers(1, 6)), int(rng.integers(3, 40))
    nodes = {
        "eye": {"shape": [7, 9], "role": "input"},
        "ear": {"shape": width, "role": "input"},
        "low": {"shape": [4, 2 * pool], "pools": [2, 2], "params": {"tau": pick(2, 4)}},
        "high": {"shape": width, "unit": pick("logistic", "tanh")},
        "what": {"shape": 3, "role": "output"},
        "where": {"shape": [2, 2], "pools": [1, 2], "role": "output"},
    }
    edges = [
        ("eye", "low", {"connect": {"window": [5, 6], "stride": [2, 3]}}),
        ("ear", "high", {"connect": "one_to_one"}),
        ("low", "high", {"connect": pick("full", {"probability": 0.5}), **back()}),
        ("high", "what", back()),
        (
            "low",
            "where",
            {
                "connect": {"window": [4, pool + 1 - (pool == 1)], "stride": [1, max(pool - 1, 1)]},
                **back(),
            },
        ),
        ("eye", "what", {"connect": {"probability": 0.3}, "gain": 0.5}),
        ("high", "high", {"connect": pick("full", {"probability": 0.4}), "gain": 0.3}),
    ]
    return graph_of(
        nodes,
        edges,
        settling={
            "method": pick("euler", "exponential_euler", "iterate"),
            "tolerance": 1e-6,
            "order": pick("synchronous", "layered"),
        },
        learning={
            "rule": pick("generec", "midpoint", "symmetric", "chl"),
            "hebb": pick(0, 0.05),
            "momentum": pick(0, 0.5),
        },
    )


def random_pattern(sim, rng):
    return {x.name: rng.random(x.size) * (rng.random(x.size) < 0.6) for x in sim.plan.visible}


def assert_engines_agree(graph, seed):
    sims = [bionet.Simulation(graph, seed, engine) for engine in ("brian2", "compiled")]
    start, rng = all_weights(sims[0]), np.random.default_rng(seed)
    for _ in range(20):
        pattern = random_pattern(sims[0], rng)
        ours, theirs = (sim.learn(pattern) for sim in sims)
        for phase, state in ours.items():
            assert (state.steps, state.settled) == (theirs[phase].steps, theirs[phase].settled)
            for layer in state:
                assert np.abs(state[layer] - theirs[phase][layer]).max() < 1e-9
    ours, theirs = map(all_weights, sims)
    assert max(np.abs(ours[key] - theirs[key]).max() for key in ours) < 1e-9
    assert max(np.abs(ours[key] - start[key]).max() for key in ours) > 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_engines_agree_on_random_topologies(seed):
    assert_engines_agree(random_topology(seed), seed)


def test_engines_agree_on_the_letters_network():
    graph = with_settings(bionet.read_topology("letters"), {"precision": "float64"})
    assert_engines_agree(graph, 1)


@pytest.mark.parametrize("seed", range(4))
def test_blocks_settle_and_learn_as_dense_matrices_would(seed):
    graph = random_topology(seed)
    sim = bionet.Simulation(graph, seed, "compiled")
    start = all_weights(sim)
    phases = sim.learn(random_pattern(sim, np.random.default_rng(seed)))
    minus, plus = ({k: v.ravel() for k, v in phases[p].items()} for p in ("minus", "plus"))
    for name in ("low", "high", "what", "where"):
        heard = [p for p in sim.plan.projections if p.receiver.name == name]
        net = sum(p.gain * minus[p.sender.name] @ start[p.sender.name, name] for p in heard)
        f = np.tanh if graph.nodes[name].get("unit") == "tanh" else logistic
        assert minus[name] == pytest.approx(f(net), abs=1e-5)
    hebb = graph.graph["learning"]["hebb"]
    for a, b in (("eye", "low"), ("ear", "high"), ("eye", "what")):
        # With the sender clamped, all four error-driven rules are the same.
        w = start[a, b]
        change = (1 - hebb) * np.outer(plus[a], plus[b] - minus[b]) + hebb * plus[b] * (
            plus[a][:, None] - w
        )
        assert sim.weights(a, b) == pytest.approx(w + 0.1 * change * (w != 0), abs=1e-14)
    assert not sim.weights("high", "high").diagonal().any()


def test_a_tests_totals_do_not_depend_on_the_cores():
    sim = bionet.Simulation(bionet.read_topology("hierarchy"), 1, "compiled")
    patterns, totals = sim.load_data().splits["novel"], []
    for sim.engine.cores in (1, 3):
        totals.append(sim.engine.test(patterns))
    answers = sim.predict(patterns)["output"]
    for k in (0, 211, len(patterns) - 1):
        assert (answers[k] == sim.settle({"input": patterns.arrays["input"][k]})["output"]).all()
    assert (totals[0] == totals[1]).all()
    assert totals[0][4] == pytest.approx(
        ((answers - patterns.arrays["output"]) ** 2).sum(), rel=1e-5
    )


def test_the_order_of_nodes_and_edges_does_not_change_the_weights():
    graph = random_topology(0)
    turned = nx.DiGraph(**graph.graph)
    turned.add_nodes_from(reversed(list(graph.nodes(data=True))))
    turned.add_edges_from(reversed(list(graph.edges(data=True))))
    ours, theirs = (
        {
            (p.sender.name, p.receiver.name): initial_weights(plan, 0)[p.key]
            for p in plan.projections
        }
        for plan in (build_plan(graph, 5), build_plan(turned, 5))
    )
    assert all((ours[ends] == theirs[ends]).all() for ends in ours)


EVERY_OPTION = {
    "nodes.hidden.shape": 5,
    "nodes.hidden.dropout": 0.2,
    "settling": {"method": "iterate", "max_steps": 6, "tolerance": 1e-3},
    "learning.protocol": "bigenerec",
    "learning.momentum": 0.3,
    "learning.noise": 0.01,
    "learning.follow_error": True,
    "learning.schedule": {"epochs": [0, 20], "factors": [1, 0.1], "shape": "linear"},
    "edge_defaults.feedback": "tied",
    "training.batch": 5,
    "precision": "float32",
}


@pytest.mark.parametrize(("name", "settings"), [("encoder", {}), ("encoder-bal", EVERY_OPTION)])
def test_a_network_in_a_lane_gets_the_same_bits_as_alone(name, settings):
    graph = with_settings(bionet.read_topology(name), {**settings, "training.stop": "never"})
    rng = np.random.default_rng(0)
    arrays = {"input": rng.random((11, 4)), "output": np.eye(4)[rng.integers(4, size=11)]}
    plan, replicates = build_plan(graph, seed=7), np.arange(21)
    ensemble = Ensemble(plan)
    networks = ensemble.start(replicates, initial_weights(plan, replicates))
    for until in (3, 25):
        ensemble.train(networks, Patterns(arrays, ""), until, 25, Goal())
    for replicate in (0, 9, 20):
        alone = bionet.Simulation(graph, 7, "compiled", replicate=replicate)
        result = alone.train(arrays, epochs=25)
        assert result.unsettled == networks["unsettled"][replicate]
        for key, values in alone.engine.weights().items():
            assert (values == ensemble.weights(networks)[key][replicate]).all()


@pytest.mark.parametrize("learning", [{"hebb": 0.1}, {"momentum": 0.5, "noise": 0.01}])
def test_many_listed_connections_stored_as_a_matrix_act_as_the_list_does(learning, monkeypatch):
    nodes = {
        "input": {"shape": 90, "role": "input"},
        "hidden": {"shape": [8, 10], "pools": [2, 2]},
        "output": {"shape": 70, "role": "output"},
    }
    some = {"connect": {"probability": 0.4}}
    edges = [
        ("input", "hidden", some),
        ("hidden", "hidden", some),
        ("hidden", "output", {**some, "feedback": "tied"}),
    ]
    found = []
    for density, kind in ((0.1, storage.Tiles), (2, storage.Lists)):
        monkeypatch.setattr(storage, "LEAST_DENSITY", density)
        sim = bionet.Simulation(graph_of(nodes, edges, learning=learning), 1, "compiled")
        assert {type(x) for x in sim.engine.layout.storage.values()} == {kind}
        rng = np.random.default_rng(0)
        for _ in range(5):
            state = sim.learn(random_pattern(sim, rng))["minus"]
        found.append([*all_weights(sim).values(), state["output"]])
    for ours, theirs in zip(*found, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-10)
