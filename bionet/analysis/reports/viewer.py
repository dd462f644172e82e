"""The data behind the viewer: some recorded trials, run again step by step."""

from base64 import b64encode
from typing import Any

import numpy as np

from bionet.analysis.canvas import ACTIVITY, SIGNED
from bionet.analysis.reports.page import Block, Text, Viewer
from bionet.analysis.settling import Frames, replay
from bionet.analysis.sources import Array, classes_of, names_of, recorded_patterns, take, unit_names
from bionet.plan import Layer, Plan
from bionet.recording import Recording

MOST_TRIALS, MOST_FRAMES, MOST_BYTES = 10, 100, 3_000_000
"""Trials of a split, frames of a phase, and bytes of activity in all."""


def viewer(run: Recording, epoch: int) -> Block:
    plan, chosen, titles = run.plan, [], []
    cells = sum(x.size * (min(p.max_steps, MOST_FRAMES) + 1) for p in plan.phases for x in p.free)
    cells += sum(x.size for x in plan.layers) * (len(plan.phases) + 1)
    if cells > MOST_BYTES:
        return Text("Not shown: a trial of this network is too large for a page.", "note")
    splits = [name for name in run.splits if name in run.table("trials")["split"]]
    room = max(1, min(MOST_TRIALS, MOST_BYTES // cells // len(splits)))
    for split in splits[: MOST_BYTES // cells]:
        patterns = recorded_patterns(run, split, 100)
        classes = classes_of(plan, patterns)
        rows = np.unique(classes, return_index=True)[1][:room]  # one of each class
        chosen.append(take(patterns, rows))
        for kind, name in zip(classes[rows], names_of(chosen[-1]), strict=True):
            titles.append(f"{split}: {name}" + f" (class {kind})" * ("class" in patterns.labels))
    replayed = replay(run, chosen, None if epoch == run.epoch else epoch)
    trials = [{"title": x, **_trial(plan, y)} for x, y in zip(titles, replayed, strict=True)]
    contrast = plan.protocol.forward
    return Viewer(
        {
            "epoch": epoch,
            "layers": [_layer(run, layer) for layer in plan.layers],
            "difference": f"{contrast.plus} − {contrast.minus}",
            "trials": trials,
            "colours": {
                name: colours(np.arange(256), bytes=True)[:, :3].tolist()
                for name, colours in {"activity": ACTIVITY, "signed": SIGNED}.items()
            },
        }
    )


def _layer(run: Recording, layer: Layer) -> dict[str, Any]:
    row = len(layer.shape) == 1
    wide = layer.size if layer.size <= 24 else int(np.ceil(np.sqrt(3 * layer.size)))
    named = layer.name in run.classes and row and layer.size <= 24
    return {
        "name": layer.name,
        "size": layer.size,
        "columns": wide if row else layer.shape[1],
        "pools": (1, 1) if row and wide < layer.size else layer.pools,
        "units": list(map(str, unit_names(run, layer))) if named else None,
    }


def _packed(values: Array, low: float, high: float) -> dict[str, Any]:
    """A byte a value: enough for a colour, and for a reading to two figures."""
    shares = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)
    packed = b64encode((255 * shares).round().astype("u1").tobytes()).decode()
    return {"low": float(low), "high": float(high), "bytes": packed}


def _trial(plan: Plan, frames: Frames) -> dict[str, Any]:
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
    steps = np.unique(np.geomspace(1, longest, MOST_FRAMES).round()).astype(int) - 1
    steps = np.arange(longest) if longest <= MOST_FRAMES else steps
    phases = []
    for phase in plan.phases:
        last, sheets = len(frames[phase.name][plan.layers[0].name]) - 1, []
        kept = np.minimum(steps[: np.searchsorted(steps, last) + 1], last)
        for layer in plan.layers:
            values = frames[phase.name][layer.name][[-1] if layer in phase.clamped else kept]
            sheets.append(_packed(values, *ranges[layer]) | {"clamped": layer in phase.clamped})
        capped = last == phase.max_steps > 1 and bool(np.isfinite(phase.tolerance))
        timing = {"steps": last, "dt": phase.dt, "capped": capped}
        phases.append({"name": phase.name, "sheets": sheets, **timing})
    plus, minus = (
        frames[name] for name in (plan.protocol.forward.plus, plan.protocol.forward.minus)
    )
    gaps = [np.nan_to_num(plus[x.name][-1] - minus[x.name][-1]) for x in plan.layers]
    differences = [_packed(g, -np.abs(g).max(), np.abs(g).max()) if g.any() else None for g in gaps]
    return {"steps": steps.tolist(), "phases": phases, "differences": differences}
