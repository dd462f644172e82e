"""The weights and biases that a network starts with, and those that it can be given."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet import streams
from bionet.plan.structure import Plan, Projection
from bionet.topology.schema import Init

Weights = dict[str, NDArray[Any]]
"""Effective weights as blocks, and biases, by their `key`. Leading axes count networks.

One network's also hold its `learned_variables`.
"""


def misfit(p: Projection, blocks: NDArray[Any]) -> str | None:
    """Why a projection cannot take these weights, if it cannot."""
    if limits := p.out_of_range(blocks):
        return f"its weights must lie {limits}"
    if p.wiring.shared and (blocks != blocks[:1]).any():
        return "its windows share their weights, and the file's differ"
    if p.symmetric and (blocks.ravel() != blocks.ravel()[p.wiring.opposites]).any():
        return "its weights are symmetric, and the file's are not"
    return None


def _opposite_places(p: Projection, other: Projection) -> tuple[NDArray[Any], NDArray[Any]]:
    """Places in the two projections' blocks that join the same units in opposite directions."""
    (i, j, ours), (k, m, theirs) = (
        x.wiring.connections(np.arange(math.prod(x.wiring.shape)).reshape(x.wiring.shape))
        for x in (p, other)
    )
    size = p.receiver.size
    _, here, there = np.intersect1d(i * size + j, m * size + k, return_indices=True)
    later = i[here] > j[here] if p is other else slice(None)
    return ours[here][later], theirs[there][later]


def initial_weights(
    plan: Plan,
    replicates: ArrayLike,
    candidates: ArrayLike = 0,
    only: Collection[str] | None = None,
) -> Weights:
    """Draw a network for each replicate and candidate; the two arrays broadcast together.

    Each projection has its own stream, so changing one leaves the others' weights as they were.
    """

    def drawn(init: Init, shape: tuple[int, ...], *name: str) -> NDArray[np.float64]:
        keys = streams.draw(streams.keys(plan.seed, replicates, *name), np.atleast_1d(candidates))
        if init.sigma is not None:
            values = init.sigma * streams.normal(keys, math.prod(shape))
            values += init.mean or 0
        elif init.low is not None and init.high is not None:
            values = init.low + (init.high - init.low) * streams.uniform(keys, math.prod(shape))
        else:
            values = np.full((*keys.shape, math.prod(shape)), np.ravel(init.value))
        return values.reshape(*keys.shape, *shape)

    def own(projection: Projection) -> NDArray[np.float64]:
        values = drawn(projection.init, projection.wiring.shape, "weights", *projection.place)
        return np.clip(values, *limits) if (limits := projection.synapse.limits) else values

    def blocks(projection: Projection) -> NDArray[np.float64]:
        if projection.mirrors and projection.partner is not None:
            partner = plan.projections[projection.partner]
            values = weights[partner.key] if partner.key in weights else blocks(partner)
            return values.swapaxes(-1, -2)
        values = own(projection)
        if projection.starts_as is not None:
            other = plan.projections[projection.starts_as]
            ours, theirs = _opposite_places(projection, other)
            lead = values.shape[:-3]
            values.reshape(*lead, -1)[..., ours] = own(other).reshape(*lead, -1)[..., theirs]
        block, row, column = projection.wiring.holes
        values[..., block, row, column] = 0
        if projection.wiring.shared:
            values[:] = values[..., :1, :, :]
        if projection.symmetric:
            flat, opposites = values.reshape(*values.shape[:-3], -1), projection.wiring.opposites
            flat[:] = flat[..., np.minimum(opposites, np.arange(len(opposites)))]
        return values if (scale := projection.wiring.scale) is None else values * scale

    weights: Weights = {}
    for projection in plan.projections:
        if only is None or projection.key in only:
            weights[projection.key] = blocks(projection)
    for bias in plan.biases:
        if only is None or bias.key in only:
            name = "bias", bias.layer.name, bias.direction
            weights[bias.key] = drawn(bias.init, (bias.layer.size,), *name)
    return weights
