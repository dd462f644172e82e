import json
import sys

import numpy as np
import pytest

import bionet
from bionet.cli import main

RATES = {"nodes.hidden.rate": "log:1e-7:1e3", "learning.rate": "log:1e-7:1e3"}
SMALL = {"tries": 4, "replicates": 2, "confirm": 3, "seed": 1}


def encoder(**settings):
    return bionet.with_settings(
        bionet.read_topology("encoder"), {"training.epochs": 60, **settings}
    )


def noisy_encoder(seed=0):
    classes = np.arange(40) % 4
    noise = np.random.default_rng(seed).random((40, 4))
    return {"input": 0.5 * np.eye(4)[classes] + 0.5 * noise, "output": classes}


def test_it_finds_better_rates_for_bal_and_writes_the_graph_that_it_confirmed(tmp_path, capsys):
    path = tmp_path / "best.yaml"
    searches = [word for key, span in RATES.items() for word in ("--search", f"{key}={span}")]
    searches += ["--tries", "32", "--replicates", "32", "--confirm", "400"]
    searches += ["--set", "training.epochs=20000"]
    with pytest.raises(SystemExit, match="0"):
        main(["tune", "encoder-bal", *searches, "--seed", "1", "-o", str(path), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert len(found["tried"]) == 32 and found["confirmation"]["seed"] != found["seed"]
    assert found["start"]["value"] == pytest.approx(0.62, abs=0.08)
    assert found["gain"]["low"] > 0
    again = bionet.sweep(path, 400, seed=found["confirmation"]["seed"])
    assert again.cells.success_rate[0] == found["confirmed"]["value"]


def test_equal_success_goes_to_the_faster_setting_and_a_seed_repeats_the_search():
    graph, search = encoder(**{"training.epochs": 2000}), {"learning.rate": [0.1, 0.2, 1]}
    first, second = (bionet.tune(graph, search, **SMALL | {"tries": 12}, cores=n) for n in (1, 2))
    assert first.tried.equals(second.tried)
    assert first.tried.query("score == 1")["learning.rate"].nunique() > 1
    assert first.settings == {"learning.rate": 1}


def test_test_patterns_have_no_say_and_stay_held_out_under_other_seeds():
    graph = encoder(**{"data.split.validation": 0.25})
    results = [
        bionet.tune(graph, data={"train": noisy_encoder(), "test": noisy_encoder(k)}, **SMALL)
        for k in (1, 2)
    ]
    assert results[0].measure == "validation_accuracy"
    assert results[0].tried.equals(results[1].tried)
    assert results[0].graph.graph["data"]["seed"] == 1
    with pytest.raises(bionet.BionetError, match="no validation split"):
        bionet.tune(encoder(**{"data.split.test": 0.25}), data=noisy_encoder())


def test_an_error_is_minimised():
    result = bionet.tune(encoder(), {"learning.rate": "log:1e-4:1"}, measure="train_rmse", **SMALL)
    assert result.searched == result.tried.score.min() < result.tried.score.max()


def test_settings_that_do_not_go_together_are_passed_over():
    search = {"edges.hidden.output.feedback_gain": [0, 0.05]}
    result = bionet.tune(encoder(), search, **SMALL | {"tries": 8})
    assert result.settings == {"edges.hidden.output.feedback_gain": 0.05}
    assert result.tried.refused.str.contains("no error signal").any()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"search": {"learning.rat": "log:1:2"}}, "Did you mean 'rate'"),
        ({"search": {"learning.rate": "log:0:2"}}, "starts above 0"),
        ({"search": {"learning.rate": "log:2:1"}}, "rising"),
        ({"search": {"learning.rate": "log:0.1:1:5"}}, "expected log:FROM:TO"),
        ({"search": {"learning.rate": (0.1, 1)}}, "give a range"),
        ({"search": {"learning.momentum": "lin:0:2"}}, "momentum"),
        ({"search": {"data.seed": "int:1:9"}}, "cannot be searched"),
        ({"measure": "test_accuracy"}, "cannot tune by 'test_accuracy'"),
        ({"confirm": 0}, "whole number"),
    ],
)
def test_a_bad_search_is_refused(given, message):
    with pytest.raises(bionet.BionetError, match=message):
        bionet.tune(encoder(), **given)


def test_it_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(bionet.BionetError, match="`tune` extra"):
        bionet.tune("encoder")


def test_a_file_is_not_overwritten(tmp_path, capsys):
    (path := tmp_path / "mine.yaml").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main(["tune", "encoder", "-o", str(path)])
    assert "exists already" in capsys.readouterr().err and path.read_text() == "mine"
