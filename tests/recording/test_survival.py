import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import bionet
from bionet.recording.parts import Parts
from bionet.recording.store import Store

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
ARRAYS = {"input": np.eye(4), "output": np.eye(4)}


def at_epoch(simulation, epoch, act):
    simulation.on("epoch_ended", lambda event: event.epoch == epoch and act())


def interrupted(simulation, path, data=None):
    """Ctrl+C in the middle of a trial of the seventh epoch."""
    trials = []

    def count(event):
        if event.learning and event.phase == "minus":
            trials.append(event)
            if len(trials) == 26:
                signal.raise_signal(signal.SIGINT)

    simulation.on("phase_settled", count)
    with pytest.raises(KeyboardInterrupt):
        simulation.train(data, record=path)
    return len(trials)


@posix
def test_runs_killed_at_random_resume_to_the_same_file():
    command = [sys.executable, "-m", "benchmarks.kills", "--kills", "6"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "compiled: 3 kills" in done.stdout and "brian2: 3 kills" in done.stdout


def test_ctrl_c_loses_no_trial(encoder, engine, contents, tmp_path):
    handlers = [signal.getsignal(x) for x in (signal.SIGINT, signal.SIGTERM)]
    simulation, path = encoder(engine), tmp_path / "run.h5"
    trials = interrupted(simulation, path)
    assert [signal.getsignal(x) for x in (signal.SIGINT, signal.SIGTERM)] == handlers
    recording = bionet.open_recording(path)
    assert (recording.status, recording.result) == ("interrupted", None)
    assert recording.checkpoint()["run_trials"] == trials
    np.testing.assert_array_equal(
        recording.weights("input", "hidden"), simulation.weights("input", "hidden")
    )
    assert bionet.resume(path)["trials"] == 48
    encoder(engine).train(record=tmp_path / "unbroken.h5")
    np.testing.assert_equal(contents(path), contents(tmp_path / "unbroken.h5"))
    assert sorted(each.name for each in tmp_path.iterdir()) == ["run.h5", "unbroken.h5"]


def test_the_callers_own_handler_is_called_after_a_checkpoint(encoder, tmp_path):
    simulation, path, seen = encoder(), tmp_path / "run.h5", []
    at_epoch(simulation, 3, lambda: signal.raise_signal(signal.SIGTERM))
    before = signal.signal(
        signal.SIGTERM, lambda *_: seen.append(bionet.open_recording(path).epoch)
    )
    try:
        assert simulation.train(record=path)["epochs"] == 12
    finally:
        signal.signal(signal.SIGTERM, before)
    assert seen == [3]


def test_a_second_ctrl_c_does_not_wait(encoder):
    simulation, reached = encoder(), []

    def twice():
        for press in (1, 2):
            signal.raise_signal(signal.SIGINT)
            reached.append(press)

    at_epoch(simulation, 1, twice)
    with pytest.raises(KeyboardInterrupt):
        simulation.train()
    assert reached == [1]


@posix
@pytest.mark.parametrize("room", [0.3, 0.9], ids=["in a checkpoint", "in the merge"])
def test_a_full_disk_keeps_the_last_checkpoint(encoder, contents, often, tmp_path, room):
    import resource

    settings, path = {"record__trials": "all", "training__epochs": 60}, tmp_path / "run.h5"
    encoder(**settings).train(record=tmp_path / "unbroken.h5")
    size = int(room * (tmp_path / "unbroken.h5").stat().st_size)
    simulation, limits = encoder(**settings), resource.getrlimit(resource.RLIMIT_FSIZE)
    at_epoch(simulation, 30, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1])))
    try:
        with pytest.raises(bionet.RecordingError, match=r"File too large.*bionet resume"):
            simulation.train(record=path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(bionet.open_recording(path).epochs) == (29 if room < 0.5 else 60)
    bionet.resume(path)
    np.testing.assert_equal(contents(path), contents(tmp_path / "unbroken.h5"))


def test_a_running_recording_can_be_read_but_not_written(encoder, often, tmp_path):
    simulation, path, found = encoder(record__trials="all"), tmp_path / "run.h5", {}

    def meddle():
        command = [sys.executable, "-m", "bionet", "show", str(path)]
        found["shown"] = subprocess.run(command, capture_output=True, text=True).stdout
        found["early"] = bionet.open_recording(path)
        with pytest.raises(bionet.RecordingError, match="another run is writing"):
            encoder().train(record=path, overwrite=True)
        with pytest.raises(bionet.RecordingError, match="another run is writing"):
            bionet.resume(path)

    at_epoch(simulation, 9, meddle)
    simulation.train(record=path)
    assert ": running;" in found["shown"] and "8 of at most 12 epochs" in found["shown"]
    # Its pieces are gone by now.
    early, whole = found["early"].activity("hidden"), bionet.open_recording(path).activity("hidden")
    assert found["early"].store.earlier("phases/plus/hidden") and early.sizes["trial"] >= 32
    np.testing.assert_array_equal(early, whole[:, : early.sizes["trial"]])


def test_nothing_is_overwritten_unless_asked(encoder, tmp_path):
    interrupted(encoder(), tmp_path / "unfinished.h5")
    (tmp_path / "notes.h5").write_text("mine")
    for name in ("unfinished.h5", "notes.h5"):
        with pytest.raises(bionet.RecordingError, match="exists"):
            encoder().train(record=tmp_path / name)
        with pytest.raises(bionet.DataError):
            encoder().train("no such data", record=tmp_path / name, overwrite=True)
    assert (tmp_path / "notes.h5").read_text() == "mine"
    assert bionet.open_recording(tmp_path / "unfinished.h5").epoch >= 6
    for name in ("unfinished.h5", "notes.h5"):
        encoder().train(record=tmp_path / name, overwrite=True, epochs=2)
        assert len(bionet.open_recording(tmp_path / name).epochs) == 2


def test_a_finished_run_is_extended_past_its_goal(encoder, often, tmp_path):
    path = tmp_path / "run.h5"
    solved = encoder(training__stop="solved", training__epochs=5000).train(record=path)["epochs"]
    with pytest.raises(bionet.RecordingError, match=f"finished, after {solved} epochs"):
        bionet.resume(path)
    result = bionet.resume(path, epochs=solved + 30)
    unbroken, recording = encoder(), bionet.open_recording(path)
    unbroken.train(epochs=solved + 30)
    assert list(recording.epochs["epoch"]) == list(range(1, result["epochs"] + 1))
    assert recording.weight_epochs[-2:] == [solved, solved + 30]
    np.testing.assert_array_equal(
        recording.weights("input", "hidden"), unbroken.weights("input", "hidden")
    )


def test_resuming_refuses_other_data_or_another_version(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("data.npz", **ARRAYS)
    interrupted(encoder(), "run.h5", "data.npz")
    shutil.copy("data.npz", "moved.npz")
    np.savez("data.npz", input=np.eye(4), output=np.eye(4)[::-1])
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(bionet.DataError, match="the data have changed"):
        bionet.resume(tmp_path / "run.h5")
    assert bionet.resume(tmp_path / "run.h5", tmp_path / "moved.npz")["epochs"] == 12
    assert bionet.resume(tmp_path / "run.h5", epochs=13)["epochs"] == 13
    with h5py.File(tmp_path / "run.h5", "r+") as file:
        file.attrs["versions"] = '{"bionet": "0.0.1"}'
    with pytest.raises(bionet.RecordingError, match=r"made by bionet 0\.0\.1"):
        bionet.resume(tmp_path / "run.h5", epochs=20)


def test_a_diverged_run_keeps_its_recording(encoder, tmp_path):
    simulation = encoder()
    poison = {"p0": np.full((1, 4, 2), np.nan)}
    at_epoch(simulation, 5, lambda: simulation.engine.set_weights(poison))
    with pytest.raises(bionet.DivergenceError, match=r"in epoch 6.*recording is kept"):
        simulation.train(record=tmp_path / "run.h5")
    recording = bionet.open_recording(tmp_path / "run.h5")
    assert (recording.status, recording.result, len(recording.epochs)) == ("diverged", None, 6)
    with pytest.raises(bionet.DivergenceError, match="earlier epoch: 0, 1, 2, 5"):
        bionet.Simulation.from_recording(recording)
    assert bionet.Simulation.from_recording(recording, 5).epoch == 5


def edit(path, act):
    with h5py.File(path, "r+") as file:
        act(file)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda p: p.unlink(), "there is no recording"),
        (lambda p: p.write_text("epoch,loss"), "not HDF5"),
        (lambda p: p.write_bytes(b""), "not HDF5"),
        (lambda p: p.write_bytes(p.read_bytes()[:20_000]), "damaged"),
        (lambda p: h5py.File(p, "w").close(), "not a bionet recording"),
        (lambda p: edit(p, lambda f: f.attrs.modify("format_version", 3)), "Upgrade bionet"),
        (lambda p: edit(p, lambda f: f.pop("network")), "damaged"),
        (lambda p: edit(p, lambda f: f.attrs.pop("seed")), "damaged"),
    ],
)
def test_a_bad_file_gets_a_clear_message(tmp_path, harm, message):
    path = Path(shutil.copy(Path(__file__).parent / "0.1.0" / "encoder.h5", tmp_path))
    harm(path)
    with pytest.raises(bionet.RecordingError, match=message):
        bionet.open_recording(path)


def test_parts_keep_what_was_committed_and_no_more(often, tmp_path):
    path, rows = tmp_path / "any.h5", np.arange(9000.0).reshape(-1, 3)
    with Parts.create(path, "sweep") as parts:
        for block in np.split(rows[:2000], 20):
            parts.append("table/rows", block, ["row", "column"])
        parts.commit()
        parts.append("table/rows", -rows)
    np.testing.assert_array_equal(Store(path).read("table/rows"), rows[:2000])
    with Parts.reopen(path) as parts:
        parts.append("table/rows", rows[2000:])
        parts.commit()
        wanted = [2999, 0, 1500, 1500, 1]
        np.testing.assert_array_equal(Store(path).read("table/rows", wanted), rows[wanted])
        copy = shutil.copytree(tmp_path / "any.h5.parts", tmp_path / "copy.h5.parts")
        parts.finish()
    np.testing.assert_array_equal(h5py.File(path)["table/rows"], rows)
    (copy / "000001.h5").unlink()
    with pytest.raises(bionet.RecordingError, match=r"000001\.h5 is missing"):
        Store(copy).read("table/rows")
