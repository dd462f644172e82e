"""Figures from the tests of emergent's Leabra (v2, commit 79e931d), and from running it."""

import numpy as np
import pytest
from leabra.cycles import Cycles
from networks import graph_of

from bionet import Simulation
from bionet.model import formula
from bionet.model.leabra.learning import XCAL, _check_mark
from bionet.model.leabra.unit import LEABRA, _noisy_xx1
from bionet.model.mechanism import lines
from bionet.topology import with_settings

GO = 1e-4
"""The library's own tolerance. It has float32 and an approximate exp."""


def close(ours, theirs, tolerance=GO):
    theirs = [float(x) for x in theirs.split()] if isinstance(theirs, str) else theirs
    np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)


def test_the_rate_function():
    x = np.array([-0.02, -0.01, 0, 0.01, 0.02, 0.03, 0.04, 0.05, 0.1, 0.5])
    values = {**LEABRA.parameters, "x": x, "foot": 0.33 * 0.5**0.8}
    for line in lines(_noisy_xx1("rate", "x")):
        values[line.name] = formula.evaluate(line.formula, values)
    theirs = "1.1645e-6 0.00046865 0.0947676 0.4791667 0.6527777 0.742268 0.7967479 0.8333333"
    close(values["rate"], f"{theirs} 0.9090909 0.9803922", 2e-7)


def test_the_learning_function():
    values = {"together": np.array([0.01, 0.05, 0.1, 0.3, 0.8, 0.00009])}
    values["threshold"] = np.array([0.1, 0.1, 0.1, 0.2, 0.3, 0.1])
    found = formula.evaluate(_check_mark("threshold"), {**XCAL.parameters, **values})
    close(found, [-0.09, -0.05, 0, 0.1, 0.5, 0], 1e-12)


def test_one_unit_under_a_rising_input(engine):
    nets = [0.01, 0.03, 0.06, 0.10, 0.15, 0.25, 0.45, 0.75]
    nodes = {"unit": {"shape": 1, "unit": "leabra", "inhibition": "none", "params": {"g_l": 0.2}}}
    events = [
        {"at": {"time": t}, "input": {"layer": "unit", "value": x}} for t, x in enumerate(nets)
    ]
    graph = graph_of(nodes, [], events=events, settling={"steps": 8})
    trace = Simulation(graph, engine=engine).settle({}, trace=True).trace
    g_e = "0.0071429 0.0234694 0.0495627 0.0855893 0.1315970 0.2161706 0.3831916 0.6451976"
    v = "0.3952381 0.3937671 0.3971893 0.4069336 0.424103 0.4543064 0.5083197 0.5918249"
    close(trace.variable("unit", "g_e").ravel(), g_e, 2e-7)
    close(trace.variable("unit", "V").ravel(), v, 2e-7)
    close(trace["unit"].ravel(), "0 0 0 0 0 0 0.2933548 0.5022214", 2e-7)


def one_to_one(rule="none"):
    nodes = {"input": {"role": "input"}, "hidden": {}, "output": {"role": "output"}}
    return graph_of(
        nodes,
        [("input", "hidden", {}), ("hidden", "output", {"feedback": "free"})],
        node_defaults={"unit": "leabra", "shape": 4, "params": {"g_l": 0.2}},
        edge_defaults={"connect": "one_to_one", "weight": 0.5},
        learning={"rule": rule},
    )


def alike(unit):
    return dict.fromkeys(("input", "output"), np.eye(4)[unit])


def test_the_first_trial_of_a_one_to_one_network(engine):
    names = "act", "g_e", "g_i", "avg_short", "avg_medium"
    trial = Cycles(Simulation(one_to_one(), engine=engine), *names).learn(alike(0))
    for (cycle, layer), theirs in {
        (25, "hidden"): "0.9415894 0.4715216 0.45561486 0.9397866 0.7791808",
        (25, "output"): "0.9406784 0.46987593 0.45427382 0.9377178 0.71778536",
        (100, "hidden"): "0.9431544 0.47499993 0.45816946 0.94315434 0.9430243",
        (100, "output"): "0.95 0.4699372 0.4589717 0.9499999 0.949185",
    }.items():
        close([trial[layer, name][cycle - 1, 0] for name in names], theirs, 5e-6)


@pytest.mark.parametrize(
    ("normalise", "momentum", "into_hidden", "into_output"),
    [
        (
            0,
            0,
            "0.5000161 0.5000393 0.5000354 0.5000311",
            "0.5000962 0.5000973 0.5000973 0.5000973",
        ),
        (
            1,
            0,
            "0.5024097 0.5058856 0.5053030 0.5046933",
            "0.5144436 0.5145980 0.5145980 0.5145980",
        ),
        (0, 0.9, "0.5000014 0.5000039 0.5000036 0.5000032", "0.5000097 " * 4),
        (1, 0.9, "0.5002410 0.5005887 0.5005304 0.5004692", "0.5014448 " + "0.5014602 " * 3),
    ],
)
def test_learning_in_a_one_to_one_network(normalise, momentum, into_hidden, into_output, engine):
    rule = {"kind": "xcal", "normalise": normalise, "momentum": momentum}
    sim, weights, longs, rates = Simulation(one_to_one(rule), engine=engine), [], [], []
    for unit in range(4):
        state = sim.learn(alike(unit))["plus"]
        longs.append(state.variable("hidden", "avg_long"))
        rates.append(state.variable("hidden", "hebbian_rate"))
        edges = ("input", "hidden"), ("hidden", "output")
        weights.append([sim.weights(*ends)[unit, unit] for ends in edges])
    close(np.transpose(weights)[0], into_hidden, 5e-6)
    close(np.transpose(weights)[1], into_output, 5e-6)
    close(longs[0], [0.3975] * 4)
    close(longs[3], "0.48076117 0.50198156 0.5255478 0.28977853")
    close(rates[1], "0.0008553083" + " 0.00034286897" * 3, 1e-7)
    close(rates[3], "0.00061022834 0.0006563504 0.0007075711 0.00019513167", 1e-7)


def weights_of(path, senders, receivers):
    return 0.2 + 0.06 * ((3 * np.c_[:senders] + 7 * np.r_[:receivers] + 5 * path) % 11)


def network_a():
    nodes = {
        "In": {"shape": 6, "role": "input"},
        "Hid": {"shape": 6, "pools": 2},
        "Out": {"shape": 3, "role": "output"},
    }
    edges = [
        ("In", "Hid", {"weight": weights_of(0, 6, 6)}),
        ("Hid", "Out", {"weight": weights_of(1, 6, 3)}),
        ("Out", "Hid", {"weight": weights_of(2, 3, 6), "direction": "feedback", "gain": 0.2}),
    ]
    layers = {"unit": "leabra", "inhibition": {"kind": "fffb", "gain": 1.4}}
    layers["params"] = {"expected_activity": 0.3}
    learning = {"protocol": "leabra", "rule": {"kind": "xcal", "balance": 1}}
    return graph_of(nodes, edges, node_defaults=layers, learning=learning)


def network_b():
    plain = {"kind": "xcal", "normalise": 0, "momentum": 0}
    params = {"expected_activity": 0.3, "decay": 0.5}
    pools = {"pool_gain": 1.2, "pool_feedback_gain": 0.5, "pool_peak_share": 0.5}
    graph = network_a()
    lateral = weights_of(3, 6, 6) * (1 - np.eye(6))
    graph.add_edge("Hid", "Hid", into="g_i", absolute_gain=0.2, weight=lateral)
    settings = {
        "learning.rule": plain,
        "node_defaults.params": params,
        "edges.In.Hid.absolute_gain": 1.5,
        "edges.In.Hid.rule": {**plain, "hebbian": 0.3, "adaptive": 0},
        "nodes.In.params": {**params, "soft_clamp": 1},
        "nodes.Hid.params": {**params, "adaptation": 1, "gain": 40},
        "nodes.Hid.inhibition": {"kind": "fffb", "gain": 1.1, "self_gain": 0.4, **pools},
    }
    return with_settings(graph, settings)


PATTERNS = {"In": np.array([[1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0], [1, 0, 0, 0, 1, 1]])}
PATTERNS["Out"] = np.eye(3)

A = {
    (1, 3, "Hid", "act"): "0.00000 0.49547 0.00002 0.28222 0.49172 0.00000",
    (1, 5, "Hid", "act"): "0.00000 0.72225 0.00015 0.46775 0.70564 0.00000",
    (1, 10, "Hid", "act"): "0.00000 0.88419 0.00003 0.26163 0.82098 0.00000",
    (1, 75, "Hid", "act"): "0.00000 0.90764 0.00000 0.30728 0.80558 0.00000",
    (1, 100, "Hid", "act"): "0.00000 0.90648 0.00000 0.35151 0.79644 0.00000",
    (1, 5, "Hid", "g_e"): "0.22915 0.56101 0.37137 0.44249 0.51360 0.32397",
    (1, 5, "Hid", "V"): "0.42515 0.55106 0.48492 0.51141 0.53584 0.46604",
    (1, 75, "Out", "act"): "0.86702 0.00000 0.00001",
    (2, 5, "Hid", "act"): "0.71862 0.00000 0.32147 0.60003 0.00000 0.00021",
    (24, 75, "Hid", "act"): "0.00000 0.00923 0.88884 0.00356 0.95024 0.00118",
    (24, 75, "Out", "act"): "0.00000 0.00000 0.87512",
    (24, 100, "Hid", "avg_long"): "0.80320 0.75114 0.61296 0.93446 1.21745 0.20000",
    (24, 100, "Hid", "hebbian_rate"): "0.00218 0.00199 0.00149 0.00265 0.00367 0.00000",
}
A_WEIGHTS = {
    ("Hid", "Out"): ("0.50000 0.30514 0.63788", 8.79337),
    ("In", "Hid"): ("0.20000 0.58364 0.41255 0.79247 0.55391 0.32010", 17.42251),
    ("Out", "Hid"): ("0.80000 0.56192 0.29951 0.74610 0.46938 0.26000", 8.77692),
}
A_CLAMPED_LATE = {
    (1, 5, "Hid", "act"): "0.00000 0.63283 0.00012 0.46048 0.62527 0.00000",
    (2, 5, "Hid", "act"): "0.61867 0.13341 0.31844 0.59818 0.00002 0.00018",
    (24, 75, "Out", "act"): "0.00000 0.00000 0.87538",
}
B = {
    (1, 10, "In", "act"): "0.95685 0.95685 0.00000 0.00000 0.00000 0.00000",
    (1, 10, "Hid", "act"): "0.00000 0.81128 0.07225 0.51566 0.74395 0.00000",
    (1, 75, "Hid", "act"): "0.00000 0.82907 0.01154 0.47779 0.68323 0.00000",
    (1, 75, "Hid", "g_i"): "1.13410 1.41798 1.17361 1.34017 1.40477 1.19721",
    (2, 1, "Hid", "act"): "0.00000 0.51071 0.00351 0.31334 0.41607 0.00000",
    (1, 100, "Hid", "g_k"): "0.00000 0.18138 0.00457 0.12832 0.16186 0.00000",
    (2, 10, "Hid", "act"): "0.75111 0.01982 0.29705 0.51311 0.01615 0.13361",
    (12, 75, "Hid", "act"): "0.00000 0.47305 0.55497 0.00061 0.85327 0.08506",
    (12, 75, "Out", "act"): "0.01030 0.00014 0.71179",
}
B_WEIGHTS = {
    ("Hid", "Hid"): ("0 0.20011 0.62122 0.38021 0.80000 0.56244", 16.07776),
    ("Hid", "Out"): ("0.50000 0.28704 0.65796", 8.88842),
    ("In", "Hid"): ("0.20000 0.63808 0.38552 0.77461 0.58252 0.32976", 17.79239),
    ("Out", "Hid"): ("0.80000 0.55049 0.30829 0.73535 0.48957 0.25432", 8.89699),
}
LATE = {"nodes.In.params": {"expected_activity": 0.3, "late_clamp": 1}}
NETWORKS = {
    "A": (network_a, A, A_WEIGHTS),
    "A clamped late": (lambda: with_settings(network_a(), LATE), A_CLAMPED_LATE, {}),
    "B": (network_b, B, B_WEIGHTS),
}


def check_weights(sim, weights):
    for ends, (first_row, total) in weights.items():
        close(sim.weights(*ends)[0], first_row)
        close(sim.weights(*ends).sum(), total)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_that_was_run_in_go(name, precision, engine):
    network, figures, weights = NETWORKS[name]
    sim = Simulation(with_settings(network(), {"precision": precision}), engine=engine)
    cycles = Cycles(sim, *{key[-1] for key in figures})
    patterns = ({k: x[n % 3] for k, x in PATTERNS.items()} for n in range(max(figures)[0]))
    trials = [cycles.learn(pattern) for pattern in patterns]
    for (trial, cycle, *variable), theirs in figures.items():
        close(trials[trial - 1][*variable][cycle - 1], theirs)
    check_weights(sim, weights)


@pytest.mark.parametrize("name", ["A", "B"])
def test_epochs_and_the_tests_between_them_are_one_run_of_trials(name, engine):
    network, figures, weights = NETWORKS[name]
    training = {"shuffle": False, "stop": "never", "epochs": max(figures)[0] // 3}
    sim = Simulation(with_settings(network(), {"training": training}), engine=engine)
    sim.train(PATTERNS)
    check_weights(sim, weights)


def test_lesioned_units_do_not_count_in_the_inhibition(engine):
    nodes = {"input": {"shape": 1, "role": "input"}, "hidden": {"shape": 6}}
    edges = [("input", "hidden", {"weight": [[0.9, 0.8, 0.7, 0.6, 0.3, 0.2]]})]
    settling = {"phases": {"minus": {"steps": 100}}}
    graph = graph_of(nodes, edges, node_defaults={"unit": "leabra"}, settling=settling)
    sim = Simulation(graph, engine=engine)
    close(sim.settle({"input": [1]})["hidden"], "0.9344 0.8248 0.0002 0 0 0")
    sim.do(lesion={"layer": "hidden", "units": [0, 1]})
    close(sim.settle({"input": [1]})["hidden"], "0 0 0.9057 0.1352 0 0")
