"""`bionet test --clamp`."""

import json

import numpy as np
import pandas as pd
import pytest

import bionet
from bionet.cli import main


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    graph = bionet.with_settings(
        bionet.read_topology("encoder-bal"), {"edge_defaults.feedback": "fixed"}
    )
    sim, path = bionet.Simulation(graph, 1, "compiled"), tmp_path_factory.mktemp("run") / "run.h5"
    sim.train({"input": np.eye(4), "output": list("abcd")}, epochs=20, record=path)
    return sim, path


@pytest.fixture
def ask(trained, capsys):
    def call(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            main(["test", str(trained[1]), *map(str, arguments)])
        out, err = capsys.readouterr()
        assert ended.value.code == code, err
        return err if code else json.loads(out) if "--json" in arguments else out

    return call


def test_running_backward_from_a_class_prints_the_note(ask):
    out = ask("--clamp", "output=b", "--layer", "input", "--layer", "output")
    assert "[0. 1. 0. 0.]" in out and "hidden:" not in out and "which was never trained" in out
    assert ask("--clamp", "output=b", "--json")["notes"]


@pytest.mark.parametrize("some", ["[1, null, null, 0]", "{0: 1, 3: 0}"])
def test_some_units_are_clamped_softly(ask, trained, some):
    found = ask(
        "--clamp", "input=0.5", "--clamp", f"output={some}", "--strength=output=.3", "--json"
    )
    clamps = {"input": [0.5] * 4, "output": [1, np.nan, np.nan, 0]}
    expected = trained[0].settle(clamps, strength={"output": 0.3})
    assert found["states"][0]["activity"]["output"] == list(expected["output"])


def test_a_layer_with_no_values_takes_each_pattern(ask, trained, tmp_path):
    np.savez(tmp_path / "new.npz", input=np.eye(4))
    ask("--clamp", "input", "--data", tmp_path / "new.npz", "-o", tmp_path / "states.csv")
    hidden = pd.read_csv(tmp_path / "states.csv").filter(like="hidden").to_numpy()
    assert hidden == pytest.approx(trained[0].predict({"input": np.eye(4)})["hidden"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--clamp outptu=1", "Did you mean 'output'"),
        ("--clamp output=e", "Choose from: a, b, c, d"),
        ("--clamp output=[1,0]", "has 4 units"),
        ("--clamp output=[x,null,0,0]", "numbers"),
        ("--clamp output=2", "outside the range"),
        ("--clamp output=1 --strength 2", "at most 1"),
        ("--layer hidden", "go with --clamp"),
    ],
)
def test_bad_clamps_are_refused(ask, arguments, message):
    assert message in ask(*arguments.split(), code=2)
