"""Sequences are read from a column or an array, and no split breaks one up."""

import numpy as np
import pytest
from networks import chain

import bionet
from bionet.data import load_data
from bionet.plan import build_plan

STORIES = np.repeat([7, 3, 9, 1, 5], [3, 2, 4, 1, 2])
X = np.arange(12) / 12


def load(source, **settings):
    plan = build_plan(chain(1, 1, data=settings))
    return load_data(source, plan.settings.data, plan.visible, 1)


def table(folder, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    (folder / "t.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    return folder / "t.csv"


@pytest.mark.parametrize("kind", ["dict", "npz", "table"])
def test_splits_keep_sequences_whole_and_in_order(kind, tmp_path):
    source, settings = {"input": X, "output": X, "sequence": STORIES}, {}
    if kind == "npz":
        np.savez(tmp_path / "d.npz", **source)
        source = tmp_path / "d.npz"
    elif kind == "table":
        source, settings = table(tmp_path, Story=STORIES, x=X, output=X), {"sequence": "story"}
    splits = load(source, split={"test": 0.4}, **settings).splits
    assert [len(set(split.labels["sequence"])) for split in splits.values()] == [3, 2]
    for split in splits.values():
        own = np.isin(STORIES, split.labels["sequence"].astype(int))
        assert split.arrays["input"].ravel() == pytest.approx(X[own])


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"sequence": np.roll(STORIES, 1)}, {}, "row 13: sequence '5' starts again"),
        ({"story": STORIES}, {"sequence": "storey"}, "Did you mean 'story'"),
        ({"sequence": STORIES, "split": ["train"] * 11 + ["test"]}, {}, "break up sequence '5'"),
        ({"sequence": STORIES, "day": [1, 2] * 6}, {"split": {"by": "day", "test": 0.5}}, "break"),
    ],
)
def test_broken_sequences_are_refused(tmp_path, columns, settings, message):
    with pytest.raises(bionet.DataError, match=message):
        load(table(tmp_path, input=X, output=X, **columns), **settings)


def test_the_fingerprint_knows_where_sequences_start():
    ours, theirs = ({"input": X, "output": X, "sequence": s} for s in (STORIES, STORIES[::-1]))
    assert load(ours).fingerprint != load(theirs).fingerprint
