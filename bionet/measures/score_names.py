"""What scores are called, how they are written, and which suit each kind of target."""

from collections.abc import Collection, Mapping
from typing import Any

TITLES = {
    "accuracy": "accuracy",
    "pattern_success": "patterns right",
    "bit_success": "bits right",
    "r2": "R²",
    "rmse": "rmse",
}
_SUITED = {"winner": ["accuracy"], "threshold": ["pattern_success"], "rmse": ["r2", "rmse"]}


def suited_measures(split: Mapping[str, Any]) -> list[str]:
    """The measures that suit a split's targets. If its `score` is unknown, one for each kind."""
    return _SUITED.get(split.get("score", ""), ["accuracy", "pattern_success", "rmse"])


def table_measures(splits: Collection[Mapping[str, Any]]) -> list[str]:
    """The columns of a table of these splits' scores."""
    kinds = {split.get("score") for split in splits}
    # Only graded targets, with no other layer or direction that might have classes.
    if kinds == {"rmse"} and all(len(x["layers"]) == 1 and "backward" not in x for x in splits):
        return ["r2", "rmse", "pattern_success"]
    return [key for key in TITLES if key != "r2" or "rmse" in kinds]


def accuracy_advice(splits: Collection[Mapping[str, Any]]) -> str:
    """A sentence if accuracy flatters the answers to distributed targets, or else nothing."""
    distributed = [split for split in splits if split.get("score") == "threshold"]
    if any(split["accuracy"] > split["pattern_success"] for split in distributed):
        return "Go by patterns right: accuracy asks only that the most active output is a target."
    return ""


def score_text(measure: str, value: float | None) -> str:
    if value is None or value != value:
        return "-"
    if measure.endswith(("accuracy", "success")):
        return f"{100 * value:.2f} %"
    return f"{value:.4f}" if measure.endswith("r2") or 0.01 <= abs(value) < 1e4 else f"{value:.4g}"
