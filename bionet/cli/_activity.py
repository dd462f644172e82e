"""What `run` shows of a network that has no output to score."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bionet.cli.output import print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from bionet.data import Patterns
    from bionet.plan import Layer, Plan
    from bionet.recording import Recording
    from bionet.simulation import Simulation

MOST_PATTERNS, MOST_UNITS = 10, 8


def print_activity(simulation: "Simulation", patterns: "Patterns") -> None:
    """For the first patterns, the units that are active in each layer that some edge reaches."""
    layers = _receivers(simulation.plan)
    arrays, labels = (
        {name: values[:MOST_PATTERNS] for name, values in each.items()}
        for each in (patterns.arrays, patterns.labels)
    )
    first = replace(patterns, arrays=arrays, labels=labels)
    found = simulation.predict(first, layers=[x.name for x in layers], as_activity=True)
    by_name = {str(name): values for name, values in found.items()}
    activity = {x: by_name[x.name] for x in layers}
    _print("There is no output to score. Each", labels.get("name", range(len(first))), activity)


def print_last_sequence(recorded: "Recording", trials: "pd.DataFrame", plan: "Plan") -> None:
    """The same for the last trials of training, where a test would find the network changed."""
    trials = trials[trials["epoch"] == trials["epoch"].max()]
    trials = trials[trials["sequence"] == trials["sequence"].iloc[-1]].tail(MOST_PATTERNS)
    layers, phase = _receivers(plan), plan.phases[-1].name
    activity = {x: recorded.activity(x.name, phase).sel(trial=trials.index).values for x in layers}
    _print("At the end of training, each", trials.get("name", trials["pattern"]), activity)


def _print(opening: str, names: Iterable[Any], activity: Mapping["Layer", Any]) -> None:
    rows = [
        [name, *(_described(each[row].ravel(), x.unit.midpoint) for x, each in activity.items())]
        for row, name in enumerate(names)
    ]
    say(f"\n{opening} layer's mean activity, and its active units:")
    print_table(["pattern", *(layer.name for layer in activity)], rows, left=1 + len(activity))


def _receivers(plan: "Plan") -> list["Layer"]:
    receivers = {projection.receiver for projection in plan.projections}
    return [layer for layer in plan.layers if layer in receivers]


def _described(activity: Any, midpoint: float) -> str:
    active = (activity > midpoint).nonzero()[0]
    units = " ".join(map(str, active)) if len(active) <= MOST_UNITS else f"{len(active):,} units"
    return f"{activity.mean():.2f}" + (f" ({units or 'none'})" if activity.size > 1 else "")
