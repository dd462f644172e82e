"""Refuse to resume a recorded run that would not go on as if it had never stopped."""

from importlib.metadata import version

from bionet.errors import RecordingError
from bionet.recording.reader import Recording
from bionet.shell import command_line


def is_this_version(recording: Recording) -> bool:
    return recording.versions["bionet"] == version("bionet")


def check_resumable(recording: Recording, epochs: int | None) -> None:
    path, reached = recording.path, recording.epoch
    if recording.status == "saved":
        raise RecordingError(
            f"{path} is a saved network, not a run. Train it with Simulation.from_recording, or "
            f"with: {command_line(['bionet', 'run', path, '--weights', path])}"
        )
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
