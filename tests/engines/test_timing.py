"""Layers with their own time: periods, delays, noise, asynchrony, and memory across trials."""

import itertools

import numpy as np
import pytest
from networks import chain, graph_of, logistic

import bionet
from bionet.data import Dataset, Patterns

X = np.array([1.0, 0.5])
TAUS = np.array([4.0, 6.0, 9.0])


def test_delays_periods_and_time_constants_by_unit_match_euler_steps_by_hand(engine):
    graph = chain(2, 3, 2, edge={"feedback": "free", "delay": 40}, first={"delay": 3})
    graph.graph["settling"] = {"tolerance": 1e-3, "response_threshold": 0.45}
    graph.nodes["h1"].update(params={"tau": TAUS}, period=2)
    sim = bionet.Simulation(graph, 2, engine)
    up, top, down = (sim.weights(*e) for e in (("input", "h1"), ("h1", "output"), ("output", "h1")))
    state = sim.settle({"input": X}, trace=True)
    hidden, output = [np.zeros(3)], [np.zeros(2)]
    for time in range(state.steps):
        heard_hidden, heard_output = (past[max(time - 40, 0)] for past in (hidden, output))
        drive = logistic(X @ up * (time >= 3) + heard_output @ down)
        hidden.append(hidden[-1] + 2 / TAUS * (drive - hidden[-1]) * (time % 2))
        output.append(output[-1] + 0.2 * (logistic(heard_hidden @ top) - output[-1]))
    assert state.trace["h1"] == pytest.approx(np.array(hidden[1:]), abs=1e-12)
    assert state.trace["output"] == pytest.approx(np.array(output[1:]), abs=1e-12)
    # Each layer is calm long before the other's signal arrives, and the phase waits for it.
    assert state.settled and state.settling_time > 120
    assert state["output"] == pytest.approx(logistic(state["h1"] @ top), abs=2e-3)
    assert state.response_time == np.argmax(np.max(output, axis=1) >= 0.45) == 11


def noisy(engine, dt):
    graph = chain(2, 400, settling={"steps": round(60 / dt), "dt": dt})
    graph.nodes["output"].update(unit="linear", noise=2)
    graph.edges["input", "output"]["weight"] = 0
    return bionet.Simulation(graph, 1, engine)


def test_noise_has_the_variance_of_its_ornstein_uhlenbeck_process_whatever_dt(engine):
    for dt in (0.5, 0.1):
        sim = noisy(engine, dt)
        draws = np.array([sim.settle({"input": X})["output"] for _ in range(6)])
        assert draws.var() == pytest.approx(2**2 / (2 * 5 - dt), rel=0.1)
        assert abs(np.corrcoef(draws)[0, 1]) < 0.2
    assert draws[0] == pytest.approx(noisy("compiled", dt).settle({"input": X})["output"])


def test_noise_needs_a_fixed_number_of_steps():
    graph = chain(2, 2, node_defaults={"noise": 1})
    with pytest.raises(bionet.TopologyError, match=r"node output: noise: .*settling.steps"):
        bionet.Simulation(graph)


def test_asynchronous_units_take_turns_and_so_settle_where_synchronous_ones_swing(engine):
    def rivals(order):
        lateral = {"feedback": "tied", "weight": [[0, -30], [-30, 0]]}
        settling = {"method": "iterate", "order": order, "max_steps": 20}
        nodes = {"pair": {"shape": 2, "bias": {"init": 15}}}
        return bionet.Simulation(
            graph_of(nodes, [("pair", "pair", lateral)], settling=settling), 1, engine
        )

    assert not rivals("synchronous").settle({}).settled
    sim = rivals("asynchronous")
    states = [sim.settle({}) for _ in range(30)]
    assert all(state.settled for state in states)
    assert {tuple(state["pair"].round()) for state in states} == {(0, 1), (1, 0)}


def test_activity_carries_over_from_the_same_phase_of_the_trial_before(engine):
    settling = {"steps": 2, "phases": {"minus": {"start": "previous"}}}
    sim = bionet.Simulation(chain(2, 2, settling=settling, learning={"rate": 0}), 1, engine)
    goal = logistic(X @ sim.weights("input", "output"))
    sim.learn({"input": X, "output": [1, 1]})
    assert sim.settle({"input": X})["output"] == pytest.approx(goal * (1 - 0.8**4))
    sim.reset()
    assert sim.settle({"input": X})["output"] == pytest.approx(goal * (1 - 0.8**2))


def elman(engine, **copies):
    graph = chain(2, 3, 2, edge={"feedback": "tied"}, first={}, training={"stop": "never"})
    graph.add_node("context", shape=3, role="context", copies={"layer": "h1", **copies})
    graph.add_edge("context", "h1")
    return bionet.Simulation(graph, 1, engine)


def sequences(targets):
    inputs = np.random.default_rng(0).random((9, 2))
    labels = {"sequence": np.array(list("aaabbcccc"))}
    return Dataset({"train": Patterns({"input": inputs, "output": targets}, "", labels)})


def test_context_copies_the_named_phase_and_sequences_stay_whole(engine):
    sim, trials = elman(engine, phase="plus"), []
    sim.on("trial_ended", lambda e: trials.append((e.pattern, e["context"], e["h1"])))
    sim.train(sequences(np.eye(2)[np.arange(9) % 2]), epochs=6)
    for (before, _, hidden), (pattern, context, _) in itertools.pairwise(trials):
        begins = pattern in (0, 3, 5)
        assert begins or pattern == before + 1
        assert (context == (0 if begins else hidden)).all()
    assert len({trials[first][0] for first in range(0, 54, 9)}) > 1


def test_no_target_leaks_through_the_context_into_a_test(engine):
    sim = elman(engine, phase="plus")
    data = [sequences(np.full((9, 2), value)).splits["train"] for value in (0.0, 1.0)]
    probed = [sim.engine.probe(each, np.array([4, 8])).activity["minus"] for each in data]
    assert (probed[0]["output"] == probed[1]["output"]).all()
    assert (probed[0]["context"] == sim.predict(data[0])["h1"][[3, 7]]).all()


def test_traces_and_times_land_in_the_recording(tmp_path):
    graph = bionet.topology.with_settings(bionet.read_topology("xor"), {"record.traces": 2})
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.train(record=tmp_path / "run.h5")
    recorded, state = (
        bionet.open_recording(tmp_path / "run.h5"),
        sim.settle({"input": [0, 1]}, trace=True),
    )
    traces = recorded.traces("hidden")
    assert (
        traces[(traces.pattern == 1) & (traces.phase == "minus")] == state.trace["hidden"]
    ).all()
    last = recorded.select(learning=False, pattern=1).iloc[-1]
    assert (last.minus_settling_time, last.minus_response_time) == (
        state.steps,
        state.response_time,
    )
