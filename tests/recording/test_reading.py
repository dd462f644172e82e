import csv
from dataclasses import replace
from pathlib import Path

import h5py
import networkx as nx
import numpy as np
import pytest
import xarray as xr

import bionet
from bionet.data import Dataset, Patterns
from bionet.recording.export import write_csv
from bionet.recording.store import Store
from bionet.recording.tidy import tidy

FORMAT_1 = Path(__file__).parent / "0.1.0" / "encoder.h5"
CLASSES = ("=1+1", "b", "<c>", "-d")


def labelled():
    """The encoder's patterns, with a validation split of weaker ones."""
    labels = {"class": np.array(CLASSES), "writer": np.array([1, 1, 2, 2]), "epoch": np.arange(4)}
    train = Patterns({"input": np.eye(4), "output": np.eye(4)}, "made up", labels)
    weaker = Patterns({"input": np.eye(4) / 2, "output": np.eye(4)}, "weaker", {})
    return Dataset({"train": train, "validation": weaker}, {"output": CLASSES})


@pytest.fixture
def recorded(encoder, tmp_path):
    simulation = encoder()
    result = simulation.train(labelled(), record=tmp_path / "run.h5")
    return simulation, result, bionet.open_recording(tmp_path / "run.h5")


def test_phases_and_weights_are_those_that_a_listener_saw(encoder, engine, tmp_path):
    simulation, seen, weights = encoder(engine, record__trials="all"), [], {}
    weights[0] = simulation.weights("input", "hidden")
    simulation.on(
        "phase_settled", lambda e: e.learning and seen.append((e.phase, e.pattern, e["hidden"]))
    )
    simulation.on(
        "epoch_ended", lambda e: weights.update({e.epoch: simulation.weights("input", "hidden")})
    )
    simulation.train(record=tmp_path / "run.h5")
    recording = bionet.open_recording(tmp_path / "run.h5")
    for phase in ("minus", "plus"):
        activity = recording.activity("hidden", phase, learning=True)
        assert activity.sizes == {"trial": 48, "unit": 2}
        np.testing.assert_array_equal(activity, [x for p, _, x in seen if p == phase])
        np.testing.assert_array_equal(activity.pattern, [i for p, i, _ in seen if p == phase])
    assert recording.weight_epochs == [0, 1, 2, 5, 10, 12]
    for epoch in recording.weight_epochs:
        np.testing.assert_array_equal(recording.weights("input", "hidden", epoch), weights[epoch])
    np.testing.assert_array_equal(recording.bias("output"), simulation.bias("output"))
    assert list(recording.epochs["epoch"]) == list(range(1, 13))


def test_the_same_seed_gives_the_same_recording(encoder, contents, tmp_path):
    for name in "ab":
        encoder().train(record=tmp_path / name)
    np.testing.assert_equal(contents(tmp_path / "a"), contents(tmp_path / "b"))


def test_recording_does_not_change_the_training(encoder, recorded):
    bare = encoder()
    bare.train(labelled())
    np.testing.assert_array_equal(
        bare.weights("input", "hidden"), recorded[0].weights("input", "hidden")
    )


def test_trials_are_chosen_by_epoch_split_class_and_label(recorded):
    *_, recording = recorded
    chosen = recording.activity("input", "minus", epoch=[2, 5], split="train", classes="<c>")
    np.testing.assert_array_equal(chosen, [[0, 0, 1, 0]] * 2)
    assert list(chosen.epoch) == [2, 5]
    weaker = recording.activity("input", "plus", epoch="last", split="validation")
    np.testing.assert_array_equal(weaker, np.eye(4) / 2)
    by_writer = recording.select(epoch=1, split="train", where={"writer": 2})
    assert sorted(by_writer["pattern"]) == [2, 3]
    assert sorted(by_writer["label_epoch"]) == ["2", "3"]  # text, since one split lacks it


def test_activity_is_read_only_when_and_where_it_is_needed(recorded, monkeypatch):
    *_, recording = recorded
    whole, reads, read = recording.activity("hidden").values, [], Store.read_many

    def noting(store, names, rows=None):
        reads.extend((name, list(rows)) for name in names if name.startswith("phases"))
        return read(store, names, rows)

    monkeypatch.setattr(Store, "read_many", noting)
    lazy = recording.activity("hidden")
    assert lazy.dims == ("phase", "trial", "unit") and reads == []
    np.testing.assert_array_equal(lazy.sel(phase="plus")[3:5], whole[1, 3:5])
    assert reads == [("phases/plus/hidden", [3, 4])]
    np.testing.assert_array_equal(lazy[::-1, [7, 2, 2], 1], whole[::-1, [7, 2, 2], 1])
    assert lazy[0, 1, 1].item() == whole[0, 1, 1]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda r: r.activity("hiden"), "Did you mean 'hidden'"),
        (lambda r: r.activity("hidden", "minis"), "Did you mean 'minus'"),
        (lambda r: r.activity("hidden", epoch=3), "epoch 3. Those recorded have: 1, 2, 5, 10, 12"),
        (lambda r: r.activity("hidden", epoch=[2, 3]), "has epoch 3"),
        (lambda r: r.activity("hidden", split="test"), "have: train, validation"),
        (lambda r: r.weights("input", "output"), "output has input from hidden"),
        (lambda r: r.weights("input", "hidden", 4000), "It has 0, 1, 2, 5, 10, 12"),
        (lambda r: r.bias("hidden", "feedback"), "no feedback bias"),
        (lambda r: r.tidy("weights", split="train"), "cannot be chosen by split"),
    ],
)
def test_what_was_not_recorded_is_named(recorded, ask, message):
    with pytest.raises(bionet.RecordingError, match=message):
        ask(recorded[2])


def test_answers_cover_the_whole_split(recorded):
    simulation, result, recording = recorded
    answers = recording.answers("validation")
    expected = [simulation.settle({"input": x})["output"] for x in np.eye(4) / 2]
    np.testing.assert_allclose(answers["answer"], expected, atol=1e-12)
    assert list(answers["target_class"]) == [0, 1, 2, 3] and tuple(answers["class"]) == CLASSES
    right = answers["answer"].argmax("unit") == answers["target_class"]
    assert right.mean() == result["validation"]["accuracy"]
    assert recording.result == result.as_dict()


def test_the_best_weights_are_kept_beside_the_last(encoder, tmp_path):
    data = labelled()
    contrary = Patterns({"input": np.eye(4), "output": np.eye(4)[::-1]}, "contrary")
    data = replace(data, splits={**data.splits, "validation": contrary})
    encoder(training__epochs=150).train(data, record=tmp_path / "run.h5")
    recording = bionet.open_recording(tmp_path / "run.h5")
    ranked = recording.epochs.sort_values(
        ["validation_accuracy", "validation_sse"], ascending=[False, True]
    )
    assert recording.best_epoch == ranked["epoch"].iloc[0] < 150
    again = encoder()
    again.train(data, epochs=recording.best_epoch)
    best = bionet.Simulation.from_recording(recording, "best")
    assert best.epoch == recording.best_epoch
    np.testing.assert_array_equal(best.weights("input", "hidden"), again.weights("input", "hidden"))


def test_a_restored_network_predicts_without_targets(recorded):
    simulation, _, recording = recorded
    restored, inputs = bionet.Simulation.from_recording(recording.path), np.eye(4)[[2, 0]]
    found = restored.predict({"input": inputs})
    for name in ("input", "hidden", "output"):
        np.testing.assert_allclose(
            found[name], [simulation.settle({"input": x})[name] for x in inputs]
        )
    with pytest.raises(bionet.DataError, match="plus phase needs values for output"):
        restored.predict({"input": inputs}, phase="plus")
    with pytest.raises(bionet.DataError, match="given arrays in Python"):
        restored.test()


def test_blocks_and_awkward_names_come_back_as_they_were(tmp_path):
    names = top, pooled, sparse = "a/b:c", "trial", ".. %2F->é"
    graph = nx.DiGraph(training={"epochs": 2, "stop": "never"})
    graph.add_node(top, shape=[4, 4], role="input")
    graph.add_node(pooled, shape=[4, 4], pools=[2, 2])
    graph.add_node(sparse, shape=5, role="output")
    graph.add_edge(top, pooled, connect={"window": 3, "stride": 1})
    graph.add_edge(pooled, pooled, gain=0.1)
    graph.add_edge(pooled, sparse, connect={"probability": 0.5}, feedback="free")
    simulation, inputs = bionet.Simulation(graph, 3, "compiled"), np.eye(16)[:5]
    simulation.train({top: inputs, sparse: np.eye(5)}, record=tmp_path / "run.h5")
    recording = bionet.open_recording(tmp_path / "run.h5")
    restored = bionet.Simulation.from_recording(recording, 2)
    assert list(recording.layers) == list(recording.graph) == list(names)
    for ends in ((top, pooled), (pooled, pooled), (pooled, sparse), (sparse, pooled)):
        np.testing.assert_array_equal(recording.weights(*ends), simulation.weights(*ends))
        np.testing.assert_array_equal(restored.weights(*ends), simulation.weights(*ends))
    assert recording.blocks(top, pooled)[0].shape == (4, 9, 4)
    assert len(recording.tidy("weights")) == 4 * 9 * 4 + 16 * 15 + 2 * 40
    last = recording.activity(pooled, "minus", learning=False)
    np.testing.assert_array_equal(last, simulation.predict()[pooled])
    with xr.open_datatree(recording.path) as tree:
        assert len(tree["phases/minus"].data_vars) == 3


def test_h5py_and_xarray_read_it_without_bionet(recorded):
    simulation, _, recording = recorded
    with h5py.File(recording.path) as file:
        assert list(file["phases"]) == ["minus", "plus"]
        assert list(file["phases/plus"]) == ["input", "hidden", "output"]
        assert file.attrs["status"] == "finished" and file.attrs["format_version"] == 2
        last = file["weights/input->hidden"][-1]
    np.testing.assert_array_equal(last, simulation.weights("input", "hidden"))
    with xr.open_datatree(recording.path) as tree:
        assert tree["phases/minus/hidden"].dims == ("trial", "hidden:unit")
        np.testing.assert_array_equal(tree["weights/input->hidden"].sel(epoch=12), last)
        assert tree["trials/learning"].dtype == bool
        assert tree["epochs/train_sse"].sel(epoch=3) == recording.epochs["train_sse"][2]


def test_exports_are_tidy_and_keep_text_as_text(recorded, tmp_path):
    *_, recording = recorded
    choice = {"layer": "input", "phase": "minus", "epoch": 1, "split": "train"}
    assert write_csv(tidy(recording, "activity", **choice), tmp_path / "a.csv") == 16
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    active = {row["class"]: row["unit"] for row in rows if float(row["activity"])}
    assert active == {"'=1+1": "0", "b": "1", "<c>": "2", "'-d": "3"}
    with pytest.raises(bionet.BionetError, match="exists"):
        write_csv([], tmp_path / "a.csv")
    biases = recording.tidy("biases", layer="output", epoch=5)
    np.testing.assert_array_equal(biases["bias"], recording.bias("output", epoch=5))
    assert len(recording.tidy("answers")) == 32


def test_fresh_patterns_are_trained_on_and_the_originals_scored(encoder, tmp_path):
    def fresh(epoch):
        return Patterns({"input": np.eye(4) / (epoch + 2), "output": np.eye(4)}, "fresh")

    simulation = encoder(record__trials="all")
    simulation.train(replace(labelled(), fresh=fresh), record=tmp_path / "run.h5")
    recording = bionet.open_recording(tmp_path / "run.h5")
    shown = recording.activity("input", "minus", learning=True)
    np.testing.assert_array_equal(shown.max("unit"), 1 / (shown.epoch + 1))
    expected = simulation.test(labelled())["train"]["sse"]
    assert recording.epochs["train_sse"].iloc[-1] == pytest.approx(expected, rel=1e-12)


def test_format_1_opens_for_good():
    """The file was written by the first release, and must never be written again."""
    recording = bionet.open_recording(FORMAT_1)
    assert (recording.status, recording.seed, recording.epoch) == ("finished", 1, 12)
    assert recording.classes == {"output": list(CLASSES)}
    assert len(recording.epochs) == 12 and len(recording.trials) == 40
    for table in ("activity", "weights", "biases", "answers"):
        assert len(recording.tidy(table))
    restored = bionet.Simulation.from_recording(recording, 12, "compiled")
    np.testing.assert_allclose(
        restored.predict({"input": np.eye(4)})["hidden"],
        recording.activity("hidden", "minus", epoch=12, split="train", learning=False),
        atol=1e-4,
    )


def test_an_export_leaves_the_files_beside_it_alone(recorded, tmp_path):
    (mine := tmp_path / "a.csv.tmp").write_text("mine")
    write_csv([recorded[2].epochs], tmp_path / "a.csv")
    assert mine.read_text() == "mine"


def test_the_row_of_the_best_epoch_can_be_exported(recorded):
    *_, recording = recorded
    assert list(recording.tidy("epochs", epoch="best")["epoch"]) == [recording.best_epoch]


def test_the_last_epoch_of_an_untrained_network_is_epoch_0(encoder, tmp_path):
    encoder().train(epochs=0, record=tmp_path / "run.h5")
    assert list(bionet.open_recording(tmp_path / "run.h5").select(epoch="last").epoch) == [0] * 4


def test_a_units_connection_to_itself_is_exported(tmp_path):
    graph = bionet.read_topology("encoder")
    graph.add_edge("hidden", "hidden", connect="one_to_one", weight=0.25, rule="none")
    bionet.Simulation(graph, 1, "compiled").train(epochs=1, record=tmp_path / "run.h5")
    rows = bionet.open_recording(tmp_path / "run.h5").tidy("weights")
    own = rows[rows.sender == rows.receiver][["sending_unit", "receiving_unit", "weight"]]
    assert own.to_numpy().tolist() == [[0, 0, 0.25], [1, 1, 0.25]]
