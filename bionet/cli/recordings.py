"""`show` and `export`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bionet.cli import options
from bionet.cli.options import app
from bionet.cli.output import (
    counted,
    latest_scores,
    out_of,
    print_json,
    print_result,
    print_sources,
    say,
    warn,
)
from bionet.cli.sweeps import print_sweep
from bionet.errors import RecordingError
from bionet.shell import command_line

if TYPE_CHECKING:
    from bionet.recording import Recording

_SWEEP_TABLES = ("replicates", "cells", "timeline")


@app.command()
def show(recording: options.RecordingPath, json: options.Json = False) -> None:
    """Summarise a recording, finished or not."""
    from bionet.recording import Recording, open_recording
    from bionet.recording.rerun import rerun_command

    recorded = open_recording(recording)
    if not isinstance(recorded, Recording):
        print_sweep(recorded, json)
    elif json:
        print_json(recorded.summary())
    else:
        _print_run(recorded, recorded.summary())
    if not json and recorded.store.in_parts and recorded.status not in ("running", "saved"):
        say(f"Go on with: {command_line(['bionet', 'resume', recorded.path])}")
    if not json and (command := rerun_command(recorded)):
        say(f"Rerun with: {command}")


def _print_run(recorded: "Recording", summary: dict[str, Any]) -> None:
    network = recorded.network
    seed = f"seed {recorded.seed}" + f", replicate {recorded.replicate}" * bool(recorded.replicate)
    say(f"{recorded.path}: {recorded.status}; {seed}, {recorded.engine} engine")
    sheets = [f"{k} {'×'.join(map(str, v['shape']))}" for k, v in recorded.layers.items()]
    say(f"Layers: {_some(sheets)}; {counted(network['weights'], 'weight')}")
    if recorded.status == "saved":
        say(f"Kept: the network after {counted(recorded.epoch, 'epoch')}")
        if "train" in recorded.splits:
            say(f"Last trained on: {recorded.splits['train']['source']}")
        return
    say(
        f"Kept: {counted(summary['recorded_trials'], 'trial')} with the phases "
        f"{_some(recorded.phases)}; the weights of epochs {_some(recorded.weight_epochs)}"
    )
    say()
    if recorded.result:
        print_result(recorded.result, network)
    else:
        say(f"{recorded.epoch:,} of at most {counted(recorded.last_epoch, 'epoch')} done.")
        print_sources(recorded.splits)
        for text in latest_scores(_last_tested(recorded), described_splits(recorded)):
            say(f"  {text}")
        trials, pending = (
            recorded.store.read(f"checkpoint/{x}") for x in ("run_trials", "position")
        )
        phases = (trials.item() - pending.item()) * len(network["phases"])
        say(f"Unsettled phases: {out_of(summary['unsettled'], phases)} in the epochs done.")


def described_splits(recorded: "Recording") -> dict[str, Any]:
    """A recording's splits, each with its kind of `score` and its `baseline`.

    Format 1 lacks both.
    """
    return dict(recorded.store.document("data").get("scoring", recorded.splits))


def _last_tested(recorded: "Recording") -> dict[str, Any]:
    if "epochs/train_rmse" not in recorded.store:
        return {}
    errors = recorded.store.read("epochs/train_rmse")
    rows = (errors == errors).nonzero()[0][-1:]  # an epoch that was not tested has NaN
    found = recorded.table("epochs", rows) if len(rows) else {}
    return {name: values.item() for name, values in found.items()}


def _some(items: list[Any]) -> str:
    return ", ".join(map(str, items if len(items) <= 16 else [*items[:12], "...", *items[-3:]]))


def _choice(name: str, help: str) -> Any:
    return typer.Option(f"--{name}", metavar=name[0].upper(), help=f"{help} Repeatable.")


@app.command()
def export(
    recording: options.RecordingPath,
    table: Annotated[
        str | None,
        typer.Argument(
            metavar="[TABLE]",
            help="epochs (the default), trials, activity, variables, weights, biases, learning, "
            "answers or events. Of a sweep: replicates (the default), cells or timeline.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="By default RECORDING-TABLE.csv. A .wts is for emergent.",
        ),
    ] = None,
    layer: Annotated[list[str] | None, _choice("layer", "Only this layer.")] = None,
    phase: Annotated[list[str] | None, _choice("phase", "Only this phase.")] = None,
    epoch: Annotated[list[str] | None, _choice("epoch", "A number, last or best.")] = None,
    split: Annotated[list[str] | None, _choice("split", "Only this split.")] = None,
    classes: Annotated[list[str] | None, _choice("class", "Only this class.")] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Write a table of a recording as tidy CSV, or its weights for emergent."""
    from bionet.recording import Recording, open_recording
    from bionet.recording.export import write_csv
    from bionet.recording.tidy import tidy
    from bionet.recording.wts import is_wts

    recorded = open_recording(recording)
    epochs = epoch and list(map(options.parse_epoch, epoch))
    given = {"layer": layer, "phase": phase, "epoch": epochs, "split": split, "classes": classes}
    selection = {key: value for key, value in given.items() if value}
    if output is not None and is_wts(output):
        _export_wts(recorded, table, selection, output, overwrite)
        if json:
            print_json({"output": str(output), "table": "weights"})
        else:
            say(f"Wrote the weights to {output}")
        return
    if isinstance(recorded, Recording):
        frames: Any = tidy(recorded, table := table or "epochs", **selection)
    else:
        table = table or _SWEEP_TABLES[0]
        if table not in _SWEEP_TABLES or selection:
            raise RecordingError(f"a sweep's tables are exported whole: {', '.join(_SWEEP_TABLES)}")
        frames = [getattr(recorded, table)]
    path = output or recorded.path.with_name(f"{recorded.path.stem}-{table}.csv")
    if path.resolve() == recorded.path.resolve():
        raise RecordingError(f"{path} is the recording itself. Name another file.")
    options.check_ending(path, "CSV")
    rows = write_csv(frames, path, overwrite)
    if json:
        print_json({"output": str(path), "table": table, "rows": rows})
    else:
        say(f"Wrote {counted(rows, 'row')} to {path}")


def _export_wts(
    recorded: Any, table: str | None, selection: dict[str, Any], path: Path, overwrite: bool
) -> None:
    from bionet.recording import Recording
    from bionet.simulation import Simulation
    from bionet.writing import check_free

    epoch, *others = selection.pop("epoch", [None])
    if not isinstance(recorded, Recording) or table not in (None, "weights") or selection or others:
        raise RecordingError(f"{path} takes all the weights of a single run, at one --epoch")
    check_free(path, overwrite)
    simulation = Simulation.from_recording(recorded, epoch, "compiled")
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        simulation.save(path, overwrite=overwrite)
    for each in caught:
        warn(str(each.message))
