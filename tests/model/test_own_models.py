"""Units, rules and protocols that a graph file writes out, and the papers' successors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import all_weights, chain, changes, graph_of, logistic
from scipy.integrate import solve_ivp

import bionet
from bionet.plan import build_plan
from bionet.program import lower

X, T = np.array([1.0, 0.0, 0.5]), np.array([0.0, 1.0])
PATTERN = {"input": X, "output": T}
ADAPTING = """
dvoltage/dt = (-voltage + net - strength * fatigue) / tau_fast : 1
dfatigue/dt = (act - fatigue) / tau_slow : 1   # follows the rate
act = 1 / (1 + exp(-steep)) : 1
steep = 4 * voltage
"""


def adapting(equations=ADAPTING, **settling):
    graph = chain(3, 2, settling=settling)
    params = {"tau_fast": 3, "tau_slow": 30, "strength": [1, 2]}
    graph.nodes["output"].update(unit={"equations": equations}, params=params)
    return graph


def test_an_own_unit_follows_its_equations_on_both_engines():
    graph = adapting(dt=0.02, steps=3000)
    sims = [bionet.Simulation(graph, 1, engine) for engine in ("brian2", "compiled")]
    ours, theirs = (sim.settle({"input": X}, trace=True).trace["output"] for sim in sims)
    net = X @ sims[0].weights("input", "output")

    def slopes(_, y):
        return np.r_[(-y[:2] + net - [1, 2] * y[2:]) / 3, (logistic(4 * y[:2]) - y[2:]) / 30]

    exact = solve_ivp(slopes, (0, 60.001), np.zeros(4), t_eval=0.02 * np.arange(1, 3001), rtol=1e-8)
    assert np.abs(ours - theirs).max() < 1e-12
    assert ours == pytest.approx(logistic(4 * exact.y[:2].T), abs=2e-3)


OWN_PROTOCOL = {
    "phases": {
        "look": {"live": ["forward"]},
        "blame": {
            "formula": {
                "input": "0",
                "hidden": "slope * net",
                "output": "boost * (pattern - look)",
            },
            "live": ["feedback"],
            "sweep": "down",
            "biased": False,
        },
        "aim": {"formula": "look + blame"},
    },
    "forward": {"minus": "look", "plus": "aim"},
    "scale": "1 / boost",
}


def own_backprop():
    rule = {"change": "half * 2 * pre_look * (post_plus - post_minus)", "params": {"half": 0.5}}
    learning = {"protocol": OWN_PROTOCOL, "params": {"boost": 4}, "rule": rule}
    edge = {"feedback": "tied"}
    return chain(3, 4, 3, 2, edge=edge, first={}, learning=learning, settling={"method": "iterate"})


def test_an_own_protocol_and_rule_equal_the_built_in_ones_that_they_spell_out(engine):
    built_in = chain(3, 4, 3, 2, learning={"protocol": "backprop"}, settling={"method": "iterate"})
    sims = [bionet.Simulation(graph, 1, engine) for graph in (own_backprop(), built_in)]
    ours, theirs = (changes(sim, lambda sim=sim: sim.learn(PATTERN))[0] for sim in sims)
    for key, change in theirs.items():
        assert change.any() and ours[key] == pytest.approx(change, abs=1e-15)


def test_no_name_from_a_formula_becomes_source_text():
    programs = [lower(build_plan(graph)) for graph in (adapting(), own_backprop())]
    formulas = (getattr(x, "statements", ()) for each in programs for x in each.operations())
    code = repr([*formulas, *(key for each in programs for key in each.variables)])
    assert "l1_act" in code
    assert not [
        x for x in ("voltage", "fatigue", "strength", "slow", "boost", "blame", "half") if x in code
    ]


@pytest.mark.parametrize(
    ("slope", "message"),
    [
        ("__import__('os').system('true') / tau_fast", "is not allowed"),
        ("net.real / tau_fast", "is not allowed"),
        ("[net for net in (1,)][0] / tau_fast", "is not allowed"),
        ("eval(net) / tau_fast", "no function 'eval'"),
        ("(net - acct) / tau_fast", "Did you mean 'act'"),
        ("net ^ 2 / tau_fast", r"written with \*\*"),
        ("9 ** 9 ** 9 ** 9 * net / tau_fast", "is over 64"),
        ("exp(exp(exp(99))) * net / tau_fast", "not a finite number"),
        ("net / (1 - 1) / tau_fast", "divides by zero"),
        ("-" * 500 + "net / tau_fast", "may nest 40 deep"),
        ("net - act", "a number divided by a time"),
        ("(net - tau_slow) / tau_fast", "mixes times"),
        ("(net > 1) / tau_fast", r"write int\("),
    ],
)
def test_formulas_hold_nothing_but_arithmetic(slope, message):
    with pytest.raises(bionet.TopologyError, match=f"node output: unit.equations: .*{message}"):
        build_plan(adapting(f"dact/dt = {slope} : 1"))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.integers(0, len(ADAPTING)),
    st.integers(0, 6),
    st.text("actne_()+-*/<>=:.,019 \n'[]\\é", max_size=5),
)
def test_a_damaged_formula_loads_or_raises_our_error(place, cut, text):
    try:
        plan = build_plan(adapting(ADAPTING[:place] + text + ADAPTING[place + cut :]))
    except bionet.TopologyError:
        return
    assert "act" in plan.layer("output").unit.variables


def test_a_protocol_cannot_be_scored_on_a_phase_that_sees_the_targets():
    graph = own_backprop()
    graph.graph["learning"]["protocol"] = {**OWN_PROTOCOL, "answer": "aim"}
    with pytest.raises(bionet.TopologyError, match="aim phase sees the output patterns"):
        build_plan(graph)


EDGES = [("input", "h1"), ("h1", "h2"), ("h2", "output")]


def settled_descent(sim, edge):
    """Minus the gradient of the settled network's cross-entropy, by central differences."""
    start = sim.weights(*edge)

    def error(place, step):
        moved = start.copy()
        moved[place] += step
        sim.set_weights(*edge, moved)
        a = sim.settle({"input": X})["output"]
        return -(T * np.log(a) + (1 - T) * np.log(1 - a)).sum()

    slopes = [(error(p, -1e-5) - error(p, 1e-5)) / 2e-5 for p in np.ndindex(start.shape)]
    sim.set_weights(*edge, start)
    return np.reshape(slopes, start.shape)


@pytest.mark.parametrize(("protocol", "order"), [("nudged", 1), ("centred", 2)])
def test_nudged_updates_approach_the_gradient_of_the_settled_network(engine, protocol, order):
    def errors(beta, **settling):
        learning = {"protocol": protocol, "rate": 1, "params": {"beta": beta}}
        graph = chain(3, 4, 3, 2, edge={"feedback": "tied"}, first={}, learning=learning)
        graph.graph["settling"] = {"method": "iterate", **settling}
        exact = bionet.Simulation(
            bionet.topology.with_settings(graph, {"settling.tolerance": 1e-14}), 1, "compiled"
        )
        sim = bionet.Simulation(graph, 1, engine)
        changed, _ = changes(sim, lambda: sim.learn(PATTERN))
        expected = {edge: settled_descent(exact, edge) for edge in EDGES}
        return np.array(
            [np.linalg.norm(changed[e] - x) / np.linalg.norm(x) for e, x in expected.items()]
        )

    coarse, fine = errors(0.1, tolerance=1e-13), errors(0.01, tolerance=1e-13)
    assert coarse / fine == pytest.approx(10**order, rel=0.15)
    assert errors(0.01).max() < (1e-3 if protocol == "centred" else 1e-2)


def test_ubal_matches_a_hand_calculation(engine):
    params = {"beta_hidden": 0.7, "gamma_forward": 0.6, "gamma_backward": 0.2}
    learning = {"protocol": "ubal", "rate": 1, "params": params}
    graph = chain(
        3, 4, 2, edge={"feedback": "free"}, learning=learning, settling={"method": "iterate"}
    )
    sim = bionet.Simulation(graph, 1, engine)
    w = all_weights(sim)
    forward, backward = {"input": X}, {"output": T}
    for p, q in [("input", "h1"), ("h1", "output")]:
        forward[q] = logistic(forward[p] @ w[p, q])
    for p, q in [("h1", "output"), ("input", "h1")]:
        backward[p] = logistic(backward[q] @ w[q, p])
    target = {"input": X, "h1": 0.7 * forward["h1"] + 0.3 * backward["h1"], "output": T}
    changed, _ = changes(sim, lambda: sim.learn(PATTERN))
    for p, q in [("input", "h1"), ("h1", "output")]:
        upper = 0.6 * forward[q] + 0.4 * logistic(backward[p] @ w[p, q])
        lower = 0.2 * backward[p] + 0.8 * logistic(forward[q] @ w[q, p])
        assert changed[p, q] == pytest.approx(np.outer(target[p], target[q] - upper))
        assert changed[q, p] == pytest.approx(np.outer(target[q], target[p] - lower))


def test_shared_windows_add_up_their_updates_and_weights_decay(engine):
    window = {"window": [3, 3], "stride": [2, 2], "shared": True}
    graph = graph_of(
        {
            "input": {"shape": [5, 5], "role": "input"},
            "h1": {"shape": [2, 6], "pools": [2, 2], "unit": "clipped", "bias": {"init": 0.4}},
            "output": {"shape": 2, "role": "output"},
        },
        [("input", "h1", {"connect": window}), ("h1", "output", {"feedback": "tied"})],
        learning={"rate": 0.5, "decay": 0.01},
    )
    sim, image = bionet.Simulation(graph, 1, engine), np.random.default_rng(0).random((5, 5))
    assert sim.plan.weight_count == 9 * 3 + 12 * 2
    places = [
        (slice(r, r + 3), slice(c, c + 3), r // 2, slice(c // 2 * 3, c // 2 * 3 + 3))
        for r in (0, 2)
        for c in (0, 2)
    ]

    def kernels(matrix):
        return np.array([matrix.reshape(5, 5, 2, 6)[place] for place in places])

    before = kernels(sim.weights("input", "h1"))
    phases = sim.learn({"input": image, "output": T})
    each = kernels(np.outer(image, phases["plus"]["h1"] - phases["minus"]["h1"]))
    assert each.any()
    assert kernels(sim.weights("input", "h1")) == pytest.approx(
        0.99 * before + 0.5 * each.sum(axis=0)
    )


def test_a_rule_that_divides_by_the_receiver_does_not_diverge_in_the_padding():
    rule = {"change": "pre_plus / (1 + post_plus) - w * post_minus"}
    graph = chain(3, 2, edge={"rule": rule}, settling={"method": "iterate"})
    sim = bionet.Simulation(graph, 1, "compiled")
    w = sim.weights("input", "output")
    answer = sim.learn(PATTERN)["minus"]["output"]
    change = X[:, None] / (1 + T) - w * answer
    assert sim.weights("input", "output") == pytest.approx(w + 0.1 * change, abs=1e-12)


@pytest.mark.parametrize(("before", "after"), [("tanh(", ")"), ("-", "")])
def test_definitions_that_nest_too_deeply_when_written_out_are_refused(before, after):
    definitions = "".join(f"a{k + 1} = {before * 30}a{k}{after * 30}\n" for k in range(20))
    graph = chain(2, 2)
    graph.nodes["output"]["unit"] = {"equations": f"a0 = net\n{definitions}act = a20"}
    with pytest.raises(bionet.TopologyError, match="written out, a formula may nest 80 deep"):
        bionet.Simulation(graph)
