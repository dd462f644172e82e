"""The command that `show` prints gives the recorded result again."""

import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bionet
from bionet.experiments import sweeps, tuning

QUICK = "--engine compiled --seed 1"


def rerun(cli, path):
    command = cli(f"show {path}").split("Rerun with: bionet ")[1]
    cli(f"{command} -o again.h5 --overwrite")
    return bionet.open_recording(path), bionet.open_recording("again.h5")


def assert_same_run(first, again):
    pd.testing.assert_frame_equal(first.epochs, again.epochs, check_exact=True)
    np.testing.assert_array_equal(*(x.weights("input", "hidden") for x in (first, again)))


def save_patterns(name):
    np.savez(name, input=np.eye(4), output=np.eye(4)[::-1])


def test_a_run_is_rerun_from_another_folder(cli, monkeypatch):
    save_patterns("data.npz")
    cli("convert encoder mine.yaml")
    cli(f"run mine.yaml {QUICK} --data data.npz --test-data data.npz -o run.h5")
    Path("other").mkdir()
    monkeypatch.chdir("other")
    assert_same_run(*rerun(cli, "../run.h5"))


@pytest.mark.parametrize(
    ("settings", "ends"),
    [
        ("", [150, 170]),
        ("--set training.epochs=7 --set training.test_every=5", [12]),
        ("--set training.epochs=7", [300, 310]),
    ],
)
def test_an_extended_run_is_rerun_with_its_data_where_they_are_now(cli, settings, ends):
    np.savez("data.npz", input=np.eye(4), output=np.eye(4))
    cli(f"run encoder {QUICK} {settings} --data data.npz --test-data data.npz -o run.h5")
    Path("data.npz").rename("moved.npz")
    cli(f"resume run.h5 --epochs {ends[0]} --data moved.npz --test-data moved.npz")
    for end in ends[1:]:
        bionet.resume("run.h5", epochs=end)
    first, again = rerun(cli, "run.h5")
    assert_same_run(first, again)
    assert again.epoch == ends[-1] and again.origin["command"] == first.origin["command"]


def test_an_interrupted_run_that_was_given_another_end_is_rerun(cli, monkeypatch):
    def interrupting(measures, splits):
        signal.raise_signal(signal.SIGINT)
        return []

    with monkeypatch.context() as patch:
        patch.setattr("bionet.cli.training.latest_scores", interrupting)
        cli(f"run encoder {QUICK} -o run.h5", 130)
    assert "Unsettled phases: 0 of 0 in the epochs done" in cli("show run.h5")
    cli("resume run.h5 --epochs 20")
    assert_same_run(*rerun(cli, "run.h5"))


def test_a_graph_file_that_was_edited_since_does_not_change_the_rerun(cli):
    cli("convert encoder mine.yaml")
    cli(f"run mine.yaml {QUICK} --set training.epochs=9 -o run.h5")
    cli(f"sweep mine.yaml {QUICK} --replicates 3 --vary training.epochs=5,9 -o sweep.h5")
    assert "mine.yaml" in cli("show run.h5")
    cli("convert encoder mine.yaml --set learning.rate=0.01 --overwrite")
    Path("run.h5").rename("moved.h5")
    assert_same_run(*rerun(cli, "moved.h5"))
    pd.testing.assert_frame_equal(*(x.replicates for x in rerun(cli, "sweep.h5")))


def test_a_sweep_that_was_resumed_with_moved_data_is_rerun(cli, monkeypatch):
    save_patterns("data.npz")
    with monkeypatch.context() as patch:
        patch.setattr(sweeps, "on_cores", lambda *_: signal.raise_signal(signal.SIGINT))
        error = cli(f"sweep encoder {QUICK} --replicates 3 --data data.npz -o 'a sweep.h5'", 130)
    assert error.endswith('Go on with: bionet resume "a sweep.h5"\n')
    Path("data.npz").rename("moved.npz")
    cli("resume 'a sweep.h5' --data moved.npz")
    Path("a sweep.h5").rename("sweep.h5")
    pd.testing.assert_frame_equal(*(x.replicates for x in rerun(cli, "sweep.h5")))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_search_prints_its_best_so_far(cli, monkeypatch, number):
    def confirm_or_search(graph, replicates, **more):
        if more["cells"][0] == {}:
            assert signal.getsignal(number) != signal.SIG_DFL, "this would kill the process"
            signal.raise_signal(number)
        return bionet.sweep(graph, replicates, **more)

    monkeypatch.setattr(tuning, "sweep", confirm_or_search)
    line = "tune encoder --search learning.rate=0.001,1 --tries 8 --replicates 4 --seed 1"
    assert cli(line, 128 + number) == "Stopped. The best so far: --set learning.rate=1\n"
