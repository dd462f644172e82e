import pytest

import bionet
from bionet.recording import parts, writer
from bionet.topology import with_settings


@pytest.fixture
def encoder():
    """Makes the bundled encoder, which never stops early unless the settings say so."""

    def make(engine="compiled", **settings):
        settings = {"training.stop": "never", "training.epochs": 12} | {
            key.replace("__", "."): value for key, value in settings.items()
        }
        return bionet.Simulation(
            with_settings(bionet.read_topology("encoder"), settings), 1, engine
        )

    return make


@pytest.fixture
def often(monkeypatch):
    """A checkpoint after every chunk, and a piece for every few trials."""
    monkeypatch.setattr(writer, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(parts, "BLOCK_BYTES", 20_000)


@pytest.fixture
def contents():
    """Every array of a recording, but for those that hold times or file names."""

    def read(path):
        with bionet.open_recording(path) as recording:
            names = set(recording.store.arrays()) - {"result", "origin", "checkpoint/run_seconds"}
            return recording.store.read_many(names)

    return read
