"""How long a person waits."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Comparison, Contender, Target
from benchmarks.ours import ONLY_TRAINING, problem_of
from benchmarks.problem import Problem
from benchmarks.workloads.vision import images


def keyboard(data: Path | None) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        recording = f"{folder}/encoder.h5"
        commands = {
            "`bionet --help`": (["--help"], 0.3),
            "`bionet check letters`": (["check", "letters"], 1),
            "`bionet run encoder`": (
                ["run", "encoder", "--seed", "1", "-o", recording, "--overwrite"],
                4,
            ),
            "`bionet show`": (["show", recording], 1),
        }
        yield Comparison(
            "The command line",
            "command",
            Problem("", {}, check=1, count=1),
            [
                Contender(name, "commands:Command", {"arguments": arguments}, cores=2)
                for name, (arguments, _) in commands.items()
            ],
            [Target(name, [name], at_most=limit) for name, (_, limit) in commands.items()],
        )
    yield Comparison(
        "A first compile of `letters`",
        "trial",
        problem_of("letters", ONLY_TRAINING, images(data)[0], check=1, count=10),
        [Contender("bionet", "ours:Training", cores=2, cold=True)],
        [Target("With an empty cache", ["bionet"], at_most=15, measure="compile_seconds")],
    )
