"""The built-in tasks, which are computed and not read."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.data.checks import check_memory, wrong_size
from bionet.data.patterns import Visible, off_value
from bionet.data.samples import Samples
from bionet.errors import DataError


def encoder(layers: Sequence[Visible], seed: int) -> Samples:
    """One pattern for each unit of the input, which is also its target."""
    size = min((layer.size for layer in layers if layer.role == "input"), default=1)
    check_memory("encoder", 8 * size * size)
    return _task("encoder", layers, np.eye(size), np.eye(size), range(size))


def xor(layers: Sequence[Visible], seed: int) -> Samples:
    inputs, targets = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0], [1], [1], [0]])
    return _task("xor", layers, inputs, targets, ["00", "01", "10", "11"])


def cbva(layers: Sequence[Visible], seed: int) -> Samples:
    """Complex binary vector associations (Csiba 2014): 4 groups of overlapping inputs to 4 targets.

    A group's inputs are the 3-subsets of its block of 4 units. In 4 of the 16, one active unit
    is moved out of its block.
    """
    random = streams.generator(seed, "data", "cbva")
    blocks = random.permutation(16).reshape(4, 4)
    while True:
        active = np.array([list(combinations(block, 3)) for block in blocks]).reshape(16, 3)
        for pattern in random.choice(16, 4, replace=False):
            outside = np.delete(blocks, pattern // 4, axis=0).ravel()
            active[pattern, random.integers(3)] = random.choice(outside)
        inputs = np.eye(16)[active].sum(axis=1)
        overlap = all((group @ group.T).all() for group in inputs.reshape(4, 4, 16))
        if overlap and len(np.unique(inputs, axis=0)) == 16:
            break
    targets = np.eye(16)[random.permutation(16)[:12].reshape(4, 3)].sum(axis=1).repeat(4, axis=0)
    names = [f"{group}{member}" for group in "abcd" for member in range(1, 5)]
    return _task("cbva", layers, inputs, targets, names, group=[name[0] for name in names])


def bars(layers: Sequence[Visible], seed: int) -> Samples:
    """Every pair of the input sheet's vertical and horizontal lines: 45 on 5×5. No targets."""
    shape = next((x.shape for x in layers if x.role == "input" and len(x.shape) == 2), (5, 5))
    check_memory("bars", 4 * sum(shape) ** 2 * shape[0] * shape[1])
    row, column = np.indices(shape).reshape(2, -1)
    lines = {f"V{i}": column == i for i in range(shape[1])}
    lines |= {f"H{i}": row == i for i in range(shape[0])}
    pairs = {f"{a}_{b}": lines[a] | lines[b] for a, b in combinations(lines, 2)}
    return _task("bars", layers, np.array(list(pairs.values())), None, list(pairs))


TASKS = {"encoder": encoder, "xor": xor, "cbva": cbva, "bars": bars}


def _task(
    task: str,
    layers: Sequence[Visible],
    inputs: NDArray[Any],
    targets: NDArray[Any] | None,
    names: Sequence[Any],
    **labels: Sequence[str],
) -> Samples:
    """A task's patterns by layer. Layers of one role each get all of a pattern, or a part each."""
    values = {}
    for role, given in ("input", inputs), ("output", targets):
        if given is None or not (takers := [layer for layer in layers if layer.role == role]):
            continue
        ends = np.cumsum([layer.size for layer in takers])
        parts = np.split(given, ends[:-1], axis=1) if ends[-1] == given.shape[1] else None
        for layer, part in zip(takers, parts or [given] * len(takers), strict=True):
            if part.shape[1] != layer.size:
                raise wrong_size(task, layer, part.shape[1:])
            values[layer.name] = np.where(part, 1.0, off_value(layer))
    if not values:
        raise DataError(f"{task}: the network has no input layer. Give a node `role: input`.")
    return Samples(
        task, values, {k: np.array(v, str) for k, v in {"name": names, **labels}.items()}
    )
