import os
import runpy
import signal
from pathlib import Path

import pytest


@pytest.fixture(params=["brian2", "compiled"])
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which are not part of the repository."""
    folder = os.environ.get("BIONET_TEST_DATA")
    if not folder:
        pytest.skip("BIONET_TEST_DATA does not name a folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def go():
    """The class that runs a network in emergent's own Leabra, which is not in the repository."""
    if not os.environ.get("BIONET_GO_LEABRA"):
        pytest.skip("BIONET_GO_LEABRA does not name a program with emergent's Leabra")
    return runpy.run_path(Path(__file__).parent.parent / "benchmarks/peers/go_leabra.py")["Go"]


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A suite that is started in the background inherits a SIGINT that is ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)
