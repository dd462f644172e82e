"""A bad graph gets a message with the file, the line, the node or edge, the key and the mend."""

import tracemalloc

import networkx as nx
import pytest

from bionet import TopologyError
from bionet.plan import build_plan
from bionet.topology import read_topology

pytestmark = pytest.mark.quick

FILE = """\
nodes:
  input: {shape: [66, 66], role: input}
  v1: {shape: [6, 6], pools: [3, 3]}
  output: {shape: 8, role: output}
edges:
  - {source: input, target: v1, connect: {window: [26, 26], stride: [20, 20]}}
  - {source: v1, target: output, feedback: tied}
"""
V1, LAST = "pools: [3, 3]", "feedback: tied}\n"
POINT = f"{V1}, unit: point_neuron"

# The text to replace, what replaces it, how the message starts, and what else it holds.
CASES = {
    "windows overrun": (
        "[20, 20]",
        "[20, 25]",
        "6: edge input -> v1: connect: windows of 26 at stride 25 need 76 columns for 3 pools",
        "but input has 66. A stride of 20 fits.",
    ),
    "windows fall short": (
        "[26, 26]",
        "[25, 26]",
        "6: edge input -> v1: connect: windows of 25 at stride 20 cover only 65 rows",
        "Change the window",
    ),
    "pools": (V1, "pools: [4, 3]", "3: node v1: pools: 6 rows do not", "These do: 1, 2, 3, 6."),
    "one to one": (
        "feedback: tied",
        "connect: one_to_one",
        "7: edge v1 -> output: connect: one_to_one needs equal sizes",
        "v1 has 36 units and output has 8",
    ),
    "unreached output": (
        "edges:",
        "  other: {role: output}\nedges:",
        "5: node other: no input reaches this output",
        "Add an edge to it",
    ),
    "no input": (", role: input", "", "4: node output: no input reaches", "role: input"),
    "unstable dt": (
        V1,
        f"{V1}, params: {{tau: 0.4}}",
        "3: node v1: params.tau: Euler steps of dt = 1 ms",
        "Make settling.dt at most 0.4, or use settling.method: exponential_euler",
    ),
    "zero tau": (V1, f"{V1}, params: {{tau: 0}}", "3: node v1: params.tau: a time", "above 0"),
    "parameter": (V1, f"{V1}, params: {{tua: 1}}", "3: node v1: params.tua: unknown", "'tau'?"),
    "node key": ("pools:", "pols:", "3: node v1: pols: unknown key", "Did you mean 'pools'?"),
    "word": ("tied", "tide", "7: edge v1 -> output: feedback: 'tide'", "Did you mean 'tied'?"),
    "empty layer": ("shape: 8", "shape: 0", "4: node output: shape", "greater than or equal to 1"),
    "score": (V1, f"{V1}, score: winner", "3: node v1: score: only an output", "role: output"),
    "inhibition": (V1, f"{V1}, inhibition: fffb", "3: node v1: inhibition:", "unit: point_neuron"),
    "winners": (
        V1,
        f"{POINT}, inhibition: {{kind: kwta, k: 4}}",
        "3: node v1: inhibition: 4 winners leave no loser",
        "a pool of 4 units",
    ),
    "biases": (V1, f"{V1}, bias: {{init: [1, 2]}}", "3: node v1: bias.init: it has 2", "36 units"),
    "matrix": (
        "feedback: tied",
        "weight: [[1, 2]]",
        "7: edge v1 -> output: weight: the matrix has shape (1, 2)",
        "senders × receivers is (36, 8)",
    ),
    "mirror": (
        "edges:",
        "  v2: {unit: point_neuron}\nedges:\n"
        "  - {source: v2, target: output, feedback: free, feedback_init: mirror}",
        "7: edge v2 -> output: feedback_init: weights into v2 lie within [0, 1]",
        "Give low and high",
    ),
    "loop": (
        LAST,
        "}\n  - {source: output, target: v1}",
        "8: edge output -> v1: forward edges make a loop",
        "direction: feedback",
    ),
    "feedback twice": (
        LAST,
        LAST + "  - {source: output, target: v1, direction: feedback}",
        "7: edge v1 -> output: feedback: the edge output -> v1 is its feedback already",
        "Give only one",
    ),
    "phase": (
        LAST,
        LAST + "settling:\n  phases:\n    minsu: {steps: 3}",
        "10: settling.phases.minsu: no phase of this name",
        "Did you mean 'minus'?",
    ),
    "start": (
        LAST,
        LAST + "settling: {phases: {minus: {start: plus}}}",
        "8: settling.phases.minus.start: 'plus' is not an earlier phase",
        "rest",
    ),
    "steps": (
        LAST,
        LAST + "settling: {min_steps: 9, max_steps: 3}",
        "8: settling.min_steps: 9 is more than max_steps",
        "which is 3",
    ),
    "schedule": (
        LAST,
        LAST + "learning: {schedule: {epochs: [1, 2], factors: [1]}}",
        "8: learning.schedule: it has 2 epochs",
        "1 factors",
    ),
}


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def build(text):
        (tmp_path / "net.yaml").write_text(text)
        return build_plan(read_topology("net.yaml"))

    return build


def test_the_unchanged_file_builds(build):
    assert build(FILE).weight_count == 26 * 26 * 36 + 36 * 8


@pytest.mark.parametrize("case", CASES)
def test_the_message_says_where_what_and_how_to_mend_it(build, case):
    old, new, start, mend = CASES[case]
    with pytest.raises(TopologyError) as raised:
        build(FILE.replace(old, new))
    assert str(raised.value).startswith(f"net.yaml:{start}")
    assert mend in str(raised.value)


def test_a_graph_made_in_python_is_blamed_by_its_edge():
    with pytest.raises(TopologyError, match=r"^edge a -> b: gain: it must be a finite number"):
        build_plan(nx.DiGraph([("a", "b", {"gain": float("nan")})]))


def test_a_network_too_large_for_memory_is_refused_before_it_is_allocated(build):
    build(FILE)
    tracemalloc.start()
    try:
        with pytest.raises(TopologyError, match=r"^net.yaml: .*would need about [\d,]+ GB"):
            build(FILE.replace("shape: 8", "shape: [1000000, 1000000]"))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 10_000_000
