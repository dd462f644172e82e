"""The loop that walks a table, and the kernels for a Program's loops and conditions."""

from bionet.engines.compiled.kernels.basics import any_lane, walk_from
from bionet.engines.compiled.kernels.compiling import Doubles, Reals, Words, kernel
from bionet.engines.compiled.simd.vectors import where


@kernel
def walk(row: int) -> int:
    return walk_from(row)


@kernel
def leave() -> int:
    """Stop walking. Whoever started may do this row's work, and go on from its `next`."""
    return 0


@kernel
def is_at_least(value: Reals, least: Reals) -> bool:
    return any_lane(value[0] >= least[0])


@kernel
def begin_loop(count: Reals, going: Reals, busy: Reals) -> None:
    count[0], going[0] = 1, busy[0]


@kernel
def repeats(count: Reals, limit: Reals, goes_on: Reals, going: Reals) -> bool:
    still = (going[0] * goes_on[0] > 0) & (count[0] < limit[0])
    going[0] = where(still, 1, 0)
    count[0] += still
    return any_lane(still)


@kernel
def advance_clock(steps: Words, time: Doubles, dt: Doubles) -> None:
    steps[0] += 1
    time[0] = steps[0] * dt[0]
