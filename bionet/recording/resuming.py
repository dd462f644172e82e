"""Find a recorded run's data again, and refuse to go on with a run that would not be the same."""

from importlib.metadata import version
from os import PathLike
from typing import Any, NamedTuple

from bionet.data import Dataset, DataSource
from bionet.errors import DataError, RecordingError
from bionet.recording.parts import Parts
from bionet.recording.reader import Recording
from bionet.recording.weights import engine_weights
from bionet.recording.writer import RunWriter
from bionet.result import Result
from bionet.scheduler.director import Director
from bionet.scheduler.interfaces import Engine
from bionet.scheduler.run import Progress, Run
from bionet.topology.data_paths import absolute_source

_ARRAYS = {"arrays": "given in Python"}
"""Stands in a recording for data that have no name."""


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
        """These sources, but for those that are given anew."""
        found = Sources(
            self.data if data is None else data, self.test_data if test_data is None else test_data
        )
        for key, source in found._asdict().items():
            if source is _ARRAYS:
                raise DataError(
                    "this run was given arrays in Python, which a recording does not keep. Give "
                    f"them again as {key}, or on the command line as --{key.replace('_', '-')}."
                )
        return found

    def describe(self) -> dict[str, Any]:
        """Paths become absolute, so that a run can be resumed from any folder."""
        return {key: _describe(source) for key, source in self._asdict().items()}


def _describe(source: DataSource | None) -> Any:
    if not isinstance(source, str | PathLike):
        return None if source is None else _ARRAYS
    return absolute_source(source)


def is_this_version(recording: Recording) -> bool:
    return recording.versions["bionet"] == version("bionet")


def check_resumable(recording: Recording, epochs: int | None) -> None:
    path, reached = recording.path, recording.epoch
    if not is_this_version(recording):
        raise RecordingError(
            f"{path} was made by bionet {recording.versions['bionet']}, and this is "
            f"{version('bionet')}. Resume it with that version, or start a new run from its "
            "weights with Simulation.from_recording."
        )
    if recording.status == "diverged" and not recording.store.in_parts:
        raise RecordingError(f"{path} diverged in epoch {reached}. Run it again at a lower rate.")
    if epochs is not None and epochs <= reached:
        raise RecordingError(
            f"{path} has done {reached} epochs. --epochs counts them all, so give more than that."
        )
    if epochs is None and not recording.store.in_parts:
        raise RecordingError(
            f"{path} is finished, after {reached} epochs. A larger --epochs extends it."
        )


def go_on(
    parts: Parts,
    recording: Recording,
    engine: Engine,
    data: Dataset,
    epochs: int | None,
    progress: Progress | None,
    director: Director,
) -> Result:
    """Train from the last checkpoint, if these are the data that were trained on."""
    if data.fingerprint != recording.attrs["data_fingerprint"]:
        sources = "; ".join(f"{k}: {len(v)} from {v.source}" for k, v in data.splits.items())
        raise DataError(
            f"the data have changed since {recording.path} was recorded ({sources}). Name the "
            "same data with --data and --test-data, or start a new run."
        )
    run = Run(engine, data, recording.epoch, progress=progress, director=director)
    run.restore(recording.checkpoint(), epochs)
    if recording.best_epoch is not None:
        run.best_weights = engine_weights(engine.plan, recording, "best")
    return RunWriter(parts, engine.plan, data, recording).record(run)
