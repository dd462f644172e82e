"""Rules that keep variables, or read those of units, against calculations by hand."""

import numpy as np
import pytest
from networks import chain, graph_of, logistic

import bionet
from bionet.plan import build_plan

RANDOM = np.random.default_rng(0)
TRIALS = [{"input": RANDOM.random(5), "output": RANDOM.random(3)} for _ in range(4)]
EXACT = {"method": "iterate"}

EVERY_SCOPE = bionet.Rule(
    "trace * (post_plus - theta) - keep * w / length + level * usage",
    bias="-theta * level",
    params={"keep": 0.25},
    variables={
        "theta": {"per": "receiver", "start": 0.1, "update": "theta + (post_plus**2 - theta) / 5"},
        "usage": {"per": "sender", "update": "keep * usage + max(abs(w) * post_minus)"},
        "trace": {"per": "synapse", "start": 1, "update": "keep * trace + pre_plus * theta"},
        "length": {"per": "receiver", "update": "sqrt(sum(w**2))"},
        "level": {"per": "projection", "update": "mean(pre_plus) - mean(trace)"},
    },
)


def test_variables_of_every_scope_are_updated_in_order_before_the_change(engine):
    sim = bionet.Simulation(chain(5, 3, edge={"rule": EVERY_SCOPE}, settling=EXACT), 1, engine)
    w, bias = sim.weights("input", "output"), np.zeros(3)
    theta, usage, trace = np.full(3, 0.1), np.zeros(5), np.ones((5, 3))
    for trial in TRIALS:
        x, t = trial.values()
        theta = theta + (t**2 - theta) / 5
        usage = 0.25 * usage + (np.abs(w) * logistic(x @ w + bias)).max(axis=1)
        trace = 0.25 * trace + np.outer(x, theta)
        length, level = np.linalg.norm(w, axis=0), x.mean() - trace.mean()
        w = w + 0.1 * (trace * (t - theta) - 0.25 * w / length + level * usage[:, None])
        bias = bias - 0.1 * theta * level
        sim.learn(trial)
    assert sim.weights("input", "output") == pytest.approx(w, abs=1e-12)
    assert sim.bias("output") == pytest.approx(bias, abs=1e-12)


def test_a_batch_updates_the_variables_in_each_trial_and_a_test_never_does(engine):
    variables = {"trace": {"per": "synapse", "update": "trace / 2 + pre_plus * post_plus"}}
    training = {"batch": "all", "shuffle": False, "stop": "never"}
    graph = chain(5, 3, edge={"rule": bionet.Rule("trace", variables=variables)}, training=training)
    sim = bionet.Simulation(graph, 1, engine)
    w, trace = sim.weights("input", "output"), 0
    for trial in TRIALS * 3:
        trace = trace / 2 + np.outer(*trial.values())
        w = w + 0.1 * trace / len(TRIALS)
    sim.train({name: [trial[name] for trial in TRIALS] for name in TRIALS[0]}, epochs=3)
    assert sim.weights("input", "output") == pytest.approx(w, abs=1e-12)


def test_a_tied_pair_stays_tied_under_a_rule_with_variables():
    graph = chain(5, 4, 3, edge={"feedback": "tied", "rule": EVERY_SCOPE}, first={})
    sim = bionet.Simulation(graph, 1, "compiled")
    before = sim.weights("h1", "output")
    for trial in TRIALS:
        sim.learn(trial)
    assert (sim.weights("h1", "output") != before).all()
    assert pytest.approx(sim.weights("h1", "output"), abs=1e-14) == sim.weights("output", "h1").T


def test_a_rule_reads_the_variables_of_units_even_where_they_are_clamped(engine):
    unit = bionet.Unit(
        "dv/dt = (net - v) / tau\nact = tanh(v)\nerror = act - net",
        params={"tau": 1},
        variables={"total": {"per": "layer", "update": "sum(error)"}},
    )
    graph = chain(5, 3, edge={"rule": {"change": "pre_plus * (post_error + post_total)"}})
    graph.nodes["output"]["unit"] = unit
    sim = bionet.Simulation(graph, 1, engine)
    w, (x, t) = sim.weights("input", "output"), TRIALS[0].values()
    sim.learn(TRIALS[0])
    error = t - x @ w
    assert sim.weights("input", "output") == pytest.approx(
        w + 0.1 * np.outer(x, error + sum(error))
    )


def test_a_variable_that_divides_by_activity_does_not_diverge_in_the_padding():
    variables = {"ratio": {"per": "receiver", "update": "post_minus / post_plus"}}
    graph = chain(5, 3, edge={"rule": bionet.Rule("ratio * pre_plus", variables=variables)})
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.train({name: [trial[name] for trial in TRIALS] for name in TRIALS[0]}, epochs=2)
    assert sim.epoch == 2


def test_another_rule_does_not_inherit_the_state_of_the_last():
    def counting(name):
        variables = {name: {"per": "receiver", "update": f"{name} + post_plus"}}
        return bionet.Rule(name, variables=variables)

    sim = bionet.Simulation(chain(5, 3, learning={"rule": counting("first")}), 1, "compiled")
    w, trial = sim.weights("input", "output"), TRIALS[0]
    sim.learn(trial)
    sim.do(set={"learning.rate": 1})
    sim.learn(trial)
    sim.do(set={"learning.rule": counting("second")})
    sim.learn(trial)
    assert sim.weights("input", "output") == pytest.approx(w + (0.1 + 2 + 1) * trial["output"])


def test_bcm_matches_a_hand_calculation(engine):
    graph = chain(5, 3, learning={"rule": "bcm"}, settling=EXACT)
    sim = bionet.Simulation(bionet.with_settings(graph, {"learning.rule.trials": 4}), 1, engine)
    w, theta = sim.weights("input", "output"), 0.1
    for trial in TRIALS:
        x, y = trial.values()
        theta = theta + (y**2 - theta) / 4
        w = w + 0.01 * np.outer(x, y * (y - theta))
        sim.learn(trial)
    assert sim.weights("input", "output") == pytest.approx(w, abs=1e-12)
    assert not sim.bias("output").any()


def test_bcm_makes_each_unit_answer_one_pattern():
    """Among K patterns, its stable states answer one with K and the others with 0."""
    graph = graph_of(
        {"input": {"shape": 4, "role": "input"}, "cells": {"shape": 12, "unit": "linear"}},
        [("input", "cells", {"init": {"low": 0.1, "high": 0.5}})],
        learning={"rule": "bcm"},
        settling=EXACT,
    )
    patterns = {"input": np.eye(4) * 0.8 + 0.1}
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.train(patterns, epochs=5000)
    answers = np.sort(sim.predict(patterns)["cells"], axis=0)
    assert answers[-1] == pytest.approx(4, rel=0.2) and np.abs(answers[:-1]).max() < 0.05


def test_the_gradient_angle_reads_phases_by_name_and_is_nan_for_a_rule_with_variables():
    data = {name: [trial[name] for trial in TRIALS] for name in TRIALS[0]}
    graph = chain(5, 4, 3, edge={"feedback": "tied"}, first={"rule": "bcm"})
    graph.graph["learning"] = {
        "protocol": bionet.Protocol(
            {"guess": {}, "told": {"clamp": ["input", "output"]}},
            {"minus": "guess", "plus": "told"},
        ),
        "rule": bionet.Rule("pre_guess * (post_told - post_guess)"),
    }
    angles = bionet.analysis.gradient_angles(bionet.Simulation(graph, 1, "compiled"), data)
    of_bcm, of_own = angles.iloc[0]
    assert np.isnan(of_bcm) and of_own < 20


def variable(per, update):
    return {"change": "x * post_plus", "variables": {"x": {"per": per, "update": update}}}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (variable("receiver", "pre_plus"), "variables.x.update: pre_plus has a value for each sen"),
        (variable("sender", "w"), "w has a value for each synapse.*Reduce it"),
        (variable("receiver", "mean(pre_plus)"), "over all the senders.*per projection"),
        (variable("synapse", "sum(w)"), "a reduction cannot stand here"),
        (variable("projection", "sum(w * mean(w))"), "a reduction cannot stand here"),
        (variable("projection", "sum(x)"), "differs by unit or by synapse"),
        (variable("projection", "sum(1) + 1"), "sum must read a variable"),
        (variable("projection", "kth(w, 1)"), "no function 'kth'"),
        (variable("receiver", "max(x, 0)"), r"write where\(a > b"),
        (variable("reciever", "x"), "variables.x.per: .*Did you mean 'receiver'"),
        (variable("receiver", "post_nett"), r"Did you mean 'post_net'\? \(on input -> output\)"),
        ({**variable("sender", "x"), "bias": "x"}, "bias: x has a value for each sender"),
        ({**variable("sender", "x"), "params": {"x": 1}}, "x has two meanings"),
        ({"change": "post_plus - mean(post_plus)"}, "change: a reduction cannot stand here"),
        ({"change": "w", "variables": {"a b": {}}}, "variables.a b: a formula cannot use this"),
        ({"kind": "bcm", "trials": 0.5}, "trials: it must be greater than or equal to 1"),
        ({"kind": "bcm", "trails": 5}, "Did you mean 'trials'"),
        ({"kind": "chl", "trials": 5}, "trials: unknown parameter"),
        ({"kind": "bcm", "params": {"trials": 5}}, "give its parameters as keys"),
        ({"change": "post_plus", "trials": 5}, "go under `params`"),
        ({"trials": 5}, "either a `kind` or your own `change`"),
    ],
)
def test_a_faulty_rule_is_refused_at_its_key(rule, message):
    with pytest.raises(bionet.TopologyError, match=f"edge input -> output: rule.*{message}"):
        build_plan(chain(5, 3, edge={"rule": rule}))


@pytest.mark.parametrize("rule", [variable("synapse", "x + 1"), variable("receiver", "sum(w)")])
def test_weights_that_are_one_have_no_values_of_their_own(rule):
    nodes = {"input": {"shape": 4, "role": "input"}, "cells": {"shape": 2, "pools": 2}}
    shared = {"connect": {"window": [1, 2], "shared": True}, "rule": rule}
    with pytest.raises(bionet.TopologyError, match="share their weights"):
        build_plan(graph_of(nodes, [("input", "cells", shared)]))
    within = ("cells", "cells", {"feedback": "tied", "rule": rule})
    with pytest.raises(bionet.TopologyError, match="tied weights within a layer"):
        build_plan(graph_of(nodes, [("input", "cells", {}), within]))
