import numpy as np
import pytest
from networks import logistic
from scipy.spatial.distance import pdist

import bionet
from bionet import analysis


def forward(run, epoch):
    hidden = logistic(run.weights("input", "hidden", epoch) + run.bias("hidden", epoch=epoch))
    net = hidden @ run.weights("hidden", "output", epoch) + run.bias("output", epoch=epoch)
    return hidden, logistic(net)


def test_learning_curves_are_the_error_of_each_epochs_weights(bal):
    curves = analysis.learning_curves(bal, "rmse")
    assert list(curves) == ["train", "train, backward"]
    for epoch in bal.weight_epochs[1:]:
        expected = np.sqrt(((forward(bal, epoch)[1] - np.eye(4)) ** 2).mean())
        assert curves.train[epoch] == pytest.approx(expected)


def test_confusion_counts_winners_and_ties(wired, encoder):
    assert (analysis.confusion(encoder).values == np.eye(4)).all()
    assert (analysis.confusion(wired).values == np.eye(4)[[0, 0, 3, 3]]).all()
    wired.set_weights("hidden", "output", [[400, 0, -400, -400], [0, 0, 0, 0]])
    wired.set_bias("output", [-100, -40, 100, 100])
    assert analysis.confusion(wired)["no winner"].tolist() == [0, 0, 1, 1]
    with pytest.raises(bionet.BionetError, match="one unit of output on"):
        analysis.confusion(wired, data={"input": np.eye(4), "output": 1 - np.eye(4)})


def test_hidden_paths_start_before_training(bal):
    paths = analysis.hidden_paths(bal)
    assert list(paths.epoch) == bal.weight_epochs and paths.epoch[0] == 0
    for epoch in bal.weight_epochs:
        assert paths.sel(epoch=epoch).values == pytest.approx(forward(bal, epoch)[0])


def test_geometry_of_points_on_a_line(wired):
    # The hidden vectors are (1, 0), (0.5, 0), (0, 0) and (0, 0).
    scores = analysis.principal_components(wired)
    assert scores.sel(component=1).values == pytest.approx([0.625, 0.125, -0.375, -0.375])
    assert scores.explained.values == pytest.approx([1, 0])
    blocks = np.kron(np.eye(2), np.ones((2, 2)))
    assert analysis.similarity(wired, "output").values == pytest.approx(blocks)
    wired.set_bias("hidden", [np.log(3), 0])  # pattern 1 moves to 0.75
    assert analysis.clusters(wired).distance.tolist() == pytest.approx([0, 0.25, 0.875])


def test_components_keep_distances_and_clusters_start_from_the_nearest(bal):
    distances = pdist(forward(bal, None)[0])
    assert pdist(analysis.principal_components(bal)) == pytest.approx(distances)
    assert analysis.clusters(bal).distance[0] == pytest.approx(distances.min())


def test_phase_differences(bal):
    hidden, output = forward(bal, None)
    back = logistic(bal.weights("output", "hidden") + bal.bias("hidden", "feedback"))
    last = analysis.phase_differences(bal, learning=False).loc[bal.epoch]
    assert last.hidden == pytest.approx(np.abs(back - hidden).mean())
    assert last.output == pytest.approx(np.abs(np.eye(4) - output).mean())


def test_a_trace_is_the_exponential_approach_of_a_unit_with_steady_input():
    sim = bionet.Simulation(bionet.read_topology("encoder"), 1, "compiled")
    sim.set_weights("hidden", "output", np.zeros((2, 4)))
    trace = analysis.settling_traces(sim, "hidden", 2).sel(phase="minus").dropna("step")
    goal = logistic(sim.weights("input", "hidden")[2] + sim.bias("hidden"))
    assert len(trace) > 20
    assert trace.values == pytest.approx(goal * (1 - 0.8 ** trace.step.values[:, None]))


def test_a_trace_ends_where_the_recorded_trial_did(encoder):
    traces = analysis.settling_traces(encoder, "hidden", 3)
    times = analysis.settling_times(encoder, pattern=3, learning=False).set_index("phase")
    for phase in ("minus", "plus"):
        trace = traces.sel(phase=phase).dropna("step")
        recorded = encoder.activity("hidden", phase, pattern=3, learning=False)
        assert trace.step[-1] == times.steps[phase]
        assert (trace[-1].values == recorded.values[0]).all()


def test_phases_that_are_cut_short_are_unsettled(record, encoder):
    run = record("encoder", {"settling.max_steps": 3, "settling.dt": 0.5, "training.epochs": 2})
    times = analysis.settling_times(run)
    assert not times.settled.any() and set(times.steps) == {3} and set(times.ms) == {1.5}
    assert analysis.unsettled_phases(run).values.tolist() == [[8, 1], [8, 1]]
    assert not analysis.unsettled_phases(encoder).share.any()


def test_symmetry_is_the_correlation_with_the_transpose(bal, encoder):
    assert analysis.weight_symmetry(encoder).values == pytest.approx(1)
    ahead, back = bal.weights("input", "hidden", 5), bal.weights("hidden", "input", 5)
    expected = np.corrcoef(ahead.ravel(), back.T.ravel())[0, 1]
    assert analysis.weight_symmetry(bal)["input -> hidden"][5] == pytest.approx(expected)


def test_hidden_paths_show_a_lesion_from_its_epoch_on(record):
    lesion = {"at": {"epoch": 2}, "lesion": {"layer": "hidden", "units": [0]}}
    run = record("encoder-bal", {"training.epochs": 10, "events": [lesion]})
    paths = analysis.hidden_paths(run)
    assert list(paths.epoch) == [0, 1, 2, 5, 10]
    assert list((paths.sel(unit=0) == 0).all("pattern")) == [False, False, False, True, True]
    assert (paths.sel(unit=1) > 0).all()


def test_the_unsettled_share_counts_every_distorted_copy(record):
    settings = {"nodes.input.shape": [2, 2], "data.transforms.copies": 3, "training.epochs": 2}
    run = record("encoder", settings | {"settling.max_steps": 1})
    assert list(analysis.unsettled_phases(run).share) == [1, 1]
