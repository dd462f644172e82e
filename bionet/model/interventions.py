"""What can be done to units of any model: holds, clocks, noise, lesions and dropout.

Each adds variables and statements to a unit model, so engines run them as they run the rest.
"""

from dataclasses import replace
from functools import cache

from bionet.model import formula
from bionet.model.base.layers import UnitModel
from bionet.model.mechanism import Line, Moment, Variable, lines

_GIVEN = Variable(lasts="constant")
_WITHIN_STEP: tuple[Moment, ...] = ("input", "step")


@cache
def holdable(unit: UnitModel, works_when_clamped: bool = False) -> UnitModel:
    """Each unit is drawn to its value `held` by its `hold`: 0 leaves it free, and 1 clamps it.

    In between, a unit of the form f(net) settles to hold · held + (1 − hold) · f(net), which is
    also equilibrium propagation's nudge. Any other unit gets hold · held as more net input.
    The protocol gives `protocol_hold`. Where `imposed` is 1, the experimenter overrides it.
    """
    unit = (works_when_clamped and unit.when_held) or unit
    imposed = formula.substitute(unit.clamp, {"pattern": "imposed_held"})
    unit = unit if unit.holds else _obeying(unit, works_when_clamped)
    holding = f"""
    hold = where(imposed, imposed_hold, protocol_hold)
    held = where(imposed, {imposed}, pattern)
    {unit.statements["intervention"]}
    """
    return replace(unit, statements={**unit.statements, "intervention": holding}).extended(
        dict.fromkeys(("imposed", "imposed_hold", "imposed_held"), _GIVEN)
    )


def _obeying(unit: UnitModel, works_when_clamped: bool) -> UnitModel:
    """What `hold` and `held` do to a unit that does not say so itself."""
    statements, step = dict(unit.statements), list(lines(unit.statements["step"]))
    if unit.transfer:
        step.insert(1, Line("drive", "drive + hold * (held - drive)"))
    else:
        pull = "where(hold < 1, hold * held, 0)" if works_when_clamped else "hold * held"
        statements["input"] = f"net = net + {pull}\n{statements.get('input', '')}"
    clamp, output = Line("act", "where(hold < 1, act, held)"), ""
    if unit.output != "act":
        output = f"{unit.output} = where(hold < 1, {unit.output}, {unit.clamped_output})"
    # The clamp follows the statement or the system of equations that sets act.
    place = 1 + max(k for k, line in enumerate(step) if line.name == "act")
    while step[place - 1].is_derivative and step[place:] and step[place].is_derivative:
        place += 1
    step.insert(place, clamp)
    at_rest = [f"{name} = where(hold < 1, {name}, 0)" for name in unit.residuals]
    statements["step"] = "\n".join([*map(str, step), output, *at_rest])
    statements["intervention"] = f"{clamp}\n{output}\n{statements.get('intervention', '')}"
    holds = dict.fromkeys(("hold", "held"), Variable(lasts="phase"))
    return replace(unit, statements=statements).extended(holds)


def carried_as(name: str) -> str:
    return f"carried_{name}"


@cache
def carrying(unit: UnitModel, names: tuple[str, ...], factor: str) -> UnitModel:
    """Projections send these variables, times a factor for lesions and dropout.

    The layer has not settled while they change.
    """
    scaled = "{}" if factor == "1" else f"where({factor} > 0, {{}} * {factor}, 0)"
    sent = {carried_as(name): scaled.format(name) for name in names}
    changes = " + ".join(f"abs({text} - {name})" for name, text in sent.items())
    emit = "\n".join(map(" = ".join, sent.items()))
    return unit.extended(
        dict.fromkeys(sent, Variable(lasts="phase")),
        intervention=emit,
        step=f"residual = abs(residual) + {changes}\n{emit}",
    )


@cache
def clocked(unit: UnitModel) -> UnitModel:
    """A layer changes once in `period` steps, and then only in the units that are `chosen`."""
    statements, earlier = dict(unit.statements), {}
    for moment in (moment for moment in _WITHIN_STEP if moment in statements):
        written = dict.fromkeys(line.name for line in lines(statements[moment]))
        before, after = "", ""
        for x in (x for x in written if unit.variables.get(x, Variable()).lasts != "step"):
            if (per := unit.variables[x].per) != "unit":
                earlier[f"old_{x}"] = Variable(per)
            before += f"old_{x} = {x}\n"
            after += f"\n{x} = where({'due * chosen' if per == 'unit' else 'due'}, {x}, old_{x})"
        statements[moment] = before + statements[moment] + after
    return replace(unit, statements=statements).extended(
        {"period": Variable("layer", "constant"), "due": Variable("layer"), **earlier},
        step_start="due = int(int((step + 0.5) / period) > int((step - 0.5) / period))",
    )


def _with_input(unit: UnitModel, statement: str) -> UnitModel:
    first = f"{statement}\n{unit.statements.get('input', '')}"
    return replace(unit, statements={**unit.statements, "input": first})


@cache
def lesionable(unit: UnitModel) -> UnitModel:
    """Events can give units `extra` input. A unit that is not `alive` gets no input at all."""
    given = {"extra": _GIVEN, "alive": Variable(lasts="constant", start="1")}
    others = "".join(f"\n{name} = {name} * alive" for name in unit.inputs if name != "net")
    extended = _with_input(unit, f"net = (net + extra) * alive{others}").extended(given)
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
