"""Functions and random draws that give the same bits on every CPU and operating system.

IEEE 754 fixes the result of + - * / and sqrt. It does not fix that of exp, sin or a matrix product,
and C compilers for ARM fuse a * b + c into one rounding. Data that are made with those, and then
cut at a threshold, differ between machines. Each operation here is a NumPy call of its own.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]


def exp(x: Any) -> Reals:
    """e to the power of x, within 1e-14 of the true value for x between -50 and 50."""
    doublings = np.rint(x / 0.6931471805599453)
    rest = _taylor(x - doublings * 0.6931471805599453, _EXP)
    return np.asarray(np.ldexp(rest, doublings.astype(np.int32)))


def cos_sin(angle: Any) -> tuple[Reals, Reals]:
    """The cosine and sine of an angle in radians."""
    angle = angle - np.rint(angle / math.tau) * math.tau
    square = angle * angle
    return _taylor(square, _COS), angle * _taylor(square, _SIN)


def uniform(random: np.random.Generator, low: float, high: float) -> float:
    return low + (high - low) * random.random()


def normal(random: np.random.Generator, spread: float, shape: tuple[int, ...] = ()) -> Reals:
    """Normal draws around 0, limited to 3.5 standard deviations.

    NumPy takes draws beyond 3.65 from the C library's logarithm, and the others from a table.
    """
    return np.asarray(spread * np.clip(random.standard_normal(shape), -3.5, 3.5))


_EXP = [1 / math.factorial(n) for n in range(14)]
_COS = [(-1) ** n / math.factorial(2 * n) for n in range(15)]
_SIN = [(-1) ** n / math.factorial(2 * n + 1) for n in range(15)]


def _taylor(x: Any, coefficients: list[float]) -> Reals:
    total = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return np.asarray(total)
