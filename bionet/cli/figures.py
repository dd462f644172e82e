"""`report` and `draw`."""

from pathlib import Path
from typing import Annotated

import typer

from bionet.cli import options
from bionet.cli.options import app
from bionet.cli.output import print_json, say, size_of


@app.command()
def report(
    recordings: Annotated[
        list[Path],
        typer.Argument(metavar="RECORDING...", help="A run, several runs, a sweep or a study."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="By default RECORDING.html."),
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="D", help="The same data, if they have moved.")
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Write one self-contained HTML page of results and analyses."""
    from bionet import analysis

    path = output or _beside(recordings)
    _announce(analysis.report(recordings, path, data=data, overwrite=overwrite), json)


def _beside(recordings: list[Path]) -> Path:
    first = recordings[0].expanduser()
    if first.is_dir() and first.suffix != ".parts":
        return first / "report.html"
    stem = Path(first.name.removesuffix(".parts")).stem
    return first.parent / f"{stem}{'-compared' * (len(recordings) > 1)}.html"


@app.command()
def draw(
    topology: Annotated[
        str, typer.Argument(metavar="TOPOLOGY", help="A graph file, a bundled name or a recording.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="A .png, .svg or .pdf; by default TOPOLOGY.png."
        ),
    ] = None,
    settings: options.Settings = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Draw a network's sheets to scale, with their pools, windows and feedback."""
    graph = options.load_graph(topology, settings)

    from bionet.analysis import files, plot_network

    path = files.check_target(output or f"{Path(topology).stem}.png", files.PICTURES, overwrite)
    files.write(path, files.rendered(plot_network(graph), path.suffix), overwrite)
    _announce(path, json)


def _announce(path: Path, json: bool) -> None:
    size = path.stat().st_size
    if json:
        print_json({"output": str(path), "bytes": size})
    else:
        say(f"Wrote {path} ({size_of(size)})")
