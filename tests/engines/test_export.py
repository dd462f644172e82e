"""`to_brian2`. tests/test_examples.py runs a trained network beside spiking neurons."""

import numpy as np
import pytest
from networks import chain, graph_of

import bionet
from bionet.engines.integration import import_brian2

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


def assert_same_course(sim, pattern, steps):
    brian2, network = import_brian2(), sim.to_brian2()
    trace = sim.settle({"input": pattern}, trace=True).trace
    network["input"].act = pattern
    numpy = {"when": "end", "codeobj_class": brian2.NumpyCodeObject}
    monitors = {
        name: brian2.StateMonitor(network[name], "act", record=True, **numpy)
        for name in trace
        if name != "input"
    }
    network.add(*monitors.values())
    network.run(steps * network["output"].clock.dt)
    for name, monitor in monitors.items():
        assert np.ptp(trace[name][-1]) > 0.01
        assert pytest.approx(trace[name].reshape(steps, -1), abs=1e-9) == monitor.act.T


def test_delayed_signals_and_bounded_inputs_follow_the_same_course(monkeypatch):
    import_brian2()
    monkeypatch.setattr("brian2.devices.device.auto_target", pytest.fail)
    edge = {"delay": 1.5, "feedback": "tied"}
    graph = chain(3, 4, 2, edge=edge, first={"delay": 4}, settling={"dt": 0.5, "steps": 50})
    graph.nodes["input"]["unit"] = "bounded_logistic"
    assert_same_course(bionet.Simulation(graph, 1, "compiled"), X, 50)


def test_point_neurons_follow_the_same_course_under_each_inhibition():
    nodes = {
        "input": {"shape": [4, 4], "role": "input"},
        "pooled": {"shape": [4, 6], "pools": [2, 2], "inhibition": {"kind": "kwta", "k": 2}},
        "fffb": {"shape": 10, "inhibition": {"kind": "fffb", "gain": 1.2}},
        "output": {"shape": 7, "role": "output", "inhibition": {"kind": "kwta_average", "k": 2}},
    }
    edges = [
        ("input", "pooled", {"connect": {"window": 3, "stride": 1}}),
        ("input", "fffb", {"delay": 2}),
        ("pooled", "output", {"feedback": "tied", "feedback_gain": 0.3}),
        ("fffb", "output", {}),
    ]
    nodes = {name: {**node, "unit": "point_neuron"} for name, node in nodes.items()}
    sim = bionet.Simulation(graph_of(nodes, edges, settling={"steps": 40}), 1, "compiled")
    sim.set_bias("output", np.linspace(-0.5, 0.5, 7))
    assert_same_course(sim, np.random.default_rng(0).random(16).round(1), 40)


@pytest.mark.parametrize("dt", [0.1, 0.5])
def test_noise_gives_a_linear_unit_the_stated_variance(dt):
    from bionet.engines.brian.export import brian2_network
    from bionet.plan import build_plan, initial_weights

    graph = chain(1, 20_000, settling={"dt": dt, "steps": 5})
    graph.nodes["output"].update(unit="linear", noise=2, params={"tau": 10})
    plan, brian2 = build_plan(graph), import_brian2()
    network = brian2_network(plan, {k: 0 * v[0] for k, v in initial_weights(plan, 0).items()})
    brian2.seed(0)
    network.run(50 * brian2.ms)
    assert network["output"].act[:].var() == pytest.approx(2**2 / (2 * 10 - dt), rel=0.04)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nodes.output.period": 2}, "the update period of output"),
        (
            {"nodes.output.noise": 1, "settling.steps": 5, "settling.method": "iterate"},
            "the noise, under iterate, of output",
        ),
        ({"settling.order": "asynchronous"}, "asynchronous"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(settings, message):
    from bionet.engines.brian.export import brian2_network
    from bionet.plan import build_plan

    with pytest.raises(bionet.BionetError, match=message):
        brian2_network(build_plan(bionet.with_settings(chain(3, 2), settings)), {})
