"""Time every feature at a fiftieth of its usual size, at that size, and at ten times that.

A time is of one run, after a first that compiles. A command's includes starting Python. Peak
memory is the command's where there is one. This needs Linux.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.features import analysing, reading, training
from benchmarks.tables import table
from benchmarks.worker import peak_bytes

FEATURES = training.FEATURES | reading.FEATURES | analysing.FEATURES
REPORTING_PEAK = """
import atexit, runpy, sys
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1], file=sys.stderr))
runpy.run_module("bionet", run_name="__main__")
"""


def run_command(arguments: list[str]) -> tuple[float, int]:
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", REPORTING_PEAK, *arguments], capture_output=True, text=True
    )
    if done.returncode:
        raise ChildProcessError(done.stderr)
    return time.perf_counter() - started, 1024 * int(done.stderr.split("kB")[0].split()[-1])


def measure(name: str, first_only: bool) -> dict[str, Any]:
    feature = FEATURES[name]
    small = -(-feature.usual // 50)
    found: dict[str, Any] = {"python": [], "command": [], "peak": []}
    for size in (small,) if first_only else (small, small, feature.usual, 10 * feature.usual):
        with tempfile.TemporaryDirectory() as folder:
            case = feature.prepare(Path(folder), size)
            Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
            started = time.perf_counter()
            case.act()
            found["python"].append(time.perf_counter() - started)
            peak = peak_bytes()
            if case.command and len(found["python"]) > 1:
                seconds, peak = run_command([str(each) for each in case.command])
                found["command"].append(seconds)
            found["peak"].append(peak)
    return found


def row(name: str, found: dict[str, Any]) -> dict[str, str]:
    return {
        "Feature": name,
        "Usual size": f"{FEATURES[name].usual:,} {FEATURES[name].unit}",
        "Python, s": " / ".join(f"{seconds:.2f}" for seconds in found["python"][1:]),
        "Command, s": " / ".join(f"{seconds:.1f}" for seconds in found["command"]),
        "Peak, MB": " / ".join(f"{peak / 1e6:.0f}" for peak in found["peak"][2:]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.features", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the features whose names hold one of these")
    parser.add_argument("--compile", action="store_true", help="only fill the cache")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        print(json.dumps(measure(options.here, options.compile)))
        return 0
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    rows, failed = [], False
    for name in (x for x in FEATURES if any(word in x for word in options.words or [""])):
        own = [sys.executable, "-m", __package__, "--here", name, *["--compile"] * options.compile]
        done = subprocess.run(own, stdout=subprocess.PIPE)
        failed |= bool(done.returncode)
        if not done.returncode:
            rows.append(row(name, json.loads(done.stdout)))
        print(*(["Failed:", name] if done.returncode else rows[-1].values()), file=sys.stderr)
    print(table(rows))
    return failed


if __name__ == "__main__":
    sys.exit(main())
