"""Where each setting of a graph came from, so that an error can point at it."""

from dataclasses import dataclass, field

import networkx as nx

from bionet.errors import TopologyError, title_of

Key = tuple[str | int, ...]
"""A place in a graph: ("nodes", name, ...), ("edges", source, target, ...) or (section, ...).

An edge that has a name has it after its target, as an `EdgeName`.
"""


class EdgeName(str):
    """Marks an edge's name among the keys that follow it."""


@dataclass(frozen=True)
class Origin:
    file: str | None = None
    lines: dict[Key, int] = field(default_factory=dict)
    overrides: frozenset[Key] = frozenset()
    """The settings that were changed after the file was read."""

    def error(self, key: Key, problem: str) -> TopologyError:
        """An error that reads `file:line: edge a -> b: key: problem`."""
        prefixes = [key[:length] for length in range(len(key), 0, -1)]
        line = next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), None)
        if line is not None and self.overrides.isdisjoint(prefixes):
            place = f"{self.file}:{line}"
        else:
            place = self.file or ""
        return TopologyError(": ".join(filter(None, [place, *_describe(key), problem])))


def split_key(key: Key) -> tuple[Key, Key]:
    """The part that names a node or an edge, which may be empty, and the rest."""
    match key:
        case ("edges", _, _, EdgeName(), *_):
            length = 4
        case ("edges", _, _, *_):
            length = 3
        case ("nodes", _, *_):
            length = 2
        case _:
            length = 0
    return key[:length], key[length:]


def _describe(key: Key) -> list[str]:
    owner, rest = split_key(key)
    title = f"{str(owner[0])[:4]} {title_of(owner[1:])}" if owner else ""
    return [title, ".".join(map(str, rest))]


def origin_of(graph: nx.DiGraph) -> Origin:
    """A graph that was read from a file carries its origin as the attribute `origin`."""
    return getattr(graph, "origin", Origin())
