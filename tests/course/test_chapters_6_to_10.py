"""The course's simulations of attention, memory, executive function and language."""

import re

import numpy as np
import pytest

from bionet.cli import main
from bionet.experiments.course import Course, reproduce_course
from bionet.experiments.course.chapter9 import stroop_times
from bionet.experiments.course.trials import nearest, rows, table
from bionet.topology.course import CHAPTERS

NOT_IN_GO_EITHER = {"attn": ["inhibition of return"], "hip": ["overlap of patterns in CA1"]}
EXACT = {
    "priming": ["0, 4, 7"],
    "a_not_b": ["0.526, 0.135, 0.595, 0.078", "0.000, 0.663, 0.036, 0.643"],
    "dyslexia": ["39", "11, 0, 0, 0, 0", "5, 5, 3, 15, 1"],
    "ss": ["91.7", "93.0, 97.7"],
}


@pytest.fixture
def course(real_data):
    return Course(1, quick=True, folder=real_data, cores=1)


@pytest.mark.parametrize("name", [name for name, chapter in CHAPTERS.items() if chapter >= 6])
def test_each_simulation_reproduces(course, name):
    findings = reproduce_course(course, [name])["measured"][name]
    failed = [x for x in findings if not x["reproduces"]]
    assert [x["what"] for x in failed] == NOT_IN_GO_EITHER.get(name, [])
    assert findings and all(x["cause"] for x in failed)
    assert set(EXACT.get(name, [])) <= {x["ours"] for x in findings}


def test_stroop_takes_the_cycles_that_go_takes_after_the_same_trials(course):
    sim, random = course.simulation("stroop"), np.random.default_rng(0)
    trials = rows(table(sim, "course/stroop/stroop_train.tsv"))
    for _ in range(55):
        for row in random.permutation(np.repeat(range(4), [6, 6, 2, 2])):
            sim.learn(trials[row])
    assert stroop_times(sim).tolist() == [102, 106, 106, 121, 171, 117]
    assert stroop_times(sim, prefrontal=0.25).tolist() == [104, 108, 108, 124, 207, 114]


def test_a_unit_on_the_right_side_of_one_half_adds_no_distance():
    closest, distances = nearest([[0.6, 0.4, 0.4], [0.2, 0.9, 0.7]], [[1, 0, 0], [0, 1, 0]])
    assert closest.tolist() == [0, 1]
    np.testing.assert_allclose(distances, [0, 0.49])


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("stroop", r"Color_Ctrl +121\n.*Color_Conf +1[67]\d\n.*Color_Cong +11\d\n"),
        ("attn", r"Valid +Target +4[345]\n.*\n.*Invalid +Target +10\d\n"),
        ("priming", r"epoch +b\n +0 +7\.69 % \(0\.\d+\)\n +1 +[3-6]\d\.\d\d %"),
        ("a_not_b", r"pattern +Reach.*\nB-start(.*\n){8}B-choice +0\.2\d \(0\) "),
    ],
)
def test_a_run_shows_the_result(real_data, tmp_path, capsys, name, shown):
    words = ["run", f"course/{name}", "--data", str(real_data), "--engine", "compiled"]
    with pytest.raises(SystemExit) as ended:
        main([*words, "--seed", "1", "-o", str(tmp_path / "run.h5")])
    assert ended.value.code == 0
    assert re.search(shown, capsys.readouterr().out)
