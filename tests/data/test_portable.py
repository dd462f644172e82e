"""Generated data have the same bits on every machine, since resuming and sweeps compare hashes.

If a pinned hash fails on one machine only, some step there depends on the CPU or on a library.
If the data were changed on purpose, say so in the changelog: older runs will refuse them.
"""

import hashlib
import math

import numpy as np
import pytest
from PIL import Image

from bionet.data import portable
from bionet.data.handwriting import draw_strokes
from bionet.data.warping import resize_rows

LETTERS = {"input": (66, 66), "output": 4}
SMALL = {"input": (28, 28), "output": 4}
DISTORTIONS = {"shift": 2, "scale": 0.1, "rotation": 0.3, "slant": 0.2, "stroke": 1, "elastic": 1}
PINNED = {
    "placed": ("synthetic", SMALL, {}, "1cbaee0a886b09f37f9abfe2d84cf884"),
    "paper": (
        "synthetic",
        LETTERS,
        {"split": {"method": "paper"}},
        "fbf8aeddadada270a72bd7c430c44cbe",
    ),
    "normalised": (
        "synthetic",
        SMALL,
        {"normalise": True, "split": {"test": 0.25}},
        "bec735569abd4aef96e0560989251339",
    ),
    "cbva": ("cbva", {"input": 16, "output": 16}, {}, "b559a17348d7a2705c9922e6e5a64518"),
}


def fingerprint(load, case):
    source, shapes, settings, _ = PINNED[case]
    classes = list("EQST") if source == "synthetic" else None
    return load(source, shapes, classes=classes, **settings).fingerprint


def distorted(load):
    data = load("synthetic", SMALL, classes=list("EQST"), transforms=DISTORTIONS)
    return hashlib.sha256(data.fresh(3).arrays["input"].tobytes()).hexdigest()[:32]


@pytest.fixture(params=["this machine", "another rounding"])
def machine(request, monkeypatch):
    """The second is a machine whose library functions are a little off."""
    if request.param == "another rounding":
        for name in "exp", "sin", "cos":
            own = getattr(np, name)
            monkeypatch.setattr(np, name, lambda x, own=own: own(x) * (1 + 1e-7))


@pytest.mark.parametrize("case", PINNED)
def test_generated_data_have_pinned_fingerprints(load, machine, case):
    assert fingerprint(load, case) == PINNED[case][-1]


def test_distorted_images_have_a_pinned_hash(load, machine):
    assert distorted(load) == "586deff4bc1d92dd8312d41408af8504"


def test_the_functions_agree_with_the_c_library():
    x = np.linspace(-50, 50, 2001)
    np.testing.assert_allclose(portable.exp(x), [math.exp(each) for each in x], rtol=1e-14)
    expected = [[function(each) for each in x] for function in (math.cos, math.sin)]
    np.testing.assert_allclose(portable.cos_sin(x), expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("shape", [(1, 1), (7, 40), (23, 31), (50, 9)])
def test_resizing_agrees_with_pillow(shape):
    image = np.random.default_rng(0).random((23, 31), np.float32)
    expected = Image.fromarray(image).resize(shape[::-1], Image.Resampling.BILINEAR)
    found = resize_rows(resize_rows(image, shape[1]), shape[0])
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("end", [(0, 0), (5, 0), (0, 5), (3, 4), (-4, 3)])
def test_a_stroke_has_the_area_of_a_line_with_round_ends(end):
    length, width = 84 * math.hypot(*end) / (max(map(abs, end)) or 1), 84 / 7
    ink = draw_strokes([np.array([(0, 0), end])], pen=1 / 7)
    assert ink.sum() == pytest.approx(length * width + math.pi * width**2 / 4, rel=0.02)
