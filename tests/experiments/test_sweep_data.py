"""A sweep finds its data from any folder, and names those that gave its scores."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bionet


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("old.npz", input=np.eye(4), output=np.eye(4))
    np.savez("new.npz", input=np.eye(4)[:3], output=np.eye(4)[1:])
    Path("elsewhere").mkdir()


def encoder(**settings):
    usual = {"training.epochs": 6, "training.stop": "never", "data.source": "old.npz"}
    return bionet.with_settings(bionet.read_topology("encoder"), usual | settings)


SWITCH = [{"at": {"epoch": 2}, "data": "new.npz"}]


def test_after_a_data_event_the_scores_source_and_trials_are_the_new_tables():
    graph = encoder(events=SWITCH)
    swept = bionet.sweep(graph, 1, seed=1, timeline=[4, 6])
    summary = swept.summary()
    assert summary["splits"]["train"] == {"source": str(Path("new.npz").absolute()), "patterns": 3}
    assert summary["trials"] == 2 * 4 + 4 * 3
    alone = [bionet.Simulation(graph, 1, "compiled").train(epochs=n) for n in (4, 6)]
    assert list(swept.timeline.train_sse) == [result["train"]["sse"] for result in alone]


def test_cells_with_different_data_name_them_all():
    swept = bionet.sweep(encoder(), 2, {"data.source": ["old.npz", "new.npz"]}, seed=1)
    old, new = (Path(name).absolute() for name in ("old.npz", "new.npz"))
    source = f"{old} (in 2 of 4 networks); 3 from {new} (in 2)"
    assert swept.summary()["splits"]["train"] == {"source": source, "patterns": 4}


def test_a_sweep_is_resumed_from_another_folder(monkeypatch):
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bionet.sweep(encoder(events=SWITCH), 3, seed=1, record="sweep.h5", progress=stop)
    monkeypatch.chdir("elsewhere")
    assert bionet.resume_sweep("../sweep.h5").summary()["trials"] == 3 * 20


def test_workers_in_another_folder_find_relative_paths():
    distributed = pytest.importorskip("distributed")
    cases = [
        {"data": "new.npz", "test_data": Path("old.npz")},
        {"cells": [{}, {"data.source": "new.npz"}, {"events": SWITCH}], "runs": "runs"},
    ]
    local = [bionet.sweep(encoder(), 2, seed=1, **case | {"runs": None}) for case in cases]
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        start = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
        start += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        with subprocess.Popen(start, cwd="elsewhere") as worker:
            try:
                remote = [bionet.sweep(encoder(), 2, seed=1, scheduler=address, **x) for x in cases]
            finally:
                worker.kill()
    for theirs, ours in zip(remote, local, strict=True):
        pd.testing.assert_frame_equal(theirs.replicates, ours.replicates, rtol=1e-12)
    assert bionet.open_recording("runs/cell1-replicate0.h5").origin["data"] == str(
        Path("new.npz").absolute()
    )
