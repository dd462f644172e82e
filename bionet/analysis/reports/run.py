"""The report of one run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bionet.analysis import performance
from bionet.analysis.reports.analyses import analyses
from bionet.analysis.reports.page import (
    Block,
    Page,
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
from bionet.analysis.sources import Data
from bionet.recording import Recording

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
