"""Helpers that several files of kernels share."""

from bionet import streams
from bionet.engines.compiled.kernels.compiling import (
    WORDS,
    Int32s,
    Key,
    Reals,
    Totals,
    Vector,
    helper,
)
from bionet.engines.compiled.simd.pointers import at, call, inside, store_whole
from bionet.engines.compiled.simd.vectors import minimum, set_bits, trunc

draw, unit_interval = helper(streams.draw), helper(streams.unit_interval)


@helper
def walk_from(row: int) -> int:
    """Call row after row, until one leaves the table. Return that one."""
    while True:
        following = call(at(row, WORDS)[0], row)
        if not following:
            return row
        row = following


@helper
def copy(source: Reals, target: Reals, size: int) -> None:
    """Copy these values, and any others that share their last vector."""
    for j in range(0, size, source.step):
        target.wide[j] = source.wide[j]


@helper
def clear(values: Reals, size: int) -> None:
    """Write zero to these values, and any others that share their last vector."""
    for j in range(0, size, values.step):
        values.wide[j] = 0


@helper
def is_silent(values: Reals, size: int) -> bool:
    for j in range(0, size, values.step):
        if set_bits(inside(values.wide, size - j) & (values.wide[j] != 0)):
            return False
    return True


@helper
def shuffle(order: Int32s, count: int, keys: Key, fractions: Totals, choices: Int32s) -> None:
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


@helper
def any_lane(mask: Vector) -> bool:
    return bool(set_bits(mask))
