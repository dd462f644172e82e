import copy
import json
import os
import re

import networkx as nx
import numpy as np
import pytest
import yaml

from bionet import TopologyError
from bionet.plan import build_plan, initial_weights
from bionet.topology import (
    bundled_topologies,
    files,
    from_node_link,
    read_topology,
    to_node_link,
    write_topology,
)
from bionet.topology.validation import plain

pytestmark = pytest.mark.quick

SUFFIXES = ["yaml", "json", "graphml", "gml"]
SMALL = """\
nodes:
  input: {shape: 4, role: input}
  output: {shape: 4, role: output}
edges:
  - source: input
    target: output
    rate: 1e-3
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, name="net.yaml"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_topology(name)

    return read


def test_a_bundled_name_gives_a_plain_digraph():
    graph = read_topology("encoder")
    assert type(graph) is nx.DiGraph
    assert graph.nodes["input"] == {"shape": 4, "role": "input"}
    assert graph.edges["hidden", "output"]["feedback"] == "tied"
    assert {"encoder", "encoder-bal", "xor", "mnist", "hierarchy"} <= set(bundled_topologies())


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", bundled_topologies())
def test_bundled_topologies_survive_every_format(name, suffix, tmp_path):
    graph = read_topology(name)
    write_topology(graph, tmp_path / f"net.{suffix}")
    assert nx.utils.graphs_equal(read_topology(tmp_path / f"net.{suffix}"), graph)


@pytest.mark.parametrize(
    ("suffix", "reader"),
    [
        ("graphml", nx.read_graphml),
        ("gml", nx.read_gml),
        ("json", lambda path: nx.node_link_graph(json.loads(path.read_text()), edges="edges")),
    ],
)
def test_networkx_opens_what_is_written(suffix, reader, tmp_path):
    write_topology(read_topology("encoder"), tmp_path / f"net.{suffix}")
    graph = reader(tmp_path / f"net.{suffix}")
    assert graph.nodes["input"]["shape"] == 4
    assert graph.edges["hidden", "output"]["feedback_gain"] == 0.05


def test_written_yaml_means_the_same_to_a_yaml_1_1_reader(tmp_path):
    graph = nx.DiGraph([("on", "01")], settling={"tolerance": 1e-8})
    write_topology(graph, tmp_path / "net.yaml")
    assert yaml.safe_load((tmp_path / "net.yaml").read_text()) == {
        "nodes": {"on": {}, "01": {}},
        "edges": [{"source": "on", "target": "01"}],
        "settling": {"tolerance": 1e-8},
    }


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_numpy_values_and_tuples_are_written_as_plain_values(suffix, tmp_path):
    graph = nx.DiGraph()
    graph.add_node(0, shape=(np.int64(1), 2))
    graph.add_node((0, 1), shape=np.int32(2))
    graph.add_edge(0, (0, 1), weight=np.eye(2), gain=np.float32(0.5))
    write_topology(graph, tmp_path / f"net.{suffix}")
    back = read_topology(tmp_path / f"net.{suffix}")
    assert dict(back.nodes(data="shape")) == {"0": [1, 2], "(0, 1)": 2}
    assert back.edges["0", "(0, 1)"] == {"weight": [[1, 0], [0, 1]], "gain": 0.5}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_undirected_graph_of_units_keeps_its_weights(suffix, tmp_path):
    graph = nx.watts_strogatz_graph(50, 4, 0.3, seed=1)
    weights = np.random.default_rng(1).normal(size=len(graph.edges))
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    write_topology(graph, tmp_path / f"net.{suffix}")
    back = read_topology(tmp_path / f"net.{suffix}")
    assert type(back) is nx.Graph
    assert nx.utils.graphs_equal(back, nx.relabel_nodes(graph, str))


def test_yaml_names_stay_as_typed_and_numbers_follow_yaml_1_2(read):
    graph = read(
        "nodes: {01: , 1.10: , no: , null: }\nedges: [{source: 01, target: 1.10, rate: 1e-8}]"
    )
    assert list(graph) == ["01", "1.10", "no", "null"]
    assert graph.edges["01", "1.10"]["rate"] == 1e-8


def test_aliases_and_merges_give_separate_copies(read):
    graph = read("nodes:\n  a: &a {shape: [2, 2], rate: 1}\n  b: *a\n  c: {<<: *a, rate: 2}")
    graph.nodes["a"]["shape"].append(9)
    assert graph.nodes["b"] == {"shape": [2, 2], "rate": 1}
    assert graph.nodes["c"] == {"shape": [2, 2], "rate": 2}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    assert nx.utils.graphs_equal(read(SMALL.replace("\n", "\r\n").encode(encoding)), read(SMALL))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL + "    gian: 2", "net.yaml:8: edge input -> output: gian: unknown key. Did you m"),
        (SMALL + "learning:\n  rate: -1", "net.yaml:9: learning.rate: it must be greater than"),
        (SMALL + "    rate: 2", "net.yaml:8: rate is given twice, first on line 7"),
        (SMALL + "  - {source: input, target: output}", "net.yaml:8: edge input -> output: this"),
        (SMALL + "  - {source: input, target: outpt}", "no node 'outpt'. Did you mean 'output'?"),
        (SMALL + "  - {source: input}", "net.yaml:8: edge number 2 has no target"),
        (SMALL + "  - input -> output", "net.yaml:4: edges: expected a list of entries"),
        (SMALL + "---\n" + SMALL, "net.yaml:8: a second document"),
        (SMALL + "format: 99\nnew: 1", "net.yaml:8: format: this is format 99"),
        (SMALL + "name: !!python/object/apply:len [[]]", "net.yaml:8: a graph file holds plain"),
        (SMALL.replace("  input", "\tinput"), "Indent with spaces, not tabs"),
        (SMALL.replace("edges:", "edges:\xa0"), "no-break space"),
        (SMALL.replace("edges", "edge"), "net.yaml:4: edge: unknown key. Did you mean 'edges'?"),
        ("nodes: [a, b]", "net.yaml:1: nodes: expected each node under its name"),
        ("nodes:\n  a: 4", "net.yaml:2: node a: expected keys and values"),
        ("name: caf\xe9".encode("cp1252"), "net.yaml: this is not UTF-8 text"),
        ("", "net.yaml: the file is empty"),
    ],
)
def test_bad_yaml_is_refused_with_its_line(read, text, message):
    with pytest.raises(TopologyError, match=re.escape(message)):
        read(text)


def test_a_missing_file_names_the_nearest_bundled_topology():
    with pytest.raises(TopologyError, match=r"no such file.*Did you mean 'encoder'"):
        read_topology("encodr")


BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(20)
)
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(1100))
PAST_LIMITS = {
    "bomb.yaml": (BOMB, r"aliases stand for [\d,]+ values, and the limit is 2,000,000"),
    "chain.yaml": (CHAIN, "nested more than 32 deep"),
    "itself.yaml": ("nodes: &a {b: *a}", "no finished value above has the anchor &a"),
    "deep.yaml": ("[" * 100_000, "nested more than 32 deep|maximum nesting depth"),
    "deepish.yaml": ("[" * 40 + "]" * 40, "nested more than 32 deep"),
    "deep.json": ("[" * 100_000, "nested more than 32 deep"),
    "deepish.json": ("[" * 40 + "]" * 40, "nested more than 32 deep"),
    "deep.gml": ("graph [ " + "a [ " * 100_000, "nested more than 32 deep"),
    "entity.graphml": ('<!DOCTYPE g [<!ENTITY a "b">]><graphml>&a;</graphml>', "DOCTYPE"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_files_past_a_limit_are_refused(read, name):
    text, message = PAST_LIMITS[name]
    with pytest.raises(TopologyError, match=message):
        read(text, name)


def test_a_huge_file_is_refused_unread(tmp_path):
    (tmp_path / "net.yaml").touch()
    os.truncate(tmp_path / "net.yaml", 300_000_000)
    with pytest.raises(TopologyError, match="it is 300 MB, and the limit for a graph file is 256"):
        read_topology(tmp_path / "net.yaml")


def test_a_data_path_follows_its_file(read, tmp_path):
    graph = read(SMALL + "data: {source: tables/a.csv}")
    assert graph.graph["data"]["source"] == str(tmp_path / "tables" / "a.csv")
    write_topology(graph, tmp_path / "copies" / "net.yaml")
    assert "source: '../tables/a.csv'" in (tmp_path / "copies" / "net.yaml").read_text()
    assert read_topology(tmp_path / "copies" / "net.yaml").graph == graph.graph


def test_a_data_name_that_is_also_a_path_must_be_spelled_as_one(read, tmp_path):
    (tmp_path / "mnist").mkdir()
    with pytest.raises(TopologyError, match=r"net.yaml:8: data.source: mnist is both.*\./mnist"):
        read(SMALL + "data: {source: mnist}")
    write_topology(read(SMALL + "data: {source: ./mnist}"), "copy.yaml")
    assert read_topology("copy.yaml").graph["data"]["source"] == str(tmp_path / "mnist")


def test_writing_replaces_a_file_only_when_told_and_only_whole(tmp_path, monkeypatch):
    path = tmp_path / "net.yaml"
    path.write_text("mine")
    with pytest.raises(TopologyError, match="exists already"):
        write_topology(read_topology("xor"), path)

    def full_disk(self, text, **options):
        self.write_bytes(text[:10].encode())
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.Path, "write_text", full_disk)
        with pytest.raises(TopologyError, match="No space left"):
            write_topology(read_topology("xor"), path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    write_topology(read_topology("xor"), path, overwrite=True)
    assert read_topology(path).graph["data"] == {"source": "xor"}


def outline(plan):
    """What an engine takes from a plan, with layers by name."""

    def rates(learning):
        return learning and (learning.rule, learning.rate, learning.hebb)

    return [
        [(x.name, x.shape, x.role, x.parameters, x.k, x.dropout, x.score) for x in plan.layers],
        [(p.edge, p.direction, p.gain, p.tied, rates(p.learning)) for p in plan.projections],
        [(b.layer.name, b.direction, rates(b.learning)) for b in plan.biases],
        [(p.method, p.order, p.dt, p.tolerance, p.min_steps, p.max_steps) for p in plan.phases],
        {key: value.tobytes() for key, value in initial_weights(plan, 0).items()},
        plain(plan.settings.model_dump()),
    ]


@pytest.mark.parametrize("name", bundled_topologies())
def test_filling_in_defaults_leaves_the_plan_as_it_was(name):
    graph = read_topology(name)
    before = copy.deepcopy(graph)
    filled = json.loads(json.dumps(to_node_link(graph, fill_defaults=True)))
    assert filled["graph"]["format"] == 2
    assert filled["graph"]["edge_defaults"]["gain"] == graph.graph.get("edge_defaults", {}).get(
        "gain", 1
    )
    assert outline(build_plan(from_node_link(filled))) == outline(build_plan(graph))
    assert nx.utils.graphs_equal(graph, before)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    write_topology(xor := read_topology("xor"), "~/net.yaml")
    assert (tmp_path / "home" / "net.yaml").exists()
    assert list(read_topology("~/net.yaml")) == list(xor)
