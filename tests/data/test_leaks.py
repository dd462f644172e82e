"""Test patterns stay out of training, however the data say which they are."""

import numpy as np
import pytest
import yaml
from PIL import Image

from bionet import DataError
from bionet.data import list_writers
from bionet.experiments.starter import starter

pytestmark = pytest.mark.quick

ONE, NET = {"input": 1}, {"input": 2, "output": 2}


def inputs(data):
    """Each split's first input, in tenths."""
    return {k: np.rint(10 * x.arrays["input"][:, 0]).tolist() for k, x in data.splits.items()}


@pytest.fixture(params=["table", "arrays", "npz"])
def labelled(request, csv, tmp_path):
    """`labelled(name, values)` is a source with the inputs 0.1, 0.2, ... and this label."""

    def source(name, values):
        arrays = {"input": np.arange(1, len(values) + 1) / 10, name: values}
        if request.param == "table":
            return csv(
                f"input,{name}", *(f"{x},{y}" for x, y in zip(*arrays.values(), strict=True))
            )
        np.savez(tmp_path / "arrays.npz", **arrays)
        return arrays if request.param == "arrays" else tmp_path / "arrays.npz"

    return source


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("split", "train", "test"),
        ("split", "training", "testing"),
        ("Split", "TR", " te "),
        ("set", "Training set", "hold-out"),
        ("subset", "trn", "tst"),
        ("fold", "train", "test"),
        ("is_test", 0, 1),
        ("isTrain", True, False),
    ],
)
def test_the_data_state_their_own_splits(load, labelled, name, train, test):
    data = load(labelled(name, [train, test, train]), ONE)
    assert inputs(data) == {"train": [1, 3], "test": [2]}


def test_validation_has_several_names(load, labelled):
    data = load(labelled("set", ["dev", "training", "Val", "testing"]), ONE)
    assert inputs(data) == {"train": [2], "validation": [1, 3], "test": [4]}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("split", [0, 0, 1]),
        ("split", ["a", "b", "b"]),
        ("split", ["train", "eval", "train"]),
        ("split", ["train", "", "test"]),
        ("set", [0, 0, 1]),
        ("subset", ["train", "rest", "rest"]),
    ],
)
def test_unclear_splits_are_refused_with_a_way_to_choose(load, labelled, name, values):
    with pytest.raises(DataError, match=f"which is no split.*by: {name}, test"):
        load(labelled(name, values), ONE)
    if "" not in values:
        data = load(labelled(name, values), ONE, split={"by": name, "test": [values[2]]})
        assert 3 in inputs(data)["test"] and 3 not in inputs(data)["train"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("phase", ["training", "test", "training"]),
        ("phase", ["practice", "test", "training"]),
        ("train", ["T", "F", "T"]),
        ("test", ["no", "yes", "no"]),
    ],
)
def test_a_label_that_may_mark_a_split_needs_a_choice(load, labelled, name, values):
    source = labelled(name, values)
    with pytest.raises(DataError, match=rf"could mark a split.*test: \['{values[1]}'\]"):
        load(source, ONE)
    held = load(source, ONE, split={"by": name, "test": [values[1]]})
    assert inputs(held) == {"train": [1, 3], "test": [2]}
    assert inputs(load(source, ONE, split={"test": 0})) == {"train": [1, 2, 3]}
    assert inputs(load(source, ONE, whole=True)) == {"test": [1, 2, 3]}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("vehicle", ["bus", "train", "car"]),
        ("onset", ["tr", "te", "va"]),
        ("fold", [1, 2, 3]),
        ("training", [0, 1, 1]),
    ],
)
def test_other_labels_are_no_splits(load, labelled, name, values):
    assert inputs(load(labelled(name, values), ONE)) == {"train": [1, 2, 3]}


def test_a_target_is_no_split_and_two_splits_must_agree(load, csv):
    assert list(load(csv("a,b,label", "0,0,train", "1,1,test"), NET).splits) == ["train"]
    with pytest.raises(DataError, match="'set' and 'fold' state different splits"):
        load(csv("input,set,fold", "0,train,test", "1,test,train"), ONE)


@pytest.mark.parametrize(
    ("first", "second", "listed"),
    [
        ("S3", "s3", "S3"),
        ("S3", " S3 ", "s3"),
        ("S03", "S-3", "S3"),
        ("3", "3.0", 3),
        ("003", "3", 3),
        ("3.", "3", 3),
        (3.0, 3.0, 3),
        ("Zoë", "ZOE\u0308", "zoë"),
    ],
)
def test_one_subject_has_several_spellings(load, labelled, first, second, listed):
    source = labelled("Subject", [first, 30, second])
    data = load(source, ONE, split={"by": "subject", "test": [listed]})
    assert inputs(data) == {"train": [2], "test": [1, 3]}
    for seed in range(4):
        drawn = inputs(load(source, ONE, seed, split={"by": "subject", "test": 0.4}))
        assert sorted(drawn.values()) == [[1, 3], [2]]


def test_a_subject_that_is_nan_is_missing(load):
    for subjects in [1, np.nan, 2], ["a", np.nan, "b"]:
        with pytest.raises(DataError, match="pattern 1: 'subject' is empty"):
            load(
                {"input": [0, 1, 0], "subject": subjects}, ONE, split={"by": "subject", "test": 0.4}
            )


def test_patterns_and_sequences_are_found_by_any_spelling(load, labelled):
    data = load(labelled("name", ["Cat", "a", "cat", "A"]), ONE, split={"test": ["CAT", "a"]})
    assert inputs(data) == {"train": [4], "test": [1, 2, 3]}
    data = load(labelled("Sequence", ["s1", "s1", "2", "2.0"]), ONE, split={"test": [2]})
    assert inputs(data) == {"train": [1, 2], "test": [3, 4]}


def test_a_name_that_is_there_as_written_means_that_pattern_alone(load, labelled):
    data = load(labelled("name", ["1", "01", "001"]), ONE, split={"test": ["01"]})
    assert inputs(data) == {"train": [1, 3], "test": [2]}


def test_sequences_are_not_joined_by_their_spelling(load, labelled):
    data = load(labelled("sequence", ["a", "A", "Ab", "x", "aB"]), ONE, split={"test": ["a", "aB"]})
    assert inputs(data) == {"train": [2, 3, 4], "test": [1, 5]}
    with pytest.raises(DataError, match="'s1' and 'S1' could be one sequence or two"):
        load(labelled("sequence", ["s1", "S1", "s2"]), ONE)


@pytest.mark.parametrize("names", [["001", "01", "1"], ["UK", "US", "us"], ["AB", "Ab", "aB"]])
def test_a_unit_for_each_spelling_keeps_classes_apart(load, csv, names):
    path, shapes = csv("rt,label", *(f"0.5,{x}" for x in names)), {"input": 1, "output": 3}
    data = load(path, shapes)
    later = load(path, shapes, fitted=data.fitted, whole=True)
    for split in data.splits["train"], later.splits["test"]:
        assert split.arrays["output"].tolist() == np.eye(3).tolist()


def test_a_new_graph_does_not_guess_how_many_classes_two_spellings_are(csv):
    path = csv("rt,label", "0.1,US", "0.2,us", "0.3,UK")
    with pytest.raises(DataError, match="'US' and 'us' could be one class or two"):
        starter(str(path), path.parent)


def test_a_spelling_that_could_be_either_class_is_refused(load):
    shapes, arrays = {"input": 1, "output": 2}, {"input": [0, 1], "output": ["US", "us"]}
    with pytest.raises(DataError, match="no unit for the class 'Us'"):
        load({"input": [0], "output": ["Us"]}, shapes, fitted=load(arrays, shapes).fitted)
    with pytest.raises(DataError, match="'US' and 'us' could be one class or two"):
        load({"input": [0, 1, 1], "output": ["US", "us", "UK"]}, shapes, classes=["US", "UK"])


def test_one_class_has_several_spellings(load, csv):
    path = csv("input,label", "0.1,left", "0.2,Left", "0.3,left", "0.4,RIGHT", "0.5,\uff4ceft.")
    shapes = {"input": 1, "output": 2}
    assert load(path, shapes).classes == {"output": ("left", "RIGHT")}
    data = load(path, shapes, classes=["right", "LEFT"])
    assert data.splits["train"].arrays["output"].argmax(axis=1).tolist() == [1, 1, 1, 0, 1]
    later = load({"input": [0], "output": [" Left"]}, shapes, fitted=data.fitted, whole=True)
    assert later.splits["test"].arrays["output"].tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("names", "listed"),
    [(["A", "a", "B"], None), (["AA", "Aa", "aa"], None), (["Bill", "bill", "x"], True)],
)
def test_letters_and_listed_classes_differ_by_case(load, names, listed):
    arrays = {"input": [0, 0.5, 1], "output": names}
    data = load(arrays, {"input": 1, "output": 3}, classes=listed and names)
    assert sorted(data.classes["output"]) == sorted(names)


def draw(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.eye(4, dtype=np.uint8) * 255).save(folder / name)
    return folder


def test_a_writer_has_several_spellings(load, tmp_path):
    draw(tmp_path, "x/Ann_1.png", "x/bob_1.png", "y/ann_1.png", "y/bob_1.png")
    assert len(list_writers(tmp_path)) == 2
    data = load(tmp_path, {"input": (4, 4), "output": 2}, split={"novel": "ANN"})
    assert data.splits["novel"].labels["name"].tolist() == ["x/Ann_1.png", "y/ann_1.png"]


def test_folders_of_training_and_testing_images(load, tmp_path):
    draw(tmp_path, "Training/cat/1.png", "Training/dog/1.png", "testing/Dog/1.png")
    data = load(tmp_path, {"input": (4, 4), "output": 2})
    assert data.splits["test"].arrays["output"].tolist() == [[0, 1]]
    with pytest.raises(DataError, match="another folder holds the same split"):
        load(draw(tmp_path, "val/cat/1.png", "valid/cat/1.png"), {"input": (4, 4), "output": 2})


def numbered(csv, header, numbers):
    rows = (f"{x},0.{n % 7},0.{n % 5},{'ab'[2 * n >= len(numbers)]}" for n, x in enumerate(numbers))
    return csv(f"{header},height,width,side", *rows)


@pytest.mark.parametrize(
    ("header", "numbers"),
    [
        *((name, range(1, 7)) for name in ("rownames", "X", "...1", "V1", "Obs")),
        *((name, range(6)) for name in ("Unnamed: 0", "Unnamed: 0.1", "index", "n")),
        ("X", [2, 3, 7, 8]),
        ("rownames", [12, 3, 7, 8]),
        ("case", [3, 1, 4, 5, 9, 2, 6, 8, 7, 10]),
        ("SubjectID", [1, 1, 2, 2]),
        ("fold", [1, 2, 1, 2]),
    ],
)
def test_row_numbers_are_no_input(load, csv, header, numbers):
    path = numbered(csv, header, numbers)
    columns = yaml.safe_load(starter(str(path), path.parent))["data"]["columns"]
    assert columns == {"input": ["height", "width"], "output": ["side"]}
    assert load(path, NET).fitted["columns"] == columns
    with pytest.raises(DataError, match=r"2 others hold numbers.*Left out as identifiers"):
        load(path, {"input": 3, "output": 2}, scale="minmax")


def test_r_row_names_name_the_rows(load, csv):
    data = load(numbered(csv, "rownames", range(1, 5)), NET, split={"test": [2]})
    assert data.splits["test"].labels["name"].tolist() == ["2"]


def test_a_column_that_counts_is_an_input_if_it_is_alone_or_listed(load, csv):
    path = csv("x,label", "1,a", "2,a", "3,b")
    assert inputs(load(path, {"input": 1, "output": 2}, scale=10)) == {"train": [1, 2, 3]}
    path, columns = numbered(csv, "day", range(1, 4)), {"input": ["day", "width"]}
    assert inputs(load(path, NET, scale=10, columns=columns)) == {"train": [1, 2, 3]}


def test_a_new_graph_names_the_numbers_that_it_leaves_out(csv):
    path = csv("dose,h,label", "1,0.3,a", "2,0.5,b", "3,0.2,b")
    text = starter(str(path), path.parent)
    assert "input: [h]" in text and "row numbers: [dose]" in text
    path = csv("x,y", "1,0.5", "2,0.2", "3,0.9")
    assert "input: [x]" in starter(str(path), path.parent, ["y"])


def test_a_new_graph_keeps_people_whole_and_takes_no_split_for_a_feature(csv):
    rows = [
        f"{n % 9},0.{n % 7},{'ab'[n % 2]},{('training', 'test')[n % 9 > 7]}" for n in range(120)
    ]
    path = csv("subj_id,rt,answer,set", *rows)
    data = yaml.safe_load(starter(str(path), path.parent))["data"]
    assert data["columns"] == {"input": ["rt"], "output": ["answer"]}
    assert data["split"] == {"by": "subj_id", "validation": 0.15}
    with pytest.raises(DataError, match="'train' could be an input, or mark a split"):
        starter(str(csv("rt,train,label", "0.1,TRUE,a", "0.2,FALSE,b")), path.parent)
