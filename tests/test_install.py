"""bionet as a guest: in someone else's process, and with a cache that it shares or cannot write."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

TRAIN = """
import bionet
sim = bionet.Simulation(bionet.read_topology("encoder"), seed=1, engine=ENGINE)
sim.train(epochs=3)
print(sim.weights("input", "hidden").tolist())
"""


def start(folder, *parts, engine="compiled", cache=None):
    script = "\n".join([f"ENGINE = {engine!r}", *map(textwrap.dedent, parts)])
    # Numba has a second choice of folder, which a read-only home also rules out.
    caches = {"BIONET_CACHE": str(cache), "XDG_CACHE_HOME": str(cache)} if cache else {}
    return subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=folder,
        env=os.environ | caches,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output(process):
    printed, errors = process.communicate(timeout=300)
    assert (process.returncode, errors) == (0, "")
    return printed


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    printed = output(start(tmp_path_factory.mktemp("work"), TRAIN))
    assert len(json.loads(printed)) == 4
    return printed


REFUSE_WRITES = """
    import os, sys

    WRITING = os.O_WRONLY | os.O_RDWR

    def refuse(event, arguments):
        writes = event == "os.mkdir" or (event == "open" and arguments[2] & WRITING)
        if writes and str(arguments[0]).startswith(os.environ["BIONET_CACHE"]):
            raise PermissionError(13, "Permission denied", arguments[0])

    sys.addaudithook(refuse)
"""
"""File modes do not bind root, so a read-only folder is played by refusing each write to it."""


def test_a_cache_that_several_processes_fill_at_once_and_that_is_then_read_only(tmp_path, weights):
    cache = tmp_path / "cache"
    racing = [start(tmp_path, TRAIN, cache=cache) for _ in range(2)]
    assert [output(process) for process in racing] == [weights] * 2
    filled = set(cache.rglob("*"))
    assert any(path.suffix == ".code" for path in filled)
    assert output(start(tmp_path, REFUSE_WRITES, TRAIN, cache=cache)) == weights
    assert set(cache.rglob("*")) == filled


WATCH = """
    import random, signal, sys
    import numpy as np

    def process_state():
        state = {
            "signals": [signal.getsignal(number) for number in signal.valid_signals()],
            "excepthook": sys.excepthook,
            "NumPy's random state": str(np.random.get_state()),
            "NumPy's error settings": np.geterr(),
            "Python's random state": random.getstate(),
        }
        if USES_BRIAN:
            clock = brian2.defaultclock
            state |= {"prefs": dict(brian2.prefs), "clock": (clock.dt_, clock.t_[:])}
        return state

    before = process_state()
"""
COMPARE = """
    changed = [name for name, value in process_state().items() if value != before[name]]
    assert not changed, changed
"""
OWN_BRIAN = """
    import warnings
    with warnings.catch_warnings(action="ignore"):
        import brian2
    brian2.prefs.core.default_float_dtype = brian2.float32
    brian2.prefs.codegen.target = "cython"
    brian2.defaultclock.dt = 0.25 * brian2.ms
"""


@pytest.mark.quick
@pytest.mark.parametrize("uses_brian", [False, True])
def test_the_callers_process_is_left_as_it_was(tmp_path, weights, uses_brian):
    setup = [f"USES_BRIAN = {uses_brian}", OWN_BRIAN if uses_brian else ""]
    printed = output(start(tmp_path, *setup, WATCH, TRAIN, COMPARE, engine="brian2"))
    for row, expected in zip(json.loads(printed), json.loads(weights), strict=True):
        assert row == pytest.approx(expected, abs=1e-9)
    assert list(tmp_path.iterdir()) == []
