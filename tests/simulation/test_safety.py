"""Threads that share a simulation, and patterns built by hand, cannot crash the process."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from networks import all_weights

import bionet
from bionet import analysis
from bionet.data import Dataset, Patterns

EYE = np.eye(4)


@pytest.fixture
def sim():
    graph = bionet.with_settings(bionet.read_topology("encoder"), {"training.stop": "never"})
    return bionet.Simulation(graph, 1, "compiled")


def test_threads_get_the_answers_that_they_would_get_alone(sim):
    random = np.random.default_rng(0)
    inputs = [random.random((count, 4)) for count in (3, 20_000, 700)]
    questions = [lambda x=x: sim.predict({"input": x})["output"] for x in inputs]
    questions += [
        lambda: sim.settle({"input": EYE[1]})["output"],
        lambda: sim.test()["train"]["sse"],
        lambda: analysis.responses(sim).activity["hidden"],
    ]
    alone = [question() for question in questions]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda question: question(), questions * 10))
    np.testing.assert_equal(together, alone * 10)


def test_threads_train_in_turn_and_callbacks_may_call_back(sim):
    alone, scores = copy.copy(sim), []
    alone.train(epochs=40)
    sim.on("epoch_ended", lambda _: scores.append(sim.test()["train"]["sse"]))
    sim.on("phase_settled", lambda _: sim.bias("hidden"))
    jobs = [lambda: sim.train(epochs=5), lambda: sim.predict({"input": EYE})] * 8
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda job: job(), jobs))
    assert len(scores) == 40
    np.testing.assert_equal(all_weights(sim), all_weights(alone))


def test_threads_lose_no_trial_of_learn(sim):
    alone, pattern = copy.copy(sim), {"input": EYE[0], "output": EYE[0]}
    for _ in range(200):
        alone.learn(pattern)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(sim.learn, [pattern] * 200))
    np.testing.assert_equal(all_weights(sim), all_weights(alone))


@pytest.mark.parametrize(
    ("arrays", "labels", "message"),
    [
        ({"input": np.zeros((4, 2))}, {}, "layer input has 4 units, but is given 2"),
        ({"output": np.zeros((4, 9))}, {}, "layer output has 4 units, but is given 9"),
        ({"input": np.zeros(4)}, {}, r"an array of \(patterns, 4\), not \(4,\)"),
        ({"output": EYE[:2]}, {}, "input has 4, output has 2"),
        ({"input": EYE[:0], "output": EYE[:0]}, {}, "input has 0"),
        ({}, {"sequence": np.arange(9)}, "the label sequence has 9"),
        ({"input": EYE.tolist()}, {}, "needs a NumPy array"),
        ({"input": EYE * np.nan}, {}, "Give a finite number"),
        ({"inptu": EYE}, {}, "Did you mean 'input'"),
    ],
)
def test_patterns_that_do_not_suit_the_network_are_refused(sim, arrays, labels, message):
    good = Patterns({"input": EYE, "output": EYE}, "good")
    bad = Patterns({**good.arrays, **arrays}, "mine", labels)
    for use in (
        lambda: sim.predict(bad),
        lambda: analysis.responses(sim, bad),
        lambda: sim.test(Dataset({"test": bad})),
        lambda: sim.train(Dataset({"train": good, "test": bad})),
        lambda: sim.train(Dataset({"train": good}, fresh=lambda epoch: bad)),
    ):
        with pytest.raises(bionet.DataError, match=f"mine.*{message}"):
            use()


def test_fresh_patterns_must_keep_their_number(sim):
    def fresh(epoch):
        return Patterns({"input": EYE[epoch:], "output": EYE[epoch:]}, "mine")

    with pytest.raises(bionet.DataError, match="one has 4 and another 3"):
        sim.train(Dataset({"train": fresh(0)}, fresh=fresh), epochs=3)
