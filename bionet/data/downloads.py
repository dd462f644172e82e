"""Public data sets, which are downloaded once and checked by hash."""

import os
from collections.abc import Sequence
from pathlib import Path

import platformdirs
import pooch

from bionet.errors import DataError, suggest

MNIST_MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
MNIST_FILES = {
    "train-images-idx3-ubyte.gz": "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "md5:d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "md5:9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "md5:ec29112dd5afa0611ce80d1b7f02629c",
}
UJI_MIRRORS = ("https://archive.ics.uci.edu/static/public/177/",)
UJI_FILES = {
    "uji+pen+characters+version+2.zip": (
        "sha256:0881b522911b99d9922820289441b50fd3d307f71cd7f9cc70e86872424a5f90"
    )
}
COURSE_MIRRORS = (
    "https://raw.githubusercontent.com/CompCogNeuro/sims/619a8bf188722ab0ea68dd73f4d83446dbea0567/",
)
COURSE_FILES = dict(
    line.split()
    for line in Path(__file__).with_name("course_files.txt").read_text("ascii").splitlines()
)
"""The SHA-256 of each table and weight file, by its path in the course's repository."""


def fetch_mnist() -> Path:
    """The folder of MNIST's IDX files (LeCun, Cortes and Burges)."""
    return _fetch("mnist", MNIST_FILES, MNIST_MIRRORS)


def fetch_uji() -> Path:
    """The archive of UJI Pen Characters, version 2 (Llorens and others; CC BY 4.0)."""
    return _fetch("uji", UJI_FILES, UJI_MIRRORS) / next(iter(UJI_FILES))


def fetch_course(path: str) -> Path:
    """One file of the simulations of *Computational Cognitive Neuroscience* (BSD 3-clause)."""
    folder, _, file = path.rpartition("/")
    if path not in COURSE_FILES:
        known = [Path(each).name for each in COURSE_FILES if each.startswith(f"{folder}/")]
        raise DataError(f"the course has no file {path}. {suggest(file, known)}")
    mirrors = [f"{mirror}{folder}/" for mirror in COURSE_MIRRORS]
    return _fetch(f"course/{folder}", {file: COURSE_FILES[path]}, mirrors) / file


def _fetch(name: str, files: dict[str, str], mirrors: Sequence[str]) -> Path:
    home = os.environ.get("BIONET_DATA") or platformdirs.user_data_dir("bionet")
    folder = Path(home).expanduser() / name
    for file, known_hash in files.items():
        for mirror in mirrors:
            try:
                pooch.retrieve(mirror + file, known_hash, file, folder)
                break
            except ValueError:
                cause = "what arrived has the wrong hash"
            except OSError as why:  # which includes every error of the requests library
                cause = why.strerror or type(why).__name__
        else:
            stale = " The copy there has the wrong hash." if (folder / file).exists() else ""
            wanted = [each for each in files if each == file or not (folder / each).exists()]
            raise DataError(
                f"{name}: cannot download {file} ({cause}). Get {', '.join(wanted)} from "
                f"{mirrors[0]} and put {'them' if len(wanted) > 1 else 'it'} in {folder}.{stale} "
                "Or give the path of your own copy as --data."
            )
    return folder
