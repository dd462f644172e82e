"""The report of one run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bionet.analysis import fields, geometry, gradient, performance, settling, units, weights
from bionet.analysis.reports.page import (
    Block,
    Page,
    Sections,
    Table,
    Text,
    attempt,
    counted,
    number,
    percent,
)
from bionet.analysis.reports.setup import (
    data_arguments,
    network_blocks,
    rerun_blocks,
    status_blocks,
)
from bionet.analysis.reports.viewer import viewer
from bionet.analysis.sources import Data, Responses, recorded_patterns, responses
from bionet.errors import BionetError, DataError, RecordingError
from bionet.plan import Layer, Plan
from bionet.recording import Recording

MOST_PATTERNS, MOST_UNITS = 800, 144
"""Bounds on what a report settles and draws, so that it is quick for any network."""
SCORES = ["accuracy", "patterns right", "bits right", "rmse"]


def run_page(run: Recording, data: Data) -> Page:
    named = run.network["name"] or Path(run.origin.get("topology") or run.path).stem
    sections = {"Result": result_blocks(run), "Network": network_blocks(run.graph, run.plan)}
    sections |= {"Learning": learning_blocks(run), **analyses(run, data), "Rerun": rerun(run)}
    return Page(named, run.network["description"] or "", sections)


def outcome(run: Recording) -> str:
    if not (result := run.result):
        return f"{run.status} in epoch {run.epoch:,}"
    verdict = (
        ("solved" if result["solved"] else "not solved") if run.network["readouts"] else "ended"
    )
    return f"{verdict} after {counted(result['epochs'], 'epoch')}"


def score_cells(scores: Mapping[str, Any]) -> list[str]:
    shares = [percent(scores.get(key)) for key in ("accuracy", "pattern_success", "bit_success")]
    return [*shares, number(scores.get("rmse"), ".4f")]


def latest_scores(run: Recording) -> dict[str, Mapping[str, Any]]:
    """Of each split, from the result or else from the last epoch that was tested."""
    if run.result:
        return {name: run.result[name] for name in run.splits}
    last = run.epochs.ffill().tail(1).to_dict("records") or [{}]
    return {
        name: {key.removeprefix(f"{name}_"): value for key, value in last[0].items()}
        for name in run.splits
    }


def result_blocks(run: Recording) -> list[Block]:
    seed = f"seed {run.seed}" + f", replicate {run.replicate}" * bool(run.replicate)
    words = f"{run.path.name}: {outcome(run)}; {seed}, {run.engine} engine."
    if result := run.result:
        words += f" {counted(result['trials'], 'trial')} took {result['train_seconds']:.2f} s,"
        words += f" and {counted(result['unsettled'], 'training phase')} did not settle."
    if run.best_epoch is not None:
        words += f" Epoch {run.best_epoch:,} was best on validation; this page shows the last."
    rows = []
    for name, scores in latest_scores(run).items() if run.network["readouts"] else ():
        layers = scores.get("layers", {})
        parts = {f"layer {k}": v for k, v in layers.items() if len(layers) > 1}
        parts |= {"backward": scores.get("backward"), "constant output": scores.get("baseline")}
        rows += [[name, *score_cells(scores)]]
        rows += [[f"\u2003{title}", *score_cells(part)] for title, part in parts.items() if part]
    sources = [[name, each["source"], f"{each['patterns']:,}"] for name, each in run.splits.items()]
    return [
        *status_blocks(run, f"this page shows the first {counted(run.epoch, 'epoch')}"),
        Text(words),
        *([Table("", ["split", *SCORES], rows)] if rows else []),
        Table("", ["split", "source", "patterns"], sources, left=2),
    ]


def learning_blocks(run: Recording) -> list[Block]:
    curves = {
        "accuracy": "How often the most active output is a target, with learning off.",
        "rmse": "The distance between outputs and targets.",
    }
    curves = curves if run.network["readouts"] else {}
    curves |= dict.fromkeys(run.plan.settings.record.features, "")
    return [attempt(text, performance.plot_learning_curves, run, x) for x, text in curves.items()]


def rerun(run: Recording) -> list[Block]:
    graph = f"graph = bionet.open_recording({str(run.path)!r}).graph"
    network = f"bionet.Simulation(graph, {run.seed}, {run.engine!r}, {run.replicate})"
    arguments = ", ".join([*data_arguments(run.origin), f"epochs={run.last_epoch}"])
    blocks = rerun_blocks(run, f"{graph}\n{network}.train({arguments})")
    if not run.origin.get("fresh_weights", True):
        problem = "The weights were trained or set before this run. A rerun needs the same steps."
        blocks.insert(0, Text(problem, "warning"))
    elif run.origin.get("command") and run.last_epoch != run.plan.settings.training.epochs:
        extend = f"The run was then extended, with `bionet resume --epochs {run.last_epoch}`."
        blocks.insert(1, Text(extend))
    return blocks


def analyses(run: Recording, data: Data) -> Sections:
    """Whatever applies to this network."""
    plan, sections = run.plan, Sections()
    epoch = _last_finite_epoch(run)
    first = next((x for x in plan.layers if x.role == "hidden"), None)
    if any(x.role == "output" for x in plan.layers) and (run.result or epoch == run.epoch):
        given = {} if run.result else {"data": data, "most": MOST_PATTERNS}
        plots = [attempt("", performance.plot_confusion, run, x, **given) for x in run.splits]
        sections["Confusion"] = [x for i, x in enumerate(plots) if x not in plots[:i]]
    if "trials" in run.store:
        sections["A trial, step by step"] = [viewer(run, epoch)]
        sections["Settling"] = _settling(run, epoch)
    if first:
        try:
            found, source = _responses(run, data, epoch)
        except BionetError as error:
            if data is not None:
                raise
            sections["Hidden units"] = [Text(f"Not shown: {error}", "note")]
        else:
            sections["Hidden units"] = [source, *_units(found, first)]
            sections["Hidden geometry"] = _geometry(run, found)
    sections["Weights"] = _weights(run, epoch)
    if plan.readouts:
        sections["Error signals"] = _error_signals(run)
    return sections


def _last_finite_epoch(run: Recording) -> int:
    return run.weight_epochs[-2:][0] if run.status == "diverged" else run.epoch


def _kept(run: Recording, epoch: int) -> int | None:
    return None if epoch == run.epoch else epoch


def _responses(run: Recording, data: Data, epoch: int) -> tuple[Responses, Text]:
    why = ""
    try:
        found = responses(run, data, epoch=_kept(run, epoch), most=MOST_PATTERNS)
    except (DataError, RecordingError) as error:
        if data is not None or "trials" not in run.store:
            raise
        sample = recorded_patterns(run, most=MOST_PATTERNS)
        found = responses(run, sample, epoch=_kept(run, epoch))
        why = (
            f" They are those that the recording holds, because the data are not at hand ({error})"
        )
    count, total = len(found.patterns), run.splits["train"]["patterns"]
    part = "all" if count == total else f"{count:,} of the"
    words = f"From {part} {total:,} training patterns, with the weights of epoch {epoch:,}."
    return found, Text(words + why, "warning" if why and count < total else "note")


def _settling(run: Recording, epoch: int) -> list[Block]:
    kept, limit = _kept(run, epoch), "A phase is unsettled if it reaches its limit of steps."
    blocks = [
        attempt("A line for each unit.", settling.plot_settling_traces, run, x.name, epoch=kept)
        for x in run.plan.phases[0].free[-2:]
    ]
    blocks.append(attempt(limit, settling.plot_settling_times, run))
    if run.summary()["unsettled"] and run.epoch:
        blocks.append(attempt("", settling.plot_unsettled_phases, run))
    return blocks


def _pool(layer: Layer) -> int | None:
    """The middle one, where a centred stimulus falls."""
    return (
        None
        if layer.pool_count == 1
        else layer.pools[0] // 2 * layer.pools[1] + layer.pools[1] // 2
    )


def _units(found: Responses, first: Layer) -> list[Block]:
    sparse = (
        "A unit is active above a tenth of its range, and dead if it never is. Sparseness is 100 % "
        "when a pattern excites one unit (population) or a unit answers one pattern (lifetime)."
    )
    blocks = [
        attempt(sparse, units.plot_sparseness, found),
        attempt("At 1, a unit answers one class alone.", units.plot_selectivity, found, first.name),
    ]
    if units.dead_units(found, first.name).any():
        blocks.append(attempt("", units.plot_dead_units, found, first.name))
    shown = attempt("", fields.plot_fields, found, first.name, _pool(first), most_units=MOST_UNITS)
    return [*blocks, shown]


def _geometry(run: Recording, found: Responses) -> list[Block]:
    last = [x for x in run.plan.layers if x.role == "hidden"][-1]
    paths = "Each line is a pattern, at the epochs whose weights are kept."
    blocks = [attempt(paths, geometry.plot_hidden_paths, run, last.name, most_epochs=40)]
    if last.size > 2:
        blocks.append(attempt("", geometry.plot_principal_components, found, last.name))
    if 2 < len(np.unique(found.classes)) <= 60:
        blocks.append(attempt("", geometry.plot_similarity, found, last.name))
        blocks.append(attempt("", geometry.plot_clusters, found, last.name))
    return blocks


def _shown_projections(plan: Plan) -> list[Any]:
    """The first and the last."""
    ahead = [p for p in plan.projections if p.direction == "forward" and p.wiring.count > 1]
    return list(dict.fromkeys(ahead[:1] + ahead[-1:]))


def _weights(run: Recording, epoch: int) -> list[Block]:
    plan, kept = run.plan, _kept(run, epoch)
    blocks = [
        attempt(
            "The weights that each unit receives.",
            weights.plot_weight_sheets,
            *(run, p.sender.name, p.receiver.name, _pool(p.receiver)),
            epoch=kept,
            most_units=MOST_UNITS,
        )
        for p in _shown_projections(plan)
    ]
    if any(p.direction == "feedback" and not p.tied for p in plan.projections):
        caption = "At 1, feedback is the transpose of the forward weights."
        blocks.append(attempt(caption, weights.plot_weight_symmetry, run))
    # Under any other protocol this would compile a network of its own.
    if fields.reaches_input(plan) and plan.protocol.backward_answer:
        blocks.append(attempt("Backward images.", fields.plot_backward_images, run, epoch=kept))
    return blocks


def _error_signals(run: Recording) -> list[Block]:
    angle = (
        "Between each rule's update and the true gradient of the settled network's error. "
        "Below 90°, a small update lowers the error."
    )
    return [
        attempt("The signal that each layer learns from.", settling.plot_phase_differences, run),
        attempt(angle, gradient.plot_gradient_angles, run, most=16, most_epochs=12),
    ]
