"""What can be done to units of any model: holds, clocks, noise, lesions and dropout.

Each adds variables and statements to a unit model, so engines run them as they run the rest.
"""

from dataclasses import replace
from functools import cache

from bionet.model import formula
from bionet.model.mechanism import Line, Moment, Variable, lines
from bionet.model.units import UnitModel

_GIVEN = Variable(lasts="constant")
_WITHIN_STEP: tuple[Moment, ...] = ("input", "step")


@cache
def holdable(unit: UnitModel) -> UnitModel:
    """Each unit is drawn to its value `held` by its `hold`: 0 leaves it free, and 1 clamps it.

    In between, a unit of the form f(net) settles to hold · held + (1 − hold) · f(net), which is
    also equilibrium propagation's nudge. Any other unit gets hold · held as more net input.
    The protocol gives `protocol_hold`. Where `imposed` is 1, the experimenter overrides it.
    """
    statements = dict(unit.statements)
    if unit.transfer:
        drive, *others = lines(statements["step"])
        pulled = Line("drive", "drive + hold * (held - drive)")
        statements["step"] = "\n".join(map(str, (drive, pulled, *others)))
    else:
        statements["input"] = f"net = net + hold * held\n{statements.get('input', '')}"
    clamp = "act = where(hold < 1, act, held)"
    if unit.output != "act":
        clamp += f"\n{unit.output} = where(hold < 1, {unit.output}, {unit.clamped_output})"
    at_rest = "".join(f"\n{name} = where(hold < 1, {name}, 0)" for name in unit.residuals)
    return replace(unit, statements=statements).extended(
        {"hold": Variable(lasts="phase"), "held": Variable(lasts="phase")}
        | dict.fromkeys(("imposed", "imposed_hold", "imposed_held"), _GIVEN),
        intervention=f"""
        hold = where(imposed, imposed_hold, protocol_hold)
        held = where(imposed, {formula.substitute(unit.clamp, {"pattern": "imposed_held"})}, pattern)
        {clamp}
        """,
        step=clamp + at_rest,
    )


@cache
def clocked(unit: UnitModel) -> UnitModel:
    """A layer changes once in `period` steps, and then only in the units that are `chosen`."""
    statements = dict(unit.statements)
    for moment in (moment for moment in _WITHIN_STEP if moment in statements):
        written = dict.fromkeys(line.name for line in lines(statements[moment]))
        state = [x for x in written if unit.variables.get(x, Variable()).lasts != "step"]
        before = "".join(f"old_{x} = {x}\n" for x in state)
        after = "".join(f"\n{x} = where(due * chosen, {x}, old_{x})" for x in state)
        statements[moment] = before + statements[moment] + after
    return replace(unit, statements=statements).extended(
        {"period": Variable("layer", "constant"), "due": Variable("layer")},
        step_start="due = int(int((step + 0.5) / period) > int((step - 0.5) / period))",
    )


def _with_input(unit: UnitModel, statement: str) -> UnitModel:
    first = f"{statement}\n{unit.statements.get('input', '')}"
    return replace(unit, statements={**unit.statements, "input": first})


@cache
def lesionable(unit: UnitModel) -> UnitModel:
    """Events can give units `extra` input. A unit that is not `alive` gets no input at all."""
    given = {"extra": _GIVEN, "alive": Variable(lasts="constant", start="1")}
    extended = _with_input(unit, "net = (net + extra) * alive").extended(given)
    return replace(extended, takes_part=f"{unit.takes_part} * alive")


@cache
def noisy(unit: UnitModel) -> UnitModel:
    """White noise on the net input. Its mean over 1 ms has the standard deviation `noise`."""
    drawn = {"noise": _GIVEN, "deviate": Variable(drawn="normal", sigma="noise")}
    return _with_input(unit, "net = net + sqrt(ms / dt) * deviate").extended(drawn)


@cache
def with_dropout(unit: UnitModel) -> UnitModel:
    """Units drop out for an epoch. Outside training, all are scaled instead."""
    emit = f"signal = {unit.output} * presence"
    extended = unit.extended(
        {
            "dropout": Variable("layer", "constant"),
            "chance": Variable(lasts="epoch", drawn="uniform"),
            "presence": Variable(lasts="trial"),
            "signal": Variable(),
            "outcome": Variable(),
        },
        trial_start="presence = where(training, int(chance >= dropout), 1 - dropout)",
        intervention=emit,
        step=emit,
        phase_end="outcome = act * presence",
    )
    takes_part = f"{unit.takes_part} * int(presence > 0)"
    return replace(extended, signal="signal", outcome="outcome", takes_part=takes_part)


@cache
def counting_active(unit: UnitModel) -> UnitModel:
    """An input's `expected` activity is its pattern's share of units at 0.5 or more."""
    return unit.extended(
        {"expected": Variable("layer", "trial")},
        trial_start="expected = clip(count(int(pattern >= 0.5)), 1, size) / size",
    )
