"""Chapter 4: learning. Go's networks were counted as these are, by tests that change nothing."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bionet.experiments.course.findings import Course, Finding, Settings

RULES = {
    "Hebbian": {"learning.rule.error": 0, "learning.rule.hebbian": 1},
    "error-driven": {"learning.rule.error": 1, "learning.rule.hebbian": 0},
}


def _epochs_to_criterion(course: Course, name: str, subjects: int, settings: Settings) -> Any:
    """When each network has been free of errors for five epochs in a row, or else NaN."""
    settings = {**(settings or {}), "training.stop": "never"}
    epochs = range(1, course.graph(name).graph["training"]["epochs"] + 1)
    with course.sweep(name, subjects, settings, timeline=epochs) as swept:
        right = swept.column("train_pattern_success", "timeline").reshape(subjects, -1) == 1
    met: Any = sliding_window_view(right, 5, axis=1).all(axis=2)
    return np.where(met.any(axis=1), met.argmax(axis=1) + 5, np.nan)


def _solved(epochs: Any) -> str:
    solved = epochs[np.isfinite(epochs)]
    median = f", median {np.median(solved):g} epochs" if len(solved) else ""
    return f"{len(solved)} of {len(epochs)}{median}"


def _solving(what: str, go: str, epochs: Any, least: float = 0, most: float = 1) -> Finding:
    """Whether the share of networks that solve a task lies within these bounds."""
    bound = f"at least {100 * least:.0f} %" if least else f"at most {100 * most:.0f} %"
    share = np.isfinite(epochs).mean()
    return Finding(what, f"Go: {go}", _solved(epochs), f"{bound} solve it", least <= share <= most)


def pat_assoc(course: Course) -> Iterator[Finding]:
    medians = {
        ("Hebbian", "easy"): 10.5,
        ("error-driven", "easy"): 27.5,
        ("error-driven", "hard"): 46,
    }
    for rule, settings in RULES.items():
        for table in ("easy", "hard", "impossible"):
            given = {**settings, "data.source": f"course/pat_assoc/{table}.tsv"}
            epochs = _epochs_to_criterion(course, "pat_assoc", course.size(40, 3), given)
            if median := medians.get((rule, table)):
                go = f"40 of 40, median {median} epochs"
                yield _solving(f"{rule}, {table}", go, epochs, least=0.9)
            else:
                yield _solving(f"{rule}, {table}", "0 of 40", epochs, most=0.1)


def err_driven_hidden(course: Course) -> Iterator[Finding]:
    hebbian, driven = (
        _epochs_to_criterion(course, "err_driven_hidden", course.size(40, 6), settings)
        for settings in RULES.values()
    )
    yield _solving("Hebbian, impossible", "4 of 40, median 19 epochs", hebbian, most=1 / 3)
    yield _solving("error-driven, impossible", "30 of 40, median 59 epochs", driven, least=0.5)


def family_trees(course: Course) -> Iterator[Finding]:
    with course.sweep("family_trees", course.size(10, 1)) as swept:
        epochs = np.where(swept.column("success"), swept.column("epochs"), np.nan)
    yield Finding(
        "all 104 relations learned",
        "Go: 19 of 20, median 43 epochs",
        _solved(epochs),
        "the course's 20 to 50 epochs, as a median",
        20 <= np.median(np.nan_to_num(epochs, nan=np.inf)) <= 50,
    )


def hebberr_combo(course: Course) -> Iterator[Finding]:
    one_rule = {"edges.Input.Hidden.rule": None, "edges.Input.Hidden.rate": None}
    rules: dict[str, Settings] = {name: rule | one_rule for name, rule in RULES.items()}
    # Each of these seeds holds out other pairs of lines.
    splits = {"data.seed": [course.seed // 2 + k for k in range(course.size(8, 3))]}
    trained, new = {}, {}
    for rule, settings in {**rules, "both": None}.items():
        with course.sweep("hebberr_combo", course.size(5, 1), settings, vary=splits) as swept:
            trained[rule] = 100 * swept.column("train_pattern_success").mean()
            new[rule] = 100 * swept.column("test_pattern_success").mean()
    what = "% right of trained pairs: Hebbian, error-driven, both"
    yield Finding.near(what, [7, 100, 99], list(trained.values()), 5, 0)
    yield Finding(
        "% right of new pairs: the same",
        "Go: 4, 28, 70",
        ", ".join(f"{share:.0f}" for share in new.values()),
        "both is the best",
        new["both"] > max(new["Hebbian"], new["error-driven"]),
    )


def self_org(course: Course) -> Iterator[Finding]:
    counts = []
    for subject in range(course.size(40, 3)):
        sim = course.simulation("self_org", subject=subject)
        sim.train()
        sim.do(set={"nodes.Hidden.inhibition.gain": 2.5})
        active = sim.predict("course/self_org/lines_5x5x1.tsv", phase="plus")["Hidden"] > 0.5
        counts.append((np.unique(active, axis=0, return_counts=True)[1] == 1).sum())
    yield Finding(
        "lines with a hidden pattern of their own",
        "Go: 10 in 38 of 40, least 8",
        f"10 in {counts.count(10)} of {len(counts)}, least {min(counts)}",
        "always over 5, and mostly 10",
        min(counts) > 5 and np.median(counts) == 10,
    )
