"""Take a table's trials one by one, and find which known pattern an answer is nearest to."""

from typing import Any

import numpy as np

from bionet.data import Patterns
from bionet.simulation import Simulation


def table(sim: Simulation, source: str) -> Patterns:
    (patterns,) = sim.load_data(source, whole=True).splits.values()
    return patterns


def rows(patterns: Patterns, *layers: str) -> list[dict[str, Any]]:
    """Each pattern, for these layers or else for all."""
    arrays = {name: patterns.arrays[name] for name in layers or patterns.arrays}
    return [{name: each[row] for name, each in arrays.items()} for row in range(len(patterns))]


def flat(patterns: Any) -> Any:
    return np.reshape(patterns, (len(patterns), -1))


def nearest(answers: Any, known: Any) -> tuple[Any, Any]:
    """The nearest known pattern to each answer, and its squared distance.

    A unit that is on the right side of one half counts as having no error.
    """
    gaps = np.abs(flat(answers)[:, None] - flat(known))
    distances = np.where(gaps < 0.5, 0, gaps**2).sum(axis=2)
    return distances.argmin(axis=1), distances.min(axis=1)
