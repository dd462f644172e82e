"""Many small networks at once, set up as in Csiba 2014."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Comparison, Contender, Target
from benchmarks.ours import ensemble_problem, problem_of

NETWORKS = 1024
RULES: dict[str, dict[str, Any]] = {
    "BAL": {},
    "GeneRec": {
        "learning.protocol": "two_phase",
        "learning.rate": 1,
        "nodes.hidden.rate": 0.3,
        "edge_defaults.feedback": "none",
        "edges.hidden.output.feedback": "tied",
        "settling.tolerance": 0.001,
        "settling.watch": "visible",
        "settling.max_steps": 50,
    },
}
TASKS = {"4-2-4": ("encoder", 4, 2), "16-3-16": ("cbva", 16, 3)}
EPOCHS = {"4-2-4": {"BAL": 1000, "GeneRec": 200}, "16-3-16": {"BAL": 100, "GeneRec": 20}}


def settings_of(task: str, rule: str) -> dict[str, Any]:
    source, visible, hidden = TASKS[task]
    sizes = {"input": visible, "hidden": hidden, "output": visible}
    shapes = {f"nodes.{name}.shape": size for name, size in sizes.items()}
    return {"precision": "float32", "data.source": source, **shapes, **RULES[rule]}


def ensembles(data: Path | None) -> Iterator[Comparison]:
    """Times are for each training pattern that is presented.

    bionet's networks stop when they are solved, and its time includes refilling their lanes, and
    the lanes that idle at the end. JAX's go on, and all their patterns count, which favours JAX.
    """
    for task, (source, patterns, _) in TASKS.items():
        for rule, epochs in EPOCHS[task].items():
            one = problem_of("encoder-bal", settings_of(task, rule), source, 2, patterns)
            yield Comparison(
                f"{task}, {rule}: {NETWORKS:,} networks for up to {epochs:,} epochs, with "
                "shuffling and the stop test",
                "pattern",
                ensemble_problem(one, NETWORKS, epochs),
                [
                    Contender("bionet", "ours:Lanes"),
                    Contender("JAX", "peers.jax_ensemble:Ensemble", needs="jax"),
                ],
                [Target("JAX / bionet", ["JAX"], "bionet", at_least=5)],
                # Where iteration swings and does not settle, it magnifies rounding.
                tolerance=1e-3 if rule == "BAL" else 0.02,
                units_each=NETWORKS * patterns,
            )
