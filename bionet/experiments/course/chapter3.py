"""Chapter 3: networks. Go's means and medians are over 40 networks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bionet.experiments.course.findings import Course, Finding, Settings
from bionet.simulation import Simulation


def _trace(sim: Simulation, pattern: dict[str, Any]) -> Any:
    return sim.settle(pattern, trace=True).trace


def cats_dogs(course: Course) -> Iterator[Finding]:
    sim = course.simulation("cats_dogs")
    table = sim.load_data().splits["train"].arrays
    cat = {name: np.zeros(values.size) for name, values in table.items()} | {"Species": [1, 0]}
    states = [sim.settle({**cat, "Size": size}) for size in ([0, 0, 0], [0, 1, 0], [0, 0, 1])]
    harmony = [sim.harmony(state) for state in states]
    what = "harmony of cat, medium cat and large cat"
    yield Finding.near(what, [0.1580, 0.1135, 0.1137], harmony, 0.0001, 4)
    alone, _, large = (state["Identity"].ravel() for state in states)
    yield Finding.near("cat: the first three cats", [0.8822, 0, 0.7068], alone[:3], 0.0001, 4)
    ours = [large[5], np.delete(large, 5).max()]
    yield Finding.near("large cat: the first dog, and the rest", [0.8883, 0], ours, 0.0001, 4)


def faces(course: Course) -> Iterator[Finding]:
    sim, partial = course.simulation("faces"), "course/faces/partial_faces.tsv"
    right = [sim.test()["train"], sim.test(partial)["test"]]
    counts = [12 * scores["pattern_success"] for scores in right]
    yield Finding.near("whole and partial faces right, of 12", [12, 12], counts, 0, 0)
    whole, shown = (sim.load_data(x).splits["train"].arrays["Input"] for x in (None, partial))
    seen = sim.predict(partial)["Input"].reshape(whole.shape)
    ours = [seen[whole > shown].mean(), seen[whole == 0].mean()]
    yield Finding.near("missing pixels, and the background", [0.6042, 0], ours, 0.0001, 4)


def inhib(course: Course) -> Iterator[Finding]:
    def activity(settings: Settings) -> Any:
        """The hidden layer's mean activity, as networks × steps."""
        sims = (course.simulation("inhib", settings, k) for k in range(course.size(10, 2)))
        shown = {"Input": np.arange(100) < 20}
        return np.array([_trace(x, shown)["Hidden"].mean((1, 2)) for x in sims])

    usual = activity({})
    weak, strong = (activity({"nodes.Hidden.params.gbar_i": x}) for x in (0.3, 0.5))
    ours = [each[:, -1].mean() for each in (weak, usual, strong)]
    what = "hidden activity at gbar_i 0.3, 0.4 and 0.5"
    yield Finding.near(what, [0.255, 0.160, 0.100], ours, 0.02, 3)
    ours = [x.max(axis=1).mean() for x in (usual, activity({"edges.Input.Inhib.gain": 0}))]
    what = "its peak, with and without feedforward inhibition"
    yield Finding.near(what, [0.49, 0.83], ours, 0.05, 2)
    fast = activity({"nodes.Hidden.params.tau_g": 5, "nodes.Inhib.params.tau_g": 2.5})
    swings = [np.ptp(each[:, 100:], axis=1).mean() for each in (usual, fast)]
    yield Finding(
        "its swing after step 100, with slow and fast conductances",
        "Go: 0.014, 0.107",
        "{:.3f}, {:.3f}".format(*swings),
        "fast is over twice slow",
        swings[1] > 2 * swings[0],
    )


def necker_cube(course: Course) -> Iterator[Finding]:
    params, trials = "nodes.NeckerCube.params", course.size(200, 40)
    shown = {"NeckerCube": np.ones((trials, 16))}

    def lead(activity: Any) -> Any:
        """1 or −1 where one reading's mean activity leads by more than 0.5, and otherwise 0."""
        gap = activity[..., :2].mean((-2, -1)) - activity[..., 2:].mean((-2, -1))
        return np.sign(gap) * (abs(gap) > 0.5)

    still = course.simulation("necker_cube", {f"{params}.g_e_noise": 0}).predict()["NeckerCube"]
    ours = [still.min(), still.max()]
    yield Finding.near("least and most activity, with no noise", [0.2766] * 2, ours, 0.0001, 4)

    winners = lead(course.simulation("necker_cube").predict(shown)["NeckerCube"])
    wins = [int((winners == side).sum()) for side in (1, -1)]
    yield Finding(
        "wins of each reading, with noise",
        "Go: 98 and 102 of 200",
        f"{wins[0]} and {wins[1]} of {trials}",
        "each wins a quarter, and 95 % are decided",
        min(wins) >= trials / 4 and sum(wins) >= 0.95 * trials,
    )

    tiring, flips = {f"{params}.adaptation": 1.2, "settling.phases.minus.steps": 1000}, []
    for subject in range(course.size(10, 3)):
        sim = course.simulation("necker_cube", tiring, subject)
        seen = lead(_trace(sim, {"NeckerCube": np.ones(16)})["NeckerCube"])
        flips.append(np.count_nonzero(np.diff(seen[seen != 0])))
    what = "median reversals in 1,000 steps, with adaptation"
    yield Finding.near(what, 3, np.median(flips), 0, 0)
