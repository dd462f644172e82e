"""The k largest values of each pool, for one network."""

import math
from typing import Any

from bionet.engines.compiled.kernels.compiling import Reals, helper, kernel
from bionet.engines.compiled.kernels.reducing import counted
from bionet.engines.compiled.simd.pointers import address_of, fold_max, fold_min, fold_sum
from bionet.engines.compiled.simd.vectors import (
    absolute,
    count_bits,
    item,
    maximum,
    minimum,
    set_bits,
    where,
)


@helper
def _split(source: Reals, alive: Reals, start: int, stop: int, cut: Any, inclusive: bool) -> Any:
    """The count, the least and the sum of the values above a cut, and the greatest other."""
    count, top = 0, source.wide.zero
    least, greatest = top + math.inf, top - math.inf
    for j in range(start, stop, source.step):
        values = counted(source.wide[j], alive, j, stop - j, -math.inf)
        above = values >= cut if inclusive else values > cut
        count += count_bits(set_bits(above))
        top += where(above, values, 0)
        least = minimum(least, where(above, values, math.inf))
        greatest = maximum(greatest, where(above, -math.inf, values))
    return count, fold_min(source, least), fold_sum(source, top), fold_max(source, greatest)


@kernel
def rank(
    source: Reals, size: int, pools: int, winners: Reals, alive: Reals, hints: Reals,
    kth: Reals, following: Reals, mean_top: Reals, mean_rest: Reals,
) -> None:  # fmt: skip
    """A cut moves one value at a time until k lie above it.

    It starts where it lay the last time, relative to the pool's mean, which is seldom more than a
    move away. No result depends on where it starts.
    """
    for pool in range(pools):
        start, stop, living = pool * size, (pool + 1) * size, size
        total = source.wide.zero
        for j in range(start, stop, source.step):
            total += counted(source.wide[j], alive, j, stop - j, 0)
        if address_of(alive):
            living = _split(alive, alive, start, stop, source.zero, False)[0]
        k = min(int(item(minimum(maximum(source.zero + 1, winners[pool]), size))), living)
        whole = fold_sum(source, total)
        cut = whole / size + hints[pool]
        cut = where(absolute(cut) < math.inf, cut, 0)
        count, least, top, greatest = _split(source, alive, start, stop, cut, False)
        for _ in range(size):
            if count >= k:
                break
            count, least, top, greatest = _split(source, alive, start, stop, greatest, True)
        for _ in range(size):
            if count <= k:
                break
            cut = least
            count, least, top, greatest = _split(source, alive, start, stop, cut, False)
            if count < k:  # the k-th and the next are equal
                least, top = cut, top + (k - count) * cut
        kth[pool], mean_top[pool] = (least, top / k) if k else (source.zero, source.zero)
        following[pool] = greatest if living > k else source.zero
        mean_rest[pool] = (whole - top) / (living - k) if living > k else source.zero
        hints[pool] = (kth[pool] + following[pool]) / 2 - whole / size
