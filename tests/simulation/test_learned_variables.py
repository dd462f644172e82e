"""A Leabra layer's average activity scales what it sends, so it must go wherever the weights go."""

import copy

import numpy as np
import pytest
from networks import chain

import bionet
from bionet import Recording, Simulation, analysis
from bionet.analysis.sources import through_training

INPUTS = 1.0 * (np.random.default_rng(0).random((12, 20)) < 0.6)
DATA = {"input": INPUTS, "output": np.eye(2)[INPUTS[:, 0].astype(int)]}
SETTINGS = {
    "node_defaults": {"unit": "leabra"},
    "data": {"split": {"validation": 0.25}},
    "training": {"epochs": 6, "stop": "never"},
    "record": {"every": 2},
}


def network(**settings):
    return chain(20, 12, 2, edge={"feedback": "free"}, first={}, **SETTINGS | settings)


def answers(sim):
    return sim.predict({"input": INPUTS})["h1"]


def same(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The network, its recording, and its answers as each epoch ended."""
    path = tmp_path_factory.mktemp("run") / "run.h5"
    sim = Simulation(network(events=[{"at": {"epoch": 3}, "snapshot": True}]), 1, "compiled")
    seen = {0: answers(sim)}
    sim.on("epoch_ended", lambda event: seen.update({event.epoch: answers(sim)}))
    sim.train(DATA, record=path)
    with Recording(path) as recorded:
        yield sim, recorded, seen


def test_the_weights_alone_give_other_answers(run):
    sim, other = run[0], Simulation(network(), 1, "compiled")
    assert sim.variable("input", "average_activity") > 0.35
    for p in sim.plan.projections:
        ends = p.sender.name, p.receiver.name
        other.set_weights(*ends, sim.weights(*ends))
    assert np.abs(answers(other) - answers(sim)).max() > 0.1


@pytest.mark.parametrize("epoch", [0, 2, "best", "last", "snapshot"])
def test_each_kept_epoch_answers_as_it_did(run, epoch):
    _, recorded, seen = run
    epoch = recorded.snapshots[0] if epoch == "snapshot" else epoch
    expected = seen[recorded.epoch_number(epoch)]
    same(answers(Simulation.from_recording(recorded, epoch)), expected)
    other = Simulation(network(), 2, "compiled")
    assert other.load_weights(recorded, epoch) == []
    same(answers(other), expected)
    found = analysis.responses(recorded, {"input": INPUTS}, None, epoch=epoch)
    same(found.activity["h1"], expected)


def test_an_analysis_that_goes_through_training(run):
    _, recorded, seen = run
    found = {each.epoch: answers(each) for each in through_training(recorded)}
    assert [*found] == [0, 2, 4, 6]
    for epoch, values in found.items():
        same(values, seen[epoch])


@pytest.mark.parametrize("name", ["net.h5", "net.wts"])
def test_a_saved_network_and_a_copy(run, tmp_path, name):
    sim, _, seen = run
    sim.save(tmp_path / name)
    other = Simulation(network(weights=str(tmp_path / name)), 2, "compiled")
    same(answers(other), seen[6])
    same(answers(copy.deepcopy(other)), seen[6])


def test_other_clamps_use_a_loaded_average(run):
    sim, recorded, _ = run
    other, clamps = Simulation(network(), 2, "compiled"), {"input": INPUTS[0], "output": [1, 0]}
    other.settle(clamps)
    other.load_weights(recorded)
    same(other.settle(clamps)["h1"], sim.settle(clamps)["h1"])


def test_a_layer_of_another_size_keeps_its_own(run):
    graph = network()
    graph.nodes["input"]["shape"] = 21
    with pytest.warns(bionet.errors.PartialLoadWarning):
        (other := Simulation(graph, 2, "compiled")).load_weights(run[1])
    assert other.variable("input", "average_activity") == 0.15
    assert other.variable("h1", "average_activity") == run[0].variable("h1", "average_activity")


def test_the_chosen_candidate_and_the_runs_of_a_sweep(tmp_path):
    graph = network(training={"epochs": 3, "stop": "never", "candidates": 3})
    swept = bionet.sweep(
        graph, 1, data=DATA, seed=1, cores=1, record=tmp_path / "s.h5", runs=tmp_path / "runs"
    )
    with Recording(next(tmp_path.rglob("cell0-replicate0.h5"))) as recorded:
        for epoch in (2, 3):
            other = Simulation(network(), 1, "compiled")
            other.load_weights(recorded, epoch)
            rmse = other.test(DATA, whole=False)["train"]["rmse"]
            assert rmse == pytest.approx(recorded.epochs["train_rmse"][epoch - 1], abs=1e-7)
    assert rmse == pytest.approx(swept.replicates["train_rmse"][0], abs=1e-7)
