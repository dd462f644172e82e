"""What each optimisation pass gains: the time of some trials without it, over that with all."""

import argparse
import time
from pathlib import Path

from benchmarks.ours import ONLY_TRAINING, Lanes, Training, problem_of
from benchmarks.problem import Problem, Program
from benchmarks.workloads.digits import digits_problem
from benchmarks.workloads.ensembles import ensembles
from benchmarks.workloads.leabra import associator
from benchmarks.workloads.vision import images, later_letters
from bionet.engines.compiled.base import LoadedProgram
from bionet.program.passes import PASSES

REPEATS = 7


def seconds(program: Program, problem: Problem) -> float:
    program.reset()
    started = time.perf_counter()
    program.run(problem.count)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.passes", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="holds uji-capitals and mnist")
    data = parser.parse_args().data
    online = {"training.batch": 1, "learning.rate": 1 / 32}
    work = {
        "`hierarchy`": (Training, problem_of("hierarchy", ONLY_TRAINING, images(data)[0], 1, 150)),
        "`letters`": (Training, later_letters(images(data)[0], "float32", 1, 100)),
        "`mnist`, online": (Training, digits_problem(data, online, 1, 3200)),
        "`mnist`, batches": (Training, digits_problem(data, {}, 1, 6400)),
        "4-2-4 ensemble": (Lanes, next(ensembles(data)).problem),
        "Leabra": (Training, associator(100, 100, 200)),
    }
    print("| Without |", " | ".join(work), "|\n" + "|---" * (len(work) + 1) + "|")
    for name in PASSES:
        ratios = []
        for kind, problem in work.values():
            programs = []
            for LoadedProgram.without in ((name,), ()):
                programs.append(kind(problem))
            times = [[seconds(each, problem) for each in programs] for _ in range(REPEATS)]
            without, whole = map(min, zip(*times, strict=True))
            ratios.append(f"{without / whole:.2f}")
        print(f"| `{name}` |", " | ".join(ratios), "|", flush=True)


if __name__ == "__main__":
    main()
