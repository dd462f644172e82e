"""HDF5 recordings: their writer and their readers. `docs/recordings.md` gives the format."""

from os import PathLike
from typing import Any

from bionet.errors import RecordingError
from bionet.recording.reader import Recording
from bionet.recording.store import Store
from bionet.recording.sweep import SweepRecording

__all__ = ["Recording", "as_recording", "open_recording"]


def open_recording(path: str | PathLike[str]) -> Any:
    """Open a run as a `Recording`, or a sweep as a `SweepRecording`, finished or not.

    One that is still being written is read as it stood at its last checkpoint.

    Parameters
    ----------
    path
        The HDF5 file, or its folder of parts.

    Examples
    --------
    >>> bionet.open_recording("run.h5").epochs
    """
    store = Store(path)
    store.close()
    try:
        match store.attrs["kind"]:
            case "run":
                return Recording(path)
            case "sweep":
                return SweepRecording(path)
    except (KeyError, TypeError, ValueError) as error:
        if store.has_checksums:
            raise
        raise store.damaged(repr(error)) from error
    raise RecordingError(f"{path} records a {store.attrs['kind']}, which is new. Upgrade bionet.")


def as_recording(source: Recording | str | PathLike[str]) -> Recording:
    """A single run, given open or by name."""
    return source if isinstance(source, Recording) else Recording(source)
