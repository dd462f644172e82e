"""Write a Plan's Numba module from the templates, and load it."""

import gc
import importlib.util
import re
import sys
import threading
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import jinja2

from bionet.engines import abreast, formulas, populations
from bionet.engines.cache import cached_file
from bionet.engines.layout import Layout
from bionet.engines.linker import Linker
from bionet.engines.sorting import MOST_UNITS
from bionet.engines.statements import step_statements
from bionet.engines.storage import vectors
from bionet.measures.scores import TOTALS
from bionet.model import formula
from bionet.scheduler.events import TRIAL_EVENTS
from bionet.scheduler.stopping import DIVERGED, REACHED

_HERE = Path(__file__).parent
_LOADING = threading.Lock()


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        bytecode_cache=jinja2.FileSystemBytecodeCache(),
        undefined=jinja2.StrictUndefined,
        line_statement_prefix="%",
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        code=formulas.to_code,
        fused=formulas.fused,
        added_to=formulas.added_to,
        names=formula.names,
        substitute=formula.substitute,
        statements=formula.statements,
        inputs=populations.inputs_of,
    )
    return environment.get_template("module.py.jinja")


def integration_calls(layout: Layout) -> list[tuple[populations.Integrator, int, int, int]]:
    """Each call of an integrator that the module makes: with its phase, its start and its stop."""
    return [
        (integrator, phase.index, start, stop)
        for phase in layout.plan.phases
        if not phase.formulas
        for layers in populations.turns(phase)
        for first in (True, False)
        for integrator, start, stop in populations.integrations(
            layout.populations, phase, layers, first
        )
    ]


def generate(layout: Layout) -> str:
    """The module's source. It depends on the network's structure, and on none of its values."""
    source = _template().render(
        layout=layout,
        plan=layout.plan,
        lanes=layout.lanes,
        integrators=dict.fromkeys(call[0] for call in integration_calls(layout)),
        integrations=partial(populations.integrations, layout.populations),
        is_large=abreast.is_large,
        quickened=formulas.quickened,
        most_sorted=MOST_UNITS,
        vectors=vectors,
        turns=populations.turns,
        step_statements=step_statements,
        bias_change=formulas.bias_change,
        events=TRIAL_EVENTS,
        totals=TOTALS,
        statuses={"REACHED": REACHED, "DIVERGED": DIVERGED},
    )
    return re.sub(r"\n\s*\n(?= )", "\n", re.sub(r"\s*\n(?=@link)", "\n\n\n", source))


@cache
def _shared_code() -> list[bytes | str]:
    """Numba's cache notices a change in a function's own file only, so the key holds the rest."""
    files = [
        _HERE / f"{name}.py"
        for name in ("simd", "cells", "gathering", "kernels", "sorting", "linker", "../streams")
    ]
    return [*(file.read_bytes() for file in files), *map(version, ("numba", "llvmlite", "numpy"))]


def load(layout: Layout) -> Linker:
    """Compile the module for this layout, or find it in this process or on disk."""
    source = generate(layout)
    path = cached_file("network", (source, _shared_code()), lambda: source)
    name = f"bionet_{path.stem}"
    with _LOADING:
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec is not None and spec.loader is not None
            sys.modules[name] = module = importlib.util.module_from_spec(spec)
            collecting = gc.isenabled()
            gc.disable()  # it would take a tenth of the compiler's time, and free little
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
            finally:
                if collecting:
                    gc.enable()
    linker: Linker = sys.modules[name].link
    return linker
