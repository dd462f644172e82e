"""`reproduce`."""

from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from bionet.cli import options
from bionet.cli.options import app
from bionet.cli.output import on_interrupt, print_json, print_table, progress_bar, say, warn
from bionet.cli.sweeps import Cores, Scheduler
from bionet.errors import BionetError, RecordingError
from bionet.shell import command_line


@app.command()
def reproduce(
    study: Annotated[
        str,
        typer.Argument(
            metavar="STUDY",
            help="letters, encoder, rate-map, momentum, features, cbva, digits, course, or a "
            "study file.",
        ),
    ],
    only: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SIMULATION]...", help="Of the course: only these, by name."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A small size, for a first look.")] = False,
    data: options.Data = None,
    seed: options.Seed = None,
    replicates: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Networks in each cell of every sweep.")
    ] = None,
    settings: options.Settings = None,
    scheduler: Scheduler = None,
    cores: Cores = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FOLDER", help="A new one, or a stopped study's."),
    ] = None,
    show: Annotated[
        bool, typer.Option("--print", help="Print the study's file, to copy and change.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Rerun a paper's study, and print its tables beside the published ones."""
    from bionet.experiments.studies.description import read_study, study_path
    from bionet.topology import parse_setting

    if study != "course":
        read_study(study)  # a wrong name or file is refused before Numba is loaded
    elif show:
        raise BionetError("the course has no study file. `bionet convert` copies its networks.")
    if show:
        typer.echo(study_path(study).read_bytes(), nl=False)
        return
    changes = dict(map(parse_setting, settings or ()))

    from bionet.experiments.studies import running

    folder = output or _fresh_folder(Path(study).stem)
    seed = running.study_seed(folder, seed)
    given: dict[str, Any] = {"data": [data], "replicates": [replicates], "set": settings or ()}
    words = [
        w for k, texts in given.items() for text in texts if text for w in (f"--{k}", str(text))
    ]
    words = ["bionet", "reproduce", study, *(only or ()), *["--quick"] * quick, *words]
    words += ["--seed", str(seed)]
    (warn if json else say)(f"{study}: seed {seed}")
    advice = f"Interrupted. Go on with: {command_line([*words, '-o', folder])}"
    counts = "simulations" if study == "course" else "networks"
    try:
        with on_interrupt(lambda: warn(advice)), progress_bar("per cent", 100) as advance:
            advance(0, "preparing")
            summary = running.reproduce(
                study,
                folder,
                only=only or (),
                quick=quick,
                data=data,
                seed=seed,
                replicates=replicates,
                settings=changes,
                scheduler=scheduler,
                cores=cores,
                progress=lambda name, done, total: advance(
                    100 * done // total, f"{name}: {done:,} of {total:,} {counts}"
                ),
                command=command_line(words),
            )
    finally:
        if output is None and not any(folder.iterdir()):
            folder.rmdir()  # a name that was reserved, but never used
    (print_json if json else _print_study)(summary)


def _fresh_folder(stem: str) -> Path:
    """Make a folder with an unused name. Studies that start together get different ones."""
    for number in count(1):
        folder = Path("recordings", f"{stem}-study-{number}")
        try:
            folder.parent.mkdir(exist_ok=True)
            if not folder.exists():
                folder.mkdir()
                break
        except OSError as error:
            if not folder.exists():
                problem = f"cannot make the folder {folder}: {error.strerror}. Name one with -o."
                raise RecordingError(problem) from None
    return folder


def _print_study(summary: dict[str, Any]) -> None:
    say(summary["title"])
    for table in summary["tables"]:
        say()
        say(table["title"])
        print_table(table["header"], table["rows"], table.get("left", 1))
    say()
    for note in summary["notes"]:
        say(f"- {note}")
    say()
    for figure in summary["figures"]:
        say(f"Figure: {Path(summary['folder'], figure['file'])}")
    say(f"Study: {summary['folder']}")
