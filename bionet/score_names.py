"""What scores are called, how they are written, and which suit each kind of target."""

from collections.abc import Mapping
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
    """Those that tell how well its targets are met. Without its `score`, one for each kind."""
    return _SUITED.get(split.get("score", ""), ["accuracy", "pattern_success", "rmse"])


def score_text(measure: str, value: float | None) -> str:
    if value is None or value != value:
        return "-"
    if measure.endswith(("accuracy", "success")):
        return f"{100 * value:.2f} %"
    return f"{value:.4f}" if measure.endswith("r2") or 0.01 <= abs(value) < 1e4 else f"{value:.4g}"
