"""Every rule and protocol, against hand calculations and finite differences."""

import itertools

import numpy as np
import pytest
from networks import chain, changes, logistic

import bionet

X, T = np.array([1.0, 0.0, 0.5]), np.array([0.0, 1.0])
PATTERN = {"input": X, "output": T}
outer = np.outer

BY_HAND = {
    "generec": lambda xm, xp, ym, yp, w: outer(xm, yp - ym),
    "midpoint": lambda xm, xp, ym, yp, w: 0.5 * outer(xm + xp, yp - ym),
    "symmetric": lambda xm, xp, ym, yp, w: outer(xm, yp) + outer(xp, ym) - 2 * outer(xm, ym),
    "chl": lambda xm, xp, ym, yp, w: outer(xp, yp) - outer(xm, ym),
    "cpca": lambda xm, xp, ym, yp, w: yp * (xp[:, None] - w),
    "perceptron": lambda xm, xp, ym, yp, w: outer(xm, (yp - ym) * ym * (1 - ym)),
}


def simulation(graph, engine):
    graph.graph.setdefault("node_defaults", {"bias": {"init": {"sigma": 1}}})
    return bionet.Simulation(graph, seed=2, engine=engine)


def test_each_rule_and_the_hebbian_mix_match_a_hand_calculation(engine):
    graph = chain(3, 3, 3, 3, 3, 3, 3, 2, edge={"feedback": "free"}, learning={"rate": 0.3})
    for (_, _, edge), rule in zip(graph.edges(data=True), [*BY_HAND, "chl"], strict=True):
        edge["rule"] = rule
    graph.edges["h6", "output"]["hebb"] = 0.25
    sim = simulation(graph, engine)
    start = {(a, b): sim.weights(a, b) for ends in graph.edges for a, b in (ends, ends[::-1])}
    changed, phases = changes(sim, lambda: sim.learn(PATTERN))
    minus, plus = phases["minus"], phases["plus"]
    for (a, b), w in start.items():
        edge = graph.edges[(a, b) if (a, b) in graph.edges else (b, a)]
        values, hebb = (minus[a], plus[a], minus[b], plus[b], w), edge.get("hebb", 0)
        expected = hebb * BY_HAND["cpca"](*values) + (1 - hebb) * BY_HAND[edge["rule"]](*values)
        assert changed[a, b] == pytest.approx(0.3 * expected, abs=1e-15), (a, b)
        assert b == "input" or np.abs(expected).max() > 1e-9
    assert changed["output", "forward"] == pytest.approx(0.3 * (T - minus["output"]), abs=1e-15)
    assert not changed["h5", "forward"].any()


def test_tied_feedback_takes_the_forward_update_alone_and_fixed_feedback_none(engine):
    graph = chain(3, 4, 3, 2, edge={"feedback": "tied"}, first={}, learning={"rate": 0.5})
    graph.edges["h1", "h2"]["feedback"] = "fixed"
    graph.nodes["h2"]["rate"] = 2
    sim = simulation(graph, engine)
    changed, phases = changes(sim, lambda: sim.learn(PATTERN))
    minus, plus = phases["minus"], phases["plus"]
    assert changed["h2", "output"] == pytest.approx(0.5 * outer(minus["h2"], T - minus["output"]))
    assert changed["h1", "h2"] == pytest.approx(2 * outer(minus["h1"], plus["h2"] - minus["h2"]))
    assert (sim.weights("output", "h2") == sim.weights("h2", "output").T).all()
    assert not changed["h2", "h1"].any()


def two_way(protocol, feedback, engine):
    graph = chain(3, 4, 2, edge={"feedback": feedback}, learning={"protocol": protocol})
    graph.graph["settling"] = {"method": "iterate", "tolerance": 1e-13}
    for name, rate in {"input": 0.2, "h1": 0.5, "output": 3}.items():
        graph.nodes[name]["rate"] = rate
    sim = simulation(graph, engine)
    ends = [("input", "h1"), ("h1", "output"), ("output", "h1"), ("h1", "input")]
    biases = [("h1", "forward"), ("output", "forward"), ("h1", "feedback"), ("input", "feedback")]
    return sim, [sim.weights(*each) for each in ends], [sim.bias(*each) for each in biases]


@pytest.mark.parametrize("feedback", ["free", "tied"])
def test_bal_with_a_rate_for_each_layer(engine, feedback):
    sim, (ih, ho, oh, hi), (bh, bo, bhb, bi) = two_way("bal", feedback, engine)
    hf = logistic(X @ ih + bh)
    yf = logistic(hf @ ho + bo)
    hb = logistic(T @ oh + bhb)
    xb = logistic(hb @ hi + bi)
    changed, phases = changes(sim, lambda: sim.learn(PATTERN))
    expected = {
        ("input", "h1"): 0.5 * outer(X, hb - hf),
        ("h1", "output"): 3 * outer(hf, T - yf),
        ("output", "h1"): 0.5 * outer(T, hf - hb),
        ("h1", "input"): 0.2 * outer(hb, X - xb),
    }
    for (a, b), change in expected.items():
        both = change + expected[b, a].T if feedback == "tied" else change
        assert changed[a, b] == pytest.approx(both, abs=1e-14)
    assert changed["h1", "feedback"] == pytest.approx(0.5 * (hf - hb))
    assert changed["input", "feedback"] == pytest.approx(0.2 * (X - xb))
    assert phases["forward"].steps == phases["backward"].steps == 1


@pytest.mark.parametrize("protocol", ["bia", "bigenerec"])
def test_hidden_layers_hear_both_directions(engine, protocol):
    sim, (ih, ho, oh, hi), (bh, bo, bhb, bi) = two_way(protocol, "free", engine)
    y, x = np.zeros(2), np.zeros(3)
    for _ in range(200):
        hf = logistic(X @ ih + y @ oh + bh + bhb)
        hb = logistic(x @ ih + T @ oh + bh + bhb)
        y, x = logistic(hf @ ho + bo), logistic(hb @ hi + bi)
    both = logistic(X @ ih + T @ oh + bh + bhb)
    changed, _ = changes(sim, lambda: sim.learn(PATTERN))
    for_forward, for_feedback = (hb, hf) if protocol == "bia" else (both, both)
    assert changed["input", "h1"] == pytest.approx(0.5 * outer(X, for_forward - hf), abs=1e-11)
    assert changed["output", "h1"] == pytest.approx(0.5 * outer(T, for_feedback - hb), abs=1e-11)
    assert changed["h1", "input"] == pytest.approx(0.2 * outer(hb, X - x), abs=1e-11)


def test_recirculation(engine):
    graph = chain(3, 2, 1, edge={"feedback": "free"}, settling={"method": "iterate"})
    graph.remove_node("output")
    graph.graph["learning"] = {"protocol": "recirculation", "rate": 1, "params": {"alpha": 0.6}}
    sim = simulation(graph, engine)
    up, down = sim.weights("input", "h1"), sim.weights("h1", "input")
    first = logistic(X @ up + sim.bias("h1"))
    seen = 0.6 * X + 0.4 * logistic(first @ down + sim.bias("input", "feedback"))
    second = logistic(seen @ up + sim.bias("h1"))
    changed, _ = changes(sim, lambda: sim.learn({"input": X}))
    assert changed["h1", "input"] == pytest.approx(outer(first, X - seen))
    assert changed["input", "h1"] == pytest.approx(outer(seen, first - second))


LAYERS = ["input", "h1", "h2", "output"]
EDGES = list(itertools.pairwise(LAYERS))


def descent(sim, edge):
    """Minus the gradient of the feedforward network's cross-entropy, by central differences."""
    weights = {ends: sim.weights(*ends) for ends in EDGES}
    biases = {name: sim.bias(name) for name in LAYERS[1:]}

    def error(place, step):
        a = X
        for ends in EDGES:
            w = weights[ends].copy()
            w[place if ends == edge else 0] += step * (ends == edge)
            a = logistic(a @ w + biases[ends[1]])
        return -(T * np.log(a) + (1 - T) * np.log(1 - a)).sum()

    shape = weights[edge].shape
    return np.reshape([(error(p, -1e-5) - error(p, 1e-5)) / 2e-5 for p in np.ndindex(shape)], shape)


def relative_errors(sim):
    expected = {edge: descent(sim, edge) for edge in EDGES}
    changed, _ = changes(sim, lambda: sim.learn(PATTERN))
    return [np.linalg.norm(changed[e] - expected[e]) / np.linalg.norm(expected[e]) for e in EDGES]


def weak_feedback(gain, engine, **settling):
    edge = {"feedback": "tied", "feedback_gain": gain}
    learning = {"rate": 1, "compensate": True}
    return simulation(
        chain(3, 4, 3, 2, edge=edge, first={}, learning=learning, settling=settling), engine
    )


def test_with_weak_feedback_and_the_default_tolerance_the_update_is_the_gradient(engine):
    assert max(relative_errors(weak_feedback(0.05, engine))) < 0.05
    assert max(relative_errors(weak_feedback(0.001, engine))) < 0.002


def test_a_loose_tolerance_drowns_that_update_only_if_plus_starts_from_minus():
    from_minus = {"phases": {"plus": {"start": "minus"}}}
    assert max(relative_errors(weak_feedback(0.05, "compiled", tolerance=1e-3, **from_minus))) > 1
    assert max(relative_errors(weak_feedback(0.05, "compiled", **from_minus))) < 0.05
    assert max(relative_errors(weak_feedback(0.05, "compiled", tolerance=1e-3))) < 0.05


def test_backprop_is_the_gradient(engine):
    settings = {"learning": {"protocol": "backprop", "rate": 1}, "settling": {"method": "iterate"}}
    assert max(relative_errors(simulation(chain(3, 4, 3, 2, **settings), engine))) < 1e-7


def test_the_threshold_perceptron_learns_and_but_never_xor(engine):
    graph = chain(2, 1, settling={"method": "iterate"}, node_defaults={"unit": "threshold"})
    inputs = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert simulation(graph, engine).train({"input": inputs, "output": [[0], [0], [0], [1]]}).solved
    assert not simulation(graph, engine).train("xor", epochs=200).solved
