"""A command of bionet's as a contender, from the start of its process to the end."""

import resource
import subprocess
import sys
from collections.abc import Sequence

from benchmarks.problem import Arrays, Problem, Program


class Command(Program):
    def __init__(self, problem: Problem, arguments: Sequence[str]) -> None:
        super().__init__(problem)
        self.command = [sys.executable, "-m", "bionet", *arguments]

    def run(self, count: int) -> None:
        for _ in range(count):
            subprocess.run(self.command, check=True)
        self.peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024

    def result(self) -> Arrays:
        return {}
