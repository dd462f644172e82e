"""Side by side, on several cores or one by one, trials give the same bits."""

import multiprocessing
import sys

import numpy as np
import pytest
from networks import all_weights, graph_of, logistic

import bionet
from bionet.data import Patterns
from bionet.engines.compiled import threads

NODES = {
    "input": {"shape": [12, 12], "role": "input"},
    "low": {"shape": [10, 18], "pools": [2, 2]},
    "high": {"shape": 50},
    "output": {"shape": 5, "role": "output"},
}
BACK = {"feedback": "tied", "feedback_gain": 0.3}
EDGES = [
    ("input", "low", {"connect": {"window": 8, "stride": 4}}),
    ("low", "high", BACK),
    ("high", "output", BACK),
]
SWEEPS = {"method": "iterate", "steps": 3, "phases": {"plus": {"start": "minus"}}}
GRAPHS = {
    "batches that settle": lambda: graph_of(
        NODES, EDGES, training={"batch": 45}, settling={"dt": 4, "tolerance": 1e-3}
    ),
    "batches of sweeps": lambda: graph_of(
        {**NODES, "low": {"shape": 170, "dropout": 0.2}},
        [("input", "low", {}), *EDGES[1:]],
        training={"batch": 70},
        settling=SWEEPS,
        learning={"momentum": 0.5},
        precision="float32",
    ),
    "backprop": lambda: graph_of(
        NODES,
        [EDGES[0], ("low", "high", {}), ("high", "output", {})],
        training={"batch": 7},
        learning={"protocol": "backprop"},
        settling={"method": "iterate"},
    ),
    "the two phases of letters": lambda: bionet.read_topology("letters"),
}


def patterns_for(sim, count=101):
    rng = np.random.default_rng(0)
    inputs, outputs = (sim.plan.layer(name).size for name in ("input", "output"))
    ink = rng.random((count, inputs)) * (rng.random((count, inputs)) < 0.2)
    return Patterns(
        {"input": ink, "output": np.eye(outputs)[rng.integers(outputs, size=count)]}, ""
    )


@pytest.mark.parametrize("name", GRAPHS)
def test_trials_side_by_side_and_on_several_cores_equal_trials_one_by_one(name, monkeypatch):
    monkeypatch.setattr(threads, "LEAST_BATCH_WORK", 0)
    found = []
    for cores, listens in ((1, True), (1, False), (3, False)):
        sim = bionet.Simulation(GRAPHS[name](), 1, "compiled")
        sim.engine.cores, patterns = cores, patterns_for(sim)
        if listens:
            sim.on("trial_ended", lambda event: None)
        assert sim.engine.program.held_trials > 1
        start, result = all_weights(sim), sim.train(dict(patterns.arrays), epochs=2)
        last = [sim.engine.activity(layer.name) for layer in sim.plan.layers]
        trials = sim.engine.probe(patterns)
        phases = [x for phase in trials.activity.values() for x in phase.values()]
        scores = np.array([result.splits["train"]["sse"], result.unsettled])
        found.append([*all_weights(sim).values(), *last, *phases, *trials.steps.values(), scores])
        assert all((all_weights(sim)[key] != start[key]).any() for key in start)
    for others in found[1:]:
        for ours, theirs in zip(found[0], others, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_sweeps_that_go_on_from_an_earlier_phase_match_numpy():
    nodes = {**NODES, "low": {"shape": 170}}
    sim = bionet.Simulation(
        graph_of(nodes, [("input", "low", {}), *EDGES[1:]], settling=SWEEPS), 1, "compiled"
    )
    w = all_weights(sim)
    x, target = (table[0] for table in patterns_for(sim).arrays.values())
    phases = sim.learn({"input": x, "output": target})
    low = phases["minus"]["low"]
    for _ in range(3):
        high = logistic(low @ w["low", "high"] + 0.3 * target @ w["output", "high"])
        low = logistic(x @ w["input", "low"] + 0.3 * high @ w["high", "low"])
    assert phases["plus"]["high"] == pytest.approx(high, abs=1e-12)
    change = np.outer(phases["minus"]["low"], high - phases["minus"]["high"])
    assert sim.weights("low", "high") == pytest.approx(w["low", "high"] + 0.1 * change, abs=1e-12)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers by default")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_trains_on_with_threads_of_its_own(monkeypatch):
    monkeypatch.setattr(threads, "LEAST_BATCH_WORK", 0)
    sim = bionet.Simulation(GRAPHS["batches that settle"](), 1, "compiled")
    sim.engine.cores, data = 2, dict(patterns_for(sim).arrays)
    sim.train(data, epochs=1)
    child = multiprocessing.get_context("fork").Process(target=lambda: sim.train(data, epochs=1))
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
