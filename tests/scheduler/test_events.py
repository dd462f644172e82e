"""Scheduled events and callbacks, on both engines and in the recording."""

import numpy as np
import pandas as pd
import pytest
from networks import all_weights, chain, changes, graph_of, logistic

import bionet
from bionet.topology import with_settings

X = [1.0, 0.0, 0.0, 0.0]
DATA = {"input": np.eye(4), "output": np.eye(4)}
REVERSED = {"input": np.eye(4), "output": np.eye(4)[::-1]}


def network(engine="compiled", events=(), **settings):
    graph = chain(4, 6, 4, edge={"feedback": "tied", "feedback_gain": 0.2}, first={})
    graph.graph.update(
        events=list(events), learning={"rate": 2}, training={"epochs": 10, "stop": "never"}
    )
    return bionet.Simulation(with_settings(graph, settings), seed=1, engine=engine)


def same_weights(ours, theirs):
    return all((x == all_weights(theirs)[key]).all() for key, x in all_weights(ours).items())


def test_opening_a_network_to_events_changes_no_result(engine):
    closed, opened = network(engine), network(engine)
    opened.do(restore="h1")
    assert opened.engine.plan.intervention_level and not closed.engine.plan.intervention_level
    results = [sim.train(DATA, epochs=3) for sim in (closed, opened)]
    assert same_weights(closed, opened)
    assert results[0]["train"] == results[1]["train"]
    assert closed.settle({"input": X}).steps == opened.settle({"input": X}).steps


def test_a_setting_changes_at_its_epoch_or_trial(engine):
    planned = network(engine, [{"at": {"epoch": 2}, "set": {"learning.rate": 0.5}}])
    by_trial = network(engine, [{"at": {"trial": 8}, "set": {"learning.rate": 0.5}}])
    expected = network(engine, **{"learning.schedule": {"epochs": [2], "factors": [0.25]}})
    for sim in (planned, by_trial, expected):
        sim.train(DATA, epochs=4)
    assert same_weights(planned, expected) and same_weights(by_trial, expected)


def test_events_at_one_moment_fire_in_the_order_listed_and_are_logged(tmp_path):
    events = [
        {"every": {"epochs": 4}, "test": {"name": "before"}},
        {"at": {"epoch": 8}, "lesion": "h1"},
        {"at": {"epoch": 8}, "test": {"name": "after"}},
        {"at": {"trial": 34}, "snapshot": True},
        {"at": {"trial": 38}, "stop": True},
    ]
    sim = network(events=events)
    result = sim.train(DATA, record=tmp_path / "run.h5")
    recorded = bionet.open_recording(tmp_path / "run.h5")
    log = recorded.events
    pd.testing.assert_frame_equal(log, sim.events)
    pd.testing.assert_frame_equal(log, recorded.tidy("events"))
    assert list(log.action) == ["test", "test", "lesion", "test", "snapshot", "stop"]
    assert list(log.trial) == [16, 32, 32, 32, 34, 38]
    assert log.accuracy[1] > 0.25 >= log.accuracy[3]
    assert (result.stopped, result.trials) == ("event", 38)
    assert (recorded.bias("output") == sim.bias("output")).all()
    assert (recorded.bias("output", epoch=recorded.snapshots[0]) != sim.bias("output")).all()
    assert not bionet.Simulation.from_recording(recorded).settle({"input": X})["h1"].any()
    assert bionet.Simulation.from_recording(recorded, 5).settle({"input": X})["h1"].all()


def test_a_measure_triggers_once_and_a_new_task_outlasts_the_old_goal():
    switch = {"when": {"measure": "train_pattern_success", "above": 1}, "data": REVERSED}
    sim = network(events=[switch], **{"training.stop": "solved", "training.epochs": 500})
    result = sim.train(DATA)
    assert 0 < sim.events.epoch.item() < result.epochs
    assert result.solved and sim.test(REVERSED)["test"]["solved"]


def test_the_stopping_rule_waits_for_interventions_but_not_for_observations():
    settings = {"training.stop": "solved", "training.epochs": 500}
    usual = network(**settings).train(DATA).epochs
    watched = network(events=[{"at": {"epoch": 300}, "test": True}], **settings).train(DATA)
    assert (watched.epochs, watched.unfired_events) == (usual, [0])
    steady = [{"every": {"epochs": 1}, "set": {"learning.rate": 2}}]
    assert network(events=steady, **settings).train(DATA).epochs == usual < 200
    late = [{"at": {"epoch": 300}, "restore": "h1"}]
    assert network(events=late, **settings).train(DATA).epochs == 301


def test_a_switch_of_task_lasts_and_its_answers_are_recorded_with_its_targets(tmp_path):
    fewer = {name: values[:3] for name, values in REVERSED.items()}
    whole, pieces = (network(events=[{"at": {"epoch": 2}, "data": fewer}]) for _ in range(2))
    whole.train(DATA, epochs=200, record=tmp_path / "run.h5")
    pieces.train(DATA, epochs=5)
    pieces.train(epochs=195)
    assert same_weights(whole, pieces)
    assert pieces.test()["train"]["patterns"] == 3
    answers = bionet.open_recording(tmp_path / "run.h5").answers()
    assert list(answers.answer.argmax("unit")) == list(answers.target_class) == [3, 2, 1]


def test_what_would_overwrite_a_trial_or_skip_an_event_is_refused():
    sim = network()
    sim.on("trial_ended", lambda _: sim.settle({"input": X}))
    with pytest.raises(bionet.BionetError, match="settle cannot run inside a trial"):
        sim.train(DATA)
    with pytest.raises(bionet.BionetError, match="not of `learn`"):
        network(events=[{"at": {"trial": 2}, "stop": True}]).learn({"input": X, "output": X})


def test_lesioned_units_are_silent_do_not_learn_and_come_back(engine):
    sim = network(engine)
    before = sim.settle({"input": X})
    sim.do(lesion={"layer": "h1", "fraction": 0.5})
    gone = sim.settle({"input": X})["h1"] == 0
    assert gone.sum() == 3
    sim.do(restore="h1")
    assert (sim.settle({"input": X})["output"] == before["output"]).all()
    sim.do(lesion={"layer": "h1", "units": [0, 4]})
    changed, _ = changes(sim, lambda: sim.train(DATA, epochs=1))
    assert list(np.flatnonzero(~changed["input", "h1"].any(axis=0))) == [0, 4]
    assert list(np.flatnonzero(~changed["h1", "output"].any(axis=1))) == [0, 4]


def test_lesioned_connections_go_in_both_directions_and_come_back_as_they_were(engine):
    sim, cut = network(engine), network(engine)
    start = sim.weights("h1", "output")
    sim.do(lesion={"layer": "output", "sender": "h1", "connections": [[2, 1], [5, 0]]})
    assert sim.weights("output", "h1")[[1, 0], [2, 5]].tolist() == [0, 0]
    cut.set_weights("h1", "output", sim.weights("h1", "output"))
    assert (sim.settle({"input": X})["h1"] == cut.settle({"input": X})["h1"]).all()
    sim.train(DATA, epochs=1)
    sim.do(restore={"layer": "output", "sender": "h1"})
    assert np.argwhere(sim.weights("h1", "output") == start).tolist() == [[2, 1], [5, 0]]


def test_a_frozen_projection_stops_learning():
    sim = network(events=[{"at": {"epoch": 1}, "freeze": ["input", "h1"]}])
    sim.train(DATA, epochs=1)
    changed, _ = changes(sim, lambda: sim.train(DATA, epochs=1))
    assert not changed["input", "h1"].any() and changed["h1", "output"].all()


def at(time, **action):
    return {"at": {"phase": "minus", "time": time}, **action}


def test_events_within_a_phase_match_euler_steps_by_hand_and_end_with_it(engine):
    events = [
        at(10, clamp={"layer": "input", "value": [0, 1, 0, 1]}),
        at(20, input={"layer": "h1", "units": [1], "value": 3}),
        at(25, set={"edges.h1.output.gain": 2}),
        at(30, release="input"),
        at(200, clamp={"layer": "output", "value": 1, "strength": 0.5}),
    ]
    sim = network(engine, events)
    up, top = sim.weights("input", "h1"), sim.weights("h1", "output")
    for _ in range(2):
        state, hidden, output = sim.settle({"input": X}, trace=True), np.zeros(6), np.zeros(4)
        for time in range(state.steps):
            x = X if time < 10 else [0, 1, 0, 1] if time < 30 else np.zeros(4)
            drive = logistic(x @ up + 0.2 * top @ output + np.eye(6)[1] * 3 * (time >= 20))
            answer = logistic(hidden @ top * (2 if time >= 25 else 1))
            answer += 0.5 * (1 - answer) * (time >= 200)
            hidden, output = hidden + 0.2 * (drive - hidden), output + 0.2 * (answer - output)
            assert state.trace["output"][time] == pytest.approx(output, abs=1e-12)
        assert state.settled and state.settling_time > 230
    assert list(sim.events.time) == [10, 20, 25, 30, 200] * 2


def test_callbacks_schedule_more_events(engine):
    sim = network(engine)
    sim.on("epoch_ended", lambda e: e.epoch == 2 and sim.schedule(at={"epoch": 3}, lesion="h1"))
    sim.on("trial_ended", lambda e: e.epoch == 5 and sim.schedule(at={"trial": 17}, stop=True))
    assert sim.train(DATA).trials == 17
    assert list(sim.events.action) == ["lesion", "stop"]

    sim = network(engine)
    sim.on(
        "step_ended",
        lambda e: e.step == 5 and sim.schedule(**at(e.time + 3, lesion="output")),
        intervenes=True,
    )
    trace = sim.settle({"input": X}, trace=True).trace["output"]
    assert trace[7].all() and not trace[8:].any()


def test_a_run_with_events_resumes_to_the_same_weights(tmp_path):
    events = [
        {"at": {"epoch": 2}, "data": REVERSED},
        {"at": {"trial": 10}, "lesion": {"layer": "h1", "fraction": 0.3}},
        {"at": {"epoch": 3}, "set": {"learning.rate": 1}},
        {"every": {"trials": 7}, "test": True},
    ]
    whole = network(events=events)
    whole.train(DATA)
    network(events=events).train(DATA, epochs=4, record=tmp_path / "run.h5")
    bionet.resume(tmp_path / "run.h5", DATA, epochs=10)
    assert same_weights(bionet.Simulation.from_recording(tmp_path / "run.h5"), whole)
    pd.testing.assert_frame_equal(bionet.open_recording(tmp_path / "run.h5").events, whole.events)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"at": {"epoch": 11}, "stop": True}, "can never fire: it waits for epoch 11"),
        ({"every": {"trials": 41}, "stop": True}, "can never fire: it waits for trial 41"),
        ({"when": {"measure": "test_accuracy", "above": 1}, "stop": True}, "nothing measures"),
        ({"when": {"measure": "train_accuracy", "above": 90}, "stop": True}, "from 0 to 1"),
        (at(1e4, lesion="h1"), "can never fire: the minus phase lasts at most"),
        (at(2.5, lesion="h1"), "not a whole number of steps"),
        (at(2, stop=True), "within a phase, an event can only"),
        ({"at": {"epoch": 1}, "lesion": "h2"}, "no layer 'h2'"),
        ({"at": {"epoch": 1}, "lesion": {"layer": "h1", "units": [6]}}, "units 0 to 5"),
        ({"at": {"epoch": 1}, "clamp": {"layer": "h1", "value": 2}}, r"within \[0, 1\]"),
        ({"at": {"epoch": 1}, "set": {"nodes.h1.shape": 9}}, "cannot change the layers"),
        ({"at": {"epoch": 1}, "set": {"training.epochs": 9}}, "cannot change in the course"),
        ({"at": {"epoch": 1}, "set": {"edge_defaults.init.sigma": 9}}, "how a network starts"),
        ({"at": {"epoch": 1}, "set": {"edges.h1.output.feedback_gain": 0}}, "no error signal"),
        ({"at": {"epoch": 1}, "freeze": ["output", "h1"]}, "feedback of the edge h1 -> output"),
        ({"at": {"epoch": 1}, "noise": {"layer": "input", "sigma": 1}}, "input layer is clamped"),
        ({"at": {"epoch": 1}, "stop": True, "snapshot": True}, "needs one action"),
    ],
)
def test_bad_events_are_refused_before_training(event, message):
    with pytest.raises(bionet.TopologyError, match=f"events.0.*{message}"):
        network(events=[event]).train(DATA)


def test_soft_and_partial_clamps_reach_their_fixed_points(engine):
    sim = network(engine, **{"settling.tolerance": 1e-12})
    up, top = sim.weights("input", "h1"), sim.weights("h1", "output")
    state = sim.settle({"input": X, "output": [1, np.nan, np.nan, 0]}, strength={"output": 0.3})
    own = logistic(state["h1"] @ top)
    assert state["output"] == pytest.approx(own + 0.3 * (np.eye(4)[0] - own) * [1, 0, 0, 1])
    assert state["h1"] == pytest.approx(logistic(X @ up + 0.2 * top @ state["output"]))
    hard = sim.settle({"input": X, "output": [1, np.nan, np.nan, 0]})["output"]
    assert hard[[0, 3]].tolist() == [1, 0] and 0 < hard[1] < 1


def test_running_backward_through_untrained_feedback_says_so():
    graph = bionet.read_topology("encoder-bal")
    assert not bionet.Simulation(graph, 1, "compiled").settle({"output": X}).notes
    sim = bionet.Simulation(
        with_settings(graph, {"edge_defaults.feedback": "fixed"}), 1, "compiled"
    )
    with pytest.warns(bionet.UntrainedFeedbackWarning, match="which was never trained"):
        assert "output -> hidden" in " ".join(sim.settle({"output": X}).notes)


def test_k_can_be_set_within_a_phase():
    inhibition = {"kind": "kwta", "k": 1}
    nodes = {
        "input": {"shape": 6, "role": "input", "unit": "point_neuron"},
        "output": {"shape": 12, "role": "output", "unit": "point_neuron", "inhibition": inhibition},
    }
    event = {"at": {"phase": "minus", "time": 30}, "set": {"nodes.output.inhibition.k": 5}}
    graph = graph_of(nodes, [("input", "output", {})], events=[event], settling={"steps": 90})
    sim, voltages = bionet.Simulation(graph, 1, "compiled"), []
    sim.on("step_ended", lambda event: voltages.append(event.variable("output", "V")))
    sim.settle({"input": [1, 0, 1, 0, 1, 1]})
    assert [(voltages[step] > 0.25).sum() for step in (29, 89)] == [1, 5]


def test_recorded_energies_leave_out_lesioned_connections():
    sim, seen = network(**{"record.features": ["energy", "free_energy"]}), []
    sim.do(lesion={"layer": "output", "sender": "h1", "fraction": 0.5})
    sim.on("epoch_ended", lambda event: seen.append(event.measures))
    sim.train(DATA, epochs=1)
    states = [sim.settle({"input": x}) for x in DATA["input"]]
    for name in ("energy", "free_energy"):
        assert seen[-1][name] == pytest.approx(np.mean([getattr(sim, name)(x) for x in states]))
