"""Engines run a Plan. Both use one generated Numba module, and differ in who updates the units."""

from importlib import import_module
from typing import TYPE_CHECKING

from bionet.errors import BionetError, suggest

if TYPE_CHECKING:
    from bionet.engines.compiled import CompiledEngine

ENGINES = {"brian2": ("brian", "BrianEngine"), "compiled": ("compiled", "CompiledEngine")}


def engine_named(name: str) -> type["CompiledEngine"]:
    """The engine's class. Numba is loaded here, and Brian2 only when it is first needed."""
    if name not in ENGINES:
        raise BionetError(f"there is no engine {name!r}. {suggest(name, ENGINES)}")
    module, engine = ENGINES[name]
    return getattr(import_module(f"bionet.engines.{module}"), engine)  # type: ignore[no-any-return]
