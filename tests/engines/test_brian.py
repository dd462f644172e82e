"""What is Brian2's in the Brian2 engine. These also cover all that `brian/private.py` relies on."""

import numpy as np
import pytest
from networks import chain, graph_of

import bionet
from bionet.engines.brian.engine import BrianEngine
from bionet.engines.integration import import_brian2

pytestmark = pytest.mark.quick
X, BACK = [1, 0, 0.5], {"edge": {"feedback": "tied"}, "first": {}}


def point_neurons():
    nodes = {
        "input": {"shape": 3, "role": "input"},
        "h1": {"shape": 20},
        "output": {"shape": 2, "role": "output", "inhibition": {"kind": "kwta", "k": 1}},
    }
    defaults = {"unit": "point_neuron", "inhibition": "fffb"}
    edges = [("input", "h1", {}), ("h1", "output", {"feedback": "tied"})]
    return graph_of(nodes, edges, node_defaults=defaults)


GRAPHS = {
    "euler": lambda: chain(3, 20, 2, **BACK),
    "exponential": lambda: chain(
        3, 20, 2, settling={"method": "exponential_euler", "dt": 2}, **BACK
    ),
    "point neurons": point_neurons,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_brian2s_own_numpy_target_gives_the_same_trajectories(name, monkeypatch):
    traces = []
    for target in (None, import_brian2().NumpyCodeObject):
        monkeypatch.setattr(BrianEngine, "target", target)
        sim = bionet.Simulation(GRAPHS[name](), 1, "brian2")
        sim.learn({"input": X, "output": [1, 0]})
        traces.append(sim.settle({"input": X}, trace=True).trace["h1"])
        made = {type(group.state_updater.codeobj).class_name for group in sim.engine.groups}
        assert made == {"numpy" if target else "bionet"}
    assert len(traces[0]) > 10 and np.ptp(traces[0], axis=0).max() > 0.1
    np.testing.assert_allclose(*traces, atol=1e-12)


def test_units_live_in_a_neuron_group_whose_clock_keeps_the_time():
    brian2, sim = import_brian2(), bionet.Simulation(chain(3, 4, 2, settling={"dt": 0.5}), 1)
    group, times = sim.engine.groups[0], []
    assert isinstance(group, brian2.NeuronGroup)
    state = sim.settle({"input": X})
    assert (group.x0[:] == state["h1"]).all()
    assert group.t / brian2.ms == pytest.approx(state.settling_time)
    sim.on("step_ended", lambda event: times.append(group.t / brian2.ms - event.time))
    sim.settle({"input": X})
    assert times == pytest.approx([state.settling_time] * state.steps)


def test_our_target_also_steps_under_brian2s_own_run():
    brian2, sim = import_brian2(), bionet.Simulation(chain(3, 4, 2), 1)
    group = sim.engine.groups[0]
    group.x0, group.x1 = 0, [0.2, 0.4, 0.6, 0.8]  # the activity, and what drives it
    monitor = brian2.StateMonitor(group, "x0", record=True, codeobj_class=brian2.NumpyCodeObject)
    brian2.Network(group, monitor).run(10 * brian2.ms, namespace={})
    assert monitor.x0[:] == pytest.approx(np.outer(group.x1[:], 1 - 0.8 ** np.arange(10)))
