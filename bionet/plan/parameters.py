"""Give mechanisms their parameters, and put the errors of their formulas in their place."""

import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from bionet.errors import suggest
from bionet.model.mechanism import Mechanism
from bionet.model.own.declarations import Declared
from bionet.model.syntax import FormulaError
from bionet.topology.origin import Key, Origin

_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


@contextmanager
def located(key: Key, origin: Origin, ending: str = "") -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        raise origin.error((*key, *error.key), f"{error}{ending}") from None


def with_defaults(
    defaults: Mapping[str, Any], given: Mapping[str, Any], key: Key, origin: Origin
) -> dict[str, Any]:
    """Named parameters, refusing a name that the model does not have."""
    for name in given:
        if name not in defaults:
            raise origin.error((*key, name), f"unknown parameter. {suggest(name, defaults)}")
    return {**defaults, **given}


def parameters_of(
    mechanism: Mechanism, given: Mapping[str, float], key: Key, origin: Origin
) -> dict[str, float]:
    values = with_defaults(mechanism.parameters, given, key, origin)
    for name, bounds in mechanism.bounds.items():
        check_bounds(bounds, values[name], (*key, name), origin)
    return values


def check_bounds(bounds: Mapping[str, float], value: float, key: Key, origin: Origin) -> None:
    for test, limit in bounds.items():
        if not getattr(operator, test)(value, limit):
            raise origin.error(key, f"it must be {_BOUNDS[test]} {limit:g}, not {value:g}")


def declared(variables: Mapping[str, Any] | None, **defaults: Any) -> tuple[Declared, ...]:
    """A mechanism's `variables`, as `bionet.model` takes them."""
    return tuple(
        Declared(name, **defaults | given.model_dump(exclude_none=True))
        for name, given in (variables or {}).items()
    )
