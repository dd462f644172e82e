"""Which epochs and patterns a recording keeps the phases and weights of."""

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.plan import Plan

SAMPLE_BYTES = 2_000_000
"""Of phases, for each split in each sampled epoch."""


def next_sampled_epoch(plan: Plan, epoch: int) -> int:
    """The first after this one: by default 1, 2, 5, 10, 20, 50, ..."""
    if every := plan.settings.record.every:
        return (epoch // every + 1) * every
    decade = int(10 ** (len(str(epoch)) - 1))
    return next(decade * step for step in (1, 2, 5, 10) if decade * step > epoch)


def sampled_patterns(plan: Plan, split: str, count: int) -> NDArray[np.intp]:
    """The same patterns in every epoch, so that each can be followed through training."""
    wanted = plan.settings.record.trials
    if wanted == "sample":
        row = sum(layer.size for layer in plan.layers) * len(plan.phases) * plan.dtype.itemsize
        wanted = min(max(SAMPLE_BYTES // row, 8), 500)
    size = min({"all": count, "none": 0}.get(wanted, wanted), count)
    return np.sort(streams.generator(plan.seed, "sample", split).choice(count, size, replace=False))
