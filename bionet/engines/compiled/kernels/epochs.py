"""The steps of batches, tests and epochs. They keep their place in a `records.CONTROL`."""

import math

from bionet.engines.compiled.kernels.basics import clear, draw, shuffle
from bionet.engines.compiled.kernels.compiling import (
    DOUBLES,
    INT32S,
    Control,
    Doubles,
    Int32s,
    Key,
    Reals,
    Totals,
    kernel,
)
from bionet.engines.compiled.simd.pointers import at
from bionet.engines.compiled.simd.vectors import set_bits
from bionet.measures.scores import TOTALS
from bionet.scheduler.stopping import DIVERGED, REACHED

SQUARED_ERROR = TOTALS.index("activity_sse")


@kernel
def begin_batch(control: Control, held: int, share: Reals) -> bool:
    """Say whether training goes on. If so, hold the first trials of the next batch."""
    if control.trials_left <= 0 or control.interrupted or control.stopped:
        return False
    size = min(control.batch, control.count - control.position)
    if size != control.batch_size:
        control.batch_size, share[0] = size, 1 / size if control.takes_mean else 1
    control.first, control.trials, control.last = (
        control.position,
        min(held, size),
        control.position + size,
    )
    return True


@kernel
def hold_next(control: Control, held: int) -> bool:
    """Say whether the batch or the test has more trials. If so, hold them."""
    if control.first + held >= control.last:
        return False
    control.first += held
    control.trials = min(held, control.last - control.first)
    return True


@kernel
def end_batch(control: Control, phases: int) -> bool:
    """Say whether the epoch is over too."""
    control.trials_left -= control.batch_size
    control.position = control.position + control.batch_size
    control.phases_run = phases
    if control.position < control.count:
        return False
    control.position = 0
    return True


@kernel
def prepare_epoch(control: Control, shuffle_keys: Key, fractions: Totals, choices: Int32s) -> bool:
    """Draw the order, which depends on the epoch's number alone, unless that has been done."""
    if control.prepared:
        return False
    lanes, order, control.prepared = fractions.lanes, at(control.order, INT32S), 1
    if not control.shuffles:
        for i in range(control.count * lanes):
            order[i] = i // lanes
        return True
    for lane in range(lanes):
        shuffle_keys[lane] = draw(control.order_key[lane], control.epoch[lane])
    sequences, bounds = at(control.sequence_order, INT32S), at(control.bounds, INT32S)
    shuffled = sequences if control.sequences else order
    shuffle(shuffled, control.sequences or control.count, shuffle_keys, fractions, choices)
    place = 0
    for k in range(control.sequences):
        for pattern in range(bounds[sequences[k]], bounds[sequences[k] + 1]):
            order[place] = pattern
            place += 1
    return True


@kernel
def find_in_schedule(
    control: Control, knots: Doubles, count: int, before: Reals, after: Reals, progress: Reals
) -> None:
    """The knots are pairs of an epoch and a factor. The first lies before every epoch."""
    for lane in range(before.lanes):
        epoch, k = control.epoch[lane] + control.position / max(control.count, 1), 0
        while k + 2 < 2 * count and epoch >= knots[k + 2]:
            k += 2
        is_between = 0 < k < 2 * count - 2
        before.flat[lane], after.flat[lane] = knots[k + 1], knots[k + 1 + 2 * is_between]
        progress.flat[lane] = (epoch - knots[k]) / (knots[k + 2] - knots[k]) if is_between else 0


@kernel
def is_test_due(control: Control, like: Reals, held: int) -> bool:
    """Note which lanes are tested after this epoch, and hold the test's first trials."""
    control.tested = -1
    for lane in range(like.lanes if control.test_every > 1 else 0):
        epoch = control.epoch[lane] + 1
        if epoch % control.test_every and epoch != control.last_epoch:
            control.tested ^= 1 << lane
    if not (control.tests and control.tested << (64 - like.lanes)):
        return False
    control.first, control.last, control.trials = (
        0,
        control.test_count,
        min(held, control.test_count),
    )
    return True


@kernel
def begin_test(
    control: Control, learning: Reals, training: Reals, scores: Totals, size: int, phases: int
) -> None:
    control.testing, control.phases_run, learning[0], training[0] = 1, phases, 0, 0
    clear(scores, size)


@kernel
def end_test(control: Control, learning: Reals, training: Reals) -> None:
    control.testing, learning[0], training[0] = 0, 1, 1


@kernel
def end_epoch(
    control: Control, non_finite: Reals, busy: Reals, scores: Totals, last_error: Reals,
    answers: int,
) -> None:  # fmt: skip
    """Stop if some lane's network has diverged or reached the goal. `answers` counts units."""
    lanes, goal = busy.lanes, scores[control.goal]
    diverged = set_bits(non_finite[0] != 0) | set_bits(scores[SQUARED_ERROR] * 0 != 0)
    reached = set_bits((goal >= control.goal_low) & (goal <= control.goal_high)) & control.tested
    control.epochs_left -= 1
    control.stopped = control.epochs_left <= 0
    if (diverged | reached) & set_bits(busy[0] > 0):
        control.stopped = 1
        for lane in range(lanes):
            control.status[lane] = (
                DIVERGED if diverged >> lane & 1 else REACHED * (reached >> lane & 1)
            )
    for lane in range(lanes):
        control.epoch[lane] += 1
    for lane in range(lanes if control.follows_error and answers else 0):
        if control.tested >> lane & 1:
            squared = scores.flat[SQUARED_ERROR * lanes + lane]
            last_error.flat[lane] = math.sqrt(squared / (control.test_count * answers))
    non_finite[0], control.prepared = 0, 0


@kernel
def log_epoch(
    control: Control, scores: Doubles, size: int, tally: Doubles, tally_size: int
) -> None:
    """One network's row: whether it was tested, its scores, and the tally, which starts again."""
    row = at(control.log + 8 * control.logged * (1 + size + tally_size), DOUBLES)
    row[0] = control.tested & 1
    for k in range(size):
        row[1 + k] = scores[k]
    for k in range(tally_size):
        row[1 + size + k], tally[k] = tally[k], 0
    control.logged += 1
