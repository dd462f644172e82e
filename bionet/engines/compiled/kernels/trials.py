"""Before and after a trial's phases: present a pattern, and score and record the answer."""

import math
from typing import Any

from bionet.engines.compiled.kernels.basics import any_lane, copy, draw
from bionet.engines.compiled.kernels.compiling import (
    BYTES,
    INT32S,
    SCORING,
    WORDS,
    Control,
    Key,
    Reals,
    Scoring,
    Totals,
    Words,
    helper,
    kernel,
)
from bionet.engines.compiled.simd.pointers import address_of, at, copy_columns, fence, fold_sum
from bionet.engines.compiled.simd.vectors import absolute, maximum, multiply_add, where
from bionet.measures.scores import TOTALS

RIGHT_OR_WRONG, ADDED_UP = TOTALS.index("wrong_bits"), TOTALS.index("sst")
"""How many totals are a product over the layers, and how many come from the answers at all."""


@kernel
def is_held(control: Control, slot: int) -> bool:
    return bool(slot < control.trials)


@kernel
def choose(control: Control, slot: int, chosen: Words, key: Key, continues: Reals) -> None:
    """Find a workspace's pattern. Training, tests and trials by hand each have their own noise."""
    place, testing = control.first + slot, control.testing
    chosen[0] = pattern = place if testing else at(control.order, INT32S)[place]
    stream = draw(draw(control.dynamics_key[0], control.epoch[0]), control.by_hand)
    key[0] = draw(stream, 2 * pattern + testing)
    starts = control.test_starts if testing else control.train_starts
    is_start = starts != 0 and at(starts, BYTES)[pattern] != 0
    continues[0] = control.by_hand != 0 or not (
        is_start if testing or control.sequences else place == 0 and not control.unbroken
    )


@kernel
def fetch(table: Words, chosen: Words, target: Reals, size: int) -> None:
    """Give every lane the same pattern. `table` points at the address of the patterns."""
    pattern = at(table[0], target.one_lane) + chosen[0] * size
    whole = size - size % target.step if target.lanes == 1 else 0
    for j in range(0, whole, target.step):
        target.wide[j] = at(address_of(pattern), target).wide[j]
    for j in range(whole, size):
        target[j] = pattern[j]


@kernel
def fetch_by_lane(table: Words, rows: Words, place: Words, target: Reals, size: int) -> None:
    """Give each lane its own pattern, from a place in an order that has a column for each lane."""
    patterns, order = at(table[0], target.one_lane), at(rows[0], INT32S)
    first, run = place[0] * target.lanes, 128 // target.bits
    for j in range(0, size if size >= run else 0, run):
        start = min(j, size - run)
        copy_columns(patterns + start, size, order, first, target + start)
    for lane in range(target.lanes if size < run else 0):
        for j in range(size):
            target.flat[j * target.lanes + lane] = patterns.flat[order[first + lane] * size + j]


@helper
def _score(act: Reals, target: Reals, span: Reals, size: int, scoring: Scoring, kind: int) -> Any:
    """One pattern's totals in each lane. `span` is each unit's range in the data's units.

    `kind` is a position in `schema.SCORES`: the layer's criterion for a right answer.
    """
    wrong_bits = squared = squared_in_data = targets = act.zero
    best_target = best_other = act.zero - math.inf
    midpoint = act.one_lane.zero + scoring.midpoint
    for j in range(size):
        fence()
        wanted, error = target[j] > midpoint, act[j] - target[j]
        wrong_bits += absolute(where(act[j] > midpoint, 1, 0) - wanted)
        squared += error * error
        squared_in_data += (error * span[j]) * (error * span[j])
        targets += wanted
        best_target = maximum(best_target, where(wanted, act[j], -math.inf))
        best_other = maximum(best_other, where(wanted, -math.inf, act[j]))
    all_bits = where(wrong_bits == 0, 1, 0)
    # Where every unit is a target or none is, no winner means anything, and the bits decide.
    accurate = where((targets > 0) & (targets < size), best_target > best_other, all_bits)
    if kind == 2:
        accurate = all_bits = where(squared <= scoring.criterion**2 * size, 1, 0)
    return (
        accurate if kind == 1 else all_bits,
        accurate,
        all_bits,
        wrong_bits,
        squared_in_data,
        squared,
    )


@kernel
def score(
    act: Reals, target: Reals, span: Reals, size: int, scoring: Scoring, found: Reals
) -> None:
    found[0], found[1], found[2], found[3], found[4], found[5] = _score(
        act, target, span, size, scoring, scoring.kind
    )


@kernel
def keep_if_right(
    act: Reals, target: Reals, span: Reals, size: int, scoring: Scoring, busy: Reals
) -> None:
    """With the kind a constant, the compiler drops the totals that it does not need."""
    if scoring.kind == 0:
        busy[0] *= _score(act, target, span, size, scoring, 0)[0]
    else:
        busy[0] *= _score(act, target, span, size, scoring, scoring.kind)[0]


@kernel
def add_scores(totals: Totals, like: Reals, layers: int, rest: Words) -> None:
    """Add one answer's scores. `rest` holds the addresses of each layer's `found` and `scoring`."""
    for k in range(ADDED_UP):
        total = at(rest[0], like)[k]
        for layer in range(1, layers):
            value = at(rest[2 * layer], like)[k]
            total = total * value if k < RIGHT_OR_WRONG else total + value
        totals[k] += total
    for layer in range(layers):
        totals[ADDED_UP] += at(rest[2 * layer + 1], SCORING).variance


@kernel
def tally(like: Reals, totals: Totals, count: int, rest: Words) -> None:
    """`rest` holds pairs: the position of a total, and the address of what is added to it."""
    for k in range(count):
        totals[rest[2 * k]] += at(rest[2 * k + 1], like)[0]


@kernel
def leave_out(shown: Reals, total: Totals, found: Reals) -> None:
    """A trial that was `shown` its answer is counted apart, and not as accurate."""
    total[0] += shown[0]
    found[1] *= 1 - shown[0]


@kernel
def count_trial(control: Control, accurate: Totals, like: Reals, layers: int, rest: Words) -> None:
    """`rest` holds the address of each answering layer's scores."""
    is_accurate = layers > 0
    for layer in range(layers):
        is_accurate &= any_lane(at(rest[layer], like)[1] > 0)
    accurate[0] += is_accurate
    control.trained += 1


@kernel
def check_finite(values: Reals, size: int, non_finite: Reals) -> None:
    """Make a flag NaN in each lane whose values are near to overflowing."""
    total = other = values.wide.zero
    for j in range(0, size, values.step):
        total, other = other, multiply_add(values.wide[j], values.wide[j], total)
    found = fold_sum(values, total + other) * 0
    if any_lane(found != 0):  # other threads write here too
        non_finite[0] += found


@kernel
def record(
    control: Control, mode: int, chosen: Words, like: Reals, width: int, count: int, rest: Words
) -> None:
    """Copy a wanted trial to the record buffer. `rest` holds each variable's address and size."""
    if control.recording != mode or not at(control.wanted, BYTES)[chosen[0]]:
        return
    if control.buffered >= control.capacity:
        return
    target = at(control.buffer, like) + control.buffered * width
    for k in range(count):
        copy(at(rest[2 * k], like), target, rest[2 * k + 1])
        target = target + rest[2 * k + 1]
    at(control.buffered_patterns, WORDS)[control.buffered] = chosen[0]
    control.buffered += 1
