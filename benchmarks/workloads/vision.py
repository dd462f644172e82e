"""The visual hierarchy with logistic units and with point neurons, and a single settling."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Comparison, Contender, Target
from benchmarks.ours import ONLY_TRAINING, Training, problem_of
from benchmarks.problem import Problem

COMPILED, BRIAN2 = "bionet, compiled", "bionet, brian2"
JAX = "JAX, matrix products", "JAX, loops over senders"
ANNARCHY = {"ANNarchy, dense windows": "dense", "ANNarchy, sparse windows": "csr"}
USUAL, TUNED = "Brian2 the usual way", "Brian2, input summed once a trial"


def both_engines(program: str) -> list[Contender]:
    return [Contender(COMPILED, program), Contender(BRIAN2, program, {"engine": "brian2"})]


def both_jax(program: str) -> list[Contender]:
    return [Contender(name, program, {"loops": name == JAX[1]}, needs="jax") for name in JAX]


def images(data: Path | None) -> tuple[str | Path, str]:
    return (data / "uji-capitals", "UJI capitals") if data else ("synthetic", "synthetic letters")


def hierarchy(data: Path | None) -> Iterator[Comparison]:
    source, words = images(data)
    yield Comparison(
        f"`hierarchy`: the first 150 training trials, {words}",
        "trial",
        problem_of("hierarchy", ONLY_TRAINING, source, check=10, count=150),
        [
            *both_engines("ours:Training"),
            *both_jax("peers.jax_hierarchy:Hierarchy"),
            Contender("NumPy", "peers.numpy_networks:Hierarchy"),
            Contender(USUAL, "peers.brian2_hierarchy:Hierarchy", needs="Cython"),
            Contender(TUNED, "peers.brian2_hierarchy:Hierarchy", {"tuned": True}, needs="Cython"),
        ],
        [
            Target("The faster JAX / compiled", JAX, COMPILED, at_least=2),
            Target("NumPy / compiled", ["NumPy"], COMPILED),
            Target(f"{USUAL} / compiled", [USUAL], COMPILED, at_least=50),
            Target(f"{USUAL} / brian2 engine", [USUAL], BRIAN2, at_least=15),
            Target(f"{TUNED} / compiled", [TUNED], COMPILED),
            Target(f"{TUNED} / brian2 engine", [TUNED], BRIAN2),
            Target("brian2 engine / compiled", [BRIAN2], COMPILED, at_most=2),
        ],
    )


def settle(data: Path | None) -> Iterator[Comparison]:
    yield Comparison(
        "`encoder`: repeated `sim.settle`",
        "call",
        problem_of("encoder", {}, "encoder", check=4, count=100),
        both_engines("ours:Settling"),
        [Target(name, [name], at_most=5e-3) for name in (COMPILED, BRIAN2)],
        tolerance=1e-9,
    )


def later_letters(source: str | Path, precision: str, check: int, count: int) -> Problem:
    """The trials that follow the first 3,000, with the weights that those left."""
    before, settings = 3000, {**ONLY_TRAINING, "precision": precision}
    problem = problem_of("letters", settings, source, check, before + count)
    training = Training(replace(problem, count=before))
    training.run(before)
    later = {"inputs": problem.inputs[before:], "targets": problem.targets[before:]}
    return replace(problem, weights=training.result(), count=count, **later)


def letters(data: Path | None) -> Iterator[Comparison]:
    """In float32, rounding tips units over the model's thresholds, and the changes of the weights
    differ by a tenth within a few trials. So the programs are checked in float64."""
    source, words = images(data)
    contenders = [*both_engines("ours:Training"), *both_jax("peers.jax_letters:Letters")]
    yield Comparison(
        f"`letters` in float64: 20 training trials after the first 3,000, {words}",
        "trial",
        later_letters(source, "float64", check=20, count=20),
        contenders,
        [Target("The faster JAX / compiled", JAX, COMPILED)],
        tolerance=1e-8,
    )
    yield Comparison(
        f"`letters`: 150 training trials after the first 3,000, {words}",
        "trial",
        later_letters(source, "float32", check=4, count=150),
        contenders,
        [
            Target("The faster JAX / compiled", JAX, COMPILED, at_least=8),
            Target("brian2 engine / compiled", [BRIAN2], COMPILED, at_most=2),
        ],
        tolerance=math.inf,
    )


def steps(data: Path | None) -> Iterator[Comparison]:
    source, words = images(data)
    each = 1000
    fixed = {"settling.steps": each, "settling.max_steps": None, "settling.tolerance": None}
    yield Comparison(
        f"`hierarchy`: {each:,} settling steps on each of 5 {words}",
        "step",
        problem_of("hierarchy", fixed, source, check=1, count=5),
        [
            *both_engines("ours:Settling"),
            *(
                Contender(
                    name, "peers.annarchy_hierarchy:Settling", {"windows": kind}, needs="ANNarchy"
                )
                for name, kind in ANNARCHY.items()
            ),
        ],
        [Target("The faster ANNarchy / compiled", list(ANNARCHY), COMPILED, at_least=15)],
        units_each=each,
    )
