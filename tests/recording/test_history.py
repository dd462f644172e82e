"""A network from an earlier moment of a recording has had just the events of that moment."""

import shutil

import h5py
import numpy as np
import pytest
from networks import chain

import bionet
from bionet import analysis

EYE = {"input": np.eye(4), "output": np.eye(4)}


def network(*events):
    settings = {"training": {"epochs": 4, "stop": "never"}, "record": {"every": 1}}
    graph = chain(4, 6, 4, edge={"feedback": "tied"}, first={}, events=list(events), **settings)
    return bionet.Simulation(graph, 1, "compiled")


def lesion(unit, **at):
    return {"lesion": {"layer": "h1", "units": [unit]}} | ({"at": at} if at else {})


@pytest.mark.parametrize("told", [True, False], ids=["format 2", "format 1"])
def test_each_moment_has_its_own_lesions(tmp_path, told):
    snapshot = {"at": {"trial": 6}, "snapshot": True}
    sim = network(
        *(snapshot, lesion(1, trial=6), snapshot), lesion(2, trial=10, time=1), lesion(3, epoch=4)
    )
    sim.do(**lesion(0))
    sim.train(EYE, record=tmp_path / "run.h5")
    with h5py.File(shutil.copy(tmp_path / "run.h5", tmp_path / "copy.h5"), "r+") as file:
        for group in () if told else ("weights", "snapshots"):
            del file[f"{group}/events_done"]
    with bionet.open_recording(tmp_path / ("run.h5" if told else "copy.h5")) as rec:
        before, after = rec.snapshots
        for epoch, count in {0: 1, 1: 1, before: 1, after: 2, 2: 2, 3: 3, 4: 4, "last": 4}.items():
            activity = analysis.responses(rec, EYE, epoch=epoch).activity["h1"]
            assert list(np.flatnonzero(~activity.any(axis=0))) == list(range(count)), epoch


def test_training_from_an_earlier_epoch_meets_the_later_events_again(tmp_path):
    halves = [{k: v[rows] for k, v in EYE.items()} for rows in ([0, 1], [1, 2, 3])]
    switches = [{"at": {"epoch": n + 1}, "data": data} for n, data in enumerate(halves)]
    sim = network(*switches, lesion(1, trial=7), {"every": {"trials": 4}, "test": True})
    sim.train(EYE, record=tmp_path / "run.h5")
    again = bionet.Simulation.from_recording(tmp_path / "run.h5", 2)
    assert again.event_manager.queue.switched == 0
    again = bionet.Simulation.from_recording(tmp_path / "run.h5", 1)
    again.train(EYE, epochs=3)
    columns = ["epoch", "trial", "action"]
    assert again.events[columns].equals(sim.events[columns])
    np.testing.assert_allclose(again.weights("input", "h1"), sim.weights("input", "h1"))
