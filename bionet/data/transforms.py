"""Normalise images by their moments, and distort training images afresh for each epoch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.data.checks import check_memory
from bionet.data.image_placement import sheet_shape
from bionet.data.patterns import Patterns, Visible
from bionet.data.portable import cos_sin, exp
from bionet.data.warping import KNOTS, moments, warp
from bionet.errors import DataError
from bionet.topology.data_schema import Transforms

SPREAD = 0.17
"""The ink's standard deviation once its size is normalised, as a share of the sheet's side."""
MOST_STRETCH = 2.0
"""Normalising the aspect widens ink at most this much, so that an I stays a stroke."""


def image_sheets(layers: Sequence[Visible], key: str) -> dict[str, tuple[int, int]]:
    """The shape of each input layer that is a sheet. There must be one."""
    inputs = [layer for layer in layers if layer.role == "input"]
    if not inputs:
        raise DataError(f"data.{key}: the network has no input layer")
    sheets = [layer for layer in inputs if len(layer.shape) == 2] or inputs
    return {layer.name: sheet_shape(layer, f"data.{key}") for layer in sheets}


def normalised(
    patterns: Patterns, sheets: dict[str, tuple[int, int]], steps: Collection[str], binary: bool
) -> Patterns:
    """The patterns with each image's `centre`, `size`, `aspect` or `slant` made standard."""
    arrays = dict(patterns.arrays)
    for name, shape in sheets.items():
        images = _as_images(arrays[name], shape)
        ground = float(images.min())
        y, x, yy, xy, xx = moments(images, ground).T
        slant = np.clip(xy / yy, -1, 1) if "slant" in steps else np.zeros(len(images))
        spread = np.sqrt(
            [yy / shape[0] ** 2, (xx - 2 * slant * xy + slant**2 * yy) / shape[1] ** 2]
        )
        longer = spread.max(axis=0)
        tall, wide = np.maximum(spread / longer, 1 / MOST_STRETCH if "aspect" in steps else 1)
        if "size" in steps:
            tall, wide = tall * longer / SPREAD, wide * longer / SPREAD
        linear = np.array([[tall, 0 * tall], [slant * tall, wide]]).transpose(2, 0, 1)
        centroid = np.stack([y, x], axis=1)
        anchor = (np.array(shape) - 1) / 2 if "centre" in steps else centroid
        still = np.zeros((len(images), 0, KNOTS, KNOTS), np.float32)
        maps = _maps(linear, anchor, centroid)
        arrays[name] = _warped(images, maps, still, np.zeros(len(images)), ground, binary)
    return replace(patterns, arrays=arrays)


@dataclass(frozen=True, eq=False)
class Distortions:
    """`Dataset.fresh`: the training patterns for an epoch, as `copies` rounds of the originals."""

    originals: Patterns
    sheets: dict[str, tuple[int, int]]
    settings: Transforms
    seed: int
    binary: bool

    def __post_init__(self) -> None:
        size = sum(values.nbytes for values in self.originals.arrays.values())
        check_memory("data.transforms.copies", size * self.settings.copies)

    def __call__(self, epoch: int) -> Patterns:
        limits, originals = self.settings, self.originals
        count = len(originals) * limits.copies
        random = streams.generator(self.seed, "data", "transforms", str(epoch))
        down, right, tall, wide, turn, slant, stroke = random.uniform(-1, 1, (7, count))
        tall, wide = 1 + limits.scale * tall, 1 + limits.scale * wide
        cos, sin = cos_sin(limits.rotation * turn)
        slant = limits.slant * slant
        # From a pixel of the result back to the original: unturn, unslant, unscale.
        rows = [cos / tall, sin / tall], [(slant * cos - sin) / wide, (slant * sin + cos) / wide]
        linear = np.array(rows).transpose(2, 0, 1)
        knots = random.random((count, 2 if limits.elastic else 0, KNOTS, KNOTS), np.float32)
        knots = (knots - np.float32(0.5)) * np.float32(np.sqrt(12) * limits.elastic)
        arrays = {}
        for name, values in originals.arrays.items():
            if shape := self.sheets.get(name):
                images, centre = _as_images(values, shape), (np.array(shape) - 1) / 2
                maps = _maps(
                    linear, centre + limits.shift * np.stack([down, right], axis=1), centre
                )
                ground = float(images[:100].min())
                values = _warped(images, maps, knots, limits.stroke * stroke, ground, self.binary)
            elif limits.copies > 1:
                values = np.tile(values, (limits.copies, 1))
            arrays[name] = values
        labels = {name: np.tile(values, limits.copies) for name, values in originals.labels.items()}
        counts = originals.frequencies
        counts = None if counts is None else np.tile(counts, limits.copies)
        return Patterns(arrays, f"{originals.source}, distorted", labels, frequencies=counts)


def _as_images(values: NDArray[Any], shape: tuple[int, int]) -> NDArray[np.float32]:
    return np.ascontiguousarray(values, np.float32).reshape(-1, *shape)


def _maps(linear: NDArray[Any], anchor: NDArray[Any], origin: NDArray[Any]) -> NDArray[np.float32]:
    """Affine maps, (images, 2, 3), that fetch the result's `anchor` from the image's `origin`."""
    offset = origin - (linear * anchor[..., None, :]).sum(axis=2)
    return np.ascontiguousarray(np.dstack([linear, offset]), np.float32)


def _warped(
    images: NDArray[np.float32],
    maps: NDArray[np.float32],
    knots: NDArray[np.float32],
    strokes: NDArray[Any],
    ground: float,
    binary: bool,
) -> NDArray[np.float32]:
    result = np.empty((len(maps), *images.shape[1:]), np.float32)
    bumps = [_bumps(side) for side in images.shape[1:]]
    warp(
        images, maps, knots, *bumps, strokes.astype(np.float32), np.float32(ground), binary, result
    )
    return result.reshape(len(maps), -1)


def _bumps(side: int) -> NDArray[np.float32]:
    """Each knot's Gaussian weight on each pixel, scaled so that all pixels move as much."""
    distance = np.linspace(0, KNOTS - 1, side) - np.arange(KNOTS)[:, None]
    weights = exp(-((distance / 0.7) ** 2) / 2)
    return np.asarray(weights / np.sqrt(sum(weights * weights)), np.float32)
