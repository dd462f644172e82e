"""An edge's `connect`: which units it joins, and any fixed scale on their weights."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from bionet.topology.section import (
    Count,
    Extent,
    Fraction,
    Numbers,
    Offset,
    Positive,
    Section,
    Size,
    Step,
    one_of,
)

KINDS = ("full", "one_to_one", "pool_to_pool")
PATTERNS = {
    "kind": (),
    "window": ("stride", "start", "wrap", "shared", "scale"),
    "rectangle": ("step", "start", "wrap"),
    "radius": ("step", "start", "wrap", "scale"),
    "probability": (),
    "fraction": (),
    "pairs": (),
}
"""The key that names each pattern, and those that may go with it."""


class Scale(Section):
    """A Gaussian of distance, which runs from `low` far away to `high` at its peak."""

    sigma: Positive | None = None
    pool_sigma: Positive | None = None
    low: Size = 0.0
    high: Positive = 1.0

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.sigma is None and self.pool_sigma is None:
            raise ValueError("give the Gaussian's width as sigma")
        if self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high})")
        return self


class Connect(Section):
    kind: Annotated[str, *one_of(KINDS)] | None = None
    window: Extent | None = None
    stride: Extent | None = None
    shared: bool | None = None
    rectangle: Extent | None = None
    radius: Annotated[Count, Field(lt=2**31)] | None = None
    step: Step | None = None
    start: Offset | None = None
    wrap: bool | None = None
    scale: Scale | None = None
    probability: Annotated[Fraction, Field(gt=0)] | None = None
    fraction: Annotated[Fraction, Field(gt=0)] | None = None
    pairs: Numbers = None

    @model_validator(mode="after")
    def _one_pattern(self) -> Self:
        if len(named := self.model_fields_set & PATTERNS.keys()) != 1:
            raise ValueError(
                "give full, one_to_one, pool_to_pool, {window, stride}, {rectangle}, {radius}, "
                "{probability}, {fraction} or {pairs}"
            )
        (pattern,) = named
        for key in sorted(self.model_fields_set - {pattern, *PATTERNS[pattern]}):
            takers = " or ".join(name for name, keys in PATTERNS.items() if key in keys)
            others = f", which takes {', '.join(PATTERNS[pattern])}" * bool(PATTERNS[pattern])
            raise ValueError(f"{key} goes with {takers}, and not {self.kind or pattern}{others}")
        if (pairs := self.pairs) is not None and (pairs.shape[1:] != (2,) or (pairs % 1).any()):
            raise ValueError("pairs is a list of [sending unit, receiving unit]")
        if self.scale and self.shared:
            raise ValueError("windows that share their weights cannot have a scale")
        if self.scale and self.radius and self.scale.pool_sigma:
            raise ValueError("a circle's scale has a sigma, and no pool_sigma")
        return self
