"""Paths to data and weights: relative to the file in a graph file, and absolute everywhere else."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bionet.topology.course import course_path
from bionet.topology.data_schema import BUILT_IN_DATA
from bionet.topology.origin import Key, Origin


def is_built_in(source: object) -> bool:
    """Whether this is the name of built-in data or of one of the course's files, and no path."""
    return source in BUILT_IN_DATA or course_path(source) is not None


def absolute_source(source: str | os.PathLike[str]) -> str:
    """A built-in name as it is, or a path that holds in any working folder."""
    return str(source if is_built_in(source) else Path(source).expanduser().absolute())


def relative_source(source: str, folder: Path) -> str:
    """The name of these data as written in a graph file in this folder."""
    if is_built_in(source):
        return source
    path = Path(absolute_source(source))
    # On Windows, no relative path leads to another drive.
    text = Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
    return f"./{text}" if is_built_in(text) or text[0] == "~" else text


def named_data(settings: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Key]]:
    """Each mapping that names data or weights, with the place of that name."""
    places: list[tuple[Any, Key]] = [(settings, ("weights",))]
    places += [(settings.get("data"), ("data", key)) for key in ("source", "course_folder")]
    for number, event in enumerate(settings.get("events") or ()):
        places += [(event, ("events", number, action)) for action in ("data", "test")]
        places.append((event.get("test"), ("events", number, "test", "data")))
    for holder, key in places:
        if isinstance(holder, dict) and (name := holder.get(key[-1])) and isinstance(name, str):
            yield holder, key


def locate_data(settings: dict[str, Any], folder: Path, origin: Origin) -> None:
    """Make absolute the paths in a graph that was read from this folder."""
    for holder, key in named_data(settings):
        if not is_built_in(source := holder[str(key[-1])]):
            holder[str(key[-1])] = os.path.normpath(folder / os.path.expanduser(source))  # noqa: PTH111
        elif (folder / source).exists():
            raise origin.error(
                key,
                f"{source} is both built-in data and a path beside this file. Write ./{source} for "
                "the path, or rename it to get the built-in data.",
            )


def relate_data(settings: dict[str, Any], folder: Path) -> None:
    """Make relative the paths in a graph that is to be written to this folder."""
    for holder, key in named_data(settings):
        holder[str(key[-1])] = relative_source(holder[str(key[-1])], folder)
