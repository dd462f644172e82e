"""Change a graph's settings by their dotted names, as `--set` and `--vary` do."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, get_args, get_origin

import networkx as nx
from pydantic import TypeAdapter, ValidationError

from bionet.errors import TopologyError, choose_edge, suggest, title_of
from bionet.model.base.layers import UnitModel
from bionet.model.protocols import PROTOCOLS
from bionet.model.units import UNITS
from bionet.topology.connect_schema import PATTERNS
from bionet.topology.edges import Ends, keyed_edges, named_edges, with_name
from bionet.topology.model_schema import Chosen, InhibitionSettings, RuleSettings
from bionet.topology.native import is_of_units, native
from bionet.topology.origin import Key, Origin, origin_of, split_key
from bionet.topology.schema import Edge, Experiment, Node
from bionet.topology.section import Section
from bionet.topology.validation import plain, validate
from bionet.topology.yaml_text import load_yaml

_ALTERNATIVES = {
    "inhibition": [{"k"}, {"fraction"}],
    "init": [{"sigma", "mean"}, {"low", "high"}, {"value"}],
    "connect": [{pattern, *keys} for pattern, keys in PATTERNS.items()],
    "stop": [{"when"}, {"measure", "split", "value", "patience"}],
}
"""Groups of keys that exclude each other. Setting a key of one group removes the others."""


def parse_setting(text: str) -> tuple[str, Any]:
    """Split `learning.rate=0.1` into its key and its value, which is written as in YAML."""
    key, _, value = (part.strip() for part in text.partition("="))
    if not key or not value:
        raise TopologyError(f"expected KEY=VALUE, such as learning.rate=0.1, not {text!r}")
    return key, load_yaml(value, key)[0]


def with_settings(graph: nx.DiGraph, settings: Mapping[str, Any]) -> nx.DiGraph:
    """A copy of the graph with some settings changed.

    Keys read `learning.rate`, `nodes.v1.inhibition.k`, `edges.input.v1.hebb` or, for an edge with a
    name, `edges.v1.v1.inhibition.gain`. Setting one key of a mapping keeps its other keys, also
    where they were inherited. None removes a key.

    Examples
    --------
    >>> bionet.with_settings(graph, {"learning.rate": 0.1, "nodes.hidden.shape": 3})
    """
    graph, changed = native(graph), graph.__class__()
    changed.graph.update(plain(graph.graph))
    changed.add_nodes_from((node, plain(given)) for node, given in graph.nodes(data=True))
    changed.add_edges_from((*ends, plain(given)) for *ends, given in keyed_edges(graph))
    changes = [(*_locate(changed, name), plain(value)) for name, value in settings.items()]
    keys = {key for owner, path, _, value in changes for key in _keys((*owner, *path), value)}
    origin = origin_of(graph)
    changed.origin = origin = replace(origin, overrides=origin.overrides | keys)
    # The graph's own settings go first, since nodes and edges inherit from them.
    for owner, path, given, value in sorted(changes, key=lambda change: len(change[0])):
        section = (Node if owner[0] == "nodes" else Edge) if owner else Experiment
        inherited = changed.graph.get(f"{section.__name__.lower()}_defaults") or {}
        if len(path) > 1 and given.get(path[0]) is None and path[0] in inherited:
            given[path[0]] = plain(inherited[path[0]])
        unasked = None if value is None else _kind_in_use(changed, given, path)
        _Change(value, keys, origin, unasked).apply(given, section, owner, path)
        if len(path) > 1 and given.get(path[0]) == {} and path[0] not in inherited:
            del given[path[0]]
    validate(changed)
    return changed


def _kind_in_use(graph: nx.DiGraph, given: Mapping[str, Any], path: list[str]) -> Any:
    """If the path ends in a parameter of a rule or of inhibition, the one that applies unasked."""
    node_defaults, learning = (graph.graph.get(x) for x in ("node_defaults", "learning"))
    usual_unit = node_defaults.get("unit") if isinstance(node_defaults, dict) else None
    learning = learning if isinstance(learning, dict) else {}

    def unit_of(node: Mapping[str, Any]) -> UnitModel | None:
        return UNITS.get(str(node.get("unit") or usual_unit))

    match path[-2:]:
        case ["inhibition", name] if name in InhibitionSettings.PARAMETERS:
            return unit.inhibition if (unit := unit_of(given)) else None
        case ["rule", name] if name in RuleSettings.PARAMETERS:
            suited = (x.protocol for x in map(unit_of, graph.nodes.values()) if x and x.protocol)
            protocol = PROTOCOLS.get(str(learning.get("protocol") or next(suited, None)))
            return plain(learning.get("rule")) or (protocol.rule if protocol else None)
    return None


def _keys(key: Key, value: Any) -> Iterator[Key]:
    yield key
    for name, item in value.items() if isinstance(value, dict) else ():
        yield from _keys((*key, name), item)


def _locate(graph: nx.DiGraph, name: str) -> tuple[Key, list[str], dict[str, Any]]:
    """Split a dotted name into its owner's key, the remaining path and the owner's attributes."""
    part, _, rest = name.partition(".")
    if part not in ("nodes", "edges"):
        if part not in Experiment.model_fields:
            homes = [
                f"{key}.{name}"
                for key, field in Experiment.model_fields.items()
                if (section := _contents(field.annotation)[0]) and part in section.model_fields
            ]
            advice = suggest(part, [*Experiment.model_fields, "nodes", "edges"])
            advice = f"Did you mean {' or '.join(homes)}?" if homes else advice
            raise TopologyError(f"{name}: unknown key. {advice}")
        return (), name.split("."), graph.graph
    owners: list[tuple[str, Ends, dict[str, Any]]]
    if part == "nodes":
        owners = [(str(node), (str(node),), given) for node, given in graph.nodes.items()]
    else:
        owners = list(_edges(graph))
    found = [
        ((part, *ends), rest.removeprefix(f"{prefix}.").split("."), given)
        for prefix, ends, given in owners
        if rest.startswith(f"{prefix}.")
    ]
    # Names may hold dots, so more than one can fit.
    known = (Node if part == "nodes" else Edge).model_fields
    fitting = [each for each in found if each[1][0] in known]
    listed = [prefix for prefix, _, _ in owners]
    if rest in listed and not fitting:
        raise TopologyError(f"{name}: name one of its keys, as in {name}.rate")
    if not fitting and not any(len(owner) > 3 for owner, _, _ in found):
        _check_edge_name(name, rest, [ends for _, ends, _ in owners])
    fitting = fitting or sorted(found, key=lambda each: len(each[0]))[-1:]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        names = " or ".join(title_of(owner[1:]) for owner, _, _ in fitting)
        raise TopologyError(f"{name}: this could mean {names}. Rename a node.")
    guess = ".".join(rest.split(".")[: 1 if part == "nodes" else 2])
    raise TopologyError(f"{name}: there is no {part[:-1]} {guess}. {suggest(guess, listed)}")


def _edges(graph: nx.Graph) -> Iterator[tuple[str, Ends, dict[str, Any]]]:
    """Each way to call each edge. An edge that is alone between its ends needs no name."""
    listed, origin = list(named_edges(graph)), origin_of(graph)
    of_units = is_of_units(graph.graph, graph.nodes.values(), [given for *_, given in listed])
    for u, v, name, given in listed:
        for a, b in [(u, v)] if graph.is_directed() or u == v else [(u, v), (v, u)]:
            ends = with_name((str(a), str(b)), None if of_units else name, origin)
            yield ".".join(ends), ends, given
            if ends[2:] and graph.number_of_edges(a, b) == 1:
                yield ".".join(ends[:2]), ends, given


def _check_edge_name(setting: str, rest: str, edges: list[Ends]) -> None:
    """Between ends that have named edges, say what is wrong with a setting that means none."""
    for pair in (ends[:2] for ends in edges if ends[2:]):
        if rest.startswith(prefix := ".".join(pair) + "."):
            word, _, more = rest.removeprefix(prefix).partition(".")
            names = [(*ends, None)[2] for ends in edges if ends[:2] == pair]
            try:
                is_name = more and word not in Edge.model_fields
                choose_edge(word if is_name else None, names, pair, TopologyError)
            except TopologyError as error:
                raise TopologyError(f"{setting}: {error}") from None


class _Change:
    def __init__(self, value: Any, changed: set[Key], origin: Origin, unasked: Any) -> None:
        self.value, self.changed, self.origin = value, changed, origin
        self.unasked = unasked
        """What stands for the mapping that takes the value, if the graph does not give it."""

    def apply(self, given: Any, annotation: Any, key: Key, path: list[str]) -> None:
        """Set the value at `path` within `given`, which lies at `key` and has this type."""
        step: Any = path[0]
        if isinstance(given, list):
            if step not in map(str, range(len(given))):
                problem = f"this is a list of {len(given)}, numbered from 0, with no entry {step}"
                raise self.origin.error(key, problem)
            step = int(step)
        here, (section, entries) = (*key, step), _contents(annotation)
        if section and isinstance(given, dict):
            if step not in section.model_fields:
                raise self.origin.error(here, f"unknown key. {suggest(step, section.model_fields)}")
            entries = section.model_fields[step].rebuild_annotation()
        present = isinstance(given, list) or step in given
        if len(path) > 1:
            written = given[step] if present else None
            if written is None and len(path) == 2:
                written = self.unasked
            inner = given[step] = self._spelled_out(written, entries, here)
            self.apply(inner, entries, here, path[1:])
            if inner == {} and isinstance(given, dict) and split_key(key)[1]:
                del given[step]
        elif self.value is not None:
            given[step] = self.value
            ways = _ALTERNATIVES.get(str(key[-1]), []) if key and isinstance(given, dict) else []
            allies = {name for way in ways if step in way for name in way}
            rivals = [name for way in ways for name in way - allies]
            chosen = section if section and issubclass(section, Chosen) else None
            if chosen and step == "kind":
                rivals = [name for name in given if name not in chosen.keys_of(self.value)]
            elif chosen and step in chosen.OWN[:1] and "kind" in given:
                rivals = list(given.keys() - {step})
            elif not any(step in way for way in ways):
                rivals = []
            for rival in (name for name in rivals if (*key, name) not in self.changed):
                given.pop(rival, None)
        elif present:
            del given[step]
        elif section is None:
            raise self.origin.error(here, f"it is not set. {suggest(step, given)}")

    def _spelled_out(self, value: Any, annotation: Any, key: Key) -> Any:
        """The mapping that a value is short for, such as {kind: kwta} for kwta."""
        if isinstance(value, dict):
            return value
        section, entries = _contents(annotation)
        if value is None and (section or entries is not Any):
            return {}
        try:
            meant = TypeAdapter(annotation).validate_python(value) if section else value
        except ValidationError:
            meant = value
        if isinstance(meant, str) and section and issubclass(section, Chosen):
            return {"kind": meant}
        if isinstance(meant, Section):
            return plain(meant.model_dump(exclude_unset=True, by_alias=True, warnings=False))
        if not isinstance(value, list):
            raise self.origin.error(key, "this is one value, with no keys inside it")
        return value


def _contents(annotation: Any) -> tuple[type[Section] | None, Any]:
    """The section that a type holds, or else the type of its entries."""
    if get_origin(annotation) in (dict, list):
        return None, get_args(annotation)[-1]
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation, Any
    inner = (_contents(argument) for argument in get_args(annotation))
    return next((found for found in inner if found != (None, Any)), (None, Any))
