"""`sweep`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bionet.cli import options
from bionet.cli.options import app
from bionet.cli.output import (
    counted,
    interruptible,
    out_of,
    percent,
    print_json,
    print_sources,
    print_table,
    progress_bar,
    say,
    warn,
)
from bionet.errors import BionetError
from bionet.measures.score_names import TITLES, score_text

if TYPE_CHECKING:
    from bionet.recording.sweep import SweepRecording

Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
]
Cores = Annotated[
    int | None, typer.Option("--cores", metavar="N", min=1, help="By default, all of them.")
]


@app.command()
def sweep(
    topology: options.Topology,
    replicates: Annotated[
        int, typer.Option(metavar="N", min=1, help="Networks in each cell.")
    ] = 100,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="K=V1,V2", help="Or K=log:A:B:N, or lin. Several make a grid."),
    ] = None,
    cell: Annotated[
        list[str] | None,
        typer.Option(metavar="'K=V K=V'", help="A cell of settings that go together. Repeatable."),
    ] = None,
    timeline: Annotated[
        str | None,
        typer.Option(metavar="E1,E2", help="Also measure at these epochs, or log:A:B:N."),
    ] = None,
    data: options.Data = None,
    test_data: options.TestData = None,
    engine: Annotated[str, typer.Option(metavar="E", help="Sweeps are compiled.")] = "compiled",
    seed: options.Seed = None,
    settings: options.Settings = None,
    scheduler: Scheduler = None,
    cores: Cores = None,
    runs: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also record every replicate in full.")
    ] = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train many networks under each of some settings, and compare them."""
    from bionet.experiments.design import make_cells, parse_variation

    if engine != "compiled":
        raise BionetError(
            f"sweeps run on the compiled engine. `bionet run --engine {engine} --replicate K` runs "
            "one of their networks on another."
        )
    options.check_ending(output, "HDF5")
    settings, data = options.with_course_folder(topology, settings, data)
    graph = options.load_graph(topology, settings, sweeps=True)
    grid = dict(map(parse_variation, vary or ()))
    if len(grid) < len(vary or ()):
        raise BionetError("--vary names a setting twice. List its values once, with commas.")
    cells = [_parse_cell(text) for text in cell] if cell else None
    make_cells(cells, grid, replicates)  # what is too large is refused before Numba is loaded
    epochs = parse_variation(f"timeline={timeline}")[1] if timeline else ()

    from bionet.experiments.sweeps import sweep as run_sweep
    from bionet.recording.rerun import command_origin
    from bionet.recording.sources import Sources
    from bionet.simulation import choose_seed

    seed = choose_seed(seed)
    given: dict[str, Any] = {"--replicates": [replicates], "--set": settings, "--vary": vary}
    given |= {"--cell": cell, "--timeline": timeline and [timeline], "--seed": [seed]}
    origin = command_origin("sweep", topology, Sources(data, test_data), given)
    (warn if json else say)(f"{topology}: seed {seed}")
    path = output or options.fresh_recording(f"{Path(topology).stem}-sweep")
    with interruptible(path), network_bar() as progress:
        result = run_sweep(
            graph,
            replicates,
            grid,
            cells=cells,
            data=data,
            test_data=test_data,
            seed=seed,
            timeline=[round(e) if isinstance(e, float) else e for e in epochs],
            record=path,
            runs=runs,
            overwrite=overwrite,
            scheduler=scheduler,
            cores=cores,
            progress=progress,
            origin=origin,
        )
    print_sweep(result, json)


def _parse_cell(text: str) -> dict[str, Any]:
    import re

    from bionet.topology import parse_setting

    return dict(map(parse_setting, re.split(r"[\s,;]+(?=[^\s,;=]+=)", text.strip())))


@contextmanager
def network_bar() -> Iterator[Callable[[int, int], None]]:
    with progress_bar("per cent", 100) as advance:
        advance(0, "preparing")
        yield lambda done, total: advance(100 * done // total, f"{done:,} of {total:,} networks")


def print_sweep(result: "SweepRecording", json: bool) -> None:
    """What `sweep`, `resume` and `show` say of a sweep."""
    summary = result.summary()
    if json:
        print_json(summary)
        return
    cells = summary["cells"]
    networks = sum(cell["replicates"] for cell in cells)
    say(
        f"{counted(networks, 'network')} in {counted(len(cells), 'cell')}, {result.status} "
        f"({counted(summary['trials'], 'trial')}, {summary['train_seconds']:.2f} s)."
    )
    print_sources(summary["splits"])
    keys = list(dict.fromkeys(key for cell in cells for key in cell["settings"]))
    scores = result.suited_scores()
    header = ["cell", *keys, "solved", "95 % (Wilson)", "median epochs", "mean epochs", "failed"]
    header += ["diverged", "unsettled phases"]
    say()
    rows = [_row(number, cell, keys) for number, cell in enumerate(cells)]
    print_table(header, rows, left=1 + len(keys))
    say("Epochs are those of the networks that succeeded. The failures would have needed more.")
    if scores:
        _print_scores(cells, keys, scores)
    if 1 < len(cells) <= 12 and networks:
        held_out = [f"{name}_{measure}" for name, measure in scores if name != "train"]
        _print_differences(result, ["success", "epochs", *held_out])
    say(f"Recording: {result.path}")


def _row(number: int, cell: dict[str, Any], keys: list[str]) -> list[object]:
    low, high = (100 * end for end in cell["interval"])
    epochs = [cell[f"{kind}_epochs"] for kind in ("median", "mean")]
    return [
        number,
        *(cell["settings"].get(key, "") for key in keys),
        percent(cell["success_rate"] if cell["replicates"] else None),
        f"{low:.2f} to {high:.2f}",
        *("-" if value is None else f"{value:,.1f}" for value in epochs),
        *(f"{cell[key]:,}" for key in ("failures", "diverged")),
        _unsettled(cell),
    ]


def _print_scores(
    cells: list[dict[str, Any]], keys: list[str], scores: list[tuple[str, str]]
) -> None:
    header = ["cell", *keys]
    rows = [[n, *(cell["settings"].get(key, "") for key in keys)] for n, cell in enumerate(cells)]
    for name, measure in scores:
        splits = [cell.get(name, {}) for cell in cells]
        columns = {f"{name} {TITLES[measure]}": splits}
        if measure != "r2" and any("baseline" in split for split in splits):
            columns["constant output"] = [split.get("baseline", {}) for split in splits]
        for title, column in columns.items():
            header.append(title)
            for row, found in zip(rows, column, strict=True):
                row.append(score_text(measure, found.get(measure)))
    say()
    print_table(header, rows, left=1 + len(keys))


def _unsettled(cell: dict[str, Any]) -> str:
    if cell["phases"] is None:
        return f"{cell['unsettled']:,} in {counted(cell['trials'], 'trial')}"
    return out_of(cell["unsettled"], cell["phases"])


def _print_differences(result: "SweepRecording", measures: list[str]) -> None:
    rows = []
    for measure in (name for name in measures if name in result.measures()):
        is_share = measure.endswith(("success", "accuracy"))
        unit = " (points)" if is_share else " (failures at the cap)" * (measure == "epochs")
        scale, form = 100 if is_share else 1, "+.2f" if unit else "+.3g"
        for cell, row in result.compare(measure).iterrows():
            found, low, high = (format(scale * row[x], form) for x in ("difference", "low", "high"))
            rows.append([measure + unit, cell, found, f"{low} to {high}", row["interval"]])
    say()
    print_table(["paired difference from cell 0", "cell", "mean", "95 %", "interval"], rows)
    say()
