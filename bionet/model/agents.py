"""Any unit model, extended so that its units can be held or keep their own clocks.

Each is a few more statements, so both engines run them as they run the rest.
"""

from dataclasses import replace
from functools import cache

from bionet.model import formula
from bionet.model.units import UnitModel


@cache
def holdable(unit: UnitModel) -> UnitModel:
    """Each unit is drawn to its value `held` by its `hold`: 0 leaves it free, and 1 clamps it.

    In between, a unit of the form f(net) settles to hold · held + (1 − hold) · f(net), which is
    also equilibrium propagation's nudge. Any other unit gets hold · held as more net input.
    """
    first, *others = unit.stages
    if unit.transfer:
        drive, _, rest = first.before.partition("\n")
        first = replace(first, before=f"{drive}\ndrive = drive + hold * (held - drive)\n{rest}")
    else:
        softly = {"net": "net + hold * held"}
        equations = [f"d{x}/dt = {formula.substitute(f, softly)} : 1" for x, f in first.derivatives]
        before, after = (
            "\n".join(f"{x} = {formula.substitute(f, softly)}" for x, f in formula.statements(text))
            for text in (first.before, first.after)
        )
        first = replace(first, before=before, equations="\n".join(equations), after=after)
    lines = ["free = int(hold < 1)", "act = free * act + (1 - free) * held"]
    if unit.output != "act":
        lines.append(f"{unit.output} = free * {unit.output} + (1 - free) * ({unit.clamped_output})")
    lines += [f"{name} = free * {name}" for name in ("residual", *(unit.quiet or ())[1:])]
    *earlier, last = first, *others
    return replace(unit, stages=(*earlier, last.followed_by(lines)))


@cache
def clocked(unit: UnitModel) -> UnitModel:
    """Only the units that are `due` (1, not 0) change in a step."""
    stages = []
    for stage in unit.stages:
        changed = [x for x in unit.rest if any(x == name for name, _ in stage.assignments)]
        remembering = replace(
            stage, before="".join(f"old_{x} = {x}\n" for x in changed) + stage.before
        )
        stages.append(
            remembering.followed_by([f"{x} = due * {x} + (1 - due) * old_{x}" for x in changed])
        )
    return replace(unit, stages=tuple(stages))
