"""What R's read.csv and pandas need of an exported table."""

import numpy as np
import pandas as pd
import pytest

from bionet.recording.export import write_csv

pytestmark = pytest.mark.quick


def fields(values, path):
    write_csv([pd.DataFrame({"row": 0, "value": values})], path)
    return [line[2:] for line in path.read_text(encoding="utf-8-sig").splitlines()[1:]]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([True, False], ["TRUE", "FALSE"]),
        ([np.True_, None, False], ["TRUE", '""', "FALSE"]),
        (pd.array([True, None]), ["TRUE", '""']),
        ([1, True, "=a", "True"], ["1", "TRUE", '"\'=a"', '"True"']),
        ([[2, 2], [3, 3]], ['"[2, 2]"', '"[3, 3]"']),
        (pd.Series(["é→", "\udc80"], dtype=object), ['"é→"', '"\\udc80"']),
        ([np.nan, np.inf, -np.inf], ['""', "inf", "-inf"]),
        (np.float32([0.1, 1e-8]), ["0.1", "1e-08"]),
    ],
)
def test_each_kind_of_value_is_written_as_itself(values, expected, tmp_path):
    assert fields(values, tmp_path / "a.csv") == expected


def test_pandas_reads_back_the_same_table(tmp_path):
    numbers = [0.1 + 0.2, 5e-324, np.nan, -np.inf]
    table = pd.DataFrame({"settled": [True, False] * 2, "x": numbers, "n": 2**60 + 1, "t": "é,\n"})
    write_csv([table[:1], table[1:]], tmp_path / "a.csv")
    found = pd.read_csv(tmp_path / "a.csv", converters={"x": lambda text: float(text or "nan")})
    pd.testing.assert_frame_equal(found, table, check_exact=True)
