"""The visual hierarchy with logistic units and with point neurons, and a single settling."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Comparison, Contender, Target
from benchmarks.ours import ONLY_TRAINING, Training, problem_of

COMPILED, BRIAN2 = "bionet, compiled", "bionet, brian2"
JAX = "JAX, matrix products", "JAX, loops over senders"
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
            Target("brian2 engine / compiled", [BRIAN2], COMPILED, at_most=4),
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


def letters(data: Path | None) -> Iterator[Comparison]:
    source, words = images(data)
    before, count = 3000, 150
    problem = problem_of("letters", ONLY_TRAINING, source, check=4, count=before + count)
    training = Training(replace(problem, count=before))
    training.run(before)
    later = {"inputs": problem.inputs[before:], "targets": problem.targets[before:]}
    yield Comparison(
        f"`letters`: {count} training trials after the first {before:,}, {words}",
        "trial",
        replace(problem, weights=training.result(), count=count, **later),
        [
            *both_engines("ours:Training"),
            *both_jax("peers.jax_letters:Letters"),
        ],
        [
            Target("The faster JAX / compiled", JAX, COMPILED, at_least=8),
            Target("brian2 engine / compiled", [BRIAN2], COMPILED),
        ],
        # Rounding can tip a unit over one of the model's thresholds, such as that for sending.
        tolerance=0.02,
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
            Contender("ANNarchy", "peers.annarchy_hierarchy:Settling", needs="ANNarchy"),
        ],
        [Target("ANNarchy / compiled", ["ANNarchy"], COMPILED, at_least=15)],
        units_each=each,
    )
