"""`save`, and `load_weights` into the same network and into changed ones."""

from pathlib import Path

import networks
import networkx as nx
import numpy as np
import pytest
from networks import all_weights

import bionet

pytestmark = pytest.mark.filterwarnings("error::bionet.PartialLoadWarning")
RELEASED = Path(__file__).parents[1] / "recording" / "0.1.0"
TABLE = {"input": 100 * np.random.default_rng(0).random((12, 3)), "output": list("abc" * 4)}


def chain(*sizes, feedback="tied", first=None, **settings):
    return networks.chain(*sizes, edge={"feedback": feedback}, first=first or {}, **settings)


def made(graph, seed=1):
    return bionet.Simulation(graph, seed, "compiled")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.h5"


def load_changed(sim, path):
    with pytest.warns(bionet.PartialLoadWarning) as caught:
        notes = sim.load_weights(path)
    assert caught[0].filename == __file__ and all(x in str(caught[0].message) for x in notes)
    return notes


def test_a_saved_network_comes_back_whole_and_trains_on_alike(path):
    sim = made(bionet.with_settings(bionet.read_topology("encoder"), {"training.stop": "never"}))
    sim.train(epochs=3)
    sim.do(set={"learning.rate": 0.25})
    sim.do(lesion={"layer": "hidden", "units": [0]})
    sim.save(path)
    with bionet.Recording(path) as saved:
        assert (saved.status, saved.epoch, saved.result) == ("saved", 3, None)
        np.testing.assert_equal(saved.weights("input", "hidden"), sim.weights("input", "hidden"))
        assert "saved at epoch 3" in saved._repr_html_()
    again = bionet.Simulation.from_recording(path)
    assert again.test() == sim.test()
    for each in (sim, again):
        each.train(epochs=2)
    np.testing.assert_equal(all_weights(again), all_weights(sim))


def test_saving_needs_no_data_and_replaces_nothing_unasked(path):
    sim = made(chain(3, 4, 3))
    sim.save(path)
    first = path.read_bytes()
    sim.learn({"input": [1, 0, 0], "output": [0, 1, 0]})
    with pytest.raises(bionet.RecordingError, match="exists"):
        sim.save(path)
    assert path.read_bytes() == first
    sim.save(path, overwrite=True)
    assert [x.name for x in path.parent.iterdir()] == [path.name]
    np.testing.assert_equal(all_weights(bionet.Simulation.from_recording(path)), all_weights(sim))
    with pytest.raises(bionet.RecordingError, match="a saved network, not a run"):
        bionet.resume(path, epochs=5)


def test_loaded_weights_bring_their_scales_classes_and_splits(path):
    graph = chain(3, 4, 3, data={"scale": {"input": "minmax"}, "split": {"test": 0.25}})
    sim, other = made(graph), made(graph, seed=2)
    sim.train(TABLE, epochs=3)
    sim.save(path)
    unloaded = other.load_data(TABLE).fingerprint
    assert other.load_weights(path) == [] and other.epoch == 0
    question = {"input": [20, 50, 70]}
    np.testing.assert_equal(dict(other.settle(question)), dict(sim.settle(question)))
    assert other.load_data(TABLE).fingerprint == sim.load_data().fingerprint != unloaded
    assert other.test(TABLE) == sim.test()
    assert other.load_data({"input": [[50] * 3], "output": ["c"]}, whole=True).classes == {
        "output": ("a", "b", "c")
    }
    other.train(TABLE, epochs=1, record=path.with_name("run.h5"))
    assert bionet.resume(path.with_name("run.h5"), TABLE, epochs=2).epochs == 2


def test_a_resized_layer_is_left_out_and_gets_a_scale_of_its_own(path):
    sim, other = (made(chain(3, 4, n, data={"scale": "minmax"}), seed=n) for n in (3, 2))
    sim.train({**TABLE, "output": TABLE["input"]}, epochs=1)
    sim.save(path)
    before, notes = all_weights(other), load_changed(other, path)
    assert "Not loaded: h1 -> output (output has 2 units, not 3)" in notes
    assert "Not used: h1 -> output (output has 3 units, not 2)" in notes
    assert not any("input" in note for note in notes)
    np.testing.assert_equal(other.weights("input", "h1"), sim.weights("input", "h1"))
    np.testing.assert_equal(other.weights("h1", "output"), before["h1", "output"])
    scales = other.load_data({"input": TABLE["input"][:2], "output": [[1, 5], [3, 9]]}).fitted
    assert scales["scale"]["input"]["high"] == TABLE["input"].max(axis=0).tolist()
    assert scales["scale"]["output"]["high"] == [3, 9]


def test_other_classes_in_the_graph_win_and_are_reported(path):
    sim, other = made(chain(3, 4, 3)), made(chain(3, 4, 3, data={"classes": list("cba")}))
    sim.train(data := {**TABLE, "input": TABLE["input"] / 100}, epochs=1)
    sim.save(path)
    notes = load_changed(other, path)
    assert notes == ["The weights of output were learned with other data.classes"]
    assert other.load_data(data).classes == {"output": ("c", "b", "a")}


def test_changed_wiring_takes_the_connections_that_both_have(path):
    sim, other = made(chain(3, 3, 3)), made(chain(3, 3, 3, first={"connect": "one_to_one"}), 2)
    sim.save(path)
    (note,) = load_changed(other, path)
    assert note.startswith("Not used: 6 of the 9 values of input -> h1")
    np.testing.assert_equal(other.weights("input", "h1"), np.eye(3) * sim.weights("input", "h1"))


def test_random_wiring_from_another_seed_is_refused(path):
    graph = chain(6, 6, 3, first={"connect": {"probability": 0.5}})
    made(graph).save(path)
    before = all_weights(other := made(graph, seed=2))
    with pytest.raises(bionet.RecordingError, match="Give it seed 1,"):
        other.load_weights(path)
    np.testing.assert_equal(all_weights(other), before)
    assert made(graph).load_weights(path) == []


def test_tied_feedback_follows_the_forward_weights(path):
    free, tied = (made(chain(3, 4, 3, feedback=x)) for x in ("free", "tied"))
    free.set_weights("output", "h1", np.ones((3, 4)))
    free.save(path)
    notes = load_changed(tied, path)
    assert notes == ["Not used: output -> h1 (they are tied in only one of the networks)"]
    np.testing.assert_equal(tied.weights("output", "h1"), free.weights("h1", "output").T)
    tied.save(path, overwrite=True)
    assert free.load_weights(path) == []
    np.testing.assert_equal(all_weights(free), all_weights(tied))


def test_lesions_are_reported_and_their_weights_loaded(path):
    sim = made(chain(3, 4, 3))
    whole = sim.weights("input", "h1")
    sim.do(lesion={"layer": "h1", "sender": "input"})
    sim.save(path)
    other = made(chain(3, 4, 3), seed=2)
    assert "(lesion)" in load_changed(other, path)[0]
    np.testing.assert_equal(other.weights("input", "h1"), whole)


def test_single_units_are_matched_by_their_names(path):
    made(nx.DiGraph([("a", "b", {"weight": 1}), ("b", "c", {"weight": 2})])).save(path)
    other = made(nx.DiGraph([(*ends, {"weight": 5}) for ends in ("dc", "bc", "ab")]))
    assert all(note.startswith("Not loaded") for note in load_changed(other, path))
    assert [other.weights(*ends) for ends in ("ab", "bc", "dc")] == [1, 2, 5]


def test_a_file_with_nothing_in_common_is_an_error(path):
    made(chain(2, 2, 2)).save(path)
    with pytest.raises(bionet.RecordingError, match="no weights for this network"):
        made(chain(3, 4, 3)).load_weights(path)


@pytest.mark.parametrize("name", ["encoder", "windows", "scaled", "units"])
def test_recordings_of_the_first_release_load(name):
    with bionet.Recording(RELEASED / f"{name}.h5") as run:
        sim = made(run.graph, run.seed)
        assert sim.load_weights(run) == []
        for p in sim.plan.projections:
            if not sim.plan.units:
                ends = p.sender.name, p.receiver.name
                np.testing.assert_allclose(sim.weights(*ends), run.weights(*ends), atol=1e-6)
        recorded = bionet.Simulation.from_recording(run, engine="compiled")
        for key, values in recorded.engine.weights().items():
            np.testing.assert_allclose(sim.engine.weights()[key], values, atol=1e-6)
