"""The report of one run."""

from pathlib import Path

from bionet.analysis import performance
from bionet.analysis.reports.analyses import analyses
from bionet.analysis.reports.events import event_blocks, events_of
from bionet.analysis.reports.page import Block, Page, Text, attempt, counted, listed
from bionet.analysis.reports.rerun import rerun_run
from bionet.analysis.reports.scores import (
    curve_measures,
    last_tested,
    latest_scores,
    score_parts,
    score_table,
    unsettled_in_test,
    unsettled_in_training,
)
from bionet.analysis.reports.setup import network_blocks, source_table, status_blocks
from bionet.analysis.sources import Data
from bionet.recording import Recording

CAPTIONS = {
    "accuracy": "How often the most active output is a target, with learning off.",
    "pattern_success": "How often every output is right, with learning off.",
    "r2": "The share of the targets' variance that the outputs explain.",
    "rmse": "The distance between outputs and targets.",
}


def run_page(run: Recording, data: Data) -> Page:
    named = run.network["name"] or Path(run.origin.get("topology") or run.path).stem
    sections = {
        "Result": result_blocks(run),
        "Events": event_blocks(run),
        "Network": run_network_blocks(run),
        "Learning": learning_blocks(run),
        **analyses(run, data),
        "Rerun": rerun_run(run),
    }
    return Page(named, run.network["description"] or "", sections)


def run_network_blocks(run: Recording) -> list[Block]:
    blocks = network_blocks(run.graph, run.plan, run)
    if any(x.has_fired and x.event.action in ("set", "freeze", "lesion") for x in events_of(run)):
        blocks.insert(0, Text("This is the network before its events changed it.", "note"))
    return blocks


def outcome(run: Recording) -> str:
    if not (result := run.result):
        return f"{run.status} in epoch {run.epoch:,}"
    verdict = (
        ("solved" if result["solved"] else "not solved") if run.network["readouts"] else "ended"
    )
    stopped = ", stopped by an event" * (result["stopped"] == "event")
    return f"{verdict} after {counted(result['epochs'], 'epoch')}{stopped}"


def result_blocks(run: Recording) -> list[Block]:
    scores = latest_scores(run)
    rows = [
        ([f"\u2003{part}" if part else split], own)
        for split in scores
        for part, own in score_parts(scores[split])
    ]
    splits = {name: {**split, **scores.get(name, {})} for name, split in run.splits.items()}
    unsettled = [unsettled_in_test(run, scores, name) for name in splits]
    return [
        *status_blocks(run, f"this page shows the first {counted(run.epoch, 'epoch')}"),
        Text(_summary(run)),
        *score_table([""], rows, scores.values()),
        source_table(splits, {"unsettled phases": unsettled} if scores else {}),
    ]


def _summary(run: Recording) -> str:
    seed = f"seed {run.seed}" + f", replicate {run.replicate}" * bool(run.replicate)
    words = [f"{run.path.name}: {outcome(run)}; {seed}, {run.engine} engine."]
    if first := run.weight_epochs[0]:
        words.append(f"The first {counted(first, 'epoch')} came before this run.")
    if result := run.result:
        words.append(f"{counted(result['trials'], 'trial')} took {result['train_seconds']:.2f} s.")
    elif tested := last_tested(run):
        words.append(f"The scores are those of epoch {tested['epoch']:,}.")
    words.append(f"{unsettled_in_training(run)} training phases did not settle.")
    if run.best_epoch is not None:
        words.append(f"Epoch {run.best_epoch:,} was best on validation; this page shows the last.")
    actions = dict.fromkeys(each.event.action for each in events_of(run) if each.has_fired)
    if changes := [action for action in actions if action not in ("test", "snapshot", "stop")]:
        words.append(f"Events changed the network or its task: {listed(changes)}.")
    return " ".join(words)


def learning_blocks(run: Recording) -> list[Block]:
    curves = {measure: CAPTIONS[measure] for measure in curve_measures([run])}
    curves |= dict.fromkeys(run.plan.settings.record.features, "")
    return [attempt(text, performance.plot_learning_curves, run, x) for x, text in curves.items()]
