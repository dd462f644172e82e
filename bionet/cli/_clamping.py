"""`test --clamp`: hold some layers or units, and report what the others settle to."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bionet.data.scaling import warn_of_clipping
from bionet.errors import BionetError, DataError, UntrainedFeedbackWarning, suggest
from bionet.plan import Layer
from bionet.simulation import Simulation
from bionet.simulation.nodes import ByNode, by_group
from bionet.topology.yaml_text import load_yaml


def settle_clamped(
    simulation: Simulation,
    classes: dict[str, list[str]],
    clamps: Sequence[str],
    strengths: Sequence[str],
    shown: Sequence[str],
    data: str | None,
) -> tuple[list[dict[str, Any]], list[str]]:
    """A row for each settling, with the `activity` of the shown layers, and the states' notes."""
    plan = simulation.plan
    fixed: dict[str, Any] = {}
    from_data: list[str] = []
    for name, has_value, text in (clamp.partition("=") for clamp in clamps):
        if (name := name.strip()) in (*fixed, *from_data):
            raise BionetError(f"--clamp names {name} twice")
        if not has_value:
            from_data.append(plan.layer(name).name)
        elif name in plan.units:
            fixed[name] = load_yaml(text, f"--clamp {name}")[0]
        else:
            fixed[name] = _values(plan.layer(name), text.strip(), classes.get(name, []))
    if data is not None and not from_data:
        raise BionetError("--data has no effect here. --clamp LAYER, with no values, reads it.")
    for name in (x for x in fixed if x in plan.units and plan.units[x][0].name in from_data):
        raise BionetError(f"--clamp names {name} both by itself and with its group")
    cases: list[tuple[dict[str, Any], dict[str, Any]]] = [] if from_data else [({}, {})]
    splits = simulation.load_data(data, whole=data is not None).splits if from_data else {}
    for split, patterns in splits.items():
        for name in (name for name in from_data if name not in patterns.arrays):
            raise DataError(f"{patterns.source} has no values for {name}. Give {name}=VALUES.")
        warn_of_clipping(patterns.clipped, patterns.source)
        for k in range(len(patterns)):
            labels = {key: values[k] for key, values in patterns.labels.items()}
            given = {name: patterns.arrays[name][k] for name in from_data}
            cases.append(({**labels, "split": split, "pattern": k}, given))
    strength, conversion = _strength(strengths), simulation.conversion()
    fixed = dict(conversion.to_activity(by_group(plan, fixed, np.nan), "--clamp"))
    names = [name if name in plan.units else plan.layer(name).name for name in shown]
    rows: list[dict[str, Any]] = []
    notes: dict[str, None] = {}
    for place, given in cases:
        if not rows or any(place.get(key) != rows[-1].get(key) for key in ("split", "sequence")):
            simulation.reset()
        with warnings.catch_warnings(action="ignore", category=UntrainedFeedbackWarning):
            state = simulation.settle(fixed | given, strength=strength, as_activity=True)
        notes |= dict.fromkeys(state.notes)
        layers = conversion.to_data({x.name: np.atleast_1d(state[x.name]) for x in plan.layers})
        found = ByNode(plan, layers.__getitem__)
        activity = {name: found[name] for name in names or layers}
        rows.append({**place, "settled": state.settled, "steps": state.steps, "activity": activity})
    return rows, list(notes)


def as_table(simulation: Simulation, rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """A column for each unit."""
    plan, parts = simulation.plan, [pd.DataFrame(rows).drop(columns="activity")]
    for name in rows[0]["activity"]:
        values = np.array([np.ravel(row["activity"][name]) for row in rows])
        nodes = [name] if name in plan.units else plan.layer(name).nodes
        columns = [*map(str, nodes)] or [f"{name}[{unit}]" for unit in range(values.shape[1])]
        parts.append(pd.DataFrame(values, columns=columns))
    return pd.concat(parts, axis=1)


def _values(layer: Layer, text: str, classes: list[str]) -> Any:
    if text in classes:
        off = layer.range[0] if np.isfinite(layer.range[0]) else 0
        return np.where(np.array(classes) == text, 1.0, off)
    given = load_yaml(text, f"--clamp {layer.name}")[0] if text else None
    if isinstance(given, dict):
        units = [str(unit) for unit in range(layer.size)]
        by_unit = {str(unit): value for unit, value in given.items()}
        for unit in sorted(by_unit.keys() - set(units)):
            raise DataError(f"{layer.name} has units 0 to {layer.size - 1}, not {unit}")
        return [by_unit.get(unit) for unit in units]
    if isinstance(given, int | float):
        return np.full(layer.size, given)
    if not isinstance(given, list):
        raise DataError(
            f"--clamp {layer.name}: expected a number, [1, 0, null], {{unit: value}} or a class, "
            f"not {text!r:.60}. {suggest(text, classes) if classes else ''}".strip()
        )
    return given


def _strength(given: Sequence[str]) -> Any:
    parts = [text.rpartition("=") for text in given]
    try:
        strengths = {name.strip(): float(value) for name, _, value in parts}
    except ValueError:
        strengths = {}
    if len(strengths) < len(given) or ("" in strengths and len(given) > 1):
        raise BionetError("--strength is one number, or LAYER=NUMBER for each soft layer")
    return strengths.get("", strengths)
