"""The data behind the viewer: some recorded trials, run again step by step."""

from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd

from bionet.analysis.canvas import ACTIVITY, SIGNED
from bionet.analysis.reports.page import Block, Text, Viewer, counted, listed
from bionet.analysis.settling import Frames, replay
from bionet.analysis.sources import (
    Array,
    Data,
    classes_of,
    is_bottom_up,
    names_of,
    network_of,
    patterns_of,
    recorded_patterns,
    take,
    unit_names,
)
from bionet.data import Patterns
from bionet.errors import RecordingError
from bionet.plan import Layer, Plan
from bionet.plan.events import phase_and_step
from bionet.recording import Recording
from bionet.simulation import Simulation

USUAL_TRIALS, MOST_TRIALS = 16, 64
"""How many trials of a split are shown. There are more than usual only to show every class."""
FEWEST_FRAMES, MOST_FRAMES = 12, 100
"""How many frames of a phase are shown. When space is short, frames are cut before classes."""
MOST_VALUES = 2_000_000
"""The most activity values in a page, at two bytes each."""
MOST_CANDIDATES = 2000
"""The most recorded patterns of a split that are read, to choose the shown ones from."""
NOT_FINITE = -(2**15)


def viewer(run: Recording, epoch: int, data: Data = None) -> Block:
    kept = None if epoch == run.epoch else epoch
    network = network_of(run, kept)
    plan, recorded = network.plan, set(run.table("trials")["split"])
    samples = {x: _candidates(run, x, kept, data) for x in run.splits if x in recorded}
    classes = {split: classes_of(plan, patterns) for split, patterns in samples.items()}
    counts = {split: min(len(set(each)), MOST_TRIALS) for split, each in classes.items()}
    frame_count, room = _room(network, sum(counts.values()))
    if not room:
        return Text("Not shown: a trial of this network is too large for a page.", "note")
    chosen, titles, shown = [], [], []
    for split, rows in _chosen_rows(classes, room).items():
        patterns = take(samples[split], rows)
        chosen += [patterns] * bool(len(rows))
        shown.append(_coverage(run, split, samples[split], rows))
        for kind, name in zip(classes[split][rows], names_of(patterns), strict=True):
            titles.append(f"{split}: {name}" + f" (class {kind})" * ("class" in patterns.labels))
    trials = [
        {"title": title, **_trial(plan, frames, frame_count)}
        for title, frames in zip(titles, replay(run, chosen, kept), strict=True)
    ]
    contrast = plan.protocol.forward
    return Viewer(
        {
            "epoch": epoch,
            "shown": "; ".join(shown),
            "layers": [_layer(run, network, layer) for layer in plan.layers],
            "events": _events_by_phase(network),
            "difference": f"{contrast.plus} − {contrast.minus}",
            "trials": trials,
            "notFinite": NOT_FINITE,
            "colours": {
                name: colours(np.arange(256), bytes=True)[:, :3].tolist()
                for name, colours in {"activity": ACTIVITY, "signed": SIGNED}.items()
            },
        }
    )


def _candidates(run: Recording, split: str, epoch: int | None, data: Data) -> Patterns:
    """The patterns to choose from: the recorded ones if they can be rebuilt, or else the data."""
    try:
        return recorded_patterns(run, split, MOST_CANDIDATES, epoch)
    except RecordingError:
        if data is None:
            raise
        return patterns_of(run, data, split, MOST_CANDIDATES, epoch)


def _room(network: Simulation, wanted: int) -> tuple[int, int]:
    """The most frames of a phase that leave room for so many trials, and the trials that fit."""
    plan, timed = network.plan, _events_by_phase(network)
    for frames in range(MOST_FRAMES, FEWEST_FRAMES - 1, -1):
        size = sum(layer.size for layer in plan.layers) * (len(plan.phases) + 1)
        for phase in plan.phases:
            changing = plan.layers if timed[phase.name] else phase.free
            size += sum(layer.size for layer in changing) * min(phase.max_steps, frames - 1)
        if size * wanted <= MOST_VALUES:
            break
    return frames, MOST_VALUES // size


def _chosen_rows(classes: dict[str, Array], room: int) -> dict[str, Array]:
    """The first pattern of every class in every split, then the second, and so on."""
    parts = []
    for split, each in classes.items():
        table = pd.DataFrame({"split": split, "class": each})
        table["turn"] = table.groupby("class").cumcount()
        count = np.clip(len(set(each)), USUAL_TRIALS, MOST_TRIALS)
        parts.append(table.sort_values("turn", kind="stable").head(count))
    chosen = pd.concat(parts).sort_values("turn", kind="stable").head(room)
    return {split: np.sort(chosen.index[chosen.split == split]) for split in classes}


def _coverage(run: Recording, split: str, sample: Patterns, rows: Array) -> str:
    """How many of a split's patterns are shown, and which classes are not."""
    total = run.splits[split]["patterns"]
    patterns = counted(total, f"{split} pattern")
    if len(rows) == total:
        return f"all {patterns}"
    words = f"{len(rows):,} of {patterns}"
    if "class" not in sample.labels or not len(rows):
        return words
    labels = sample.labels["class"].astype(str)
    known = dict.fromkeys([*map(str, next(iter(run.classes.values()), ())), *labels])
    if absent := [name for name in known if name not in labels[rows]]:
        return f"{words}, with none of the class{'es' * (len(absent) > 1)} {listed(absent)}"
    return f"{words}, with every class"


def _events_by_phase(network: Simulation) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {phase.name: [] for phase in network.plan.phases}
    for entry in network.event_manager.queue.within_phases(network.epoch):
        phase, step = phase_and_step(network.plan, entry.event, entry.key)
        found[phase.name].append(f"{entry.event.action} after step {step}")
    return found


def _layer(run: Recording, network: Simulation, layer: Layer) -> dict[str, Any]:
    names = layer.nodes or (unit_names(run, layer) if layer.name in run.classes else ())
    is_row = len(layer.shape) == 1
    is_list = is_row and 0 < len(names) <= 30
    if not is_row:
        columns, pools = layer.shape[1], layer.pools
    elif is_list:
        columns, pools = 1, (layer.pool_count, 1)
    elif layer.size <= 24:
        columns, pools = layer.size, layer.pools
    else:
        columns, pools = int(np.ceil(np.sqrt(3 * layer.size))), (1, 1)
    return {
        "name": layer.name,
        "size": layer.size,
        "columns": columns,
        "pools": pools,
        "bottomUp": not is_row and is_bottom_up(run),
        "units": list(map(str, names)) or None,
        "listed": is_list,
        "lesioned": np.flatnonzero(network.engine.interventions.of(layer).alive == 0).tolist(),
    }


def _packed(values: Array, low: float, high: float) -> dict[str, Any]:
    """Values rounded to so many decimals, as 16-bit integers. The page shows just these digits.

    `low` and `high` are the ends of the colour scale.
    """
    finite = np.isfinite(values)
    peak = float(np.abs(values[finite]).max(initial=0)) or 1.0
    decimals = min(int(np.floor(np.log10(9999) - np.log10(peak))), 30)
    whole = np.where(finite, (values.astype(float) * 10.0**decimals).round(), NOT_FINITE)
    packed = b64encode(whole.astype("<i2").tobytes()).decode()
    return {"low": float(low), "high": float(high), "decimals": decimals, "bytes": packed}


def _shown_steps(longest: int, count: int) -> Array:
    """The steps to show: all or, if there are too many, a sample that favours early ones."""
    if longest <= count:
        return np.arange(longest)
    skipped = np.geomspace(1, longest - count + 1, count).round() - 1
    return np.asarray(np.arange(count) + skipped, int)


def _trial(plan: Plan, frames: Frames, frame_count: int) -> dict[str, Any]:
    ranges = {}
    for layer in plan.layers:
        seen = np.concatenate([each[layer.name].ravel() for each in frames.values()])
        seen, (low, high) = seen[np.isfinite(seen)], layer.range
        # A pass, such as backpropagation's error, can leave the units' range.
        ranges[layer] = (
            seen.min(initial=low if np.isfinite(low) else 0),
            seen.max(initial=high if np.isfinite(high) else 0),
        )
    longest = max(len(each[plan.layers[0].name]) for each in frames.values())
    steps, phases = _shown_steps(longest, frame_count), []
    for phase in plan.phases:
        last, sheets = len(frames[phase.name][plan.layers[0].name]) - 1, []
        kept = np.minimum(steps[: np.searchsorted(steps, last) + 1], last)
        for layer in plan.layers:
            values = frames[phase.name][layer.name][kept]
            values = values[:1] if (values == values[0]).all() else values
            is_clamped = layer in phase.given and not layer.changes_role
            sheets.append(_packed(values, *ranges[layer]) | {"clamped": is_clamped})
        capped = last == phase.max_steps > 1 and not phase.fixed
        timing = {"steps": last, "dt": phase.dt, "capped": capped}
        phases.append({"name": phase.name, "sheets": sheets, **timing})
    contrast, differences = plan.protocol.forward, []
    for layer in plan.layers:
        plus, minus = (frames[name][layer.name][-1] for name in (contrast.plus, contrast.minus))
        gaps = plus.astype(float) - minus
        peak = np.abs(gaps[np.isfinite(gaps)]).max(initial=0)
        differences.append(_packed(gaps, -peak, peak) if gaps.any() else None)
    return {"steps": steps.tolist(), "phases": phases, "differences": differences}
