"""Engines run a Program. The two differ in who integrates the units' differential equations."""

from importlib import import_module
from typing import TYPE_CHECKING

from bionet.errors import BionetError, suggest

if TYPE_CHECKING:
    from bionet.engines.compiled.engine import CompiledEngine

ENGINES = {"brian2": ("brian", "BrianEngine"), "compiled": ("compiled", "CompiledEngine")}


def engine_named(name: str) -> type["CompiledEngine"]:
    """The engine's class. LLVM is loaded here, and Brian2 only when it is first needed."""
    if name not in ENGINES:
        raise BionetError(f"there is no engine {name!r}. {suggest(name, ENGINES)}")
    package, engine = ENGINES[name]
    return getattr(import_module(f"bionet.engines.{package}.engine"), engine)  # type: ignore[no-any-return]
