import networkx as nx
import numpy as np
import pytest

from bionet.plan import build_plan, initial_weights
from bionet.topology import read_topology, with_settings

pytestmark = pytest.mark.quick


def connected(plan, sender, receiver):
    wiring = plan.projection(sender, receiver).wiring
    blocks = np.ones(wiring.shape, bool)
    blocks[wiring.holes] = False
    return wiring.to_matrix(blocks)


def pair(sender, receiver, **edge):
    graph = nx.DiGraph()
    graph.add_node("a", shape=sender, role="input")
    graph.add_node("b", shape=receiver, role="output")
    graph.add_edge("a", "b", **edge)
    return graph


@pytest.fixture(scope="module", params=["hierarchy", "letters"])
def hierarchy(request):
    return build_plan(read_topology(request.param))


@pytest.mark.parametrize(
    ("sender", "receiver", "side", "pools", "window", "stride"),
    [("input", "v1", 66, 3, 26, 20), ("v1", "v2", 24, 2, 16, 8)],
)
def test_each_pool_hears_exactly_its_window(
    hierarchy, sender, receiver, side, pools, window, stride
):
    expected = np.zeros((side, side, 8 * pools, 8 * pools), bool)
    for row, column in np.ndindex(pools, pools):
        top, left = row * stride, column * stride
        seen = expected[top : top + window, left : left + window]
        seen[:, :, 8 * row : 8 * row + 8, 8 * column : 8 * column + 8] = True
    assert np.array_equal(connected(hierarchy, sender, receiver), expected.reshape(side**2, -1))


def test_the_hierarchy_has_596_480_weights_stored_as_blocks(hierarchy):
    one_way, two_way = 26 * 26 * 576, 16 * 16 * 256 + 256 * 144 + 144 * 8
    assert hierarchy.weight_count == one_way + 2 * two_way == 596_480
    weights = initial_weights(hierarchy, 0)
    assert sum(weights[p.key].size for p in hierarchy.projections) == 596_480


def test_feedback_retraces_the_forward_connections(hierarchy):
    for lower, upper in [("v1", "v2"), ("v2", "v4"), ("v4", "output")]:
        forward = connected(hierarchy, lower, upper)
        assert np.array_equal(connected(hierarchy, upper, lower), forward.T)
        assert forward.all() == (lower != "v1")
    assert all(p.receiver.name != "input" for p in hierarchy.projections)


def test_one_to_one_and_lateral_connections():
    graph = pair([2, 2], 4, connect="one_to_one")
    graph.add_edge("b", "b")
    plan = build_plan(graph)
    assert np.array_equal(connected(plan, "a", "b"), np.eye(4))
    assert np.array_equal(connected(plan, "b", "b"), 1 - np.eye(4))


def test_random_connections_have_a_fixed_count_and_follow_the_seed():
    graph = pair(20, 10, connect={"probability": 0.25})
    first, again, other = (connected(build_plan(graph, seed), "a", "b") for seed in (1, 1, 2))
    assert first.sum() == other.sum() == 50
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("edge", "mirrored", "count"),
    [
        ({"feedback": "tied"}, True, 16),
        ({"feedback": "free"}, False, 24),
        ({"feedback": "fixed", "feedback_init": "mirror"}, True, 24),
    ],
)
def test_how_feedback_weights_start(edge, mirrored, count):
    changes = {f"edges.hidden.output.{key}": value for key, value in edge.items()}
    plan = build_plan(with_settings(read_topology("encoder"), changes))
    weights = initial_weights(plan, 0)
    up, down = plan.projection("hidden", "output"), plan.projection("output", "hidden")
    assert np.array_equal(weights[up.key][0, 0], weights[down.key][0, 0].T) == mirrored
    assert plan.weight_count == count


def test_a_given_matrix_is_numbered_row_by_row_whatever_the_pools():
    matrix = np.arange(1.0, 17).reshape(8, 2)
    graph = pair([2, 4], 2, weight=matrix)
    graph.nodes["a"]["pools"] = [1, 2]
    plan = build_plan(graph)
    [projection] = plan.projections
    blocks = initial_weights(plan, 0)[projection.key][0]
    assert np.array_equal(projection.wiring.to_matrix(blocks), matrix)
