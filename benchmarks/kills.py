"""Kill recorded runs at random moments, and check that each resumes to the unbroken run's file.

    python -m benchmarks.kills [--kills 100] [--seed 0]

Checkpoints and pieces are made far more frequent than in use, so that many kills land in the
middle of writing one, or of the final merge. A resumed run may be killed again.
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np

import bionet
from bionet.recording import parts, writer
from bionet.recording.store import exists, parts_folder

EPOCHS = {"compiled": 12, "brian2": 4}
SIGNALS = [signal.SIGKILL] * 6 + [signal.SIGTERM, signal.SIGINT]
VARYING = ("result", "origin", "checkpoint/run_seconds")
"""These hold times and file names."""


def network(epochs):
    """It has every kind of state that a checkpoint must hold."""
    graph = nx.DiGraph(
        learning={
            "rule": "generec",
            "rate": 0.2,
            "momentum": 0.5,
            "noise": 0.001,
            "schedule": {"epochs": [0, 10], "factors": [1, 0.5], "shape": "linear"},
        },
        settling={"dt": 4, "tolerance": 0.01},
        training={"epochs": epochs, "batch": 3, "stop": {"measure": "sse", "patience": 1000}},
        data={"split": {"validation": 0.25}},
        record={"trials": "all"},
    )
    graph.add_node("input", shape=[4, 4], role="input")
    graph.add_node("hidden", shape=[4, 4], pools=[2, 2], dropout=0.1)
    graph.add_node("output", shape=3, role="output")
    graph.add_edge("input", "hidden", connect={"window": 3, "stride": 1})
    graph.add_edge("hidden", "output", feedback="free", feedback_gain=0.5)
    return graph


def patterns():
    inputs = np.random.default_rng(0).random((28, 16))
    return {"input": inputs, "output": np.eye(3)[inputs[:, :3].argmax(axis=1)]}


def train_or_resume(path, engine):
    if exists(path):
        bionet.resume(path, patterns())
    else:
        bionet.Simulation(network(EPOCHS[engine]), 1, engine).train(patterns(), record=path)


def _victim(path, engine):
    writer.CHECKPOINT_SECONDS, parts.BLOCK_BYTES = 0.01, 100_000
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    train_or_resume(path, engine)


def start(path, engine):
    """A forked process, once it has made a checkpoint of its own."""
    head = parts_folder(path) / "head.h5"

    def stamp():
        try:
            return head.stat().st_mtime_ns
        except FileNotFoundError:
            return None

    before = stamp()
    process = multiprocessing.get_context("fork").Process(target=_victim, args=(path, engine))
    process.start()
    while process.is_alive() and stamp() == before:
        time.sleep(0.001)
    return process


def contents(path):
    with bionet.open_recording(path) as recording:
        store = recording.store
        return store.read_many(name for name in store.arrays() if name not in VARYING)


def check_readable(path, unbroken):
    """All that has been kept is the start of the unbroken run."""
    with bionet.open_recording(path) as recording:
        assert recording.status in ("interrupted", "finished"), recording.status
        assert len(recording.epochs) == recording.summary()["epochs"]
        assert np.isfinite(recording.weights("input", "hidden")).all()
    for name, values in contents(path).items():
        if name.startswith(("epochs/", "trials/", "phases/", "weights/")):
            np.testing.assert_array_equal(values, unbroken[name][: len(values)], name)


def kill_and_resume(folder, engine, kills, draw):
    """Returns how many kills there were, by signal and by what they left."""
    bionet.Simulation(network(1), 1, engine).train(patterns())  # compiled once, before any fork
    process = start(folder / "unbroken.h5", engine)
    started = time.perf_counter()
    process.join()
    seconds, unbroken = time.perf_counter() - started, contents(folder / "unbroken.h5")
    tally, run = Counter(), 0
    while tally.total() < kills:
        path = folder / f"{(run := run + 1)}.h5"
        for _ in range(min(draw.choice([1, 1, 2]), kills - tally.total())):
            process, number = start(path, engine), draw.choice(SIGNALS)
            process.join(draw.uniform(0, seconds))
            if process.is_alive():
                os.kill(process.pid, number)
            process.join()
            assert process.exitcode in (0, 130, -number), f"it failed with {process.exitcode}"
            if process.exitcode:
                check_readable(path, unbroken)
                writing = (parts_folder(path) / "writing.tmp").exists()
                tally[number.name + ", while writing" * writing] += 1
            if not (unfinished := (parts_folder(path) / "head.h5").exists()):
                break
        if unfinished:
            train_or_resume(path, engine)
        found = contents(path)
        assert found.keys() == unbroken.keys()
        for name, values in found.items():
            np.testing.assert_array_equal(values, unbroken[name], name)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    draw = random.Random(options.seed)
    for engine, kills in (("compiled", -(-options.kills // 2)), ("brian2", options.kills // 2)):
        with tempfile.TemporaryDirectory() as folder:
            tally = kill_and_resume(Path(folder), engine, kills, draw)
        print(f"{engine}: {tally.total()} kills, each readable and resumed to an identical file")
        for kind, count in sorted(tally.items()):
            print(f"  {count:3} {kind}")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
