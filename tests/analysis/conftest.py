import shutil

import numpy as np
import pytest

import bionet
from bionet.topology import with_settings

FLAGS = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [f"--disable-{flag}" for flag in FLAGS.split()]
        yield playwright.chromium.launch(executable_path=chromium, args=[*flags, "--no-first-run"])


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """Train a bundled topology or a graph, and open its recording."""

    def record(topology, settings=None, data=None, seed=1):
        graph = bionet.read_topology(topology) if isinstance(topology, str) else topology
        path = tmp_path_factory.mktemp("run") / "run.h5"
        sim = bionet.Simulation(with_settings(graph, settings or {}), seed, "compiled")
        sim.train(data, record=path)
        return bionet.open_recording(path)

    return record


@pytest.fixture(scope="session")
def encoder(record):
    return record("encoder")


@pytest.fixture(scope="session")
def bal(record):
    return record("encoder-bal", {"training.epochs": 50})


@pytest.fixture
def wired():
    """A 4-2-4 network in which hidden unit 0 answers patterns 0 and 1, and unit 1 nothing.

    The outputs answer 0 to those two patterns, and 3 to the others.
    """
    sim = bionet.Simulation(bionet.read_topology("encoder-bal"), 1, "compiled")
    sim.set_weights("input", "hidden", [[40, -40], [0, -40], [-40, -40], [-40, -40]])
    sim.set_weights("hidden", "output", [[400, 0, 0, -400], [0, 0, 0, 0]])
    sim.set_bias("hidden", 0)
    sim.set_bias("output", np.array([-100, -40, -40, 100]))
    return sim
