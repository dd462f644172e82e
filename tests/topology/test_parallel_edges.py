"""Several edges between one pair of layers, wherever an edge is named."""

import json
import pickle

import networkx as nx
import numpy as np
import pytest

import bionet
from bionet import Simulation, TopologyError, analysis, read_topology, with_settings
from bionet.plan import build_plan, initial_weights
from bionet.topology import from_node_link, to_node_link

TEXT = """\
nodes:
  a: {shape: 3, role: input}
  h: {shape: 4}
  b: {shape: 3, role: output}
edges:
  - {source: a, target: h}
  - {source: h, target: b, feedback: free}
  - {source: h, target: b, name: second, feedback: tied, gain: 0.5}
  - {source: a, target: h, name: slow, rule: bcm, connect: {rectangle: 2}}
training: {stop: never}
"""
PATTERNS = {"a": np.eye(3), "b": np.eye(3)[::-1]}
PLACES = [
    ("a", "h"), ("a", "h", "slow"), ("h", "b"), ("b", "h"), ("h", "b", "second"),
    ("b", "h", "second"),
]  # fmt: skip


@pytest.fixture
def read(tmp_path):
    def read(text=TEXT):
        (tmp_path / "net.yaml").write_text(text)
        return read_topology(tmp_path / "net.yaml")

    return read


def listed(graph):
    return list(graph.edges(keys=True, data=True))


def start(graph):
    weights = initial_weights(plan := build_plan(graph), 0)
    return {p.place: p.wiring.to_matrix(weights[p.key][0]).tolist() for p in plan.projections}


def test_names_are_the_keys_of_a_multigraph(read):
    graph = read()
    assert list(graph.edges) == [
        ("a", "h", 0), ("a", "h", "slow"), ("h", "b", 0), ("h", "b", "second"),
    ]  # fmt: skip
    assert list(start(graph)) == PLACES
    assert (
        type(
            read(
                TEXT.replace("a, target: h}", "a, target: b}")
                .replace("h, target: b, f", "h, target: h, f")
                .replace("free", "tied")
            )
        )
        is nx.DiGraph
    )


@pytest.mark.parametrize("suffix", ["yaml", "json", "graphml", "gml"])
def test_each_format_keeps_them(read, tmp_path, suffix):
    graph, path = read(), tmp_path / f"copy.{suffix}"
    bionet.write_topology(graph, path)
    assert listed(read_topology(path)) == listed(graph)
    if theirs := getattr(nx, f"read_{suffix}", None):
        assert start(theirs(path)) == start(graph)


def test_node_link_data_keeps_them(read, tmp_path):
    graph = read()
    assert listed(from_node_link(to_node_link(graph))) == listed(graph)
    (tmp_path / "nx.json").write_text(json.dumps(nx.node_link_data(graph, edges="edges")))
    assert listed(read_topology(tmp_path / "nx.json")) == listed(graph)


def test_each_has_its_own_starting_weights(read):
    graph = read()
    every = start(graph)
    assert every["h", "b"] != every["h", "b", "second"]
    graph.remove_edges_from([("a", "h", "slow"), ("h", "b", "second")])
    assert start(nx.DiGraph(graph)) == {place: every[place] for place in PLACES if not place[2:]}


def test_an_edge_beside_feedback_comes_after_it(read):
    graph = read(
        TEXT.replace("edges:", "edges:\n  - {source: b, target: h, name: x, direction: feedback}")
    )
    assert [x[2:] for x in start(graph) if x[:2] == ("b", "h")] == [(), ("second",), ("x",)]


def test_undirected_edges_are_each_tied(read):
    edges = (
        "edges: [{source: a, target: h}, {source: h, target: b}, {source: b, target: h, name: x}]"
    )
    graph = read(f"directed: false\n{TEXT.partition('edges')[0]}{edges}")
    weights = start(with_settings(graph, {"edges.b.h.x.init.value": 2}))
    assert np.array_equal(weights["h", "b", "x"], np.full((4, 3), 2))
    assert np.array_equal(weights["h", "b"], np.transpose(weights["b", "h"]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("name: second, ", "", r"net.yaml:8: edge h -> b: .*given twice.*`name: inhibition`"),
        (
            "h, target: b, f",
            "h, target: b, name: second, f",
            r":8: edge h -> b \(second\): .*twice",
        ),
        ("second", "gain", r":8: edge h -> b: name: gain is one of an edge's keys"),
        ("second", "a.b", "a name is a letter and then"),
        ("second", "[1]", "a name is a letter and then"),
        ("gain: 0.5", "gian: 0.5", r":8: edge h -> b \(second\): gian: unknown key"),
        ("rectangle: 2", "window: 2", r":9: edge a -> h \(slow\): connect: windows of 2"),
        ("training:", "edge_defaults: {name: x}\ntraining:", "edge_defaults.name: unknown key"),
        (
            "training:",
            "  - {source: b, target: h, name: second, direction: feedback}\ntraining:",
            r"the edge b -> h \(second\) is its feedback already",
        ),
    ],
)
def test_bad_files(read, old, new, message):
    with pytest.raises(TopologyError, match=message):
        build_plan(read(TEXT.replace(old, new)))


def test_bad_graphs(read):
    graph = read()
    with pytest.raises(TopologyError, match=r"edge a -> h \(slow\): another edge joins the same"):
        bionet.to_unit_graph(graph)
    graph.add_edge("a", "h")
    with pytest.raises(TopologyError, match="edge a -> h: this edge is given twice"):
        build_plan(graph)
    with pytest.raises(TopologyError, match="edge 1 -> 2: parallel edges between single units"):
        build_plan(nx.MultiDiGraph([(1, 2, "x"), (1, 2, "y")]))


def test_settings(read):
    changed = with_settings(
        read(),
        {"edges.h.b.second.gain": 2, "edges.a.h.slow.rule.kind": "cpca", "edges.h.b.rate": 0.3},
    )
    plan = build_plan(pickle.loads(pickle.dumps(changed)))
    first, second = (plan.projection("h", "b", name) for name in (None, "second"))
    assert [(p.gain, p.learning.rate) for p in (first, second)] == [(1, 0.3), (2, 0.1)]
    assert plan.projection("a", "h", "slow").learning.rule_name == "cpca"


def test_an_edge_that_is_alone_needs_no_name(read):
    graph = read(TEXT.replace("  - {source: a, target: h}\n", ""))
    assert build_plan(with_settings(graph, {"edges.a.h.gain": 3})).projection("a", "h").gain == 3


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("edges.h.b.secnd.gain", "h -> b has no edge named 'secnd'.*second"),
        ("edges.h.b.second.gian", r"edge h -> b \(second\): gian: unknown key"),
        ("edges.h.b.second", "name one of its keys"),
        ("edges.a.h.gain", "a -> h has several edges. Give a name: fast, slow"),
        ("edges.a.h.slow.feedback_gain", r"\(slow\): feedback_gain: this has no effect"),
    ],
)
def test_bad_settings(read, setting, message):
    graph = read(TEXT.replace("target: h}", "target: h, name: fast}"))
    with pytest.raises(TopologyError, match=message):
        build_plan(with_settings(graph, {setting: 2}))


@pytest.mark.parametrize(("protocol", "feedback"), [("two_phase", "tied"), ("backprop", "none")])
def test_two_edges_act_and_learn_as_one_with_their_sum(read, engine, protocol, feedback):
    settings = {
        "learning.protocol": protocol,
        "edge_defaults.rate": 0.2,
        "node_defaults.bias": "none",
    }
    nodes = f"{TEXT.partition('edges')[0]}edges:\n  - {{source: a, target: h}}\n"
    edge = f"  - {{source: h, target: b, feedback: {feedback}, %s}}\n"
    one = read(nodes + edge % "rate: 0.3")
    two = read(nodes + edge % "rate: 0.1" + edge % "name: x")
    one, two = (Simulation(with_settings(x, settings), 1, engine) for x in (one, two))
    two.set_weights("h", "b", one.weights("h", "b") - two.weights("h", "b"), name="x")
    for sim in (one, two):
        sim.train(PATTERNS, epochs=2)
    assert two.weights("a", "h") == pytest.approx(one.weights("a", "h"), abs=1e-9)
    both = two.weights("h", "b") + two.weights("h", "b", "x")
    assert both == pytest.approx(one.weights("h", "b"), abs=1e-9)


def test_events_choose_one(read):
    sim = Simulation(read(), 0, "compiled")
    sim.do(freeze=["h", "b", "second"])
    sim.do(lesion={"sender": "a", "layer": "h", "name": "slow"})
    before = {place: sim.weights(*place) for place in PLACES}
    sim.train(PATTERNS, epochs=1)
    assert [x for x in PLACES if (sim.weights(*x) == before[x]).all()] == [
        x for x in PLACES if x[2:]
    ]
    assert [x for x in PLACES if not before[x].any()] == [("a", "h", "slow")]
    with pytest.raises(TopologyError, match=r"set edges\.h\.b\.second\.feedback_rate"):
        sim.do(freeze=["b", "h", "second"])
    with pytest.raises(TopologyError, match="no edge named 'slw'"):
        sim.do(lesion={"sender": "a", "layer": "h", "name": "slw"})


def test_recordings_keep_them_apart(read, tmp_path):
    graph, path = (
        with_settings(read(), {"record.variables": ["a->h.slow.theta"]}),
        tmp_path / "r.h5",
    )
    sim = Simulation(graph, 0, "compiled")
    sim.train(PATTERNS, epochs=2, record=path)
    with bionet.open_recording(path) as recording:
        table = recording.tidy("weights").groupby(["sender", "receiver", "edge"])["weight"].sum()
        for place in PLACES:
            weights = sim.weights(*place)
            assert np.array_equal(recording.weights(*place[:2], None, *place[2:]), weights)
            assert table[(*place, "")[:3]] == pytest.approx(weights.sum())
        theta = sim.variable("a", "h", "theta", name="slow")
        assert np.array_equal(recording.variable("a", "h", "theta", name="slow")[-1], theta)
        assert recording.tidy("learning")["edge"].tolist() == ["slow"] * 4
        assert "weights/a->h" in recording.store
        sheets = analysis.weight_sheets(recording, "h", "b", name="second")
        assert np.array_equal(sheets[:, 0].T, sim.weights("h", "b", "second"))
        assert list(analysis.weight_symmetry(recording)) == ["h -> b", "h -> b (second)"]
    lines = TEXT.splitlines(keepends=True)
    other = Simulation(read("".join(lines[:5] + lines[8:4:-1])), 3, "compiled")
    other.load_weights(path)
    for loaded in (other, Simulation.from_recording(path, engine="compiled")):
        assert all(np.array_equal(loaded.weights(*x), sim.weights(*x)) for x in PLACES)
