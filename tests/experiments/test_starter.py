import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bionet
from bionet.cli import main


@pytest.fixture
def new(tmp_path, monkeypatch, capsys):
    """Runs `bionet new`, and gives the graph that it wrote or, if it fails, its message."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        with pytest.raises(SystemExit) as ended:
            main(["new", "nets/mine.yaml", *map(str, words)])
        if ended.value.code:
            return capsys.readouterr().err
        return bionet.read_topology("nets/mine.yaml")

    return call


def visible(graph):
    return {k: (x["role"], x["shape"]) for k, x in graph.nodes(data=True) if "role" in x}


def lab_table():
    random, kind = np.random.default_rng(0), np.arange(300) % 3
    columns = {"subject": np.arange(300) // 30, "Response": np.array(["no", "left", "right"])[kind]}
    columns["RT: ms, #1"] = random.normal(400 + 150 * (kind == 1), 25)
    return pd.DataFrame(columns | {"{{ pupil }}": random.normal(-2.0 * (kind == 2), 0.3)})


def test_with_no_data_it_learns_and_overwrites_nothing(new):
    assert bionet.sweep(new(), 20, seed=1).cells.success_rate[0] == 1
    assert "exists already" in new("--data", "xor")
    assert visible(new("--data", "xor", "--overwrite"))["output"] == ("output", 1)


def test_a_labs_table_is_scaled_split_by_subject_and_learned(new):
    lab_table().to_csv("lab.csv", index=False, sep=";", decimal=",")
    graph = new("--data", "lab.csv")
    assert visible(graph) == {"input": ("input", 2), "output": ("output", 3)}
    assert graph.graph["data"]["columns"]["input"] == ["RT: ms, #1", "{{ pupil }}"]
    assert graph.graph["data"]["split"]["by"] == "subject"
    assert bionet.Simulation(graph, 1, "compiled").train().splits["test"]["accuracy"] > 0.95


def test_an_unclear_target_is_asked_for(new):
    lab_table().drop(columns="Response").to_csv("lab.csv", index=False)
    assert "Name it with --target" in new("--data", "lab.csv")
    assert "it has no 'pupils'" in new("--data", "lab.csv", "--target", "pupils")
    graph = new("--data", "lab.csv", "--target", "pupil")
    assert visible(graph) == {"input": ("input", 1), "output": ("output", 1)}
    assert graph.graph["data"]["scale"] == {"input": "minmax", "output": "minmax"}


def test_arrays_and_images_give_their_sizes(new, tmp_path):
    np.savez("a.npz", x=np.zeros((6, 3, 5)), y=np.arange(6) % 3, subject=np.arange(6))
    assert visible(new("--data", "a.npz")) == {"x": ("input", [3, 5]), "y": ("output", 3)}
    for place, name in enumerate("abcd"):
        (tmp_path / "images" / name).mkdir(parents=True)
        Image.fromarray(255 * np.eye(9, k=place, dtype="u1")).save(f"images/{name}/1.png")
    found = visible(new("--data", "images", "--overwrite"))
    assert found == {"input": ("input", [28, 28]), "output": ("output", 4)}


def test_pickled_arrays_are_refused(new):
    np.savez("a.npz", input=np.array([{}, {}]))
    assert "pickled objects are never loaded" in new("--data", "a.npz")


@pytest.mark.parametrize(
    ("table", "shapes"),
    [
        ("family_trees", {"agent": [4, 6], "relation": [2, 6], "patient": [4, 6]}),
        ("random_5x5_25", {"input": [5, 5], "output": [5, 5]}),
        ("lines_5x5x2", {"input": [5, 5]}),
    ],
)
def test_emergents_tables_give_their_layers(new, real_data, table, shapes):
    graph = new("--data", real_data / "emergent" / f"{table}.tsv")
    assert {name: shape for name, (_, shape) in visible(graph).items()} == shapes
