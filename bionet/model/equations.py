"""Unit models that a graph file writes in Brian2's syntax."""

import re
from functools import lru_cache

from bionet.model import formula
from bionet.model.mechanism import Variable
from bionet.model.syntax import MOST_CHARACTERS, FormulaError, checked, power_of_time
from bionet.model.units import UnitModel, is_time

MOST_LINES = 40
_LINE = re.compile(
    r"(?:d(?P<moving>[A-Za-z]\w*)\s*/\s*dt|(?P<named>[A-Za-z]\w*))\s*=(?P<formula>[^:]+)(?::\s*1)?",
    re.ASCII,
)


@lru_cache(maxsize=256)  # so that like layers get the very same model
def unit_from_equations(
    equations: str,
    parameters: tuple[str, ...],
    rest: tuple[tuple[str, float], ...],
    limits: tuple[float, float],
) -> UnitModel:
    """Lines of `dx/dt = formula : 1` or `x = formula : 1`, which read `net` and define `act`."""
    derivatives, definitions = _lines(equations)
    ours = {name: f"{'tau_' * is_time(name)}c{k}" for k, name in enumerate(parameters)}
    times = {"ms", *(name for name in ours.values() if is_time(name))}
    variables = {name: name if name == "act" else f"v{k}" for k, name in enumerate(derivatives)}
    if "act" not in {*derivatives, *definitions} or not derivatives:
        raise FormulaError("the equations must define act, and hold at least one d.../dt")
    for name in [*derivatives, *definitions, *parameters]:
        if name in ("net", "ms") or (name in ours and name in {*derivatives, *definitions}):
            raise FormulaError(f"{name} has two meanings. Rename it.")
    known = {"net": "net", "ms": "ms", **ours, **variables}
    known |= _expanded(definitions, known)

    lines, gaps = [], []
    for name, text in derivatives.items():
        slope = _short(checked(text, known))
        if power_of_time(slope, times) != -1:
            raise FormulaError(
                f"d{name}/dt must be a number divided by a time, such as (net - {name}) / tau. "
                "Parameters whose names start with tau are times in ms."
            )
        lines.append(f"d{variables[name]}/dt = {slope}")
        # For τ dx/dt = −x + f, this is |f − x|.
        tau = next((x for x in formula.names(slope) if is_time(x)), "ms")
        gaps.append(f"abs(({slope}) * {tau})")
    if power_of_time(known["act"], times):
        raise FormulaError("act must be a plain number, not a time")
    starts = dict.fromkeys([*variables.values(), "act"], "0")
    for name, value in rest:
        if name not in (settable := {**variables, "act": "act"}):
            raise FormulaError(f"rest names {name!r}, but the variables are {', '.join(settable)}")
        starts[settable[name]] = repr(float(value))
    after = [] if "act" in derivatives else [f"act = {known['act']}"]
    lasting = {name: Variable(lasts="phase", start=start) for name, start in starts.items()}
    return UnitModel(
        parameters=dict.fromkeys(ours.values(), 0.0),
        variables={"net": Variable(), **lasting},
        statements={"step": "\n".join([f"residual = {' + '.join(gaps)}", *lines, *after])},
        written_as=ours | variables,
        range=limits,
    )


def _lines(equations: str) -> tuple[dict[str, str], dict[str, str]]:
    lines = [text for line in equations.splitlines() if (text := line.partition("#")[0].strip())]
    if len(lines) > MOST_LINES:
        raise FormulaError(f"a unit may have {MOST_LINES} equations, not {len(lines):,}")
    derivatives: dict[str, str] = {}
    definitions: dict[str, str] = {}
    for line in lines:
        if not (found := _LINE.fullmatch(line)):
            raise FormulaError(
                f"{line!r:.80} is neither `dx/dt = formula : 1` nor `x = formula : 1`. "
                "Parameters go under params."
            )
        if (name := found["moving"] or found["named"]) in {*derivatives, *definitions}:
            raise FormulaError(f"{name} is defined twice")
        (derivatives if found["moving"] else definitions)[name] = found["formula"]
    return derivatives, definitions


def _expanded(definitions: dict[str, str], known: dict[str, str]) -> dict[str, str]:
    """Each definition in terms of variables and parameters alone, whatever their order."""
    done: dict[str, str] = {}
    while waiting := [name for name in definitions if name not in done]:
        ready = [n for n in waiting if not set(re.findall(r"\w+", definitions[n])) & {*waiting}]
        if not ready:
            raise FormulaError(f"the definitions of {', '.join(waiting)} go round in a circle")
        done |= {name: _short(checked(definitions[name], known | done)) for name in ready}
    return done


def _short(text: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(f"written out, a formula may have {MOST_CHARACTERS} characters")
    return text
