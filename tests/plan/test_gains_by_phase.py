"""Whatever reads a network's gains takes those of the phase that it describes."""

import numpy as np
import pytest
from networks import chain

from bionet import BionetError, Simulation, analysis
from bionet.topology import with_settings

PAIRS = {"input": np.eye(3), "output": np.eye(3)[::-1]}


def network(**edge):
    settings = {f"edges.h1.output.{key}": value for key, value in edge.items()}
    graph = chain(3, 4, 3, edge={"feedback": "tied"}, first={})
    return Simulation(with_settings(graph, settings), 1, "compiled")


def test_the_gradient_is_that_of_the_answering_phase():
    by_phase = network(phases={"minus": {"gain": 2, "feedback_gain": 0.3}})
    plain = network(gain=2, feedback_gain=0.3)
    ours, expected = (analysis.true_gradient(sim, PAIRS) for sim in (by_phase, plain))
    for ends, gradient in expected.items():
        np.testing.assert_allclose(ours[ends], gradient, atol=1e-6)
    with pytest.raises(BionetError, match="another gain in tests"):
        analysis.gradient_angles(network(phases={"minus": {"test_gain": 2}}), PAIRS)


@pytest.mark.parametrize("key", ["gain", "test_gain"])
def test_energy_and_exports_have_the_gains_under_which_a_network_settles(key):
    import brian2

    by_phase, plain = network(phases={"minus": {key: 3}}), network(gain=3)
    state = by_phase.settle({"input": PAIRS["input"][0]})
    assert by_phase.energy(state) == pytest.approx(plain.energy(state))
    assert by_phase.to_unit_graph().edges[("h1", 0), ("output", 0)]["gain"] == 3
    exported = by_phase.to_brian2()
    exported["input"].act = PAIRS["input"][0]
    exported.run(150 * brian2.ms)
    np.testing.assert_allclose(exported["output"].act[:], state["output"], atol=1e-3)


def test_feedback_that_acts_only_in_the_plus_phase_brings_an_error_signal():
    sim = network(feedback_gain=0, phases={"plus": {"feedback_gain": 1}})
    before = sim.weights("input", "h1")
    sim.train(PAIRS, epochs=1)
    assert not np.allclose(sim.weights("input", "h1"), before)
