"""Time bionet and its peers side by side, and print the times, ratios and targets as Markdown.

Each contender has its own process, pinned to its cores (so this needs Linux). All get the same
model, precision, initial weights and patterns. A short run's results must agree with bionet's, or
the command fails; a missed target does not fail it. A time is the best of 3 to 15 runs.
"""

import argparse
import json
import os
import pkgutil
import platform
import sys
from importlib import metadata
from pathlib import Path

from benchmarks.harness import run_comparison
from benchmarks.tables import markdown
from benchmarks.workloads import WORKLOADS

LIBRARIES = {"bionet", "numba", "numpy", "brian2", "jax", "annarchy"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(WORKLOADS)}")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("BIONET_TEST_DATA") or None,
        metavar="FOLDER",
        help="holds uji-capitals and mnist (default: BIONET_TEST_DATA, or synthetic handwriting)",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure here too")
    parser.add_argument("--cold", action="store_true", help="compile everything afresh")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in WORKLOADS]:
        parser.error(f"there is no workload {unknown[0]!r}. Choose from {', '.join(WORKLOADS)}.")
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")

    installed = {each.name.lower(): each.version for each in metadata.distributions()}
    versions = {name: installed[name] for name in sorted(LIBRARIES & installed.keys())}
    versions["python"] = platform.python_version()
    caches = "empty caches" if arguments.cold else "the disk caches as they were (JAX has none)"
    print(", ".join(f"{name} {version}" for name, version in versions.items()), end=". ")
    print(f"Compile times are with {caches}.\n", flush=True)

    results = []
    for name in arguments.names or WORKLOADS:
        workload = pkgutil.resolve_name(f"benchmarks.workloads.{WORKLOADS[name]}")
        for comparison in workload(arguments.data):
            results.append({"workload": name, **run_comparison(comparison, arguments.cold)})
            print(markdown(results[-1]), flush=True)
            if arguments.json:
                whole = {"versions": versions, "cold": arguments.cold, "comparisons": results}
                arguments.json.write_text(json.dumps(whole, indent=2))
    return any(result["failures"] for result in results)


if __name__ == "__main__":
    sys.exit(main())
