"""Inherited settings: pick the one that applies, and notice changes that apply nowhere."""

from typing import Any

from bionet.model.units import UNITS
from bionet.plan.signals import has_input
from bionet.topology.origin import Key, split_key
from bionet.topology.validation import Topology


class Choices:
    """Looks settings up by their keys, and remembers which of them had an effect."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self._used: set[Key] = set()
        self._beaten: dict[Key, Key] = {}

    def given(self, key: Key) -> Any:
        """The value that the graph gives at exactly this place, or None."""
        section: Any
        match key:
            case ("nodes", str(name), *rest):
                section = self.topology.nodes[name]
            case ("edges", *_):
                owner, (*rest,) = split_key(key)
                section = self.topology.edges[tuple(map(str, owner[1:]))]
            case ("settling", "phases", str(name), *rest):
                section = self.topology.experiment.settling.phases.get(name)
            case (str(name), *rest):
                section = getattr(self.topology.experiment, name)
        if section is None or rest[0] not in section.model_fields_set:
            return None
        return getattr(section, str(rest[0]))

    def first(self, *keys: Key, default: Any = None) -> Any:
        """The value at the first of these places that has one."""
        given = [key for key in keys if self.given(key) is not None]
        self._used.update(given[:1])
        self._beaten.update(dict.fromkeys(given[1:], given[0]) if given else {})
        return self.given(given[0]) if given else default

    def check_overrides(self) -> None:
        """Refuse a changed setting that nothing reads, since the run would silently ignore it."""
        for key in sorted(self.topology.origin.overrides, key=str):
            if reason := self._why_idle(key):
                raise self.topology.origin.error(key, f"this has no effect: {reason}")

    def _why_idle(self, key: Key) -> str | None:
        topology = self.topology
        if key in self._used:
            return None
        if key in self._beaten:
            winner = ".".join(map(str, self._beaten[key]))
            return f"it is overridden everywhere, for example by {winner}. Set that instead."
        owner, rest = split_key(key)
        name = rest[:1] if owner else rest[1:2]
        if name in (("rate",), ("feedback_rate",), ("hebb",)) and self.given(key) is not None:
            return "no projection learns by it."
        if key[0] == "settling" and key[-1] in _SETTLING_NUMBERS and self.given(key) is not None:
            return "the phases take a fixed number of steps, or their method does not use it."
        parts: Any = {"node_defaults": topology.nodes, "edge_defaults": topology.edges}.get(
            str(key[0])
        )
        if parts and name and all(name[0] in part.model_fields_set for part in parts.values()):
            return f"every {str(key[0])[:4]} gives its own {name[0]}."
        if key[0] == "nodes" and topology.nodes[str(key[1])].role in ("input", "context"):
            # Some units do their own work while they are clamped.
            unit = topology.nodes[str(key[1])].unit
            is_updated = not isinstance(unit, str) or UNITS[unit].holds
            is_updated |= has_input(topology, str(key[1]))
            if name in (("params",), ("bias",), ("period",), ("inhibition",)) and not is_updated:
                return "this layer is always clamped."
        if name in (("feedback_gain",), ("feedback_absolute_gain",), ("feedback_init",)):
            edges = [
                e for ends, e in topology.edges.items() if key[0] != "edges" or ends == owner[1:]
            ]
            units = topology.built_in_units
            # Between such units, it also says whether two opposite edges start the same.
            if name == ("feedback_init",) and any(x.synapse.starts_symmetric for x in units):
                return None
            if all(edge.feedback == "none" for edge in edges):
                return "there is no feedback."
            if name == ("feedback_init",) and all(e.feedback in ("none", "tied") for e in edges):
                return "tied feedback is always the transpose."
        return None


_SETTLING_NUMBERS = ("dt", "tolerance", "min_steps", "max_steps")
