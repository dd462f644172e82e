"""From LLVM's intermediate code to functions in this process, by way of the cache."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from bionet.engines.cache import cached, digest
from bionet.measures.scores import TOTALS
from bionet.model.mechanism import REDUCTIONS
from bionet.scheduler.stopping import DIVERGED, REACHED

EXPORTED = "export_"
"""Functions whose names start so are the ones that a module offers."""


def _processor() -> tuple[str, str]:
    """Numba's own settings for compiling as if on another processor apply here too."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list the features on every system
        return llvm.get_host_cpu_name(), ""


CPU, FEATURES = _processor()
REGISTER_BYTES = 64 if "+avx512f" in FEATURES else 32 if "+avx" in FEATURES else 16

_LOCK = threading.RLock()
_LOADED: dict[str, dict[str, tuple[int, Any]]] = {}


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    reloc = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(CPU, FEATURES, 3, reloc, "jitdefault", jit=True)


@cache
def _linker() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


@cache
def _version() -> str:
    """Everything besides its own key that a piece of machine code depends on."""
    here = Path(__file__).parent
    files = [*sorted(here.glob("*/*.py")), here / "native.py", here / "records.py"]
    sources = [file.read_bytes() for file in (*files, here.parents[1] / "streams.py")]
    sources.append(repr((REDUCTIONS, TOTALS, REACHED, DIVERGED)).encode())
    libraries = [version(name) for name in ("numba", "llvmlite")]
    return digest(sources, libraries, llvm.get_process_triple(), CPU, FEATURES)


Source = tuple[Sequence[str], dict[str, Any]]
"""Modules to link, and something to remember of each function that they export."""


def load(key: object, source: Callable[[], Source]) -> dict[str, tuple[int, Any]]:
    """The address of each exported function, with what was to be remembered of it."""
    name = digest(key, _version())
    with _LOCK:
        if name not in _LOADED:
            header, _, code = cached(name, lambda: _compile(name, *source())).partition(b"\0")
            linker = _linker()
            linker.add_object_file(llvm.ObjectFileRef.from_data(code))
            linker.finalize_object()
            _LOADED[name] = {
                function: (linker.get_function_address(f"bionet_{name}_{function}"), facts)
                for function, facts in json.loads(header).items()
            }
    return _LOADED[name]


def _compile(name: str, texts: Sequence[str], facts: dict[str, Any]) -> bytes:
    machine, context = _machine(), llvm.create_context()
    module, *others = (llvm.parse_assembly(text, context) for text in texts)
    for each in (module, *others):
        each.triple, each.data_layout = machine.triple, str(machine.target_data)
    for other in others:
        module.link_in(other)
    for value in (*module.functions, *module.global_variables):
        if value.name.startswith(EXPORTED):
            value.name = f"bionet_{name}_{value.name.removeprefix(EXPORTED)}"
        elif not value.is_declaration:
            value.linkage = "internal"
    module.verify()
    # The code is in vectors already, and its short loops run faster than unrolled copies.
    options = llvm.create_pipeline_tuning_options(2)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    for value in (*module.functions, *module.global_variables):
        # The code may be loaded where Numba and its helper functions are not.
        is_known = value.name.startswith("llvm.") or value.name in ("sqrt", "log", "cos")
        assert is_known or not value.is_declaration, value.name
    return json.dumps(facts).encode() + b"\0" + bytes(machine.emit_object(module))
