"""Inference: clamp any layers, wholly, in part or softly, and let the rest settle."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bionet.data import as_pattern
from bionet.errors import DataError, DivergenceError, UntrainedFeedbackWarning, warn_caller
from bionet.measures.trials import State
from bionet.plan import InterventionLevel, Layer, Plan, Projection
from bionet.plan.kinds import kinds_in_training
from bionet.plan.learnability import reached
from bionet.simulation.conversion import Conversion
from bionet.simulation.engines import Engines
from bionet.simulation.nodes import named_state


def settle(
    engines: Engines,
    clamps: Mapping[str, ArrayLike],
    strength: float | Mapping[str, Any],
    start: Mapping[str, ArrayLike],
    trace: bool,
) -> State:
    """As `Simulation.settle`, with plain activities by layer."""
    plan = engines.plan
    given = {plan.layer(name): values for name, values in clamps.items()}
    strengths = _strengths(plan, given, strength)
    partly = {x: v for x, v in given.items() if np.any(strengths[x] < 1) or _has_gaps(v)}
    receivers = {projection.receiver for projection in plan.projections}
    silent = [x for x in plan.layers if x.role == "input" and x not in receivers]
    whole = [layer for layer in given if layer not in partly]
    names = frozenset(layer.name for layer in (*whole, *silent))
    pattern = as_pattern({layer.name: given[layer] for layer in whole}, whole)
    interventions = engines.interventions
    for layer, values in partly.items():
        known = ~np.isnan(numbers := _numbers(layer, values))
        held = _in_range(layer, np.where(known, numbers, layer.unit.midpoint))[known.ravel()]
        # A unit without input has no dynamics for a soft clamp to pull on, so it is set directly.
        hold: Any = np.broadcast_to(strengths[layer], layer.size)[known.ravel()]
        held, hold = (held * hold, 1.0) if layer in silent else (held, hold)
        interventions = interventions.clamping(layer, known.ravel(), held, hold)
    first = {plan.layer(name).name: _start(plan.layer(name), x) for name, x in start.items()}
    for layer in (plan.layer(name) for name in first.keys() - names):
        if not layer.unit.integrates_activity and layer.role != "context":
            raise DataError(
                f"{layer.name} cannot start from given activities, since its units work out their "
                "activity from inner variables. Clamp it with an event at time 0 and release it "
                "later, or go on from the trial before with settling.phases.<name>.start: previous."
            )

    engine = engines.for_inference(
        names, InterventionLevel.UNITS if partly else InterventionLevel.NONE
    )
    if partly:
        engine.impose(interventions)
    try:
        state = engine.settle(pattern, first, trace)
    finally:
        if partly:
            engine.impose(engines.interventions)
    if engine is engines.main and not partly:
        return state
    notes = _notes(plan, engine.plan, {layer.name for layer in given}, bool(first))
    for note in notes:
        warn_caller(note, UntrainedFeedbackWarning)
    return replace(state, notes=notes)


def public_state(state: State, conversion: Conversion) -> State:
    """A state as users get it: finite, in the data's units, and readable by node."""
    for name, values in state.items():
        if not np.isfinite(values).all():
            raise DivergenceError(
                f"the activity of {name} stopped being finite. Use smaller weights, or units "
                "with a bounded range."
            )
    return named_state(conversion.plan, conversion.state(state))


def _strengths(plan: Plan, given: Mapping[Layer, Any], strength: Any) -> dict[Layer, Any]:
    strengths = dict.fromkeys(given, 1.0 if isinstance(strength, Mapping) else strength)
    if isinstance(strength, Mapping):
        strengths |= {plan.layer(name): value for name, value in strength.items()}
    for layer, value in strengths.items():
        if layer not in given or layer.role == "context":
            raise DataError(f"{layer.name} is a context layer, or has a strength but no values")
        by_unit = isinstance(value, np.ndarray) and value.shape == (layer.size,)
        if not (by_unit or isinstance(value, int | float)) or not np.all(
            (value > 0) & (value <= 1)
        ):
            raise DataError(f"a clamp's strength is above 0 and at most 1, not {value!r}")
    return strengths


def _has_gaps(values: ArrayLike) -> bool:
    try:
        return bool(np.isnan(np.asarray(values, float)).any())
    except (TypeError, ValueError):
        return False  # as_pattern will say what is wrong


def _numbers(layer: Layer, values: ArrayLike) -> Any:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError):
        raise DataError(f"the values for {layer.name} are not an array of numbers") from None


def _in_range(layer: Layer, values: ArrayLike) -> Any:
    return as_pattern({layer.name: values}, [layer]).arrays[layer.name][0]


def _start(layer: Layer, values: ArrayLike) -> Any:
    """A layer's starting activities, checked against its range. NaN leaves a unit at rest."""
    gaps = np.isnan(numbers := _numbers(layer, values))
    return np.where(
        gaps.ravel(), np.nan, _in_range(layer, np.where(gaps, layer.unit.midpoint, numbers))
    )


def _was_trained(plan: Plan, projection: Projection) -> bool:
    """Whether a projection's weights mean something: they learn, or the graph gives them."""
    if projection.direction != "feedback" or projection.tied or projection.init.value is not None:
        return True
    learning = projection.learning
    if not (learning and learning.rate):
        return plan.settings.weights is not None
    # A receiver that is always clamped has no error, which only some rules can do without.
    phases = [x for kind in kinds_in_training(plan) for x in kind.phases] or plan.phases
    is_ever_free = any(phase.drives(projection) for phase in phases)
    return is_ever_free or learning.hebb > 0 or "post_plus - post_minus" not in learning.rule.change


def _notes(plan: Plan, asked: Plan, given: set[str], has_start: bool) -> tuple[str, ...]:
    """Warn of free layers whose activity says nothing of what the network has learned."""
    live = [plan.projections[projection.index] for projection in asked.phases[0].live]
    sources = [layer for layer in plan.layers if layer.name in given]
    informed = reached(sources, live)
    trusted = reached(sources, [p for p in live if _was_trained(plan, p)])
    untrained = [p for p in live if p.sender in informed and p.receiver not in trusted]
    notes = [
        f"{p.receiver.name} is driven through the feedback {p.title}, "
        "which was never trained, so its activity does not show what the network has learned"
        for p in untrained
        if not _was_trained(plan, p)
    ]
    unreached = [x.name for x in plan.layers if x not in informed and x.role != "context"]
    if unreached and not has_start:
        notes.append(f"no connection leads from what is clamped to {', '.join(unreached)}")
    return tuple(notes)
