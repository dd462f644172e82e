"""The `mnist` topology, online and in batches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Comparison, Contender, Target
from benchmarks.ours import ONLY_TRAINING, problem_of
from benchmarks.problem import Problem


def digits_problem(data: Path | None, settings: dict[str, Any], check: int, count: int) -> Problem:
    """The rate is constant, as it nearly is within one epoch."""
    settings = {**ONLY_TRAINING, "learning.schedule": None, **settings}
    if not data:
        settings["data.classes"] = list("ABCDEFGHIJ")
    return problem_of("mnist", settings, data / "mnist" if data else "synthetic", check, count)


def mnist(data: Path | None) -> Iterator[Comparison]:
    for batch, count in ((1, 6000), (32, 60_000)):
        settings = {"training.batch": batch, "learning.rate": batch / 32}
        yield Comparison(
            f"`mnist`, {'online' if batch == 1 else f'in batches of {batch}'}: an epoch of "
            f"{count:,} {'digits' if data else 'synthetic characters'}",
            "trial",
            digits_problem(data, settings, check=max(32, 4 * batch), count=count),
            [
                Contender("bionet", "ours:Training"),
                Contender("JAX", "peers.jax_digits:Digits", needs="jax"),
                Contender("NumPy", "peers.numpy_networks:Digits"),
            ],
            [
                Target(
                    "The faster of JAX and NumPy / bionet", ["JAX", "NumPy"], "bionet", at_least=2
                )
            ],
            # Under weak feedback, a first-layer update is a small difference of float32 activities.
            tolerance=0.01,
        )
