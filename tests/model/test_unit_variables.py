"""Own units with variables, inputs and inhibition, against NumPy and SciPy."""

import networkx as nx
import numpy as np
import pytest
from networks import graph_of, logistic
from scipy.integrate import solve_ivp

import bionet
from bionet.plan import build_plan

RANDOM = np.random.default_rng(2)
X = RANDOM.random((3, 4))
LEAKY = "dact/dt = (net - act) / tau"


def cells(unit, settling=None, **keys):
    node = {"shape": 6, "pools": 2, "unit": unit, "bias": "none", **keys}
    nodes = {"input": {"shape": 4, "role": "input"}, "cells": node}
    return graph_of(nodes, [("input", "cells", {"rule": "none"})], settling=settling or {})


def unit(equations=LEAKY, params=None, **keys):
    return bionet.Unit(equations, params={"tau": 2, **(params or {})}, **keys)


def trace_of(graph, engine, **options):
    sim = bionet.Simulation(graph, 1, engine)
    trace = sim.settle({"input": X[0]}, trace=True, **options).trace["cells"]
    return trace, X[0] @ sim.weights("input", "cells")


def by_pool(reduction, values):
    return np.repeat(reduction(values.reshape(2, 3), axis=1), 3)


@pytest.mark.parametrize("method", ["euler", "exponential_euler"])
def test_where_cos_and_reductions_work_within_differential_equations(engine, method):
    equations = """
    dv/dt = (cos(net) - v - mean(act)) / where(net > 0 and not net > 5, tau, 3 * tau)
    act = exp(v) / sum(exp(v))
    """
    settling = {"dt": 0.005, "steps": 2000, "method": method}
    trace, net = trace_of(cells(unit(equations), settling), engine)
    assert net.min() < 0 < net.max()
    exact = solve_ivp(
        lambda _, v: (np.cos(net) - v - 1 / 3) / np.where(net > 0, 2, 6),
        (0, 10),
        np.zeros(6),
        rtol=1e-9,
    )
    rates = np.exp(exact.y[:, -1])
    assert trace[-1] == pytest.approx(rates / by_pool(np.sum, rates), abs=1e-4)


def test_an_equation_that_the_method_cannot_take_is_refused():
    bent = unit("dact/dt = where(act > 0.1, net, 1 - act) / tau")
    with pytest.raises(bionet.TopologyError, match="exponential_euler"):
        build_plan(cells(bent, {"method": "exponential_euler"}))


@pytest.mark.parametrize("is_open", [False, True])
def test_each_variable_is_updated_at_its_moment_and_lasts_as_declared(engine, is_open):
    variables = {
        "gain": {"per": "layer", "lasts": "trial", "at": "trial_start", "update": "1 + max(mark)"},
        "drive": {"lasts": "step", "start": 0.5, "at": "input", "update": "drive + gain * net"},
        "crowd": {"per": "pool", "update": "crowd + share * (mean(act) - crowd) * dt / tau"},
        "mark": {"lasts": "sequence", "start": 0.2, "at": "trial_end", "update": "mark / 2 + act"},
    }
    own = unit("dact/dt = (drive - crowd - act) / tau", {"share": 0.8}, variables=variables)
    sim = bionet.Simulation(cells(own, {"steps": 5}), 1, engine)
    if is_open:
        sim.do(input={"layer": "cells", "value": 0})
    mark = np.full(6, 0.2)
    for x in X:
        act, crowd = np.zeros(6), 0
        for _ in range(5):
            drive = 0.5 + (1 + mark.max()) * (x @ sim.weights("input", "cells"))
            act = act + (drive - crowd - act) / 2
            crowd = crowd + 0.8 * (by_pool(np.mean, act) - crowd) / 2
        mark = mark / 2 + act
        assert sim.settle({"input": x})["cells"] == pytest.approx(act, abs=1e-12)


def test_pool_variables_keep_a_layers_period():
    variables = {"count": {"per": "pool", "update": "count + 1"}}
    graph = cells(unit("act = count", variables=variables), {"steps": 6}, period=2)
    assert trace_of(graph, "compiled")[0][:, 0].tolist() == [0, 0, 0, 1, 1, 2]


INHIBITED = "dv/dt = (net + 1 - g_i - v) / tau\nact = v * int(v > 0)\ng_theta = net + 1"


def test_kwta_leaves_k_of_an_own_units_pool_active(engine):
    inhibition = {"kind": "kwta", "k": 1, "q": 0.5}
    trace, net = trace_of(cells(unit(INHIBITED), inhibition=inhibition), engine)
    level = by_pool(lambda x, axis: np.sort(x, axis)[:, 1:].mean(axis), net)
    assert trace[-1] == pytest.approx(np.maximum(net - level, 0), abs=1e-4)


def inhibited_by_hand(net, level_of):
    v, state = np.zeros(6), 0
    for _ in range(8):
        state, g_i = level_of(state, np.maximum(v, 0))
        v = v + (net + 1 - g_i - v) / 2
    return np.maximum(v, 0)


def test_fffb_takes_the_net_input_of_a_unit_that_has_no_g_e(engine):
    inhibition = {"kind": "fffb", "gain": 0.5, "offset": -1}
    trace, net = trace_of(cells(unit(INHIBITED), {"steps": 8}, inhibition=inhibition), engine)

    def fffb(feedback, act):
        feedback = feedback + (by_pool(np.mean, act) - feedback) / 1.4
        return feedback, 0.5 * (np.maximum(by_pool(np.mean, net) + 1, 0) + feedback)

    assert trace[-1].any() and trace[-1] == pytest.approx(inhibited_by_hand(net, fffb), abs=1e-12)


TWO_LEVELS = {
    "statements": """
    whole = whole + (mean(act) - whole) * dt / tau_whole
    rival = next(v, k)   # the best loser
    g_i = strength * where(whole > rival, whole, rival) + 0.1 * (max(act) - act)
    """,
    "variables": {"whole": {"per": "layer", "start": 0.3}},
    "params": {"strength": 0.7, "tau_whole": 4},
    "fraction": 0.3,
}


def test_own_inhibition_follows_its_statements(engine):
    trace, net = trace_of(cells(unit(INHIBITED), {"steps": 8}, inhibition=TWO_LEVELS), engine)
    v, whole = np.zeros(6), 0.3
    for _ in range(8):
        act = np.maximum(v, 0)
        whole += (act.mean() - whole) / 4
        level = 0.7 * np.maximum(whole, by_pool(np.median, v)) + 0.1 * (by_pool(np.max, act) - act)
        v = v + (net + 1 - level - v) / 2
    assert trace[-1] == pytest.approx(np.maximum(v, 0), abs=1e-12)


def test_own_inhibition_equals_the_kwta_that_it_spells_out():
    level = "level = next(g_theta, k) + (kth(g_theta, k) - next(g_theta, k)) / 4"
    own = {"statements": f"{level}\ng_i = where(level < 0, 0, level)", "k": 1}
    ours, theirs = (
        trace_of(cells("point_neuron", inhibition=each), "compiled")[0]
        for each in (own, {"kind": "kwta", "k": 1})
    )
    assert theirs.any() and ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize(
    ("own", "inhibition"),
    [
        (unit(INHIBITED), TWO_LEVELS),
        (unit(INHIBITED), "none"),
        (unit(f"{LEAKY} - sum / tau", variables={"sum": {"update": "sum + act / 9"}}), "none"),
    ],
)
def test_the_export_to_brian2_follows_variables_and_inhibition(own, inhibition):
    import brian2

    sim = bionet.Simulation(cells(own, {"steps": 8}, inhibition=inhibition), 1, "compiled")
    network = sim.to_brian2()
    network["input"].act = X[0]
    network.run(8 * brian2.ms)
    assert network["cells"].act[:] == pytest.approx(sim.settle({"input": X[0]})["cells"], abs=1e-12)


def test_names_that_now_have_a_use_can_still_be_a_units_own(engine):
    equations = """
    dg_i/dt = (where * mean - g_i) / tau
    mean = net + dt
    hold = 2 * tau
    unused = tau + 1
    act = 1 / (1 + exp(-g_i * hold / tau))
    """
    trace, net = trace_of(cells(unit(equations, {"where": 3, "dt": 0.5})), engine)
    assert trace[-1] == pytest.approx(logistic(6 * (net + 0.5)), abs=1e-5)


PREDICTED = "error = act - prediction\ndact/dt = (net - error) / tau"
SLOW_ERROR = "derror/dt = (act - prediction - error) / tau\ndv/dt = (net - error) / tau\nact = v"


def predictive(equations=PREDICTED, **settings):
    """Rao and Ballard 1999: errors go up, and predictions come down through the same weights."""
    edge = {"carries": "error", "feedback": "tied", "feedback_into": "prediction"}
    return graph_of(
        {"image": {"shape": 4, "role": "input"}, "low": {"shape": 3}, "high": {"shape": 2}},
        [("image", "low", {}), ("low", "high", {})],
        node_defaults={"unit": unit(equations, {"tau": 5}, inputs=["prediction"]), "bias": "none"},
        edge_defaults=edge,
        learning={"rule": {"change": "pre_error * post_plus"}},
        **{"settling": {"tolerance": 1e-11}} | settings,
    )


def most_likely(x, lower, upper, alive=slice(None)):
    """Minimises |x − lower · low|² + |low − upper · high|² + |high|²."""
    lower, upper = lower[:, alive], upper[alive]
    count = len(upper)
    design = np.block(
        [[lower, np.zeros((4, 2))], [np.eye(count), -upper], [np.zeros((2, count)), np.eye(2)]]
    )
    return np.split(np.linalg.lstsq(design, np.r_[x, np.zeros(count + 2)])[0], [count])


@pytest.mark.parametrize("equations", [PREDICTED, SLOW_ERROR])
def test_predictive_coding_finds_the_most_likely_causes_and_learns_from_errors(engine, equations):
    settling = {"tolerance": 1e-11, "dt": 0.25}
    sim = bionet.Simulation(predictive(equations, settling=settling), 1, engine)
    lower, upper = sim.weights("image", "low"), sim.weights("low", "high")
    for x in X:
        low, high = most_likely(x, lower, upper)
        state = sim.learn({"image": x})["minus"]
        assert state.settled and np.r_[state["low"], state["high"]] == pytest.approx([*low, *high])
        lower = lower + 0.1 * np.outer(x - lower @ low, low)
        upper = upper + 0.1 * np.outer(low - upper @ high, high)
    assert sim.weights("image", "low") == pytest.approx(lower)
    assert sim.weights("high", "low") == pytest.approx(upper.T)
    assert sim.predict({"image": X})["low"][0] == pytest.approx(most_likely(X[0], lower, upper)[0])


def test_a_lesioned_unit_sends_no_error(engine):
    sim = bionet.Simulation(predictive(), 1, engine)
    sim.do(lesion={"layer": "low", "units": [0]})
    low, high = most_likely(X[0], sim.weights("image", "low"), sim.weights("low", "high"), [1, 2])
    state = sim.settle({"image": X[0]})
    assert np.r_[state["low"], state["high"]] == pytest.approx([0, *low, *high])


def test_a_chain_of_units_with_no_equation_in_time_is_waited_for():
    graph = graph_of(
        {"input": {"shape": 1, "role": "input"}, "a": {}, "b": {}, "c": {}},
        [("input", "a", {"carries": "act"}), ("a", "b", {}), ("b", "c", {})],
        node_defaults={"unit": {"equations": "act = 0 * net\ntwice = 2 * net"}},
        edge_defaults={"carries": "twice", "weight": 1, "rule": "none"},
    )
    graph.nodes["c"]["unit"] = {"equations": "act = net"}
    assert bionet.Simulation(graph, 1, "compiled").settle({"input": [1]})["c"] == [4]


def test_what_assumes_a_plain_network_is_right_or_refuses(tmp_path):
    sim = bionet.Simulation(predictive(), 1, "compiled")
    with pytest.raises(bionet.BionetError, match="named inputs"):
        sim.to_brian2()
    units = sim.to_unit_graph()
    assert nx.get_edge_attributes(units, "carries")[("image", 0), ("low", 0)] == "error"
    units.graph.update(settling={"tolerance": 1e-11}, learning={"rule": "none"})
    alone = bionet.Simulation(units, 1, "compiled").settle(
        {("image", k): X[0, k] for k in range(4)}
    )
    assert alone["high", 1] == pytest.approx(sim.settle({"image": X[0]})["high"][1])

    graph = cells("logistic")
    graph.add_node("output", shape=2, role="output")
    graph.add_edge("cells", "output", carries="net")
    sim, data = bionet.Simulation(graph, 1, "compiled"), {"input": X, "output": X[:, :2]}
    with pytest.raises(bionet.TopologyError, match="cells -> output: energy needs edges"):
        sim.energy(sim.settle({"input": X[0]}))
    with pytest.raises(bionet.BionetError, match="does not carry activity"):
        bionet.analysis.true_gradient(sim, data)
    with pytest.raises(bionet.TopologyError, match="one pass, which carries only activity"):
        build_plan(bionet.with_settings(graph, {"learning.protocol": "ubal"}))

    bionet.Simulation(predictive(), 1, "compiled").train(
        {"image": X}, epochs=2, record=tmp_path / "run.h5"
    )
    bionet.analysis.report(tmp_path / "run.h5", tmp_path / "run.html")
    assert "carries error" in (tmp_path / "run.html").read_text(encoding="utf-8")


def test_no_error_signal_passes_through_the_activity_of_a_clamped_layer():
    lasting = unit(variables={"seen": {"lasts": "run", "update": "act"}})
    graph = graph_of(
        {"input": {"shape": 2, "role": "input", "unit": lasting}, "side": {}, "output": {}},
        [("input", "side", {}), ("input", "output", {"feedback": "free"})],
    )
    graph.nodes["output"]["role"] = "output"
    with pytest.raises(bionet.TopologyError, match="no error signal can reach side"):
        bionet.plan.check_learnable(build_plan(graph))


def with_variable(**keys):
    return {"unit": unit(params={"gain": 1}, variables={"x": keys})}


def inhibited(statements, **keys):
    return {"unit": unit(INHIBITED), "inhibition": {"statements": statements, **keys}}


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (with_variable(per="pool", update="act"), r"x.update: act has .* as in mean\(act\)"),
        (with_variable(per="layer", update="sum(x)"), "must read a unit's variable"),
        (with_variable(update="act", at="trial_end"), "x.at: .*lasts a phase would lose"),
        (with_variable(update="act", at="trial_start", lasts="run"), "act has no value yet"),
        (with_variable(update="dt", at="trial_end", lasts="run"), "'dt' is not known"),
        (with_variable(update="pattern"), "'pattern' is not known"),
        (with_variable(update="x + dt"), "mixes times"),
        (with_variable(update="tau"), "not a time"),
        (with_variable(update="where(act, 1, 0)"), "where takes a comparison"),
        (with_variable(), "variables.x: give it either an `update` or an equation"),
        (
            with_variable(per="pool", update="gain") | {"params": {"gain": [1] * 6}},
            "params.gain: .*Give one for the layer",
        ),
        ({"unit": unit(variables={"tau": {"update": "1"}})}, "variables: tau has two meanings"),
        ({"unit": unit(variables={"act": {"lasts": "run"}})}, "act lasts a phase"),
        ({"unit": unit(inputs=["act"])}, "inputs: act has two meanings"),
        ({"unit": unit(), "params": {"tua": 3}}, "params.tua: .*Did you mean 'tau'"),
        ({"unit": unit(), "inhibition": "fffb"}, "whose equations read g_i"),
        ({"unit": unit(f"{LEAKY} * g_i"), "inhibition": "kwta"}, "no g_theta. Define it"),
        (inhibited("level = mean(act)"), "statements: they must set g_i"),
        (inhibited("v = 0\ng_i = 1"), "may not change v"),
        (inhibited("gain = 2\ng_i = gain", params={"gain": 1}), "may not change gain"),
        (inhibited("x = x + 1\ng_i = x"), "'x' is not known"),
        (inhibited("x = act\ng_i = x"), "act has a value for each unit"),
        (inhibited("g_i = kth(act, 7)"), r"write kth\(..., k\)"),
        (inhibited("g_i = kth(act, k)"), "give either k"),
        (inhibited("g_i = mean(act)", k=1), "k: unknown parameter"),
        (inhibited("g_i = x", variables={"x": {}}), "variables.x: nothing sets it"),
        (inhibited("g_i += 1"), "not of the form"),
    ],
)
def test_a_faulty_unit_or_inhibition_is_refused_at_its_key(node, message):
    with pytest.raises(bionet.TopologyError, match=f"node cells: .*{message}"):
        build_plan(cells(**node))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"carries": "eror"}, "carries: image has no variable 'eror'. Did you mean 'error'"),
        ({"into": "error"}, "into: low has no input 'error'"),
        ({"feedback": "none", "feedback_into": "net"}, "feedback_into: this edge has no feedback"),
    ],
)
def test_a_faulty_edge_is_refused_at_its_key(setting, message):
    graph = predictive()
    graph.edges["image", "low"].update(setting)
    with pytest.raises(bionet.TopologyError, match=f"edge image -> low: {message}"):
        build_plan(graph)
