"""Each reader of data and of graph files. The command is `bionet check`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from PIL import Image

import bionet
from benchmarks.features.inputs import (
    SHEET,
    Case,
    Feature,
    network,
    patterns,
    saved,
    saved_patterns,
)
from benchmarks.problem import Arrays
from bionet.data import load_data
from bionet.plan import build_plan


def as_csv(arrays: Arrays, folder: Path) -> Path:
    table = pd.DataFrame(arrays["input"]).add_prefix("input_")
    table["label"] = [f"class {place}" for place in arrays["output"].argmax(axis=1)]
    table.to_csv(path := folder / "patterns.csv", index=False, float_format="%.3g")
    return path


def as_emergent(arrays: Arrays, folder: Path) -> Path:
    columns = []
    for name, (rows, units) in {"Input": SHEET, "Output": (1, arrays["output"].shape[1])}.items():
        first, *others = (f"%{name}[2:{row},{unit}]" for row, unit in np.ndindex(rows, units))
        columns += [f"{first}<2:{rows},{units}>", *others]
    values = np.hstack(list(arrays.values()))
    table = pd.DataFrame(values, pd.Index(["_D:"] * len(values), name="_H:"), columns)
    table.to_csv(path := folder / "patterns.tsv", sep="\t", float_format="%.3g")
    return path


def pixels(arrays: Arrays) -> tuple[np.ndarray, np.ndarray]:
    return np.uint8(255 * arrays["input"]).reshape(-1, *SHEET), arrays["output"].argmax(axis=1)


def as_images(arrays: Arrays, folder: Path) -> Path:
    for place, (image, label) in enumerate(zip(*pixels(arrays), strict=True)):
        (kind := folder / "images" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.repeat(3, 0).repeat(3, 1)).save(kind / f"w{place}_1.png")
    return folder / "images"


def as_idx(arrays: Arrays, folder: Path) -> Path:
    (folder := folder / "idx").mkdir()
    for name, values in zip(("images-idx3", "labels-idx1"), pixels(arrays), strict=True):
        header = np.array([0x800 + values.ndim, *values.shape], ">u4")
        (folder / f"train-{name}-ubyte").write_bytes(header.tobytes() + np.uint8(values).tobytes())
    return folder


def reads_data(write: Callable[[Arrays, Path], Path], usual: int) -> Feature:
    def prepare(folder: Path, count: int) -> Case:
        plan, path = build_plan(graph := network()), write(patterns(count), folder)
        return Case(
            partial(load_data, path, plan.settings.data, plan.visible, seed=1),
            ["check", saved(graph, folder), "--data", path],
        )

    return Feature(prepare, usual)


def reads_graph(suffix: str) -> Feature:
    def prepare(folder: Path, edges: int) -> Case:
        graph = nx.gnm_random_graph(edges // 5 + 5, edges, seed=1)
        weights = np.random.default_rng(1).normal(0, 0.2, edges).tolist()
        nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
        graph.graph["learning"] = {"rule": "cpca"}
        path = saved(graph, folder, suffix)
        return Case(lambda: build_plan(bionet.read_topology(path)), ["check", path])

    return Feature(prepare, 2000, "edges")


FEATURES = {
    "Read `.npz`": reads_data(saved_patterns, 10_000),
    "Read CSV": reads_data(as_csv, 2000),
    "Read emergent's table": reads_data(as_emergent, 2000),
    "Read images": reads_data(as_images, 500),
    "Read IDX": reads_data(as_idx, 10_000),
    **{f"Read `.{kind}`": reads_graph(f".{kind}") for kind in ("yaml", "json", "graphml", "gml")},
}
