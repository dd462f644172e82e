"""Adam and the schedules, against calculations by hand."""

import json

import numpy as np
import pytest
from networks import all_weights, chain, changes, logistic

import bionet
from bionet.analysis.reports.setup import network_blocks
from bionet.cli import main

RANDOM = np.random.default_rng(1)
DATA = {"input": RANDOM.random((4, 5)), "output": RANDOM.random((4, 3))}
TRIALS = [dict(zip(DATA, row, strict=True)) for row in zip(*DATA.values(), strict=True)]
IN_ORDER = {"shuffle": False, "stop": "never"}


class Adam:
    """Kingma and Ba 2015, algorithm 1, for an ascent."""

    def __init__(self, beta1=0.9, beta2=0.999, epsilon=1e-8):
        self.constants, self.m, self.v, self.t = (beta1, beta2, epsilon), 0, 0, 0

    def __call__(self, g):
        beta1, beta2, epsilon = self.constants
        self.t += 1
        self.m, self.v = beta1 * self.m + (1 - beta1) * g, beta2 * self.v + (1 - beta2) * g**2
        return self.m / (1 - beta1**self.t) / (np.sqrt(self.v / (1 - beta2**self.t)) + epsilon)


def one_layer(engine, batch=1, **learning):
    training = {**IN_ORDER, "batch": batch}
    graph = chain(5, 3, learning=learning, training=training, settling={"method": "iterate"})
    return bionet.Simulation(graph, 1, engine)


def descents(w, bias, rows):
    x, t = DATA["input"][rows], DATA["output"][rows]
    error = t - logistic(x @ w + bias)
    return x.T @ error / len(x), error.mean(axis=0)


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("constants", [{}, {"beta1": 0.5, "beta2": 0.7, "epsilon": 0.01}])
def test_adam_moves_weights_and_biases_and_decay_stays_apart(engine, batch, constants):
    sim = one_layer(engine, batch, optimiser={"kind": "adam", **constants}, decay=0.01)
    w, bias, adams = sim.weights("input", "output"), np.zeros(3), [Adam(**constants) for _ in "wb"]
    for first in [*range(0, 4, batch)] * 3:
        steps = descents(w, bias, slice(first, first + batch))
        w, bias = 0.99 * w + 0.001 * adams[0](steps[0]), bias + 0.001 * adams[1](steps[1])
    sim.train(DATA, epochs=3)
    assert sim.weights("input", "output") == pytest.approx(w, abs=1e-13)
    assert sim.bias("output") == pytest.approx(bias, abs=1e-13)


def test_adam_keeps_its_moments_when_an_event_sets_the_rate(engine):
    sim = one_layer(engine, "all", optimiser="adam", rate=0.05)
    sim.schedule(at={"epoch": 2}, set={"learning.rate": 0.2})
    w, bias, adams = sim.weights("input", "output"), np.zeros(3), (Adam(), Adam())
    for rate in (0.05, 0.05, 0.2, 0.2):
        steps = descents(w, bias, slice(4))
        w, bias = w + rate * adams[0](steps[0]), bias + rate * adams[1](steps[1])
    sim.train(DATA, epochs=4)
    assert sim.weights("input", "output") == pytest.approx(w, abs=1e-13)


def deep(protocol="two_phase", first=None, **learning):
    edge, learning = {"feedback": "tied", "feedback_gain": 0.2}, {"optimiser": "adam", **learning}
    learning |= {"protocol": protocol, "rate": 0.01}
    return chain(5, 4, 3, edge=edge, first=first, learning=learning, training=IN_ORDER)


def test_a_tied_pair_has_one_adam_for_the_sum_of_its_changes(engine):
    sim, adam = bionet.Simulation(deep("bal"), 1, engine), Adam()
    for trial in TRIALS:
        changed, phases = changes(sim, lambda trial=trial: sim.learn(trial))
        up, down = phases["forward"], phases["backward"]
        total = np.outer(up["h1"], down["output"] - up["output"])
        total += np.outer(up["h1"] - down["h1"], down["output"])
        assert changed["h1", "output"] == pytest.approx(0.01 * adam(total), abs=1e-13)
        assert (sim.weights("h1", "output") == sim.weights("output", "h1").T).all()


def test_compensation_scales_the_change_and_not_adams_step(engine):
    graph = deep(first={}, compensate=True, optimiser={"kind": "adam", "epsilon": 0.01})
    sim, adam = bionet.Simulation(graph, 1, engine), Adam(epsilon=0.01)
    for trial in TRIALS:
        changed, phases = changes(sim, lambda trial=trial: sim.learn(trial))
        change = np.outer(trial["input"], phases["plus"]["h1"] - phases["minus"]["h1"]) / 0.2
        assert changed["input", "h1"] == pytest.approx(0.01 * adam(change), abs=1e-13)
    assert sim.plan.rate_of(sim.plan.projection("input", "h1").learning) == pytest.approx(0.01)


@pytest.mark.parametrize("learning", [{}, {"optimiser": "sgd", "momentum": 0.9, "decay": 0.01}])
def test_what_is_frozen_or_lesioned_stays_where_it_is(engine, learning):
    sim = bionet.Simulation(deep(first={}, **learning), 1, engine)
    sim.train(DATA, epochs=2)
    cut, unit = {"sender": "h1", "layer": "output", "connections": [[0, 1]]}, {"layer": "h1"}

    def train_damaged():
        for action in ("lesion", "restore"):
            sim.do(**{action: cut})
            sim.do(**{action: {**unit, "units": [2]}})
            if action == "lesion":
                sim.train(DATA, epochs=2)

    changed, _ = changes(sim, train_damaged)
    still = np.zeros((4, 3), bool)
    still[0, 1] = still[2] = True
    assert ((changed["h1", "output"] == 0) == still).all()
    assert (changed["h1", "output"] == changed["output", "h1"].T).all()
    assert ((changed["input", "h1"] == 0) == (np.arange(4) == 2)).all()
    assert ((changed["h1", "forward"] == 0) == (np.arange(4) == 2)).all()
    sim.do(freeze=["input", "h1"])
    changed, _ = changes(sim, lambda: sim.train(DATA, epochs=2))
    assert not changed["input", "h1"].any() and changed["h1", "output"].all()


def test_a_rate_of_zero_stops_adam_at_once():
    sim = one_layer("compiled", optimiser="adam")
    sim.train(DATA, epochs=2)
    sim.do(set={"learning.rate": 0})
    changed, _ = changes(sim, lambda: sim.train(DATA, epochs=2))
    assert not any(each.any() for each in changed.values())


def with_state():
    graph = deep(first={"rule": "bcm"})
    graph.graph["learning"]["schedule"] = {"epochs": [0, 6], "factors": [1, 0], "shape": "cosine"}
    graph.graph["training"] = {"stop": "never", "epochs": 6, "batch": 3}
    return graph


def test_a_resumed_run_goes_on_with_the_moments_and_thresholds(engine, tmp_path):
    whole = bionet.Simulation(with_state(), 1, engine)
    whole.train(DATA)
    bionet.Simulation(with_state(), 1, engine).train(DATA, epochs=2, record=tmp_path / "run.h5")
    bionet.resume(tmp_path / "run.h5", DATA, epochs=6)
    resumed = all_weights(bionet.Simulation.from_recording(tmp_path / "run.h5"))
    assert all((resumed[key] == values).all() for key, values in all_weights(whole).items())


def test_each_network_in_a_lane_starts_with_fresh_moments_and_thresholds():
    swept = bionet.sweep(with_state(), 150, data=DATA, seed=1, cores=1)
    for replicate in (0, 149):
        alone = bionet.Simulation(with_state(), 1, "compiled", replicate).train(DATA)
        assert swept.column("train_rmse")[replicate] == pytest.approx(alone["train"]["rmse"], 1e-12)


@pytest.mark.parametrize("optimiser", ["sgd", "adam"])
def test_a_cosine_schedule_falls_from_one_factor_to_the_next(engine, optimiser):
    schedule = {"epochs": [1, 5], "factors": [1, 0.2], "shape": "cosine"}
    sim = one_layer(engine, "all", optimiser=optimiser, rate=0.1, schedule=schedule)
    w, bias = sim.weights("input", "output"), np.zeros(3)
    steps = (Adam(), Adam()) if optimiser == "adam" else (np.asarray, np.asarray)
    for done in range(7):
        factor = 0.2 + 0.8 * (1 + np.cos(np.pi * np.clip((done - 1) / 4, 0, 1))) / 2
        found = descents(w, bias, slice(4))
        w, bias = w + 0.1 * factor * steps[0](found[0]), bias + 0.1 * factor * steps[1](found[1])
    sim.train(DATA, epochs=7)
    assert sim.weights("input", "output") == pytest.approx(w, abs=1e-13)


@pytest.mark.parametrize(
    ("optimiser", "message"),
    [
        ({"kind": "adam", "beta1": 1}, "beta1: it must be less than 1"),
        ({"kind": "adam", "beta": 0.5}, "beta: unknown key. Did you mean 'beta"),
        ({"beta1": 0.5}, "beta1: unknown parameter"),
    ],
)
def test_a_faulty_optimiser_is_refused(optimiser, message):
    with pytest.raises(bionet.TopologyError, match=f"learning.optimiser.{message}"):
        one_layer("compiled", optimiser=optimiser)


def test_check_and_reports_give_adams_step_and_the_rules_name(tmp_path, capsys):
    graph = deep(first={}, compensate=True, rule={"kind": "chl"})
    bionet.write_topology(graph, tmp_path / "net.yaml")
    with pytest.raises(SystemExit):
        main(["check", str(tmp_path / "net.yaml"), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert found["optimiser"] == "adam" and found["projections"][0]["rule"] == "chl"
    assert found["projections"][0]["rate"] == pytest.approx(0.01)
    table = network_blocks(graph, bionet.plan.build_plan(graph))[1]
    assert "optimiser adam" in table.title and table.rows[0][2:4] == ["chl", "0.01"]


def test_tuning_searches_around_adams_usual_rate():
    pytest.importorskip("optuna")
    graph = chain(5, 3, learning={"optimiser": "adam"}, training={"epochs": 2})
    found = bionet.tune(graph, tries=12, replicates=1, confirm=2, data=DATA, seed=1, cores=1)
    rates = found.tried["learning.rate"]
    assert 1e-5 <= rates.min() < 1e-3 and rates.max() <= 1


def test_no_momentum_is_left_once_an_event_has_removed_it(engine):
    graph = deep(first={}, optimiser="sgd", momentum=0.9, decay=0.01)
    sim = bionet.Simulation(graph, 1, engine)
    sim.train(DATA, epochs=2)
    sim.do(set={"learning.momentum": 0, "learning.rate": 0})
    changed, _ = changes(sim, lambda: sim.train(DATA, epochs=1))
    assert not any(each.any() for each in changed.values())
