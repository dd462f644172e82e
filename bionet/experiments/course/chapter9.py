"""Chapter 9: executive function."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bionet.experiments.course.findings import Course, Finding
from bionet.experiments.course.trials import rows, table
from bionet.scheduler.events import Event
from bionet.simulation import Simulation


def _last_choice(course: Course, delay: int, recurrent: float) -> Any:
    """The gaze at A and at B, and then the reach, when the toy has at last been hidden at B."""
    source = f"course/a_not_b/a_not_b_delay{delay}.tsv"
    sim = course.simulation(
        "a_not_b", {"data.source": source, "edges.Hidden.Hidden.weight": recurrent}
    )
    choices = []

    def note(event: Event) -> None:
        if event.learning:
            choices.append([*event["GazeExpect"][:2], *event["Reach"][:2]])

    sim.on("trial_ended", note)
    sim.train()
    return choices[-1]


def a_not_b(course: Course) -> Iterator[Finding]:
    for what, delay, recurrent, go in (
        ("gaze at A and B, then reach: the error", 3, 0.4, [0.526, 0.135, 0.595, 0.078]),
        ("no error after a short delay", 1, 0.4, [0, 0.663, 0.036, 0.643]),
        ("no error when older", 3, 0.7, [0, 0.661, 0.055, 0.642]),
        ("the error again after a long delay", 5, 0.7, [0.407, 0.281, 0.525, 0.156]),
        ("looks at B but reaches to A", 3, 0.58, [0.223, 0.485, 0.485, 0.176]),
        ("a weaker reach to A when very young", 3, 0.1, [0.619, 0.047, 0.571, 0.061]),
    )[: course.size(6, 3)]:
        ours = _last_choice(course, delay, recurrent)
        yield Finding.near(f"{what} (delay {delay}, weight {recurrent})", go, ours, 0.001, 3)


def stroop_times(sim: Simulation, prefrontal: float = 0.3) -> Any:
    """The cycles to read and then to name: control, conflict and congruent for each."""
    slow = {f"nodes.{name}.params.tau": 30 for name in ("Hidden", "Output")}
    sim.do(set={**slow, "edges.PFC.Hidden.gain": prefrontal, "settling.phases.minus.steps": 250})
    trials = rows(table(sim, "course/stroop/stroop_test.tsv"), "Colors", "Words", "PFC")
    return np.array([sim.settle(trial).response_time for trial in trials])


def stroop(course: Course) -> Iterator[Finding]:
    times = []
    for subject in range(course.size(10, 2)):
        sim = course.simulation("stroop", {"events": None}, subject)
        sim.train()
        times.append([stroop_times(sim), stroop_times(sim, prefrontal=0.25)])
    usual, weak = np.mean(times, axis=0)
    # The order of training is all that chance decides. It moves a conflict by up to 7 cycles.
    what = "cycles to read a word: control, conflict, congruent"
    yield Finding.near(what, [102, 106, 106], usual[:3], 1, 0)
    yield Finding.near("cycles to name a colour: the same", [121, 171, 117], usual[3:], 7, 0)
    yield Finding.near("the same, with a weaker PFC", [124, 207, 114], weak[3:], 7, 0)
