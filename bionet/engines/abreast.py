"""Trials, or a trial's two phases, that settle side by side.

A large network's settling is limited by how fast weights come from the cache. Abreast, a weight
that has been fetched serves several sums. Each trial or phase has a *desk*, which is a copy of the
workspace, and gets the same bits as it would get alone.
"""

from bionet.plan import Plan, Projection

MOST_DESKS = 32
FEWEST_WEIGHTS = 8192
"""Smaller matrices stay in the nearest cache anyway. Networks that fit in lanes have none."""


def is_large(projection: Projection) -> bool:
    return projection.wiring.count >= FEWEST_WEIGHTS


def can_go_abreast(plan: Plan) -> bool:
    """No trial depends on another or on a clock, and some weights are worth sharing."""
    return any(map(is_large, plan.projections)) and not (plan.keeps_time or plan.is_sequential)


def has_twin_phases(plan: Plan) -> bool:
    """Its two phases both start from rest, and take steps of all their layers at once."""
    return len(plan.phases) == 2 and all(
        phase.free and phase.order == "synchronous" and phase.start is None and not phase.formulas
        for phase in plan.phases
    )
