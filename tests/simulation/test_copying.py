"""Starting from a name, and copies and pickles of a simulation."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from networks import all_weights, chain, graph_of

import bionet

COPIES = [copy.copy, copy.deepcopy, lambda sim: pickle.loads(pickle.dumps(sim))]


def assert_same_weights(first, second):
    np.testing.assert_equal(all_weights(first), all_weights(second))


def test_a_name_a_path_and_a_graph_give_the_same_network(tmp_path):
    bionet.write_topology(graph := bionet.read_topology("encoder"), path := tmp_path / "net.yaml")
    sims = [bionet.Simulation(x, 1, "compiled") for x in (graph, "encoder", path, str(path))]
    for sim in sims[1:]:
        assert_same_weights(sims[0], sim)
    with pytest.raises(bionet.TopologyError, match="Did you mean 'encoder'"):
        bionet.Simulation("encodr")


def test_public_names_are_attributes_that_load_on_first_use():
    code = (
        "import sys, bionet; assert 'numpy' not in sys.modules; "
        "print(bionet.analysis.report.__name__, bionet.Result.__name__, bionet.Recording.__name__)"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert output.stdout.split() == ["report", "Result", "Recording"], output.stderr


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_copy_is_independent_and_trains_on_to_the_same_bits(duplicate, engine):
    data = {"input": 100 * np.random.default_rng(0).random((6, 3)), "output": list("abcabc")}
    graph = chain(
        3, 4, 3, edge={"feedback": "free"}, first={},
        learning={"momentum": 0.5}, training={"stop": "never"}, data={"scale": {"input": "minmax"}},
        events=[{"at": {"epoch": 1}, "set": {"learning.rate": 0.3}}],
    )  # fmt: skip
    sim, epochs = bionet.Simulation(graph, 1, engine), []
    sim.on("epoch_ended", lambda event: epochs.append(event.epoch))
    sim.schedule(at={"epoch": 4}, restore="h1")
    sim.train(data, epochs=2)
    sim.do(lesion={"layer": "h1", "units": [0]})
    sim.notes = "mine"

    other, before = duplicate(sim), all_weights(sim)
    assert (other.epoch, other.notes, other.engine_name) == (2, "mine", engine)
    assert other.events.equals(sim.events)
    question = {"input": [20, 50, 70]}
    np.testing.assert_equal(dict(other.settle(question)), dict(sim.settle(question)))
    assert other.settle(question)["h1"][0] == 0
    assert other.test() == sim.test() and other.load_data().classes == {"output": ("a", "b", "c")}

    other.train(epochs=4)
    assert epochs == [1, 2], "callbacks stay with the original"
    np.testing.assert_equal(all_weights(sim), before)
    sim.train(epochs=4)
    assert_same_weights(sim, other)
    assert other.settle(question)["h1"][0] > 0


def test_a_copy_goes_on_with_the_sequence_under_way():
    nodes = {
        "input": {"shape": 2, "role": "input"},
        "hidden": {"shape": 3},
        "output": {"shape": 2, "role": "output"},
    }
    carried = {"steps": 3, "phases": {"minus": {"start": "previous"}}}
    graph = graph_of(nodes, [("input", "hidden"), ("hidden", "output")], settling=carried)
    sim = bionet.Simulation(graph, 1, "compiled")
    for clamps in ({"input": [1, 0]}, {"input": [1, np.nan]}):
        first, other = sim.settle(clamps)["hidden"], copy.copy(sim)
        second = sim.settle(clamps)["hidden"]
        assert (first != second).all()
        np.testing.assert_equal(other.settle(clamps)["hidden"], second)


def test_a_pickle_still_knows_that_recorded_arrays_are_gone(tmp_path):
    sim = bionet.Simulation("encoder", 1, "compiled")
    sim.train({"input": np.eye(4), "output": np.eye(4)}, epochs=1, record=tmp_path / "run.h5")
    again = COPIES[2](bionet.Simulation.from_recording(tmp_path / "run.h5"))
    with pytest.raises(bionet.DataError, match="given arrays in Python"):
        again.test()


def test_copying_is_refused_within_a_trial_and_across_versions():
    sim = bionet.Simulation("encoder", 1, "compiled")
    with pytest.raises(bionet.BionetError, match=r"pickled by bionet 0\.0\.1"):
        object.__new__(bionet.Simulation).__setstate__(sim.__getstate__() | {"version": "0.0.1"})
    sim.on("phase_settled", lambda _: copy.copy(sim))
    with pytest.raises(bionet.BionetError, match="inside a trial"):
        sim.train(epochs=1)


def test_the_graph_shows_what_events_set_and_a_recording_replays_them(tmp_path):
    sim = bionet.Simulation("encoder", 1, "compiled")
    rate = sim.graph.graph["learning"]["rate"]
    sim.graph.graph["learning"]["rate"] = 99
    sim.schedule(at={"epoch": 2}, set={"learning.rate": 0.125})
    sim.train(epochs=3, record=tmp_path / "run.h5")
    assert sim.graph.graph["learning"]["rate"] == 0.125
    assert sim.initial_graph.graph["learning"]["rate"] == rate
    with bionet.Recording(tmp_path / "run.h5") as run:
        assert run.graph.graph["learning"]["rate"] == rate
        graphs = [bionet.Simulation.from_recording(run, epoch).graph for epoch in (1, "last")]
    assert [graph.graph["learning"]["rate"] for graph in graphs] == [rate, 0.125]
