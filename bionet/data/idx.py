"""Folders of IDX files, gzipped or not: MNIST, Fashion-MNIST, KMNIST and EMNIST."""

import gzip
import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.checks import check_memory, fits
from bionet.data.patterns import Visible
from bionet.data.samples import Samples, image_layers
from bionet.errors import DataError

IDX_NAME = re.compile(
    r"(?P<set>(?!\.).*?)(?P<split>train|t10k|test)-(?P<kind>images|labels)[-.]idx\d-ubyte(\.gz)?",
    re.IGNORECASE,
)


def read_idx_folder(path: Path, layers: Sequence[Visible], resize: bool) -> dict[str, Samples]:
    """Read a folder's set, or the set that one of its files belongs to."""
    folder = path if path.is_dir() else path.parent
    sets: dict[str, dict[tuple[str, str], Path]] = {}
    for file in sorted(folder.iterdir()):  # so a plain file is taken before its gzipped copy
        if (match := IDX_NAME.fullmatch(file.name)) and file.is_file():
            split = "train" if match["split"].lower() == "train" else "test"
            sets.setdefault(match["set"], {}).setdefault((split, match["kind"].lower()), file)
    if named := path.is_file() and IDX_NAME.fullmatch(path.name):
        files = sets[prefix := named["set"]]
        if named["split"].lower() != "train":
            files = {key: file for key, file in files.items() if key[0] == "test"}
    elif len(sets) == 1:
        [(prefix, files)] = sets.items()
    else:
        raise DataError(
            f"{folder}: it holds several sets ({', '.join(s.strip('-') or 'mnist' for s in sets)}"
            "). Give the path of one set's train-images file."
        )
    splits = {}
    for split in sorted({split for split, _ in files}, reverse=True):
        if (split, "images") not in files:
            raise DataError(f"{files[split, 'labels']}: its images file is not beside it")
        images = read_idx(file := files[split, "images"], 3)
        if prefix.lower().startswith("emnist"):  # EMNIST stores its images column by column
            images = images.swapaxes(1, 2)
        samples = _image_samples(str(file), images, layers, resize)
        if labels := files.get((split, "labels")):
            if len(numbers := read_idx(labels, 1)) != len(images):
                raise DataError(f"{labels}: {len(numbers)} labels for {len(images)} images")
            classes = _class_names(folder / f"{prefix}mapping.txt")[numbers]
            targets = {layer.name: classes for layer in image_layers(layers, str(file))[1]}
            samples = replace(
                samples, values={**samples.values, **targets}, labels={"class": classes}
            )
        splits[split] = samples
    return splits


def read_idx(path: Path, rank: int) -> NDArray[np.uint8]:
    """An IDX array of unsigned bytes."""
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"  # browsers unzip a file and keep its name
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            header = file.read(4 + 4 * rank)
            if header[:4] != bytes([0, 0, 8, rank]) or len(header) < 4 + 4 * rank:
                raise DataError(f"{path}: this is not an IDX file of bytes with {rank} dimensions")
            shape = np.frombuffer(header, ">u4")[1:].tolist()
            check_memory(str(path), 4 * (size := math.prod(shape)))
            content = file.read(size + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as why:
        raise DataError(f"{path}: the file is damaged ({why}). Download it again.") from None
    if len(content) != size or not size:
        raise DataError(
            f"{path}: its header announces {size} values, but {len(content)} follow. "
            "Download it again."
        )
    return np.frombuffer(content, np.uint8).reshape(shape)


def _image_samples(
    source: str, images: NDArray[np.uint8], layers: Sequence[Visible], resize: bool
) -> Samples:
    layer, scale = image_layers(layers, source)[0], partial(np.divide, dtype=np.float32)
    if resize or not fits(images.shape[1:], layer):
        return Samples(source, pictures=[partial(scale, image, 255) for image in images])
    return Samples(source, {layer.name: scale(images.reshape(len(images), -1), 255)})


def _class_names(mapping: Path) -> NDArray[Any]:
    """The name of each label: its number, or the character that EMNIST's mapping file gives."""
    names = np.arange(256).astype("U3")
    if mapping.is_file():
        try:
            for label, code, *_ in np.loadtxt(mapping, int, ndmin=2):
                names[label] = chr(code)
        except (ValueError, IndexError, OverflowError):
            raise DataError(f"{mapping}: each line must be a label and a character code") from None
    return names
