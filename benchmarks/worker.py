"""The process of one contender: `python -m benchmarks.worker JOB OUTCOME`."""

import pickle
import pkgutil
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.problem import Arrays, Program

FEWEST_REPEATS, MOST_REPEATS, ENOUGH_SECONDS = 3, 15, 1.0


@dataclass(frozen=True)
class Outcome:
    compile_seconds: float
    seconds: list[float]
    cpu_seconds: list[float]
    steps: int
    share: float
    peak_bytes: int
    result: Arrays


def timed(program: Program, count: int) -> tuple[float, float]:
    program.reset()
    started, cpu = time.perf_counter(), time.process_time()
    program.run(count)
    return program.seconds or time.perf_counter() - started, time.process_time() - cpu


def peak_bytes() -> int:
    """`getrusage` would count the parent's peak as well."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024


def main(job: str, outcome: str) -> None:
    name, options, problem = pickle.loads(Path(job).read_bytes())
    build = pkgutil.resolve_name(name)
    started = time.perf_counter()
    program = build(problem, **options)
    first, _ = timed(program, problem.check)
    ready = time.perf_counter() - started
    result = program.result()
    compile_seconds = ready - min(first, timed(program, problem.check)[0])

    times: list[tuple[float, float]] = []
    while len(times) < FEWEST_REPEATS or (
        len(times) < MOST_REPEATS and sum(wall for wall, _ in times) < ENOUGH_SECONDS
    ):
        times.append(timed(program, problem.count))
    wall, cpu = map(list, zip(*times, strict=True))
    found = Outcome(
        compile_seconds,
        wall,
        cpu,
        program.steps,
        program.share,
        program.peak_bytes or peak_bytes(),
        result,
    )
    Path(outcome).write_bytes(pickle.dumps(vars(found)))


if __name__ == "__main__":
    main(*sys.argv[1:])
