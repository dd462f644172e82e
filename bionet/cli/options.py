"""The application, and the arguments and options that its commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bionet.errors import BionetError, RecordingError

if TYPE_CHECKING:
    import networkx as nx

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help starts faster, and leaves [brackets] alone
    pretty_exceptions_enable=False,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "terminal_width": 100,
    },
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"bionet {version('bionet')}")
        raise typer.Exit


@app.callback()
def _bionet(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Simulate biologically framed, bidirectional neural networks. Try: bionet run encoder"""


def _option(*names: str, value: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=value, help=help, **more)


Topology = Annotated[
    str, typer.Argument(metavar="TOPOLOGY", help="A graph file, or a name from `bionet list`.")
]
RecordingPath = Annotated[
    Path, typer.Argument(metavar="RECORDING", help="An HDF5 recording, finished or not.")
]
Data = Annotated[str | None, _option("--data", value="D", help="A file, folder or built-in name.")]
TestData = Annotated[str | None, _option("--test-data", value="D", help="Replaces the test split.")]
Engine = Annotated[str, _option("--engine", value="E", help="brian2 or compiled.")]
Seed = Annotated[int | None, _option("--seed", value="N", help="Drawn and printed if not given.")]
Settings = Annotated[
    list[str] | None,
    _option("--set", value="K=V", help="Change a setting, such as training.epochs=5. Repeatable."),
]
Output = Annotated[Path | None, _option("-o", "--output", value="FILE", help="The file to write.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result alone, as JSON.")]


def load_graph(
    topology: str, settings: Sequence[str] | None = None, sweeps: bool = False
) -> "nx.DiGraph":
    """The topology, with each `--set` applied.

    A run's recording stands for the graph that it ran. With `sweeps`, so does a sweep's.
    """
    from bionet.topology import parse_setting, read_topology, with_settings

    if Path(topology).suffix in (".h5", ".hdf5", ".parts"):
        from bionet.recording import Recording, open_recording

        with (open_recording if sweeps else Recording)(topology) as recorded:
            graph = recorded.graph if isinstance(recorded, Recording) else recorded.graph()
    else:
        graph = read_topology(topology)
    return with_settings(graph, dict(map(parse_setting, settings))) if settings else graph


def with_course_folder(
    topology: str, settings: list[str] | None, data: str | None
) -> tuple[list[str] | None, str | None]:
    """`--set` and `--data`. For the course's networks, a folder is a copy of the course's files."""
    if data is None or not (folder := Path(data).expanduser().absolute()).is_dir():
        return settings, data
    from bionet.topology import bundled_topologies
    from bionet.topology.course import course_path
    from bionet.topology.data_paths import named_data

    named = named_data(load_graph(topology, settings, sweeps=True).graph)
    is_bundled = topology.startswith("course/") and topology in bundled_topologies()
    if not is_bundled and not any(course_path(holder[str(key[-1])]) for holder, key in named):
        return settings, data
    quoted = str(folder).replace("'", "''")
    return [*(settings or ()), f"data.course_folder='{quoted}'"], None


def parse_epoch(text: str) -> Any:
    """A number, `last` or `best`."""
    if text not in ("last", "best") and not text.isdecimal():
        raise BionetError(f"--epoch is a number, last or best, not {text!r}")
    return int(text) if text.isdecimal() else text


_ENDINGS = {
    "HDF5": (".h5", ".hdf5"),
    "CSV": (".csv", ".txt"),
    "other": (
        *(".tsv", ".xls", ".xlsx", ".ods", ".npy", ".npz", ".mat", ".parquet", ".py", ".wts"),
        *(".yaml", ".yml", ".json", ".graphml", ".gml", ".html", ".png", ".svg", ".pdf"),
    ),
}


def check_ending(output: Path | None, kind: Literal["HDF5", "CSV"]) -> None:
    """Refuse a name that promises another format, as an input's would if given by mistake."""
    others = (end for other, ends in _ENDINGS.items() if other != kind for end in ends)
    if output is not None and output.suffix.lower() in others:
        raise BionetError(
            f"{output}: this command writes {kind}, so end the name in {_ENDINGS[kind][0]}."
            + " `bionet export` then makes tables of it." * (kind == "HDF5")
        )


def fresh_recording(topology: str, folder: Path = Path("recordings")) -> Path:
    """A name that no run has, such as `recordings/encoder-3.h5`.

    Its folder of parts is made at once, so that runs that start together get different names.
    """
    from bionet.recording.store import parts_folder

    stem, number = Path(topology).stem, 0
    while True:
        path = folder / f"{stem}-{(number := number + 1)}.h5"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            problem = f"cannot make the folder {folder}: {error.strerror}. Name a file with -o."
            raise RecordingError(problem) from None
        try:
            parts_folder(path).mkdir()
        except FileExistsError:
            continue
        except OSError:
            return path  # writing it will say what is wrong
        if not path.exists():
            return path
        parts_folder(path).rmdir()
