"""The results of a comparison as Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any


def duration(seconds: float) -> str:
    for unit, size in (("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """Columns that are empty throughout are left out."""
    heads = [head for head in rows[0] if any(row[head] for row in rows)] if rows else []
    lines = [heads, ["---"] * len(heads), *([row[head] for head in heads] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def _contender(name: str, row: Mapping[str, Any], found: Mapping[str, Any]) -> dict[str, str]:
    steps, gap = row["steps"], row["difference"]
    return {
        "Contender": name,
        f"Best, per {found['unit']}": duration(row["seconds"]),
        "Median": duration(row["median_seconds"]),
        "Steps": f"{steps:.1f}" if steps else "",
        "Per step": duration(row["seconds"] / steps) if steps else "",
        "Compile": f"{row['compile_seconds']:.1f} s" if row["compile_seconds"] else "",
        "Peak memory": f"{row['peak_bytes'] / 1e6:.0f} MB",
        f"Difference (limit {found['tolerance']:g})": "" if gap is None else f"{gap:.1e}",
    }


def _target(target: Mapping[str, Any]) -> dict[str, str]:
    def shown(value: float) -> str:
        return f"{value:.3g}×" if target["under"] else duration(value)

    bounds = {"at least": target["at_least"], "at most": target["at_most"]}
    return {
        "Measure": target["label"],
        "Result": "not run" if target["value"] is None else shown(target["value"]),
        "Target": ", ".join(f"{word} {shown(bound)}" for word, bound in bounds.items() if bound),
        "Met": {True: "yes", False: "**no**", None: ""}[target["met"]],
    }


def markdown(found: Mapping[str, Any]) -> str:
    parts = [
        f"### {found['title']}",
        table([_contender(name, row, found) for name, row in found["contenders"].items()]),
        table([_target(target) for target in found["targets"]]),
        *(f"Skipped {name}: {reason}." for name, reason in found["skipped"].items()),
        *(f"**Failed.** {failure}" for failure in found["failures"]),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
