"""Small routines that every generated module shares. They run only as compiled code."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numba.extending import register_jitable

from bionet import streams
from bionet.engines.cells import (
    fence,
    fold_max,
    fold_min,
    fold_sum,
    inside,
    store_whole,
)
from bionet.engines.gathering import copy_columns, look_up_pair
from bionet.engines.simd import (
    absolute,
    item,
    maximum,
    minimum,
    multiply_add,
    real,
    set_bits,
    trunc,
    where,
)

Cells: TypeAlias = Any
Vector: TypeAlias = Any
Pointer: TypeAlias = Any
Function = TypeVar("Function", bound=Callable[..., Any])

COMPILER_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}


def kernel(function: Function) -> Function:
    """Compile a function into its callers, where its sizes are constants."""
    return cast(Function, register_jitable(forceinline=True, **COMPILER_OPTIONS)(function))


draw, unit_interval = kernel(streams.draw), kernel(streams.unit_interval)


@kernel
def copy(source: Cells, target: Cells, size: int) -> None:
    """Copy a layer's cells, and the padding after them."""
    for j in range(0, size, source.step):
        target.wide[j] = source.wide[j]


@kernel
def fetch(pattern: Cells, cells: Cells, size: int) -> None:
    """Give every lane the same pattern, which has one lane and no padding."""
    whole = size - size % cells.step if cells.lanes == 1 else 0
    for j in range(0, whole, cells.step):
        cells.wide[j] = pattern.wide[j]
    for j in range(whole, size):
        cells[j] = pattern[j]


@kernel
def fetch_by_lane(table: Cells, rows: Pointer, first: int, cells: Cells, size: int) -> None:
    """Give each lane the pattern `rows[first + lane]` of the table."""
    run = 128 // table.bits
    if size >= run:
        for j in range(0, size, run):
            copy_columns(table + min(j, size - run), size, rows, first, cells + min(j, size - run))
        return
    for lane in range(cells.lanes):
        for j in range(size):
            cells.flat[j * cells.lanes + lane] = table.flat[rows[first + lane] * size + j]


@kernel
def fill(cells: Cells, size: int, value: Vector) -> None:
    whole = size - size % cells.step
    for j in range(0, whole, cells.step):
        cells.wide[j] = value
    for j in range(whole, size):
        cells[j] = value


@kernel
def largest_size(cells: Cells, size: int) -> Vector:
    best = cells.wide.zero
    for j in range(0, size, cells.step):
        best = maximum(best, where(inside(cells.wide, size - j), absolute(cells.wide[j]), 0))
    return fold_max(cells, best)


@kernel
def largest(cells: Cells, size: int) -> Vector:
    best = cells.wide.zero - math.inf
    for j in range(0, size, cells.step):
        best = maximum(best, where(inside(cells.wide, size - j), cells.wide[j], best))
    return fold_max(cells, best)


@kernel
def is_silent(cells: Cells, size: int) -> bool:
    """Whether every unit is at exactly zero, as at the start of a phase. One lane only."""
    for j in range(0, size, cells.step):
        if set_bits(inside(cells.wide, size - j) & (cells.wide[j] != 0)):
            return False
    return True


@kernel
def mean(cells: Cells, size: int) -> Vector:
    total = cells.wide.zero
    for j in range(0, size, cells.step):
        total += where(inside(cells.wide, size - j), cells.wide[j], 0)
    return fold_sum(cells, total) / size


@kernel
def active_share(cells: Cells, size: int) -> Vector:
    """The share of units at 0.5 or more, counting at least one."""
    count = cells.wide.zero
    for j in range(0, size, cells.step):
        count += inside(cells.wide, size - j) & (cells.wide[j] >= 0.5)
    return maximum(fold_sum(cells, count), 1) / size


@kernel
def poison(cells: Cells, size: int) -> Vector:
    """Zero in each lane whose values are far from overflowing, and NaN in the others."""
    total = other = cells.wide.zero
    for j in range(0, size, cells.step):
        total, other = other, multiply_add(cells.wide[j], cells.wide[j], total)
    return fold_sum(cells, total + other) * 0


@kernel
def interpolate(table: Cells, low: float, high: float, samples: int, x: Vector) -> Vector:
    """A `Curve` at x. The table ends with a spare sample."""
    position = (x - low) * ((samples - 1) / (high - low))
    position = where(position > 0, minimum(position, samples - 1), 0)
    whole = trunc(position)
    below, above = look_up_pair(table, whole)
    return multiply_add(multiply_add(x, 0, position - whole), above - below, below)


@kernel
def _split(cells: Cells, size: int, cut: float) -> tuple[float, float, float, float]:
    """The count, the least and the sum of the values above the cut, and the greatest other."""
    count = top = cells.wide.zero
    least, greatest = count + math.inf, count - math.inf
    for j in range(0, size, cells.step):
        values = where(inside(cells.wide, size - j), cells.wide[j], -math.inf)
        above = values > cut
        count += above
        top += where(above, values, 0)
        least = minimum(least, where(above, values, math.inf))
        greatest = maximum(greatest, where(above, -math.inf, values))
    return (
        item(fold_sum(cells, count)),
        item(fold_min(cells, least)),
        item(fold_sum(cells, top)),
        item(fold_max(cells, greatest)),
    )


@kernel
def rank(cells: Cells, size: int, k: int, hint: Cells) -> tuple[Vector, Vector, Vector, Vector]:
    """The k-th and (k+1)-th largest values of a pool, and the means of the top k and the rest.

    A cut moves one value at a time until k lie above it. It starts where it lay in the last step,
    relative to the pool's mean, which is seldom more than a move away. One lane only.
    """
    average = mean(cells, size)
    cut, moved = item(average + hint[0]), 0
    kth = top = following = cut
    for _ in range(size + 1):
        count, kth, top, following = _split(cells, size, cut)
        if count > k and moved >= 0:
            cut, moved = kth, 1
        elif count < k and moved <= 0:
            cut, moved = np.nextafter(following, item(average - math.inf)), -1
        else:
            if count != k:  # the k-th and the next are equal
                kth = following = kth if count > k else following
                top = item(cells.zero + top + (k - count) * kth)
            break
    hint[0] = (kth + following) / 2 - average
    zero = cells.zero
    return zero + kth, zero + following, (zero + top) / k, (average * size - top) / (size - k)


@kernel
def select(cells: Cells, chosen: Cells, size: int, target: Cells) -> int:
    """Copy the cells at which `chosen` is not 0, in order, and count them. One lane only."""
    count = 0
    for j in range(size):
        target.flat[count] = cells.flat[j]
        count += chosen.flat[j] != 0
    return count


@kernel
def rank_few(cells: Cells, size: int, k: int, hint: Cells) -> tuple[Vector, ...]:
    """As `rank`, for a pool that may have k units or fewer. Its missing losers count as 0."""
    if size > k:
        return rank(cells, size, k, hint)
    zero = cells.zero
    if size == 0:
        return zero, zero, zero, zero
    return zero + _split(cells, size, -math.inf)[1], zero, mean(cells, size), zero


@kernel
def rank_sorted(cells: Cells, size: int, k: int, largest: Cells) -> tuple[Vector, ...]:
    """As `rank`, from the pool's largest values in order."""
    top = cells.zero
    for j in range(k):
        top += largest[j]
    return largest[k - 1], largest[k], top / k, (mean(cells, size) * size - top) / (size - k)


@kernel
def score(
    act: Cells, target: Cells, span: Cells, size: int, midpoint: float, kind: int, rmse: float
) -> Any:
    """One pattern's first six `scores.TOTALS`, in each lane.

    `span` is each unit's range in the data's units. `kind` is a position in `schema.SCORES`: the
    layer's criterion for a right answer. A graded pattern is right when the root-mean-square error
    of its activity is at most `rmse`.
    """
    wrong_bits = squared = squared_in_data = targets = act.zero
    best_target = best_other = act.zero - math.inf
    for j in range(size):
        fence()
        wanted, error = target[j] > midpoint, act[j] - target[j]
        wrong_bits += absolute(real(act[j] > midpoint) - wanted)
        squared += error * error
        squared_in_data += (error * span[j]) * (error * span[j])
        targets += wanted
        best_target = maximum(best_target, where(wanted, act[j], -math.inf))
        best_other = maximum(best_other, where(wanted, -math.inf, act[j]))
    all_bits = real(wrong_bits == 0)
    # Where every unit is a target or none is, no winner means anything, and the bits decide.
    accurate = where((targets > 0) & (targets < size), best_target > best_other, all_bits)
    if kind == 2:
        accurate = all_bits = real(squared <= rmse * rmse * size)
    right = accurate if kind == 1 else all_bits
    return right, accurate, all_bits, wrong_bits, squared_in_data, squared


@kernel
def is_right(
    act: Cells, target: Cells, span: Cells, size: int, midpoint: float, kind: int, rmse: float
) -> Any:
    """The first of `score`. With the kind a constant, the compiler drops what it does not need."""
    if kind == 0:
        return score(act, target, span, size, midpoint, 0, rmse)[0]
    return score(act, target, span, size, midpoint, kind, rmse)[0]


@kernel
def shuffle(order: Pointer, count: int, keys: Pointer, fractions: Cells, choices: Pointer) -> None:
    """Fisher and Yates's shuffle, from the inside out, of each lane's column by its own key.

    A draw has 52 bits, so it serves for several choices while at least 32 of them are left.
    `fractions` and `choices` are room to work in.
    """
    lanes, spent = fractions.lanes, 1
    for lane in range(lanes):
        order[lane], fractions.flat[lane] = 0, unit_interval(keys[lane])
    for i in range(1, count):
        if spent * (i + 1) > 2**20:
            spent = 1
            for lane in range(lanes):
                fractions.flat[lane] = unit_interval(draw(keys[lane], i))
        spent *= i + 1
        scaled = fractions[0] * (i + 1)
        chosen = minimum(trunc(scaled), i)
        fractions[0] = scaled - chosen
        store_whole(choices, chosen)
        for lane in range(lanes):
            place = choices[lane] * lanes + lane
            order[i * lanes + lane] = order[place]
            order[place] = i


@kernel
def normal(key: int, index: int) -> float:
    """Box and Muller's transform of two draws."""
    radius = math.sqrt(-2 * math.log(unit_interval(draw(key, 2 * index))))
    return radius * math.cos(2 * math.pi * unit_interval(draw(key, 2 * index + 1)))


@kernel
def scheduled(knots: Pointer, count: int, linear: int, epoch: float) -> float:
    """The factor at a fractional epoch. The knots are pairs of an epoch and a factor."""
    factor = knots[1] if linear else 1.0
    for k in range(0, 2 * count, 2):
        if epoch >= knots[k]:
            factor = knots[k + 1]
            if linear and k + 2 < 2 * count:
                progress = (epoch - knots[k]) / (knots[k + 2] - knots[k])
                factor += progress * (knots[k + 3] - factor)
    return float(factor)


@kernel
def any_lane(mask: Vector) -> bool:
    return bool(set_bits(mask))
