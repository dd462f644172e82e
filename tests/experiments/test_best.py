"""The bundled networks that go past the papers."""

import numpy as np
import pytest

import bionet


def outcome(name, replicates=20, data=None, **settings):
    graph = bionet.with_settings(bionet.read_topology(name), settings)
    return bionet.sweep(graph, replicates, data=data, seed=1).cells.iloc[0]


@pytest.mark.parametrize("name", ["centred", "random-feedback", "ubal"])
def test_the_successors_learn_the_encoder(name):
    assert outcome(f"encoder-{name}", 100).success_rate >= 0.9


@pytest.mark.parametrize(
    ("name", "table", "epochs"),
    [("associator", "random_5x5_25", 18), ("family-trees", "family_trees", 50)],
)
def test_emergents_tasks_are_learned_in_few_epochs(real_data, name, table, epochs):
    found = outcome(name, 10, real_data / "emergent" / f"{table}.tsv")
    assert found.success_rate == 1 and found.median_epochs < epochs


@pytest.mark.parametrize(("table", "share"), [("easy", 1), ("hard", 0), ("impossible", 0)])
def test_hebbian_learning_solves_only_the_easy_task(real_data, table, share):
    assert outcome("hebbian", data=real_data / "emergent" / f"{table}.tsv").success_rate == share


def test_only_a_hidden_layer_solves_the_impossible_task(real_data):
    hard, impossible = (real_data / "emergent" / f"{x}.tsv" for x in ("hard", "impossible"))
    sizes = {"nodes.input.shape": 4, "nodes.output.shape": 2}
    assert outcome("perceptron", data=hard, **sizes).success_rate == 1
    assert outcome("perceptron", data=impossible, **sizes).success_rate == 0
    assert outcome("xor", data=impossible, **sizes).success_rate == 1


def test_letters_best_reads_a_new_writer_and_its_feedback_reaches_v1(real_data):
    short = {"training.epochs": 5, "learning.schedule.epochs": [0, 5]}
    graph = bionet.with_settings(bionet.read_topology("letters-best"), short)
    sim = bionet.Simulation(graph, 1, "compiled")
    start = sim.weights("input", "v1")
    assert sim.train(real_data / "uji-capitals").splits["novel"]["accuracy"] > 0.8
    assert np.abs(sim.weights("input", "v1") - start).max() > 0.01
