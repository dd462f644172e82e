"""Run each contender in a process of its own, check that they agree, and work out the ratios."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from benchmarks.problem import Arrays, Problem
from benchmarks.worker import Outcome

ROOT = Path(__file__).parent.parent
CACHE = platformdirs.user_cache_dir("bionet-peers")
THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True)
class Contender:
    name: str
    program: str
    """`module:Class`, within this package."""
    options: Mapping[str, Any] = field(default_factory=dict)
    cores: int = 1
    needs: str = "bionet"
    variable: str | None = None
    """An environment variable that it needs."""
    problem: Problem | None = None
    """Its own, where it does other work than the rest. It is then compared with nobody."""
    cold: bool = False
    """It always starts with an empty cache."""


@dataclass(frozen=True)
class Target:
    """A bound on the best measure among `over`, divided by that of `under` if there is one."""

    label: str
    over: Sequence[str]
    under: str | None = None
    at_least: float | None = None
    at_most: float | None = None
    measure: str = "seconds"


@dataclass(frozen=True)
class Comparison:
    """Contenders on one problem. The first is the reference for the others' results."""

    title: str
    unit: str
    problem: Problem
    contenders: Sequence[Contender]
    targets: Sequence[Target]
    tolerance: float = 1e-3
    units_each: int = 1
    """How many `unit`s one of the problem's `count` stands for."""


def run_contender(contender: Contender, problem: Problem, cold: bool) -> Outcome:
    cores = sorted(os.sched_getaffinity(0))[: contender.cores]
    with tempfile.TemporaryDirectory() as folder:
        job, outcome = Path(folder, "job"), Path(folder, "outcome")
        job.write_bytes(
            pickle.dumps((f"benchmarks.{contender.program}", contender.options, problem))
        )
        environment = os.environ | dict.fromkeys(THREAD_POOLS, str(contender.cores))
        environment["PEER_CACHE"] = folder if cold else CACHE
        # pip writes bytecode as it installs. Where that was not done, imports are far slower.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        environment.setdefault("PYTHONPYCACHEPREFIX", f"{CACHE}/bytecode")
        if cold:
            environment["BIONET_CACHE"] = folder
        done = subprocess.run(
            [sys.executable, "-m", "benchmarks.worker", job, outcome],
            cwd=ROOT,
            env=environment,
            preexec_fn=partial(os.sched_setaffinity, 0, cores),
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise ChildProcessError((done.stdout + done.stderr)[-3000:])
        return Outcome(**pickle.loads(outcome.read_bytes()))


def difference(result: Arrays, reference: Arrays, start: Arrays) -> float:
    """The largest relative error of any array. Weights are judged by their change, not their size.

    So a contender that learns nothing in one projection is wrong by 1.
    """
    errors = []
    for name, expected in reference.items():
        error = np.linalg.norm(np.reshape(result[name], expected.shape) - expected)
        size = np.linalg.norm(expected - start.get(name, 0))
        errors.append(error / max(size, 1e-30))
    return float(np.max(errors))


def run_comparison(comparison: Comparison, cold: bool = False) -> dict[str, Any]:
    rows: dict[str, dict[str, Any]] = {}
    skipped, failures, reference = {}, [], None
    for contender in comparison.contenders:
        name, problem = contender.name, contender.problem or comparison.problem
        if not find_spec(contender.needs):
            skipped[name] = f"{contender.needs} is not installed"
            continue
        if contender.variable and not os.environ.get(contender.variable):
            skipped[name] = f"{contender.variable} is not set"
            continue
        if contender.cores > len(os.sched_getaffinity(0)):
            skipped[name] = f"it needs {contender.cores} cores"
            continue
        try:
            outcome = run_contender(contender, problem, cold or contender.cold)
        except ChildProcessError as error:
            failures.append(f"{name} did not finish:\n{error}")
            continue
        units = problem.count * comparison.units_each * outcome.share
        rows[name] = row = {
            "cores": contender.cores,
            "seconds": min(outcome.seconds) / units,
            "run_seconds": min(outcome.seconds),
            "median_seconds": float(np.median(outcome.seconds)) / units,
            "cpu_seconds": min(outcome.cpu_seconds) / units,
            "repeats": len(outcome.seconds),
            "steps": outcome.steps / units or None,
            "compile_seconds": outcome.compile_seconds,
            "peak_bytes": outcome.peak_bytes,
            "difference": None,
        }
        if contender.problem is None and reference is None:
            reference = outcome.result
        elif contender.problem is None and reference:
            row["difference"] = gap = difference(outcome.result, reference, problem.weights)
            if not gap <= comparison.tolerance:
                failures.append(f"{name} differs by {gap:.2g}, more than {comparison.tolerance:g}")
    return {
        "title": comparison.title,
        "unit": comparison.unit,
        "tolerance": comparison.tolerance,
        "contenders": rows,
        "targets": [judge(target, rows) for target in comparison.targets],
        "skipped": skipped,
        "failures": failures,
    }


def judge(target: Target, rows: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    value = met = None
    if {*target.over, target.under} - {None} <= rows.keys():
        value = min(rows[name][target.measure] for name in target.over)
        value /= rows[target.under][target.measure] if target.under else 1
        if target.at_least or target.at_most:
            met = bool((target.at_least or 0) <= value <= (target.at_most or np.inf))
    return {**vars(target), "value": value, "met": met}
