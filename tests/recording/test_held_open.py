"""Windows neither replaces nor removes a file that is open. Elsewhere, a stand-in says the same."""

import errno
import os
import threading
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest

import bionet
from bionet import writing
from bionet.experiments.sweeps import resume_sweep
from bionet.recording import store

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    monkeypatch.setattr(writing, "RETRY_SECONDS", 0.1)
    if os.name == "nt":
        return

    def guarded(real):
        def act(*paths, **options):
            held = {file.path for file in psutil.Process().open_files()}
            if held & {os.path.realpath(path) for path in paths}:
                raise PermissionError(errno.EACCES, "Access is denied")
            return real(*paths, **options)

        return act

    monkeypatch.setattr(store, "BETWEEN_READS", "closed")
    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, guarded(getattr(Path, name)))


@pytest.fixture
def path(encoder, tmp_path):
    encoder().train(record=tmp_path / "run.h5")
    return tmp_path / "run.h5"


def epochs(path):
    return list(bionet.open_recording(path).epochs["epoch"])


def test_a_finished_run_is_extended_and_leaves_no_folder(path):
    assert bionet.resume(path, epochs=15)["epochs"] == 15
    assert epochs(path) == list(range(1, 16))
    assert list(path.parent.iterdir()) == [path]


def test_an_open_recording_does_not_stop_its_replacement(encoder, path):
    recording = bionet.open_recording(path)
    unread = recording.activity("hidden", "minus")
    encoder(learning__rate=0.01).train(record=path, overwrite=True, epochs=2)
    assert epochs(path) == [1, 2]
    with pytest.raises(bionet.RecordingError, match="Open it again"):
        unread.load()


def test_nothing_is_lost_while_another_program_holds_the_file(path):
    with h5py.File(path), pytest.raises(bionet.RecordingError, match=r"close it.*bionet resume"):
        bionet.resume(path, epochs=15)
    assert epochs(path) == list(range(1, 16))
    assert bionet.resume(path)["epochs"] == 15
    assert list(path.parent.iterdir()) == [path]


def test_overwriting_a_held_file_trains_to_the_end(encoder, often, path):
    with h5py.File(path), pytest.raises(bionet.RecordingError, match="bionet resume"):
        encoder().train(record=path, overwrite=True, epochs=5)
    assert epochs(path) == [1, 2, 3, 4, 5]


def test_a_file_that_is_held_for_a_moment_is_waited_for(path, monkeypatch):
    monkeypatch.setattr(writing, "RETRY_SECONDS", 30)
    with writing.whole_file(path, overwrite=True) as temporary:
        temporary.write_text("new")
        threading.Timer(0.2, path.open("rb").close).start()
    assert path.read_text() == "new"


def test_a_held_piece_does_not_fail_the_run(encoder, often, tmp_path):
    simulation, path, held = encoder(record__trials="all"), tmp_path / "run.h5", []

    def hold(event):
        if event.epoch == 11:
            held.append((tmp_path / "run.h5.parts" / "000001.h5").open("rb"))

    simulation.on("epoch_ended", hold)
    simulation.train(record=path)
    held[0].close()
    assert not bionet.open_recording(path).store.in_parts and len(epochs(path)) == 12


def test_a_sweep_is_resumed_while_it_is_open(tmp_path):
    def stop(done, total):
        raise KeyboardInterrupt

    path, vary = tmp_path / "sweep.h5", {"training.epochs": [1, 2]}
    with pytest.raises(KeyboardInterrupt):
        bionet.sweep("encoder", 2, vary, record=path, cores=1, progress=stop)
    with bionet.open_recording(path):
        np.testing.assert_array_equal(resume_sweep(path, cores=1).column("epochs"), [1, 1, 2, 2])
    assert list(tmp_path.iterdir()) == [path]
