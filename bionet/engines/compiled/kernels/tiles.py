"""Sending and learning through `storage.Tiles`, for one network. Senders are added in order."""

from typing import Any

from bionet.engines.compiled import native
from bionet.engines.compiled.kernels.basics import (
    active_in_run,
    clear,
    is_silent,
    walk_from,
)
from bionet.engines.compiled.kernels.compiling import (
    INT32S,
    MATRIX,
    SEND,
    TILE_JOB,
    WORDS,
    Matrix,
    Reals,
    Words,
    helper,
    kernel,
    shared_helper,
)
from bionet.engines.compiled.records import AHEAD, TILE_VECTORS
from bionet.engines.compiled.simd.pointers import address_of, at, call, in_vectors, prefetch
from bionet.engines.compiled.simd.vectors import lowest_bit, multiply_add

SUMS = 16 if native.REGISTER_BYTES == 64 else 4
"""How many vectors of sums the registers hold, with room to spare."""


@helper
def _add_rows(weights: Reals, listed: Any, sends: Any, column: int, group: int) -> None:
    """Add some rows of weights, each times its sender's signal, to the sums of 1, 2 or 4 trials.

    The compiler makes a copy for each group, in which the sums that are not stored disappear.
    """
    rows, senders, count, tile, is_fresh = listed
    (a, to_a), (b, to_b), (c, to_c), (d, to_d) = sends
    sum_a = sum_b = sum_c = sum_d = weights.zero
    if not is_fresh:
        sum_a, sum_b = at(to_a, weights)[column], at(to_b, weights)[column]
        sum_c, sum_d = at(to_c, weights)[column], at(to_d, weights)[column]
    for k in range(count):
        prefetch(weights, rows[k + AHEAD] * tile)
        w, i = weights[rows[k] * tile], senders[k]
        sum_a, sum_b = multiply_add(a[i], w, sum_a), multiply_add(b[i], w, sum_b)
        sum_c, sum_d = multiply_add(c[i], w, sum_c), multiply_add(d[i], w, sum_d)
    at(to_a, weights)[column] = sum_a
    if group > 1:
        at(to_b, weights)[column] = sum_b
    if group > 2:
        at(to_c, weights)[column], at(to_d, weights)[column] = sum_c, sum_d


@helper
def _add_tile(weights: Reals, columns: int, listed: Any, sends: Any, group: int) -> None:
    column, step = 0, weights.step
    while column < columns:
        vectors = min((columns - column + step - 1) // step, SUMS // group)
        if vectors == 1:
            _add_rows(in_vectors(weights + column, 1), listed, sends, column, group)
        elif vectors < 4:
            _add_rows(in_vectors(weights + column, 2), listed, sends, column, group)
        else:
            _add_rows(in_vectors(weights + column, 4), listed, sends, column, group)
        column += (2 if vectors == 3 else vectors) * step


@helper
def _stage(
    values: Reals, staged: Reals, matrix: Matrix, first: int, count: int, back: bool
) -> None:
    """Copy some of `Tiles.receivers` to lie side by side, or back again."""
    receivers = at(matrix.receivers, INT32S)
    if matrix.is_contiguous:
        for j in range(0, count, values.step):
            if back:
                values.wide[receivers[first + j]] = staged.wide[j]
            else:
                staged.wide[j] = values.wide[receivers[first + j]]
    elif back:
        for j in range(count):
            values[receivers[first + j]] = staged[j]
    else:
        for j in range(count):
            staged[j] = values[receivers[first + j]]


@helper
def _list_active(first: Any, second: Any, matrix: Matrix, block: int, like: Reals) -> None:
    """Note in the first Send the senders that are not zero in one of the two."""
    rows, senders, runs = at(first.rows, INT32S), at(first.senders, INT32S), at(matrix.runs, INT32S)
    count, bounds = 0, at(matrix.first_runs, INT32S)
    for run in range(bounds[block], bounds[block + 1]):
        active = active_in_run(at(first.source, like), matrix, run)
        active |= active_in_run(at(second.source, like), matrix, run)
        row, sender = runs[3 * run], runs[3 * run + 1]
        while active:
            rows[count], senders[count] = row + lowest_bit(active), sender + lowest_bit(active)
            count += 1
            active &= active - 1
    for k in range(AHEAD):
        rows[count + k] = rows[k] + matrix.rows  # to fetch the next tile's ahead
    senders[matrix.rows] = count


@helper
def _tile(matrix: Matrix, block: int, column: int, like: Reals) -> tuple[int, int, int, int]:
    """Where a tile's weights start, its first of `Tiles.receivers`, their count, and its width."""
    start = ((0 if matrix.is_shared else block) * matrix.padded + column) * matrix.rows
    width = min(TILE_VECTORS * like.step, matrix.padded - column)
    return start, block * matrix.columns + column, min(width, matrix.columns - column), width


@helper
def _ends(send: Any, matrix: Matrix, first: int, like: Reals) -> Any:
    """A Send's signals, and the address of its sums for the tile that starts at `first`."""
    sums = send.target + first * like.bits // 8 if matrix.is_whole else send.staged
    return at(send.source, like), sums


@shared_helper
def _send(waiting: Words, count: int, like: Reals) -> None:
    """Do the Sends in these rows, which all have the same weights. Their list is overwritten."""
    lead = at(waiting[0], SEND)
    matrix, lists, adds, kept = at(lead.matrix, MATRIX), lead.lists, lead.adds, 0
    for k in range(count):
        send = at(waiting[k], SEND)
        is_idle = not lists and is_silent(at(send.source, like), matrix.sender_count)
        if not adds and (is_idle or not matrix.is_whole):
            clear(at(send.target, like), matrix.receiver_count)
        waiting[kept] = waiting[k]
        kept += not is_idle
    for block in range(matrix.blocks):
        for k in range(0, kept if lists else 0, 2):
            _list_active(
                at(waiting[k], SEND), at(waiting[min(k + 1, kept - 1)], SEND), matrix, block, like
            )
        for column in range(0, matrix.columns, TILE_VECTORS * like.step):
            start, first, columns, width = _tile(matrix, block, column, like)
            weights, k = at(lead.weights, like) + start, 0
            while k < kept:
                group = 4 if kept - k >= 4 and not lists else min(kept - k, 2)
                a, b = at(waiting[k], SEND), at(waiting[k + (group > 1)], SEND)
                c, d = (
                    at(waiting[k + 2 * (group > 2)], SEND),
                    at(waiting[k + 3 * (group > 2)], SEND),
                )
                rows, size = at(matrix.in_order, INT32S), matrix.rows
                senders = at(matrix.senders + 4 * block * matrix.rows, INT32S)
                if lists:
                    rows, senders = at(a.rows, INT32S), at(a.senders, INT32S)
                    size = senders[matrix.rows]
                if size == 0 and (adds or not matrix.is_whole):
                    k += group
                    continue
                listed = rows, senders, size, width, matrix.is_whole != 0 and adds == 0
                sends = (
                    _ends(a, matrix, first, like), _ends(b, matrix, first, like),
                    _ends(c, matrix, first, like), _ends(d, matrix, first, like),
                )  # fmt: skip
                for each in range(k, k if matrix.is_whole else k + group):
                    send = at(waiting[each], SEND)
                    _stage(
                        at(send.target, like), at(send.staged, like), matrix, first, columns, False
                    )
                if group == 1:
                    _add_tile(weights, columns, listed, sends, 1)
                elif group == 2:
                    _add_tile(weights, columns, listed, sends, 2)
                else:
                    _add_tile(weights, columns, listed, sends, 4)
                for each in range(k, k if matrix.is_whole else k + group):
                    send = at(waiting[each], SEND)
                    _stage(
                        at(send.target, like), at(send.staged, like), matrix, first, columns, True
                    )
                k += group


@kernel
def send(row: int, target: Reals) -> None:
    """The row is a `records.SEND`."""
    waiting = at(at(row, SEND).staged - 8, WORDS)
    waiting[0] = row
    _send(waiting, 1, target)


@kernel
def side_by_side(trials: Words, first: int, like: Reals, most: int, rest: Words) -> None:
    """Walk several branches, as many as `trials` reach past the `first`.

    A branch leaves the table at each large Send. Those that wait at the same weights are then sent
    together. `rest` holds each branch's first row, and then room for two more such lists.
    """
    count, last = max(0, min(most, trials[0] - first)), 0
    for k in range(count):
        rest[most + k] = walk_from(rest[k])
    while True:
        # A step sends in the order of the weights' addresses, so the branches stay together.
        following = lowest = 2**62
        for k in range(count):
            send = at(rest[most + k], SEND)
            if send.next:
                lowest = min(lowest, send.weights)
                following = min(following, send.weights if send.weights > last else 2**62)
        if lowest == 2**62:
            return
        last, chosen, size = lowest if following == 2**62 else following, 0, 0
        for k in range(count):
            send = at(rest[most + k], SEND)
            kind = at(rest[2 * most], SEND) if size else send
            if (
                send.next
                and send.weights == last
                and (send.adds, send.lists) == (kind.adds, kind.lists)
            ):
                rest[2 * most + size] = rest[most + k]
                chosen, size = chosen | 1 << k, size + 1
        _send(at(address_of(rest) + 16 * most, WORDS), size, like)
        while chosen:
            k = most + lowest_bit(chosen)
            rest[k] = walk_from(at(rest[k], SEND).next)
            chosen &= chosen - 1


@helper
def _list_members(
    job: Any, matrix: Matrix, block: int, activity: Words, count: int, skips: int, like: Reals
) -> None:
    """For each of a block's senders, set a bit for each trial in which it was active."""
    members, rows, senders = at(job.members, WORDS), at(job.rows, INT32S), at(job.senders, INT32S)
    runs, bounds = at(matrix.runs, INT32S), at(matrix.first_runs, INT32S)
    for i in range(matrix.rows):
        members[i] = 0
    for trial in range(job.trials):
        for run in range(bounds[block], bounds[block + 1]):
            active = 0
            for k in range(count):
                active |= active_in_run(at(activity[k] + trial * job.stride, like), matrix, run)
            while active:
                members[runs[3 * run] + lowest_bit(active)] |= 1 << trial
                active &= active - 1
    kept, every = 0, at(matrix.senders + 4 * block * matrix.rows, INT32S)
    for i in range(matrix.rows):
        rows[kept], senders[kept], members[kept] = i, every[i], members[i]
        kept += members[i] != 0 or not skips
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
            job.start, first, job.columns, job.tile = _tile(matrix, block, column, staged)
            for trial in range(trials[0]):
                for k in range(receivers):
                    values = at(rest[activities + k] + trial * stride, staged)
                    place = staged + (trial * receivers + k) * TILE_VECTORS * staged.step
                    _stage(values, place, matrix, first, job.columns, False)
            call(function, job_address)
