"""Sending through `storage.Lists`."""

from bionet.engines.compiled.kernels.compiling import Int32s, Reals, kernel
from bionet.engines.compiled.records import LISTED
from bionet.engines.compiled.simd.pointers import fence
from bionet.engines.compiled.simd.vectors import multiply_add

WIDTH = len(LISTED)


@kernel
def send(
    source: Reals, target: Reals, weights: Reals, segments: Int32s, count: int, senders: Int32s,
    adds: int,
) -> None:  # fmt: skip
    for at in range(0, WIDTH * count, WIDTH):
        receiver, first, own = segments[at], segments[at + 1], weights + segments[at + 2]
        total = target.zero
        if adds or not segments[at + 4]:
            total = target[receiver]
        for k in range(segments[at + 3]):
            total = multiply_add(source[senders[first + k]], own[k], total)
            fence()
        target[receiver] = total
