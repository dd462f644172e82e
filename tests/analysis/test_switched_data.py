"""After a `data` event, a recording names the data that its scores are of."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from networks import chain

import bionet
from bionet import analysis
from bionet.errors import DataError


def write_table(path, count, seed, **labels):
    inputs = np.random.default_rng(seed).random((count, 4))
    table = pd.DataFrame(inputs).add_prefix("input_")
    table.assign(label=np.resize(list("abcd"), count), **labels).to_csv(path, index=False)
    return inputs


@pytest.fixture(params=[{"epoch": 2}, {"trial": 27}], ids=["epoch", "trial"])
def run(request, tmp_path):
    old, new = (
        write_table(tmp_path / "old.csv", 12, 0),
        write_table(tmp_path / "new.csv", 5, 1, day=2),
    )
    graph = chain(4, 6, 4, edge={"feedback": "tied"}, first={})
    graph.graph.update(
        training={"epochs": 4, "stop": "never"},
        settling={"max_steps": 2},
        data={"columns": {"input": [f"input_{i}" for i in range(4)], "output": "label"}},
        events=[{"at": request.param, "data": str(tmp_path / "new.csv")}],
        record={"every": 1},
    )
    bionet.Simulation(graph, 1, "compiled").train(tmp_path / "old.csv", record=tmp_path / "run.h5")
    return tmp_path / "run.h5", old, new


def test_the_recording_names_the_data_that_were_scored(run):
    with bionet.open_recording(run[0]) as rec:
        assert rec.splits["train"] == {k: rec.result["train"][k] for k in ("source", "patterns")}
        assert "new.csv" in rec.splits["train"]["source"]
        tables = [(x["event"], x["epoch"], x["patterns"]) for x in rec.training_data]
        assert tables == [(None, 0, 12), (0, 2, 5)]
        assert rec.answers().sizes["pattern"] == 5
        assert set(rec.select(epoch=4).day.astype(int)) == {2}
        assert list(analysis.unsettled_phases(rec).share) == [1, 1, 1, 1]


def test_format_1_named_the_last_data_only_in_its_result(run, tmp_path):
    with h5py.File(shutil.copy(run[0], tmp_path / "first.h5"), "r+") as file:
        data = json.loads(file["data"][()])
        first = data.pop("training_data")[0]
        data["splits"]["train"] = {key: first[key] for key in ("source", "patterns")}
        del file["data"], file["weights/events_done"]
        file["data"] = json.dumps(data)
    with bionet.open_recording(run[0]) as rec, bionet.open_recording(tmp_path / "first.h5") as old:
        assert (old.splits, old.training_data) == (rec.splits, rec.training_data)
        assert len(analysis.responses(old, epoch=2).patterns) == 12


def test_analyses_use_the_data_of_their_epoch(run, tmp_path):
    path, old, new = run
    np.testing.assert_allclose(analysis.responses(path).activity["input"], new)
    np.testing.assert_allclose(analysis.responses(path, epoch=2).activity["input"], old)
    np.testing.assert_allclose(analysis.hidden_paths(path, "input")[-1], new)
    np.testing.assert_allclose(analysis.settling_traces(path, "input", 3, epoch=1)[0, 0], old[3])
    moved = (tmp_path / "old.csv").rename(tmp_path / "moved.csv")
    analysis.report(path, tmp_path / "run.html", data=moved)
    page = (tmp_path / "run.html").read_text(encoding="utf-8")
    assert "From all 5 training patterns" in page
    assert "not at hand" not in page


@pytest.mark.parametrize("name", ["old.csv", "new.csv"])
def test_resuming_goes_on_with_the_new_data_and_refuses_changed_ones(run, tmp_path, name):
    assert bionet.resume(run[0], epochs=5)["train"]["patterns"] == 5
    with bionet.open_recording(run[0]) as rec:
        assert [x["patterns"] for x in rec.training_data] == [12, 5]
        assert set(rec.select(epoch=5).day.astype(int)) == {2}
    table = pd.read_csv(tmp_path / name)
    table.assign(input_0=table.input_0 / 2).to_csv(tmp_path / name, index=False)
    with pytest.raises(DataError, match="have changed"):
        analysis.responses(run[0])
    with pytest.raises(DataError, match="have changed"):
        bionet.resume(run[0], epochs=6)
