"""bionet against itself: two cores against one, and ten times the work."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Comparison, Contender, Target
from benchmarks.ours import problem_of
from benchmarks.problem import Problem
from benchmarks.workloads.digits import digits_problem
from benchmarks.workloads.vision import images


def on_cores(program: str) -> list[Contender]:
    return [Contender("one core", program), Contender("two cores", program, cores=2)]


def speed_up(at_least: float) -> Target:
    return Target("One core / two", ["one core"], "two cores", at_least=at_least)


def tenfold(what: str, small: str) -> list[Target]:
    return [
        Target(f"Ten times the {what}: {word}", ["one core"], small, at_most=12, measure=measure)
        for word, measure in (("time", "run_seconds"), ("peak memory", "peak_bytes"))
    ]


def scaling(data: Path | None) -> Iterator[Comparison]:
    source, words = images(data)
    yield Comparison(
        f"`hierarchy`: `sim.test` on 2,000 {words}",
        "pattern",
        problem_of("hierarchy", {}, source, check=200, count=2000),
        on_cores("ours:Testing"),
        [speed_up(1.7)],
    )

    usual = digits_problem(data, {}, check=64, count=32_000)
    first = replace(usual, count=3200, inputs=usual.inputs[:3200], targets=usual.targets[:3200])
    yield Comparison(
        "`mnist` in batches of 32: 32,000 patterns against 3,200",
        "trial",
        usual,
        [
            Contender("one core", "ours:Training"),
            Contender("a tenth", "ours:Training", problem=first),
        ],
        tenfold("patterns", "a tenth"),
    )
    yield Comparison(
        "`mnist` in batches of 32: 3,000 units in the first hidden layer against 300",
        "trial",
        digits_problem(data, {"nodes.hidden1.shape": 3000}, check=64, count=3200),
        [*on_cores("ours:Training"), Contender("a tenth", "ours:Training", problem=first)],
        [speed_up(1.7), *tenfold("weights", "a tenth")],
    )

    settings = {"precision": "float32", "training.epochs": 5000}
    sweep = Problem("encoder-bal", settings, check=200, count=20_000)
    yield Comparison(
        "`bionet.sweep` of `encoder-bal`, until solved or 5,000 epochs: 20,000 replicates",
        "replicate",
        sweep,
        [
            *on_cores("ours:Sweep"),
            Contender("a tenth", "ours:Sweep", problem=replace(sweep, count=2000)),
        ],
        [speed_up(1.8), *tenfold("replicates", "a tenth")],
        tolerance=0,
    )
