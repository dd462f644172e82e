"""Answers are read and exported in the data's units."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from networks import chain

import bionet
from bionet import analysis

STORED = Path(__file__).with_name("0.1.0")


def test_scaled_answers_of_the_first_release_are_in_the_datas_units(tmp_path):
    doses = pd.read_csv(STORED / "scaled.csv").dose
    with bionet.open_recording(shutil.copy(STORED / "scaled.h5", tmp_path)) as rec:
        assert sorted(rec.tidy("answers").target) == pytest.approx(sorted(doses))
        answers, activity = rec.answers(), rec.answers(as_activity=True)
        low, high = answers.target.min(), answers.target.max()
        np.testing.assert_allclose(answers.answer, low + activity.answer * (high - low))
        tested = rec.activity("output", "minus", epoch="last", split="train", learning=False)
        np.testing.assert_array_equal(activity.answer, tested)


def test_confusion_is_of_activity_whatever_the_scale(tmp_path):
    graph = chain(4, 6, 4, edge={"feedback": "tied"}, first={}, data={"scale": "minmax"})
    data = {"input": np.eye(4), "output": np.eye(4) * [1, 10, 100, 1000] + 5}
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.train(data, record=tmp_path / "run.h5")
    with bionet.open_recording(tmp_path / "run.h5") as rec:
        np.testing.assert_allclose(rec.answers().answer, sim.predict(data)["output"])
        np.testing.assert_array_equal(analysis.confusion(rec), np.eye(4))
        np.testing.assert_array_equal(analysis.confusion(sim), np.eye(4))


def test_values_that_a_data_event_brings_are_counted_if_clipped():
    switch = {"at": {"epoch": 1}, "data": {"input": 3 * np.eye(4), "output": np.eye(4)}}
    graph = chain(4, 6, 4, edge={"feedback": "tied"}, first={}, data={"scale": "minmax"})
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.schedule(**switch)
    with pytest.warns(UserWarning, match="4 values"):
        sim.train({"input": np.eye(4), "output": np.eye(4)}, epochs=2)
