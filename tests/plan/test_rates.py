"""Which rate applies, how weak feedback is made up for, and settings that would do nothing."""

import re

import networkx as nx
import pytest

from bionet import TopologyError
from bionet.plan import build_plan, check_learnable
from bionet.topology import from_node_link, to_node_link, with_settings

pytestmark = pytest.mark.quick


def chain(changes=(), feedback="free"):
    """input -> low <-> high <-> output, as if a file had given the changes."""
    graph = nx.DiGraph()
    graph.add_node("input", shape=4, role="input")
    graph.add_nodes_from(["low", "high"], shape=3)
    graph.add_node("output", shape=2, role="output")
    graph.add_edge("input", "low")
    graph.add_edges_from([("low", "high"), ("high", "output")], feedback=feedback)
    return from_node_link(to_node_link(with_settings(graph, dict(changes))))


def rates(graph):
    projections = build_plan(graph).projections
    return {(p.sender.name, p.receiver.name): p.learning and p.learning.rate for p in projections}


PRECEDENCE = [
    "edges.low.high.rate",
    "nodes.high.rate",
    "edge_defaults.rate",
    "node_defaults.rate",
    "learning.rate",
]


@pytest.mark.parametrize("first", range(len(PRECEDENCE)), ids=PRECEDENCE)
def test_a_rate_is_the_first_given(first):
    given = {key: place + 1 for place, key in enumerate(PRECEDENCE) if place >= first}
    assert rates(chain(given))["low", "high"] == first + 1


def test_an_edges_rate_is_forward_only_and_a_nodes_covers_all_that_it_hears():
    graph = chain({"learning.rate": 1, "edges.low.high.rate": 2, "nodes.high.rate": 3})
    assert rates(graph) == {
        ("input", "low"): 1,
        ("low", "high"): 2,
        ("high", "low"): 1,
        ("high", "output"): 1,
        ("output", "high"): 3,
    }
    assert build_plan(graph).bias("high").learning.rate == 2


@pytest.mark.parametrize("feedback", ["tied", "fixed"])
def test_tied_and_fixed_feedback_have_no_rate_of_their_own(feedback):
    assert rates(chain(feedback=feedback))["high", "low"] is None


WEAK = {"edges.low.high.feedback_gain": 0.5, "edges.high.output.feedback_gain": 0.1}


def test_compensation_divides_by_the_feedback_gains_above():
    graph = chain({**WEAK, "learning.rate": 1, "learning.compensate": True})
    assert rates(graph) == pytest.approx(
        {
            ("input", "low"): 1 / (0.5 * 0.1),
            ("low", "high"): 1 / 0.1,
            ("high", "low"): 1 / 0.1,
            ("high", "output"): 1,
            ("output", "high"): 1,
        }
    )
    assert set(rates(chain({**WEAK, "learning.rate": 1})).values()) == {1}


def test_compensation_leaves_hebbian_learning_alone():
    changes = {"learning.rate": 1, "learning.compensate": True, "edges.input.low.rule": "cpca"}
    assert rates(chain(WEAK | changes))["input", "low"] == 1


def test_the_default_tolerance_shrinks_with_the_error_signal():
    strong, weak = (build_plan(chain(changes)).phases[0].tolerance for changes in ({}, WEAK))
    assert weak == pytest.approx(strong * 0.5 * 0.1)


OWN_RATES = {f"nodes.{name}.rate": 1 for name in ("low", "high", "output")}


@pytest.mark.parametrize(
    ("file", "key", "reason"),
    [
        (OWN_RATES, "learning.rate", "it is overridden everywhere, for example by nodes."),
        ({"edge_defaults.hebb": 0.1}, "learning.hebb", "it is overridden everywhere"),
        ({}, "nodes.input.rate", "no projection learns by it"),
        ({}, "edges.input.low.feedback_gain", "there is no feedback"),
        ({"settling.steps": 5}, "settling.tolerance", "the phases take a fixed number of steps"),
        ({}, "node_defaults.shape", "every node gives its own shape"),
    ],
)
def test_a_changed_setting_with_no_effect_is_refused(file, key, reason):
    build_plan(chain({**file, key: 1}))
    with pytest.raises(TopologyError, match=re.escape(f"this has no effect: {reason}")):
        build_plan(with_settings(chain(file), {key: 1}))


def test_a_changed_setting_that_applies_somewhere_is_taken():
    graph = with_settings(chain({"nodes.low.rate": 1}), {"learning.rate": 2})
    assert (rates(graph)["input", "low"], rates(graph)["low", "high"]) == (1, 2)


@pytest.mark.parametrize(
    ("changes", "mend"),
    [
        ({"edges.high.output.feedback": None}, "the edge high -> output feedback: tied or free"),
        ({"edges.low.high.feedback": None}, "the edge low -> high feedback: tied or free"),
        ({"edges.low.high.feedback_gain": 0}, "the edge low -> high a feedback_gain above 0"),
        ({"nodes.output.role": "hidden"}, "There is no output layer"),
    ],
)
def test_training_refuses_a_projection_that_no_error_can_reach(changes, mend):
    plan = build_plan(chain(changes))
    with pytest.raises(TopologyError, match=f"^edge input -> low: no error signal .*{mend}"):
        check_learnable(plan)


@pytest.mark.parametrize(("key", "value"), [("rule", "none"), ("rule", "cpca"), ("rate", 0)])
def test_a_frozen_or_hebbian_projection_needs_no_error(key, value):
    plan = build_plan(chain({"edges.low.high.feedback": None, f"edges.input.low.{key}": value}))
    check_learnable(plan)
    assert plan.projection("low", "high").learning.rule.error_driven


def test_a_two_way_protocol_needs_a_way_back_to_the_input():
    with pytest.raises(TopologyError, match=r"edge input -> low: .*also runs backward to input"):
        check_learnable(build_plan(chain({"learning.protocol": "bal"})))
