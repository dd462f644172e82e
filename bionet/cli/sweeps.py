"""`sweep`."""

import shlex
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
    percent,
    print_json,
    print_sources,
    print_table,
    progress_bar,
    say,
    warn,
)
from bionet.errors import BionetError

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
    graph, grid = options.load_graph(topology, settings), dict(map(parse_variation, vary or ()))
    if len(grid) < len(vary or ()):
        raise BionetError("--vary names a setting twice. List its values once, with commas.")
    cells = [_parse_cell(text) for text in cell] if cell else None
    make_cells(cells, grid, replicates)  # what is too large is refused before Numba is loaded
    epochs = parse_variation(f"timeline={timeline}")[1] if timeline else ()

    from bionet.experiments.sweeps import sweep as run_sweep
    from bionet.simulation import choose_seed

    seed = choose_seed(seed)
    given: dict[str, Any] = {"set": settings, "vary": vary, "cell": cell}
    given |= {"timeline": [timeline], "data": [data], "test-data": [test_data]}
    words = [
        w for k, texts in given.items() for text in texts or () if text for w in (f"--{k}", text)
    ]
    command = [
        "bionet",
        "sweep",
        topology,
        "--replicates",
        str(replicates),
        *words,
        "--seed",
        str(seed),
    ]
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
            origin={"topology": topology, "command": shlex.join(command)},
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
    others = [name for name in summary["splits"] if name != "train"]
    header = ["cell", *keys, "solved", "95 % (Wilson)", "median epochs", "mean epochs", "failed"]
    header += ["diverged", "unsettled", *(f"{name} accuracy" for name in ("train", *others))]
    say()
    rows = [_row(number, cell, keys, ["train", *others]) for number, cell in enumerate(cells)]
    print_table(header, rows, left=1 + len(keys))
    say("Epochs are those of the networks that succeeded. The failures would have needed more.")
    if 1 < len(cells) <= 12 and networks:
        _print_differences(result, ["success", "epochs", *(f"{x}_accuracy" for x in others)])
    say(f"Recording: {result.path}")


def _row(number: int, cell: dict[str, Any], keys: list[str], splits: list[str]) -> list[object]:
    low, high = (100 * end for end in cell["interval"])
    epochs = [cell[f"{kind}_epochs"] for kind in ("median", "mean")]
    return [
        number,
        *(cell["settings"].get(key, "") for key in keys),
        percent(cell["success_rate"] if cell["replicates"] else None),
        f"{low:.2f} to {high:.2f}",
        *("-" if value is None else f"{value:,.1f}" for value in epochs),
        *(f"{cell[key]:,}" for key in ("failures", "diverged", "unsettled")),
        *(percent(cell.get(split, {}).get("accuracy")) for split in splits),
    ]


def _print_differences(result: "SweepRecording", measures: list[str]) -> None:
    rows = []
    for measure in (name for name in measures if name in result.measures()):
        scale, unit = (1, "failures at the cap") if measure == "epochs" else (100, "points")
        for cell, row in result.compare(measure).iterrows():
            found, low, high = (scale * row[key] for key in ("difference", "low", "high"))
            interval = f"{low:+.2f} to {high:+.2f}"
            rows.append([f"{measure} ({unit})", cell, f"{found:+.2f}", interval, row["interval"]])
    say()
    print_table(["paired difference from cell 0", "cell", "mean", "95 %", "interval"], rows)
    say()
