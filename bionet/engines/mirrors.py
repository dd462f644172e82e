"""Edges whose two directions are each other's transpose, and so can be sent in one pass.

Settling is limited by how fast weights come from the cache. One pass halves that traffic.
"""

from collections.abc import Mapping

import numpy as np

from bionet.engines.storage import Storage
from bionet.plan import Openness, Phase, Plan, Projection, Weights

FEWEST_WEIGHTS = 8192
"""Smaller matrices stay in the nearest cache anyway. Networks that fit in lanes have none."""


def may_mirror(plan: Plan, projection: Projection, storage: Mapping[Projection, Storage]) -> bool:
    """From the structure alone. This is the first of the pair, whose matrix is the one read."""
    if projection.partner != projection.index + 1:
        return False
    pair = projection, plan.projections[projection.partner]
    keeps_mirror = all(
        x.learning and x.learning.rule.symmetric and not x.learning.hebb for x in pair
    )
    return (
        pair[1].mirrors
        and (projection.tied or (keeps_mirror and not plan.protocol.two_way))
        and projection.wiring.count >= FEWEST_WEIGHTS
        and storage[projection].contiguous
        and storage[projection].columns >= 8
        and not any(x.delay or x.synapse.limits or storage[x].skips_silent for x in pair)
    )


def sends_both(plan: Plan, projection: Projection, phase: Phase) -> bool:
    """Whether both directions of its edge are sent at the same moment of each step."""
    pair = projection, plan.projections[projection.partner or 0]
    is_whole = plan.openness < Openness.CONNECTIONS
    return is_whole and phase.order != "layered" and all(each in phase.live for each in pair)


def is_mirrored(plan: Plan, projection: Projection, states: list[Weights]) -> bool:
    """From the values: the weights and their pending changes mirror now, and will go on to."""
    back = plan.projections[projection.partner or 0]
    if projection.tied:
        return True
    assert projection.learning and back.learning
    return (
        projection.learning.rate == back.learning.rate
        and not plan.settings.learning.noise
        and all(
            np.array_equal(state[projection.key], state[back.key].swapaxes(-1, -2))
            for state in states
            if projection.key in state
        )
    )
