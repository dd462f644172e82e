"""Graph files as yEd, Gephi, D3 and networkx save them."""

import json
import re

import networkx as nx
import pytest

from bionet import TopologyError
from bionet.topology import read_topology

pytestmark = pytest.mark.quick

KEYS = """
<key id="label" for="node" attr.name="label" attr.type="string"/>
<key id="shape" for="node" attr.name="shape" attr.type="int"><default>4</default></key>
<key id="x" for="node" attr.name="x" attr.type="float"/>
<key id="other" for="node" attr.name="sahpe" attr.type="int"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
"""
GEPHI = "".join(f'<key id="{c}" for="node" attr.name="{c}" attr.type="int"/>' for c in "rgb")
PAIR = """
<node id="0"><data key="label">retina</data><data key="x">-12.5</data></node>
<node id="1"><data key="label">v1</data><data key="shape">9</data></node>
<edge id="e0" source="0" target="1"><data key="weight">1.0</data></edge>
"""


def graphml(*graphs, keys=KEYS):
    bodies = (f'<graph id="G{n}" edgedefault="directed">{g}</graph>' for n, g in enumerate(graphs))
    return (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}{"".join(bodies)}</graphml>'
    )


@pytest.fixture
def read(tmp_path):
    def read(suffix, text):
        (tmp_path / f"net.{suffix}").write_text(text)
        return read_topology(tmp_path / f"net.{suffix}")

    return read


def test_graphml_takes_names_from_labels_and_values_from_key_defaults(read):
    graph = read("graphml", graphml(PAIR))
    assert dict(graph.nodes) == {"retina": {"shape": 4}, "v1": {"shape": 9}}
    assert dict(graph.edges) == {("retina", "v1"): {"weight": 1}}


def test_gephis_default_weight_does_not_become_every_weight_of_a_projection(read):
    with pytest.warns(UserWarning, match="Gephi's default edge weight"):
        graph = read("graphml", graphml(PAIR, keys=KEYS + GEPHI))
    assert graph.edges["retina", "v1"] == {}


def test_a_file_saved_by_yed(real_data):
    with pytest.warns(UserWarning, match="description, the group Northern Italy .*, url"):
        graph = read_topology(real_data / "graphs" / "yed_created_edges.graphml")
    assert list(graph) == ["Ivrea", "Turin", "Savona", "Brescia"]
    assert set(graph.edges) == {("Turin", "Ivrea"), ("Turin", "Savona"), ("Turin", "Brescia")}


def test_a_real_gml_file_of_two_graphs(real_data):
    with pytest.raises(TopologyError, match=r"twographs-10-28.gml: .*more than one graph"):
        read_topology(real_data / "graphs" / "twographs-10-28.gml")


def test_gml_from_an_editor(read):
    text = """Creator "yFiles"
graph
[
  hierarchic 1 label "" directed 1
  node [ id 0 label "a" graphics [ x 1.0 y 2.0 ] LabelGraphics [ text "a" ] gid 2 ]
  node [ id 1 label "b" shape 2 shape 3 gid 2 ]
  node [ id 2 label "cortex" isGroup 1 ]
  edge [ source 0 target 1 value 0.5 ]
]"""
    with pytest.warns(UserWarning, match="the group cortex"):
        graph = read("gml", text)
    assert dict(graph.nodes) == {"a": {}, "b": {"shape": [2, 3]}}
    assert dict(graph.edges) == {("a", "b"): {"weight": 0.5}}


@pytest.mark.parametrize("edges", ["links", "edges"])
@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
def test_node_link_json_of_any_networkx_version(read, kind, edges):
    document = nx.node_link_data(kind([(1, (2, 3), {"gain": 2})]), edges=edges)
    assert dict(read("json", json.dumps(document)).edges) == {("1", "(2, 3)"): {"gain": 2}}


def test_d3_json_joins_nodes_by_position(read):
    document = {
        "nodes": [{"name": "a", "x": 1, "size": 10}, {"name": "b"}],
        "links": [{"source": 1, "target": 0}],
    }
    assert list(read("json", json.dumps(document)).edges) == [("b", "a")]


def test_json_may_have_the_yaml_layout(read):
    document = {"$schema": "x", "nodes": {"a": {"shape": 2}}, "learning": {"rate": 1}}
    graph = read("json", json.dumps(document))
    assert (dict(graph.nodes), graph.graph) == ({"a": {"shape": 2}}, {"learning": {"rate": 1}})


GROUP = '<node id="g"><graph><node id="member"/></graph></node>'
GML = 'graph [ directed 1 node [ id 0 label "a" ] node [ id 1 label "b" ] %s ]'
LINK = '{"source": "a", "target": "a"}'
REFUSED = [
    ("graphml", graphml(PAIR, PAIR), "it holds 2 graphs (G0, G1)"),
    ("graphml", graphml(PAIR + '<edge source="0" target="1"/>'), "retina -> v1: this edge is giv"),
    ("graphml", graphml(PAIR + '<edge source="1" target="0" directed="false"/>'), "mixes direc"),
    ("graphml", graphml(PAIR + GROUP + '<edge source="0" target="g"/>'), "node g: this is a group"),
    ("graphml", graphml(PAIR + "<hyperedge/>"), "<hyperedge>"),
    ("graphml", graphml(PAIR.replace("retina", "v1")), "node v1: two nodes have this name"),
    ("graphml", graphml(PAIR.replace('"shape"', '"other"')), "node v1: sahpe: unknown key. Did"),
    ("graphml", graphml(PAIR.replace('"shape"', '"d9"')), "no <key> declares its attribute 'd9'"),
    ("gml", GML % ("edge [ source 0 target 1 ] " * 2), "edge a -> b: this edge is given twice"),
    ("gml", GML % "" + "\n" + GML % "", "more than one graph"),
    ("json", f'{{"nodes": [{{"id": "a"}}], "links": [{LINK}, {LINK}]}}', "edge is given twice"),
    ("json", '{"nodes": [{"id": "a"}], "links": [], "edges": []}', "both `edges` and `links`"),
    ("json", '{"nodes": [{"id": "a", "shape": 1, "shape": 2}]}', "shape is given twice"),
    ("json", '{"nodes": [{"id": "a"}], "learning": {}}', "learning: node-link data keeps"),
    ("json", '{\n"nodes": [],\n}', "this is not valid JSON"),
    ("json", '{"nodes": [{"id": "a", "size": 10}]}', "node a: size: unknown key"),
    ("dot", "digraph {}", "ends in one of .yaml"),
]


@pytest.mark.parametrize(("suffix", "text", "message"), REFUSED, ids=[x[2] for x in REFUSED])
def test_nothing_is_dropped_silently(read, suffix, text, message):
    with pytest.raises(TopologyError, match=re.escape(message)):
        read(suffix, text)
