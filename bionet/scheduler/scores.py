"""From an engine's totals over a set of patterns to the measures that people read."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Patterns, off_value
from bionet.plan import Layer, Plan

TOTALS = ("right", "accuracy", "pattern_success", "wrong_bits", "sse")
"""What an engine adds up for each entry of `Plan.scored`. A count of unsettled phases follows."""

RMSE_CRITERION = 0.05
"""A graded pattern is right when its root-mean-square error is at most this."""

Scores = dict[str, Any]


def score_kind(layer: Layer, patterns: Patterns, labelled: Collection[str]) -> str:
    """The layer's own criterion for a right answer, or else what suits its targets."""
    if layer.score or layer.name in labelled:
        return layer.score or "winner"
    targets = patterns.arrays.get(layer.name, np.zeros(0))
    return "threshold" if ((targets == 1) | (targets == off_value(layer))).all() else "rmse"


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


def baseline(plan: Plan, patterns: Patterns) -> dict[str, float]:
    """What the best constant answer would score, measure by measure."""
    layers = plan.readouts[0].layers
    targets = [patterns.arrays[layer.name] for layer in layers]
    on = [target > layer.unit.midpoint for target, layer in zip(targets, layers, strict=True)]
    shares = np.concatenate([each.mean(axis=0) for each in on])
    accurate = np.ones(len(patterns), bool)
    for each in on:
        alone = each.shape[1] == 1
        accurate &= each[:, 0] == (each.mean() > 0.5) if alone else each[:, each.sum(0).argmax()]
    return {
        "accuracy": float(accurate.mean()),
        "bit_success": float(np.maximum(shares, 1 - shares).mean()),
        "rmse": float(
            np.sqrt(np.concatenate([t.var(axis=0, dtype=float) for t in targets]).mean())
        ),
    }
