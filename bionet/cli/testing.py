"""`test`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bionet.cli import options
from bionet.cli.options import app
from bionet.cli.output import (
    counted,
    out_of,
    print_json,
    print_scores,
    print_sources,
    print_table,
    say,
    unsettled_in_tests,
)
from bionet.errors import BionetError

if TYPE_CHECKING:
    from bionet.data import Dataset
    from bionet.simulation import Simulation

SHOWN = 20
"""How many predictions are printed without --json or -o."""


@app.command()
def test(
    recording: options.RecordingPath,
    data: Annotated[
        str | None,
        typer.Option(metavar="D", help="New data, taken whole. By default, the run's own splits."),
    ] = None,
    epoch: Annotated[
        str, typer.Option(metavar="E", help="Whose weights: last, best or a sampled epoch.")
    ] = "last",
    engine: Annotated[str | None, typer.Option(metavar="E", help="By default the run's.")] = None,
    clamp: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LAYER[=V]",
            help="Hold a layer at a number, a list (null is free), {unit: value} or a class, or "
            "with no V at each pattern of the data. The rest settle.",
        ),
    ] = None,
    strength: Annotated[
        list[str] | None, typer.Option(metavar="[LAYER=]S", help="Under 1, clamps are soft.")
    ] = None,
    layer: Annotated[
        list[str] | None, typer.Option(metavar="L", help="With --clamp, report only these layers.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write each prediction, as CSV."),
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Score trained weights, predict where the data have no targets, or settle under clamps."""
    from bionet.measures.splits import describe_data
    from bionet.recording import Recording
    from bionet.simulation import Simulation

    options.check_ending(output, "CSV")
    recorded = Recording(recording)
    simulation = Simulation.from_recording(recorded, options.parse_epoch(epoch), engine)
    if clamp:
        from bionet.cli._clamping import settle_clamped

        asked = settle_clamped(
            simulation, recorded.classes, clamp, strength or (), layer or (), data
        )
        _report_clamped(str(recorded.path), simulation, *asked, output, overwrite, json)
        return
    if strength or layer:
        raise BionetError("--strength and --layer go with --clamp")
    dataset = simulation.own_data() if data is None else simulation.load_data(data, whole=True)
    plan, splits = simulation.plan, dataset.splits
    scorable = all(x.name in split.arrays for x in plan.visible for split in splits.values())
    found: dict[str, Any] = {name: describe_data(split) for name, split in splits.items()}
    if scorable:
        found = simulation.test(dataset, whole=True)
    if output or not scorable:
        if not plan.readouts:
            raise BionetError(
                f"{recorded.path} has no output layer, so there is nothing to predict"
            )
        predictions = _predictions(simulation, dataset)
    if output:
        from bionet.recording.export import write_csv

        write_csv([predictions], output, overwrite)
    if json:
        for name in splits if not scorable and not output else ():
            rows = predictions[predictions["split"] == name].drop(columns="split")
            found[name]["predictions"] = rows.to_dict("records")
        head = {"recording": str(recorded.path), "epoch": simulation.epoch}
        print_json(head | ({"output": str(output)} if output else {}) | found)
        return
    say(f"{recorded.path}: the weights of epoch {simulation.epoch}")
    (print_scores if scorable else print_sources)(found)
    if scorable:
        say(f"\nUnsettled phases: {unsettled_in_tests(found, recorded.network)}.")
    if output:
        say(f"Wrote {counted(len(predictions), 'prediction')} to {output}")
    elif not scorable:
        _print_first(predictions)


def _print_first(table: Any) -> None:
    shown = table.iloc[:SHOWN, :9].round(3)
    print_table(list(shown), shown.astype(str).to_numpy().tolist())
    if shown.shape != table.shape:
        say("These are the first rows and columns. -o FILE or --json gives them all.")


def _report_clamped(
    path: str,
    simulation: "Simulation",
    rows: list[dict[str, Any]],
    notes: list[str],
    output: Path | None,
    overwrite: bool,
    json: bool,
) -> None:
    import numpy as np

    from bionet.cli._clamping import as_table
    from bionet.recording.export import write_csv

    if output:
        write_csv([as_table(simulation, rows)], output, overwrite)
    unsettled = sum(not row["settled"] for row in rows)
    if json:
        head = {"recording": path, "epoch": simulation.epoch, "unsettled": unsettled}
        print_json(head | {"notes": notes} | ({"output": output} if output else {"states": rows}))
        return
    say(f"{path}: the weights of epoch {simulation.epoch}")
    if output:
        say(f"Wrote {counted(len(rows), 'state')} to {output}")
    elif len(rows) > 1:
        _print_first(as_table(simulation, rows))
    else:
        for name, values in rows[0]["activity"].items():
            say(f"{name}:")
            for line in np.array2string(
                np.asarray(values), precision=3, suppress_small=True
            ).splitlines():
                say(f"  {line}")
    say(f"Unsettled phases: {out_of(unsettled, len(rows))}.")
    for note in notes:
        say(f"Note: {note}.")


def _predictions(simulation: "Simulation", dataset: "Dataset") -> Any:
    """A row for each pattern: its labels, each output's winning class, and each unit's answer."""
    import numpy as np
    import pandas as pd

    layers, frames = simulation.plan.readouts[0].layers, []
    for name, split in dataset.splits.items():
        columns: dict[str, Any] = {"split": name, "pattern": np.arange(len(split))}
        columns |= {f"label_{k}" if k in columns else k: v for k, v in split.labels.items()}
        answers = simulation.predict(split, layers=[layer.name for layer in layers])
        for layer in layers:
            answer = answers[layer.name].reshape(len(split), -1)
            if classes := dataset.classes.get(layer.name):
                columns[f"{layer.name} (winner)"] = np.array(classes)[answer.argmax(axis=1)]
            for unit, values in zip(classes or range(layer.size), answer.T, strict=True):
                columns[f"{layer.name}[{unit}]"] = values
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)
