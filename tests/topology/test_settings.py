import re

import networkx as nx
import pytest

import bionet
from bionet import TopologyError
from bionet.topology import parse_setting, read_topology, with_settings

pytestmark = pytest.mark.quick


@pytest.fixture
def graph():
    graph = nx.DiGraph(
        node_defaults={"unit": "point_neuron", "inhibition": {"kind": "kwta", "fraction": 0.25}},
        learning={"rate": 0.5, "schedule": {"epochs": [3, 6], "factors": [0.5, 0.1]}},
        training={"stop": "never"},
    )
    graph.add_node("input", shape=4)
    graph.add_node("v1", shape=8)
    graph.add_node("v1.5", shape=8, inhibition="fffb", bias="none")
    graph.add_edge("input", "v1", connect={"window": 2, "stride": 1}, init={"sigma": 1})
    graph.add_edge("v1", "v1.5", rate=1)
    return graph


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("learning.rate=1e-3", ("learning.rate", 0.001)),
        (" nodes.v1.shape = [2, 3]", ("nodes.v1.shape", [2, 3])),
        ("training.shuffle=false", ("training.shuffle", False)),
        ("learning.rate=null", ("learning.rate", None)),
        ("data.source=C:\\a=b.csv", ("data.source", "C:\\a=b.csv")),
        ("training.stop={measure: rmse}", ("training.stop", {"measure": "rmse"})),
    ],
)
def test_values_are_yaml(text, parsed):
    assert parse_setting(text) == parsed


@pytest.mark.parametrize("text", ["learning.rate", "learning.rate=", "=1", "nodes.v1.shape=[2"])
def test_malformed_settings_are_refused(text):
    with pytest.raises(TopologyError, match=r"KEY=VALUE|not valid YAML"):
        parse_setting(text)


def test_the_copy_knows_what_changed_and_the_original_is_untouched(graph):
    once = with_settings(graph, {"learning.rate": 0.1})
    twice = with_settings(once, {"edges.input.v1.hebb": 0})
    assert twice.origin.overrides == {("learning", "rate"), ("edges", "input", "v1", "hebb")}
    assert (twice.graph["learning"]["rate"], twice.edges["input", "v1"]["hebb"]) == (0.1, 0)
    assert graph.graph["learning"]["rate"] == 0.5
    assert "hebb" not in once.edges["input", "v1"]


def test_a_key_inside_an_inherited_mapping_keeps_the_rest(graph):
    changed = with_settings(
        graph, {"nodes.v1.inhibition.q": 0.5, "node_defaults.inhibition.fraction": 0.5}
    )
    assert changed.nodes["v1"]["inhibition"] == {"kind": "kwta", "fraction": 0.5, "q": 0.5}
    assert changed.graph["node_defaults"]["inhibition"] == {"kind": "kwta", "fraction": 0.5}


def test_a_key_inside_a_shorthand_keeps_its_meaning_and_names_may_hold_dots(graph):
    changed = with_settings(graph, {"nodes.v1.5.inhibition.gain": 2, "edges.v1.v1.5.gain": 3})
    assert changed.nodes["v1.5"]["inhibition"] == {"kind": "fffb", "gain": 2}
    assert changed.edges["v1", "v1.5"]["gain"] == 3


def test_a_key_replaces_its_alternatives(graph):
    changed = with_settings(
        graph,
        {
            "nodes.v1.inhibition.k": 4,
            "edges.input.v1.connect.probability": 0.5,
            "edges.input.v1.init.low": 0,
            "edges.input.v1.init.high": 1,
            "training.stop.measure": "rmse",
            "training.stop.patience": 3,
        },
    )
    assert changed.nodes["v1"]["inhibition"] == {"kind": "kwta", "k": 4}
    assert changed.edges["input", "v1"] == {
        "connect": {"probability": 0.5},
        "init": {"low": 0, "high": 1},
    }
    assert changed.graph["training"]["stop"] == {"measure": "rmse", "patience": 3}


def test_null_removes_a_key(graph):
    changed = with_settings(graph, {"edges.v1.v1.5.rate": None, "edges.input.v1.init.sigma": None})
    assert changed.edges["v1", "v1.5"] == {}
    assert "init" not in changed.edges["input", "v1"]


def test_new_sections_and_entries_of_lists_can_be_set(graph):
    changed = with_settings(
        graph, {"settling.phases.plus.steps": 3, "learning.schedule.factors.1": 0.2}
    )
    assert changed.graph["settling"] == {"phases": {"plus": {"steps": 3}}}
    assert changed.graph["learning"]["schedule"]["factors"] == [0.5, 0.2]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("lerning.rate", 1, "Did you mean 'learning'?"),
        ("learning.rat", 1, "learning.rat: unknown key. Did you mean 'rate'?"),
        ("learning.rat", None, "Did you mean 'rate'?"),
        ("learning.rate.x", 1, "learning.rate: this is one value"),
        ("learning.schedule.factors.2", 1, "a list of 2, numbered from 0"),
        ("nodes.inptu.rate", 1, "there is no node inptu. Did you mean 'input'?"),
        ("nodes.input", 1, "name one of its keys"),
        ("nodes.v1.inhibition.kk", 1, "node v1: inhibition.kk: unknown key. Did you mean 'k'?"),
        ("edges.input.v2.rate", 1, "there is no edge input.v2. Did you mean 'input.v1'?"),
    ],
)
def test_unknown_names_are_refused_with_the_nearest(graph, key, value, message):
    with pytest.raises(TopologyError, match=re.escape(message)):
        with_settings(graph, {key: value})


def test_a_name_that_fits_two_edges_is_refused():
    with pytest.raises(TopologyError, match=r"could mean a -> b.c or a.b -> c"):
        with_settings(nx.DiGraph([("a", "b.c"), ("a.b", "c")]), {"edges.a.b.c.rate": 1})


def test_a_bad_value_is_not_blamed_on_a_line_of_the_file():
    with pytest.raises(TopologyError, match=r"^encoder.yaml: learning.rate: it must be"):
        with_settings(read_topology("encoder"), {"learning.rate": -1})


@pytest.mark.parametrize("connect", [{"window": 2, "shared": True}, {"pairs": [[0, 1]]}])
def test_every_kind_of_connection_gives_way_to_another(graph, connect):
    graph.edges["input", "v1"]["connect"] = connect
    changed = with_settings(graph, {"edges.input.v1.connect.probability": 0.5})
    assert changed.edges["input", "v1"]["connect"] == {"probability": 0.5}


def test_another_kind_of_inhibition_drops_only_the_keys_that_it_lacks():
    letters = bionet.read_topology("letters")
    for kind, kept in (("fffb", {}), ("kwta", {"fraction": 0.125})):
        changed = bionet.with_settings(letters, {"nodes.v1.inhibition.kind": kind})
        assert changed.nodes["v1"]["inhibition"] == {"kind": kind, **kept}


def test_a_key_without_its_section_and_a_file_without_its_suffix_get_a_hint(tmp_path):
    with pytest.raises(bionet.TopologyError, match=r"Did you mean training\.epochs"):
        bionet.with_settings(graph := bionet.read_topology("encoder"), {"epochs": 5})
    bionet.write_topology(graph, tmp_path / "mine.yaml")
    with pytest.raises(bionet.TopologyError, match=r"Did you mean .*mine\.yaml"):
        bionet.read_topology(tmp_path / "mine")
