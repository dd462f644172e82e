"""Draw pen strokes, and make synthetic capitals from stroke skeletons."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.data.patterns import Visible
from bionet.data.portable import cos_sin, exp, normal, uniform
from bionet.data.samples import Ink, Samples, labelled_pictures
from bionet.data.warping import draw_path

WRITERS, REPETITIONS = 11, 2

# Each point is two digits, x and y, on a grid from 00 (top left) to 88. Commas part the strokes,
# and ~ marks one whose corners are rounded off.
SKELETONS = {
    "A": "08 40 88, 25 65",
    "B": "00 08, ~00 70 74 04, ~04 84 88 08",
    "C": "~81 60 20 02 06 28 68 87",
    "D": "00 08, ~00 50 82 86 58 08",
    "E": "80 00 08 88, 04 64",
    "F": "80 00 08, 04 64",
    "G": "~81 60 20 02 06 28 88 85, 45 85",
    "H": "00 08, 80 88, 04 84",
    "I": "40 48, 20 60, 28 68",
    "J": "~60 66 58 18 06, 30 80",
    "K": "00 08, 70 05, 24 88",
    "L": "00 08 88",
    "M": "08 00 45 80 88",
    "N": "08 00 88 80",
    "O": "~50 20 02 06 28 68 86 82 60 40",
    "P": "00 08, ~00 80 84 04",
    "Q": "~50 20 02 06 28 68 86 82 60 40, 55 99",
    "R": "00 08, ~00 80 84 04, 24 88",
    "S": "~81 60 10 03 85 78 28 07",
    "T": "00 80, 40 48",
    "U": "~00 06 28 68 86 80",
    "V": "00 48 80",
    "W": "00 28 43 68 80",
    "X": "00 88, 80 08",
    "Y": "00 44 80, 44 48",
    "Z": "00 80 08 88",
}


def synthetic(layers: Sequence[Visible], seed: int) -> Samples:
    """Capital letters by 11 simulated writers. They are easier to read than real ones."""
    writers = [f"synthetic{number:02}" for number in range(1, WRITERS + 1)]
    each = list(product(SKELETONS, writers, range(1, REPETITIONS + 1)))
    labels = {
        "name": [f"{letter}/{writer}_{n}" for letter, writer, n in each],
        "class": [letter for letter, _, _ in each],
        "writer": [writer for _, writer, _ in each],
    }
    pictures = [partial(_write, seed, *sample) for sample in each]
    return labelled_pictures("synthetic handwriting", pictures, labels, layers)


def _write(seed: int, letter: str, writer: str, repetition: int) -> Ink:
    """Draw one letter. Its writer sets the slant, width, pen and bends, and each sample varies."""
    style, habit, attempt = (
        streams.generator(seed, "data", "synthetic", *(writer, letter, str(repetition))[:depth])
        for depth in (1, 2, 3)
    )
    slant = uniform(style, -0.12, 0.3) + normal(attempt, 0.04)
    width = uniform(style, 0.6, 0.95) * exp(normal(attempt, 0.05))
    tilt, pen, care = normal(style, 0.05), uniform(style, 0.055, 0.085), uniform(style, 0.25, 0.45)
    strokes = []
    for points, waves in _skeleton(letter):
        bend = normal(habit, care, (2, 4)) + normal(attempt, care / 2, (2, 4))
        points = points + 0.6 * _product(waves, bend.T)
        for _ in range(3):  # Chaikin's corner cutting
            points = np.vstack([points[:1], _subdivided(points, (0.25, 0.75))])
        strokes.append(_product(points, np.array([[width, tilt], [-slant, 1]])))
    return draw_strokes(strokes, pen)


@cache
def _skeleton(letter: str) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """Each stroke's points, and at each point the four waves by which a writer bends it."""
    strokes = []
    for stroke in SKELETONS[letter].split(","):
        points = np.array([list(map(int, xy)) for xy in stroke.strip(" ~").split()], float)
        if "~" not in stroke:  # points along each line let it bend, while its corners stay sharp
            points = _subdivided(points, (0, 0.15, 0.5, 0.85))
        cos, sin = cos_sin(points * 0.55)
        strokes.append((points, np.hstack([sin, cos])))
    return strokes


def _product(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """`left @ right`, added up in a fixed order, which BLAS does not promise."""
    return np.asarray(sum(left[:, i, None] * row for i, row in enumerate(right)))


def _subdivided(points: NDArray[Any], shares: Sequence[float]) -> NDArray[Any]:
    """Points at these shares of each segment, and the last point."""
    along = points[:-1, None] + np.diff(points, axis=0)[:, None] * np.array(shares)[:, None]
    return np.vstack([along.reshape(-1, 2), points[-1:]])


def draw_strokes(strokes: Sequence[NDArray[Any]], pen: float = 0.07) -> Ink:
    """Pen paths of (x, y) points, y down, on 112×112 pixels. `pen` is a share of the ink size."""
    side, size = 224, 168  # drawn at twice the size, for smooth edges
    points = np.vstack(strokes)
    low, high = points.min(axis=0), points.max(axis=0)
    scale = size / ((high - low).max() or 1)
    inked = np.zeros((side, side), np.uint8)
    for stroke in strokes:
        draw_path((stroke - (low + high) / 2) * scale + side / 2, pen * size / 2, inked)
    halved = inked[::2] + inked[1::2]
    return np.asarray(halved[:, ::2] + halved[:, 1::2], np.float32) / np.float32(4)
