"""Edges whose two directions are each other's transpose, and so can be sent in one pass.

Settling is limited by how fast weights come from the cache. One pass halves that traffic.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from bionet.engines.abreast import is_large
from bionet.engines.storage import TILE_BYTES, Storage
from bionet.plan import Openness, Phase, Plan, Projection, Weights


def mirroring(plan: Plan, storage: Mapping[Projection, Storage]) -> Iterator[Storage]:
    """For each edge whose structure lets it stay mirrored, the matrix to read: the less padded."""
    for back in (p for p in plan.projections if p.mirrors):
        pair = plan.projections[back.partner or 0], back
        keeps_mirror = not plan.protocol.two_way and all(
            x.learning and x.learning.rule.symmetric and not x.learning.hebb for x in pair
        )
        is_dense = not any(x.delay or x.synapse.limits or storage[x].skips_silent for x in pair)
        if (back.tied or keeps_mirror) and is_dense and is_large(back):
            # Sending both ways at once needs twice the registers.
            narrow = [replace(storage[x], tile_bytes=TILE_BYTES // 2) for x in pair]
            usable = [each for each in narrow if each.contiguous and each.columns >= 8]
            yield from sorted(usable, key=lambda each: each.size)[:1]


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
