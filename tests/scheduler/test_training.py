"""Epochs, batches, rates, stopping, scoring and events, through `Simulation`."""

from collections import Counter

import numpy as np
import pytest
from networks import all_weights, chain, changes, logistic
from scipy.stats import chisquare

import bionet
from bionet.data import Dataset, Patterns
from bionet.topology import with_settings

RNG = np.random.default_rng(0)
DATA = {
    "input": RNG.random((150, 9)) * (RNG.random((150, 9)) < 0.5),
    "output": np.eye(3)[RNG.integers(3, size=150)],
}


def one_layer(engine="compiled", **settings):
    graph = chain(9, 3, settling={"method": "iterate"}, learning={"rate": 0.2})
    graph.graph["training"] = {"shuffle": False, "stop": "never"}
    return bionet.Simulation(with_settings(graph, settings), seed=1, engine=engine)


def delta_rule(sim, epochs, batch=1, mean=True, momentum=0.0, factor=lambda epoch, error: 1):
    x, t = np.c_[DATA["input"], np.ones(150)], DATA["output"]
    w, step, error = np.vstack([sim.weights("input", "output"), sim.bias("output")]), 0, 1
    for epoch in range(epochs):
        for first in range(0, 150, batch):
            rows = slice(first, first + batch)
            change = x[rows].T @ (t[rows] - logistic(x[rows] @ w)) / (len(x[rows]) if mean else 1)
            step = 0.2 * factor(epoch + first / 150, error) * change + momentum * step
            w = w + step
        error = np.sqrt(((t - logistic(x @ w)) ** 2).mean())
    return w


LINE = {"epochs": [0, 0.5, 2], "factors": [0, 1, 0.25], "shape": "linear"}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {}),
        ({"training.batch": 32}, {"batch": 32}),
        ({"training.batch": 7, "training.batch_reduce": "sum"}, {"batch": 7, "mean": False}),
        ({"training.batch": "all"}, {"batch": 150}),
        ({"training.batch": 100, "learning.momentum": 0.6}, {"batch": 100, "momentum": 0.6}),
        (
            {"learning.schedule": {"epochs": [1], "factors": [0.1]}},
            {"factor": lambda e, _: 0.1 if e >= 1 else 1},
        ),
        (
            {"learning.schedule": LINE},
            {"factor": lambda e, _: np.interp(e, [0, 0.5, 2], [0, 1, 0.25])},
        ),
        ({"learning.follow_error": True}, {"factor": lambda _, error: error}),
    ],
)
def test_training_matches_a_numpy_loop(engine, settings, expected):
    sim = one_layer(engine, **settings)
    w = delta_rule(sim, 3, **expected)
    assert sim.train(DATA, epochs=3).trials == 450
    assert sim.weights("input", "output") == pytest.approx(w[:-1], abs=1e-12)
    assert sim.bias("output") == pytest.approx(w[-1], abs=1e-12)


def orders(sim, epochs, data=None):
    seen = []
    sim.on("trial_started", lambda event: seen.append(event.pattern))
    sim.train(data, epochs=epochs)
    return np.reshape(seen, (epochs, -1))


def test_every_order_is_equally_likely():
    graph = with_settings(bionet.read_topology("encoder-bal"), {"training.stop": "never"})
    counts = Counter(map(tuple, orders(bionet.Simulation(graph, 1, "compiled"), 4800)))
    assert len(counts) == 24
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_a_long_shuffle_is_a_fresh_permutation_that_ignores_other_settings():
    first = orders(one_layer(**{"training.shuffle": True}), 40, DATA)
    assert (np.sort(first) == np.arange(150)).all()
    assert abs(np.corrcoef(first.ravel(), np.tile(np.arange(150), 40))[0, 1]) < 0.05
    other = orders(one_layer(**{"training.shuffle": True, "learning.rate": 3}), 40, DATA)
    assert (first == other).all()


def test_listening_and_training_in_pieces_change_nothing(engine):
    whole, pieces = (one_layer(engine, **{"training.shuffle": True}) for _ in range(2))
    whole.train(DATA, epochs=3)
    heard = Counter()
    for name in ("run_started", "epoch_ended", "trial_ended", "phase_settled", "run_ended"):
        pieces.on(name, lambda event: heard.update([(event.name, event.learning)]))
    pieces.train(DATA, epochs=1)
    pieces.train(DATA, epochs=2)
    assert (whole.weights("input", "output") == pieces.weights("input", "output")).all()
    assert heard["epoch_ended", False] == 3
    assert heard["trial_ended", True] == 450
    assert heard["phase_settled", True] == 900
    assert heard["phase_settled", False] == 450


def test_dropout_is_redrawn_each_epoch_and_tests_use_every_unit():
    graph = chain(9, 40, 3, edge={"feedback": "tied"}, first={}, training={"stop": "never"})
    graph.nodes["h1"]["dropout"] = 0.25
    sim = bionet.Simulation(graph, 1, "compiled")
    dropped = {}
    sim.on("trial_ended", lambda e: dropped.setdefault(e.epoch, set()).add(tuple(e["h1"] == 0)))
    changed, _ = changes(sim, lambda: sim.train({k: v[:5] for k, v in DATA.items()}, epochs=1))
    (mask,) = dropped[1]
    assert ((changed["input", "h1"] == 0).all(axis=0) == mask).all()
    sim.train({k: v[:5] for k, v in DATA.items()}, epochs=30)
    assert {len(masks) for masks in dropped.values()} == {1}
    assert len(set.union(*dropped.values())) == 31
    assert np.mean([list(masks) for masks in dropped.values()]) == pytest.approx(0.25, abs=0.04)
    assert sim.settle({"input": DATA["input"][0]})["h1"].min() > 0


def test_update_noise_has_its_size_and_keeps_a_tied_pair_equal():
    graph = chain(
        9, 40, 3, edge={"feedback": "tied"}, first={}, learning={"rate": 0, "noise": 0.01}
    )
    sim = bionet.Simulation(graph, 1, "compiled")
    changed, _ = changes(sim, lambda: sim.train(DATA, epochs=1))
    assert changed["input", "h1"].std() == pytest.approx(0.01 * np.sqrt(150), rel=0.12)
    assert (sim.weights("output", "h1") == sim.weights("h1", "output").T).all()


def answering(answers, targets, **settings):
    """The scores of a network that gives exactly these answers."""
    sim = one_layer(**settings)
    answers = np.array(answers, float)
    weights = np.zeros((9, 3))
    weights[: len(answers)] = np.log(answers / (1 - answers))
    sim.set_weights("input", "output", weights)
    data = Dataset(
        {"train": Patterns({"input": np.eye(9)[: len(answers)], "output": np.array(targets)}, "")}
    )
    return sim.test(data)["train"]


def test_any_target_may_win_but_a_tie_is_wrong():
    scores = answering(
        [[0.9, 0.95, 0.1], [0.4, 0.4, 0.1], [0.3, 0.2, 0.1]], [[1, 1, 0], [1, 0, 0], [1, 0, 0]]
    )
    assert scores["accuracy"] == pytest.approx(2 / 3)
    assert scores["pattern_success"] == pytest.approx(1 / 3)
    assert scores["bit_success"] == pytest.approx(7 / 9)


def test_an_all_off_output_is_shown_to_be_no_better_than_the_baseline():
    scores = answering(np.full((3, 3), 0.01), np.eye(3))
    assert scores["bit_success"] == pytest.approx(scores["baseline"]["bit_success"])
    assert (scores["accuracy"], scores["solved"]) == (0, False)
    assert scores["baseline"]["accuracy"] == pytest.approx(1 / 3)


def test_a_poor_fit_of_graded_targets_is_not_solved():
    targets = [[0.6, 0.3, 0.4]]
    poor = answering([[0.99, 0.01, 0.01]], targets)
    assert not poor["solved"]
    assert poor["rmse"] == pytest.approx(np.sqrt((0.39**2 + 0.29**2 + 0.39**2) / 3))
    assert answering([[0.62, 0.3, 0.39]], targets)["solved"]
    assert answering([[0.99, 0.01, 0.01]], targets, **{"nodes.output.score": "threshold"})["solved"]


def test_two_way_protocols_report_both_directions():
    sim = bionet.Simulation(bionet.read_topology("encoder-bal"), 1, "compiled")
    scores = sim.train(epochs=20)["train"]
    recalled = np.array([sim.settle({"output": row})["input"] for row in np.eye(4)])
    assert scores["backward"]["sse"] == pytest.approx(((recalled - np.eye(4)) ** 2).sum())


def history(sim, data, epochs):
    rows = []
    sim.on("epoch_ended", lambda event: rows.append(dict(event.measures)))
    return sim.train(data, epochs=epochs), rows


def test_online_accuracy_counts_each_training_trial_before_it_is_learned_from():
    sim, hits = one_layer(), []

    def note(event):
        if event.learning and event.phase == "minus":
            hits.append(DATA["output"][event.pattern, event["output"].argmax()])

    sim.on("phase_settled", note)
    _, rows = history(sim, DATA, 2)
    assert [row["online_accuracy"] for row in rows] == list(np.reshape(hits, (2, -1)).mean(axis=1))


def test_training_stops_in_the_first_epoch_that_meets_the_goal():
    errors = [row["train_rmse"] for row in history(one_layer(), DATA, 8)[1]]
    assert errors == sorted(errors, reverse=True)
    stop = {"measure": "rmse", "value": (errors[3] + errors[4]) / 2}
    result = one_layer(**{"training.stop": stop}).train(DATA, epochs=8)
    assert (result.stopped, result.epochs) == ("goal", 5)


def split(name, rows):
    parts = {"train": slice(12), name: rows}
    return Dataset({n: Patterns({k: v[r] for k, v in DATA.items()}, n) for n, r in parts.items()})


def test_patience_and_the_best_weights_follow_the_validation_split():
    sim = one_layer(**{"training.stop": {"measure": "sse", "patience": 3}})
    data = split("validation", slice(50, None))
    result, rows = history(sim, data, 200)
    errors = [row["validation_sse"] for row in rows]
    assert result.stopped == "patience"
    assert result.best_epoch == np.argmin(errors) + 1 == result.epochs - 3
    sim.engine.set_weights(result.best_weights)
    assert sim.test(data)["validation"]["sse"] == pytest.approx(min(errors))


def test_a_test_split_never_steers_training():
    stop = {"training.stop": {"measure": "accuracy", "patience": 5}}
    sims = [one_layer(**stop), one_layer(**stop)]
    rows = slice(50, 100), slice(100, None)
    results = [sim.train(split("test", each)) for sim, each in zip(sims, rows, strict=True)]
    assert results[0].epochs == results[1].epochs
    assert results[0].best_epoch is None
    assert (sims[0].weights("input", "output") == sims[1].weights("input", "output")).all()


def test_divergence_ends_with_an_error(engine):
    sim = one_layer(engine, **{"nodes.output.unit": "linear", "learning.rate": 50})
    with pytest.raises(bionet.DivergenceError, match="stopped being finite in epoch"):
        sim.train(DATA, epochs=100)


def test_the_same_seed_gives_the_same_weights_and_an_omitted_one_is_kept():
    graph = bionet.read_topology("xor")
    drawn = bionet.Simulation(graph, engine="compiled")
    again, other = (bionet.Simulation(graph, drawn.seed + i, "compiled") for i in range(2))
    for sim in (drawn, again, other):
        sim.train(epochs=5)
    assert all(
        (values == all_weights(again)[key]).all() for key, values in all_weights(drawn).items()
    )
    assert (drawn.weights("input", "hidden") != other.weights("input", "hidden")).all()
