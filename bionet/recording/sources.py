"""Where a run's data came from, in a form that a recording can keep."""

from os import PathLike
from typing import Any, NamedTuple

from bionet.data import DataSource
from bionet.errors import DataError
from bionet.recording.reader import Recording
from bionet.topology.data_paths import absolute_source


class _NotKept(dict[str, str]):
    """Stands in a recording for data that were given as arrays, and so have no name."""


_ARRAYS = _NotKept(arrays="given in Python")


class Sources(NamedTuple):
    """What a network was trained and tested on."""

    data: DataSource | None
    test_data: DataSource | None = None

    @classmethod
    def of(cls, recording: Recording) -> "Sources":
        given = (recording.origin[key] for key in cls._fields)
        return cls(*(_ARRAYS if isinstance(source, dict) else source for source in given))

    def recall(
        self, data: DataSource | None = None, test_data: DataSource | None = None
    ) -> "Sources":
        """These sources, with any that are given here in their place."""
        found = Sources(
            self.data if data is None else data, self.test_data if test_data is None else test_data
        )
        for key, source in found._asdict().items():
            if isinstance(source, _NotKept):
                raise DataError(
                    "this run was given arrays in Python, which a recording does not keep. Give "
                    f"them again as {key}, or on the command line as --{key.replace('_', '-')}."
                )
        return found

    def describe(self) -> dict[str, Any]:
        """The sources for a recording.

        Paths become absolute, so that a run resumes from any folder.
        """
        return {key: _describe(source) for key, source in self._asdict().items()}


def _describe(source: DataSource | None) -> Any:
    if not isinstance(source, str | PathLike):
        return None if source is None else _ARRAYS
    return absolute_source(source)
