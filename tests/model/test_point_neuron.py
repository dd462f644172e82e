"""Point neurons, inhibition and bounded weights, against an independent calculation."""

import numpy as np
import pytest
from networks import graph_of
from scipy.integrate import quad

import bionet

X = np.array([1, 0, 0, 1, 0.05, 0, 0.7, 0, 0, 0, 0, 0.3])
T = np.array([0.0, 1.0, 0.0])
POOLS = [[0, 1, 2, 6, 7, 8], [3, 4, 5, 9, 10, 11]]


def network(engine, hidden=None, **settling):
    hidden = hidden or {"kind": "kwta_average", "k": 2}
    graph = graph_of(
        {
            "input": {"shape": 12, "role": "input"},
            "hidden": {"shape": [2, 6], "pools": [1, 2], "inhibition": hidden},
            "output": {"shape": 3, "role": "output", "inhibition": {"kind": "kwta", "k": 1}},
        },
        [("input", "hidden"), ("hidden", "output", {"feedback": "free", "feedback_gain": 0.25})],
        node_defaults={"unit": "point_neuron", "bias": {"init": {"sigma": 0.2}}},
        learning={"rule": "chl", "hebb": 0.1, "rate": 0.05},
        settling=settling,
    )
    return bionet.Simulation(graph, seed=4, engine=engine)


def rate(v):
    def smoothed(z):
        u = 600 * max(v + z - 0.25, 0)
        return u / (u + 1) * np.exp(-((z / 0.005) ** 2)) / (0.005 * np.sqrt(np.pi))

    return quad(smoothed, max(-0.03, 0.25 - v), 0.03)[0] if v > 0.22 else 0.0


def reference(sim, steps, dt):
    """The minus phase by Emergent 4's equations, written out one layer at a time."""
    x = np.minimum(X, 0.95)
    from_input = (x * (x > 0.1)) @ sim.weights("input", "hidden") * 0.8 / (3 / 12 * 12)
    sizes = {"hidden": 12, "output": 3}
    g_e, act, sent = ({name: np.zeros(n) for name, n in sizes.items()} for _ in range(3))
    v = {name: np.full(n, 0.15) for name, n in sizes.items()}
    bias = {"hidden": sim.bias("hidden") / 15, "output": sim.bias("output") / 12}
    for _ in range(steps):
        raw = {
            "hidden": from_input
            + sent["output"] @ sim.weights("output", "hidden") * 0.2 / (1 / 3 * 3),
            "output": sent["hidden"] @ sim.weights("hidden", "output") / (2 / 6 * 12),
        }
        for name in sizes:
            g_e[name] += dt * 0.7 * (raw[name] + bias[name] - g_e[name])
            g_theta = ((g_e[name] - bias[name]) * 0.75 + 0.1 * -0.1) / 0.1
            g_i = np.zeros(sizes[name])
            for pool in POOLS if name == "hidden" else [[0, 1, 2]]:
                ranked = np.sort(g_theta[pool])[::-1]
                average = ranked[:2].mean(), ranked[2:].mean(), 0.6
                high, low, q = average if name == "hidden" else (ranked[0], ranked[1], 0.25)
                g_i[pool] = max(0, low + q * (high - low))
            current = g_e[name] * (1 - v[name]) + (0.1 + g_i) * (0.15 - v[name])
            v[name] = np.clip(v[name] + dt * np.clip(0.2 * current, -0.025, 0.025), 0, 1)
            act[name] = np.array([rate(each) for each in v[name]])
            resent = np.where(np.abs(act[name] - sent[name]) > 0.005, act[name], sent[name])
            sent[name] = np.where(act[name] > 0.1, resent, 0)
        yield {name: values.copy() for name, values in act.items()}


@pytest.mark.parametrize(("given", "dt", "steps"), [(1, 1, 30), (None, 0.5, 60)])
def test_every_step_matches_the_equations(engine, given, dt, steps):
    sim, seen = network(engine, steps=steps, dt=given), []
    sim.on("step_ended", lambda event: seen.append({n: event[n] for n in ("hidden", "output")}))
    sim.settle({"input": X})
    for ours, expected in zip(seen, reference(sim, steps, dt), strict=True):
        for name, values in expected.items():
            assert ours[name].ravel() == pytest.approx(values, abs=3e-4)
    assert seen[-1]["hidden"].max() > 0.5
    assert seen[-1]["output"].max() > 0.2


def test_one_update_matches_the_equations(engine):
    sim = network(engine)
    shares = {"input": 3 / 12, "hidden": 2 / 6, "output": 1 / 3}
    ends = [("input", "hidden"), ("hidden", "output"), ("output", "hidden")]
    before, bias = {each: sim.weights(*each) for each in ends}, sim.bias("output")
    phases = sim.learn({"input": X, "output": T})
    minus, plus = ({k: v.ravel() for k, v in phases[p].items()} for p in ("minus", "plus"))
    assert plus["output"].max() == 0.95
    for (a, b), effective in before.items():
        assert effective.min() >= 0.25 and effective.max() <= 0.75
        w = 1 / (1 + (1 / effective - 1) ** (1 / 6) / 1.25)
        error = np.outer(plus[a], plus[b]) - np.outer(minus[a], minus[b])
        error *= np.where(error > 0, 1 - w, w)
        hebbian = plus[b] * (0.5 / (0.5 + 0.4 * (shares[a] - 0.5)) * plus[a][:, None] - w)
        learns = (minus[b] > 0.01) | (plus[b] > 0.01)
        w = np.clip(w + 0.05 * learns * (0.1 * hebbian + 0.9 * error), 0, 1)
        assert sim.weights(a, b) == pytest.approx(1 / (1 + (1.25 * (1 - w) / w) ** 6), abs=1e-12)
        assert learns.any() and not (b == "hidden" and learns.all())
    gap = plus["output"] - minus["output"]
    assert sim.bias("output") - bias == pytest.approx(0.05 * gap * (np.abs(gap) >= 0.1))


def test_fffb_inhibition_follows_its_equations_and_is_sparse(engine):
    sim = network(engine, hidden={"kind": "fffb"}, steps=120)
    feedback, previous = np.zeros(2), np.zeros(12)

    def check(event):
        nonlocal feedback, previous
        feedback = feedback + (previous[POOLS].mean(axis=1) - feedback) * 0.5 / 1.4
        g_e, g_i = (event.variable("hidden", name).ravel()[POOLS] for name in ("g_e", "g_i"))
        forward = np.maximum(g_e.mean(axis=1) - 0.1, 0)
        assert event.variable("hidden", "feedback") == pytest.approx(feedback)
        assert g_i[:, 0] == pytest.approx(1.8 * (forward + feedback))
        previous = event["hidden"].ravel()

    sim.on("step_ended", check)
    hidden = sim.settle({"input": X})["hidden"]
    assert 0.02 < hidden.mean() < 0.4


def test_the_default_limits_are_times_whatever_the_step():
    for dt, expected in {None: (0.5, 0.0025, 30, 300), 0.25: (0.25, 0.00125, 60, 600)}.items():
        for phase in network("compiled", dt=dt).plan.phases:
            assert (phase.dt, phase.tolerance, phase.min_steps, phase.max_steps) == expected


def test_a_start_that_could_have_no_effect_is_refused():
    with pytest.raises(bionet.DataError, match="hidden cannot start from given activities"):
        network("compiled").settle({"input": X}, start={"hidden": np.full(12, 0.5)})


def test_inhibition_of_an_input_is_refused():
    graph = network("compiled").graph
    graph.nodes["input"]["inhibition"] = {"kind": "fffb"}
    with pytest.raises(bionet.TopologyError, match="input layers are clamped"):
        bionet.Simulation(graph)


def test_about_k_units_a_pool_are_active_in_the_letters_network():
    sim = bionet.Simulation(bionet.read_topology("letters"), seed=1, engine="compiled")
    images = sim.load_data().splits["train"].arrays["input"][::200]
    states = [sim.settle({"input": image}) for image in images]
    for name, k in {"v1": 8, "v2": 8, "v4": 18, "output": 1}.items():
        pools = sim.plan.layer(name).pool_units
        # Activity is graded, so a pool's winners are counted by adding it up.
        active = np.array([state[name].ravel()[pools].sum(axis=1) for state in states])
        assert 0.7 * k <= active.mean() <= 1.5 * k, name
    assert all((state["output"] > 0.1).sum() == 1 for state in states)


def test_purely_hebbian_learning_on_pairs_of_bars_develops_single_line_detectors():
    lines = np.array([*np.eye(5).repeat(5, axis=1), *np.tile(np.eye(5), 5)])
    found = []
    for seed in range(5):
        sim = bionet.Simulation(bionet.read_topology("bars"), seed=seed, engine="compiled")
        sim.train()
        strong = sim.weights("input", "hidden").T > 0.5
        found.append(sum((strong == line).all(axis=1).any() for line in lines))
    assert np.mean(found) >= 8, found
