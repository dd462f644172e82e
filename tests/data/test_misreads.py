"""Values reach the units that they were meant for."""

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

from bionet import DataError
from bionet.data import as_pattern, load_data
from bionet.data.checks import as_numbers
from bionet.data.images import read_brightness
from bionet.experiments.starter import starter
from bionet.topology.data_schema import DataSettings

pytestmark = pytest.mark.quick

NET, THREE = {"input": 2, "output": 2}, {"input": 3, "output": 3}


def values(data, split="train"):
    return {name: x.tolist() for name, x in data.splits[split].arrays.items()}


@pytest.mark.parametrize(
    "form",
    ["{} {} {}", "{};{};{}", "{}|{}|{}", "{}{}{}", "{},{},{}", "[{}, {}, {}]", "[{}. {}. {}.]",
     "({},{},{})", "c({}, {}, {})"],
)  # fmt: skip
def test_a_cell_holds_a_vector(load, csv, form):
    expected = {"input": np.eye(3, dtype=int).tolist(), "output": [[0, 1, 0], [0, 0, 1], [1, 0, 0]]}
    cells = {name: [form.format(*row) for row in rows] for name, rows in expected.items()}
    rows = (f'{n}, "{x}", "{y}"' for n, x, y in zip("abc", *cells.values(), strict=True))
    path = csv("item, input, output", *rows)
    for source in path, cells, pd.DataFrame(cells), dict(pd.DataFrame(cells)):
        assert values(load(source, THREE)) == expected
    nodes = yaml.safe_load(starter(str(path), path.parent))["nodes"]
    assert nodes["input"]["shape"] == nodes["output"]["shape"] == 3


def test_vectors_go_with_numbers_and_decimal_commas(load, csv):
    path = csv("item, input, output", "none, 0 0, 0", "left, 1 0, 0", "both, 1 1, 1")
    found = values(load(path, {"input": 2, "output": 1}))
    assert found == {"input": [[0, 0], [1, 0], [1, 1]], "output": [[0], [0], [1]]}
    path = csv("colour;size", "0,5 0,25;1", "1 0;0,75")
    assert values(load(path, {"input": 3})) == {"input": [[0.5, 0.25, 1], [1, 0, 0.75]]}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1 0 0", "0 1", "0 0 1"], "row 3, column 'input': it has 2 values, and others have 3"),
        (["1 0 0", "0 x 0", "0 0 1"], "row 3, column 'input': 'x' is not a number"),
        (["1 0", "0 1", "1 1"], "has 3 units, but is given 2 values"),
    ],
)
def test_a_bad_vector_is_named(load, csv, cells, message):
    with pytest.raises(DataError, match=message):
        load(csv("name,input", *(f"a,{cell}" for cell in cells)), {"input": 3})


def test_classes_that_look_like_vectors_stay_classes(load, csv):
    assert load(csv("input;output", "0;0,0", "1;1,0"), {"input": 1, "output": 2}).classes
    path = csv("input,output", "0,10", "1,11")
    data = load(path, {"input": 1, "output": 2}, classes=[10, 11])
    assert values(data)["output"] == [[1, 0], [0, 1]]
    with pytest.raises(DataError, match="10 could be a class or a vector"):
        load(path, {"input": 1, "output": 2})
    path = csv("input,output", *["0,10"] * 300, "1,20")
    assert load(path, {"input": 1, "output": 2}).classes == {"output": ("10", "20")}
    path = csv("rt;label", "0,3;0,1", "0,5;1,0", "0,7;1,1")
    assert yaml.safe_load(starter(str(path), path.parent))["nodes"]["output"]["shape"] == 1


@pytest.mark.parametrize(
    "rows",
    [
        ["red,round,small,0.2,0.9,apple", "green,round,big,0.3,0.8,apple", "red,long,big,1,0,nut"],
        ["ant,0.5,insect", "bee,0.2,bug", "cat,0.9,mammal"],
        ["red,round,apple", "green,round,apple", "red,long,nut"],
        ["0.2,0.9,x,y,target", "0.3,0.8,z,w,foil", "0.3,0.1,u,v,target"],
    ],
)
def test_a_table_with_no_header_is_refused(load, csv, rows):
    path = csv(*rows)
    for read in lambda: load(path, NET), lambda: starter(str(path), path.parent):
        with pytest.raises(DataError, match=r"row 1: .* no header"):
            read()


def test_a_value_is_not_taken_for_the_header(load, csv):
    for header in "a,b,kind", "a,b,target":
        path = csv(header, "0.1,0.2,target", "0.3,0.4,foil", "0.5,0.6,target")
        assert values(load(path, NET))["output"] == [[0, 1], [1, 0], [0, 1]]
    with pytest.raises(DataError, match=r"row 3.*the header comes again"):
        load(csv("input,output", "cat,runs", "input,output", "dog,sits"), THREE)


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "I;16"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_a_turned_tiff_is_read_upright(tmp_path, mode, orientation, turns):
    grey = np.arange(24, dtype=np.uint8).reshape(4, 6) * 10
    image = Image.fromarray(grey * np.uint16(257)) if "16" in mode else Image.fromarray(grey)
    (exif := Image.Exif())[274] = orientation
    image.convert(mode).save(tmp_path / "turned.tif", exif=exif)
    found = read_brightness(tmp_path / "turned.tif") * 255
    np.testing.assert_allclose(found, np.rot90(grey, turns), atol=1e-3)


FRAME = pd.DataFrame({"height": [0.1, 0.3, 0.5], "width": [0.2, 0.4, 0.6]}, index=[7, 5, 9])
SIDES = pd.Series(["left", "right", "right"], index=FRAME.index)
EXPECTED = {"input": FRAME.to_numpy().tolist(), "output": [[1, 0], [0, 1], [0, 1]]}


@pytest.mark.parametrize(
    ("names", "settings"),
    [
        (["input_0", "input_1"], {}),
        (["Input[1]", "Input[2]"], {}),
        ([0, 1], {}),
        (["Height", "Width"], {"columns": {"input": ["height", "width"]}}),
    ],
)
def test_a_frames_columns_are_matched_by_name(load, names, settings):
    swapped = FRAME.set_axis(names, axis=1).iloc[:, ::-1]
    assert values(load({"input": swapped, "output": SIDES}, NET, **settings)) == EXPECTED


def test_later_frames_are_matched_with_the_first(load):
    swapped = {"input": FRAME[["width", "height"]], "output": SIDES.to_frame()}
    data = load({"test": swapped, "train": {"input": FRAME, "output": SIDES}}, NET)
    later = load(swapped, NET, fitted=data.fitted, whole=True)
    assert values(data) == values(data, "test") == values(later, "test") == EXPECTED
    with pytest.raises(DataError, match="needs height, width, once each, but is given depth"):
        load({"input": FRAME.set_axis(["depth", "width"], axis=1)}, NET, fitted=data.fitted)


def test_columns_named_after_classes_take_their_units(load):
    arrays = {"input": FRAME, "output": pd.get_dummies(SIDES)}
    found = values(load(arrays, NET, classes=["right", "left"]))
    assert found["output"] == [[0, 1], [1, 0], [1, 0]]


@pytest.mark.parametrize("nodes", [("b", "a"), (1, 0), ("a", "A")])
def test_frames_and_series_are_matched_with_nodes(layers, nodes):
    [layer] = layers(input=2)
    layer.nodes = nodes
    swapped = FRAME.set_axis(list(nodes), axis=1).iloc[:, ::-1]
    for given, count in (swapped, 3), (swapped.iloc[0], 1):
        data = load_data({"input": given}, DataSettings(), [layer], 1)
        assert values(data)["input"] == EXPECTED["input"][:count]
    assert as_pattern({"input": swapped.iloc[0]}, [layer]).arrays["input"].tolist() == [[0.1, 0.2]]
    partly = as_numbers(pd.Series({nodes[0]: 0.5}), layer, "", gaps=True)
    np.testing.assert_array_equal(partly, [0.5, np.nan])


def test_rows_are_matched_by_their_index(load):
    assert values(load({"input": FRAME, "output": SIDES.sort_index()}, NET)) == EXPECTED
    for other in SIDES.reset_index(drop=True), SIDES.set_axis([7, 5, 8]):
        with pytest.raises(DataError, match="input and output have different indexes"):
            load({"input": FRAME, "output": other}, NET)


def test_a_frame_is_read_as_a_table(load):
    frame = FRAME.assign(side=SIDES.astype("category"), Set=["train", "train", "test"])
    data = load(frame.rename_axis("patient"), NET)
    assert values(data) == {name: rows[:2] for name, rows in EXPECTED.items()}
    assert data.splits["test"].labels["patient"].tolist() == ["9"]
    cells = pd.DataFrame({"input": list(FRAME.to_numpy()), "output": [0, 1, 1]})
    assert values(load(cells, NET)) == values(load(dict(cells), NET)) == EXPECTED
    with pytest.raises(DataError, match="row 1, column 'width': the cell is empty"):
        load(frame.assign(width=[0.1, None, 0.2]), NET)


def test_masked_values_are_never_used(load, layers):
    masked = np.ma.masked_equal([[0.5, 0], [1, 0.25]], 0)
    classes = np.ma.masked_equal(["a", "b"], "b")
    for arrays in (
        {"input": masked},
        {"input": list(masked)},
        {"input": np.eye(2), "output": classes},
    ):
        with pytest.raises(DataError, match="masked values"):
            load({"output": [0, 1], **arrays}, NET)
    [layer] = layers(input=2)
    with pytest.raises(DataError, match="masked values"):
        as_pattern({"input": masked[0]}, [layer])
    assert as_pattern({"input": masked[1]}, [layer]).arrays["input"].tolist() == [[1, 0.25]]
    for given in masked[0], list(masked[0]):
        np.testing.assert_array_equal(as_numbers(given, layer, "", gaps=True), [0.5, np.nan])
