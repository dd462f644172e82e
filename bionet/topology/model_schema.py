"""The keys that choose one of our mechanisms, or write one out. They follow `bionet.model`."""

import keyword
import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, create_model, model_validator

from bionet.model.inhibition import INHIBITIONS
from bionet.model.mechanism import Mechanism
from bionet.model.optimisers import OPTIMISERS
from bionet.model.own.declarations import LAYER_SCOPES, WRITABLE
from bionet.model.plasticity import RULES
from bionet.model.units import UNITS
from bionet.topology.section import Count, Fraction, Number, Section, one_of

MOST_VARIABLES = 40

Role = Annotated[str, *one_of(["hidden", "input", "output"])]
Direction = Annotated[str, *one_of(["forward", "feedback", "lateral"])]
Sweep = Annotated[str, *one_of(["up", "down"])]


def _usable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name):
        raise ValueError("a formula cannot use this name. Use letters, digits and _.")
    return name


Identifier = Annotated[str, AfterValidator(_usable)]
_FEW = Field(max_length=MOST_VARIABLES)


class LayerVariable(Section):
    """One value per unit by default, or in inhibition one per pool."""

    per: Annotated[str, *one_of(LAYER_SCOPES)] | None = None
    lasts: Annotated[str, *one_of(WRITABLE["step"])] = "phase"
    start: Number = 0.0
    update: str | None = None
    at: Annotated[str, *one_of(WRITABLE)] = "step"

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if self.update is None and "at" in self.model_fields_set:
            raise ValueError("`at` is the moment of an `update`, and there is none")
        return self


class RuleVariable(Section):
    """It is updated once in each training trial, and lasts for the run."""

    per: Annotated[str, *one_of(["sender", "receiver", "synapse", "projection"])]
    start: Number = 0.0
    update: str


class OwnUnit(Section):
    """Equations in Brian2's syntax. A node's `params` give or change their parameters."""

    equations: str
    rest: dict[str, Number] = Field(default_factory=dict)
    range: tuple[Number, Number] | None = None
    params: dict[str, Number] = Field(default_factory=dict)
    inputs: Annotated[list[Identifier], _FEW] = Field(default_factory=list)
    variables: Annotated[dict[Identifier, LayerVariable], _FEW] = Field(default_factory=dict)


class OwnPhase(Section):
    """A phase that settles or, with a `formula`, one pass over the layers."""

    clamp: list[Role] = Field(default_factory=lambda: ["input"])
    live: list[Direction] = Field(default_factory=lambda: ["forward", "feedback", "lateral"])
    start: str = "rest"
    sweep: Sweep = "up"
    nudge: str | Number = 0
    formula: str | dict[Role, str] | None = None
    hears: str | None = None
    biased: bool = True


class OwnContrast(Section):
    minus: str
    plus: str


class OwnProtocol(Section):
    phases: Annotated[dict[str, OwnPhase], Field(min_length=1, max_length=16)]
    forward: OwnContrast
    feedback: OwnContrast | None = None
    answer: str | None = None
    backward_answer: str | None = None
    two_way: bool = False
    scale: str | Number = 1
    params: dict[str, Number] = Field(default_factory=dict)


class Chosen(Section):
    """One of our mechanisms by its `kind`, with its parameters as further keys."""

    KINDS: ClassVar[Mapping[str, Mechanism]]
    OWN: ClassVar[tuple[str, ...]] = ()
    """The keys that write a mechanism out instead. The first of them is needed."""
    PARAMETERS: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="after")
    def _ours_or_own(self) -> Self:
        given = self.model_fields_set
        if self.OWN and ("kind" in given) == (self.OWN[0] in given):
            raise ValueError(f"give either a `kind` or your own `{self.OWN[0]}`")
        for name in sorted(given.intersection(self.OWN if "kind" in given else ())):
            raise ValueError(f"with a kind, give its parameters as keys, and no `{name}`")
        for name in sorted(given & self.PARAMETERS if self.OWN and "kind" not in given else ()):
            raise ValueError(f"your own parameters, such as {name}, go under `params`")
        return self

    @property
    def parameters(self) -> dict[str, float]:
        """Those of a kind's that are given."""
        return {
            name: value for name, value in self if name in self.PARAMETERS and value is not None
        }

    @classmethod
    def keys_of(cls, kind: object) -> set[str]:
        if not (mechanism := cls.KINDS.get(str(kind))):
            return {"kind"}
        # Some units have their own form of a kind, with more parameters.
        forms = {x.inhibition_names.get(str(kind)) for x in UNITS.values()} & cls.KINDS.keys()
        further = (name for form in forms for name in cls.KINDS[str(form)].parameters)
        return {
            "kind",
            *mechanism.parameters,
            *further,
            *["k", "fraction"] * ("k" in mechanism.reads),
        }


def _with_parameters(section: Any) -> Any:
    """Give a section a key for each parameter that any of its kinds declares."""
    bounds: dict[str, list[Any]] = {}
    for mechanism in section.KINDS.values():
        for name in mechanism.parameters:
            bounds.setdefault(name, []).append(mechanism.bounds.get(name, {}))
    # Where kinds differ in their bounds, `bionet.plan` checks those of the one in use.
    fields: Any = {
        name: (Annotated[Number, Field(**(x[0] if x.count(x[0]) == len(x) else {}))] | None, None)
        for name, x in bounds.items()
        if name not in section.model_fields
    }
    extended = create_model(section.__name__, __base__=section, __module__=__name__, **fields)
    extended.PARAMETERS = frozenset(fields)
    return extended


@_with_parameters
class RuleSettings(Chosen):
    KINDS, OWN = RULES, ("change", "bias", "params", "variables")

    kind: Annotated[str, *one_of([*RULES, "none"])] | None = None
    change: str | None = None
    bias: str | None = None
    params: dict[str, Number] | None = None
    variables: Annotated[dict[Identifier, RuleVariable], _FEW] | None = None


@_with_parameters
class InhibitionSettings(Chosen):
    KINDS, OWN = INHIBITIONS, ("statements", "params", "variables")

    kind: Annotated[str, *one_of([*INHIBITIONS, "none"])] | None = None
    k: Count | None = None
    fraction: Annotated[Fraction, Field(gt=0)] | None = None
    statements: str | None = None
    params: dict[str, Number] | None = None
    variables: Annotated[dict[Identifier, LayerVariable], _FEW] | None = None


@_with_parameters
class OptimiserSettings(Chosen):
    KINDS = OPTIMISERS

    kind: Annotated[str, *one_of(OPTIMISERS)] = "sgd"
