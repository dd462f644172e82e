"""Confidence intervals, all at 95 %."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Z = 1.959963984540054


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    method: str


def proportion(successes: int, count: int) -> Estimate:
    """Wilson's score interval, which holds up at 0 % and 100 %."""
    if not count:
        return Estimate(math.nan, 0.0, 1.0, "Wilson")
    share, spread = successes / count, Z * Z / count
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread)
    low, high = (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)
    return Estimate(share, low, high, "Wilson")


def mean(values: ArrayLike, method: str = "Student's t") -> Estimate:
    from scipy.special import stdtrit

    given = np.asarray(values, float)
    if len(given) < 2:
        return Estimate(float(given[0]) if len(given) else math.nan, math.nan, math.nan, method)
    half = stdtrit(len(given) - 1, 0.975) * given.std(ddof=1) / math.sqrt(len(given))
    return Estimate(
        float(given.mean()), float(given.mean() - half), float(given.mean() + half), method
    )


def paired_difference(first: Any, second: Any) -> Estimate:
    """The mean of `second − first`, over pairs that share their random streams.

    Yes-or-no outcomes get Agresti and Min's (2005) interval, and numbers the paired t interval.
    """
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype != bool:
        return mean(second - first, "paired t")
    gained, lost = (second & ~first).sum() + 0.5, (first & ~second).sum() + 0.5
    count = len(first) + 2
    centre = (gained - lost) / count
    half = Z * math.sqrt(gained + lost - (gained - lost) ** 2 / count) / count
    value = float(gained - lost) / len(first) if len(first) else math.nan
    return Estimate(
        value, max(float(centre - half), -1), min(float(centre + half), 1), "Agresti-Min"
    )
