import json
from itertools import combinations

import numpy as np
import pytest

from bionet import DataError
from bionet.data import Dataset, Patterns, as_pattern

NET = {"input": 2, "output": 3}
X = np.array([[0, 1], [1, 0], [0.5, 0.5]])


def test_encoder_takes_any_size(load):
    arrays = load("encoder", {"in_": 7, "out": 7}).splits["train"].arrays
    assert np.array_equal(arrays["in_"], np.eye(7)) and np.array_equal(arrays["out"], np.eye(7))
    with pytest.raises(DataError, match="layer out has 5 units, but is given 7"):
        load("encoder", {"in_": 7, "out": 5})


def test_xor_is_shared_out_over_single_units(load):
    arrays = load("xor", {"a": 1, "b": 1, "out": 1}).splits["train"].arrays
    assert np.hstack(list(arrays.values())).tolist() == [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_cbva_has_overlapping_groups_and_disjoint_targets(load, seed):
    x, t = load("cbva", {"input": 16, "output": 16}, seed).splits["train"].arrays.values()
    assert len(np.unique(x, axis=0)) == 16 and (x.sum(axis=1) == 3).all()
    assert np.array_equal(t[::4] @ t[::4].T, 3 * np.eye(4))
    assert np.array_equal(t, t[::4].repeat(4, axis=0))
    groups = x.reshape(4, 4, 16)
    assert all(a @ b for group in groups for a, b in combinations(group, 2))
    assert any((a @ b.T).any() for a, b in combinations(groups, 2))


def test_the_data_seed_overrides_the_runs(load):
    def mark(run_seed, **settings):
        return load("cbva", {"input": 16, "output": 16}, run_seed, **settings).fingerprint

    assert mark(1) == mark(2, seed=1) != mark(2)


def test_bars_are_emergents_lines(load, real_data):
    ours, theirs = (
        load(source, {"input": (5, 5)}).splits["train"].arrays["input"]
        for source in ("bars", real_data / "emergent/lines_5x5x2.tsv")
    )
    assert len(ours) == 45 and np.array_equal(np.unique(ours, axis=0), np.unique(theirs, axis=0))


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([2, 0, 1], "012"),
        ([3.0, 1.0, 2.0], "123"),
        (["c", "a", "b"], "abc"),
        ([[2], [0], [1]], "012"),
    ],
)
def test_class_labels_become_one_unit_each(load, labels, names):
    data = load({"input": X, "output": labels}, NET)
    assert data.classes == {"output": tuple(names)}
    assert np.array_equal(data.splits["train"].arrays["output"], np.eye(3)[[2, 0, 1]])


def test_npz_gives_splits_and_labels(load, tmp_path):
    arrays = {"input": X, "output": [0, 1, 2], "subject": ["a", "b", "c"]}
    np.savez(tmp_path / "d.npz", **arrays, test_input=X[:1], test_output=[2])
    data = load(tmp_path / "d.npz", NET)
    assert data.splits["test"].arrays["output"].tolist() == [[0, 0, 1]]
    assert data.splits["train"].labels["subject"].tolist() == ["a", "b", "c"]
    same = load({"train": arrays, "test": {"input": X[:1], "output": [2]}}, NET)
    assert same.fingerprint == data.fingerprint != load(arrays, NET).fingerprint


def test_npz_is_never_unpickled(load, tmp_path):
    np.savez(tmp_path / "d.npz", input=np.array([{}, {}], object))
    with pytest.raises(DataError, match=r"d\.npz: cannot read input.*never loaded"):
        load(tmp_path / "d.npz", NET)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"input": X}, "no values for the output layer 'output'"),
        ({"input": X, "outptu": [0, 1, 2]}, "Did you mean 'output'"),
        ({"input": X, "output": [0, 1]}, "input has 3 patterns, but output has 2"),
        ({"input": np.eye(3), "output": [0, 1, 2]}, "input has 2 units, but is given 3"),
        ({"input": X * 255, "output": [0, 1, 2]}, "pattern 0, unit 1: 255 is outside.*data.scale"),
        ({"input": X * np.nan, "output": [0, 1, 2]}, "given nan"),
        ({"input": [[0, 1], [1]], "output": [0, 1]}, "rows of equal length"),
        ({"input": X, "output": [0, 0.5, 1]}, "0.5 is no class"),
        ({"input": X, "output": [0, 7, 7]}, "2 classes.*3 units"),
        ({"input": np.zeros((0, 2)), "output": []}, "no patterns"),
        ("encodr", "Did you mean 'encoder'"),
        (None, "no data were given"),
        (X, "not a ndarray"),
        (Dataset({"train": Patterns({"input": X, "output": X}, "mine")}), "mine: layer output"),
    ],
)
def test_bad_data_are_named(load, source, message):
    with pytest.raises(DataError, match=message):
        load(source, NET)


def test_new_data_keep_the_fitted_classes_and_scale(load):
    data = load({"input": X * 10 + 5, "output": ["x", "y", "z"]}, NET, scale="minmax")
    fitted = json.loads(json.dumps(data.fitted))
    new = load({"input": [[7, 99]], "output": ["z"]}, NET, fitted=fitted, whole=True)
    assert {k: v.tolist() for k, v in new.splits["test"].arrays.items()} == {
        "input": [[0.2, 1]],
        "output": [[0, 0, 1]],
    }
    unlabelled = load({"input": [[7, 7]]}, NET, fitted=fitted, whole=True)
    assert list(unlabelled.splits["test"].arrays) == ["input"]
    with pytest.raises(DataError, match="no unit for the class 'w'"):
        load({"input": [[7, 7]], "output": ["w"]}, NET, fitted=fitted, whole=True)


def test_a_dataset_passes_through(load):
    data = load({"input": X, "output": [0, 1, 2]}, NET)
    assert load(data, NET) is data


def test_a_huge_task_is_refused_before_it_allocates(load):
    with pytest.raises(DataError, match=r"need 800,000\.0 GB"):
        load("encoder", {"input": 10**7})


def test_as_pattern_copies_and_flattens(layers):
    sheet = np.arange(6).reshape(2, 3) / 5
    found = as_pattern({"input": sheet, "out": True}, layers(input=(2, 3), out=1)).arrays
    assert found["input"].tolist() == [sheet.ravel().tolist()] and found["out"].tolist() == [[1]]
    assert not np.shares_memory(found["input"], sheet)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "no values for the input layer"),
        ({"input": np.zeros(6), "hidden": [0]}, "'hidden' is not an input or output"),
        ({"input": np.zeros(5)}, "2×3 units, but is given 5"),
        ({"input": np.zeros((3, 2))}, "2×3 units, but is given 3×2"),
        ({"input": [0, 0, 0, 0, 0, 1.5]}, "unit 5: 1.5 is outside"),
        ({"input": [0, 0, np.nan, 0, 0, 1]}, "unit 2: layer input is given nan"),
        ({"input": "abcdef"}, "real numbers"),
        ([0] * 6, "maps layer names"),
    ],
)
def test_as_pattern_names_the_fault(layers, values, message):
    with pytest.raises(DataError, match=message):
        as_pattern(values, layers(input=(2, 3)))
