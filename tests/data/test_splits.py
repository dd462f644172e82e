from collections import Counter

import numpy as np
import pytest

import bionet
from bionet import DataError
from bionet.data import list_writers

NET = {"input": (66, 66), "output": 8}
LETTERS = list("EFHLTCOQ")


def paper(load, source="synthetic", split=None, **options):
    return load(source, NET, classes=LETTERS, split={"method": "paper", **(split or {})}, **options)


def test_the_papers_split(load):
    data = paper(load, split={"novel": 9})
    train, test, novel = data.splits.values()
    assert [len(train), len(test), len(novel)] == [2250, 750, 600]
    assert set(novel.labels["writer"]) == {"synthetic09"}
    assert {int(name[-2:]) for name in train.labels["writer"]} == {10, 11, 1, 2, 3}
    assert not set(train.labels["name"]) & set(test.labels["name"])
    assert "shifted copies of the training images" in test.source
    assert all("synthetic" in split.source for split in data.splits.values())
    assert data.classes == {"output": tuple(LETTERS)}
    assert [LETTERS[i] for i in test.arrays["output"].argmax(1)] == test.labels["class"].tolist()
    assert paper(load, split={"novel": "synthetic09"}).fingerprint == data.fingerprint


def test_the_papers_copies_have_its_sizes_and_shifts(load):
    copies = paper(load).splits["novel"].arrays["input"][:75].reshape(75, 66, 66)
    assert set(np.unique(copies)) == {0, 1}
    boxes = []
    for image in copies:
        ink = np.argwhere(image)
        boxes.append((np.ptp(ink, axis=0).max() + 1, *(ink.min(axis=0) + ink.max(axis=0)) / 2))
    assert Counter(size for size, _, _ in boxes) == {44: 33, 36: 33, 40: 9}
    for size, steps in (44, 4), (36, 4), (40, 1):
        centres = np.array([box[1:] for box in boxes if box[0] == size])
        assert abs(centres[0] - 32.5).max() <= 1
        star = {(n * y, n * x) for n in range(steps + 1) for y in (-1, 0, 1) for x in (-1, 0, 1)}
        assert set(map(tuple, centres - centres[0])) == star


def test_test_data_replace_the_test_split_and_get_no_copies(load):
    data = paper(load, test="synthetic", transforms={"shift": 3})
    whole = paper(load, whole=True, transforms={"shift": 3})
    assert len(data.splits["test"]) == 8 * 11 * 2 and len(data.splits["train"]) == 2250
    assert list(whole.splits) == ["test"] and whole.fresh is None
    assert np.array_equal(data.splits["test"].arrays["input"], whole.splits["test"].arrays["input"])


def test_splits_are_made_on_originals_and_keep_classes_in_proportion(load):
    settings = {"split": {"test": 0.25, "validation": 0.1}, "transforms": {"shift": 2, "copies": 3}}
    data = load("synthetic", NET, classes=LETTERS, **settings)
    names = {name: set(split.labels["name"]) for name, split in data.splits.items()}
    assert {name: len(x) for name, x in names.items()} == {
        "train": 114,
        "validation": 18,
        "test": 44,
    }
    assert len(set.union(*names.values())) == 176
    assert set(data.fresh(0).labels["name"]) == names["train"]
    assert set(Counter(data.splits["test"].labels["class"]).values()) == {5, 6}


def test_a_split_by_writer_keeps_writers_whole(load):
    split = {"by": "writer", "test": ["synthetic02"], "validation": 0.2, "novel": 1}
    data = load("synthetic", NET, classes=LETTERS, split=split)
    writers = [set(split.labels["writer"]) for split in data.splits.values()]
    assert [len(each) for each in writers] == [7, 2, 1, 1] and len(set.union(*writers)) == 11
    assert sorted(set.union(*writers)) == list_writers("synthetic")


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"novel": 12}, "has 11 writers"),
        ({"novel": "synthetik01"}, "no writer 'synthetik01'. Did you mean"),
        ({"novel": 1, "writers": 11}, "needs 11 writers to train on, but 10 are left"),
        ({"by": "subject", "test": 0.5}, "needs the label 'subject'"),
        ({"test": ["nobody"]}, "'nobody' is not there"),
        ({"by": "writer", "test": "synthetic01", "validation": "synthetic01"}, "in both"),
        ({"by": "writer", "test": 0.99}, "nothing to train on"),
    ],
)
def test_bad_splits_are_named(load, split, message):
    with pytest.raises(DataError, match=message):
        load("synthetic", NET, classes=LETTERS, split=split)


def test_a_number_that_could_be_a_writers_name_is_refused(load):
    arrays = {"input": [[0], [1], [1]], "writer": [2, 3, 4]}
    with pytest.raises(DataError, match="name or a position"):
        load(arrays, {"input": 1}, split={"novel": 2})
    assert load(arrays, {"input": 1}, split={"novel": "2"}).splits["novel"].arrays["input"] == 0


def test_ready_made_patterns_are_taken_as_they_are_under_the_papers_split(load):
    x = np.random.default_rng(0).random((3, 66 * 66))
    splits = paper(load, {"input": x, "output": [0, 1, 7]}).splits
    assert list(splits) == ["train"] and np.array_equal(splits["train"].arrays["input"], x)
    assert splits["train"].labels["class"].tolist() == ["E", "F", "Q"]


def test_the_hierarchy_learns_real_letters(real_data):
    sim = bionet.Simulation(bionet.read_topology("hierarchy"), seed=1, engine="compiled")
    result = sim.train(real_data / "uji-capitals", epochs=2)
    assert result["test"]["accuracy"] > 0.5
