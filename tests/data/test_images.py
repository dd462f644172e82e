import gzip

import numpy as np
import pytest
from PIL import Image

from bionet import DataError
from bionet.data import images

INK = np.zeros((16, 16), np.uint8)
INK[3:13, 4:6] = INK[11:13, 4:11] = 1  # an L
DARK = Image.fromarray(255 - 255 * INK)
SHEET = {"input": (16, 16)}


def on_clear_ground(grey):
    return Image.fromarray(np.dstack([np.full_like(INK, grey)] * 3 + [255 * INK]))


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return DARK.transpose(Image.Transpose.ROTATE_90), {"exif": exif}


FORMS = {
    "grey.png": (DARK, {}),
    "light.png": (Image.fromarray(255 * INK), {}),
    "colour.BMP": (DARK.convert("RGB"), {}),
    "palette.png": (DARK.convert("P"), {}),
    "keyed.png": (DARK.convert("P"), {"transparency": 255}),
    "bits.tif": (DARK.convert("1"), {}),
    "cmyk.tiff": (DARK.convert("CMYK"), {}),
    "deep.png": (Image.fromarray((65535 - 65000 * INK.astype(np.uint16)).astype(np.uint16)), {}),
    "float.tif": (Image.fromarray(1 - INK.astype(np.float32)), {}),
    "black_on_clear.png": (on_clear_ground(0), {}),
    "white_on_clear.png": (on_clear_ground(255), {}),
    "photo.jpeg": (DARK.convert("RGB"), {"quality": 95}),
    "turned.png": turned(),
    "large.png": (DARK.resize((160, 160), Image.Resampling.NEAREST), {}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_kind_of_image_gives_the_same_ink(load, tmp_path, name):
    image, options = FORMS[name]
    image.save(tmp_path / name, **options)
    found = load(tmp_path / name, SHEET, whole=True).splits["test"].arrays["input"]
    assert found.dtype == np.float32
    assert abs(found - INK.ravel()).max() < (0.3 if name == "large.png" else 0.05)


def folder(path, classes, writers=("ann_lee", "bo")):
    for name in classes:
        (path / name).mkdir(parents=True)
        for writer in writers:
            DARK.save(path / name / f"{writer}_1.png")
    return path


def test_a_test_folder_with_fewer_classes_keeps_the_numbering(load, tmp_path):
    train, test = folder(tmp_path / "a", ["é", "c10", "c9"]), folder(tmp_path / "b", ["é"])
    for stray in ".DS_Store", "c9/Thumbs.db", "c9/._bo_1.png", "notes.txt":
        (train / stray).write_bytes(b"\0")
    data = load(train, {**SHEET, "output": 3}, test=test)
    assert data.classes == {"output": ("c9", "c10", "é")}
    assert data.splits["train"].labels["writer"].tolist() == ["ann_lee", "bo"] * 3
    assert data.splits["test"].arrays["output"].tolist() == [[0, 0, 1]] * 2


def test_train_and_test_folders_are_splits(load, tmp_path):
    folder(tmp_path / "train", "ab"), folder(tmp_path / "Test", "b")
    splits = load(tmp_path, {**SHEET, "output": 2}).splits
    assert {name: len(split) for name, split in splits.items()} == {"train": 4, "test": 2}


def test_photographs_are_not_inverted(load, tmp_path):
    photo = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8) | 64
    Image.fromarray(photo).save(tmp_path / "photo.png")
    data = load(tmp_path, SHEET)
    assert np.allclose(data.splits["train"].arrays["input"], photo.ravel() / 255)
    assert data.fitted["ink"] == "light"


def test_bad_folders_are_named(load, tmp_path, monkeypatch):
    net = {**SHEET, "output": 2}
    with pytest.raises(DataError, match="found no images"):
        load(tmp_path, net)
    path = folder(tmp_path / "set", "ab")
    with pytest.raises(DataError, match="one folder too deep"):
        load(tmp_path, net)
    with pytest.raises(DataError, match=r"2 classes.*nodes\.output\.shape to 2"):
        load(path, {**SHEET, "output": 3})
    with pytest.raises(DataError, match="names 'z', which is not there"):
        load(path, net, classes=["a", "z"])
    with pytest.raises(DataError, match="ink of 14 px needs a sheet of 23"):
        load(path, net, split="paper", images={"ink_size": 14})
    Image.new("L", (9, 9), 255).save(path / "a/bo_2.png")
    with pytest.raises(DataError, match=r"a/bo_2\.png: the image is blank"):
        load(path, net, images={"ink_size": 10})
    (path / "a/bo_2.png").write_bytes((path / "a/bo_1.png").read_bytes()[:50])
    with pytest.raises(DataError, match=r"bo_2\.png: cannot read"):
        load(path, net)
    monkeypatch.setattr(images, "MOST_PIXELS", 100)
    with pytest.raises(DataError, match=r"too large \(16×16"):
        load(path, net)


def write_idx(path, array):
    content = (
        bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
    )
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


@pytest.mark.parametrize("ending", ["-idx{}-ubyte", "-idx{}-ubyte.gz", ".idx{}-ubyte"])
def test_idx_folders(load, tmp_path, ending):
    for split in "train", "t10k":
        write_idx(tmp_path / f"{split}-images{ending.format(3)}", np.stack([INK * 255, INK * 51]))
        write_idx(tmp_path / f"{split}-labels{ending.format(1)}", np.array([3, 0], np.uint8))
    splits = load(tmp_path, {"retina": 256, "out": 10}).splits
    assert list(splits) == ["train", "test"]
    assert np.allclose(splits["test"].arrays["retina"], [INK.ravel(), INK.ravel() / 5])
    assert splits["test"].arrays["out"].argmax(axis=1).tolist() == [3, 0]
    assert load(tmp_path, {"retina": (32, 32)}).splits["test"].arrays["retina"].shape == (2, 1024)


def test_emnist_is_turned_upright_and_named(load, tmp_path):
    write_idx(
        file := tmp_path / "emnist-letters-train-images-idx3-ubyte", np.stack([INK.T * 255] * 2)
    )
    write_idx(tmp_path / "emnist-letters-train-labels-idx1-ubyte", np.array([2, 1], np.uint8))
    write_idx(tmp_path / "emnist-digits-train-images-idx3-ubyte", INK[None])
    (tmp_path / "emnist-letters-mapping.txt").write_text("1 65 97\n2 66 98\n")
    with pytest.raises(DataError, match="several sets"):
        load(tmp_path, SHEET)
    data = load(file, {**SHEET, "output": 2})
    assert np.array_equal(data.splits["train"].arrays["input"][0], INK.ravel())
    assert data.splits["train"].labels["class"].tolist() == ["B", "A"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>", "not an IDX file"),
        (b"\0\0\x08\x03" + b"\0\0\0\x02" * 3 + b"abc", "announces 8 values, but 3 follow"),
        (b"\0\0\x08\x03" + b"\0\xff\0\0" * 3, "GB, and the limit"),
        (gzip.compress(b"\0\0\x08\x03" + b"\0\0\0\x02" * 3 + b"abcdefgh")[:-12], "damaged"),
    ],
    ids=["page", "short", "huge", "cut"],
)
def test_damaged_idx_files_are_named(load, tmp_path, content, message):
    (tmp_path / "train-images-idx3-ubyte").write_bytes(content)
    with pytest.raises(DataError, match=message):
        load(tmp_path, SHEET)


def test_real_mnist(load, real_data):
    train, test = load(real_data / "mnist", {"input": (28, 28), "output": 10}).splits.values()
    assert (len(train), len(test), train.arrays["input"].dtype) == (60000, 10000, np.float32)
    assert train.arrays["input"].mean() == pytest.approx(0.1307, abs=1e-4)
    assert test.arrays["output"][:5].argmax(axis=1).tolist() == [7, 2, 1, 0, 4]
