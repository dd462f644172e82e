"""Candidate selection (Csiba 2014, section 2.4.2): draw many networks, and train the best."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet.data.patterns import Patterns
from bionet.engines.compiled.engine import CompiledEngine
from bionet.engines.compiled.ensemble import Ensemble, fits_lanes
from bionet.measures.features import features
from bionet.plan import Plan, initial_weights
from bionet.plan.learnability import reached

AT_ONCE = 16_000
"""Trials that are drawn and probed together, which keeps their arrays in the cache."""


def best_candidates(plan: Plan, patterns: Patterns, replicates: ArrayLike) -> NDArray[np.intp]:
    """For each replicate, the candidate with the fewest hidden points off their convex hull.

    Among those it is the one with the largest `dist_H`.
    """
    replicates, count = np.atleast_1d(replicates), plan.settings.training.candidates
    if count == 1:
        return np.zeros(len(replicates), np.intp)
    measure = _in_lanes(plan, patterns) if fits_lanes(plan) else _one_by_one(plan, patterns)
    networks = max(1, AT_ONCE // len(patterns)) if fits_lanes(plan) else 1
    chosen = []
    for group in np.array_split(replicates, -(-len(replicates) // max(1, networks // count))):
        owners, candidates = np.repeat(group, count), np.tile(np.arange(count), len(group))
        found = [
            measure(owners[first : first + networks], candidates[first : first + networks])
            for first in range(0, len(owners), networks)
        ]
        spread, off_hull = (np.hstack([f[name] for f in found]).reshape(-1, count) for name in _BY)
        off_hull = np.nan_to_num(off_hull)
        eligible = off_hull == off_hull.min(axis=1, keepdims=True)
        chosen.append(np.where(eligible, spread, -np.inf).argmax(axis=1))
    return np.concatenate(chosen)


_BY = ("dist_H", "in_triangle")


def _deciding(plan: Plan) -> set[str]:
    """The weights that the hidden activities of the first phase depend on."""
    phase = plan.phases[0]
    matter = [x for x in phase.free if any(y.role == "hidden" for y in reached([x], phase.live))]
    projections = {p.key for p in phase.live if p.receiver in matter}
    return projections | {bias.key for bias in phase.biases if bias.layer in matter}


def _in_lanes(plan: Plan, patterns: Patterns) -> Any:
    ensemble, keys = Ensemble(plan), _deciding(plan)

    def measure(replicates: NDArray[Any], candidates: NDArray[Any]) -> dict[str, NDArray[Any]]:
        networks = ensemble.start(0, initial_weights(plan, replicates, candidates, keys))
        return features(plan, _BY, ensemble.probe(networks, patterns, phases=1), {})

    return measure


def _one_by_one(plan: Plan, patterns: Patterns) -> Any:
    engine, keys = CompiledEngine(plan), _deciding(plan)

    def measure(replicates: NDArray[Any], candidates: NDArray[Any]) -> dict[str, NDArray[Any]]:
        drawn = initial_weights(plan, replicates, candidates, keys)
        engine.set_weights({key: value[0] for key, value in drawn.items()})
        return features(plan, _BY, engine.probe(patterns, phases=1), {})

    return measure
