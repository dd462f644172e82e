"""`data.frequency` says how often training presents each pattern, and changes nothing else."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from networks import all_weights, chain, graph_of

import bionet
from bionet import Simulation
from bionet.data import Dataset, Patterns
from bionet.data.frequencies import repeated
from bionet.errors import DataError
from bionet.topology import with_settings

ROWS = {"input": np.eye(4), "output": np.eye(4)[::-1], "name": list("abcd")}


def network(**settings):
    graph = chain(4, 4, data={"frequency": "Freq"}, training={"stop": "never", "epochs": 2})
    return with_settings(graph, {key.replace("__", "."): x for key, x in settings.items()})


def simulation(**settings):
    return Simulation(network(**settings), 1, "compiled")


def presented(sim, data):
    seen = []
    sim.on("trial_started", lambda event: event.learning and seen.append(event.pattern))
    sim.train(data)
    return seen


def trained_trials(path):
    with bionet.Recording(path) as recording:
        return recording.trials.query("learning")


def same_weights(first, second):
    ours, theirs = all_weights(first), all_weights(second)
    return all(np.array_equal(ours[key], theirs[key]) for key in ours)


@pytest.mark.parametrize("training", [{}, {"shuffle": False}, {"batch": 4}, {"batch": "all"}])
def test_whole_frequencies_train_as_a_table_with_repeated_rows_does(training, engine):
    settings = {f"training__{key}": value for key, value in training.items()}
    ours = Simulation(network(**settings), 1, engine)
    theirs = Simulation(network(**settings, data__frequency=None), 1, engine)
    result = ours.train({**ROWS, "freq": [3, 0, 1, 2]})
    theirs.train({key: np.repeat(x, [3, 0, 1, 2], axis=0) for key, x in ROWS.items()})
    assert same_weights(ours, theirs)
    assert result.splits["train"]["sse"] == theirs.test(ROWS)["test"]["sse"]


def test_recorded_trials_and_listeners_name_the_patterns(tmp_path):
    sim, data = simulation(), {**ROWS, "freq": [9, 1, 0, 2]}
    sim.train(data, record=tmp_path / "run.h5")
    trials = trained_trials(tmp_path / "run.h5")
    assert Counter(trials["name"]) == {"a": 18, "b": 2, "d": 4}
    assert list(trials["pattern"]) == presented(simulation(), data)
    with bionet.Recording(tmp_path / "run.h5") as recording:
        shown = recording.store.read("phases/minus/input", trials.index.to_numpy())
    assert list(shown.argmax(axis=1)) == list(trials["pattern"])


def test_a_sample_of_many_repeats_keeps_its_size_and_every_pattern(tmp_path):
    sim = simulation(training__epochs=1)
    sim.train({**ROWS, "freq": [5000, 1, 1, 1]}, record=tmp_path / "run.h5")
    assert Counter(trained_trials(tmp_path / "run.h5")["name"]) == {
        "a": 497,
        "b": 1,
        "c": 1,
        "d": 1,
    }


@pytest.mark.parametrize("frequencies", [[2.25, 0.5, 0.1, 1], [0.7, 0.2, 0.0995, 0]])
def test_a_fraction_is_a_chance(frequencies):
    patterns = Patterns({"input": np.eye(4)}, "", frequencies=np.array(frequencies))
    epochs = (repeated(patterns, 0, 0, epoch).originals for epoch in range(2000))
    counts = np.array([np.bincount(rows, minlength=4) for rows in epochs])
    assert (abs(counts - frequencies) < 1).all()
    assert counts.sum(axis=1).min() == max(int(sum(frequencies)), 1)
    np.testing.assert_allclose(counts.mean(axis=0), frequencies, atol=4 * 0.5 / 2000**0.5)


def test_chances_differ_by_replicate_and_repeat_in_a_resumed_run(tmp_path):
    data = {**ROWS, "freq": [1.5, 0.5, 0.3, 0.4]}
    whole, part = simulation(training__epochs=12), simulation(training__epochs=5)
    seen = presented(whole, data)
    other = Simulation(network(training__epochs=12, training__shuffle=False), 1, "compiled", 1)
    assert Counter(presented(other, data)) != Counter(seen)
    part.train(data, record=tmp_path / "run.h5")
    with pytest.raises(DataError, match="the data have changed"):
        bionet.resume(tmp_path / "run.h5", {**ROWS, "freq": [1, 1, 1, 1]}, epochs=12)
    bionet.resume(tmp_path / "run.h5", data, epochs=12)
    assert same_weights(whole, Simulation.from_recording(tmp_path / "run.h5", engine="compiled"))


def test_splits_come_first_and_need_no_frequencies(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(
        "x;y;Freq;label;split\n0,5;1;2,0;p;train\n1;0;3;q;train\n1;1;;q;test\n0;0;;p;test\n"
    )
    sim = Simulation(chain(2, 2, data={"frequency": "freq"}, training={"epochs": 1}), 1, "compiled")
    assert Counter(presented(sim, path)) == {0: 2, 1: 3}
    assert [len(split) for split in sim.load_data().splits.values()] == [2, 2]


def test_a_frame_and_a_dataset_have_frequencies_too():
    frame = pd.DataFrame({"input": list("abcd"), "output": list("abcd"), "Freq": [2, 0, 1, 0]})
    arrays = {"input": np.eye(4), "output": np.eye(4)}
    by_hand = Dataset({"train": Patterns(arrays, "mine", {"freq": np.array([2, 0, 1, 0])})})
    for data in (frame, by_hand):
        assert presented(simulation(training__shuffle=False), data) == [0, 0, 2] * 2
    assert len(presented(simulation(data__frequency=None), frame)) == 8


def test_each_copy_of_an_image_has_its_frequency():
    settings = {"nodes__input__shape": [2, 2], "data__transforms": {"shift": 0.1, "copies": 2}}
    seen = presented(simulation(**settings), {**ROWS, "freq": [2, 0, 1, 0]})
    assert Counter(pattern % 4 for pattern in seen) == {0: 8, 2: 4}


def test_a_data_event_brings_its_own_frequencies():
    sim = simulation(training__shuffle=False)
    sim.schedule(at={"epoch": 1}, data={**ROWS, "freq": [0, 0, 0, 3]})
    assert presented(sim, {**ROWS, "freq": [2, 1, 0, 0]}) == [0, 0, 1, 3, 3, 3]


def test_a_sequence_is_repeated_whole_and_starts_afresh():
    nodes = {
        "input": {"shape": 4, "role": "input"},
        "context": {"shape": 4, "role": "context", "copies": "output"},
        "output": {"shape": 4, "role": "output"},
    }
    graph = graph_of(nodes, [("input", "output"), ("context", "output")], training={"epochs": 2})
    ours = Simulation(with_settings(graph, {"data.frequency": "freq"}), 1, "compiled")
    theirs, rows = Simulation(graph, 1, "compiled"), [0, 1, 2, 0, 1, 2, 3, 3]
    ours.train({**ROWS, "sequence": [1, 1, 1, 2], "freq": [2, 2, 2, 2]})
    spelt_out = {key: np.array(x)[rows] for key, x in ROWS.items()}
    theirs.train({**spelt_out, "sequence": [1, 1, 1, 2, 2, 2, 3, 4]})
    assert same_weights(ours, theirs)
    with pytest.raises(DataError, match=r"b: the frequency is 1\. A sequence is repeated whole"):
        ours.train({**ROWS, "sequence": [1, 1, 1, 2], "freq": [2, 1, 2, 2]})


def test_a_sweep_counts_the_repeats():
    data = {**ROWS, "freq": [9, 1, 0, 2]}
    swept = bionet.sweep(network(), data=data, replicates=2, seed=1, cores=1)
    assert list(swept.replicates["trials"]) == [24, 24]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "-2"], "row 3: the frequency is -2. Give a number from 0 up"),
        (["1", "nan"], "row 3: the frequency is nan"),
        (["1", "inf"], "row 3: the frequency is inf"),
        (["1", ""], "row 3, column 'Freq': the cell is empty"),
        (["often", "1"], "row 2, column 'Freq': 'often' is not a number"),
        (["0", "0"], "add up to 0, which leaves epochs with no trial"),
        (["1e300", "1"], "at most 10,000,000 trials"),
        (["9e6", "9e6"], "ask for 18,000,000 trials"),
        (["", ""], "data.frequency needs the label 'Freq'"),
    ],
)
def test_bad_frequencies_are_refused(cells, message, tmp_path):
    rows = [f"{name},{name},{cell}" for name, cell in zip("01", cells, strict=True)]
    (tmp_path / "table.csv").write_text("\n".join(["input,output,Freq", *rows]))
    with pytest.raises(DataError, match=message):
        simulation().train(tmp_path / "table.csv")


def test_the_stroop_table_reads_words_three_times_as_often(real_data):
    nodes = {name: {"shape": 2, "role": "input"} for name in ("Colors", "Words", "PFC")}
    edges = [(name, "Output") for name in nodes]
    nodes["Output"] = {"shape": 2, "role": "output"}
    graph = graph_of(nodes, edges, data={"frequency": "Freq"}, training={"epochs": 1})
    table = real_data / "course/ch9/stroop/stroop_train.tsv"
    assert Counter(presented(Simulation(graph, 1, "compiled"), table)) == {0: 6, 1: 6, 2: 2, 3: 2}
