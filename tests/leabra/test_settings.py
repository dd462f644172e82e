"""What `unit: leabra` does by default, and with the settings that Go cannot check."""

import copy

import numpy as np
import pytest
from networks import chain, graph_of

import bionet
from bionet import Simulation, TopologyError
from bionet.topology import with_settings

PAIRS = {"input": np.eye(6), "output": np.eye(6)[::-1]}


def network(**settings):
    graph = chain(6, 20, 6, edge={"feedback": "free", "feedback_gain": 0.2}, first={})
    return with_settings(graph, {"node_defaults.unit": "leabra", **settings})


def compiled(graph, seed=1):
    return Simulation(graph, seed, "compiled")


def test_the_unit_alone_brings_emergents_defaults():
    plan = (sim := compiled(network())).plan
    assert [(phase.name, phase.max_steps) for phase in plan.phases] == [("minus", 75), ("plus", 25)]
    assert {(p.learning.rule_name, p.learning.rate) for p in plan.projections} == {("xcal", 0.04)}
    assert [layer.inhibition_parameters.get("gain") for layer in plan.layers] == [None, 1.8, 1.8]
    assert not plan.biases
    weights = sim.weights("h1", "output")
    assert 0.25 <= weights.min() < 0.3 and 0.7 < weights.max() <= 0.75
    np.testing.assert_array_equal(weights.T, sim.weights("output", "h1"))


def test_a_recording_holds_the_same_network_and_resumes_to_the_same_bits(tmp_path):
    graph = network(**{"training.stop": "never", "node_defaults.params": {"decay": 0.5}})
    whole = compiled(graph)
    whole.train(PAIRS, epochs=6)
    compiled(graph).train(PAIRS, epochs=3, record=tmp_path / "run.h5")
    bionet.resume(tmp_path / "run.h5", PAIRS, epochs=6)
    resumed = Simulation.from_recording(tmp_path / "run.h5")
    assert resumed.plan.protocol_name == "leabra" and not resumed.plan.biases
    for each in (resumed, copy.deepcopy(whole)):
        np.testing.assert_array_equal(each.weights("input", "h1"), whole.weights("input", "h1"))
        np.testing.assert_array_equal(each.predict(PAIRS)["h1"], whole.predict(PAIRS)["h1"])


def test_it_learns_emergents_random_associations_as_fast_as_emergent(real_data):
    """Go needs a median of 35.5 epochs, and from 23 to 46, over ten seeds."""
    graph = chain([5, 5], [7, 7], [7, 7], [5, 5], edge={"feedback": "free"}, first={})
    settings = {
        "node_defaults.unit": "leabra",
        "edge_defaults.feedback_gain": 0.2,
        "nodes.output.inhibition": {"kind": "fffb", "gain": 1.4},
        "learning.rule": {"kind": "xcal", "balance": 1},
        "training.epochs": 100,
    }
    table = real_data / "emergent/random_5x5_25.tsv"
    epochs = [compiled(with_settings(graph, settings), k).train(table).epochs for k in range(10)]
    assert 23 <= np.median(epochs) <= 46


def test_opposite_and_lateral_edges_start_symmetric_unless_they_are_independent():
    graph = network()
    graph.edges["h1", "output"].clear()
    graph.add_edge("output", "h1", direction="feedback", connect={"probability": 0.5})
    graph.add_edge("h1", "h1")
    for independent in (False, True):
        settings = {"edge_defaults.feedback_init": "independent"} if independent else {}
        sim = compiled(with_settings(graph, settings))
        up, down = sim.weights("h1", "output"), sim.weights("output", "h1").T
        lateral = sim.weights("h1", "h1")
        assert np.array_equal(up[down > 0], down[down > 0]) != independent
        assert np.array_equal(lateral, lateral.T) != independent


def test_normal_weights_have_a_mean_and_are_clipped():
    init = {"mean": 0.25, "sigma": 0.7}
    graph = network(**{"nodes.h1.shape": 2000, "edges.input.h1.init": init})
    weights = compiled(graph).weights("input", "h1")
    # The normal distribution's shares below -0.25 / 0.7 and above 0.75 / 0.7
    assert [(weights == 0).mean(), (weights == 1).mean()] == pytest.approx([0.36, 0.142], abs=0.015)


@pytest.mark.parametrize("uniform", [0, 1])
@pytest.mark.parametrize("each_step", [0, 1])
def test_noise_is_added_to_the_conductance_in_every_step(uniform, each_step, engine):
    params = {"g_e_noise": 0.02, "uniform_noise": uniform, "noise_each_step": each_step}
    nodes = {"units": {"shape": 3000, "unit": "leabra", "params": params}}
    sim = Simulation(graph_of(nodes, [], settling={"steps": 2}), 1, engine)
    first, second = sim.settle({}, trace=True).trace.variable("units", "g_e")
    added = second - first * (1 - 1 / 1.4)
    assert first.std() == pytest.approx(0.02 / 3**0.5 if uniform else 0.02, rel=0.05)
    assert (np.abs(first).max() <= 0.02) == bool(uniform)
    assert np.corrcoef(first, added)[0, 1] == pytest.approx(0 if each_step else 1, abs=0.06)
    assert not np.allclose(first, sim.settle({}, trace=True).trace.variable("units", "g_e")[0])


def test_noise_on_a_clamped_input_is_added_before_and_after_its_clip():
    params = {"nodes.input.params": {"act_noise": 0.1}}
    state = compiled(network(**params)).settle({"input": PAIRS["input"][0]})
    noise = 0.1 * state.variable("input", "trial_normal")
    np.testing.assert_allclose(state["input"], np.clip(PAIRS["input"][0] + noise, 0, 0.95) + noise)


def test_a_late_input_shows_the_pattern_before_for_one_step_even_with_events():
    event = {"at": {"time": 5}, "input": {"layer": "output", "value": 0}}
    graph = network(**{"nodes.input.params": {"late_clamp": 1}})
    traces = []
    for sim in map(compiled, (graph, with_settings(graph, {"events": [event]}))):
        sim.settle({"input": PAIRS["input"][0]})
        traces.append(
            sim.settle({"input": PAIRS["input"][1]}, trace=True).trace.variable("h1", "net")
        )
    # One of six inputs is expected to be active, and the feedback has a sixth of the gains.
    sent = 0.95 * sim.weights("input", "h1") / 1.2
    np.testing.assert_allclose(traces[0][:2], sent[:2])
    np.testing.assert_allclose(*traces)


def test_half_the_step_gives_the_same_answers():
    sim = compiled(network())
    assert sim.train(PAIRS)["train"]["pattern_success"] == 1
    usual = sim.predict(PAIRS)["output"]
    sim.do(set={"settling.dt": 0.5})
    assert [phase.max_steps for phase in sim.plan.phases] == [150, 50]
    np.testing.assert_allclose(sim.predict(PAIRS)["output"], usual, atol=0.05)


def test_clamping_the_output_alone_settles_for_as_long_as_the_minus_phase():
    graph = network(**{"edges.input.h1.feedback": "free"})
    assert compiled(graph).settle({"output": PAIRS["output"][0]}).steps == 75
    assert compiled(graph).settle({name: rows[0] for name, rows in PAIRS.items()}).steps == 75


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning.protocol": "two_phase"}, "each phase must start from the one before"),
        ({"settling.phases.minus.start": "previous"}, "`decay` says"),
        ({"settling.order": "asynchronous"}, "step together"),
        ({"nodes.h1.params.decay": 2}, "params.decay: it must be at most 1"),
        ({"nodes.h1.params.smoothing": 0}, "must be above 0"),
        ({"nodes.h1.params.long_gain": 0.2}, "long_min must be below long_gain"),
        ({"nodes.h1.params.theta": 1}, "theta must be below E_e"),
        ({"nodes.h1.inhibition": {"kind": "fffb", "pool_gain": 2}}, "the layer has no pools"),
        ({"nodes.h1.params.fixed_activity": True}, "expected a number, not true"),
        ({"nodes.h1.params.Gain": 50}, "unknown parameter.*gain"),
        ({"nodes.h1.inhibition": {"kind": "kwta", "k": 2}}, "no g_theta"),
        ({"nodes.input.inhibition": "fffb"}, "inhibition does nothing"),
        ({"nodes.input.unit": "logistic"}, "reads pre_avg"),
        ({"learning.rule": "hip_encoder"}, "reads p.*_encode"),
        ({"learning.rule": {"kind": "xcal", "momentum": 1}}, "momentum: it must be"),
        ({"edges.input.h1.synapse": {"contrast": 0}}, "contrast: it must be above 0"),
        ({"edges.input.h1.phases": {"minsu": {"gain": 2}}}, "no such phase.*minus"),
        ({"edges.input.h1.init": {"mean": 2, "sigma": 1}}, r"lie within \[0, 1\]"),
        ({"nodes.h1.teacher": "input"}, "only an output has a teacher"),
        ({"edges.h1.output.feedback": "none"}, "no error signal can reach h1"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(TopologyError, match=message):
        compiled(network(**settings)).train(PAIRS, epochs=1)


def test_a_layer_without_pools_passes_over_inherited_pool_inhibition():
    pooled = {"node_defaults.inhibition": {"kind": "fffb", "pool_gain": 3}}
    own = {"nodes.h1.inhibition.gain": 1.5}
    one, other = (compiled(network(**x, **own)).predict(PAIRS) for x in (pooled, {}))
    np.testing.assert_array_equal(one["output"], other["output"])
    in_pools = compiled(network(**pooled, **own, **{"nodes.h1.pools": 2})).predict(PAIRS)
    assert in_pools["h1"].sum() < one["h1"].sum() / 2


def test_a_parameter_of_the_usual_inhibition_or_rule_is_set_without_its_kind():
    settings = {
        "node_defaults.inhibition.lag": 3,
        "nodes.h1.inhibition.gain": 2,
        "learning.rule.momentum": 0,
        "edges.input.h1.rule.balance": 1,
    }
    plan = compiled(network(**settings)).plan
    inhibition = [plan.layer(name).inhibition_parameters for name in ("h1", "output")]
    assert [(x["gain"], x["lag"]) for x in inhibition] == [(2, 3), (1.8, 3)]
    rule = network(**settings).edges["input", "h1"]["rule"]
    assert rule == {"kind": "xcal", "momentum": 0, "balance": 1}
    sim = compiled(network())
    sim.do(set={"nodes.h1.inhibition.gain": 2})
    assert sim.plan.layer("h1").inhibition_parameters["gain"] == 2


def test_switching_a_part_on_within_a_phase_is_refused_with_a_way_round_that_works():
    event = {"at": {"time": 5}, "set": {"nodes.h1.params.adaptation": 1}}
    with pytest.raises(TopologyError, match=r"switch a part of a model on or off.*tiny value"):
        compiled(network(events=[event])).predict(PAIRS)
    tiny = network(events=[event], **{"nodes.h1.params.adaptation": 1e-9})
    adapted, usual = (compiled(x).predict(PAIRS)["h1"] for x in (tiny, network()))
    assert adapted.sum() < 0.95 * usual.sum()


def test_the_export_to_brian2_is_refused_in_one_sentence():
    with pytest.raises(bionet.BionetError, match=r"the units of input, h1, output, whose state"):
        compiled(network()).to_brian2()


def test_an_absolute_gain_is_refused_where_gains_are_absolute_already():
    with pytest.raises(TopologyError, match="absolute already"):
        compiled(chain(2, 2, edge={"absolute_gain": 2}))


@pytest.mark.quick
def test_the_longest_formulas_agree_in_both_precisions():
    """Their loops take over a page of stack, for which Windows calls a function of its own."""
    parts = {"node_defaults.params.adaptation": 1, "node_defaults.params.g_e_noise": 1e-9}
    pattern = {name: rows[0] for name, rows in PAIRS.items()}
    single, double = (
        compiled(network(precision=precision, **parts)).learn(pattern)["plus"]["h1"]
        for precision in ("float32", "float64")
    )
    assert double.max() > 0.5
    assert single == pytest.approx(double, abs=1e-3)


def test_lesions_sequences_scales_and_frequencies_resume_and_are_reported(engine, tmp_path):
    data = {
        "input": 5 + 10 * PAIRS["input"],
        "output": PAIRS["output"],
        "sequence": np.repeat([0, 1, 2], 2),
        "often": np.repeat([1, 2, 1.5], 2),
    }
    settings = {
        "training.stop": "never",
        "node_defaults.params": {"decay": 0.5},
        "data": {"scale": "minmax", "frequency": "often"},
        "events": [{"at": {"epoch": 2}, "lesion": {"layer": "h1", "units": [0, 1, 2]}}],
    }
    whole, path = Simulation(network(**settings), 1, engine), tmp_path / "run.h5"
    whole.train(data, epochs=5)
    Simulation(network(**settings), 1, engine).train(data, epochs=3, record=path)
    bionet.resume(path, data, epochs=5)
    resumed = Simulation.from_recording(path)
    np.testing.assert_array_equal(resumed.weights("input", "h1"), whole.weights("input", "h1"))
    hidden = resumed.predict(data)["h1"]
    np.testing.assert_array_equal(hidden, whole.predict(data)["h1"])
    assert not hidden[:, :3].any() and hidden.max() > 0.5
    bionet.analysis.report(path, tmp_path / "run.html")
    assert "lesion" in (tmp_path / "run.html").read_text("utf-8")
