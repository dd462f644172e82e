import numpy as np
import pytest
from networks import changes, graph_of

import bionet
from bionet import analysis

RANDOM = np.random.default_rng(0)
DATA = {"input": RANDOM.random((3, 6)), "output": RANDOM.random((3, 2))}


def tangle():
    """Windows, a lateral loop, tied and free feedback, gains, and two kinds of unit."""
    nodes = {
        "input": {"shape": 6, "role": "input"},
        "h1": {"shape": 4, "pools": 2, "unit": "tanh"},
        "h2": {"shape": 3},
        "output": {"shape": 2, "role": "output"},
    }
    edges = [
        ("input", "h1", {"connect": {"window": 4, "stride": 2}, "hebb": 0.2}),
        ("h1", "h2", {"feedback": "free", "gain": 1.5, "rule": "chl"}),
        ("h2", "h2", {"gain": 0.5}),
        ("h2", "output", {"feedback": "tied", "feedback_gain": 0.7}),
    ]
    settling = {"tolerance": 1e-13, "max_steps": 5000}
    graph = graph_of(nodes, edges, settling=settling)
    return bionet.Simulation(graph, 2, "compiled")


def cross_entropy(sim):
    y, t = sim.predict(DATA)["output"], DATA["output"]
    return -(t * np.log(y) + (1 - t) * np.log(1 - y)).sum()


def finite_differences(sim, ends):
    start = sim.weights(*ends)
    slopes = np.zeros_like(start)
    for place in map(tuple, np.argwhere(start)):
        for sign in (1, -1):
            moved = start.copy()
            moved[place] += sign * 1e-5
            sim.set_weights(*ends, moved)
            slopes[place] += sign * cross_entropy(sim) / 2e-5
    sim.set_weights(*ends, start)
    return slopes


def test_the_gradient_and_the_angles_match_finite_differences_and_the_engines_updates():
    sim = tangle()
    gradient, angles = analysis.true_gradient(sim, DATA), analysis.gradient_angles(sim, DATA)
    assert len(gradient) == angles.shape[1] == 5
    patterns = [{name: values[i] for name, values in DATA.items()} for i in range(3)]
    updates = [changes(fresh := tangle(), lambda p=p: fresh.learn(p))[0] for p in patterns]
    for ends, found in gradient.items():
        slopes, update = finite_differences(sim, ends), sum(each[ends] for each in updates)
        assert np.abs(slopes).max() > 1e-4
        assert found == pytest.approx(slopes, abs=1e-7), ends
        cosine = -np.vdot(update, slopes) / np.linalg.norm(update) / np.linalg.norm(slopes)
        assert angles[" -> ".join(ends)][0] == pytest.approx(
            np.degrees(np.arccos(cosine)), abs=0.01
        )


def test_backpropagation_descends_and_weak_tied_feedback_nearly_does(record, encoder):
    run = record("encoder-backprop", {"learning.params.ignore": 0, "training.epochs": 5})
    assert analysis.gradient_angles(run).values.max() < 0.05
    assert analysis.gradient_angles(encoder).loc[:20].values.max() < 5


def test_bal_descends_at_the_visible_layers_alone(bal):
    angles = analysis.gradient_angles(bal).max()
    assert max(angles["hidden -> output"], angles["hidden -> input"]) < 1e-3
    assert min(angles["input -> hidden"], angles["output -> hidden"]) > 30


def test_a_network_that_swings_has_no_gradient():
    sim = tangle()
    sim.set_weights("h1", "h2", np.full((4, 3), 9))
    sim.set_weights("h2", "h1", np.full((3, 4), -9))
    sim.set_bias("h1", 13)
    with pytest.raises(bionet.BionetError, match="does not settle"):
        analysis.true_gradient(sim, DATA)
    assert analysis.gradient_angles(sim, DATA).isna().all(axis=None)


def test_point_neurons_are_refused_with_the_reason():
    sim = bionet.Simulation(bionet.read_topology("letters"), 1, "compiled")
    with pytest.raises(bionet.BionetError, match=r"does not apply.*units of v1"):
        analysis.gradient_angles(sim)
