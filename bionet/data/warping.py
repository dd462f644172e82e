"""The compiled loops that draw and resample images.

They may neither reorder sums nor fuse a * b + c, so every CPU gives the same bits (`portable.py`).
Pillow's own drawing and resizing make no such promise.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

KNOTS = 4
"""An elastic distortion is smooth between this many knots along each side."""


def _compiled(function: Callable[..., Any]) -> Any:
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"nnan", "nsz"}}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # there is no folder that a cache can be written to
        return numba.njit(**options)(function)


@_compiled
def draw_path(points: NDArray[np.float64], radius: float, image: NDArray[np.uint8]) -> None:
    """Set each pixel whose centre is within `radius` of the line through these (x, y) points."""
    rows, columns = image.shape
    for n in range(len(points)):
        x, y, before = points[n, 0], points[n, 1], max(n - 1, 0)
        dx, dy = points[before, 0] - x, points[before, 1] - y
        inverse = 1 / max(dx * dx + dy * dy, 1e-30)
        top, bottom = int(y + min(dy, 0) - radius), int(y + max(dy, 0) + radius) + 1
        left, right = int(x + min(dx, 0) - radius), int(x + max(dx, 0) + radius) + 1
        for row in range(max(top, 0), min(bottom, rows)):
            for column in range(max(left, 0), min(right, columns)):
                across, down = column + 0.5 - x, row + 0.5 - y
                along = min(max((across * dx + down * dy) * inverse, 0.0), 1.0)
                across, down = across - along * dx, down - along * dy
                image[row, column] |= across * across + down * down <= radius * radius


@_compiled
def resize_rows(image: Floats, length: int) -> Floats:
    """Resample each row to this length, and transpose, so that two calls resize an image.

    A new pixel is a mean under a triangle, which widens as the row shrinks so as to miss no pixel.
    """
    rows, columns = image.shape
    result, weights = np.empty((length, rows), np.float32), np.empty(columns)
    step = columns / length
    reach = max(step, 1.0)
    for new in range(length):
        centre, total = (new + 0.5) * step, 0.0
        first, end = max(int(centre - reach + 0.5), 0), min(int(centre + reach + 0.5), columns)
        for old in range(first, end):
            weights[old] = max(1 - abs((old - centre + 0.5) * (1 / reach)), 0.0)
            total += weights[old]
        for old in range(first, end):
            weights[old] /= total
        for row in range(rows):
            mean = 0.0
            for old in range(np.uint64(first), np.uint64(end)):
                mean += image[row, old] * weights[old]
            result[new, row] = mean
    return result


@_compiled
def moments(images: Floats, ground: float) -> NDArray[np.float64]:
    """For each image, the ink's centroid (y, x) and its second moments (yy, xy, xx)."""
    count, rows, columns = images.shape
    found = np.empty((count, 5))
    for n in range(count):
        mass, y, x, yy, xy, xx = 1e-30, 0.0, 0.0, 0.0, 0.0, 0.0
        for row in range(rows):
            ink, first, second = 0.0, 0.0, 0.0
            for column in range(columns):
                value = images[n, row, column] - ground
                ink += value
                first += value * column
                second += value * column * column
            mass, y, yy = mass + ink, y + ink * row, yy + ink * row * row
            x, xy, xx = x + first, xy + first * row, xx + second
        y, x = y / mass, x / mass
        found[n, 0], found[n, 1], found[n, 3] = y, x, xy / mass - x * y
        # A pixel's own extent adds 1/12, which also keeps a dot or a straight line finite.
        found[n, 2], found[n, 4] = yy / mass - y * y + 1 / 12, xx / mass - x * x + 1 / 12
    return found


@_compiled
def warp(
    images: Floats,
    maps: Floats,
    knots: Floats,
    row_bumps: Floats,
    column_bumps: Floats,
    strokes: Floats,
    ground: np.float32,
    binary: bool,
    result: Floats,
) -> None:
    """Fill result n from image n modulo their number, by bilinear interpolation.

    A pixel (y, x, 1) comes from maps[n] times it, displaced by the smoothed knots[n]. Strokes
    first gain strokes[n] pixels of width. Each stage is one flat loop, so that it vectorises.
    """
    count, rows, columns = images.shape
    size, stride = rows * columns, columns + 3
    # A border of background, 1 pixel before and 2 after, saves the loops a test for the edge.
    padded = np.full((rows + 3) * stride, ground, np.float32)
    spare = padded.copy()
    grid = np.empty((2, size), np.float32)
    for pixel in range(size):
        grid[0, pixel], grid[1, pixel] = divmod(pixel, columns)
    source, corner = np.empty((2, size), np.float32), np.empty(size, np.uint32)
    across = np.empty((KNOTS, columns), np.float32)
    flat = result.reshape(len(result), size)
    for n in range(len(result)):
        for row in range(rows):
            start = np.uint64((row + 1) * stride + 1)
            for column in range(columns):
                padded[start + np.uint64(column)] = images[n % count, row, column]
        left = abs(strokes[n]) / 2  # each side of a stroke moves by half
        while left > 0:
            _thicken(padded, spare, rows, stride, np.float32(min(left, 1)), strokes[n] > 0, ground)
            padded, spare, left = spare, padded, left - 1
        for axis in range(2):
            by_row, by_column, offset = maps[n, axis, 0], maps[n, axis, 1], maps[n, axis, 2]
            for pixel in range(size):
                source[axis, pixel] = by_row * grid[0, pixel] + by_column * grid[1, pixel] + offset
        for axis in range(knots.shape[1]):
            _displace(source[axis], knots[n, axis], row_bumps, column_bumps, across)
        _sample(padded, rows, columns, source[0], source[1], corner, flat[n])
        if binary:
            for pixel in range(size):
                flat[n, pixel] = flat[n, pixel] >= 0.5


@_compiled
def _thicken(
    image: Floats, result: Floats, rows: int, stride: int, share: Any, grow: bool, ground: Any
) -> None:
    """Move each pixel by a share of the way to the most (or least) of its four neighbours."""
    sign, size = np.float32(1 if grow else -1), rows * stride
    up, left, own = image[:size], image[stride - 1 :], image[stride:]
    right, down, new = image[stride + 1 :], image[2 * stride :], result[stride:]
    for i in range(size):
        beside = max(max(sign * up[i], sign * down[i]), max(sign * left[i], sign * right[i]))
        new[i] = own[i] + share * (sign * max(beside, sign * own[i]) - own[i])
    for row in range(rows):
        new[row * stride] = new[(row + 1) * stride - 2] = new[(row + 1) * stride - 1] = ground


@_compiled
def _displace(
    place: Floats, knots: Floats, row_bumps: Floats, column_bumps: Floats, across: Floats
) -> None:
    rows, columns = row_bumps.shape[1], column_bumps.shape[1]
    for i in range(KNOTS):
        for column in range(columns):
            total = np.float32(0)
            for j in range(KNOTS):
                total += knots[i, j] * column_bumps[j, column]
            across[i, column] = total
    for row in range(rows):
        start = np.uint64(row * columns)
        a, b, c, d = row_bumps[0, row], row_bumps[1, row], row_bumps[2, row], row_bumps[3, row]
        for x in range(columns):
            total = a * across[0, x] + b * across[1, x] + c * across[2, x] + d * across[3, x]
            place[start + np.uint64(x)] += total


@_compiled
def _sample(
    padded: Floats, rows: int, columns: int, y: Floats, x: Floats, corner: Any, result: Floats
) -> None:
    zero, one, stride = np.float32(0), np.float32(1), np.uint64(columns + 3)
    for i in range(len(result)):
        row = min(max(y[i] + one, zero), np.float32(rows + 1))
        column = min(max(x[i] + one, zero), np.float32(columns + 1))
        top, left = np.floor(row), np.floor(column)
        corner[i] = np.int32(top) * np.int32(stride) + np.int32(left)
        y[i], x[i] = row - top, column - left
    step = np.uint64(1)
    for i in range(len(result)):
        at = np.uint64(corner[i])
        a, b, c, d = padded[at], padded[at + step], padded[at + stride], padded[at + stride + step]
        upper, lower = a + x[i] * (b - a), c + x[i] * (d - c)
        result[i] = upper + y[i] * (lower - upper)
