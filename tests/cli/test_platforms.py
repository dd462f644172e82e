"""What differs between operating systems: encodings, shells, and files that are open."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import bionet
from bionet.shell import command_line

pytestmark = pytest.mark.quick

NAME = "výstup→脳"


def piped(*words, code=0):
    """Run with the encoding that pipes have on Windows. A file must name its own encoding."""
    strict = ["-X", "warn_default_encoding", "-W", "always::EncodingWarning"]
    ran = subprocess.run(
        [sys.executable, *strict, "-m", "bionet", *words],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="utf-8",
    )
    assert ran.returncode == code, ran.stderr
    ours = str(Path(bionet.__file__).parent)
    assert not [x for x in ran.stderr.splitlines() if "EncodingWarning" in x and ours in x]
    return ran.stdout + ran.stderr * bool(code)


def test_piped_output_and_files_keep_every_character(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = Path(f"{NAME}.yaml")
    graph.write_text(
        f"nodes: {{in: {{shape: 4, role: input}}, {NAME}: {{shape: 4, role: output}}}}\n"
        f"edges: [{{source: in, target: {NAME}}}]\n"
        "data: {source: encoder}\ntraining: {epochs: 2}\n",
        encoding="utf-8",
    )
    assert "→" in piped("list") and "Commands" in piped("--help")
    assert NAME in piped("check", f"no-{graph}", code=2)
    assert json.loads(piped("check", graph, "--json"))["layers"][1]["name"] == NAME
    assert f"Recording: {NAME}.h5" in piped("run", graph, "--engine=compiled", "-o", f"{NAME}.h5")
    assert f"{NAME} 4" in piped("show", f"{NAME}.h5")
    piped("export", f"{NAME}.h5", "weights", "-o", "weights.csv")
    assert NAME in Path("weights.csv").read_text("utf-8-sig")


def test_this_systems_shell_reads_a_printed_command_back(tmp_path):
    words = ["my data.csv", "a=[1, 2]", "k=1,2", "it's", "a&b|c>d^(e)", "", "50%", "$HOME", NAME]
    words += [r"C:\my data\x.h5", "C:\\my data\\", r"\\server\share", 'a={"b": "c d"}', "~", "*"]
    (script := tmp_path / "echo.py").write_text("import sys; print(ascii(sys.argv[1:]))")
    line = command_line([sys.executable, script, *words])
    assert subprocess.check_output(line, shell=True, text=True).strip() == ascii(words)


def test_usual_commands_are_written_alike_for_every_shell():
    words = ["bionet", "sweep", "my net.yaml", "--vary", "a.b=1,2", "-o", r"runs\a.h5"]
    assert command_line(words) == r'bionet sweep "my net.yaml" --vary "a.b=1,2" -o "runs\a.h5"'


def test_a_finished_run_is_extended_reported_and_replaced(cli):
    run = "run encoder --engine compiled --seed 1 --set training.epochs=2 -o 'my run.h5'"
    cli(run)
    assert cli("resume 'my run.h5' --epochs 4 --json")["epochs"] == 4
    cli("report 'my run.h5'")
    assert cli(f"{run} --overwrite --json")["epochs"] == 2
    again = "run 'my run.h5' --engine compiled -o 'my run.h5' --overwrite --json"
    assert cli(again)["epochs"] == 2
    assert sorted(path.name for path in Path().iterdir()) == ["my run.h5", "my run.html"]


def test_a_stopped_sweep_is_resumed(tmp_path):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    path, rates = tmp_path / "sweep.h5", {"learning.rate": [0.5, 1]}
    with pytest.raises(KeyboardInterrupt):
        bionet.sweep("encoder", 3, rates, seed=1, record=path, progress=stop, cores=1)
    with bionet.resume_sweep(path) as resumed:
        assert list(resumed.cells.replicates) == [3, 3]
    assert list(tmp_path.iterdir()) == [path]
