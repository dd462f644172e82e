"""Where each setting of a graph came from, so that an error can point at it."""

from dataclasses import dataclass, field

import networkx as nx

from bionet.errors import TopologyError

Key = tuple[str | int, ...]
"""A place in a graph: ("nodes", name, ...), ("edges", source, target, ...) or (section, ...)."""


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


def _describe(key: Key) -> list[str]:
    match key:
        case ("nodes", name, *rest):
            owner = f"node {name}"
        case ("edges", source, target, *rest):
            owner = f"edge {source} -> {target}"
        case _:
            owner, rest = "", list(key)
    return [owner, ".".join(map(str, rest))]


def origin_of(graph: nx.DiGraph) -> Origin:
    """A graph that was read from a file carries its origin as the attribute `origin`."""
    return getattr(graph, "origin", Origin())
