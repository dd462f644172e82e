"""An analysis runs a pattern as the run did: after its predecessors, with the same noise."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from networks import chain

import bionet
from bionet import analysis
from bionet.analysis.sources import recorded_patterns
from bionet.errors import RecordingError

TESTED = {"epoch": "last", "split": "train", "learning": False}


def network(memory, **settings):
    settings = {"training": {"epochs": 2, "stop": "never"}, "record": {"trials": 18}, **settings}
    graph = chain(3, 5, 3, edge={"feedback": "tied"}, first={}, **settings)
    if memory == "context":
        graph.add_node("before", shape=5, role="context", copies="h1")
        graph.add_edge("before", "h1", gain=3)
    elif memory == "carried":
        graph.graph["settling"] = {"steps": 4, "phases": {"minus": {"start": "previous"}}}
    return graph


def write_table(path, labelled):
    """Sequences of four symbols, in which the answer is the symbol before."""
    symbols = np.random.default_rng(0).integers(0, 3, 120)
    table = pd.DataFrame(np.eye(3)[symbols], columns=["input_0", "input_1", "input_2"])
    table["label"] = np.array(list("abc"))[np.roll(symbols, 1)]
    table.assign(**{"sequence": np.arange(120) // 4} if labelled else {}).to_csv(path, index=False)
    return path


@pytest.fixture(params=["context", "context, unlabelled", "carried", "carried, unlabelled"])
def run(request, record, tmp_path):
    """A recording, the hidden activity of the whole split in order, and the data's file."""
    memory, _, unlabelled = request.param.partition(", ")
    path = write_table(tmp_path / "table.csv", not unlabelled)
    rec = record(network(memory), data=path)
    return rec, bionet.Simulation.from_recording(rec).predict()["h1"], path


def end_of(traces):
    return traces.sel(phase="minus").dropna("step").values[-1]


def test_a_sample_of_the_data_answers_as_the_whole_split_does(run):
    rec, whole, _ = run
    found = analysis.responses(rec, most=25)
    numbers = found.patterns.labels["pattern"]
    assert len(numbers) == 25
    np.testing.assert_array_equal(found.activity["h1"], whole[numbers])
    answers = rec.answers().isel(pattern=numbers)
    expected = np.zeros((3, 3), int)
    np.add.at(expected, (answers.target_class, answers.answer.argmax("unit")), 1)
    np.testing.assert_array_equal(analysis.confusion(rec, most=25), expected)
    unrecorded = max(set(range(3, 120, 4)) - set(rec.trials.pattern))
    traces = analysis.settling_traces(rec, "h1", unrecorded)
    np.testing.assert_array_equal(end_of(traces), whole[unrecorded])


def test_the_recorded_sample_is_run_again_without_the_data(run):
    rec, whole, path = run
    path.unlink()
    recorded = rec.activity("h1", "minus", **TESTED)
    assert len(recorded) == 18
    np.testing.assert_array_equal(recorded, whole[recorded.pattern])
    paths = analysis.hidden_paths(rec, "h1", most=7)
    assert paths.sizes["pattern"] == 7
    np.testing.assert_allclose(paths[-1], whole[paths.pattern], atol=1e-12)
    for number in recorded.pattern.values[[2, -1]]:
        traces = analysis.settling_traces(rec, "h1", number)
        np.testing.assert_allclose(end_of(traces), whole[number], atol=1e-12)


def test_the_gradient_is_of_the_context_that_each_pattern_had(record, tmp_path):
    rec = record(network("context"), data=write_table(tmp_path / "table.csv", True))
    number = recorded_patterns(rec, most=1).labels["pattern"].item()
    context = rec.activity("before", "minus", pattern=number, **TESTED).values[0]
    assert context.all()
    gradient = analysis.true_gradient(rec, most=1)
    # One pattern's gradient is each sender's activity times the receiver's error.
    errors = gradient["input", "h1"].sum(axis=0)
    np.testing.assert_allclose(gradient["before", "h1"], 3 * np.outer(context, errors), rtol=1e-6)
    assert analysis.gradient_angles(rec, most=1)["before -> h1"].notna().all()


def test_a_sample_that_lacks_predecessors_needs_the_data(record, tmp_path):
    """As in format 1, whose samples were of single patterns and did not say where they stood."""
    table = write_table(tmp_path / "table.csv", True)
    rec = record(network("context"), data=table)
    with h5py.File(shutil.copy(rec.path, tmp_path / "old.h5"), "r+") as file:
        del file["trials/sequence_position"]
    paths = analysis.hidden_paths(tmp_path / "old.h5", "h1")
    np.testing.assert_allclose(paths[-1], rec.activity("h1", "minus", **TESTED), atol=1e-12)
    table.unlink()
    with pytest.raises(RecordingError, match=r"came before them.*not at hand"):
        analysis.hidden_paths(tmp_path / "old.h5", "h1")
    analysis.report(tmp_path / "old.h5", tmp_path / "old.html")
    assert "came before them" in (tmp_path / "old.html").read_text(encoding="utf-8")


def test_backward_images_do_not_follow_on_from_each_other():
    graph = network("context")
    graph.edges["input", "h1"]["feedback"] = "tied"
    sim = bionet.Simulation(graph, 1, "compiled")
    alone = analysis.backward_images(sim, [[0, 0, 1]])
    np.testing.assert_array_equal(analysis.backward_images(sim)[2], alone[0])


@pytest.mark.parametrize(
    "action",
    [
        {"at": {"epoch": 0}, "noise": {"layer": "h1", "sigma": 0.1}},
        {"at": {"time": 2}, "clamp": {"layer": "input", "value": 0.5}},
    ],
    ids=["noise", "mask"],
)
def test_a_replay_has_the_same_noise_and_the_pattern_under_a_mask(record, tmp_path, action):
    graph = network("", events=[action], settling={"steps": 4})
    rec = record(graph, data=write_table(tmp_path / "table.csv", False))
    recorded = rec.activity("h1", "minus", **TESTED)
    np.testing.assert_allclose(analysis.hidden_paths(rec)[-1], recorded, atol=1e-12)
    traces = analysis.settling_traces(rec, "h1", recorded.pattern.values[-1])
    np.testing.assert_allclose(end_of(traces), recorded[-1], atol=1e-12)
    found, whole = analysis.responses(rec, most=9), analysis.responses(rec)
    numbers = found.patterns.labels["pattern"]
    np.testing.assert_array_equal(found.activity["h1"], whole.activity["h1"][numbers])
    with pytest.raises(bionet.BionetError, match="does not allow"):
        analysis.true_gradient(rec)
