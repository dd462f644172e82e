"""A network takes pandas objects by name, and never uses a masked value."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bionet


@pytest.fixture
def network(tmp_path):
    """0 and 1 feed `out`, in a file that bionet wrote and networkx read."""
    graph = nx.DiGraph([(0, "out", {"weight": 2}), (1, "out", {"weight": -1})])
    nx.set_node_attributes(graph, {0: "input", 1: "input", "out": "output"}, "role")
    bionet.write_topology(graph, tmp_path / "net.graphml")
    return bionet.Simulation(nx.read_graphml(tmp_path / "net.graphml"), seed=1, engine="compiled")


def test_a_series_is_matched_by_name(network):
    assert set(network.graph) == set(network.to_unit_graph()) == {"0", "1", "out"}
    state = network.settle({"input": pd.Series({1: 0.25, 0: 1.0})})
    assert state["out"] == pytest.approx(1 / (1 + np.exp(-1.75)), abs=0.01)
    assert state["input"].tolist() == [1, 0.25]


def test_a_masked_unit_is_free(network):
    free = network.settle({0: 1, 1: 0})["out"]
    assert network.settle({0: 1, 1: 0, "out": np.ma.masked})["out"] == pytest.approx(free)
    masked = np.ma.masked_equal([0], 0)
    assert network.settle({0: 1, 1: 0, "output": masked})["out"] == pytest.approx(free)
    with pytest.raises(bionet.DataError, match="finite"):
        network.learn({0: 1, 1: 0, "output": masked})


def test_weights_are_matched_by_name(network):
    network.set_weights("input", "output", pd.DataFrame({"out": {1: 3.0, 0: 4.0}}))
    assert (network.weights(0, "out"), network.weights(1, "out")) == (4, 3)
    with pytest.raises(bionet.BionetError, match="finite"):
        network.set_weights("input", "output", np.ma.masked_equal([[1], [0]], 0))


def test_a_frame_trains_records_and_predicts(network, tmp_path):
    frame = pd.DataFrame({"out": [1, 0], 1: [0, 1], 0: [1, 0]})
    network.train(frame, epochs=1, record=tmp_path / "run.h5")
    found = network.predict(frame)["out"].ravel()
    assert found == pytest.approx([network.settle({0: x, 1: 1 - x})["out"] for x in (1, 0)])
