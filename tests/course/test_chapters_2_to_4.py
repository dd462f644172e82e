"""The course's first ten simulations give the figures of emergent's own Leabra."""

import json

import numpy as np
import pytest

import bionet
from bionet.cli import main
from bionet.experiments.course import Course, Finding, chapter2, reproduce_course
from bionet.topology.course import CHAPTERS

EXACT = {
    "detector": ["0.3353", "0.00, 0.01, 0.94, 0.00", "0.34, 0.86, 0.96, 0.00"],
    "cats_dogs": ["0.1580, 0.1135, 0.1137", "0.8822, 0.0000, 0.7068", "0.8883, 0.0000"],
    "faces": ["12, 12", "0.6042, 0.0000"],
}


@pytest.fixture
def course(real_data):
    return Course(1, quick=True, folder=real_data, cores=1)


@pytest.mark.parametrize("name", [name for name, chapter in CHAPTERS.items() if chapter <= 4])
def test_each_simulation_reproduces(course, name):
    findings = reproduce_course(course, [name])["measured"][name]
    assert findings and [x for x in findings if not x["reproduces"]] == []
    if name in EXACT:
        assert [x["ours"] for x in findings] == EXACT[name]


def test_both_engines_find_the_dog(course, engine):
    sim = bionet.Simulation(course.graph("cats_dogs"), 1, engine)
    state = sim.settle({"Species": [1, 0], "Size": [0, 0, 1]})
    assert state.notes == ()
    np.testing.assert_allclose(state["Identity"].ravel(), 0.8883 * np.eye(10)[5], atol=1e-4)


def test_the_command_writes_a_study_that_has_a_report(real_data, tmp_path, capsys):
    study = tmp_path / "study"
    words = ["reproduce", "course", "detector", "--data", str(real_data), "-o", str(study)]
    report = ["report", str(study), "-o", str(tmp_path / "study.html")]
    for asked, status in (words, 0), (report, 0), (words, 2):
        with pytest.raises(SystemExit) as ended:
            main(asked)
        assert ended.value.code == status
    assert "study.json exists" in capsys.readouterr().err
    summary = json.loads((study / "study.json").read_text())
    assert [row[-1] for row in summary["tables"][0]["rows"]] == ["yes"] * 3
    assert summary["command"].startswith("bionet reproduce course detector ")
    assert "0.3353" in (tmp_path / "study.html").read_text("utf-8")


def test_a_row_that_fails_says_so_with_its_cause(monkeypatch):
    found = [Finding.near("a", [1, 2], [1, 2.2], 0.1, 1), Finding("b", "", "", "", False, "Noise.")]
    monkeypatch.setattr(chapter2, "detector", lambda course: found)
    summary = reproduce_course(Course(1), ["detector"])
    assert [row[-1] for row in summary["tables"][0]["rows"]] == ["no", "no"]
    assert summary["notes"][-1] == "Not reproduced: detector, b. Noise."


def test_wrong_choices_are_refused(tmp_path):
    for study, options, message in [
        ("course", {"only": ["stoop"]}, "Did you mean 'stroop'"),
        ("course", {"replicates": 3}, "its own settings"),
        ("encoder", {"only": ["faces"]}, "only the course"),
    ]:
        with pytest.raises(bionet.BionetError, match=message):
            bionet.reproduce(study, tmp_path, **options)
