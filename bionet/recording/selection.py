"""Choose among the recorded trials by their epoch, split, pattern or labels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from bionet.errors import RecordingError

if TYPE_CHECKING:
    from bionet.recording.reader import Recording

_IDENTITY = ("epoch", "split", "pattern", "learning")
_RESERVED = ("trial", "phase", "layer", "unit", "row", "column", "activity")
"""Names that selections and tidy tables give to other things than labels."""


def several(value: Any) -> list[Any]:
    """One value or several, as a list."""
    return [value] if value is None or np.isscalar(value) else list(value)


def _column_arrays(recording: "Recording", settling: bool = True) -> dict[str, str]:
    """The array behind each column. A label that has a column's name becomes `label_<name>`."""
    store = recording.store
    own = {unquote(name): f"trials/{name}" for name in store.names("trials")}
    labels = {
        f"label_{label}" if label in own or label in _RESERVED else label: f"labels/{name}"
        for name in store.names("labels")
        if (label := unquote(name))
    }
    first = {name: own[name] for name in _IDENTITY if name in own}
    return first | labels | (own if settling else {})


def trial_columns(
    recording: "Recording", rows: NDArray[np.intp], settling: bool = True
) -> dict[str, NDArray[Any]]:
    arrays = _column_arrays(recording, settling)
    found = recording.store.read_many(arrays.values(), rows)
    columns = {column: found[name] for column, name in arrays.items()}
    return columns or {name: np.zeros(0) for name in _IDENTITY}


def select_trials(
    recording: "Recording",
    *,
    epoch: Any = None,
    split: Any = None,
    pattern: Any = None,
    classes: Any = None,
    learning: bool | None = None,
    where: Mapping[str, Any] | None = None,
) -> NDArray[np.intp]:
    """The rows that pass every test. A value that no recorded trial has is an error."""
    store, arrays = recording.store, _column_arrays(recording)
    if not arrays:
        return np.zeros(0, np.intp)
    count = store.shape("trials/epoch")[0]
    if epoch is not None:
        named = {"last": store.read("trials/epoch", [count - 1])[0], "best": recording.best_epoch}
        epoch = [each if named.get(each) is None else named[each] for each in several(epoch)]
    # Numbers come first, so that text is read only for the rows that are left.
    tests = {"epoch": epoch, "pattern": pattern, "learning": learning, "split": split}
    rows = np.arange(count)
    for column, given in {**tests, "class": classes, **(where or {})}.items():
        if given is None:
            continue
        array = arrays[recording.known("label or column", column, arrays)]
        values = store.read(array, rows)
        wanted = np.array(several(given))
        if values.dtype == object or wanted.dtype.kind in "OU":
            values, wanted = values.astype(str), wanted.astype(str)
        passed = np.isin(values, wanted)
        if column != "learning" and not np.isin(wanted, values[passed]).all():
            _refuse_unknown(recording, column, wanted, store.read(array))
        rows = rows[passed]
    return rows


def _refuse_unknown(
    recording: "Recording", column: str, wanted: NDArray[Any], values: NDArray[Any]
) -> None:
    known = list(map(str, np.unique(values).tolist()))
    for value in wanted[~np.isin(wanted, known if wanted.dtype.kind == "U" else values)]:
        listed = ", ".join(known[:24]) + ", ..." * (len(known) > 24)
        raise RecordingError(
            f"no trial in {recording.path} has {column} {value}. Those recorded have: {listed}."
        )
