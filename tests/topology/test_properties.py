"""Any valid topology survives every format, and no damaged file escapes our own errors."""

import re
from contextlib import suppress

import networkx as nx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bionet import TopologyError
from bionet.plan import build_plan
from bionet.topology import read_topology, to_node_link, with_settings, write_topology
from bionet.topology.schema import Edge, Experiment, Node

SUFFIXES = ["yaml", "json", "graphml", "gml"]
seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

AWKWARD = ["", " a", "01", "1e3", "no", "null", "true", "[1]", "()", '"a"', "a.b", "<<", "NaN"]
texts = st.sampled_from([*AWKWARD, "a\r\nb\n", "&amp;", "#", "é×"]) | st.text(max_size=6)
numbers = st.integers(-(2**40), 2**40) | st.floats(allow_nan=False, allow_infinity=False)
sizes = numbers.map(abs)
extents = st.integers(1, 9) | st.lists(st.integers(1, 9), min_size=1, max_size=2)


def some(**keys):
    return st.fixed_dictionaries({}, optional=keys)


nodes = some(
    shape=extents,
    role=st.sampled_from(["input", "hidden", "output"]),
    params=st.dictionaries(texts, numbers, max_size=2),
    bias=st.just("none") | some(learn=st.booleans(), init=numbers | st.lists(numbers, max_size=2)),
    rate=st.none() | sizes,
)
edges = some(
    connect=st.just("full") | st.fixed_dictionaries({"window": extents}),
    feedback=st.sampled_from(["none", "tied", "free"]),
    gain=numbers,
    weight=numbers | st.lists(st.tuples(numbers, numbers).map(list), max_size=2),
)
experiments = some(
    name=texts,
    description=texts,
    node_defaults=nodes,
    edge_defaults=edges,
    settling=some(phases=st.dictionaries(texts, some(steps=st.integers(1, 2**62)), max_size=2)),
    training=some(shuffle=st.booleans(), batch=st.sampled_from([1, "all"])),
    data=some(classes=st.lists(texts, min_size=1, max_size=3, unique=True)),
)


@st.composite
def topologies(draw):
    graph = draw(st.sampled_from([nx.DiGraph, nx.Graph]))()
    graph.graph.update(draw(experiments))
    graph.add_nodes_from(
        draw(st.dictionaries(texts.filter(bool), nodes, min_size=1, max_size=4)).items()
    )
    names = st.sampled_from(list(graph))
    graph.add_edges_from(draw(st.lists(st.tuples(names, names, edges), max_size=4)))
    return graph


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("graphs")


@settings(seeded, max_examples=80)
@given(topologies())
def test_any_valid_topology_survives_every_format(folder, graph):
    for suffix in SUFFIXES:
        write_topology(graph, folder / f"any.{suffix}", overwrite=True)
        assert to_node_link(read_topology(folder / f"any.{suffix}")) == to_node_link(graph)


@pytest.fixture(scope="module", params=SUFFIXES)
def sample(request, folder):
    changes = {
        "nodes.input.shape": [2, 2],
        "nodes.hidden.pools": 2,
        "edges.input.hidden.connect.window": [2, 1],
        "learning.schedule": {"epochs": [3], "factors": [0.5]},
    }
    path = folder / f"sample.{request.param}"
    write_topology(with_settings(read_topology("encoder"), changes), path)
    return path


PIECES = [
    *(
        "",
        "0",
        "-1",
        "1e999",
        "1e-320",
        "9" * 30,
        "0.5",
        "NaN",
        "null",
        "true",
        "[]",
        "{}",
        "[[1]]",
    ),
    *("input", "hidden", "output", "id", "source", "label", "graph", "node", "nodes", "edges"),
    *"[]{}:,\"'<>&*!#-.\n\t\0é",
]
edits = st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(PIECES)), min_size=1, max_size=3)


@pytest.mark.filterwarnings("ignore:.*left out")
@settings(seeded, max_examples=250)
@given(edits=edits)
def test_a_mutated_file_builds_a_plan_or_raises_our_error(sample, edits):
    tokens = re.findall(r"[\w.]+|\s+|.", sample.read_text(encoding="utf-8"))
    for place, piece in edits:
        tokens[place % len(tokens)] = piece
    mutated = sample.with_stem("mutated")
    mutated.write_text("".join(tokens), encoding="utf-8")
    try:
        assert build_plan(read_topology(mutated)).layers
    except TopologyError as error:
        assert str(error).startswith(str(mutated))


KEYS = [
    *Experiment.model_fields,
    *(f"nodes.hidden.{key}" for key in Node.model_fields),
    *(f"edges.hidden.output.{key}" for key in Edge.model_fields),
    *(
        f"{name}.{key}"
        for name, field in Experiment.model_fields.items()
        for key in getattr(field.annotation, "model_fields", ())
    ),
]
VALUES = [None, True, 0, -1, 3, 0.5, 1e-320, 1e308, 10**30, "", "x", [], [2], [[1]], {}, {"x": 1}]


def test_any_key_with_any_kind_of_value_builds_a_plan_or_raises_our_error():
    encoder, built = read_topology("encoder"), 0
    for key in KEYS:
        for value in VALUES:
            with suppress(TopologyError):
                built += bool(build_plan(with_settings(encoder, {key: value})))
    assert len(KEYS) <= built < len(KEYS) * len(VALUES) / 2
