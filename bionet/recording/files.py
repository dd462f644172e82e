"""HDF5 files as netCDF-4 readers want them, and the merging of parts into one."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import h5py
import numpy as np
from numpy.typing import NDArray

from bionet.recording.checksums import append_checksums
from bionet.recording.store import BLOCK_BYTES, Store

_ONLY_A_DIMENSION = "This is a netCDF dimension but not a netCDF variable."
"""The name by which netCDF-4 knows a dimension that has no coordinates."""


@contextmanager
def new_file(target: IO[bytes]) -> Iterator[h5py.File]:
    # The format of HDF5 1.8 has a checksum on its superblock, and every reader knows it.
    with h5py.File(target, "w", libver=("v108", "v108"), track_order=True) as file:
        yield file
    append_checksums(target)


def _storable(values: NDArray[Any]) -> NDArray[Any]:
    """Values in types that can be stored: netCDF has no booleans, and HDF5's text has no NUL."""
    if values.dtype.kind in "OU":
        texts = [str(x).replace("\0", "\\0").encode(errors="backslashreplace") for x in values.flat]
        return np.array(texts, h5py.string_dtype()).reshape(values.shape)
    return values.view(np.int8) if values.dtype == bool else values


def create_array(
    file: h5py.File,
    name: str,
    values: NDArray[Any],
    dims: Sequence[str] | None,
    shape: tuple[int, ...] | None = None,
) -> h5py.Dataset:
    """An array of these values or, given a `shape`, an empty one of their type."""
    group = file
    *groups, leaf = name.split("/")
    for part in groups:
        group = group[part] if part in group else group.create_group(part, track_order=True)
    stored = _storable(values)
    array = group.create_dataset(leaf, shape, stored.dtype, stored if shape is None else None)
    array.attrs["dims"] = json.dumps(dims)
    if values.dtype == bool:
        array.attrs["dtype"] = "bool"  # as xarray writes it
    return array


def merge(store: Store, path: Path) -> None:
    """Copy every array into one file, a block at a time."""
    with path.open("w+b") as target, new_file(target) as file:
        file.attrs.update(store.attrs)
        arrays = []
        for name in store.arrays():
            shape, dtype, dims = store.shape(name), store.dtype(name), store.dims(name)
            if store.grows(name):
                array = create_array(file, name, np.zeros(0, dtype), dims, shape)
                array.attrs["grows"] = 1
                step = max(BLOCK_BYTES // max(math.prod(shape[1:]) * dtype.itemsize, 64), 1)
                for first in range(0, shape[0], step):
                    last = min(first + step, shape[0])
                    array[first:last] = _storable(store.read(name, np.arange(first, last)))
            else:
                array = create_array(file, name, store.read(name), dims)
            arrays.append((array, dims))
        _name_dimensions(file, arrays)


def _name_dimensions(file: h5py.File, arrays: list[tuple[h5py.Dataset, Any]]) -> None:
    """Give each axis a dimension scale, which netCDF looks for in the array's group and above.

    An array that is named after its one dimension is that dimension's coordinate. Other named
    dimensions stand at the root, so that a group of layers holds nothing but layers.
    """
    scales = {}
    for array, dims in arrays:
        if dims == [(place := PurePosixPath(array.name)).name]:
            array.make_scale(place.name)
            scales[place] = array
    for array, dims in arrays:
        if (place := PurePosixPath(array.name)) in scales:
            continue
        for axis, size in enumerate(array.shape):
            dim = dims[axis] if dims else f"{place.name}:{axis}"
            home = next((p / dim for p in place.parents if p / dim in scales), None)
            if home is None or len(scales[home]) != size:
                home = (PurePosixPath("/") if dims and home is None else place.parent) / dim
                scales[home] = file.create_dataset(str(home), (size,), "f4")
                scales[home].make_scale(f"{_ONLY_A_DIMENSION}{size:10}")
            array.dims[axis].attach_scale(scales[home])
