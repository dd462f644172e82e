"""Sending through `storage.Tiles`, for one network. Senders are added in order."""

from typing import Any

from bionet.engines.compiled import native
from bionet.engines.compiled.kernels.basics import clear, is_silent, walk_from
from bionet.engines.compiled.kernels.compiling import (
    INT32S,
    MATRIX,
    SEND,
    WORDS,
    Matrix,
    Reals,
    Words,
    helper,
    kernel,
    shared_helper,
)
from bionet.engines.compiled.kernels.tiles import active_in_run, gather, tile_at
from bionet.engines.compiled.records import TILE_VECTORS
from bionet.engines.compiled.simd.pointers import address_of, at, in_vectors
from bionet.engines.compiled.simd.vectors import lowest_bit, multiply_add

SUMS = 16 if native.REGISTER_BYTES == 64 else 4
"""How many vectors of sums the registers hold, with room to spare."""
NONE = 2**62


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
def _list_active(first: Any, second: Any, matrix: Matrix, block: int, like: Reals) -> None:
    """Note in the first Send the senders that are not zero in one of the two, and their count."""
    rows, senders = at(first.rows, INT32S), at(first.senders, INT32S)
    runs, bounds, count = at(matrix.runs, INT32S), at(matrix.first_runs, INT32S), 0
    one, other = at(first.source, like), at(second.source, like)
    for run in range(bounds[block], bounds[block + 1]):
        active = active_in_run(one, runs, run) | active_in_run(other, runs, run)
        row, sender = runs[3 * run], runs[3 * run + 1]
        while active:
            rows[count], senders[count] = row + lowest_bit(active), sender + lowest_bit(active)
            count, active = count + 1, active & (active - 1)
    senders[matrix.rows] = count


@helper
def _ends(row: int, offset: int, like: Reals) -> Any:
    """A Send's signals, and the address of its sums: in the target or, with no offset, staged."""
    send = at(row, SEND)
    return at(send.source, like), send.target + offset if offset >= 0 else send.staged


@helper
def _send_group(rows: Words, k: int, group: int, matrix: Matrix, block: int, like: Reals) -> None:
    """One block of the Sends in `group` rows from the k-th on. The group is a constant."""
    lead, receivers = at(rows[k], SEND), at(matrix.receivers, INT32S)
    chosen, count = at(matrix.in_order, INT32S), matrix.rows
    senders = at(matrix.senders + 4 * block * matrix.rows, INT32S)
    is_fresh = matrix.is_whole != 0 and lead.adds == 0
    if lead.lists:
        _list_active(lead, at(rows[k + group - 1], SEND), matrix, block, like)
        chosen, senders = at(lead.rows, INT32S), at(lead.senders, INT32S)
        count = senders[matrix.rows]
    a, b = rows[k], rows[k + (group > 1)]
    c, d = rows[k + 2 * (group > 2)], rows[k + 3 * (group > 2)]
    for column in range(0, matrix.columns if count or is_fresh else 0, TILE_VECTORS * like.step):
        start, first, columns, width = tile_at(matrix, block, column, like)
        offset = receivers[first] * like.bits // 8 if matrix.is_contiguous else -1
        for each in range(k, k + group if offset < 0 else k):
            send = at(rows[each], SEND)
            gather(at(send.target, like), at(send.staged, like), matrix, first, columns)
        to_a, to_b = _ends(a, offset, like), _ends(b, offset, like)
        ends = to_a, to_b, _ends(c, offset, like), _ends(d, offset, like)
        listed = chosen, senders, count, width, is_fresh
        _add_tile(at(lead.weights, like) + start, columns, listed, ends, group)
        for each in range(k, k + group if offset < 0 else k):
            send = at(rows[each], SEND)
            for j in range(columns):
                at(send.target, like)[receivers[first + j]] = at(send.staged, like)[j]


@shared_helper
def _send(rows: Words, count: int, like: Reals) -> None:
    """Do the Sends in these rows, which all have the same weights. The list is overwritten."""
    lead = at(rows[0], SEND)
    matrix, lists, adds, kept = at(lead.matrix, MATRIX), lead.lists, lead.adds, 0
    for k in range(count):
        send = at(rows[k], SEND)
        is_idle = not lists and is_silent(at(send.source, like), matrix.sender_count)
        if not adds and (is_idle or not matrix.is_whole):
            clear(at(send.target, like), matrix.receiver_count)
        rows[kept], kept = rows[k], kept + (not is_idle)
    fours = 0 if lists else kept - kept % 4
    for block in range(matrix.blocks):
        for k in range(0, fours, 4):
            _send_group(rows, k, 4, matrix, block, like)
        for k in range(fours, kept - 1, 2):
            _send_group(rows, k, 2, matrix, block, like)
        if kept % 2:
            _send_group(rows, kept - 1, 1, matrix, block, like)


@helper
def _add_active(weights: Reals, width: int, signals: Reals, active: int, target: int) -> None:
    """Add the rows whose bits are set, each times its sender's signal, to the target."""
    total = at(target, weights)[0]
    while active:
        i, active = lowest_bit(active), active & (active - 1)
        total = multiply_add(signals[i], weights[i * width], total)
    at(target, weights)[0] = total


@helper
def _add_small(own: Any, matrix: Matrix, like: Reals) -> None:
    """Listing the senders of a small matrix would take as long as adding their rows."""
    signals, weights = at(own.source, like), at(own.weights, like)
    active = active_in_run(signals, at(matrix.runs, INT32S), 0)
    if not active:
        return
    if matrix.padded == like.step:
        _add_active(in_vectors(weights, 1), matrix.padded, signals, active, own.target)
    elif matrix.padded == 2 * like.step:
        _add_active(in_vectors(weights, 2), matrix.padded, signals, active, own.target)
    else:
        _add_active(in_vectors(weights, 4), matrix.padded, signals, active, own.target)


@kernel
def send(row: int, like: Reals) -> None:
    """The row is a `records.SEND`."""
    own = at(row, SEND)
    matrix = at(own.matrix, MATRIX)
    if own.adds and matrix.is_small:
        _add_small(own, matrix, like)
        return
    if own.adds and is_silent(at(own.source, like), matrix.sender_count):
        return  # as in most steps of a network that sends its changes and has nearly settled
    rows = at(own.staged - 8, WORDS)
    rows[0] = row
    _send(rows, 1, like)


@kernel
def side_by_side(trials: Words, first: int, like: Reals, most: int, rest: Words) -> None:
    """Walk several branches, as many as the `trials` reach past the `first`.

    A branch leaves the table at each large Send, and those that wait at the same weights are sent
    together. `rest` holds each branch's first row, and then room for two more such lists.
    """
    waiting, chosen = (
        at(address_of(rest) + 8 * most, WORDS),
        at(address_of(rest) + 16 * most, WORDS),
    )
    count, last = min(most, trials[0] - first), 0
    for k in range(count):
        waiting[k] = walk_from(rest[k])
    while True:
        # A step sends in the order of the weights' addresses, so the branches stay together.
        nearest, lead = NONE, at(rest[0], SEND)
        for k in range(count):
            send = at(waiting[k], SEND)
            distance = (send.weights - last - 1) % NONE if send.next else NONE
            if distance < nearest:
                nearest, lead = distance, send
        if nearest == NONE:
            return
        last, branches, size = lead.weights, 0, 0
        for k in range(count):
            send = at(waiting[k], SEND)
            if send.weights == last and send.adds == lead.adds and send.lists == lead.lists:
                chosen[size], branches, size = waiting[k], branches | 1 << k, size + 1
        _send(chosen, size, like)
        while branches:
            k, branches = lowest_bit(branches), branches & (branches - 1)
            waiting[k] = walk_from(at(waiting[k], SEND).next)
