"""What a reader gives: patterns as they were found, before splitting, scaling and numbering."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Visible
from bionet.errors import DataError

Ink = NDArray[np.float32]
"""An image of any size, with ink near 1 and paper near 0."""
Picture = Callable[[], Ink]
"""Reads or draws an image, so that those which no split uses cost nothing."""


@dataclass(frozen=True, eq=False)
class Samples:
    source: str
    values: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """For each layer: numbers as (patterns, units), or a class for each pattern."""
    labels: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    pictures: Sequence[Picture] = ()
    """Images that are yet to be placed on the input sheet."""
    rows: NDArray[np.intp] | None = None
    """Where each pattern stands in its table, for messages."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The table's column for each unit of a layer, for messages."""
    separator: str = ","
    """What parts the table's cells, which bears on how a label's numbers are read."""

    def __len__(self) -> int:
        return len(self.pictures) or len(next(iter(self.values.values()), ()))

    def take(self, chosen: NDArray[Any], note: str = "") -> "Samples":
        """The patterns of a mask or of a list of positions. The note is added to their source."""
        index, source = np.arange(len(self))[chosen], self.source + (note and f", {note}")
        if np.array_equal(index, np.arange(len(self))):
            return replace(self, source=source)
        return replace(
            self,
            source=source,
            values={name: values[index] for name, values in self.values.items()},
            labels={name: values[index] for name, values in self.labels.items()},
            pictures=[self.pictures[i] for i in index] if self.pictures else (),
            rows=None if self.rows is None else self.rows[index],
        )

    def place(self, pattern: int) -> str:
        """A pattern, as a message names it."""
        if self.rows is not None:
            return f"row {self.rows[pattern]}"
        return str(self.labels["name"][pattern]) if "name" in self.labels else f"pattern {pattern}"


def natural_order(names: Iterable[Any]) -> list[str]:
    """The distinct names, sorted so that w2 comes before w10."""

    def key(name: str) -> tuple[list[Any], str]:
        parts = re.split(r"(\d{1,30})", name.casefold())
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], name

    return sorted({str(name) for name in names}, key=key)


def label_key(name: str) -> str:
    """A column's or a label's name without its letter case and punctuation."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


def image_layers(layers: Sequence[Visible], source: str) -> tuple[Visible, list[Visible]]:
    """The layer that takes the images, and that which takes their classes, if there is one."""
    inputs = [layer for layer in layers if layer.role == "input"]
    outputs = [layer for layer in layers if layer.role == "output"]
    if len(inputs) != 1 or len(outputs) > 1:
        raise DataError(
            f"{source}: images need a network with one input layer and at most one output, but "
            f"this has {len(inputs)} and {len(outputs)}. Give arrays named after the layers."
        )
    return inputs[0], outputs


def labelled_pictures(
    source: str, pictures: Sequence[Picture], labels: Mapping[str, Any], layers: Sequence[Visible]
) -> Samples:
    """Pictures whose `class` label, if they have one, is the output's target."""
    known = {name: np.asarray(values, str) for name, values in labels.items()}
    outputs = image_layers(layers, source)[1] if layers and "class" in known else []
    return Samples(source, {layer.name: known["class"] for layer in outputs}, known, pictures)
