"""Chapter 7: memory."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from bionet.data import Patterns
from bionet.experiments.course.findings import Course, Finding, Settings
from bionet.experiments.course.trials import flat, rows, table
from bionet.simulation import Simulation

SEPARATING = {
    "nodes.Hidden.inhibition": {"kind": "fffb", "gain": 2.2},
    "edges.Context.Hidden.gain": 1.5,
    "learning.rule.hebbian": 0.0005,
}
LARGER = SEPARATING | {
    "nodes.Hidden.shape": [20, 20],
    "nodes.Hidden.inhibition": {"kind": "fffb", "gain": 2.6},
    "edge_defaults.init": {"low": 0.1, "high": 0.9},
}


def _kept_by_cortex(course: Course, subjects: range, settings: Settings = None) -> Any:
    """The percentage of the AB list that each network still knows once it has learned AC."""
    kept = []
    for subject in subjects:
        sim = course.simulation("abac", {"events": None, **(settings or {})}, subject)
        sim.train("course/abac/ab_pats.tsv", epochs=50)
        sim.train("course/abac/ac_pats.tsv", epochs=100 - sim.epoch)
        kept.append(100 * sim.test("course/abac/ab_pats.tsv")["test"]["pattern_success"])
    return np.array(kept)


def abac(course: Course) -> Iterator[Finding]:
    for what, settings, go in (
        ("% of AB kept after AC", None, 7),
        ("the same, with sparser units and a stronger context", SEPARATING, 25),
        ("the same, also with 400 units and more varied weights", LARGER, 36),
    )[: course.size(3, 1)]:
        kept = _kept_by_cortex(course, range(course.size(30, 5)), settings)
        near = Finding.near(what, go, kept.mean(), 10, 0)
        yield replace(near, ours=f"{near.ours}, at best {kept.max():.0f}")


def _recalled(sim: Simulation, patterns: Patterns) -> float:
    """The percentage of pairs with under 34 % of their missing units off, and of others on."""
    on = flat(sim.predict(patterns, layers=["ECout"])["ECout"]) > 0.5
    wanted, given = (flat(patterns.arrays[name]) > 0.5 for name in ("ECout", "Input"))
    misses, intrusions = np.mean(~on, 1, where=wanted & ~given), np.mean(on, 1, where=~wanted)
    return float(100 * np.mean((misses < 0.34) & (intrusions < 0.34)))


def _two_lists(sim: Simulation) -> list[float]:
    """The epochs that AB takes; and once AC is learned too, the recall of AB, AC and lures."""
    tests = {name: table(sim, f"course/hip/test_{name}.tsv") for name in ("ab", "ac", "lure")}
    epochs = []
    for name, last in {"ab": 11, "ac": 20}.items():
        pairs = sim.load_data(f"course/hip/train_{name}.tsv")
        while sim.epoch < last and _recalled(sim, tests[name]) < 100:
            sim.train(pairs, epochs=1)
        epochs.append(sim.epoch)
    return [epochs[0], *(_recalled(sim, test) for test in tests.values())]


def _overlaps(sim: Simulation) -> list[float]:
    """The mean cosine between two patterns of the first epoch, in ECin, CA1, CA3 and DG."""
    states = [sim.learn(row)["plus"] for row in rows(table(sim, "course/hip/train_ab.tsv"))]
    layers = (flat([state[name] for state in states]) for name in ("ECin", "CA1", "CA3", "DG"))
    return [1 - pdist(activity, "cosine").mean() for activity in layers]


def hip(course: Course) -> Iterator[Finding]:
    found = [_overlaps(course.simulation("hip", subject=k)) for k in range(course.size(5, 1))]
    ec, ca1, ca3, dg = np.mean(found, axis=0)
    yield Finding(
        "overlap of patterns in ECin, CA3, DG",
        "course: falling",
        f"{ec:.2f}, {ca3:.2f}, {dg:.2f}",
        "falling",
        bool(ec > ca3 > dg),
    )
    yield Finding(
        "overlap of patterns in CA1",
        "course: between ECin's and CA3's",
        f"{ca1:.2f}",
        "between them",
        bool(ec > ca1 > ca3),
        "By the cosine, Go too has 0.45 in CA1 and 0.40 in ECin, under the gains of the plus "
        "phase. The course judges by eye, and CA1 has a far smaller share of its units active.",
    )
    subjects = range(course.size(20, 2))
    results = [_two_lists(course.simulation("hip", {"events": None}, k)) for k in subjects]
    epochs, ab, ac, lures = np.mean(results, axis=0)
    yield Finding(
        "% recalled of AC, and of lures",
        "course: 100, 0",
        f"{ac:.0f}, {lures:.0f}",
        "within 5",
        bool(ac >= 95 and lures <= 5),
    )
    cortex = _kept_by_cortex(course, subjects).mean()
    yield Finding(
        "% of AB kept after AC",
        "course: far more than in abac",
        f"{ab:.0f} (AB took {epochs:.1f} epochs); abac {cortex:.0f}",
        "at least 30 more",
        bool(ab >= cortex + 30),
    )


def _closest(answers: Any, known: Patterns) -> Any:
    """The name of the known output that each answer is most correlated with, such as `3_a`."""
    correlations = np.corrcoef(flat(answers), flat(known.arrays["Output"]))
    return known.labels["name"][correlations[: len(answers), len(answers) :].argmax(axis=1)]


def priming(course: Course) -> Iterator[Finding]:
    counts = []
    for subject in range(course.size(60, 10)):
        sim = course.simulation("priming", {"events": None}, subject)
        both = table(sim, "course/priming/twout_all.tsv")
        for name in ("all", "b", "a"):
            sim.train(f"course/priming/twout_{name}.tsv")
            answers = _closest(sim.predict("course/priming/twout_a.tsv")["Output"], both)
            counts.append(np.char.endswith(answers, "a").sum())
    what = "answers a of 13, after an epoch of both, of b, of a"
    within = course.size(1, 2)  # three standard errors, since orders of training vary by 2
    yield Finding.near(what, [6.6, 0.1, 12.7], np.reshape(counts, (-1, 3)).mean(axis=0), within, 1)

    # These trials need their plus phase, which only training has. So nothing may change in them.
    still = {"learning.rate": 0, "node_defaults.params.activity_trials": 1e30}
    primed = []
    for decay in (1, 0.98, 0):
        sim = course.simulation("priming", {**still, "node_defaults.params.decay": decay})
        answers = _closest([sim.learn(row)["minus"]["Output"] for row in rows(both)], both)
        a_then_b = both.labels["name"].reshape(-1, 2)
        primed.append((answers.reshape(-1, 2) == a_then_b[:, ::-1]).all(axis=1).sum())
    what = "inputs of 13 that get their b and then their a, at decay 1, 0.98, 0"
    yield Finding.near(what, [0, 4, 7], primed, 0, 0)
