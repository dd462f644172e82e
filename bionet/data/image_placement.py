"""Place pictures on the input sheet: once each, or as the letters paper's shifted copies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bionet.data.checks import check_memory
from bionet.data.patterns import Visible
from bionet.data.samples import Ink, Samples
from bionet.errors import DataError
from bionet.topology.data_schema import ImageSettings

_DIRECTIONS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
PAPER_COPIES = {
    factor: [(0, 0), *((n * y, n * x) for n in range(1, steps + 1) for y, x in _DIRECTIONS)]
    for factor, steps in ((1.1, 4), (0.9, 4), (1.0, 1))
}
"""Factors on the ink size, each with its shifts (down, right): 75 copies of an image."""
_ONE_COPY = {1.0: [(0, 0)]}


def sheet_shape(layer: Visible, need: str) -> tuple[int, int]:
    if len(layer.shape) != 2:
        raise DataError(
            f"{need}: layer {layer.name} is a row of {layer.size} units, not a sheet. "
            f"Give nodes.{layer.name}.shape as [rows, columns]."
        )
    return layer.shape[0], layer.shape[1]


def place_pictures(
    samples: Samples, layer: Visible, settings: ImageSettings, copies: bool = False
) -> Samples:
    """The same samples with their pictures as the layer's values."""
    plan = PAPER_COPIES if copies else _ONE_COPY
    count = sum(map(len, plan.values()))
    shape = samples.pictures[0]().shape
    if len(layer.shape) == 2 or shape[0] * shape[1] != layer.size:
        shape = sheet_shape(layer, samples.source)
    if settings.ink_size:
        _check_room(settings.ink_size, plan, layer, min(shape))
    check_memory(samples.source, 4 * len(samples) * count * layer.size)
    sheets = np.zeros((len(samples) * count, *shape), np.float32)
    empty, suffixes = iter(sheets), []
    for index, picture in enumerate(samples.pictures):
        ink = picture()
        if settings.ink_size:
            ink = _cropped(ink, f"{samples.source}, {samples.place(index)}")
        for factor, shifts in plan.items():
            size = round(settings.ink_size * factor) if settings.ink_size else None
            small = _resized(ink, (size, size) if size else shape)
            if settings.binarise:
                small = binarised(small[None])[0]
            for down, right in shifts:
                top, left = (np.subtract(shape, small.shape) // 2 + (down, right)).tolist()
                next(empty)[top : top + len(small), left : left + small.shape[1]] = small
                suffixes.append(f" {size}px {right:+d},{down:+d}" if copies else "")
    placed = samples.take(np.arange(len(samples)).repeat(count))
    labels = dict(placed.labels)
    if copies:
        labels |= {"original": labels["name"], "name": np.char.add(labels["name"], suffixes)}
    values = {**placed.values, layer.name: sheets.reshape(len(sheets), -1)}
    return replace(placed, values=values, labels=labels, pictures=())


def binarised(images: NDArray[np.float32]) -> NDArray[np.float32]:
    """Cut each image half way up its own range, so that thin or faint strokes survive."""
    axes = tuple(range(1, images.ndim))
    middle = (images.min(axes, keepdims=True) + images.max(axes, keepdims=True)) / 2
    return np.asarray(images > middle, np.float32)


def _check_room(
    size: int, plan: dict[float, list[tuple[int, int]]], layer: Visible, room: int
) -> None:
    needed = max(round(size * factor) + 2 * int(np.max(shifts)) for factor, shifts in plan.items())
    if needed > room:
        raise DataError(
            f"data.images.ink_size: ink of {size} px needs a sheet of {needed}, but layer "
            f"{layer.name} has {room}. Lower it."
        )


def _cropped(ink: Ink, where: str) -> Ink:
    """The box around the ink, with the paper at 0 and the strongest ink at 1."""
    paper, strongest = float(np.quantile(ink[:: len(ink) // 64 + 1], 0.25)), float(ink.max())
    if strongest - paper < 0.1:
        paper = float(ink.min())
    if strongest - paper < 0.1:
        raise DataError(f"{where}: the image is blank. Remove it.")
    marked = ink > (paper + strongest) / 2
    rows, columns = np.flatnonzero(marked.any(axis=1)), np.flatnonzero(marked.any(axis=0))
    box = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return np.asarray(np.clip((box - paper) / (strongest - paper), 0, 1), np.float32)


def _resized(ink: Ink, room: Sequence[int]) -> Ink:
    """As large as fits the room, in the same proportions."""
    from bionet.data.warping import resize_rows  # Numba is slow to import

    factor = min(room[0] / ink.shape[0], room[1] / ink.shape[1])
    rows, columns = (max(1, round(side * factor)) for side in ink.shape)
    image = resize_rows(resize_rows(np.ascontiguousarray(ink, np.float32), columns), rows)
    return np.asarray(np.clip(image, 0, 1), np.float32)
