import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bionet import DataError

NET = {"input": 2, "output": 2}
CLEAN = "name,input_0,input_1,output\ncafé,0.25,1,yes\nb,0,0.125,no\n"
LAB = """Subject,Stimulus,RT (ms),Pupil,Response
s1,a,400,3,left
s1,b,600,5,right
s2,c,500,4,right
s3,d,900,2,left
"""
EMERGENT = (
    "_H:\t$Name\t%Input[2:0,0]<2:1,2>\t%Input[2:0,1]\t%Output[2:0,0]<2:1,2>\t%Output[2:0,1]\n"
    '_D:\t"café"\t0.25\t1\t0\t1\n_D:\tb\t0\t0.125\t1\t0\n'
)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def write(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.25", '"0,25"').replace("0.125", '"0,125"'),
    "excel": ("sep=,\n" + CLEAN).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "title": "My patterns, second try\nDate,2024\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "comment": CLEAN.replace("\nb", "\n# checked\nb"),
    "names": CLEAN.replace("name,input_0,input_1,output", " Name , INPUT[0], Input 1,Output "),
    "from one": CLEAN.replace("input_1", "input2").replace("input_0", "input1"),
    "reordered": "output,input_1,name,input_0\nyes,TRUE,café,2.5E-1\nno,.125,b,0\n",
    "features": CLEAN.replace("input_0,input_1,output", "width,height,answer"),
    "index": CLEAN.replace("name,input_0,input_1,output", ",0,1,label"),
    "minus sign": CLEAN.replace(",0,", ",−0,"),
    "emergent": EMERGENT,
    "emergent, new": EMERGENT.replace("_H:\t", "").replace("_D:\t", ""),
    "emergent, commas": EMERGENT.replace("\t", ","),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_reads_the_same_however_it_was_saved(load, table, form):
    train = load(table(SAME[form]), NET).splits["train"]
    assert train.arrays["input"].tolist() == [[0.25, 1], [0, 0.125]]
    assert train.arrays["output"].tolist() == [[0, 1], [1, 0]]
    assert train.labels["name"].tolist() == ["café", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",0,", ",,"), "row 3, column 'input_0': the cell is empty"),
        (CLEAN.replace(",no", ""), "row 3, column 'output': the cell is empty"),
        ("\n" + CLEAN.replace("0.25", "#N/A"), "row 3, column 'input_0': '#N/A' is not a number"),
        (CLEAN.replace("0.25", "nan"), "row 2, column 'input_0'.*nan"),
        (CLEAN.replace("0.25", "25"), "row 2, column 'input_0': 25 is outside"),
        (CLEAN.replace("0.25", "0,25"), "row 2, column 5: this cell has no header"),
        (CLEAN.replace("0.25", '"0,25"'), "row 3, column 'input_1'.*decimal commas"),
        ("input_0;input_1;output\n1,000;0;0\n", "row 2, column 'input_0'.*data.decimal"),
        (CLEAN + "Total,0.25,1,no\n", "row 4.*summary row"),
        (CLEAN.replace("input_1", "input_0"), "clash at 'input_0'"),
        (CLEAN.replace("input_1", "input_2"), "numbered as 3, but there are 2"),
        (CLEAN.replace("name", "input_2"), "input has 2 units, but is given 3"),
        (CLEAN.replace("café", '"café'), "quotes"),
        ("a,b,c,label\n0,0,0,1\n", r"3 others hold numbers \(a, b, c\)"),
        ("0,0,1\n0,1,0\n", "numbers before any header"),
        (CLEAN.split("\n")[0], "no rows below the header"),
        ("", "empty"),
        ("x,y,hand,sex\n0,0,l,f\n0,1,L,m\n1,1,r,m\n1,0,r,f\n", "'hand' has 3: L, l, r"),
        (b"PK\x03\x04\x14\0\x06\0\x81", "Save it as CSV"),
        ("x," * 200_000, "the limit is 100,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_table_is_named(load, table, content, message):
    with pytest.raises(DataError, match=message):
        load(table(content), NET)


@pytest.mark.parametrize(("decimal", "value"), [("point", 0.5), ("comma", 0.0005)])
def test_an_ambiguous_number_takes_the_given_mark(load, table, decimal, value):
    data = load(table("input;name\n1,000;a\n"), {"input": 1}, decimal=decimal, scale=2000)
    assert data.splits["train"].arrays["input"] == value


def test_a_labs_own_table(load, table):
    options = {"columns": {"input": ["rt (ms)", "pupil"], "output": "response"}, "scale": "minmax"}
    data = load(table(LAB), NET, split={"by": "subject", "test": ["s3"]}, **options)
    train, test = data.splits.values()
    assert train.arrays["input"].tolist() == [[0, 0], [1, 1], [0.5, 0.5]]
    assert test.arrays["input"].tolist() == [[1, 0]] and test.labels["stimulus"] == ["d"]
    later = load(table("Pupil,RT (ms)\n4,450\n"), NET, fitted=data.fitted, whole=True, **options)
    assert later.splits["test"].arrays["input"].tolist() == [[0.25, 0.5]]


def test_features_are_found_by_name_in_a_later_table(load, table):
    fitted = load(table(LAB), NET, scale="minmax").fitted
    later = load(table("Response,Pupil,RT (ms)\nright,5,400\n"), NET, fitted=fitted, whole=True)
    assert [v.tolist() for v in later.splits["test"].arrays.values()] == [[[0, 1]], [[0, 1]]]


def test_rows_are_held_out_by_name_or_by_a_split_column(load, table):
    assert load(table(CLEAN), NET, split={"test": ["b"]}).splits["test"].labels["name"] == ["b"]
    splits = load(table("input,split\n0,Train\n1,test\n0.5,val\n"), {"input": 1}).splits
    found = {name: split.arrays["input"].item() for name, split in splits.items()}
    assert found == {"train": 0, "validation": 0.5, "test": 1}


def test_layers_whose_names_end_in_digits(load, table):
    path = table("v1_1,v_0,v1_0,v_1,v2\n0.1,0.2,0.3,0.4,0.5\n")
    arrays = load(path, {"v": 2, "v1": 2, "v2": 1}).splits["train"].arrays
    assert [values.tolist() for values in arrays.values()] == [[[0.2, 0.4]], [[0.3, 0.1]], [[0.5]]]


@pytest.mark.parametrize(
    "header",
    [
        "%I[2:0,0]<2:2,3> %I[2:0,1] %I[2:0,2] %I[2:1,0] %I[2:1,1] %I[2:1,2]",
        "%I[2:0,0]<2:3,2> %I[2:1,0] %I[2:2,0] %I[2:0,1] %I[2:1,1] %I[2:2,1]",
    ],
)
def test_both_index_orders_give_the_same_sheet(load, table, header):
    path = table(f"{header}\n0 1 2 3 4 5\n".replace(" ", "\t").replace("%I", "%Input"))
    found = load(path, {"input": (2, 3)}, scale=5).splits["train"].arrays["input"]
    assert np.allclose(found * 5, range(6))
    with pytest.raises(DataError, match="3×2 units, but is given 2×3"):
        load(path, {"input": (3, 2)})


TABLES = {
    "easy": (4, {"input": 4, "output": 2}),
    "hard": (4, {"input": 4, "output": 2}),
    "impossible": (4, {"input": (1, 4), "output": (1, 2)}),
    "family_trees": (104, {"agent": (4, 6), "relation": (2, 6), "patient": (4, 6)}),
    "lines_5x5x2": (45, {"input": (5, 5)}),
    "random_5x5_25": (25, {"input": (5, 5), "output": (5, 5)}),
    "train_ab": (10, {"input": (18, 8), "ecout": (18, 8)}),
}


@pytest.mark.parametrize("name", TABLES)
def test_emergents_own_tables(load, real_data, name):
    path, (count, shapes) = real_data / "emergent" / f"{name}.tsv", TABLES[name]
    assert {file.stem for file in path.parent.glob("*.tsv")} == set(TABLES)
    header, *rows = (line.split("\t") for line in path.read_text().splitlines())
    train = load(path, shapes).splits["train"]
    assert train.labels["name"].tolist() == [row[1].strip('"') for row in rows]
    for layer in shapes:
        own = [cell.lower().startswith(f"%{layer}[") for cell in header]
        expected = np.array(rows)[:, own].astype(float)
        if name == "train_ab":
            expected = expected.reshape(count, 6, 2, 3, 4).swapaxes(2, 3)
        assert np.array_equal(train.arrays[layer], expected.reshape(count, -1))


PIECES = st.sampled_from(
    [*',;\t\n\r" .-0179e#[]<>:%_*\0é²٣', "", "input", "nan", "1e999", "9" * 30]
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([CLEAN, EMERGENT, SAME["features"], SAME["decimal commas"], SAME["spaces"]]),
    st.lists(st.tuples(st.integers(0, 130), st.integers(0, 12), PIECES), min_size=1, max_size=4),
)
def test_a_mutated_table_loads_or_raises_our_error(load, table, text, edits):
    for place, length, piece in edits:
        place %= len(text) + 1
        text = text[:place] + piece + text[place + length :]
    try:
        train = load(table(text), NET).splits["train"]
    except DataError as error:
        assert "table.csv" in str(error)
    else:
        for values in train.arrays.values():
            assert values.shape == (len(train), 2) and values.min() >= 0 and values.max() <= 1
