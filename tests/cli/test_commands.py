import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bionet

QUICK = "--engine compiled --seed 1"


def test_run_trains_records_and_prints_json_alone(cli, engine):
    result = cli(f"run encoder --engine {engine} --seed 1 --json")
    assert result["solved"] and result["trials"] == 4 * result["epochs"] > 0
    assert result["train"]["layers"]["output"]["pattern_success"] == 1
    assert Path(result["recording"]) == Path("recordings/encoder-1.h5")
    shown = cli("show recordings/encoder-1.h5 --json")
    assert result.items() <= shown.items() and shown["status"] == "finished"


def test_the_printed_command_reruns_a_run_whose_seed_was_drawn(cli):
    out = cli("run encoder --engine compiled --replicate 2 --set 'training.epochs=7'")
    first = bionet.open_recording("recordings/encoder-1.h5")
    assert f"seed {first.seed}," in out and "train: 4 patterns from encoder" in out
    cli(cli(f"show {first.path.as_posix()}").split("Rerun with: bionet ")[1])
    second = bionet.open_recording("recordings/encoder-2.h5")
    assert (second.epoch, second.replicate) == (7, 2)
    np.testing.assert_array_equal(*(x.weights("input", "hidden") for x in (first, second)))


def test_a_two_way_run_prints_both_directions_and_the_baseline(cli):
    lines = cli(f"run encoder-bal {QUICK} --set training.epochs=5").splitlines()
    rows = {line[:19].strip(): line[19:].split() for line in lines}
    assert {"train, forward", "train, backward"} <= rows.keys()
    assert rows["constant output"] == ["25.00", "%", "25.00", "%", "75.00", "%", "0.4330"]


def test_unsettled_phases_are_printed(cli):
    limits = "--set settling.max_steps=2 --set training.epochs=3"
    printed = cli(f"run encoder {QUICK} {limits}")
    assert "Unsettled phases: 24 of 24 in training, 4 of 4 in" in printed
    assert "common" not in printed
    assert " 48 of 48\n" in cli(f"sweep encoder --replicates 2 {QUICK} {limits}")


def test_a_file_is_replaced_only_when_asked(cli):
    Path("mine.h5").write_text("mine")
    assert "--overwrite" in cli(f"run encoder {QUICK} -o mine.h5", 2)
    assert Path("mine.h5").read_text() == "mine"
    cli(f"run encoder {QUICK} -o mine.h5 --overwrite")
    assert bionet.open_recording("mine.h5").status == "finished"


def test_test_scores_or_predicts(cli):
    np.savez("wrong.npz", input=np.eye(4), output=np.eye(4)[[0, 1, 3, 2]])
    np.savez("inputs.npz", input=np.eye(4)[[3, 1]])
    ran = cli(f"run encoder {QUICK} -o run.h5 --test-data wrong.npz --json")
    assert (ran["train"]["accuracy"], ran["test"]["accuracy"]) == (1, 0.5)
    again = cli("test run.h5 --json")
    assert again["train"] == ran["train"]
    assert again["test"] == ran["test"] | {"source": str(Path("wrong.npz").absolute())}
    assert cli("test run.h5 --data wrong.npz --json")["test"]["accuracy"] == 0.5
    assert cli("test run.h5 --epoch 0 --json")["train"]["accuracy"] < 1
    predicted = cli("test run.h5 --data inputs.npz --json")["test"]["predictions"]
    assert predicted[0]["output[3]"] > 0.5 > predicted[0]["output[1]"]
    assert "output[3]" in cli("test run.h5 --data inputs.npz")
    cli("test run.h5 --data inputs.npz -o predicted.csv")
    assert list(pd.read_csv("predicted.csv").filter(like="output[").to_numpy().argmax(1)) == [3, 1]


def test_export_writes_the_chosen_rows(cli):
    cli(f"run encoder {QUICK} -o run.h5")
    recording = bionet.open_recording("run.h5")
    cli("export run.h5")
    pd.testing.assert_frame_equal(pd.read_csv("run-epochs.csv"), recording.epochs)
    cli("export run.h5 activity --layer hidden --phase plus --epoch 1 --epoch last -o a.csv")
    expected = recording.activity("hidden", "plus", epoch=[1, recording.epoch])
    np.testing.assert_allclose(pd.read_csv("a.csv")["activity"], expected.values.ravel())
    assert "the recording itself" in cli("export run.h5 -o run.h5 --overwrite", 2)


@pytest.mark.parametrize(
    ("line", "target", "ending"),
    [
        (f"run encoder {QUICK}", "patterns.csv", ".h5"),
        ("sweep encoder --replicates 2", "mine.YAML", ".h5"),
        ("test run.h5", "run.h5", ".csv"),
        ("export run.h5", "table.xlsx", ".csv"),
    ],
)
def test_an_output_named_as_another_format_is_refused(cli, line, target, ending):
    Path(target).write_text("mine")
    cli(f"run encoder {QUICK} --set training.epochs=1 -o run.h5 --overwrite")
    before = Path(target).read_bytes()
    assert f"end the name in {ending}" in cli(f"{line} -o {target} --overwrite", 2)
    assert Path(target).read_bytes() == before


def test_show_and_export_take_sweeps(cli):
    cli("sweep encoder --replicates 3 --seed 1 --cores 1 --vary learning.rate=0.5,1 -o s.h5")
    assert "6 networks in 2 cells" in cli("show s.h5")
    assert cli("export s.h5 --json")["rows"] == 6
    cli("export s.h5 cells")
    assert list(pd.read_csv("s-cells.csv")["learning.rate"]) == [0.5, 1]
    assert "is finished" in cli("resume s.h5", 2)
    assert "needs a single run" in cli("test s.h5", 2)


def test_check_counts_the_weights_without_numba_or_brian2():
    script = (
        "import atexit, sys; from bionet.cli import main\n"
        "atexit.register(lambda: print({'numba', 'brian2'} & set(sys.modules)))\n"
        "main(['check', 'hierarchy'])"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "596,480 weights" in out and out.endswith("set()\n")


def test_list_and_convert(cli):
    assert {"encoder", "xor", "hierarchy"} <= {each["name"] for each in cli("list --json")}
    cli("convert encoder e.graphml --set nodes.hidden.shape=3")
    found = cli("check e.graphml --data encoder --json")
    assert found["weights"] == 24 and found["splits"]["train"]["patterns"] == 4
    assert "exists" in cli("convert xor e.graphml", 2)


def test_names_are_never_markup_or_control_codes(cli):
    graph = {"nodes": {"[/bold]:smile:\x1b[2J": {"shape": 2, "role": "input"}}, "edges": []}
    graph["nodes"]["[red]out"] = {"role": "output"}
    graph["edges"].append(dict(zip(("source", "target"), graph["nodes"], strict=True)))
    Path("odd.yaml").write_text(json.dumps(graph))
    assert r"[/bold]:smile:\x1b[2J -> [red]out" in cli("check odd.yaml")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run encodr", "encoder"),
        ("run encoder --engine compield", "Did you mean 'compiled'"),
        ("run encoder --seed -1", "a seed is a whole number"),
        ("run encoder --set learning.rte=1", "rate"),
        ("run encoder --data nothing.npz", "nothing.npz"),
        (f"run encoder {QUICK} -o .", "exists"),
        (f"run encoder {QUICK} -o . --overwrite", "is a folder"),
        ("check encoder --set edges.hidden.output.feedback=none", "feedback"),
        ("check encoder --data xor", "input"),
        ("show nothing.h5", "there is no recording nothing.h5"),
        ("resume nothing.h5", "there is no recording nothing.h5"),
    ],
)
def test_bad_input_exits_2_with_a_short_message_and_leaves_no_file(cli, line, message):
    error = cli(line, 2).splitlines()[-1]
    assert error.startswith("error: ") and message in error
    assert [path for path in Path().rglob("*") if path.name != "recordings"] == []


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_sigterm_says_how_to_go_on(cli):
    endless = "--set training.stop=never --set training.epochs=100000000"
    command = [sys.executable, "-m", "bionet", *f"run encoder {QUICK} {endless} -o run.h5".split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not Path("run.h5.parts/head.h5").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert process.stderr.read().decode() == "Interrupted. Go on with: bionet resume run.h5\n"
    assert process.returncode == 143
    assert "bionet resume run.h5" in cli("show run.h5")
    shown = cli("show run.h5 --json")
    assert shown["status"] == "interrupted"
    total = shown["epochs"] + 2
    assert cli(f"resume run.h5 --epochs {total} --json")["trials"] == 4 * total
