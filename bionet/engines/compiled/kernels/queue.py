"""Many networks, one to a lane. They wait in a queue, and a finished lane takes the next."""

from bionet.engines.compiled.kernels.basics import any_lane
from bionet.engines.compiled.kernels.compiling import (
    DOUBLES,
    WORDS,
    Control,
    Int32s,
    Reals,
    Totals,
    Words,
    helper,
    kernel,
)
from bionet.engines.compiled.records import MOST_LANES, PROGRESS
from bionet.engines.compiled.simd.pointers import at, store_whole
from bionet.engines.compiled.simd.vectors import where

COUNTS = len(PROGRESS)


@helper
def _swap(
    control: Control, progress: Words, network: Reals, size: int, lane: int, job: int, out: bool
) -> None:
    """Copy a network between its place in the queue and a lane."""
    queued, counts = at(control.queue_values, network).flat, at(control.queue_progress, WORDS)
    for k in range(size):
        if out:
            queued[job * size + k] = network.flat[k * network.lanes + lane]
        else:
            network.flat[k * network.lanes + lane] = queued[job * size + k]
    for k in range(COUNTS):
        if out:
            counts[job * COUNTS + k] = progress[k * MOST_LANES + lane]
        else:
            progress[k * MOST_LANES + lane] = counts[job * COUNTS + k]
    control.job[lane] = job


@kernel
def refill(
    control: Control, progress: Words, network: Reals, size: int, busy: Reals, unsettled: Totals,
    squared_error: Totals,
) -> bool:  # fmt: skip
    """Replace the networks that have stopped, and say whether training goes on."""
    control.busy_lanes, control.epochs_left, control.stopped = 0, control.until, 0
    for lane in range(busy.lanes):
        while control.job[lane] < 0 or control.status[lane] or control.epoch[lane] >= control.until:
            if control.job[lane] >= 0:
                control.unsettled[lane] += int(unsettled.flat[lane])
                _swap(control, progress, network, size, lane, control.job[lane], True)
            if control.next_job == control.queued:
                control.job[lane], busy.flat[lane] = -1, 0
                break
            _swap(control, progress, network, size, lane, control.next_job, False)
            busy.flat[lane], unsettled.flat[lane], squared_error.flat[lane] = 1, 0, 0
            control.next_job += 1
        if control.job[lane] >= 0:
            control.busy_lanes += 1
            control.epochs_left = min(control.epochs_left, control.until - control.epoch[lane])
    return bool(control.busy_lanes > 0 and control.trials_left > 0)


@kernel
def load_for_test(
    control: Control, progress: Words, network: Reals, size: int, busy: Reals
) -> bool:
    """Fill the lanes with the queue's next networks, if it has any more."""
    if control.next_job >= control.queued:
        return False
    for lane in range(busy.lanes):
        _swap(
            control,
            progress,
            network,
            size,
            lane,
            min(control.next_job + lane, control.queued - 1),
            False,
        )
    busy[0], control.first, control.last, control.trials = 1, 0, control.test_count, 1
    return True


@kernel
def log_test(control: Control, scores: Totals, size: int) -> None:
    log = at(control.log, DOUBLES)
    for k in range(size):
        for lane in range(scores.lanes):
            log[(control.next_job + lane) * size + k] = scores.flat[k * scores.lanes + lane]
    control.next_job += scores.lanes


@kernel
def begin_stop_test(busy: Reals, occupied: Reals, last_failed: Totals, choices: Int32s) -> None:
    occupied[0] = busy[0]
    store_whole(choices, last_failed[0])


@kernel
def is_any_right(
    control: Control,
    busy: Reals,
    occupied: Reals,
    last_failed: Totals,
    choices: Int32s,
    right: Totals,
) -> bool:
    """Move the lanes that are still right on to their next patterns, if the test goes on."""
    right[0] += busy[0]
    following = last_failed[0] + busy[0]
    last_failed[0] = where(following < control.test_count, following, 0)
    store_whole(choices, last_failed[0])
    control.first += 1
    if control.first < control.test_count and any_lane(busy[0] > 0):
        return True
    busy[0] = occupied[0]
    return False
