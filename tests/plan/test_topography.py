"""Windows that overhang, rectangles, circles, pools, even fan-in and topographic scales."""

import gzip
import json

import networkx as nx
import numpy as np
import pytest

from bionet import Simulation, TopologyError, open_recording, with_settings
from bionet.data import Patterns
from bionet.engines.compiled.ensemble import Ensemble
from bionet.plan import build_plan, initial_weights
from bionet.scheduler.stopping import Goal

BELL = {"sigma": 0.6, "pool_sigma": 0.6, "low": 0.8}


def graph_of(connect, sender, receiver=None, **edge):
    """Each layer is a shape, or (shape, pools). Without a receiver, the edge is lateral."""
    graph = nx.DiGraph()
    for name, layer in {"a": sender, "b": receiver or sender}.items():
        shape, pools = layer if isinstance(layer, tuple) else (layer, 1)
        graph.add_node(name, shape=shape, pools=pools, role="input" if name == "a" else "output")
    graph.add_edge("a", "b")
    graph.add_edge("a" if receiver else "b", "b", connect=connect, **edge)
    return graph


def projection(connect, sender, receiver=None, seed=0, **edge):
    plan = build_plan(graph_of(connect, sender, receiver, **edge), seed)
    return plan.projection("a" if receiver else "b", "b")


def heard(*given, **more):
    """The senders of each receiver."""
    wiring = projection(*given, **more).wiring
    lists = [np.flatnonzero(column).tolist() for column in wiring.to_matrix(wiring.connected).T]
    assert wiring.fan_in.tolist() == [len(each) for each in lists]
    return lists


@pytest.mark.parametrize(
    ("connect", "sender", "receiver", "expected"),
    [
        ({"window": 3, "stride": 2, "start": -1}, 4, (3, 3), [[0, 1], [1, 2, 3], [3]]),
        ({"window": 3, "stride": 2, "start": -1, "wrap": True}, 4, (2, 2), [[0, 1, 3], [1, 2, 3]]),
        ({"window": 9, "stride": 8, "start": -7}, 3, (2, 2), [[0, 1], [1, 2]]),
        ({"rectangle": 1, "step": 0.5}, 2, 4, [[0], [0], [1], [1]]),
        ({"rectangle": 1, "start": -2}, 2, 4, [[], [], [0], [1]]),
        ({"rectangle": 2, "wrap": True}, 3, 3, [[0, 1], [1, 2], [0, 2]]),
        (
            {"rectangle": [2, 2], "step": [0, 1], "start": [0, -1]},
            [2, 2],
            [2, 3],
            [[0, 2], [0, 1, 2, 3], [1, 3]] * 2,
        ),
        ({"rectangle": [2, 1], "step": [0, 1]}, [2, 2], None, [[2], [3], [0], [1]]),
        ({"radius": 1}, 4, None, [[1], [0, 2], [1, 3], [2]]),
        ({"radius": 1, "wrap": True}, 4, None, [[1, 3], [0, 2], [1, 3], [0, 2]]),
        ({"radius": 9, "wrap": True}, 3, None, [[1, 2], [0, 2], [0, 1]]),
        ({"radius": 1, "start": 1, "step": 1.5}, 6, 2, [[0, 1, 2], [2, 3]]),
        ({"radius": 2}, [3, 3], [1, 1], [[0, 1, 2, 3, 4, 5, 6, 7]]),
        ("pool_to_pool", ([2, 4], [1, 2]), (2, 2), [[0, 1, 4, 5], [2, 3, 6, 7]]),
        ("pool_to_pool", 2, ([2, 2], [1, 2]), [[0], [1], [0], [1]]),
        ("pool_to_pool", (4, 2), 2, [[0, 1], [2, 3]]),
        ("pool_to_pool", (4, 2), None, [[1], [0], [3], [2]]),
    ],
)
def test_connections_listed_by_hand(connect, sender, receiver, expected):
    assert heard(connect, sender, receiver) == expected


def test_each_receiver_hears_the_same_share_of_senders():
    first, again, other = (heard({"fraction": 0.25}, 10, 40, seed=seed) for seed in (1, 1, 2))
    assert {len(each) for each in first + other} == {3}
    assert first == again != other
    assert set().union(*first) == set(range(10))
    assert heard({"fraction": 1}, 3) == [[1, 2], [0, 2], [0, 1]]


def test_scales_worked_out_by_hand():
    circle = projection({"radius": 2, "scale": {"sigma": 0.5, "high": 2}}, 4, 1).wiring
    assert circle.to_matrix(circle.scale)[:, 0] == pytest.approx([*2 * np.exp([0, -0.5, -2]), 0])
    # The window is a ring of 4, and the three receivers peak at 0, 2 and 4.
    window = projection({"window": 5, "scale": {"sigma": 0.5, "low": 0.5}}, 5, 3).wiring
    squares = np.array([[0, 1, 4, 1, 0], [4, 1, 0, 1, 4], [0, 1, 4, 1, 0]]).T
    assert window.to_matrix(window.scale) == pytest.approx(0.5 + 0.5 * np.exp(-squares / 2))
    pools = projection({"window": 6, "scale": {"pool_sigma": 1}}, (6, 2), 1).wiring
    assert pools.to_matrix(pools.scale)[:, 0] == pytest.approx(np.exp([0, -0.5, 0] * 2))


def test_starting_weights_are_scaled_and_feedback_has_the_transpose():
    connect = {"window": 4, "stride": 2, "start": -1, "scale": BELL}
    plan = build_plan(graph_of(connect, (6, 2), (9, 3), feedback="free", init={"value": 0.5}))
    up, down = (p.wiring.to_matrix(initial_weights(plan, 0)[p.key][0]) for p in plan.projections)
    wiring = plan.projections[0].wiring
    assert np.array_equal(up, wiring.to_matrix(0.5 * wiring.scale * wiring.connected))
    assert np.array_equal(up, down.T)


@pytest.mark.parametrize(
    ("connect", "message"),
    [
        ({"radius": 2, "stride": 1}, "stride goes with window, and not radius, which takes step"),
        ({"kind": "full", "wrap": True}, "wrap goes with window or rectangle or radius"),
        ({"radius": 2, "window": 2}, "give full, one_to_one, pool_to_pool"),
        ({"radius": 2, "scale": {}}, "width as sigma"),
        ({"radius": 2, "scale": {"sigma": 1, "low": 2}}, "above high"),
        ({"radius": 2, "scale": BELL}, "no pool_sigma"),
        ({"window": 2, "shared": True, "scale": BELL}, "cannot have a scale"),
        ({"window": 2, "shared": True, "start": -1}, "cannot be cut off"),
        ({"window": 3}, "windows of 3 at stride 3 need 6 columns"),
        ({"rectangle": 5, "wrap": True}, "5 columns would wrap round onto themselves"),
        ({"rectangle": 1, "start": 9}, "joins no unit"),
        ({"rectangle": 1, "start": 0.5}, "start"),
        ({"rectangle": 1, "step": -1}, "step"),
        ({"fraction": 0}, "fraction"),
        ("pool_to_pool", "a has 4 units and no pools and b has 2 pools"),
    ],
)
def test_bad_wiring_is_refused(connect, message):
    with pytest.raises(TopologyError, match=message):
        projection(connect, 4, (4, 2))


def test_setting_another_pattern_keeps_the_keys_that_go_with_it():
    graph = graph_of({"window": 2, "stride": 1, "wrap": True}, 4, (4, 2))
    changed = with_settings(graph, {"edges.a.b.connect.radius": 1})
    assert changed.edges["a", "b"]["connect"] == {"radius": 1, "wrap": True}


@pytest.mark.parametrize(
    ("file", "layer", "place", "connect", "sender", "receiver"),
    [
        (
            "ch6/v1rf/v1rf_rec2", "V1", 2,
            {"radius": 4, "wrap": True, "scale": {"sigma": 0.75}}, [14, 14], None,
        ),
        (
            "ch6/objrec/objrec_train1", "V4", 0,
            {"window": [20, 16], "stride": [10, 8], "start": [-5, -4], "wrap": True},
            ([50, 40], [10, 10]), ([35, 35], [5, 5]),
        ),
        (
            "ch10/ss/trained", "OrthoCode", 0,
            {"window": [9, 9], "stride": [9, 3]}, ([9, 21], [1, 7]), ([14, 30], [1, 5]),
        ),
    ],
)  # fmt: skip
def test_the_connections_of_emergents_files(
    real_data, file, layer, place, connect, sender, receiver
):
    layers = json.loads(gzip.decompress((real_data / f"course/{file}.wts.gz").read_bytes()))
    path = next(x for x in layers["Layers"] if x["Layer"] == layer)["Paths"][place]
    p = projection(connect, sender, receiver)
    stored = np.full(p.wiring.matrix_shape, np.nan)
    for row in path["Rs"]:
        ends = p.sender.pool_units.ravel()[row["Si"]], p.receiver.pool_units.ravel()[row["Ri"]]
        stored[ends] = row["Wt"]
    assert np.array_equal(~np.isnan(stored), p.wiring.to_matrix(p.wiring.connected))
    if p.wiring.scale is not None:
        shares = p.wiring.to_blocks(np.nan_to_num(stored)) / p.wiring.scale
        assert shares.max() < 1
        assert (
            np.corrcoef(stored[p.wiring.senders, p.wiring.receivers].T, p.wiring.scale[:, 0].T)[
                0, 1
            ]
            > 0.5
        )


SCALED = [
    {"window": 4, "stride": 2, "start": -1, "scale": BELL},
    {"radius": 2, "wrap": True, "scale": {"sigma": 0.5}},
]
INPUTS = np.random.default_rng(0).random((3, 6))
PATTERNS = {"a": INPUTS, "b": INPUTS[:, ::-1].round()}


@pytest.mark.parametrize("connect", SCALED)
def test_a_scale_multiplies_the_signal_and_what_the_delta_rule_adds(connect, engine):
    graph = graph_of(connect, (6, 2), (6, 3), rule="generec", rate=0.5)
    graph.nodes["b"]["bias"] = "none"
    graph.graph.update(settling={"method": "iterate"}, training={"batch": "all", "stop": "never"})
    sim = Simulation(graph, 0, engine)
    wiring, before = sim.plan.projections[0].wiring, sim.weights("a", "b")
    sim.train(PATTERNS, epochs=1)
    change = 0.5 * INPUTS.T @ (PATTERNS["b"] - 1 / (1 + np.exp(-INPUTS @ before))) / 3
    scale = wiring.to_matrix(wiring.scale * wiring.connected)
    assert sim.weights("a", "b") == pytest.approx(before + scale * change)


@pytest.mark.parametrize("connect", SCALED)
def test_networks_side_by_side_use_their_scales_from_the_first_trial(connect):
    graph = graph_of(connect, (6, 2), (6, 3), feedback="tied")
    graph.graph.update(precision="float32", training={"stop": "never"})
    alone = Simulation(graph, 0, "compiled", replicate=1)
    alone.train(PATTERNS, epochs=2)
    ensemble, replicates = Ensemble(alone.plan), np.arange(3)
    networks = ensemble.start(replicates, initial_weights(alone.plan, replicates))
    ensemble.train(networks, Patterns(PATTERNS, ""), 2, 2, Goal())
    for key, weights in alone.engine.weights().items():
        assert np.array_equal(ensemble.weights(networks)[key][1], weights)


def test_a_table_of_weights_lists_only_the_connections_of_windows_that_are_cut_off(tmp_path):
    sim = Simulation(graph_of(SCALED[0], (6, 2), (6, 3)), 0, "compiled")
    sim.save(tmp_path / "run.h5")
    with open_recording(tmp_path / "run.h5") as recording:
        table = recording.tidy("weights")
    listed = table.groupby("receiving_unit")["sending_unit"].apply(sorted).tolist()
    assert listed == [[0, 1, 2]] * 2 + [[1, 2, 3, 4]] * 2 + [[3, 4, 5]] * 2
    with pytest.raises(TopologyError, match="no connection from unit 3 to unit 0"):
        sim.do(lesion={"sender": "a", "layer": "b", "connections": [[3, 0]]})


def test_scaled_weights_are_set_recorded_and_loaded_as_they_act(tmp_path):
    graph = graph_of(SCALED[0], (6, 2), (6, 3))
    graph.graph.update(node_defaults={"unit": "leabra"}, precision="float32")
    sim = Simulation(graph, 0, "compiled")
    wiring = sim.plan.projections[0].wiring
    scale = wiring.to_matrix(wiring.scale * wiring.connected)
    sim.set_weights("a", "b", scale.round(4))
    assert sim.weights("a", "b") == pytest.approx(scale, abs=1e-4)
    with pytest.raises(TopologyError, match=r"within \[0, 1\] times their scale"):
        sim.set_weights("a", "b", scale > 0)
    sim.set_weights("a", "b", 0.7 * scale)
    sim.train(PATTERNS, epochs=2, record=tmp_path / "run.h5")
    learned, other = sim.weights("a", "b"), Simulation(graph, engine="compiled", seed=5)
    other.load_weights(tmp_path / "run.h5")
    assert other.weights("a", "b") == pytest.approx(learned, abs=1e-6)
    with open_recording(tmp_path / "run.h5") as recording:
        assert np.array_equal(recording.weights("a", "b"), learned)
