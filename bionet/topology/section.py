"""What the sections of a graph file share: strict keys, and the common kinds of value."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from bionet.errors import suggest


class Section(BaseModel):
    """A mapping in a graph file. An unknown key is an error that names the nearest right one."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        use_attribute_docstrings=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                context = {"key": key, "advice": suggest(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key. {advice}", context)
        # A key left empty, or set to null, takes its default.
        return {key: value for key, value in given.items() if value is not None}


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


_NUMERIC = BeforeValidator(_not_a_switch)

Number = Annotated[float, _NUMERIC]
Positive = Annotated[float, Field(gt=0), _NUMERIC]
Size = Annotated[float, Field(ge=0), _NUMERIC]
Fraction = Annotated[float, Field(ge=0, le=1), _NUMERIC]
Whole = Annotated[int, Field(ge=0, lt=2**63), _NUMERIC]
Count = Annotated[int, Field(ge=1, lt=2**63), _NUMERIC]


def _finite_numbers(value: Any) -> Any:
    _not_a_switch(value)
    try:
        numbers = np.asarray(value)
    except ValueError:
        raise ValueError("its rows differ in length") from None
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise ValueError("expected a finite number, or lists of them")
    return numbers.astype(float)


Numbers = Annotated[
    Any, AfterValidator(_finite_numbers), WithJsonSchema({"type": ["number", "array"]})
]
"""One number, or an array of them."""


def one_of(known: Iterable[str]) -> tuple[AfterValidator, WithJsonSchema]:
    """Annotations for a name that must be one of the `known`."""
    names = list(known)

    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"{name!r} is not known. {suggest(name, names)}")
        return name

    return AfterValidator(check), WithJsonSchema({"enum": list(names)})


def shorthand(expand: Callable[[Any], Any], written: Any) -> BeforeValidator:
    """An annotation for a value with short forms, of type `written`, that `expand` spells out."""
    return BeforeValidator(expand, json_schema_input_type=written)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Extent = Annotated[
    tuple[Count, ...], Field(min_length=1, max_length=2), shorthand(_as_list, int | list[int])
]
"""A count, or [rows, columns]."""
Offset = Annotated[
    tuple[Annotated[int, Field(gt=-(2**31), lt=2**31), _NUMERIC], ...],
    Field(min_length=1, max_length=2),
    shorthand(_as_list, int | list[int]),
]
"""The same for a place, which may be negative."""
Step = Annotated[
    tuple[Annotated[Size, Field(lt=2**31)], ...],
    Field(min_length=1, max_length=2),
    shorthand(_as_list, float | list[float]),
]
"""The same for a distance, which may be 0 or a fraction."""
