"""What a network that ignores its input could score: the best constant answer."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Patterns
from bionet.measures.scores import rmse_criterion, score_kind, spans, variances
from bionet.plan import Plan

Mask = NDArray[np.bool_]

CANDIDATES = 64
"""How many graded targets of several units are tried as the constant answer."""


def baseline(plan: Plan, patterns: Patterns, labelled: Collection[str]) -> dict[str, float]:
    """The best constant for each measure, judged by the same criterion as the network.

    With several outputs, each takes its best constant for the patterns that those before it
    have right.
    """
    layers = plan.readouts[0].layers
    accurate, successful = np.ones((2, len(patterns)), bool)
    shares, spreads = [], []
    for layer in layers:
        targets = patterns.arrays[layer.name]
        shares.append((on := targets > layer.unit.midpoint).mean(axis=0))
        spreads.append((own := variances(layer, patterns)) * spans(layer, patterns) ** 2)
        if score_kind(layer, patterns, labelled) == "rmse":
            for among in (accurate, successful):
                among[among.copy()] = _near_best_constant(targets[among], rmse_criterion(own))
        else:
            accurate[accurate.copy()] = _won_by_best_unit(on[accurate])
            successful[successful.copy()] = _commonest(on[successful])
    share = np.concatenate(shares)
    variance = np.concatenate(spreads).mean()
    return {
        "accuracy": float(accurate.mean()),
        "bit_success": float(np.maximum(share, 1 - share).mean()),
        "pattern_success": float(successful.mean()),
        "r2": 0.0 if variance else np.nan,
        "rmse": float(np.sqrt(variance)),
    }


def _won_by_best_unit(on: Mask) -> Mask:
    """The patterns that a constant answer gets right by having one best unit most active.

    A pattern with all units on, or none, has no winner, and needs all to be above or below.
    """
    every, none = on.all(axis=1), ~on.any(axis=1)
    winner = on[~every].sum(axis=0).argmax()
    return np.asarray((on[:, winner] & ~every) | max(every, none, key=np.count_nonzero))


def _commonest(on: Mask) -> Mask:
    packed = np.ascontiguousarray(np.packbits(on, axis=1))
    rows = packed.view(f"V{packed.shape[1]}").ravel()
    which = np.unique(rows, return_inverse=True)[1]
    return np.asarray(which == np.bincount(which).argmax())


def _near_best_constant(targets: NDArray[Any], criterion: float) -> Mask:
    """The patterns that lie within the criterion of the best constant.

    It is exact for one unit. For more, it tries the mean, the median and some targets.
    """
    if targets.shape[1] == 1:
        values = targets[:, 0].astype(float)
        starts = np.sort(values)
        ends = starts + 2 * criterion
        best = (np.searchsorted(starts, ends, side="right") - np.arange(len(starts))).argmax()
        return np.asarray((values >= starts[best]) & (values <= ends[best]))
    some = targets[:: -(-len(targets) // CANDIDATES)]
    tried = np.vstack([targets.mean(axis=0), np.median(some, axis=0), some])
    sizes = [np.einsum("ij,ij->i", each, each) for each in (targets, tried)]
    squared = sizes[0][:, None] + sizes[1] - 2 * targets @ tried.T
    near = squared <= criterion**2 * targets.shape[1]
    return np.asarray(near[:, near.sum(axis=0).argmax()])
