"""The baseline is what the best constant answer scores when it is run as a network."""

import itertools

import numpy as np
import pytest
from networks import chain

import bionet


def scores_of_constant(sim, answer, targets):
    sim.set_weights("input", "output", np.zeros((2, len(answer))))
    sim.set_bias("output", np.log(np.divide(answer, np.subtract(1, answer))))
    return sim.test({"input": np.zeros((len(targets), 2)), "output": targets})["test"]


def test_graded_targets_are_judged_by_their_distance():
    sim = bionet.Simulation(chain(2, 1), 1, "compiled")
    targets = np.array([0.02, 0.13, 0.24, 0.3, 0.33, 0.38, 0.45, 0.7, 0.8, 0.95])[:, None]
    tried = [scores_of_constant(sim, [x], targets) for x in np.arange(0.01, 1, 0.01)]
    for measure in ("accuracy", "pattern_success"):
        assert tried[0]["baseline"][measure] == max(each[measure] for each in tried) == 0.3


def test_graded_targets_of_several_units():
    sim = bionet.Simulation(chain(2, 2), 1, "compiled")
    targets = np.array([[0.2, 0.2], [0.22, 0.18], [0.1, 0.4], [0.4, 0.1], [0.9, 0.9]])
    scores = scores_of_constant(sim, [0.21, 0.19], targets)
    assert scores["baseline"]["accuracy"] == scores["accuracy"] == 0.4


@pytest.mark.parametrize("seed", range(4))
def test_binary_targets_with_any_number_of_units_on(seed):
    sim = bionet.Simulation(chain(2, 2), 1, "compiled")
    targets = np.random.default_rng(seed).integers(0, 2, (15, 2))
    answers = itertools.permutations([0.1, 0.2, 0.8, 0.9], 2)
    tried = [scores_of_constant(sim, answer, targets) for answer in answers]
    assert tried[0]["score"] == "threshold"
    for measure in ("accuracy", "pattern_success", "bit_success"):
        assert tried[0]["baseline"][measure] == pytest.approx(max(x[measure] for x in tried))


def test_the_best_epoch_of_graded_targets_has_the_least_error():
    x = np.random.default_rng(0).random((60, 2))
    data = {"input": x, "output": x**2}
    graph = chain(2, 2, data={"split": {"validation": 0.25}}, learning={"rate": 3})
    sim, errors = bionet.Simulation(graph, 1, "compiled"), []
    sim.on("epoch_ended", lambda event: errors.append(event.measures["validation_rmse"]))
    assert sim.train(data, epochs=30).best_epoch == np.argmin(errors) + 1


def test_a_constant_does_not_solve_targets_that_lie_close_together():
    sim = bionet.Simulation(chain(2, 1), 1, "compiled")
    targets = np.linspace(0.47, 0.53, 13)[:, None]  # half their standard deviation is 0.0094
    scores = scores_of_constant(sim, [0.5025], targets)
    assert not scores["solved"]
    assert scores["accuracy"] == scores["baseline"]["accuracy"] == pytest.approx(4 / 13)
