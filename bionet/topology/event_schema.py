"""The keys of a graph file's `events`. `docs/events.md` explains them."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bionet.topology.section import (
    Count,
    Fraction,
    Number,
    Numbers,
    Section,
    Size,
    Whole,
    shorthand,
)


def _as_name(name: Any) -> Any:
    """A node that is a number or a tuple goes by its name as text."""

    def as_tuple(value: Any) -> Any:
        return tuple(map(as_tuple, value)) if isinstance(value, list) else value

    return str(as_tuple(name)) if type(name) in (int, float, list) else name


Name = Annotated[str, BeforeValidator(_as_name)]


class Moment(Section):
    """After so many epochs or training trials, or so many ms into a phase of every trial."""

    epoch: Whole | None = None
    trial: Whole | None = None
    phase: str | None = None
    time: Size | None = None

    @model_validator(mode="after")
    def _one_clock(self) -> Self:
        if not self.model_fields_set or {"epoch", "trial"} <= self.model_fields_set:
            raise ValueError("give an epoch, a trial, or a time within a phase")
        if self.phase is not None and self.time is None:
            raise ValueError("give the time within the phase too, in ms")
        return self


class Period(Section):
    epochs: Count | None = None
    trials: Count | None = None

    @model_validator(mode="after")
    def _one_clock(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("give a number of epochs or of trials")
        return self


class Crossing(Section):
    measure: str
    above: Number | None = None
    below: Number | None = None

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("give the value that it must be at or `above`, or at or `below`")
        return self


class Units(Section):
    """A layer, or some of its units: by number, row by row from 0, or a seeded fraction.

    In a graph of single units, it is a node, a group, or some `nodes`.
    """

    layer: Name = ""
    nodes: Annotated[list[Name], Field(min_length=1)] | None = None
    units: Annotated[list[Whole], Field(min_length=1)] | None = None
    fraction: Fraction | None = None
    seed: Whole = 0

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.units is not None and self.fraction is not None:
            raise ValueError("give either units or a fraction")
        if not self.model_fields_set & {"layer", "nodes"}:
            raise ValueError("give a layer or, in a graph of single units, nodes")
        if self.nodes and self.model_fields_set & {"layer", "units", "fraction", "sender"}:
            raise ValueError("nodes names the units already, so give no layer, sender or fraction")
        return self


class Clamp(Units):
    value: Numbers
    strength: Annotated[Fraction, Field(gt=0)] = 1.0


class Input(Units):
    value: Numbers


class Noise(Units):
    sigma: Size


class Tissue(Units):
    """Units of a layer or, with a `sender`, connections into it."""

    sender: Name | None = None
    name: str | None = None
    connections: Annotated[list[tuple[Whole, Whole]], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _units_or_connections(self) -> Self:
        if self.connections and (self.sender is None or self.fraction is not None):
            raise ValueError("connections are [sending unit, receiving unit] pairs from a `sender`")
        if self.name is not None and self.sender is None:
            raise ValueError("a name chooses among the edges from a `sender`, so give that too")
        if self.sender is not None and self.units:
            raise ValueError("with a sender, give connections or a fraction, not units")
        return self


class Ends(Section):
    source: Name
    target: Name
    name: str | None = None


class Probe(Section):
    """By default, each split of the data in use."""

    data: str | dict[str, Any] | None = None
    name: str | None = None


def _layer(section: type[Section]) -> Any:
    return shorthand(lambda v: v if isinstance(v, dict | Section) else {"layer": v}, str | section)


def _as_probe(value: Any) -> Any:
    return {} if value is True else {"data": value} if isinstance(value, str) else value


def _as_ends(value: Any) -> Any:
    is_listed = isinstance(value, list) and len(value) in (2, 3)
    return dict(zip(Ends.model_fields, value, strict=False)) if is_listed else value


TRIGGERS = ("at", "every", "when")


class ScheduledEvent(Section):
    """One trigger and one action."""

    at: Moment | None = None
    every: Period | None = None
    when: Crossing | None = None

    set: Annotated[dict[str, Any], Field(min_length=1)] | None = None
    freeze: Annotated[Ends, shorthand(_as_ends, list[str] | Ends)] | None = None
    clamp: Clamp | None = None
    release: Annotated[Units, _layer(Units)] | None = None
    input: Input | None = None
    noise: Noise | None = None
    lesion: Annotated[Tissue, _layer(Tissue)] | None = None
    restore: Annotated[Tissue, _layer(Tissue)] | None = None
    data: str | dict[str, Any] | None = None
    test: Annotated[Probe, shorthand(_as_probe, bool | str | Probe)] | None = None
    snapshot: bool | None = None
    stop: bool | None = None

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        triggers = self.model_fields_set.intersection(TRIGGERS)
        actions = [name for name in self.model_fields_set - triggers if getattr(self, name)]
        if len(triggers) != 1:
            raise ValueError("an event needs one of at, every and when")
        if len(actions) != 1 or len(self.model_fields_set) != 2:
            known = ", ".join(name for name in type(self).model_fields if name not in TRIGGERS)
            raise ValueError(f"an event needs one action. List another for each further: {known}")
        return self

    @property
    def action(self) -> str:
        return next(name for name in self.model_fields_set if name not in TRIGGERS)

    @property
    def in_phase(self) -> bool:
        return self.at is not None and self.at.time is not None
