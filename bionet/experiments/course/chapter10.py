"""Chapter 10: language."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bionet.data.course import located
from bionet.experiments.course.findings import Course, Finding, Settings
from bionet.experiments.course.trials import nearest, table
from bionet.simulation import Simulation

ERRORS = ("visual", "semantic", "both", "other", "blend")
SEMANTIC_ROUTE = ("OShidden", "Semantics", "SPhidden")


def _read(sim: Simulation, name: str) -> pd.DataFrame:
    """One of the course's tables that is not a list of trials."""
    path = located(f"course/{name}.tsv", sim.plan.settings.data)
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False).drop(columns="_H:")


def _spelling(name: str) -> str:
    return name.removeprefix("$").partition("_")[0]


class _Reader:
    """The trained network of `dyslexia`, and the words that look or mean alike."""

    def __init__(self, course: Course, settings: Settings = None) -> None:
        self.sim = course.simulation("dyslexia", {"events": None, **(settings or {})})
        self.words = table(self.sim, "course/dyslexia/train_pats.tsv")
        self.looks, self.means = (
            _read(self.sim, f"dyslexia/close_{kind}").rename(columns=_spelling).map(_spelling)
            for kind in ("orthos", "sems")
        )

    def errors(self, *lesions: Any) -> Any:
        """How many of the 40 words have each kind of error, under these lesions."""
        for lesion in lesions:
            self.sim.do(lesion=lesion)
        said = self.sim.predict(self.words, layers=["Phonology"])["Phonology"]
        for lesion in lesions:
            self.sim.do(restore=lesion)
        names, counts = [*map(_spelling, self.words.labels["name"])], Counter[str]()
        closest, distances = nearest(said, self.words.arrays["Phonology"])
        for word, answer, distance in zip(names, np.take(names, closest), distances, strict=True):
            if distance > 3:
                counts["blend"] += 1
            elif answer != word:
                looks, means = (answer in [*close[word]] for close in (self.looks, self.means))
                counts[("other", "visual", "semantic", "both")[looks + 2 * means]] += 1
        return np.array([counts[kind] for kind in ERRORS])


def dyslexia(course: Course) -> Iterator[Finding]:
    reader = _Reader(course)
    yield Finding.near("words of 40 read rightly", 39, 40 - reader.errors().sum(), 0, 0)
    what = f"errors without the semantic route: {', '.join(ERRORS)}"
    yield Finding.near(what, [11, 0, 0, 0, 0], reader.errors(*SEMANTIC_ROUTE), 0, 0)
    what = "the same, without the direct route"
    yield Finding.near(what, [5, 5, 3, 15, 1], reader.errors("OPhidden"), 0, 0)
    shares = np.tile(np.arange(1, 10) / 10, course.size(5, 1))
    for layer, gone, go in (
        ("OShidden", (), [7.6, 0.1, 0, 0, 0.1]),
        ("OPhidden", (), [4.8, 1.2, 0.5, 3.5, 0.3]),
        ("OShidden", ("OPhidden",), [5.9, 4.6, 0.9, 18.3, 5.6]),
    ):
        errors = [
            reader.errors(*gone, {"layer": layer, "fraction": share, "seed": course.seed // 2 + k})
            for k, share in enumerate(shares.tolist())
        ]
        what = f"the same, less 10 to 90 % of {layer}{' and the direct route' * bool(gone)}"
        yield Finding.near(what, go, np.mean(errors, axis=0), 1.5, 1)
    if not course.quick:
        novice = _Reader(course, {"weights": None, "training.test_every": 250})
        novice.sim.train(epochs=250)
        what = "words read rightly after 250 epochs from random weights"
        yield Finding.near(what, 39, 40 - novice.errors().sum(), 3, 0)


def _pronounced(sim: Simulation, source: str) -> pd.DataFrame:
    """Each trial's name and type, and whether its seven sounds are all nearest to the right one."""
    patterns = table(sim, f"course/ss/{source}.tsv")
    slots = np.split(sim.predict(patterns, layers=["Phon"])["Phon"], 7, axis=2)
    consonants, vowels = (_read(sim, f"ss/phon_{x}").set_index("$Name") for x in ("cons", "vowel"))
    sounds = [
        known.index[nearest(slot, known.to_numpy(float))[0]]
        for slot, known in zip(slots, [*[consonants] * 3, vowels, *[consonants] * 3], strict=True)
    ]
    trials = pd.DataFrame(patterns.labels)
    said = ["".join(each) for each in zip(*sounds, strict=True)]
    return trials.assign(right=trials["name"].str.split("_").str[2] == said)


def ss(course: Course) -> Iterator[Finding]:
    sim = course.simulation("ss")
    lists: list[tuple[str, str, list[float]]] = [
        ("taraban", "Taraban and McClelland's nonwords", [91.7]),
        ("glushko", "Glushko's nonwords: from exceptions, from regular words", [93, 97.7]),
        ("besner", "McCann and Besner's nonwords: controls, homophones", [71.2, 82.5]),
        ("probe", "real words, of eight kinds", [100]),
    ]
    for source, what, go in lists[: course.size(4, 2)]:
        # A word is shown in each place where it fits, and is right if it is right in any.
        words = _pronounced(sim, source).groupby(["type", "name"])["right"].any()
        shares = words.mean() if source == "probe" else words.groupby("type").mean()
        yield Finding.near(f"% right of {what}", go, 100 * shares, 0.1, 1)
