"""Any networkx graph runs as a network of single units, under its own node names."""

import networkx as nx
import numpy as np
import pytest
from networks import chain, logistic
from scipy.integrate import quad
from scipy.special import logit

import bionet
from bionet.plan import build_plan


def club(**settings):
    """Zachary's karate club, with its attribute `club` and its weights from 1 to 7."""
    graph = nx.karate_club_graph()
    graph.graph.update(edge_defaults={"gain": 0.05}, settling={"tolerance": 1e-12}, **settings)
    graph.nodes[0]["role"], graph.nodes[1]["role"] = "input", "input"
    graph.nodes[33]["role"] = "output"
    graph.nodes[5].update(bias={"init": -1}, params={"tau": 8})
    return graph


def test_an_undirected_graph_settles_to_its_fixed_point_and_learns_by_chl(engine):
    graph = club(learning={"rule": "chl", "rate": 0.5})
    sim, w = bionet.Simulation(graph, 1, engine), nx.to_numpy_array(graph)
    assert [layer.size for layer in sim.plan.layers] == [2, 31, 1]
    state = sim.settle({0: 1, 1: 0.25})
    a = np.array([state[node] for node in graph])
    assert set(state) == set(graph) and list(a[:2]) == [1, 0.25]
    assert a[2:] == pytest.approx(logistic(0.05 * a @ w - np.eye(34)[5])[2:], abs=1e-10)
    minus, plus = sim.learn({0: 1, 1: 0.25, 33: 0}).values()
    for u, v in graph.edges:
        expected = w[u, v] + 0.5 * (plus[u] * plus[v] - minus[u] * minus[v])
        assert sim.weights(u, v) == sim.weights(v, u) == pytest.approx(expected, abs=1e-12)
    assert sim.bias(5) == pytest.approx(-1 + 0.5 * (plus[5] - minus[5]))
    sim.set_weights(3, 2, 9)
    sim.set_bias(3, 4)
    assert (sim.weights(2, 3), sim.bias(3), sim.bias(2) != 4) == (9, 4, True)


def test_names_hold_in_data_events_callbacks_and_the_recording(tmp_path):
    graph = club(learning={"rule": "chl", "rate": 0.5}, record={"features": ["free_energy"]})
    graph = nx.relabel_nodes(graph, {0: "left", 1: "right", 2: (2, "b"), 33: "answer"})
    sim, seen = bionet.Simulation(graph, 1, "compiled"), []
    sim.on("trial_ended", lambda e: seen.append((e["left"], e["answer"])))
    (tmp_path / "d.csv").write_text("answer,right,left\n0,0,1\n1,1,0\n")
    data = {"right": [0, 1], "left": [1, 0], "answer": [0, 1]}
    assert sim.load_data(data).fingerprint == sim.load_data(tmp_path / "d.csv").fingerprint
    sim.train(data, epochs=2, record=tmp_path / "run.h5")
    assert set(seen[:2]) == {(1, 0), (0, 1)}
    states = [sim.settle({"left": x, "right": 1 - x}) for x in (1, 0)]
    assert list(sim.predict(data)[2, "b"]) == [state[2, "b"] for state in states]
    with bionet.open_recording(tmp_path / "run.h5") as run:
        kept = run.activity((2, "b"), "minus", epoch="last", learning=False)
        assert list(kept) == [state[2, "b"] for state in states] and kept.node == "(2, 'b')"
        assert run.weights("answer", 32) == sim.weights(32, "answer") != 5
        assert run.bias(5) == sim.bias(5)
        mean = np.mean([sim.free_energy(state) for state in states])
        assert run.epochs.free_energy.iloc[-1] == pytest.approx(mean)
        again = bionet.Simulation.from_recording(run)
    assert again.settle({"left": 1, "right": 0})[2, "b"] == states[0][2, "b"]

    sim.do(lesion=(2, "b"))
    sim.do(clamp={"nodes": [7, "answer", 4], "value": [0.1, 0.2, 0.3]})
    sim.do(lesion={"sender": 32, "layer": 31})
    state = sim.settle({"left": 1, 9: 0.75})
    assert [state[x] for x in ((2, "b"), 7, "answer", 4, 9)] == [0, 0.1, 0.2, 0.3, 0.75]
    assert sim.weights(31, 32) == 0 != sim.weights(31, "answer")


def test_a_layered_network_expands_to_units_that_settle_alike():
    graph = chain(4, 6, 4, edge={"feedback": "tied", "feedback_gain": 0.2}, first={})
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.train("encoder", epochs=3)
    units = bionet.to_unit_graph(sim)
    assert (len(units), len(units.edges)) == (14, 72)
    assert units.edges[("h1", 2), ("output", 3)]["weight"] == sim.weights("h1", "output")[2, 3]
    state = bionet.Simulation(units, 5, "compiled").settle({"input": [0, 1, 0, 0]})
    expected = sim.settle({"input": [0, 1, 0, 0]})["output"]
    assert [state["output", k] for k in range(4)] == pytest.approx(expected, abs=1e-12)


def test_directed_cycles_and_unlike_edges_keep_their_own_settings():
    graph = nx.gnp_random_graph(12, 0.3, seed=2, directed=True)
    graph.nodes[0]["role"], graph.nodes[4]["unit"] = "input", "tanh"
    for number, (*_, given) in enumerate(graph.edges.data()):
        given.update(weight=number + 1, colour="red", gain=1 + (number % 7 == 0))
    expanded = bionet.to_unit_graph(graph)
    for key in ("weight", "gain"):
        assert nx.get_edge_attributes(expanded, key) == nx.get_edge_attributes(graph, key)
    assert expanded.nodes[4]["unit"] == "tanh" != expanded.nodes[5]["unit"]


def test_backpropagation_gets_a_group_for_each_depth():
    graph = nx.DiGraph([(0, 1), (0, 2), (1, 3), (2, 3), (3, 4)], learning={"protocol": "backprop"})
    graph.nodes[0]["role"], graph.nodes[4]["role"] = "input", "output"
    assert [x.nodes for x in build_plan(graph).layers] == [(0,), (1, 2), (3,), (4,)]
    graph.add_edge(3, 1)
    with pytest.raises(bionet.TopologyError, match="make a loop"):
        build_plan(graph)


def test_undirected_layers_are_tied_from_the_input_upward():
    graph = nx.Graph([("top", "middle"), ("middle", "low")], node_defaults={"shape": 2})
    graph.nodes["low"]["role"] = "input"
    plan = build_plan(graph)
    assert all(p.tied for p in plan.projections)
    assert plan.projection("top", "middle").direction == "feedback"


def test_energies_match_their_formulas():
    sim = bionet.Simulation(graph := club(learning={"rule": "chl", "rate": 0.5}), 1, "compiled")
    state = sim.settle({0: 1, 1: 0.25}, trace=True)
    a = np.array([state[node] for node in graph])
    expected = -0.05 * a @ nx.to_numpy_array(graph) @ a / 2 + a[5]
    assert sim.energy(state) == pytest.approx(expected)
    assert sim.free_energy(state) == pytest.approx(expected + sum(quad(logit, 0, x)[0] for x in a))
    along = sim.free_energy(state.trace)
    assert along.shape == (state.steps,) and along[-1] == pytest.approx(sim.free_energy(state))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g: g.nodes[3].update(rolle="input"), "node 3: rolle: unknown key"),
        (lambda g: g.edges[0, 1].update(weigth=1), "weigth: unknown key"),
        (lambda g: g.edges[0, 2].update(weight=np.nan), "edge 0 -> 2: weight: expected a finite"),
        (lambda g: g.nodes[3].update(shape=2), "node 0: club: unknown key"),
        (lambda g: g.nodes[3].update(params={"tau": [5, 6]}), "one unit takes one number"),
        (lambda g: g.edges[0, 2].update(feedback="free"), "an undirected edge is tied"),
        (lambda g: [g.nodes[n].update(rate=n) for n in g], "over 32 groups"),
        (lambda g: g.graph.update(events=[{"at": {"epoch": 1}, "lesion": 34}]), "no node or group"),
    ],
)
def test_mistakes_are_named(change, message):
    change(graph := club())
    with pytest.raises(bionet.TopologyError, match=message):
        build_plan(graph)
