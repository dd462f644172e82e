"""Csiba's (2014, section 2.4.2) features of a network, its energy and harmony, for many at once."""

from collections.abc import Callable, Collection
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.measures.energy import energy
from bionet.measures.harmony import harmony
from bionet.measures.trials import Trials
from bionet.plan import Layer, Plan, Weights

Array = NDArray[Any]


def _vectors(plan: Plan, trials: Trials, phase: str, role: str) -> Array:
    """(..., patterns, units) for all the layers of a role, side by side."""
    layers = [layer for layer in plan.layers if layer.role == role]
    if not layers:
        raise plan.origin.error(("nodes",), f"this feature needs a {role} layer")
    lead = trials.steps[phase].shape
    return np.concatenate([trials.activity[phase][x.name].reshape(*lead, -1) for x in layers], -1)


def mean_distance(points: Array) -> Array:
    """The mean Euclidean distance between different points, of (..., points, dimensions)."""
    count = points.shape[-2]
    total = np.zeros(points.shape[:-2])
    for i in range(1, count):
        gaps = points[..., :i, :] - points[..., i : i + 1, :]
        total += np.sqrt(np.einsum("...k,...k->...", gaps, gaps)).sum(axis=-1)
    return total / max(count * (count - 1) // 2, 1)


def points_off_hull(points: Array) -> Array:
    """How many of (..., points, 2) lie within a triangle of three others."""
    z = np.moveaxis(points[..., 0] + 1j * points[..., 1].astype(float), -1, 0).copy()
    turns = {
        (a, b, c): np.sign(((z[b] - z[a]).conj() * (z[c] - z[a])).imag)
        for a, b, c in combinations(range(len(z)), 3)
    }

    def turn(a: int, b: int, c: int) -> Array:
        first, second, third = sorted((a, b, c))
        return turns[first, second, third] * (-1) ** ((a > b) + (a > c) + (b > c))  # type: ignore[no-any-return]

    inside = np.zeros(z.shape, bool)
    for (a, b, c), way in turns.items():
        for p in set(range(len(z))) - {a, b, c}:
            inside[p] |= (turn(a, b, p) == way) & (turn(b, c, p) == way) & (turn(c, a, p) == way)
    return np.asarray(inside.sum(axis=0))


def has_hull(plan: Plan, patterns: int) -> bool:
    """`in_triangle` is defined for a few points in the plane."""
    return sum(x.size for x in plan.layers if x.role == "hidden") == 2 and patterns <= 16


def features(
    plan: Plan, names: Collection[str], trials: Trials, weights: Weights
) -> dict[str, Array]:
    """The named features, from a trial of each training pattern. NaN where one is not defined."""
    forward = plan.phases[0].name
    other = plan.readouts[-1].phase.name if len(plan.readouts) > 1 else plan.phases[-1].name
    undefined = np.full(trials.steps[forward].shape[:-1], np.nan)

    def apart(role: str, other_role: str) -> Array:
        first, second = (
            _vectors(plan, trials, forward, role),
            _vectors(plan, trials, other, other_role),
        )
        if first.shape != second.shape:
            return undefined
        return np.asarray(np.linalg.norm(first - second, axis=-1).mean(axis=-1))

    def matrix_weight() -> Array:
        total = sum(np.abs(weights[p.key]).sum(axis=(-1, -2, -3)) for p in plan.projections)
        return np.asarray(total / sum(p.wiring.count for p in plan.projections))

    def in_triangle() -> Array:
        if not has_hull(plan, len(trials)):
            return undefined
        return points_off_hull(_vectors(plan, trials, forward, "hidden"))

    def activity() -> dict[Layer, Array]:
        lead, found = trials.steps[forward].shape, trials.activity[forward]
        return {layer: found[layer.name].reshape(*lead, -1) for layer in plan.layers}

    def mean_energy(free: bool) -> Array:
        return np.asarray(energy(plan, weights, activity(), free).mean(axis=-1))

    formulas: dict[str, Callable[[], Array]] = {
        "dist_H": lambda: mean_distance(_vectors(plan, trials, forward, "hidden")),
        "dist_H_FB": lambda: apart("hidden", "hidden"),
        "dist_V_FB": lambda: apart("output", "input"),
        "energy": lambda: mean_energy(free=False),
        "free_energy": lambda: mean_energy(free=True),
        "harmony": lambda: harmony(plan, activity(), trials.variables[forward]).mean(axis=-1),
        "matrix_weight": matrix_weight,
        "in_triangle": in_triangle,
        "fluctuation": lambda: np.max([each.max(axis=-1) for each in trials.residual.values()], 0),
    }
    return {name: formulas[name]() for name in names}
