"""Settling, against SciPy's ODE solver and against Brian2's own `Network.run`."""

import numpy as np
import pytest
from networks import chain, logistic
from scipy.integrate import solve_ivp
from scipy.optimize import fsolve

import bionet
from bionet.engines.integration import import_brian2

X = np.array([1.0, 0.0, 0.5])
TAU = np.array([5.0] * 4 + [3.0] * 2)


def network(engine, sigma=1.5, **settling):
    graph = chain(3, 4, 2, edge={"feedback": "free", "feedback_gain": 0.7}, first={"gain": 1.3})
    graph.graph.update(
        settling=settling,
        edge_defaults={"init": {"sigma": sigma}},
        node_defaults={"bias": {"init": {"sigma": 1}}},
    )
    graph.nodes["output"]["params"] = {"tau": 3}
    return bionet.Simulation(graph, seed=3, engine=engine)


def drive(sim, a):
    hidden = 1.3 * X @ sim.weights("input", "h1") + 0.7 * a[4:] @ sim.weights("output", "h1")
    output = a[:4] @ sim.weights("h1", "output")
    return logistic(np.r_[hidden + sim.bias("h1"), output + sim.bias("output")])


def free(state):
    return np.r_[state["h1"], state["output"]]


def trajectory(sim):
    steps = []
    sim.on("step_ended", lambda event: steps.append((event.time, free(event))))
    sim.settle({"input": X})
    return map(np.array, zip(*steps, strict=True))


@pytest.mark.parametrize("method", ["euler", "exponential_euler"])
def test_trajectory_converges_on_the_ode_at_first_order(engine, method):
    errors = []
    for dt in (0.1, 0.01):
        sim = network(engine, method=method, dt=dt, steps=round(20 / dt))
        times, states = trajectory(sim)
        exact = solve_ivp(
            lambda t, a, sim=sim: (drive(sim, a) - a) / TAU,
            (0, times[-1]), np.zeros(6), t_eval=times, rtol=1e-9, atol=1e-11,
        )  # fmt: skip
        errors.append(np.abs(states - exact.y.T).max())
    assert errors[1] < 1e-3
    assert errors[0] / errors[1] == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize(
    "settling", [{}, {"dt": 0.25}, {"method": "exponential_euler", "dt": 8}, {"method": "iterate"}]
)
def test_every_method_reaches_the_odes_fixed_point(engine, settling):
    sim = network(engine, tolerance=1e-11, **settling)
    state = sim.settle({"input": X})
    late = solve_ivp(lambda t, a: (drive(sim, a) - a) / TAU, (0, 500), np.zeros(6), rtol=1e-8)
    assert state.settled
    assert free(state) == pytest.approx(
        fsolve(lambda a: drive(sim, a) - a, late.y[:, -1]), abs=1e-9
    )


def test_the_tolerance_is_on_the_residual_whatever_dt(engine):
    for dt in (1, 0.05):
        sim = network(engine, tolerance=1e-3, dt=dt)
        a = free(sim.settle({"input": X}))
        assert 0.5e-3 < np.abs(drive(sim, a) - a).max() < 1e-3


def test_a_phase_cut_short_is_unsettled_and_counted(engine):
    data = {"input": [X, X], "output": [[1, 0], [1, 0]]}
    cut = network(engine, max_steps=3)
    state = cut.settle({"input": X})
    assert (state.settled, state.steps) == (False, 3)
    assert cut.train(data, epochs=1).unsettled == 4


def test_iterate_goes_layer_by_layer_and_averages_the_last_two_sweeps_if_unsettled(engine):
    cut = network(engine, method="iterate", max_steps=3, tolerance=1e-12)
    a, sweeps = np.zeros(6), []
    for _ in range(3):
        a[:4] = drive(cut, a)[:4]
        a[4:] = drive(cut, a)[4:]
        sweeps.append(a.copy())
    assert free(cut.settle({"input": X})) == pytest.approx((sweeps[1] + sweeps[2]) / 2, abs=1e-14)
    fixed = network(engine, method="iterate", steps=3)
    assert free(fixed.settle({"input": X})) == pytest.approx(sweeps[2], abs=1e-14)


def test_stepping_the_state_updater_equals_network_run():
    brian2 = import_brian2()
    sim = network("brian2", steps=25)
    _, states = trajectory(sim)
    units = brian2.NeuronGroup(
        6, "da/dt = (f - a) / tau : 1\nf : 1\ntau : second",
        method="euler", dt=brian2.ms, codeobj_class=brian2.NumpyCodeObject,
    )  # fmt: skip
    units.tau = TAU * brian2.ms
    hear = brian2.NetworkOperation(
        lambda: setattr(units, "f_", drive(sim, units.a[:])), dt=brian2.ms
    )
    brian2.Network(units, hear).run(25 * brian2.ms, namespace={})
    assert states[-1] == pytest.approx(units.a[:], abs=1e-14)


@pytest.mark.filterwarnings("ignore:no connection leads from what is clamped to input")
def test_any_layers_can_be_clamped(engine):
    sim = network(engine, tolerance=1e-12)
    state = sim.settle({"output": [1, 0]})
    expected = logistic(0.7 * sim.weights("output", "h1")[0] + sim.bias("h1"))
    assert state["h1"] == pytest.approx(expected, abs=1e-10)
    sim.set_bias("h1", 50)
    assert sim.settle({"output": [1, 0]})["h1"] == pytest.approx(1)


def test_a_phase_of_fixed_steps_says_whether_it_had_settled(engine, tmp_path):
    for steps, settled in {3: False, 700: True}.items():
        graph = bionet.with_settings(bionet.read_topology("encoder"), {"settling.steps": steps})
        sim = bionet.Simulation(graph, 1, engine)
        state = sim.settle({"input": [0, 1, 0, 0]})
        assert (state.steps, state.settled) == (steps, settled)
        result = sim.train(epochs=1, record=tmp_path / f"{steps}.h5")
        assert result.unsettled == (0 if settled else 8)
        with bionet.open_recording(result.recording) as rec:
            assert (rec.trials["minus_settled"] == settled).all()


@pytest.mark.parametrize("action", [{"stop": True}, {"data": "encoder"}])
def test_the_unsettled_phases_of_an_epoch_that_is_cut_short_are_counted(action):
    graph = bionet.with_settings(bionet.read_topology("encoder"), {"settling.max_steps": 3})
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.schedule(at={"trial": 6}, **action)
    result = sim.train(epochs=3)
    assert result.trials % 4 == 2 and result.unsettled == 2 * result.trials
