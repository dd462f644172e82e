"""Chapter 6: attention."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bionet.experiments.course.findings import Course, Finding
from bionet.experiments.course.trials import rows, table

Units = Mapping[str, list[int]]

FREE = ("V1", "Spat1", "Spat2", "Obj1", "Obj2", "Output")
LONGEST = 220
"""The cycles after which a target counts as missed."""

# Each place has two spatial units, one in each row. The right side is the last columns.
RIGHT_SIDE = {"Spat1": [8, 9], "Spat2": [5]}
BOTH_SIDES = {"Spat1": [5, 6, 7, 8, 9], "Spat2": [3, 4, 5]}
ALL_OF_THE_RIGHT = {"Spat1": [3, 4, 8, 9], "Spat2": [2, 5]}


class _Observer:
    """The network, with cues of this length.

    Damaged units lose their inputs. Unlike lesioned ones, they still count in inhibition.
    """

    def __init__(
        self, course: Course, damaged: Units | None = None, cue: int = 100, adapts: bool = False
    ) -> None:
        adapting = {f"nodes.{name}.params.adaptation": 1 for name in FREE if adapts}
        self.sim = sim = course.simulation("attn", {**adapting, "settling.phases.minus.steps": cue})
        self.repeats, damaged = course.size(10, 1), damaged or {}
        for p in (p for p in sim.plan.projections if p.receiver.name in damaged):
            weights = sim.weights(p.sender.name, p.receiver.name)
            weights[:, damaged[p.receiver.name]] = 0
            sim.set_weights(p.sender.name, p.receiver.name, weights)
        self.has_seen: list[bool] = []
        sim.on("step_ended", lambda event: self.has_seen.append(event["Output"][1, 0] > 0.5))

    def _response_time(self, shown: Mapping[str, Any]) -> int:
        """A trial is as long as a cue. No activity decays, so the target is simply shown again."""
        self.has_seen.clear()
        while len(self.has_seen) < LONGEST and not any(self.has_seen):
            self.sim.settle(shown)
        self.sim.reset()
        return min([LONGEST, *(np.flatnonzero(self.has_seen) + 1)])

    def times(self, task: str) -> Any:
        """The mean cycles until the target is seen, in each of the task's three conditions."""
        patterns, times = table(self.sim, f"course/attn/{task}.tsv"), []
        trials = [*zip(patterns.labels["name"], rows(patterns, "Input"), strict=True)]
        for name, shown in trials * self.repeats:
            if name == "Cue":
                self.sim.settle(shown)
            else:
                times.append(self._response_time(shown))
        return np.reshape(times, (-1, 3)).mean(axis=0)


def _times(what: str, go: list[int], ours: Any, claim: str, holds: bool) -> Finding:
    near = Finding.near(what, go, ours, 4, 0)
    criterion = f"{near.criterion}, and {claim}"
    return replace(near, criterion=criterion, reproduces=near.reproduces and bool(holds))


def attn(course: Course) -> Iterator[Finding]:
    intact, one_sided = _Observer(course), _Observer(course, RIGHT_SIDE)
    ours = intact.times("multi_objs")
    what = "cycles for two objects: different, alike, in one place"
    yield _times(what, [60, 54, 220], ours, "the last is slowest", ours.argmax() == 2)

    ours = _Observer(course, ALL_OF_THE_RIGHT).times("multi_objs")
    what = "the same, with the right side destroyed"
    yield _times(what, [220, 54, 220], ours, "the first is missed", ours[0] == LONGEST)

    neutral, valid, invalid = ours = intact.times("std_posner")
    what, usual = "cycles after no cue, a valid cue, an invalid cue", invalid - valid
    yield _times(what, [57, 44, 107], ours, "valid < none < invalid", valid < neutral < invalid)

    for what, observer, task, go, change in (
        ("the right side damaged", one_sided, "std_posner", [57, 44, 140], "more"),
        ("the cue on that damaged side", one_sided, "reverse_posner", [57, 56, 81], "less"),
        ("both sides damaged", _Observer(course, BOTH_SIDES), "std_posner", [57, 56, 81], "less"),
    ):
        _, valid, invalid = ours = observer.times(task)
        holds = np.sign(invalid - valid - usual) == {"more": 1, "less": -1}[change]
        yield _times(f"the same, with {what}", go, ours, f"the cue matters {change}", holds)

    short, long = (_Observer(course, cue=x, adapts=True).times("std_posner") for x in (50, 500))
    first, last = short[2] - short[1], long[2] - long[1]
    what = "invalid less valid, with adaptation and cues of 50 and 500 cycles"
    yield _times(what, [30, 12], [first, last], "it falls", last < first)
    yield Finding(
        "inhibition of return",
        "course: after a long cue, valid is slower than invalid",
        f"valid {long[1]:.0f}, invalid {long[2]:.0f}",
        "valid is slower",
        bool(last < 0),
        "Go does not show it either with the course's parameters. Its times are 62 and 74 after "
        "a cue of 500 cycles, and still 68 and 73 after one of 2,000.",
    )
