"""Visible layers speak the data's units, whichever way they are asked."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networks import chain, logistic

import bionet
from bionet.cli import main

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform([150, 40], [200, 100], (40, 2)).round(1)
Y = np.c_[3 * X[:, 0] - X[:, 1], X[:, 1] / 10]
DATA = {"input": X, "output": Y}


def network(engine="compiled", **data):
    graph = chain(2, 2, data={"scale": "minmax", **data}, learning={"rate": 1})
    return bionet.Simulation(graph, 1, engine)


def by_hand(sim, x):
    activity = (x - X.min(axis=0)) / np.ptp(X, axis=0)
    answer = logistic(activity @ sim.weights("input", "output") + sim.bias("output"))
    return Y.min(axis=0) + answer * np.ptp(Y, axis=0)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    sim, path = network(), tmp_path_factory.mktemp("scaled") / "run.h5"
    return sim, sim.train(DATA, epochs=20, record=path), path


def test_settle_predict_and_learn_agree_in_the_datas_units(engine):
    sim = network(engine)
    sim.train(DATA, epochs=2)
    expected = by_hand(sim, X)
    predicted = sim.predict({"input": X})
    np.testing.assert_allclose(predicted["output"], expected, rtol=1e-4)
    np.testing.assert_allclose(predicted["input"], X)
    state = sim.settle({"input": X[3]}, trace=True)
    np.testing.assert_allclose(state["output"], predicted["output"][3])
    np.testing.assert_allclose(state.trace["output"][-1], state["output"])
    phases = sim.learn({"input": X[3], "output": Y[3]})
    np.testing.assert_allclose(phases["minus"]["output"], state["output"])
    np.testing.assert_allclose(phases["plus"]["output"], Y[3])


def test_recorded_activity_stays_activity(trained):
    sim, _, path = trained
    with bionet.open_recording(path) as rec:
        recorded = rec.activity("output", "minus", epoch="last", learning=False).values
    np.testing.assert_allclose(sim.predict(as_activity=True)["output"], recorded)
    np.testing.assert_allclose(Y.min(axis=0) + recorded * np.ptp(Y, axis=0), by_hand(sim, X), 1e-4)


def test_the_energy_of_a_state_is_that_of_its_activity(trained):
    sim = trained[0]
    state = sim.settle({"input": X[0]})
    x, y = (X[0] - X.min(0)) / np.ptp(X, axis=0), (state["output"] - Y.min(0)) / np.ptp(Y, axis=0)
    expected = -x @ sim.weights("input", "output") @ y - sim.bias("output") @ y
    plain = sim.settle({"input": x}, as_activity=True)
    energies = sim.energy(state), sim.energy(plain), sim.energy(dict(plain), as_activity=True)
    assert energies == pytest.approx([expected] * 3)


def test_graded_targets_are_scored_in_the_datas_units(trained):
    sim, result, _ = trained
    errors = sim.predict()["output"] - Y
    for scores in (result["train"], sim.test(DATA, whole=True)["test"]):
        assert scores["score"] == "rmse"
        assert scores["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
        assert scores["r2"] == pytest.approx(1 - (errors**2).sum() / ((Y - Y.mean(0)) ** 2).sum())
        assert scores["baseline"]["rmse"] == pytest.approx(np.sqrt(Y.var(axis=0).mean()))


def test_a_sweep_scores_as_a_run_does(trained):
    graph = bionet.with_settings(trained[0].graph, {"training.epochs": 20})
    row = bionet.sweep(graph, 1, data=DATA, seed=1, cores=1).replicates.iloc[0]
    assert row["train_rmse"] == pytest.approx(trained[1]["train"]["rmse"])
    assert row["train_r2"] == pytest.approx(trained[1]["train"]["r2"])


def test_a_goal_is_in_the_datas_units_and_follow_error_in_activity(trained):
    graph = trained[0].graph
    stop = {"training.stop": {"measure": "rmse", "value": 1.01 * trained[1]["train"]["rmse"]}}
    result = bionet.Simulation(bionet.with_settings(graph, stop), 1, "compiled").train(DATA)
    assert result.stopped == "goal" and 1 < result.epochs <= 20

    following, weights = bionet.with_settings(graph, {"learning.follow_error": True}), []
    for factor in (1, 1024):
        sim = bionet.Simulation(following, 1, "compiled")
        sim.train({"input": X, "output": factor * Y}, epochs=3)
        weights.append(sim.weights("input", "output"))
    np.testing.assert_array_equal(*weights)


def test_the_command_line_clamps_and_predicts_in_the_datas_units(trained, tmp_path, capsys):
    sim, _, path = trained

    def command(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main(["test", str(path), "--json", *map(str, arguments)])
        return json.loads(capsys.readouterr().out)

    np.savez(new := tmp_path / "new.npz", input=X[:3])
    fixed = command("--clamp", f"input={X[0].tolist()}")["states"]
    each = command("--clamp", "input", "--data", new)["states"]
    answers = [state["activity"]["output"] for state in fixed + each]
    np.testing.assert_allclose(answers, by_hand(sim, X[[0, 0, 1, 2]]), rtol=1e-4)
    command("--data", new, "-o", tmp_path / "answers.csv")
    written = pd.read_csv(tmp_path / "answers.csv")[["output[0]", "output[1]"]]
    np.testing.assert_allclose(written, by_hand(sim, X[:3]), rtol=1e-4)


def test_values_beyond_the_fitted_range_are_counted():
    sim = network()
    assert "clipped" not in sim.train(DATA, epochs=1)["train"]
    far = {"input": np.array([[500, 50], [160, 0], [0, 0]]), "output": Y[:3]}
    assert sim.test(far)["test"]["clipped"] == 4
    with pytest.warns(bionet.ClippedDataWarning, match="4 values"):
        edge = sim.predict(far)["output"][0]
    with pytest.warns(bionet.ClippedDataWarning, match="1 value lies"):
        np.testing.assert_allclose(sim.settle({"input": [500, 50]})["output"], edge)
    with pytest.warns(bionet.ClippedDataWarning, match="4 values"):
        assert sim.train(far, epochs=1)["train"]["clipped"] == 4


def test_an_untrained_network_takes_its_scale_from_the_graph(tmp_path):
    divided = network(scale=200)
    expected = logistic(X[0] / 200 @ divided.weights("input", "output"))
    np.testing.assert_allclose(divided.settle({"input": X[0]})["output"], expected, rtol=1e-4)

    np.savez(tmp_path / "own.npz", **DATA)
    sim = network(source=str(tmp_path / "own.npz"))
    np.testing.assert_allclose(sim.settle({"input": X[0]})["output"], by_hand(sim, X[0]), 1e-4)
    np.testing.assert_allclose(sim.predict({"input": X[:2]})["output"], by_hand(sim, X[:2]), 1e-4)
    with pytest.raises(bionet.DataError, match="Train first"):
        network().settle({"input": X[0]})


def test_single_units_speak_the_datas_units():
    graph = nx.DiGraph([("height", "dose"), ("weight", "dose")], data={"scale": "minmax"})
    nx.set_node_attributes(graph, {"height": "input", "weight": "input", "dose": "output"}, "role")
    sim = bionet.Simulation(graph, 1, "compiled")
    columns = {"height": X[:, 0], "weight": X[:, 1]}
    sim.train(columns | {"dose": Y[:, 0]}, epochs=2)
    state = sim.settle({"height": X[5, 0], "weight": X[5, 1]})
    assert state["dose"] == pytest.approx(sim.predict(columns)["dose"][5])
    assert Y[:, 0].min() < state["dose"] < Y[:, 0].max()


def test_settle_normalises_an_image_as_predict_does():
    sim = bionet.Simulation(chain([8, 8], 2, data={"normalise": ["centre"]}), 1, "compiled")
    image = np.zeros((8, 8))
    image[:2, :2] = 1
    state = sim.settle({"input": image})
    assert state["input"][3:5, 3:5].sum() == pytest.approx(4)
    np.testing.assert_allclose(state["output"], sim.predict({"input": [image]})["output"][0])


def test_new_data_are_scored_whole_and_training_data_by_their_splits(tmp_path):
    def sizes(sim, *given):
        return {name: scores["patterns"] for name, scores in sim.test(*given).items()}

    np.savez(tmp_path / "own.npz", **DATA)
    np.savez(tmp_path / "new.npz", **(new := {name: x[:20] for name, x in DATA.items()}))
    for own, other in ((DATA, new), (tmp_path / "own.npz", tmp_path / "new.npz")):
        sim = network(split={"test": 0.25})
        sim.train(own, epochs=1, record=tmp_path / "run.h5", overwrite=True)
        assert sizes(sim) == {"train": 30, "test": 10}
        for each in (sim, bionet.Simulation.from_recording(tmp_path / "run.h5")):
            assert sizes(each, own) == {"train": 30, "test": 10}
            assert sizes(each, other) == {"test": 20}


def test_learn_takes_a_target_beyond_the_range_as_train_does():
    one, other, row = network(), network(), {"input": X[0], "output": [1000, 20]}
    for sim in (one, other):
        sim.train(DATA, epochs=1)
    np.testing.assert_allclose(one.learn(row)["plus"]["output"], row["output"])
    other.train({name: [values] for name, values in row.items()}, epochs=1)
    np.testing.assert_allclose(one.weights("input", "output"), other.weights("input", "output"))


def test_data_that_now_split_otherwise_are_not_scored_as_the_runs_own(tmp_path):
    np.savez(path := tmp_path / "own.npz", **DATA)
    network(split={"test": 0.25}).train(path, epochs=1, record=tmp_path / "run.h5")
    np.savez(path, **{name: np.vstack([x, x[:8]]) for name, x in DATA.items()})
    with pytest.raises(bionet.DataError, match="might have been trained on"):
        bionet.Simulation.from_recording(tmp_path / "run.h5").test()


def test_a_frame_with_other_names_than_in_training_is_not_read_by_position():
    sim = network()
    sim.train({"input": pd.DataFrame(X, columns=["height", "weight"]), "output": Y}, epochs=1)
    with pytest.raises(bionet.DataError, match="needs height, weight"):
        sim.predict({"input": pd.DataFrame(X[:, ::-1], columns=["kg", "cm"])})
