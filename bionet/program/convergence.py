"""What follows each step of a phase: whether the outputs have responded, and whether it is over."""

from collections.abc import Iterable, Iterator

from bionet.program.namespace import SINGLE
from bionet.program.operations import Operation, Reduce, When
from bionet.program.phases import PhaseLowering

_AT_REST = """
residual = largest
unsettled = int(residual >= tolerance)
"""
# It has settled once no event is to come, and every signal on its way left a stable network.
_AT_REST_IN_TIME = """
residual = largest
stable_steps = int(residual < tolerance) * (stable_steps + 1)
unsettled = int(stable_steps <= longest_delay or steps < min_steps or steps <= awaited)
"""


def response_time(lowering: PhaseLowering) -> Iterator[Operation]:
    """Note the step in which some output first reaches the threshold."""
    phase, space = lowering.phase, lowering.space
    if outputs := [x for x in phase.free if x.role == "output" and x not in phase.held]:
        space.constant("threshold", lowering.plan.settings.settling.response_threshold)
        acts, masking = [], list[Operation]()
        for own in (lowering.layers[layer] for layer in outputs):
            acts.append(act := own.units.own["act"])
            if own.changes_role:  # it does not respond in a trial that clamps it
                acts[-1] = own.units.add("if_free", "unit", "temporary")
                text = f"where({own.hold_by_kind(phase)} < 1, {act}, -1e30)"
                masking += own.units.assign(acts[-1], text)
        highest = Reduce("max", tuple(acts), space.add("highest", SINGLE, "temporary"))
        noting = space.statements("response = steps * int(highest >= threshold)")
        yield When((*masking, highest, *noting), "zero", space.own["response"])


def stop_test(lowering: PhaseLowering, of_layers: Iterable[Operation]) -> Iterator[Operation]:
    """Set `unsettled`, after the watched layers' own `convergence` statements."""
    phase, space, test = lowering.phase, lowering.space, list(of_layers)
    watched = (lowering.layers[layer].units.own for layer in phase.watched)
    distances = tuple(own.get("distance") or own["residual"] for own in watched)
    test.append(Reduce("max_abs", distances, space.add("largest", SINGLE, "temporary")))
    if lowering.plan.keeps_time:
        space.constant("longest_delay", phase.longest_delay)
        yield from (*test, *space.statements(_AT_REST_IN_TIME))
    elif phase.min_steps > 1:
        yield from space.statements("unsettled = 1")
        yield When((*test, *space.statements(_AT_REST)), space.own["steps"], space.own["min_steps"])
    else:
        yield from (*test, *space.statements(_AT_REST))
    if phase.method == "iterate" and not phase.fixed:
        yield _averaging(lowering)


def _averaging(lowering: PhaseLowering) -> Operation:
    """Iteration that does not settle usually swings between two states. Take their mean."""
    phase, space = lowering.phase, lowering.space
    body = list(space.statements("is_last = unsettled * int(steps == max_steps and steps > 1)"))
    for layer in phase.free:
        units = lowering.layers[layer].units
        units.add("previous", "unit", "phase")
        text = "act = where(is_last, (act + previous) / 2, act)\nprevious = act"
        body += units.statements(text, {"is_last": space.own["is_last"]})
    next_to_last = space.constant("next_to_last", phase.max_steps - 1)
    return When(tuple(body), space.own["steps"], next_to_last)
