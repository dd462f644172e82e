"""Describe the splits of a data set, for results and recordings."""

from collections.abc import Mapping
from typing import Any

from bionet.data import Dataset, Patterns
from bionet.measures.baseline import baseline
from bionet.measures.scores import Scores, readout_kind
from bionet.plan import Plan
from bionet.topology.validation import plain


def describe_data(split: Patterns) -> dict[str, Any]:
    clipped = {"clipped": split.clipped} if split.clipped else {}
    return {"source": split.source, "patterns": len(split), **clipped}


def describe_splits(plan: Plan, data: Dataset, scores: Mapping[str, Scores]) -> dict[str, Scores]:
    """Each split's scores in plain values, with its source, its size and a baseline."""
    found = {name: describe_data(x) | plain(scores[name]) for name, x in data.splits.items()}
    for name, split in data.splits.items() if plan.readouts else ():
        found[name]["score"] = readout_kind(plan, split, data.classes)
        found[name]["baseline"] = baseline(plan, split, data.classes)
    return found
