"""The k largest values of each pool, for one network."""

import math
from typing import Any

from bionet.engines.compiled.kernels.compiling import WORDS, Reals, helper, kernel
from bionet.engines.compiled.kernels.reducing import counted
from bionet.engines.compiled.simd.pointers import (
    address_of,
    at,
    fold_max,
    fold_min,
    fold_sum,
    inside,
)
from bionet.engines.compiled.simd.vectors import (
    count_bits,
    item,
    mask_of,
    maximum,
    minimum,
    set_bits,
    where,
)


@helper
def _split(source: Reals, alive: Reals, start: int, stop: int, chosen: Any) -> Any:
    """The count, the least and the sum of the chosen values, and the greatest and sum of the rest.

    `chosen` has a word of bits for each vector.
    """
    count, k, top, rest = 0, 0, source.wide.zero, source.wide.zero
    least, greatest = top + math.inf, top - math.inf
    for j in range(start, stop, source.step):
        values, above = (
            counted(source.wide[j], alive, j, stop - j, -math.inf),
            mask_of(chosen[k], top),
        )
        count, k = count + count_bits(chosen[k]), k + 1
        top += where(above, values, 0)
        rest += where(above, 0, counted(values, alive, j, stop - j, 0))
        least = minimum(least, where(above, values, math.inf))
        greatest = maximum(greatest, where(above, -math.inf, values))
    folded = fold_min(source, least), fold_sum(source, top)
    return count, folded[0], folded[1], fold_max(source, greatest), fold_sum(source, rest)


@helper
def _cut(
    source: Reals, alive: Reals, start: int, stop: int, chosen: Any, cut: Any, or_equal: bool
) -> Any:
    """Choose the values above a cut."""
    for k in range((stop - start + source.step - 1) // source.step):
        j = start + k * source.step
        values = counted(source.wide[j], alive, j, stop - j, math.nan)
        chosen[k] = set_bits(values >= cut if or_equal else values > cut)
    return _split(source, alive, start, stop, chosen)


@kernel
def rank(
    source: Reals, size: int, pools: int, winners: Reals, alive: Reals, last_winners: int,
    kth: Reals, following: Reals, mean_top: Reals, mean_rest: Reals,
) -> None:  # fmt: skip
    """The last winners usually win again. If not, a cut moves until k values lie above it.

    No result depends on who won last.
    """
    vectors = (size + source.step - 1) // source.step
    for pool in range(pools):
        start, stop, living = pool * size, (pool + 1) * size, size
        chosen = at(last_winners + 8 * pool * vectors, WORDS)
        for j in range(start, stop if address_of(alive) else start, source.step):
            living -= count_bits(set_bits(inside(alive.wide, stop - j) & (alive.wide[j] == 0)))
        k = min(int(item(minimum(maximum(source.zero + 1, winners[pool]), size))), living)
        count, least, top, greatest, rest = _split(source, alive, start, stop, chosen)
        if count != k or not set_bits(least > greatest):
            count, least, top, greatest, rest = _cut(
                source, alive, start, stop, chosen, greatest, True
            )
            for _ in range(size):
                if count >= k:
                    break
                count, least, top, greatest, rest = _cut(
                    source, alive, start, stop, chosen, greatest, True
                )
            for _ in range(size):
                if count <= k:
                    break
                cut = least
                count, least, top, greatest, rest = _cut(
                    source, alive, start, stop, chosen, cut, False
                )
                if count < k:  # the k-th and the next are equal
                    least, top, rest = cut, top + (k - count) * cut, rest - (k - count) * cut
        kth[pool], mean_top[pool] = (least, top / k) if k else (source.zero, source.zero)
        following[pool] = greatest if living > k else source.zero
        mean_rest[pool] = rest / (living - k) if living > k else source.zero
