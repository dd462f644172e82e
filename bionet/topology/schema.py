"""Every key of a graph file, with its type and its default. `docs/graph-files.md` explains them.

A default of None means that the value is inherited, or worked out from the rest of the graph.
"""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)

from bionet.errors import suggest
from bionet.model.inhibition import INHIBITIONS
from bionet.model.optimisers import OPTIMISERS, SHAPES
from bionet.model.plasticity import RULES
from bionet.model.protocols import PROTOCOLS
from bionet.model.units import UNITS
from bionet.topology.connect_schema import KINDS, Connect
from bionet.topology.data_schema import DataSettings, Names
from bionet.topology.event_schema import Name, ScheduledEvent
from bionet.topology.model_schema import (
    Direction,
    InhibitionSettings,
    OptimiserSettings,
    OwnProtocol,
    OwnUnit,
    RuleSettings,
    Sweep,
)
from bionet.topology.section import (
    Count,
    Extent,
    Fraction,
    Number,
    Numbers,
    Positive,
    Section,
    Size,
    Whole,
    one_of,
    shorthand,
)

FORMAT = 2
SCORES = ("threshold", "winner", "rmse")
MEASURES = ("accuracy", "bit_success", "pattern_success", "rmse", "sse")
FEATURES = (
    *("dist_H", "dist_H_FB", "dist_V_FB", "matrix_weight", "in_triangle", "fluctuation"),
    *("energy", "free_energy", "harmony"),
)


def _count_or(*words: str) -> Any:
    def check(value: Any) -> Any:
        if value not in words and (type(value) is not int or value < 1):
            raise ValueError(f"expected a count or one of {', '.join(words)}, not {value!r}")
        return value

    forms = {"anyOf": [{"type": "integer", "minimum": 1}, {"enum": list(words)}]}
    return AfterValidator(check), WithJsonSchema(forms)


def _words(meanings: dict[str, Any], section: type[Section]) -> Any:
    """A section that can also be written as one of these words."""

    def expand(value: Any) -> Any:
        if isinstance(value, str) and value not in meanings:
            raise ValueError(f"{value!r} is not known. {suggest(value, meanings)}")
        return meanings[value] if isinstance(value, str) else value

    words: Any = Literal[tuple(meanings)]
    return shorthand(expand, words | section)


def _named_or(known: Iterable[str], section: type[Section]) -> Any:
    """One of our models by its name, or a section that writes one out."""
    check, _ = one_of(known)

    def read(value: Any, as_section: Any) -> Any:
        return check.func(value) if isinstance(value, str) else as_section(value)  # type: ignore[call-arg]

    words: Any = Literal[tuple(known)]
    return WrapValidator(read, json_schema_input_type=words | section), PlainSerializer(_written)


def _written(value: Any) -> Any:
    return value if isinstance(value, str) else value.model_dump(exclude_unset=True)


RuleName = Annotated[RuleSettings, *_named_or([*RULES, "none"], RuleSettings)]


class Copies(Section):
    """What a context layer holds in the next trial."""

    layer: Name
    phase: str | None = None


class Init(Section):
    """How weights start: normal (`sigma`, `mean`), uniform (`low`, `high`) or at a `value`."""

    sigma: Size | None = None
    mean: Number | None = None
    low: Number | None = None
    high: Number | None = None
    value: Numbers = None

    @model_validator(mode="after")
    def _one_distribution(self) -> Self:
        if self.model_fields_set not in ({"sigma"}, {"sigma", "mean"}, {"low", "high"}, {"value"}):
            raise ValueError("give sigma (with any mean), or low and high, or one value")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high})")
        return self


def _as_init(value: Any) -> Any:
    return value if isinstance(value, dict | Init) else {"value": value}


class Bias(Section):
    kind: Annotated[str, *one_of(["learned", "none"])] = "learned"
    init: Annotated[Init, shorthand(_as_init, float | list[Any] | Init)] | None = None
    learn: bool = True


def _kinds(section: type[Section], *kinds: str) -> Any:
    return _words({kind: {"kind": kind} for kind in kinds}, section)


class Node(Section):
    shape: Extent = (1,)
    pools: Extent = (1,)
    role: Annotated[str, *one_of(["hidden", "input", "output", "context"])] = "hidden"
    copies: (
        Annotated[
            Copies, shorthand(lambda v: v if isinstance(v, dict) else {"layer": v}, str | Copies)
        ]
        | None
    ) = None
    score: Annotated[str, *one_of(SCORES)] | None = None
    unit: Annotated[OwnUnit, *_named_or(UNITS, OwnUnit)] = "logistic"  # type: ignore[assignment]
    params: dict[str, Numbers] = Field(default_factory=dict)
    inhibition: (
        Annotated[InhibitionSettings, _kinds(InhibitionSettings, "none", *INHIBITIONS)] | None
    ) = None
    bias: Annotated[Bias, _kinds(Bias, "learned", "none")] = Field(default_factory=Bias)
    rate: Size | None = None
    dropout: Annotated[Fraction, Field(lt=1)] = 0.0
    period: Positive | None = None
    noise: Size = 0.0
    teacher: Name | None = None


class PhaseGains(Section):
    """What an edge's gains are in one phase. `test_gain` takes the place of `gain` in tests."""

    gain: Number | None = None
    absolute_gain: Size | None = None
    test_gain: Number | None = None
    feedback_gain: Number | None = None
    feedback_absolute_gain: Size | None = None
    feedback_test_gain: Number | None = None


class Edge(Section):
    connect: Annotated[Connect, _kinds(Connect, *KINDS)] = Field(
        default_factory=lambda: Connect(kind="full")
    )
    direction: Direction | None = None
    feedback: Annotated[str, *one_of(["none", "tied", "free", "fixed"])] = "none"
    feedback_init: Annotated[str, *one_of(["independent", "mirror"])] | None = None
    gain: Number = 1.0
    feedback_gain: Number = 1.0
    absolute_gain: Size = 1.0
    feedback_absolute_gain: Size = 1.0
    phases: dict[str, PhaseGains] = Field(default_factory=dict)
    synapse: dict[str, Number] = Field(default_factory=dict)
    init: Init | None = None
    weight: Numbers = None
    rule: RuleName | None = None
    rate: Size | None = None
    feedback_rate: Size | None = None
    hebb: Fraction | None = None
    delay: Size = 0.0
    carries: str | None = None
    into: str | None = None
    feedback_carries: str | None = None
    feedback_into: str | None = None


class _Dynamics(Section):
    method: Annotated[str, *one_of(["euler", "exponential_euler", "iterate"])] | None = None
    order: Annotated[str, *one_of(["synchronous", "layered", "asynchronous"])] | None = None
    dt: Positive | None = None
    tolerance: Positive | None = None
    watch: Annotated[str, *one_of(["all", "visible"])] | None = None
    min_steps: Count | None = None
    max_steps: Count | None = None
    steps: Count | None = None


class PhaseSettling(_Dynamics):
    start: str | None = None
    sweep: Sweep | None = None


class Settling(_Dynamics):
    response_threshold: Number = 0.5
    phases: dict[str, PhaseSettling] = Field(default_factory=dict)


class Schedule(Section):
    """A factor on every rate, at each of some epochs."""

    epochs: Annotated[list[Size], Field(min_length=1)]
    factors: list[Size]
    shape: Annotated[str, *one_of(SHAPES)] = "steps"

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.epochs) != len(self.factors):
            raise ValueError(f"it has {len(self.epochs)} epochs but {len(self.factors)} factors")
        if any(later <= earlier for earlier, later in pairwise(self.epochs)):
            raise ValueError("its epochs must rise")
        return self


class Learning(Section):
    protocol: Annotated[OwnProtocol, *_named_or(PROTOCOLS, OwnProtocol)] = "two_phase"  # type: ignore[assignment]
    rule: RuleName | None = None
    rate: Size | None = None
    params: dict[str, Number] = Field(default_factory=dict)
    hebb: Fraction = 0.0
    compensate: bool = False
    schedule: Schedule | None = None
    follow_error: bool = False
    momentum: Annotated[Fraction, Field(lt=1)] = 0.0
    noise: Size = 0.0
    decay: Size = 0.0
    optimiser: Annotated[OptimiserSettings, _kinds(OptimiserSettings, *OPTIMISERS)] = Field(
        default_factory=OptimiserSettings
    )

    @model_validator(mode="after")
    def _one_momentum(self) -> Self:
        if self.momentum and self.optimiser.kind != "sgd":
            raise ValueError(f"momentum is for sgd, and {self.optimiser.kind} has its own")
        return self


class Stop(Section):
    """When training ends early: once solved, never, or on a measure."""

    when: Annotated[str, *one_of(["solved", "never"])] | None = None
    measure: Annotated[str, *one_of(MEASURES)] | None = None
    split: Annotated[str, *one_of(["train", "validation"])] | None = None
    value: Number | None = None
    patience: Count | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        keys = self.model_fields_set
        on_measure = "measure" in keys and "when" not in keys and keys & {"value", "patience"}
        if keys != {"when"} and not on_measure:
            raise ValueError("give solved, never, or a measure with a value or a patience")
        most = math.inf if self.measure in ("rmse", "sse") else 1
        if not 0 <= (self.value or 0) <= most:
            raise ValueError(f"{self.measure} lies from 0 to {most:g}, so it never gets to that")
        return self


def _chance(value: Any) -> Any:
    if value == "equal" or (type(value) in (int, float) and 0 < value <= 1):
        return value
    raise ValueError(f"expected equal, or a number above 0 and up to 1, not {value!r:.60}")


class TrialSettings(Section):
    """A kind of trial. With neither `where` nor `chance`, it applies to all trials."""

    name: Name | None = None
    where: dict[Name, Names] = Field(default_factory=dict)
    """For each label, the values that it may have, in which `*` stands for any text."""
    chance: Annotated[
        Any, PlainValidator(_chance, json_schema_input_type=float | Literal["equal"])
    ] = None
    roles: dict[Name, Annotated[str, *one_of(["input", "output", "hidden"])]] = Field(
        default_factory=dict
    )
    rate: Size | None = None
    """A factor on every learning rate."""

    @model_validator(mode="after")
    def _is_chosen_one_way(self) -> Self:
        if self.where and self.chance:
            raise ValueError("give a kind either `where` or `chance`, not both")
        return self


class Training(Section):
    epochs: Whole = 1000
    batch: Annotated[Any, *_count_or("all")] = 1
    batch_reduce: Annotated[str, *one_of(["mean", "sum"])] = "mean"
    shuffle: bool = True
    stop: Annotated[Stop, _words({w: {"when": w} for w in ("solved", "never")}, Stop)] = Field(
        default_factory=lambda: Stop(when="solved")
    )
    test_every: Count = 1
    candidates: Count = 1
    trials: Annotated[list[TrialSettings], Field(max_length=64)] = Field(default_factory=list)


class Record(Section):
    trials: Annotated[Any, *_count_or("sample", "all", "none")] = "sample"
    every: Count | None = None
    traces: Whole = 0
    variables: list[str] = Field(default_factory=list)
    features: list[Annotated[str, *one_of(FEATURES)]] = Field(default_factory=list)


class Experiment(Section):
    """The graph's own attributes."""

    format: Annotated[Count, Field(le=FORMAT)] = FORMAT
    name: str | None = None
    description: str | None = None
    precision: Annotated[str, *one_of(["float64", "float32"])] = "float64"
    weights: str | None = None
    """A file of weights to start from, which `Simulation.load_weights` reads."""
    first_row: Annotated[str, *one_of(["top", "bottom"])] | None = None
    """Where pictures have row 0 of a sheet. By default it is at the bottom for emergent's files."""
    node_defaults: Node = Field(default_factory=Node)
    edge_defaults: Edge = Field(default_factory=Edge)
    settling: Settling = Field(default_factory=Settling)
    learning: Learning = Field(default_factory=Learning)
    training: Training = Field(default_factory=Training)
    data: DataSettings = Field(default_factory=DataSettings)
    events: list[ScheduledEvent] = Field(default_factory=list)
    record: Record = Field(default_factory=Record)

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if self.weights is not None and self.training.candidates > 1:
            raise ValueError("training.candidates chooses among random weights. Remove `weights`.")
        return self
