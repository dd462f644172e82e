"""Sums and maxima over units or synapses. `alive` is null where nothing can be lesioned."""

import math

from bionet.engines.compiled.kernels.compiling import Int32s, Reals, Vector, Words, helper, kernel
from bionet.engines.compiled.simd.pointers import address_of, at, fold_max, fold_sum, inside
from bionet.engines.compiled.simd.vectors import absolute, maximum, where
from bionet.model.mechanism import REDUCTIONS

SUM, MEAN, MAX, MAX_ABS, COUNT = map(REDUCTIONS.index, ("sum", "mean", "max", "max_abs", "count"))


@helper
def counted(values: Vector, alive: Reals, j: int, left: int, otherwise: float) -> Vector:
    """The vector at j, with `otherwise` for lesioned units and for those past the last `left`."""
    if address_of(alive):
        values = where(alive.wide[j] > 0, values, otherwise)
    return values if left >= alive.step else where(inside(alive.wide, left), values, otherwise)


@kernel
def add_up(target: Reals, kind: int, pools: int, alive: Reals, source: Reals, size: int) -> None:
    for pool in range(pools):
        total = living = source.wide.zero
        for j in range(pool * size, (pool + 1) * size, source.step):
            values, left = source.wide[j], (pool + 1) * size - j
            total += counted(
                where(values != 0, 1, 0) if kind == COUNT else values, alive, j, left, 0
            )
            if address_of(alive):
                living += counted(source.wide.zero + 1, alive, j, left, 0)
        count = maximum(fold_sum(source, living), 1) if address_of(alive) else source.zero + size
        target[pool] = fold_sum(source, total) / count if kind == MEAN else fold_sum(source, total)


@kernel
def largest(target: Reals, kind: int, pools: int, alive: Reals, sources: int, rest: Words) -> None:
    """`rest` holds each source's address, and the size of its pools."""
    for pool in range(pools):
        best = target.wide.zero - math.inf
        for k in range(sources):
            source, size = at(rest[2 * k], target), rest[2 * k + 1]
            if size == 1 and not address_of(alive):
                best = maximum(best, absolute(source[pool]) if kind == MAX_ABS else source[pool])
                continue
            for j in range(pool * size, (pool + 1) * size, source.step):
                values = absolute(source.wide[j]) if kind == MAX_ABS else source.wide[j]
                best = maximum(best, counted(values, alive, j, (pool + 1) * size - j, -math.inf))
        found = fold_max(target, best)
        target[pool] = where(found > -math.inf, found, 0)


@kernel
def over_synapses(
    target: Reals, kind: int, size: int, alive: Reals, source: Reals, places: Int32s,
    bounds: Int32s,
) -> None:  # fmt: skip
    """The synapses of the target's j-th value lie at `places[bounds[j] : bounds[j + 1]]`."""
    for j in range(size):
        total, count, best = source.zero, source.zero, source.zero - math.inf
        for k in range(bounds[j], bounds[j + 1]):
            value = source[places[k]]
            counts = alive[places[k]] if address_of(alive) else source.zero + 1
            total += where(counts > 0, where(value != 0, 1, 0) if kind == COUNT else value, 0)
            best = maximum(
                best, where(counts > 0, absolute(value) if kind == MAX_ABS else value, best)
            )
            count += counts
        if kind in (MAX, MAX_ABS):
            total = where(count > 0, best, 0)
        target[j] = total / maximum(count, 1) if kind == MEAN else total
