"""Weights and settings as other software spells them, in files and in networkx's own graphs."""

import copy
import json

import networkx as nx
import pytest

from bionet import TopologyError, to_unit_graph
from bionet.plan import build_plan
from bionet.topology import (
    bundled_topologies,
    from_node_link,
    read_topology,
    to_node_link,
    with_settings,
    write_topology,
)
from bionet.topology.data_paths import relate_data

pytestmark = pytest.mark.quick

READERS = {"graphml": nx.read_graphml, "gml": nx.read_gml}


def weights(graph):
    return [weight for *_, weight in to_unit_graph(graph, seed=1).edges(data="weight")]


def chain(key):
    return nx.DiGraph([("a", "b", {key: 3}), ("b", "c", {key: 4})])


def gml(first, second):
    nodes = "".join(
        f'node [ id {n} label "{name}" ]\n' for n, name in enumerate(["a", "1e-3", "c"])
    )
    edges = f"edge [ source 0 target 1 weight {first} ] edge [ source 1 target 2 value {second} ]"
    return f"graph [ directed 1\n{nodes}{edges} ]"


@pytest.mark.parametrize("text", ["5e-05", "-2E+03", "1e2", "1.25e-05", "25e-1"])
def test_gml_numbers_may_have_an_exponent_and_no_point(tmp_path, text):
    (path := tmp_path / "net.gml").write_text(gml(text, text))
    graph = read_topology(path)
    assert list(graph) == ["a", "1e-3", "c"] and weights(graph) == [float(text)] * 2


def test_an_exponent_that_networkx_has_misread_is_refused():
    with pytest.raises(TopologyError, match="has taken 5e-5 for 5"):
        build_plan(nx.parse_gml(gml("5e-05", 1)))


@pytest.mark.parametrize("key", ["value", "Value"])
def test_an_edges_value_is_its_weight_everywhere(tmp_path, key):
    graph = chain(key)
    nx.write_graphml(graph, tmp_path / "net.graphml")
    nx.write_gml(graph, tmp_path / "net.gml")
    (tmp_path / "net.json").write_text(json.dumps(nx.node_link_data(graph, edges="links")))
    edges = f"[{{source: a, target: b, {key}: 3}}, {{source: b, target: c, {key}: 4}}]"
    (tmp_path / "net.yaml").write_text(f"nodes: {{a: , b: , c: }}\nedges: {edges}")
    graphs = [graph, *map(read_topology, tmp_path.iterdir()), from_node_link(to_node_link(graph))]
    graphs += [read(tmp_path / f"net.{suffix}") for suffix, read in READERS.items()]
    assert [weights(each) for each in graphs] == [[3, 4]] * 8
    assert weights(with_settings(graph, {"edges.a.b.weight": 1})) == [1, 4]


def test_a_graph_recorded_by_0_1_0_keeps_its_drawn_weights():
    stored = nx.node_link_data(chain("value"), edges="edges")
    assert weights(from_node_link(stored)) == weights(chain("other")) != [3, 4]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("name", bundled_topologies())
def test_networkx_may_read_what_bionet_wrote(tmp_path, name, suffix):
    write_topology(graph := read_topology(name), path := tmp_path / f"net.{suffix}")
    foreign = READERS[suffix](path)
    before = copy.deepcopy(nx.node_link_data(foreign, edges="edges"))
    relate_data(graph.graph, tmp_path.resolve())  # networkx leaves paths as they were written
    assert to_node_link(foreign) == to_node_link(graph)
    changed = [with_settings(x, {"learning.rate": 0.125}) for x in (foreign, graph)]
    assert to_node_link(changed[0]) == to_node_link(changed[1])
    assert nx.node_link_data(foreign, edges="edges") == before


@pytest.mark.parametrize("suffix", READERS)
def test_numbered_units_keep_their_names_and_settings(tmp_path, suffix):
    graph = nx.DiGraph([(0, 1, {"weight": 2})], learning={"rule": "chl"})
    write_topology(graph, path := tmp_path / f"net.{suffix}")
    foreign = READERS[suffix](path)
    assert to_node_link(foreign) == to_node_link(graph)
    assert list(build_plan(foreign).units) == ["0", "1"]
    assert build_plan(foreign).settings.learning == build_plan(graph).settings.learning


def test_key_defaults_apply_and_drawing_is_left_out():
    graph = nx.parse_graphml(
        """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="s" for="node" attr.name="shape" attr.type="int"><default>2</default></key>
        <key id="x" for="node" attr.name="x" attr.type="float"/>
        <key id="w" for="edge" attr.name="weight" attr.type="double"><default>3</default></key>
        <graph edgedefault="directed"><node id="a"><data key="x">1</data></node>
        <node id="b"><data key="s">1</data></node><edge id="e0" source="a" target="b"/>
        </graph></graphml>"""
    )
    assert weights(graph) == [3, 3]
    graph.nodes["a"]["sahpe"] = 4
    with pytest.raises(TopologyError, match="sahpe: unknown key"):
        build_plan(graph)
