"""Read and write graph files."""

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType

import networkx as nx

from bionet.errors import TopologyError, suggest
from bionet.topology.data_paths import locate_data, relate_data
from bionet.topology.limits import MAX_BYTES, TOO_DEEP
from bionet.topology.node_link import assemble, to_node_link
from bionet.topology.validation import validate
from bionet.writing import whole_file

FORMATS = {
    ".yaml": "yaml_file",
    ".yml": "yaml_file",
    ".json": "json_file",
    ".graphml": "graphml",
    ".gml": "gml",
}


def bundled_topologies() -> dict[str, Path]:
    """The graph files that ship with bionet, by the names that run them."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "topologies"
    if not folder.is_dir():
        folder = package.parent / "topologies"
    general = sorted((path.stem, path) for path in folder.glob("*.yaml"))
    course = sorted((f"course/{path.stem}", path) for path in folder.glob("course/*.yaml"))
    return dict(general + course)


def read_topology(source: str | os.PathLike[str]) -> nx.DiGraph:
    """Read a graph file, or a bundled topology by its name, and check each of its settings.

    Parameters
    ----------
    source
        A name from `bionet list`, or a path that ends in .yaml, .json, .graphml or .gml.

    Returns
    -------
    networkx.DiGraph
        A plain graph, or a `Graph` if the file is undirected. If several edges join one pair of
        layers, it is a multigraph whose keys are their names, or 0. Paths to data are absolute.

    Examples
    --------
    >>> graph = bionet.read_topology("encoder")
    """
    bundled = bundled_topologies()
    path = bundled.get(str(source), Path(source).expanduser())
    file = path.name if str(source) in bundled else str(source)
    try:
        if not path.is_file():
            problem = "this is a folder" if path.is_dir() else "there is no such file"
            in_course = path.parent.name == "course" or f"course/{path.stem}" in bundled
            name = f"course/{path.stem}" if in_course else path.stem
            advice = "`bionet list` shows them." if path.suffix else suggest(name, bundled)
            for similar in (
                x for suffix in FORMATS if path.name and (x := path.with_suffix(suffix)).is_file()
            ):
                advice = f"Did you mean {str(similar)!r}?"
            raise TopologyError(
                f"{file}: {problem}, and no bundled topology has the name. {advice}"
            )
        if (size := path.stat().st_size) > MAX_BYTES:
            limit = f"the limit for a graph file is {MAX_BYTES / 1e6:.0f} MB"
            raise TopologyError(f"{file}: it is {size / 1e6:,.0f} MB, and {limit}")
        if size == 0:
            raise TopologyError(f"{file}: the file is empty")
        graph = assemble(*_format(path).read(path.read_bytes(), file))
    except OSError as failure:
        raise TopologyError(f"{file}: cannot read it: {failure.strerror}") from None
    except RecursionError:
        raise TopologyError(f"{file}: {TOO_DEEP}") from None
    validate(graph)
    locate_data(graph.graph, path.resolve().parent, graph.origin)
    return graph


def write_topology(
    graph: nx.DiGraph, path: str | os.PathLike[str], overwrite: bool = False
) -> None:
    """Check a graph and save it, in the format that the suffix names.

    Parameters
    ----------
    graph
        The topology. Node names become text, and paths to data become relative to the file.
    path
        Its suffix is .yaml, .json, .graphml or .gml. The file appears whole or not at all.
    overwrite
        Replace the file if it exists.

    Examples
    --------
    >>> bionet.write_topology(graph, "network.graphml")
    """
    target = Path(path).expanduser().resolve()
    writer = _format(Path(path))
    validate(graph)
    if "" in graph:
        raise TopologyError(f"{path}: a node's name is empty. Give it one.")
    document = to_node_link(graph)
    relate_data(document["graph"], target.parent)
    with whole_file(target, overwrite, TopologyError) as temporary:
        temporary.write_text(writer.write(document), encoding="utf-8")


def _format(path: Path) -> ModuleType:
    if (name := FORMATS.get(path.suffix.lower())) is None:
        raise TopologyError(f"{path}: a graph file's name ends in one of {', '.join(FORMATS)}")
    return import_module(f"bionet.topology.formats.{name}")
