"""Labelled arrays that are read from a recording only when their values are needed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from bionet.recording.store import Store


class _Rows(BackendArray):
    """Some rows of several like arrays, as (arrays, rows, ...)."""

    def __init__(self, store: Store, names: Sequence[str], rows: NDArray[np.intp]) -> None:
        self.store, self.names, self.rows = store, np.array(names), rows
        self.shape = (len(names), len(rows), *store.shape(names[0])[1:])
        self.dtype = store.dtype(names[0])

    def __deepcopy__(self, memo: object) -> "_Rows":
        return self

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER, self._read
        )

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        names, rows = np.atleast_1d(self.names[key[0]]), np.atleast_1d(self.rows[key[1]])
        found = list(self.store.read_many(names.tolist(), rows).items())
        if len(names) == 1:
            values = found[0][1][None]
        else:
            values = np.array([dict(found)[name] for name in names], self.dtype)
            values = values.reshape(len(names), len(rows), *self.shape[2:])
        for axis, index in reversed(list(enumerate(key))):
            if axis > 1 or isinstance(index, int | np.integer):
                values = values[(slice(None),) * axis + (index if axis > 1 else 0,)]
        return np.asarray(values)


def lazy_rows(
    store: Store,
    names: Sequence[str],
    rows: NDArray[np.intp],
    dims: Sequence[str],
    coords: Mapping[str, Any],
    name: str,
) -> xr.DataArray:
    """A lazily read DataArray.

    Its first dimension runs over the arrays, and its second over rows.
    """
    lazy: Any = indexing.LazilyIndexedArray(_Rows(store, names, rows))
    # As in xarray's own readers: what is read is kept, and writing to it changes only the copy.
    lazy = indexing.MemoryCachedArray(indexing.CopyOnWriteArray(lazy))  # type: ignore[no-untyped-call]
    return xr.DataArray(xr.Variable(dims, lazy), coords, name=name)
