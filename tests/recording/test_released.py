"""Recordings that a released bionet wrote open whole. Plain h5py says what they hold."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import bionet
from bionet import analysis
from bionet.recording.tidy import TABLES

RUNS = ["windows", "events", "scaled", "units", "interrupted"]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path / "stored")


def plain(folder, name):
    whole = folder / f"{name}.h5"
    return h5py.File(whole if whole.exists() else folder / f"{name}.h5.parts" / "head.h5")


def assert_columns(table, group):
    for column, stored in group.items():
        values = stored.asstr()[:] if h5py.check_string_dtype(stored.dtype) else stored[:]
        np.testing.assert_array_equal(table[column].to_numpy(), values, column)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_gives_all_that_it_holds(folder, name):
    with bionet.open_recording(folder / f"{name}.h5") as rec, plain(folder, name) as file:
        assert rec.versions["bionet"] == "0.1.0"
        assert rec.status == ("interrupted" if name == "interrupted" else "finished")
        assert_columns(rec.epochs, file["epochs"])
        assert_columns(rec.trials, file["trials"])
        assert_columns(rec.events, file.get("events", {}))
        for layer in rec.layers:
            for phase in rec.phases:
                stored = file[f"phases/{phase}/{layer}"]
                np.testing.assert_array_equal(rec.activity(layer, phase), stored)
            if "traces" in file:
                np.testing.assert_array_equal(rec.traces(layer), file[f"traces/activity/{layer}"])
        for projection in rec.network["projections"]:
            ends = projection["sender"], projection["receiver"]
            for place, epoch in enumerate(rec.weight_epochs[:3]):  # before any lesioned connection
                stored = file["weights/{}->{}".format(*ends)][place]
                np.testing.assert_array_equal(rec.blocks(*ends, epoch)[0].ravel(), stored.ravel())
        if rec.result:
            assert rec.result["train"] == json.loads(file["result"][()])["train"]
            for table in set(TABLES) - {"events", "variables", "learning"}:
                assert len(rec.tidy(table)), table
        with pytest.raises(bionet.RecordingError, match="has no such variables"):
            rec.tidy("variables")


@pytest.mark.parametrize("name", RUNS[:-1])
def test_a_run_replays_as_it_was_recorded(folder, name):
    with bionet.open_recording(folder / f"{name}.h5") as rec:
        tested = {"epoch": "last", "split": "train", "learning": False}
        network = bionet.Simulation.from_recording(rec, engine="compiled")
        found = analysis.responses(network, analysis.sources.recorded_patterns(rec))
        for layer in rec.layers:
            recorded = rec.activity(layer, "minus", **tested).values
            np.testing.assert_allclose(
                found.activity[layer], recorded.reshape(len(recorded), -1), atol=1e-9
            )


@pytest.mark.parametrize("name", [*RUNS, "sweep"])
def test_a_report_is_made(folder, name):
    analysis.report(folder / f"{name}.h5", folder / "report.html")
    assert "<table" in (folder / "report.html").read_text(encoding="utf-8")


def test_a_sweep_gives_all_that_it_holds(folder):
    with bionet.open_recording(folder / "sweep.h5") as sweep, plain(folder, "sweep") as file:
        assert_columns(sweep.replicates, file["replicates"])
        assert list(sweep.cells["learning.rate"]) == [0.5, 1]
        assert len(sweep.timeline) == 2 * 5 * 2
