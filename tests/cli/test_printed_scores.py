"""Each command prints the measure that suits the targets, beside a constant output's."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest

import bionet
from bionet.cli.output import latest_scores

QUICK = "--seed 1 --data data.npz --set training.epochs=1"
MOSTLY_ON = 1 - np.eye(4)
GRADED = np.array([[100.0], [200], [300], [400]]).repeat(4, axis=1)
SCALED = "--set data.scale=minmax"


def table(printed, heading):
    """The rows of the table whose header has this heading, with the header first."""
    lines = printed.splitlines()
    start = next(place for place, line in enumerate(lines) if heading in line)
    return [re.split(r" {2,}", line.strip()) for line in lines[start:]]


def test_distributed_targets_are_judged_by_whole_patterns(cli):
    np.savez("data.npz", input=np.eye(4), output=MOSTLY_ON)
    printed = cli(f"sweep encoder --replicates 3 {QUICK} -o sweep.h5")
    header, row, *_ = table(printed, "train patterns right")
    assert (header[-1], row[1:]) == ("constant output", ["0.00 %", "25.00 %"])
    assert "accuracy" not in printed
    cells = bionet.open_recording("sweep.h5").cells
    assert cells.train_accuracy[0] > 0.7 and cells.train_baseline_pattern_success[0] == 0.25
    assert "Go by patterns right" in cli(f"run encoder --engine compiled {QUICK}")


def test_a_sweeps_report_and_an_unfinished_run_give_the_same_measure(cli):
    np.savez("data.npz", input=np.eye(4), output=MOSTLY_ON)
    cli(f"sweep encoder --replicates 3 --timeline 0,1 {QUICK} -o sweep.h5")
    cli("report sweep.h5")
    assert "train patterns right" in Path("sweep.html").read_text("utf-8")
    sim = bionet.Simulation(bionet.read_topology("encoder"), 1, "compiled")
    sim.on("epoch_ended", lambda event: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        sim.train("data.npz", record="run.h5")
    shown = cli("show run.h5")
    assert "train patterns right 0.00 % (constant 25.00 %)" in shown and "accuracy" not in shown


def test_graded_targets_are_judged_by_r2_and_rmse_in_their_units(cli):
    np.savez("data.npz", input=np.eye(4), output=GRADED)
    np.savez("test.npz", input=2 * np.eye(4), output=GRADED)
    given = f"{QUICK} {SCALED} --test-data test.npz"
    printed = cli(f"run encoder --engine compiled {given}")
    header, _, constant, *_ = table(printed, "R²")
    assert header == ["R²", "rmse", "patterns right"]
    assert constant[1:3] == ["0.0000", f"{GRADED.std():.4f}"]
    swept = cli(f"sweep encoder --replicates 3 --vary learning.rate=0.1,1 {given}")
    header, row, *_ = table(swept, "train R²")
    assert header[3:5] == ["train rmse", "constant output"] and row[4] == constant[2]
    assert "test_rmse " in swept and "accuracy" not in swept
    for text in (printed, swept):
        assert "4 input values beyond the fitted scale" in text


def test_a_search_goes_by_the_measure_that_suits_and_prints_its_baseline(cli):
    splits = {"input": np.eye(4), "output": MOSTLY_ON}
    graph = bionet.with_settings(bionet.read_topology("encoder"), {"training.epochs": 1})
    data = {"train": splits, "validation": splits}
    found = bionet.tune(graph, data=data, tries=2, seed=1)
    assert (found.measure, found.baseline) == ("validation_pattern_success", 0.25)
    np.savez("data.npz", **splits)
    printed = cli(f"tune encoder --tries 2 --measure train_pattern_success {QUICK}")
    assert ["constant output", "25.00 %"] in table(printed, "fresh networks")


def test_errors_in_large_units_still_rank_settings_that_all_fail():
    settings = {"training.epochs": 10, "data.scale": "minmax"}
    graph = bionet.with_settings(bionet.read_topology("encoder"), settings)
    data, how = {"input": np.eye(4), "output": GRADED}, {"tries": 8, "confirm": 2, "seed": 1}
    for rates in ([1e-6, 1], [1, 1e-6]):
        found = bionet.tune(graph, {"learning.rate": rates}, data=data, replicates=4, **how)
        assert (found.searched, found.settings) == (0, {"learning.rate": 1})


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        ("winner", ["train accuracy 80.00 % (constant 75.00 %)"]),
        ("threshold", ["train patterns right 0.00 % (constant 25.00 %)"]),
        ("rmse", ["train R² 0.7500", "train rmse 1.0000 (constant 2.0000)"]),
    ],
)
def test_progress_shows_what_suits_the_splits_that_were_tested(score, expected):
    split = {"score": score, "baseline": {"accuracy": 0.75, "pattern_success": 0.25, "rmse": 2}}
    latest = {"train_accuracy": 0.8, "train_pattern_success": 0, "train_r2": 0.75, "train_rmse": 1}
    latest |= {name.replace("train", "test"): np.nan for name in latest}
    assert list(latest_scores(latest, {"train": split, "test": split})) == expected
