"""What a callback does in the middle of a trial takes effect or is refused, and loses nothing."""

import numpy as np
import pytest
from networks import all_weights, chain

import bionet

PATTERN = {"input": [0, 1, 0, 0], "output": [0, 1, 0, 0]}


def encoder(engine="compiled", **settings):
    graph = bionet.read_topology("encoder")
    return bionet.Simulation(
        bionet.with_settings(graph, {"training.stop": "never", **settings}), 1, engine
    )


def test_a_callback_that_intervenes_cannot_be_added_within_a_trial():
    sim, plain = encoder(), encoder()

    def add(event):
        with pytest.raises(bionet.BionetError, match="inside a trial"):
            sim.on("step_ended", print, intervenes=True)

    sim.on("trial_started", add)
    sim.train(epochs=2)
    plain.train(epochs=2)
    np.testing.assert_equal(all_weights(sim), all_weights(plain))


@pytest.mark.parametrize(
    "action", [{"lesion": "hidden"}, {"set": {"edges.input.hidden.gain": 3}}], ids=str
)
def test_an_event_within_a_phase_is_undone_if_a_callback_raises(engine, action):
    errors = [KeyboardInterrupt]
    sim, plain = (encoder(engine, events=[{"at": {"time": 3}, **action}]) for _ in range(2))

    def fail_once(event):
        if event.step == 4 and errors:
            raise errors.pop()

    sim.on("step_ended", fail_once)
    with pytest.raises(KeyboardInterrupt):
        sim.predict()
    for each in (sim, plain):
        each.do(lesion={"layer": "output", "units": [0]})
    for _ in range(2):
        ours, theirs = (x.settle({"input": [0, 1, 0, 0]}, trace=True) for x in (sim, plain))
        np.testing.assert_equal(dict(ours.trace), dict(theirs.trace))


@pytest.mark.parametrize("unit", ["logistic", "point_neuron"])
@pytest.mark.parametrize("moment", ["trial_started", "phase_settled"])
def test_weights_that_are_set_within_a_trial_count_from_its_next_phase(engine, unit, moment):
    graph = chain(4, 2, 4, edge={"feedback": "tied"}, node_defaults={"unit": unit})
    sim, plain = (bionet.Simulation(graph, 1, engine) for _ in range(2))
    weights = np.arange(8).reshape(4, 2) / 90
    sim.on(moment, lambda _: sim.set_weights("input", "h1", weights))
    plain.set_weights("input", "h1", weights)
    ours, theirs = (each.learn(PATTERN)["plus"].variable("h1", "net") for each in (sim, plain))
    np.testing.assert_equal(ours, theirs)


def test_an_event_that_waits_for_an_epoch_fires_under_any_clamps():
    event = {"at": {"epoch": 2, "phase": "plus", "time": 0}, "lesion": "hidden"}
    sim, epochs = encoder(events=[event]), []
    assert sim.settle(PATTERN)["hidden"].all()
    sim.train(epochs=3)
    sim.on("phase_settled", lambda event: epochs.append(event.epoch))
    assert not sim.settle(PATTERN)["hidden"].any()
    assert epochs == [4]
