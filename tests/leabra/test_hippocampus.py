"""The hippocampus's two rules, gains that change by phase, and an output that has a teacher."""

import numpy as np
import pytest
from leabra.cycles import Cycles
from networks import graph_of, logistic

from bionet import Simulation, TopologyError
from bionet.plan import initial_weights

PATTERN = {"cue": [1, 1, 0, 0], "answer": [0, 1, 0]}
WEIGHTS = np.array([[0.8, 0.6, 0.3], [0.7, 0.75, 0.4], [0.2, 0.5, 0.6], [0.4, 0.3, 0.7]])
RATE = 0.2


def close(ours, expected):
    np.testing.assert_allclose(ours, expected, atol=1e-9, rtol=0)


def linear(weights):
    return 1 / (1 + ((1 - weights) / weights) ** (1 / 6))


def bounded(change):
    return change * np.where(change > 0, 1 - linear(WEIGHTS), linear(WEIGHTS))


def after(change):
    w = linear(WEIGHTS) + RATE * change
    return 1 / (1 + ((1 - w) / w) ** 6)


def learner(rule, engine):
    """`cue -> answer` learns. The answer is different at the end of each phase."""
    nodes = {
        "cue": {"shape": 4, "role": "input", "params": {"expected_activity": 0.3}},
        "answer": {"shape": 3, "role": "output", "inhibition": {"kind": "fffb", "gain": 1.0}},
    }
    edge = {"weight": WEIGHTS.tolist(), "phases": {"encode": {"absolute_gain": 0.4}}}
    graph = graph_of(
        nodes,
        [("cue", "answer", edge)],
        node_defaults={"unit": "leabra"},
        learning={"protocol": "hippocampus", "rule": rule, "rate": RATE},
    )
    return Simulation(graph, seed=1, engine=engine)


def products(cycles):
    """Sender times receiver, after cycles 25, 75 and 100."""
    cue, answer = cycles["cue", "act"], cycles["answer", "act"]
    assert len(cue) == 100 and np.abs(answer[24] - answer[74]).max() > 0.05
    return (np.outer(cue[cycle - 1], answer[cycle - 1]) for cycle in (25, 75, 100))


def recent(activities):
    instant = short = medium = 0.15
    for act in activities:
        instant += (act - instant) / 2
        short += (instant - short) / 2
        medium += (short - medium) / 10
    return 0.9 * short + 0.1 * medium


def test_the_encoder_learns_from_the_first_quarter_and_by_bcm(engine):
    sim = learner({"kind": "hip_encoder", "error": 0.7, "hebbian": 0.3, "adaptive": 0}, engine)
    cycles = Cycles(sim, "act").learn(PATTERN)
    first, _, plus = products(cycles)
    together = np.outer(recent(cycles["cue", "act"]), recent(cycles["answer", "act"]))
    threshold = 0.4 + (2.5 * 0.15 - 0.4) / 10
    bcm = np.where(together > threshold / 10, together - threshold, -9 * together)
    bcm[together < 0.0001] = 0
    close(sim.weights("cue", "answer"), after(bounded(0.7 * (plus - first) + 0.3 * bcm)))


@pytest.mark.parametrize("early", [0, 1])
def test_contrastive_learning_is_mixed_with_cpca(engine, early):
    rule = {"kind": "hip_chl", "hebbian": 0.25, "correction_share": 0.6, "early": early}
    sim = learner(rule, engine)
    cycles = Cycles(sim, "act").learn(PATTERN)
    first, minus, plus = products(cycles)
    cue, answer, w = cycles["cue", "act"][-1, :, None], cycles["answer", "act"][-1], linear(WEIGHTS)
    ceiling = 0.5 / (0.5 + 0.6 * (0.3 - 0.5))
    cpca = answer * (cue * (ceiling - w) - (1 - cue) * w)
    error = bounded(plus - (first if early else minus))
    close(sim.weights("cue", "answer"), after(0.25 * cpca + 0.75 * error))


def test_contrastive_learning_waits_for_an_active_sender(engine):
    sim = learner({"kind": "hip_chl", "hebbian": 0.25}, engine)
    sim.learn({**PATTERN, "cue": [0, 0, 0, 0]})
    close(sim.weights("cue", "answer"), WEIGHTS)
    sim.learn({**PATTERN, "cue": [1, 0, 0, 0]})  # now the silent units' weights fall
    assert (sim.weights("cue", "answer")[1:, 1] < WEIGHTS[1:, 1] - 0.01).all()


@pytest.mark.parametrize(
    ("rule", "kind", "theirs"),
    [
        ({"kind": "hip_encoder"}, "EcCa1", {}),
        ({"kind": "hip_chl"}, "CHL", {}),
        (
            {"kind": "hip_chl", "hebbian": 0.5, "correction_share": 0.1, "early": 1},
            "CHL",
            {"CHL.Hebb": "0.5", "CHL.SAvgCor": "0.1", "CHL.MinusQ1": "true"},
        ),
    ],
)
def test_both_rules_learn_as_in_go(go, rule, kind, theirs):
    """The Go program cannot change a gain within a trial, so slow units part the quarters."""

    def network(rule):
        nodes = {
            "cue": {"shape": 4, "role": "input"},
            "hidden": {"shape": 3},
            "answer": {"shape": 3, "role": "output"},
        }
        edges = [
            ("cue", "hidden", {"weight": WEIGHTS.tolist()}),
            ("hidden", "answer", {"weight": WEIGHTS[:3].tolist(), "feedback": "free"}),
        ]
        unit = {"unit": "leabra", "params": {"tau": 15, "expected_activity": 0.3}}
        learning = {"protocol": "hippocampus", "rule": rule, "rate": 0.1}
        graph = graph_of(nodes, edges, node_defaults=unit, learning=learning)
        return Simulation(graph, seed=1, engine="compiled")

    class Hippocampal(go):
        def _path(self, p):
            return {**super()._path(p), "Type": kind}

    sim = network({**rule, "balance": 1})
    plan = network({"kind": "xcal", "normalise": 0, "momentum": 0, "balance": 1}).plan
    start = {key: values[0] for key, values in initial_weights(plan, 0).items()}
    with Hippocampal(plan, start) as other:
        values = {f"Path.{name}": value for name, value in theirs.items()}
        other.ask("params", Params=[{"Sel": "Path", "Values": values}])
        for pattern in [PATTERN, {"cue": [0, 0, 1, 1], "answer": [1, 0, 0]}] * 7:
            sim.learn(pattern)
            other.trial(pattern, ["Act"])
        learned = other.weights()
    assert np.abs(sim.weights("cue", "hidden") - WEIGHTS).max() > 0.01
    for p in plan.projections:
        ours = sim.weights(p.sender.name, p.receiver.name)
        np.testing.assert_allclose(ours, learned[p.key], atol=1e-4)


def nets_by_phase(sim, layer):
    """Fills with the layer's net input at the end of each phase, in training and in tests."""
    found = {}

    def note(event):
        found[bool(event.learning), event.phase] = event.variable(layer, "net").item()

    sim.on("phase_settled", note)
    return found


def test_a_leabra_layer_shares_out_the_gains_of_each_phase(engine):
    nodes = {"left": {"role": "input"}, "right": {"role": "input"}, "unit": {}}
    changing = {"encode": {"gain": 0}, "minus": {"test_gain": 1}, "plus": {"absolute_gain": 0.5}}
    edges = [
        ("left", "unit", {"weight": 0.8, "gain": 3, "phases": changing}),
        ("right", "unit", {"weight": 0.4, "phases": {"minus": {"absolute_gain": 2}}}),
    ]
    graph = graph_of(
        {**nodes, "answer": {"role": "output"}},
        [*edges, ("unit", "answer", {"rule": "hip_encoder"})],
        node_defaults={"unit": "leabra", "shape": 1},
        learning={"protocol": "hippocampus", "rule": "none"},
    )
    sim = Simulation(graph, seed=1, engine=engine)
    nets = nets_by_phase(sim, "unit")
    sim.learn({"left": [1], "right": [1], "answer": [1]})
    sim.predict({"left": [[1]], "right": [[1]]})
    left, right = 0.95 * 0.8, 0.95 * 0.4
    expected = {
        (True, "encode"): right,
        (True, "minus"): 3 / 4 * left + 2 / 4 * right,
        (True, "plus"): 0.5 * 3 / 4 * left + 1 / 4 * right,
        (False, "encode"): right,
        (False, "minus"): 1 / 2 * left + 2 / 2 * right,
    }
    assert nets == pytest.approx(expected)


@pytest.mark.parametrize("gain", [1, 2])
def test_activity_is_sent_afresh_in_each_phase_only_where_gains_change(gain):
    """A unit holds back a change of under 0.005, until emergent's scales are worked out again."""
    nodes = {"cue": {"role": "input"}, "unit": {"params": {"tau": 20}}}
    edges = [("cue", "unit", {"weight": 0.8, "phases": {"plus": {"gain": gain}}})]
    layers = {"unit": "leabra", "shape": 1, "inhibition": "none"}
    sim = Simulation(graph_of(nodes, edges, node_defaults=layers, learning={"rule": "none"}))
    gaps = []
    sim.on("phase_started", lambda e: gaps.append((e["unit"] - e.variable("unit", "sent")).item()))
    sim.learn({"cue": [1]})
    assert gaps[1] == 0 if gain == 2 else 0 < gaps[1] <= 0.005


def test_logistic_units_take_the_gains_of_each_phase_as_factors(engine):
    nodes = {"cue": {"role": "input"}, "unit": {}, "answer": {"role": "output"}}
    changing = {"minus": {"gain": 2, "test_gain": 5}}
    back = {"minus": {"feedback_gain": 0}, "plus": {"feedback_gain": 2}}
    edges = [
        ("cue", "unit", {"weight": 0.4, "gain": 3, "phases": changing}),
        ("unit", "answer", {"weight": 0.3, "feedback": "tied", "phases": back}),
    ]
    graph = graph_of(
        nodes, edges, node_defaults={"shape": 1, "bias": "none"}, settling={"tolerance": 1e-12}
    )
    sim = Simulation(graph, seed=1, engine=engine)
    close(sim.predict({"cue": [[1]]})["unit"], logistic(5 * 0.4))
    close(sim.settle({"cue": [1]})["unit"], logistic(5 * 0.4))
    phases = sim.learn({"cue": [1], "answer": [1]})
    close(phases["minus"]["unit"], logistic(2 * 0.4))
    close(phases["plus"]["unit"], logistic(3 * 0.4 + 2 * 0.3))


def taught(unit, **settings):
    nodes = {
        "cue": {"shape": 4, "role": "input"},
        "model": {"shape": 3},
        "answer": {"shape": 3, "role": "output", "teacher": "model"},
    }
    edges = [
        ("cue", "model", {"weight": WEIGHTS.tolist(), "rule": "none"}),
        ("cue", "answer", {"weight": WEIGHTS[::-1].tolist()}),
    ]
    return graph_of(nodes, edges, node_defaults={"unit": unit}, **settings)


def test_a_teacher_takes_the_place_of_the_target(engine):
    sim = Simulation(taught("logistic", settling={"tolerance": 1e-12}), seed=1, engine=engine)
    sim.learn(PATTERN)
    cue = np.array(PATTERN["cue"])
    error = logistic(cue @ WEIGHTS) - logistic(cue @ WEIGHTS[::-1])
    close(sim.weights("cue", "answer"), WEIGHTS[::-1] + 0.1 * np.outer(cue, error))


def test_a_teacher_is_read_once_and_the_answer_is_scored_against_the_data(engine):
    graph = taught("leabra", learning={"protocol": "hippocampus", "rule": "hip_encoder"})
    graph.edges["cue", "model"]["phases"] = {"encode": {"gain": 0}, "plus": {"gain": 0}}
    sim = Simulation(graph, seed=1, engine=engine)
    phases = sim.learn(PATTERN)
    assert phases["minus"]["model"].max() > 0.5 > phases["plus"]["model"].max()
    close(phases["plus"]["answer"], np.minimum(phases["minus"]["model"], 0.95))
    data = {name: [values] for name, values in PATTERN.items()}
    missed = sim.predict(data)["answer"] - PATTERN["answer"]
    close(sim.test(data)["test"]["sse"], np.sum(missed**2))


@pytest.mark.parametrize(
    ("node", "keys", "message"),
    [
        ("model", {"teacher": "answer"}, "only an output has a teacher"),
        ("answer", {"teacher": "modle"}, "another layer.*model"),
        ("answer", {"teacher": "cue"}, "the shape and pools of cue"),
    ],
)
def test_a_teacher_that_does_not_fit_is_refused(node, keys, message):
    graph = taught("leabra")
    graph.nodes[node].update(keys)
    with pytest.raises(TopologyError, match=message):
        Simulation(graph, engine="compiled")
