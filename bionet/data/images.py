"""Image files, and folders of them: `<class>/<writer>_<n>.png`."""

import re
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from bionet.data.patterns import Visible
from bionet.data.samples import Ink, Samples, labelled_pictures, natural_order
from bionet.data.split_labels import split_named
from bionet.errors import DataError

SUFFIXES = {
    ".png",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".tif",
    ".tiff",
    ".gif",
    ".webp",
    ".pgm",
    ".pbm",
    ".ppm",
}
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "PPM")
_UNREAD = {".heic", ".heif", ".avif", ".svg", ".psd"}
MOST_PIXELS = 80_000_000


def read_image_folder(
    path: Path, layers: Sequence[Visible], ink: str, fitted: dict[str, Any]
) -> dict[str, Samples]:
    """Read class folders, `train/` and `test/` folders of those, loose images or one image.

    Under `ink: auto`, `fitted["ink"]` notes whether these are marks on a plain ground.
    """
    folders = {"train": path}
    if path.is_dir():
        inner = [each for each in _entries(path) if each.is_dir()]
        # Two letters, such as `tr`, are more likely a class than a split.
        named = {split_named(each.name) or "": each for each in inner if len(each.name) > 2}
        if inner and all(len(x.name) > 2 and split_named(x.name) for x in inner):
            for twice in (each for each in inner if each not in named.values()):
                raise DataError(f"{twice}: another folder holds the same split. Join the two.")
            folders = named
    found = {split: _image_files(folder) for split, folder in folders.items()}
    if ink == "auto" and "ink" not in fitted:
        files = found.get("train") or next(iter(found.values()))
        voters = [read_brightness(file) for file in list(files)[:: len(files) // 16 + 1]]
        plain = np.mean([_ground(each) is not None for each in voters]) > 0.5
        fitted["ink"] = "auto" if plain else "light"
    ink = fitted["ink"] if ink == "auto" else ink
    splits = {}
    for split, files in found.items():
        labels = {"name": [f"{kind}/{file.name}".lstrip("/") for file, kind in files.items()]}
        if all(files.values()):
            labels["class"] = list(files.values())
        if all(writers := [re.fullmatch(r"(.+)_\d+", file.stem) for file in files]):
            labels["writer"] = [match[1] for match in writers if match]
        pictures = [partial(read_ink, file, ink) for file in files]
        splits[split] = labelled_pictures(str(folders[split]), pictures, labels, layers)
    return splits


def _entries(folder: Path) -> list[Path]:
    """A folder's entries, without the files that operating systems and archivers leave there."""
    names = natural_order(entry.name for entry in folder.iterdir())
    return [folder / name for name in names if not name.startswith((".", "__MACOSX", "@eaDir"))]


def _image_files(path: Path) -> dict[Path, str]:
    """Each image with its class, which is empty for a loose one."""

    def images(folder: Path) -> list[Path]:
        entries = _entries(folder)
        for other in (entry for entry in entries if entry.suffix.lower() in _UNREAD):
            if not any(e.stem == other.stem and e.suffix.lower() in SUFFIXES for e in entries):
                raise DataError(f"{other}: this kind of image cannot be read. Save it as PNG.")
        return [entry for entry in entries if entry.suffix.lower() in SUFFIXES]

    if path.is_file():
        return {path: ""}
    files: dict[Path, str] = {}
    for folder in (entry for entry in _entries(path) if entry.is_dir()):
        for nested in (entry for entry in _entries(folder) if entry.is_dir() and images(entry)):
            raise DataError(
                f"{nested}: these images are one folder too deep. Lay them out as "
                f"<class>/<writer>_<n>.png, or give the path {folder}."
            )
        files |= dict.fromkeys(images(folder), folder.name)
    if not (files := files or dict.fromkeys(images(path), "")):
        raise DataError(
            f"{path}: found no images or IDX files. Lay images out as <class>/<writer>_<n>.png, "
            "or give the path of a table or an .npz file."
        )
    return files


def read_brightness(path: Path) -> Ink:
    """An image, upright, from 0 for black to 1 for white."""
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and scrambles one that is turned.
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as opened,
            Image.open(opened, formats=_FORMATS) as file,
        ):
            if file.width * file.height > MOST_PIXELS:
                raise Image.DecompressionBombError(f"{file.width}×{file.height} pixels")
            if file.format != "MPO" and getattr(file, "is_animated", False):  # MPO: a camera's JPEG
                raise ValueError("it holds several frames")
            return _brightness(ImageOps.exif_transpose(file))
    except Image.DecompressionBombError as why:
        limit = f"The limit is {MOST_PIXELS:,} pixels; scale it down."
        raise DataError(f"{path}: the image is too large ({why}). {limit}") from None
    except UnidentifiedImageError:
        raise DataError(f"{path}: cannot read this image. Replace or remove it.") from None
    except (OSError, ValueError, SyntaxError) as why:
        raise DataError(f"{path}: cannot read this image ({why}). Replace or remove it.") from None


def _brightness(image: Image.Image) -> Ink:
    if image.mode[0] in "IF":  # Pillow's own conversion would clip these at 255
        values = np.asarray(image, np.float32)
        white = 1 if image.mode == "F" else 65535
        if not 0 <= values.min() <= values.max() <= white:
            raise ValueError(f"its values are not all within 0 to {white}")
        return values / np.float32(white)
    if not image.has_transparency_data:
        return np.asarray(image.convert("L"), np.float32) / np.float32(255)
    grey, alpha = np.asarray(image.convert("RGBA").convert("LA"), np.float32).T / 255
    # Marks on a transparent ground need a background that they show against. Light paper with
    # transparent margins, which has dark marks of its own, goes on white as well.
    light_marks = (grey[alpha > 0.5] > 0.5).all() and (alpha > 0.5).any()
    return np.asarray((grey * alpha + (0 if light_marks else 1 - alpha)).T, np.float32)


def read_ink(path: Path, ink: str) -> Ink:
    brightness = read_brightness(path)
    if ink == "auto":
        ground = _ground(brightness)
        ground = float(np.median(brightness)) if ground is None else ground
        low, high = brightness.min(), brightness.max()
        ink = "dark" if ground > ((low + high) / 2 if high > low else 0.5) else "light"
    return 1 - brightness if ink == "dark" else brightness


def _ground(brightness: Ink) -> float | None:
    """The brightness of the border, if it is plain and at one end of the image's range."""
    border = np.concatenate([brightness[[0, -1]].ravel(), brightness[:, [0, -1]].ravel()])
    low, high, ground = brightness.min(), brightness.max(), np.median(border)
    near = (high - low) / 4
    plain = np.mean(abs(border - ground) <= near) >= 0.75
    return float(ground) if plain and min(ground - low, high - ground) <= near else None
