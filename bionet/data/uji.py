"""UJI Pen Characters, version 2: the pen paths of 60 writers, drawn as images."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from bionet.data.checks import check_memory
from bionet.data.handwriting import draw_strokes
from bionet.data.patterns import Visible
from bionet.data.samples import Ink, Samples, labelled_pictures
from bionet.errors import DataError

_MEMBER = "ujipenchars2.txt"
_HEAD = re.compile(r"(?P<class>\S+)\s+(?:trn|tst)_(?P<writer>\S+)-(?P<n>\d+)\s+NUMSTROKES\s+(\d+)")


def read_uji(path: Path, layers: Sequence[Visible]) -> Samples:
    """Read the published archive, or the text file that it holds."""
    text = re.sub(r"(?m)^\s*//.*", "", _text(path))
    labels: dict[str, list[str]] = {"name": [], "class": [], "writer": []}
    pictures = []
    for sample in re.split(r"(?m)^\s*WORD\s+", text)[1:]:
        strokes = re.findall(r"POINTS\s+(\d+)\s+#(.*)", sample)
        if not (head := _HEAD.match(sample)) or not 0 < len(strokes) == int(head[4]):
            raise DataError(f"{path}: the sample {sample.strip():.30} is damaged. Get a new copy.")
        labels["name"].append(name := f"{head['class']}/{head['writer']}_{int(head['n'])}")
        labels["class"].append(head["class"])
        labels["writer"].append(head["writer"])
        pictures.append(partial(_draw, f"{path}: {name}", strokes))
    if not pictures:
        raise DataError(f"{path}: it holds no WORD lines, so it is not UJI Pen Characters v2")
    return labelled_pictures("UJI Pen Characters v2", pictures, labels, layers)


def _text(path: Path) -> str:
    try:
        if path.suffix.lower() != ".zip":
            return path.read_text("utf-8-sig")
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if Path(member.filename).name == _MEMBER:
                    check_memory(str(path), 4 * member.file_size)
                    return archive.read(member).decode("utf-8-sig")
    except (UnicodeDecodeError, zipfile.BadZipFile, zlib.error) as why:
        raise DataError(f"{path}: the file is damaged ({why})") from None
    raise DataError(f"{path}: this archive holds no {_MEMBER}. Unpack it, and give the folder.")


def _draw(where: str, strokes: Sequence[tuple[str, str]]) -> Ink:
    try:
        paths = [np.array(points.split(), int).reshape(int(count), 2) for count, points in strokes]
        return draw_strokes([path for path in paths if len(path)])
    except ValueError:
        raise DataError(f"{where}: a stroke has not the points that it announces") from None
