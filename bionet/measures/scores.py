"""From an engine's totals over a set of patterns to the measures that people read."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Patterns, off_value
from bionet.plan import Layer, Plan

TOTALS = ("right", "accuracy", "pattern_success", "wrong_bits", "sse", "activity_sse", "sst")
"""What an engine adds up for each entry of `Plan.scored`. A count of unsettled phases follows.

`sse` is the squared error, and `sst` the targets' squared distance from their mean, both in the
data's units.
"""

RMSE_CRITERION = 0.05
"""The largest error at which a graded pattern is right, unless `rmse_criterion` lowers it."""

SUITED_MEASURE = {"winner": "accuracy", "threshold": "pattern_success", "rmse": "rmse"}
"""The measure that tells how well a network does, for each criterion of a right answer."""

Scores = dict[str, Any]


def score_kind(layer: Layer, patterns: Patterns, labelled: Collection[str]) -> str:
    """The layer's own criterion for a right answer, or else what suits its targets."""
    if layer.score or layer.name in labelled:
        return layer.score or "winner"
    targets = patterns.arrays.get(layer.name, np.zeros(0))
    return "threshold" if ((targets == 1) | (targets == off_value(layer))).all() else "rmse"


def readout_kind(plan: Plan, patterns: Patterns, labelled: Collection[str]) -> str:
    """The criterion of the answering layers together, which is the strictest of theirs."""
    kinds = {score_kind(layer, patterns, labelled) for layer in plan.readouts[0].layers}
    return next(kind for kind in ("rmse", "threshold", "winner") if kind in kinds)


def spans(layer: Layer, patterns: Patterns) -> Any:
    """How much of the data's units an activity of 1 stands for: for all units, or for each."""
    return patterns.scales[layer.name].span if layer.name in patterns.scales else 1.0


def variances(layer: Layer, patterns: Patterns) -> NDArray[np.float64]:
    """The variance of each unit's targets, as activity."""
    targets = patterns.arrays[layer.name]
    found = np.zeros(layer.size)
    for first in range(0, layer.size, 64):  # var makes a float64 copy, so take a few at a time
        some = targets[:, first : first + 64]
        found[first : first + 64] = (some - some[0]).var(axis=0, dtype=float)
    return found


def rmse_criterion(variance: NDArray[np.float64]) -> float:
    """The largest root-mean-square error of activity at which a graded pattern is right.

    It is at most half the targets' standard deviation. Otherwise a constant would solve any task
    whose targets lie close together.
    """
    return min(RMSE_CRITERION, float(np.sqrt(variance.mean())) / 2) or RMSE_CRITERION


def measures(plan: Plan, totals: NDArray[np.float64], count: int) -> Scores:
    """The forward measures, with those of each of its `layers` and of the `backward` direction.

    Leading axes of the totals, such as epochs or networks, are kept.
    """
    scores: Scores = {}
    for place, (readout, layer) in enumerate(plan.scored):
        total = dict(zip(TOTALS, np.moveaxis(totals, -1, 0)[place * len(TOTALS) :], strict=False))
        bits = count * sum(each.size for each in ([layer] if layer else readout.layers))
        found = {
            "accuracy": total["accuracy"] / count,
            "bit_success": 1 - total["wrong_bits"] / bits,
            "pattern_success": total["pattern_success"] / count,
            "r2": 1 - total["sse"] / np.where(total["sst"] > 0, total["sst"], np.nan),
            "rmse": np.sqrt(total["sse"] / bits),
            "sse": total["sse"],
        }
        direction = scores if readout is plan.readouts[0] else scores.setdefault(readout.name, {})
        if layer:
            direction["layers"][layer.name] = found
        else:
            alone = {readout.layers[0].name: found} if len(readout.layers) == 1 else {}
            direction.update(found, solved=total["right"] == count, layers=alone)
    return {**scores, "unsettled": np.nan_to_num(totals[..., -1]).astype(int)}


def columns(scores: Scores, prefix: str) -> dict[str, Any]:
    """Measures under flat names, such as `test_accuracy` and `train_backward_rmse`.

    Where several layers are scored, `test_accuracy.<layer>` is one of them.
    """
    flat = {f"{prefix}_{k}": v for k, v in scores.items() if not isinstance(v, Mapping)}
    if len(layers := scores.get("layers", {})) > 1:
        flat |= {f"{prefix}_{k}.{name}": v for name in layers for k, v in layers[name].items()}
    return flat | (
        columns(scores["backward"], f"{prefix}_backward") if "backward" in scores else {}
    )


def measure_names(plan: Plan, splits: Sequence[str]) -> list[str]:
    scores = measures(plan, np.zeros(len(plan.scored) * len(TOTALS) + 1), 1)
    return [
        name for split in splits for name in columns(scores, split)
    ] + plan.settings.record.features
