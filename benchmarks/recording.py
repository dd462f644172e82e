"""What recording costs, and how fast a large recording is read.

python -m benchmarks.recording [overhead] [memory] [reading] [--data D] [--folder F]
"""

import argparse
import multiprocessing
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import bionet
from bionet.topology import with_settings


def letters(settings=None):
    graph = with_settings(bionet.read_topology("letters"), settings or {})
    return bionet.Simulation(graph, seed=1, engine="compiled")


def timed(act, *arguments, **options):
    started = time.perf_counter()
    act(*arguments, **options)
    return time.perf_counter() - started


def overhead(folder, options):
    """The same run with and without its default recording, in turns. The target is under 10 %."""
    data = letters().load_data(options.data)
    letters().train(data, epochs=0)
    path, seconds = folder / "letters.h5", {False: [], True: []}
    for turn in range(options.repeats):
        for recorded in (False, True) if turn % 2 else (True, False):
            record = {"record": path, "overwrite": True} if recorded else {}
            seconds[recorded].append(timed(letters().train, data, epochs=options.epochs, **record))
    bare, recorded = (statistics.median(seconds[key]) for key in (False, True))
    print(
        f"letters, compiled: {bare:.2f} s bare, {recorded:.2f} s recorded "
        f"({recorded / bare - 1:+.1%}); the file has {path.stat().st_size / 1e6:.0f} MB"
    )


def _every_trial(path, gigabytes, times=1):
    """Record 42 kB a trial for about this size, so many times over. Gives trials and peak MB."""
    graph = with_settings(bionet.read_topology("hierarchy"), {"record.trials": "all"})
    simulation = bionet.Simulation(graph, seed=1, engine="compiled")
    data = simulation.load_data()
    each = sum(layer.size for layer in simulation.plan.layers) * 2 * 4 * len(data.splits["train"])
    epochs = times * max(1, round(gigabytes * 1e9 / each))
    result = simulation.train(data, record=path, epochs=epochs)
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return result.trials, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def _in_own_process(act, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(act, *arguments).result()


def memory(folder, options):
    """Ten times the trials should take no more memory."""
    _in_own_process(_every_trial, folder / "warm.h5", 0)  # compiling has a peak of its own
    for name, times in (("small", 1), ("large", 10)):
        path = folder / f"{name}.h5"
        trials, peak = _in_own_process(_every_trial, path, options.gigabytes / 10, times)
        size = path.stat().st_size / 1e9
        print(f"{trials:,} trials, all recorded ({size:.2f} GB): peak memory {peak:.0f} MB")


def reading(folder, options):
    """The targets on 2 GB are 2 s for `show`, and 0.2 s for one layer of one epoch."""
    if not (path := folder / "large.h5").exists():
        _in_own_process(_every_trial, path, options.gigabytes)
    command = [sys.executable, "-m", "bionet", "show", str(path)]
    show = min(timed(subprocess.run, command, check=True, capture_output=True) for _ in range(3))
    print(f"show on {path.stat().st_size / 1e9:.2f} GB: {show:.2f} s")

    def read(layer, epoch):
        with bionet.open_recording(path) as recording:
            return recording.activity(layer, "minus", epoch=epoch).values

    read("output", 1)  # loads xarray
    epoch = max(bionet.open_recording(path).epoch // 2, 1)
    for layer in ("v1", "input"):
        print(f"opening it and reading {layer} in epoch {epoch}: {timed(read, layer, epoch):.3f} s")


def main():
    parts = {each.__name__: each for each in (overhead, memory, reading)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", help="for letters; by default its synthetic handwriting")
    parser.add_argument("--epochs", type=int, help="for letters; by default its own")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--gigabytes", type=float, default=2.0)
    parser.add_argument("--folder", help="with room for 2.5 times that; by default a temporary one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        for name in options.parts or parts:
            parts[name](Path(folder), options)


if __name__ == "__main__":
    main()
