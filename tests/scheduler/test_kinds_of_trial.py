"""`training.trials`: roles and learning rates that change from trial to trial."""

from collections import Counter

import numpy as np
import pytest
from interpreter import Network
from networks import all_weights, chain, changes, graph_of

import bionet
from bionet import Simulation
from bionet.analysis.samples import from_trials, settled
from bionet.data import Patterns
from bionet.errors import BionetError, DataError, TopologyError
from bionet.plan import build_plan, check_learnable, initial_weights
from bionet.topology import with_settings

RANDOM = np.random.default_rng(0)
DATA = {
    "input": RANDOM.random((6, 3)).round(2),
    "output": np.eye(3)[[0, 1, 2, 2, 1, 0]],
    "name": ["a-cue", "a-delay", "a-choice", "b-cue", "b-delay", "b-choice"],
}
PATTERN = {name: DATA[name][0] for name in ("input", "output")}
SWAPPED = {"input": "output", "output": "input"}
MIXED = [
    {"name": "delay", "where": {"Name": "*delay"}, "rate": 0.25},
    {"name": "choice", "where": {"name": ["a-choice", "b-ch*"]}, "roles": {"input": "hidden"}},
    {"name": "back", "chance": 0.6, "roles": SWAPPED},
]


def network(trials, **settings):
    training = {"trials": trials, "stop": "never", "epochs": 3, "shuffle": False}
    graph = chain(3, 4, 3, edge={"feedback": "free"}, training=training)
    return with_settings(graph, {key.replace("__", "."): x for key, x in settings.items()})


def simulation(trials, **settings):
    return Simulation(network(trials, **settings), 1, "compiled")


def recorded(sim, path, data=DATA, **options):
    sim.train(data, record=path / "run.h5", **options)
    return bionet.Recording(path / "run.h5")


@pytest.mark.parametrize(
    ("settings", "engine"),
    [
        ({}, "brian2"),
        ({}, "compiled"),
        ({"training__batch": 4, "learning__optimiser": "adam"}, "compiled"),
        ({"learning__protocol": "centred", "edges__input__h1__delay": 2}, "compiled"),
        ({"learning__protocol": "bal", "settling__method": "iterate"}, "compiled"),
    ],
)
def test_engines_give_what_the_interpreter_gives(settings, engine):
    graph = network(MIXED, settling__max_steps=12, **settings)
    sim = Simulation(graph, 1, engine)
    theirs = Network(sim.plan, {k: x[0] for k, x in initial_weights(sim.plan, 0).items()})
    patterns = sim.load_data(DATA).splits["train"]
    sim.train(DATA)
    for _ in range(3):
        theirs.train(patterns)
    for key, values in theirs.weights().items():
        np.testing.assert_allclose(sim.engine.weights()[key], values, atol=1e-9)


@pytest.mark.parametrize("protocol", ["two_phase", "nudged"])
@pytest.mark.parametrize("unit", ["logistic", "point_neuron"])
def test_a_kind_trains_as_a_graph_with_its_roles_does(protocol, unit):
    def build(roles, trials):
        nodes = {name: {"shape": 3, "role": role} for name, role in roles.items()}
        edges = [("a", "h"), ("h", "b"), ("b", "h"), ("h", "a")]
        ways = (["forward"] * 2 + ["feedback"] * 2)[:: 1 if roles["a"] == "input" else -1]
        edges = [
            (*ends, {"direction": way, "weight": np.random.default_rng(k).random((3, 3)).tolist()})
            for k, (ends, way) in enumerate(zip(edges, ways, strict=True))
        ]
        settings = {"learning": {"protocol": protocol}, "settling": {"steps": 30}}
        settings |= {"node_defaults": {"unit": unit, "bias": "none"}}
        return Simulation(
            graph_of(nodes, edges, training={"trials": trials}, **settings), 1, "compiled"
        )

    swapped = {"a": "output", "b": "input"}
    ours = build({"a": "input", "h": "hidden", "b": "output"}, [{"roles": swapped}])
    # An input of point neurons is scaled by its pattern only if it is never free.
    rarely_free = [{"chance": 1e-9, "roles": {"b": "hidden"}}] * (unit == "point_neuron")
    theirs = build({**swapped, "h": "hidden"}, rarely_free)
    pattern = {"a": [1, 0, 0], "b": [0, 1, 1]}
    (got, phases), (wanted, expected) = (
        changes(x, lambda x=x: x.learn(pattern)) for x in (ours, theirs)
    )
    assert abs(phases["minus"]["a"] - phases["plus"]["a"]).max() > 1e-3
    for name in "ahb":
        for phase in phases:
            np.testing.assert_allclose(phases[phase][name], expected[phase][name], atol=1e-12)
    for key in wanted:
        np.testing.assert_allclose(got[key], wanted[key], atol=1e-12)


def test_a_rate_scales_the_change_of_every_weight_and_bias():
    kinds = [{"where": {"name": "x"}, "rate": 0.25}, {"name": "still", "chance": 0.01, "rate": 0}]
    found = []
    for trials, kind in (([], None), (kinds, 0), (kinds, "still")):
        sim = simulation(trials)
        found.append(changes(sim, lambda sim=sim, kind=kind: sim.learn(PATTERN, kind=kind))[0])
    for key, whole in found[0].items():
        np.testing.assert_allclose(found[1][key], whole / 4, atol=1e-15)
        assert not found[2][key].any()
    assert found[0]["h1", "forward"].any()
    with pytest.raises(BionetError, match=r"no kind 'stil'\. Did you mean 'still'"):
        sim.learn(PATTERN, kind="stil")


def test_the_recording_says_each_trials_kind_and_chances_are_kept(tmp_path):
    sim = simulation(MIXED, record__trials="all", training__epochs=200)
    with recorded(sim, tmp_path) as recording:
        trials = recording.trials
        shown = recording.store.read("phases/minus/output", trials.index.to_numpy())
    kinds = trials.groupby(["learning", trials["name"].str[2:]])["trial_kind"].agg(Counter)
    assert kinds[True, "delay"] == {"delay": 400}
    assert kinds[True, "cue"].keys() == {"back", ""}
    assert abs(kinds[True, "cue"]["back"] - 240) < 4 * (400 * 0.6 * 0.4) ** 0.5
    assert (kinds[False, "cue"], kinds[False, "choice"]) == ({"": 2}, {"choice": 2})
    is_clamped = (shown == DATA["output"][trials["pattern"]]).all(axis=1)
    assert list(is_clamped) == list(trials["trial_kind"] == "back")
    assert trials["minus_response_time"][is_clamped].isna().all()


def test_the_repeats_of_a_pattern_draw_their_kinds_apart(tmp_path):
    kinds = [{"chance": "equal"}, {"chance": "equal", "roles": SWAPPED}]
    sim = simulation(kinds, data__frequency="freq", training__epochs=1)
    with recorded(sim, tmp_path, {**DATA, "freq": [40, 0, 0, 0, 0, 0]}) as recording:
        assert set(recording.trials.query("learning")["trial_kind"]) == {"0", "1"}


@pytest.mark.parametrize("how", [{}, {"where": {"name": "*"}}, {"chance": 1}])
@pytest.mark.parametrize("protocol", ["two_phase", "bia"])
def test_no_test_shows_a_layer_its_target(how, protocol, tmp_path):
    sim = simulation([{**how, "roles": SWAPPED}], learning__protocol=protocol)
    with recorded(sim, tmp_path) as recording:
        assert recording.epochs["online_accuracy"].isna().all()
    plain = simulation([{"chance": 1, "roles": {"input": "hidden"}}], learning__protocol=protocol)
    plain.engine.set_weights(sim.engine.weights())
    assert sim.test(DATA)["train"]["sse"] == plain.test(DATA)["test"]["sse"] > 1


def test_online_accuracy_is_over_the_trials_that_gave_an_answer(tmp_path):
    kinds = [{"where": {"name": "b*"}, "roles": SWAPPED}]
    sim = simulation(kinds, training__batch="all", training__epochs=1)
    right = sim.test({key: x[:3] for key, x in DATA.items()})["test"]["accuracy"]
    with recorded(sim, tmp_path) as recording:
        assert list(recording.epochs["online_accuracy"]) == [right] != [0]


def test_an_output_can_be_scored_and_never_clamped():
    sim = simulation([{"roles": {"output": "hidden"}}], learning__rule="cpca")
    phases = sim.learn(PATTERN)
    np.testing.assert_allclose(phases["plus"]["output"], phases["minus"]["output"], atol=1e-3)
    assert "accuracy" in sim.test(DATA)["test"]


def test_settle_clamps_what_it_is_given():
    sim = simulation(
        [{"roles": {"input": "hidden"}}, {"where": {"name": "x"}, "roles": {"input": "input"}}]
    )
    assert list(sim.settle({"input": [1, 0, 1]})["input"]) == [1, 0, 1]


@pytest.mark.filterwarnings("error")
def test_feedback_that_some_kind_trains_is_not_called_untrained():
    sim = simulation(MIXED)
    sim.train(DATA)
    assert not sim.settle({"output": [1, 0, 1]}).notes


def test_a_resumed_run_and_a_sweep_draw_the_same_kinds(tmp_path):
    whole = simulation(MIXED, training__epochs=6)
    result = whole.train(DATA)
    recorded(simulation(MIXED), tmp_path).close()
    bionet.resume(tmp_path / "run.h5", DATA, epochs=6)
    resumed = all_weights(Simulation.from_recording(tmp_path / "run.h5", engine="compiled"))
    assert all(np.array_equal(x, resumed[key]) for key, x in all_weights(whole).items())
    swept = bionet.sweep(whole.graph, data=DATA, replicates=2, seed=1, cores=1)
    assert swept.replicates["train_sse"][0] == result.splits["train"]["sse"]


def test_a_replay_from_the_recording_alone_follows_the_kinds(tmp_path):
    sim = simulation(MIXED)
    with recorded(sim, tmp_path) as recording:
        sample = from_trials(recording, "train", None, None)
    wanted = sim.engine.probe(sim.load_data().splits["train"]).activity["minus"]["h1"]
    found = settled(sim.engine, sample, {sim.engine.plan.layer("h1"): sim.engine.plan.phases[0]})
    np.testing.assert_array_equal(found["h1"], wanted)
    unlabelled = Patterns({name: DATA[name] for name in PATTERN}, "")
    assert (sim.engine.probe(unlabelled).activity["minus"]["h1"][2] != wanted[2]).all()


@pytest.mark.parametrize(
    ("trials", "settings", "message"),
    [
        ([{"roles": {"outptu": "input"}}], {}, "no layer 'outptu'. Did you mean 'output'"),
        ([{"roles": {"h1": "input"}}], {}, "no patterns for a hidden layer"),
        ([{"roles": {"input": "target"}}], {}, "'target' is not known"),
        ([{"rate": 1}, {"rate": 2}], {}, "only one kind can apply to all"),
        ([{"chance": 0.7}, {"chance": 0.7}], {}, "add up to 1.4"),
        ([{"chance": 1}, {"chance": "equal"}], {}, "leaves nothing"),
        ([{"chance": 30}], {}, "above 0 and up to 1"),
        ([{"chance": 1, "where": {"name": "a"}}], {}, "not both"),
        ([{"name": "a"}, {"name": "a", "chance": 1}], {}, "another kind is called 'a'"),
        ([{"rate": 0}], {}, "every trial has rate 0"),
        ([{"roles": {"output": "hidden"}}], {}, "No kind in training.trials both has an output"),
        (
            [
                {"roles": {"output": "hidden"}},
                {"chance": 0.5, "rate": 0, "roles": {"output": "output"}},
            ],
            {},
            "No kind",
        ),
        ([{"roles": SWAPPED}], {"edges__input__h1__feedback": "none"}, "nothing reaches input"),
        ([{"roles": SWAPPED}], {"learning__protocol": "ubal"}, "phases settle"),
    ],
)
def test_kinds_that_cannot_work_are_refused(trials, settings, message):
    with pytest.raises(TopologyError, match=message):
        check_learnable(build_plan(network(trials, **settings)))


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"nme": "*"}, "trials.1.where needs the label 'nme'. Did you mean 'name'"),
        ({"name": "delay"}, "trials.1.where matches no pattern.* name has: a-cue, a-delay"),
        ({"name": "a-cue"}, "that an earlier kind has not taken"),
    ],
)
def test_a_where_that_matches_nothing_is_refused(where, message, tmp_path):
    sim = simulation([{"where": {"name": "*cue"}}, {"where": where}])
    with pytest.raises(DataError, match=message):
        sim.train(DATA, record=tmp_path / "run.h5")
    assert not list(tmp_path.iterdir())
