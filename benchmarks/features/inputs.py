"""What the features are timed on: a network and data whose shapes nothing was tuned to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

import bionet
from benchmarks.problem import Arrays

SHEET, CLASSES = (18, 22), 7


@dataclass(frozen=True)
class Case:
    act: Callable[[], object]
    command: Sequence[object] = ()
    """The arguments of `bionet` that do the same, if any do."""


@dataclass(frozen=True)
class Feature:
    prepare: Callable[[Path, int], Case]
    """Writes its inputs of this size into an empty folder."""
    usual: int
    unit: str = "patterns"


def network(settings: Mapping[str, Any] | None = None) -> nx.DiGraph:
    """396 → 126 → 45 → 7, trained for one epoch, and changed as `--set` would."""
    graph = nx.DiGraph(
        precision="float32",
        edge_defaults={"feedback_gain": 0.3},
        settling={"dt": 2.5, "tolerance": 1e-3},
        learning={"rate": 0.02},
        training={"epochs": 1, "stop": "never"},
    )
    graph.add_node("input", shape=list(SHEET), role="input")
    graph.add_node("low", shape=[6, 21])
    graph.add_node("high", shape=45)
    graph.add_node("output", shape=CLASSES, role="output")
    graph.add_edge("input", "low")
    graph.add_edges_from([("low", "high"), ("high", "output")], feedback="tied")
    return bionet.with_settings(graph, settings or {})


def patterns(count: int) -> Arrays:
    """Noisy copies of a sparse prototype for each class."""
    rng = np.random.default_rng(1)
    prototypes = rng.random((CLASSES, np.prod(SHEET))) < 0.25
    classes = np.arange(count) % CLASSES
    ink = rng.integers(64, 256, (count, np.prod(SHEET)), np.uint8)
    ink *= prototypes[classes] ^ (rng.random(ink.shape, np.float32) < 0.1)
    return {"input": ink / np.float32(255), "output": np.eye(CLASSES, dtype=np.float32)[classes]}


def saved(graph: nx.DiGraph, folder: Path, suffix: str = ".json") -> Path:
    bionet.write_topology(graph, path := folder / f"graph{suffix}")
    return path


def saved_patterns(arrays: Arrays, folder: Path) -> Path:
    np.savez(path := folder / "patterns.npz", **arrays)
    return path
