"""`to_brian2`. tests/test_examples.py runs a trained network beside spiking neurons."""

import numpy as np
import pytest
from networks import chain

import bionet
from bionet.engines.statements import import_brian2

X = [1.0, 0.0, 0.5]
ADAPTING = """
dvoltage/dt = (-voltage + net - strength * fatigue) / tau_fast : 1
dfatigue/dt = (act - fatigue) / tau_slow : 1
act = 1 / (1 + exp(-4 * voltage)) : 1
"""


def test_own_units_follow_the_same_course_with_no_compiler(monkeypatch):
    brian2 = import_brian2()
    monkeypatch.setattr("brian2.devices.device.auto_target", pytest.fail)
    graph = chain(3, 2, settling={"dt": 0.02, "steps": 3000})
    params = {"tau_fast": 3, "tau_slow": 30, "strength": [1, 2]}
    graph.nodes["output"].update(unit={"equations": ADAPTING}, params=params)
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.set_bias("output", [0.3, -0.2])
    network = sim.to_brian2()
    network["input"].act = X
    network.run(10 * brian2.ms)
    expected = sim.settle({"input": X}, trace=True).trace["output"][499]
    found = network["output"].act[:]
    assert np.abs(found - expected).max() < 1e-12


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nodes.output.unit": "point_neuron"}, "the point neurons of output"),
        ({"edges.input.output.delay": 2}, "the delay of input -> output"),
        ({"nodes.output.noise": 1, "settling.steps": 5}, "the noise of output"),
        ({"settling.order": "asynchronous"}, "asynchronous"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(settings, message):
    from bionet.engines.export import brian2_network
    from bionet.plan import build_plan

    with pytest.raises(bionet.BionetError, match=message):
        brian2_network(build_plan(bionet.with_settings(chain(3, 2), settings)), {})
