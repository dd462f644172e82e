"""Lesioned units and connections are as if they were not there, until they are restored."""

import numpy as np
import pytest
from networks import chain, changes, graph_of

import bionet

WEIGHTS = np.array([[0.9, 0.8, 0.7, 0.6, 0.3, 0.2]])


def pool(engine, kept, inhibition):
    hidden = {"shape": len(kept), "unit": "point_neuron", "inhibition": inhibition}
    hidden["bias"] = {"init": np.linspace(-0.05, 0.05, 6)[kept]}
    graph = graph_of(
        {"input": {"shape": 1, "role": "input"}, "hidden": hidden},
        [("input", "hidden", {"weight": WEIGHTS[:, kept]})],
        settling={"steps": 100},
        learning={"rule": "none"},
    )
    return bionet.Simulation(graph, 1, engine)


@pytest.mark.parametrize(
    "inhibition",
    [
        {"kind": "fffb"},
        {"kind": "kwta_average", "k": 2},
        {"kind": "kwta_average", "fraction": 0.5},
    ],
)
def test_lesioned_units_take_no_part_in_inhibition(engine, inhibition):
    def trace(sim):
        return sim.settle({"input": [1]}, trace=True).trace["hidden"]

    sim, kept = pool(engine, np.arange(6), inhibition), [2, 3, 4, 5]
    intact = trace(sim)
    sim.do(lesion={"layer": "hidden", "units": [0, 1]})
    expected = trace(pool(engine, kept, inhibition))
    assert expected.max() > 0.5
    np.testing.assert_allclose(trace(sim)[:, kept], expected, atol=1e-9)
    sim.do(restore="hidden")
    np.testing.assert_allclose(trace(sim), intact, atol=1e-9)


@pytest.mark.parametrize("left", [0, 1, 2])
def test_a_pool_with_no_more_than_k_units_left_has_only_winners(left):
    sim = pool("compiled", np.arange(6), {"kind": "kwta_average", "k": 2})
    sim.do(lesion={"layer": "hidden", "units": list(range(left, 6))})
    assert ((sim.settle({"input": [1]})["hidden"] > 0.5) == (np.arange(6) < left)).all()


def test_setting_the_weights_that_were_read_keeps_the_lesioned_ones():
    sim = bionet.Simulation(bionet.read_topology("encoder"), 1, "compiled")
    before, ends = sim.weights("hidden", "output"), {"sender": "hidden", "layer": "output"}
    sim.do(lesion=ends | {"connections": [[0, 1], [1, 2]]})
    given = 2 * sim.weights("hidden", "output")
    given[1, 2] = 7
    sim.set_weights("hidden", "output", given)
    assert sim.weights("hidden", "output")[1, 2] == 0
    sim.do(restore=ends)
    given[0, 1] = before[0, 1]
    np.testing.assert_array_equal(sim.weights("hidden", "output"), given)
    np.testing.assert_array_equal(sim.weights("output", "hidden"), given.T)


@pytest.mark.parametrize(
    "learning",
    [
        {"rule": "cpca"},
        {"hebb": 0.2},
        {"rule": {"change": "(pre_plus - 0.2) * (post_plus - 0.3)", "bias": "0.1 - post_plus"}},
    ],
)
def test_no_rule_moves_the_weights_of_a_lesioned_unit(learning):
    graph = chain(4, 3, 4, edge={"feedback": "tied"}, learning=learning, data={"source": "encoder"})
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.do(lesion={"layer": "h1", "units": [1]})
    changed, _ = changes(sim, lambda: sim.train(epochs=3))
    assert changed["h1", "output"].any(axis=1).tolist() == [True, False, True]
    assert changed["input", "h1"].any(axis=0).tolist() == [True, False, True]
    assert changed["h1", "forward"][1] == 0
