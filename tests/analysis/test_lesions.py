"""Lesioned connections read 0 wherever weights are shown, and lesioned units are not dead."""

import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from networks import chain

import bionet
from bionet import analysis

CUT = {"sender": "h1", "layer": "output", "connections": [[0, 2], [3, 1]]}
PLACES = [0, 3], [2, 1]
EYE = {"input": np.eye(4), "output": np.eye(4)}


def network(*events, epochs=6):
    settings = {"training": {"epochs": epochs, "stop": "never"}, "record": {"every": 1}}
    graph = chain(4, 6, 4, edge={"feedback": "tied"}, first={}, events=list(events), **settings)
    return bionet.Simulation(graph, 1, "compiled")


def recorded(sim, path, data=EYE):
    sim.train(data, record=path)
    return bionet.open_recording(path)


def zeros(matrix):
    return tuple(map(list, np.nonzero(np.asarray(matrix) == 0)))


def test_lesioned_connections_are_zero_while_they_are_lesioned(tmp_path):
    sim = network(
        {"at": {"epoch": 2}, "snapshot": True},
        {"at": {"epoch": 2}, "lesion": CUT},
        {"at": {"epoch": 2}, "snapshot": True},
        {"at": {"trial": 17}, "restore": CUT},
        {"at": {"epoch": 6}, "lesion": CUT},
    )
    rec = recorded(sim, tmp_path / "run.h5")
    before, after = rec.snapshots
    cut = {0: 0, 2: 0, before: 0, after: 1, 3: 1, 4: 1, 5: 0, 6: 1, "last": 1}
    for epoch, is_cut in cut.items():
        expected = PLACES if is_cut else ([], [])
        assert zeros(rec.weights("h1", "output", epoch)) == expected, epoch
        assert zeros(rec.weights("output", "h1", epoch).T) == expected, epoch
        sheets = analysis.weight_sheets(rec, "h1", "output", epoch=epoch)
        assert zeros(sheets[:, 0].T) == expected, epoch
    np.testing.assert_array_equal(rec.weights("h1", "output"), sim.weights("h1", "output"))
    assert zeros(analysis.weight_sheets(sim, "h1", "output")[:, 0].T) == PLACES
    assert (rec.tidy("weights").weight == 0).sum() == 4
    with h5py.File(rec.path) as file:
        assert list((file["weights/h1->output"][:] == 0).sum((1, 2))) == [0, 0, 0, 2, 2, 0, 2]
    with xr.open_datatree(rec.path) as tree:
        assert list(tree["unlesioned/weights/h1->output:row"]) == [3, 4, 6]
    again = bionet.Simulation.from_recording(rec, 4)
    again.do(restore=CUT)
    np.testing.assert_array_equal(
        again.weights("h1", "output")[PLACES], rec.weights("h1", "output", 2)[PLACES]
    )


def test_the_last_weights_have_a_lesion_that_came_with_a_stop(tmp_path):
    sim = network({"at": {"epoch": 2}, "lesion": CUT}, {"at": {"epoch": 2}, "stop": True})
    assert zeros(recorded(sim, tmp_path / "run.h5").weights("h1", "output")) == PLACES


def test_best_and_unfinished_weights_are_lesioned_and_resuming_restores_them(tmp_path):
    def start():
        sim = network({"at": {"epoch": 0}, "lesion": CUT}, {"at": {"epoch": 4}, "restore": CUT})
        graph = bionet.with_settings(sim.graph, {"data.split.validation": 0.25})
        return bionet.Simulation(graph, 1, "compiled")

    whole, sim = recorded(start(), tmp_path / "whole.h5"), start()
    sim.on("epoch_ended", lambda event: event.epoch == 3 and signal.raise_signal(signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        sim.train(EYE, record=tmp_path / "run.h5")
    signal.signal(signal.SIGINT, handler)
    with bionet.open_recording(tmp_path / "run.h5") as rec:
        for epoch in ("best", "last"):
            assert zeros(rec.weights("h1", "output", epoch)) == PLACES
        best = bionet.Simulation.from_recording(rec, "best")
        best.do(restore=CUT)
        first = rec.weights("h1", "output", 0)
        np.testing.assert_array_equal(best.weights("h1", "output")[PLACES], first[PLACES])
    bionet.resume(tmp_path / "run.h5", EYE)
    rec = bionet.open_recording(tmp_path / "run.h5")
    for name in (
        x for x in whole.store.arrays() if x.startswith(("weights", "unlesioned", "best"))
    ):
        np.testing.assert_array_equal(rec.store.read(name), whole.store.read(name), name)


def test_a_recording_of_the_first_release_shows_its_lesions(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "recording/0.1.0/events.h5", tmp_path)
    with bionet.open_recording(path) as rec, h5py.File(path) as file:
        for epoch in (0, 1, 2):
            assert zeros(rec.weights("hidden", "output", epoch)) == ([], [])
        for epoch in (5, 6, None, *rec.snapshots):
            assert zeros(rec.weights("hidden", "output", epoch)) == PLACES
            assert zeros(rec.weights("output", "hidden", epoch).T) == PLACES
        sim = bionet.Simulation.from_recording(rec, engine="compiled")
        sim.do(restore=CUT | {"sender": "hidden"})
        stored = file["weights/hidden->output"][-1]
        np.testing.assert_array_equal(sim.weights("hidden", "output"), stored)


def test_symmetry_counts_lesioned_connections_as_zero():
    sim = bionet.Simulation(chain(4, 6, 4, edge={"feedback": "free"}, first={}), 1, "compiled")
    sim.do(lesion=CUT)
    pair = sim.weights("h1", "output").ravel(), sim.weights("output", "h1").T.ravel()
    assert analysis.weight_symmetry(sim).iloc[0, 0] == pytest.approx(np.corrcoef(pair)[0, 1])


def test_lesioned_units_are_not_dead_and_are_left_out(tmp_path):
    sim = network({"at": {"trial": 10}, "lesion": {"layer": "h1", "units": [1, 4]}})
    sim.set_bias("h1", [0, 0, -50, 0, 0, 0])
    rec = recorded(sim, tmp_path / "run.h5")
    found = analysis.responses(rec, EYE)
    dead, living = analysis.dead_units(found), found.activity["h1"][:, [0, 2, 3, 5]]
    assert list(np.flatnonzero(dead)) == [2]
    assert list(np.flatnonzero(dead.lesioned)) == [1, 4]
    assert not analysis.dead_units(rec, data=EYE, epoch=2).lesioned.any()
    row = analysis.sparseness(found).loc["h1"]
    assert (row.units, row.dead, row.lesioned) == (6, 1, 2)
    assert row.active == pytest.approx((living > 0.1).mean())
    spread = living.mean(axis=1) ** 2 / (living**2).mean(axis=1)
    assert row.population == pytest.approx((1 - spread.mean()) / (1 - 1 / 4))
    assert list(np.flatnonzero(analysis.receptive_fields(found, "h1").dead)) == [2]
    assert "1 of 4 dead; 2 more lesioned" in analysis.plot_fields(found, "h1").axes[0].get_xlabel()
    assert "1 dead, 2 lesioned" in analysis.plot_selectivity(found).axes[0].get_title()
    assert "1 of 4 units are dead" in analysis.plot_dead_units(found).axes[0].get_title()
    gaps = abs(rec.activity("h1", "plus", epoch=5) - rec.activity("h1", "minus", epoch=5))
    assert analysis.phase_differences(rec).h1[5] == pytest.approx(gaps[:, [0, 2, 3, 5]].mean())


def test_a_unit_that_is_lesioned_in_every_trial_is_not_dead():
    sim = network({"at": {"time": 2}, "lesion": {"layer": "h1", "units": [3]}})
    dead = analysis.dead_units(sim, data=EYE)
    assert not dead.any()
    assert list(np.flatnonzero(dead.lesioned)) == [3]


def test_paths_have_the_lesions_of_each_epoch_and_the_patterns_behind_them(tmp_path):
    sim = network(
        {"at": {"trial": 6}, "lesion": {"layer": "input", "units": [0]}},
        {"at": {"epoch": 6}, "lesion": {"layer": "h1", "units": [2]}},
    )
    sim.do(lesion={"layer": "h1", "units": [5]})
    first = sim.predict(EYE)["h1"]
    paths = analysis.hidden_paths(recorded(sim, tmp_path / "run.h5"))
    np.testing.assert_allclose(paths[0], first, atol=1e-12)
    np.testing.assert_allclose(paths[-1], sim.predict(EYE)["h1"], atol=1e-12)
    assert paths[:-1, :, 2].all()
