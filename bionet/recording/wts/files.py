"""The text of a weight file: JSON or the older C++ form, either of which may be gzipped.

Paths are listed under their receiver. Units are counted from 0, pool by pool.
"""

import gzip
import json
import re
import zlib
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from bionet.errors import RecordingError
from bionet.writing import explain

FIRST_ROW = "FirstRow"
"""Our own key in the network's `MetaData`. emergent always draws row 0 at the bottom."""
Unit = Annotated[int, Field(ge=0, lt=2**31, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


class Row(BaseModel):
    """The connections of a path that reach one unit."""

    receiver: Unit = Field(alias="Ri")
    count: int | None = Field(None, alias="N")
    senders: list[Unit] | None = Field(alias="Si", fail_fast=True)
    weights: list[Share] | None = Field(alias="Wt", fail_fast=True)


class ListedPath(BaseModel):
    sender: str = Field(alias="From")
    rows: list[Row] | None = Field(alias="Rs", fail_fast=True)


class Averages(BaseModel):
    plus: Share | None = Field(None, alias="ActPAvg")


class ListedLayer(BaseModel):
    name: str = Field(alias="Layer")
    averages: Averages | None = Field(None, alias="MetaData")
    paths: list[ListedPath] | None = Field(
        None, validation_alias=AliasChoices("Paths", "Prjns"), fail_fast=True
    )
    has_biases: bool = False
    """Only the C++ form has any."""


def read_wts(path: Path, most_bytes: int) -> tuple[list[ListedLayer], str]:
    """The layers of a file whose text is no longer than this, and where their row 0 is drawn."""
    if not (text := _text(path, most_bytes)).strip():
        raise RecordingError(f"{path} is empty")
    try:
        document = _from_cpp(text) if text.lstrip().startswith("<") else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RecordingError(f"{path} is not a whole weight file of emergent: {error}") from None
    layers = document.get("Layers") if isinstance(document, dict) else None
    if not (layers and isinstance(layers, list) and all(isinstance(x, dict) for x in layers)):
        raise RecordingError(f"{path} is not a weight file of emergent: it lists no `Layers`")
    about = document.get("MetaData")
    is_top = isinstance(about, dict) and about.get(FIRST_ROW) == "top"
    return [_checked(path, layer) for layer in layers], "top" if is_top else "bottom"


def _text(path: Path, most_bytes: int) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise RecordingError(
                f"{path} holds more than {most_bytes // 10**6:,} MB of text, which is far more "
                "than the weights of this network take"
            )
        return content.decode("utf-8-sig")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RecordingError(f"{path} is not a whole gzip file: {error}") from None
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {explain(error)}") from None
    except UnicodeDecodeError:
        problem = "is not UTF-8 text. If it is gzipped, end its name in .wts.gz."
        raise RecordingError(f"{path} {problem}") from None


def _checked(path: Path, listed: dict[str, Any]) -> ListedLayer:
    where = f"{path}: layer {listed.get('Layer', 'without a name')!s:.80}"
    try:
        layer = ListedLayer.model_validate(listed)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{x}]" if isinstance(x, int) else f".{x}" for x in first["loc"])[1:]
        if first["type"] == "missing":
            raise RecordingError(f"{where}: {place} is missing") from None
        problem = first["msg"].replace("Input", "It")
        if {"Wt", "ActPAvg"} & {*first["loc"][-2:]}:
            problem = "Weights and activities are numbers within [0, 1]"
        raise RecordingError(f"{where}: {place} is {first['input']!r:.40}. {problem}.") from None
    for each in layer.paths or ():
        for row in each.rows or ():
            senders, weights = len(row.senders or ()), len(row.weights or ())
            if senders != weights or row.count not in (None, senders):
                raise RecordingError(
                    f"{where}: from {each.sender}, unit {row.receiver} has {senders} senders and "
                    f"{weights} weights" + f", and N is {row.count}" * (row.count is not None)
                )
    return layer


_WITHIN = {"Lay": None, "Ug": "Lay", "UgUn": "Ug", "Un": "UgUn", "Cg": "Un", "Cn": "Cg"}
"""The tags of the C++ form that nest, each with the tag that it lies in."""


def _from_cpp(text: str) -> dict[str, Any]:
    """The document that the JSON form would have. Each line is a tag, a bias or a connection."""
    layers: list[dict[str, Any]] = []
    opened: list[str | None] = [None]
    row: dict[str, Any] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        tag, value = line[1:-1].partition(" ")[::2]
        try:
            if not line:
                continue
            if not (line.startswith("<") and line.endswith(">")):
                if opened[-1] == "Un":
                    layers[-1]["has_biases"] |= float(line) != 0
                    continue
                if opened[-1] != "Cn":
                    raise ValueError
                sender, weight, *_ = line.split()  # a third number is a scale within the weight
                row["Si"].append(int(sender))
                row["Wt"].append(float(weight))
            elif tag.startswith("/") and tag[1:] in _WITHIN:
                if opened.pop() != tag[1:]:
                    raise ValueError
            elif tag in _WITHIN:
                if opened[-1] != _WITHIN[tag]:
                    raise ValueError
                opened.append(tag)
                if tag == "Lay":
                    paths: dict[tuple[int, str], Any] = {}
                    layers.append({"Layer": value, "Paths": paths.values(), "has_biases": False})
                elif tag == "UgUn":
                    unit = int(value.partition(" ")[0])
                elif tag == "Cg":
                    place, name = value.split(" ", 1)
                    name = re.sub(r"^(Fm|From):", "", name)
                    rows = paths.setdefault((int(place), name), {"From": name, "Rs": []})["Rs"]
                elif tag == "Cn":
                    row = {"Ri": unit, "N": int(value), "Si": [], "Wt": []}
                    rows.append(row)
            elif tag == "acts_p_avg" and opened[-1]:
                layers[-1]["MetaData"] = {"ActPAvg": value}
        except ValueError:
            where = f" of layer {layers[-1]['Layer']}" if layers else ""
            raise ValueError(f"line {number}{where} makes no sense there: {line!r:.60}") from None
    if opened[-1]:
        raise ValueError(f"it ends within layer {layers[-1]['Layer']}")
    return {"Layers": layers}
