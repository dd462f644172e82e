import pickle

import numpy as np
import pytest
from scipy import ndimage

from bionet import DataError
from bionet.data import transforms

Y, X = np.indices((48, 48))


def blob(y=23.5, x=23.5, tall=4.0, wide=2.5, slant=0.0):
    return np.exp(-(((Y - y) / tall) ** 2 + ((X - x - slant * (Y - y)) / wide) ** 2) / 2)


def measured(patterns):
    """Each image's centre, height, width and slant."""
    found = []
    for image in patterns.arrays["input"]:
        (yy, xy), (_, xx) = np.cov(Y.ravel(), X.ravel(), aweights=image, ddof=0)
        centre = ndimage.center_of_mass(image.reshape(48, 48))
        found.append([*centre, yy**0.5, (xx - xy**2 / yy) ** 0.5, xy / yy])
    return np.array(found)


def fresh(load, image, **limits):
    return load({"input": image}, {"input": (48, 48)}, transforms={"copies": 200, **limits}).fresh(
        0
    )


@pytest.mark.parametrize(
    ("limits", "reach"),
    [
        ({}, [0, 0, 0, 0, 0]),
        ({"shift": 3}, [3, 3, 0, 0, 0]),
        ({"scale": 0.2}, [0, 0, 0.8, 0.5, 0]),
        ({"slant": 0.4}, [0, 0, 0, 0, 0.4]),
    ],
)
def test_each_transform_changes_its_own_moment_up_to_its_limit(load, limits, reach):
    change = measured(fresh(load, blob(), **limits)) - [23.5, 23.5, 4, 2.5, 0]
    assert change.max(axis=0) == pytest.approx(reach, rel=0.05, abs=0.06)
    assert -change.min(axis=0) == pytest.approx(reach, rel=0.05, abs=0.06)


def test_rotation_is_about_the_centre_in_radians(load):
    y, x = (measured(fresh(load, blob(10, tall=1.5, wide=1.5), rotation=0.5))[:, :2] - 23.5).T
    assert np.hypot(y, x) == pytest.approx(13.5, abs=0.05)
    assert abs(np.arctan2(x, -y)).max() == pytest.approx(0.5, abs=0.02)


def test_stroke_width_changes_by_pixels(load):
    images = fresh(load, (abs(X - 23.5) < 3) * 1.0, stroke=3).arrays["input"].reshape(-1, 48, 48)
    widths = images[:, 24].sum(axis=1)
    assert (widths.min(), widths.max()) == pytest.approx((3, 9), abs=0.15)


def test_elastic_displacement_has_the_given_size_and_is_smooth(load):
    moved = fresh(load, X / 47, elastic=1.5).arrays["input"].reshape(-1, 48, 48) * 47 - X
    inner = moved[:, 8:-8, 8:-8]
    assert inner.std() == pytest.approx(1.5, rel=0.1) and np.diff(inner).std() < 0.15


def test_resampling_matches_scipy():
    image = np.random.default_rng(0).random((1, 13, 21), np.float32)
    affine = np.array([[[0.9, 0.3, -4], [-0.2, 1.2, 1.5]]], np.float32)
    ours = transforms._warped(image, affine, np.zeros((1, 0, 4, 4), "f"), np.zeros(1), 0, False)
    theirs = ndimage.affine_transform(image[0], affine[0], order=1, mode="grid-constant")
    assert np.allclose(ours, theirs.ravel(), atol=1e-5)


def test_an_epoch_always_gets_the_same_images_and_the_originals_stay(load):
    given = {"input": np.stack([blob(), blob(tall=2)]), "output": [1, 0]}
    data = load(given, {"input": (48, 48), "output": 2}, transforms={"elastic": 2, "copies": 2})
    first, again, second = data.fresh(0), pickle.loads(pickle.dumps(data)).fresh(0), data.fresh(1)
    assert np.array_equal(first.arrays["input"], again.arrays["input"])
    assert len(np.unique(np.vstack([first.arrays["input"], second.arrays["input"]]), axis=0)) == 8
    assert first.arrays["output"].argmax(axis=1).tolist() == [1, 0, 1, 0]
    assert np.array_equal(data.splits["train"].arrays["input"], given["input"].reshape(2, -1))
    assert first.arrays["input"].min() >= 0 and first.arrays["input"].max() <= 1


SIZE = transforms.SPREAD * 48


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("centre", [23.5, 23.5, 4, 2.5, 0.3]),
        ("slant", [20, 26, 4, 2.5, 0]),
        (["slant", "aspect"], [20, 26, 4, 4, 0]),
        (["centre", "size"], [23.5, 23.5, SIZE, SIZE * 2.5 / 4, 0.3]),
        (True, [23.5, 23.5, SIZE, SIZE, 0]),
    ],
)
def test_normalising_sets_the_chosen_moments_in_every_split(load, steps, expected):
    given = {"input": blob(20, 26, slant=0.3)}
    for split in load(given, {"input": (48, 48)}, test=given, normalise=steps).splits.values():
        assert measured(split)[0] == pytest.approx(expected, rel=0.03, abs=0.02)


def test_a_blank_image_stays_blank_and_a_row_is_refused(load):
    data = load({"input": np.zeros(16)}, {"input": (4, 4)}, normalise=True)
    assert not data.splits["train"].arrays["input"].any()
    with pytest.raises(DataError, match="not a sheet"):
        load({"input": np.zeros(16)}, {"input": 16}, transforms={"shift": 1})
