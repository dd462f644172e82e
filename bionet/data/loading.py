"""From a name, a path or arrays to a data set that suits a network."""

from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from bionet.data.patterns import Dataset, Patterns, Visible
from bionet.topology.data_schema import DataSettings

DataSource = str | PathLike[str] | Mapping[str, ArrayLike] | Dataset


def load_data(
    source: DataSource | None, settings: DataSettings, layers: Sequence[Visible], seed: int
) -> Dataset:
    source = settings.source if source is None else source
    if isinstance(source, Dataset):
        return source
    if source == "encoder":
        source = {layer.name: np.eye(layer.size) for layer in layers}
    if source == "xor":
        source = {"input": [[0, 0], [0, 1], [1, 0], [1, 1]], "output": [0, 1, 1, 0]}
    assert isinstance(source, Mapping)
    arrays = {x.name: np.reshape(source[x.name], (-1, x.size)).astype(float) for x in layers}
    return Dataset({"train": Patterns(arrays, "arrays")})


def as_pattern(values: Mapping[str, ArrayLike], layers: Sequence[Visible]) -> Patterns:
    """One pattern, with a value for each of these layers and for no other."""
    arrays = {x.name: np.reshape(values[x.name], (1, x.size)).astype(float) for x in layers}
    return Patterns(arrays, "one pattern")
