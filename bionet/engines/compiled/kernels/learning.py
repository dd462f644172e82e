"""Learning through `storage.Tiles`, for one network. A generated loop does the arithmetic."""

from typing import Any

from bionet.engines.compiled.kernels.compiling import (
    INT32S,
    TILE_JOB,
    WORDS,
    Int32s,
    Matrix,
    Reals,
    Words,
    helper,
    kernel,
)
from bionet.engines.compiled.kernels.tiles import active_in_run, gather, tile_at, whole_run
from bionet.engines.compiled.records import AHEAD, TILE_VECTORS
from bionet.engines.compiled.simd.pointers import address_of, at, call
from bionet.engines.compiled.simd.vectors import count_bits, lowest_bit


@helper
def _active(activity: Words, count: int, shift: int, runs: Int32s, run: int, like: Reals) -> int:
    active = 0
    for k in range(count):
        active |= active_in_run(at(activity[k] + shift, like), runs, run)
    return active


@helper
def _list_members(
    job: Any, matrix: Matrix, block: int, activity: Words, count: int, skips: int, like: Reals
) -> None:
    """List a block's senders, or the active ones, each with a bit for its active trials."""
    members, rows, senders = at(job.members, WORDS), at(job.rows, INT32S), at(job.senders, INT32S)
    runs, bounds, kept = at(matrix.runs, INT32S), at(matrix.first_runs, INT32S), 0
    for run in range(bounds[block], bounds[block + 1]):
        in_first = listed = _active(activity, count, 0, runs, run, like)
        for trial in range(1, job.trials):
            listed |= _active(activity, count, trial * job.stride, runs, run, like)
        left = listed = listed if skips else whole_run(runs, run)
        first, row, sender = kept, runs[3 * run], runs[3 * run + 1]
        while left:
            bit = lowest_bit(left)
            rows[kept], senders[kept], members[kept] = row + bit, sender + bit, in_first >> bit & 1
            kept, left = kept + 1, left & (left - 1)
        for trial in range(1, job.trials):
            left = _active(activity, count, trial * job.stride, runs, run, like)
            while left:
                members[first + count_bits(listed & (left - 1) & ~left)] |= 1 << trial
                left &= left - 1
    for k in range(AHEAD):
        rows[kept + k] = rows[k] + matrix.rows
    job.count = kept


@kernel
def learn(
    function: int, matrix: Matrix, blocks: int, trials: Words, stride: int, share: int, shares: int,
    job_address: int, members: int, rows: int, senders: int, staged: Reals, skips: int,
    activities: int, receivers: int, rest: Words,
) -> None:  # fmt: skip
    """Call a generated loop on each tile of the first `blocks`, or on one share of those tiles.

    `rest` holds the addresses of the senders' `activities`, and then the loop's operands, of which
    those of the `receivers` come first. They are `staged`, to lie side by side for each trial.
    """
    job = at(job_address, TILE_JOB)
    job.operands, job.staged = address_of(rest) + 8 * activities, address_of(staged)
    job.members, job.trials, job.stride, job.count = members, trials[0], stride, matrix.rows
    for i in range(0 if activities else matrix.rows):
        at(members, WORDS)[i] = (1 << trials[0]) - 1
    tiles = -(-matrix.columns // (TILE_VECTORS * staged.step))
    total = tiles * (1 if matrix.is_shared else blocks)
    for block in range(blocks):
        before = 0 if matrix.is_shared else block * tiles
        start, stop = (
            max(total * share // shares - before, 0),
            total * (share + 1) // shares - before,
        )
        job.rows, job.senders = matrix.in_order, matrix.senders + 4 * block * matrix.rows
        if activities and start < min(stop, tiles):
            job.rows, job.senders = rows, senders
            _list_members(job, matrix, block, rest, activities, skips, staged)
        for tile in range(start, min(stop, tiles)):
            column = tile * TILE_VECTORS * staged.step
            job.start, first, job.columns, job.tile = tile_at(matrix, block, column, staged)
            for trial in range(trials[0]):
                for k in range(receivers):
                    values = at(rest[activities + k] + trial * stride, staged)
                    place = staged + (trial * receivers + k) * TILE_VECTORS * staged.step
                    gather(values, place, matrix, first, job.columns)
            call(function, job_address)
