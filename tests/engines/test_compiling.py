import subprocess
import sys

import numba
import numpy as np
import pytest
from bionet.engines.cells import State
from bionet.engines.generator import generate
from bionet.engines.layout import Layout
from bionet.engines.linker import Linker
from bionet.engines.memory import aligned
from bionet.engines.simd import exp, logistic
from bionet.engines.sorting import sort_largest
from scipy.special import expit

import bionet
from bionet.engines import kernels
from bionet.plan import build_plan
from bionet.topology import with_settings


def source(graph, seed=0):
    return generate(Layout(build_plan(graph, seed)))


def test_rates_gains_and_seeds_are_not_in_the_code():
    graph = with_settings(
        bionet.read_topology("encoder"), {"edges.input.hidden.connect": {"probability": 0.6}}
    )
    changed = {
        "learning.rate": 0.123,
        "edges.hidden.output.feedback_gain": 0.4,
        "edges.input.hidden.gain": 2,
        "nodes.hidden.params.tau": 7,
        "settling.tolerance": 0.01,
        "learning.schedule": {"epochs": [3], "factors": [0.5]},
    }
    assert source(with_settings(graph, changed), seed=9) == source(graph)
    assert source(with_settings(graph, {"learning.rule": "chl"})) != source(graph)


def test_no_name_from_a_graph_becomes_source_text():
    import networkx as nx

    graph = bionet.read_topology("encoder")
    assert source(nx.relabel_nodes(graph, {"hidden": '"""\nimport os'})) == source(graph)


def test_a_second_process_loads_everything_from_disk_without_brian2():
    bionet.Simulation(bionet.read_topology("encoder"), engine="compiled")
    script = """
import sys, bionet
from numba.core import event
with event.install_recorder("numba:run_pass") as compiling:
    sim = bionet.Simulation(bionet.read_topology("encoder"), seed=1, engine="compiled")
    print(sim.train().solved, len(compiling.buffer), "brian2" in sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["True", "0", "False"]


def on_array(function, values):
    """Run a function of the state on an array, as `s.x`, with room for results in `s.out`."""
    dtype, size = str(values.dtype), 1024
    state = State({"x": (0, 0, dtype, 1), "out": (0, size * values.itemsize, dtype, 1)})
    memory = aligned(2 * size * values.itemsize).view(dtype)
    memory[: len(values)] = values
    compiled = numba.cfunc(numba.void(state, numba.int64, numba.int64), **kernels.COMPILER_OPTIONS)(
        function
    )
    return Linker.callable_at(compiled.address, 2, returns=False), memory, compiled


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exp_is_accurate_and_keeps_infinities_and_nan(dtype):
    def exponentials(s, size, _):
        for j in range(0, size, s.x.step):
            s.out.wide[j] = exp(s.x.wide[j])

    x = np.r_[np.linspace(-80, 80, 1000), -1e4, 1e4, -np.inf, np.inf, np.nan].astype(dtype)
    call, memory, _compiled = on_array(exponentials, x)
    call(memory.ctypes.data, len(x), 0)
    found = memory[1024:][: len(x)]
    assert found[:1000] == pytest.approx(
        np.exp(x[:1000].astype(float)), rel=3 * float(np.finfo(dtype).eps), abs=0
    )
    np.testing.assert_array_equal(found[1000:], [0, np.inf, 0, np.inf, np.nan])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_logistic_function_is_accurate_and_saturates(dtype):
    def squashed(s, size, _):
        for j in range(0, size, s.x.step):
            s.out.wide[j] = logistic(s.x.wide[j])

    x = np.r_[np.linspace(-20, 20, 1000), 0, -1e30, 1e30, -np.inf, np.inf, np.nan].astype(dtype)
    call, memory, _compiled = on_array(squashed, x)
    call(memory.ctypes.data, len(x), 0)
    found = memory[1024:][: len(x)]
    assert found[:1000] == pytest.approx(
        expit(x[:1000].astype(float)), rel=5 * float(np.finfo(dtype).eps), abs=0
    )
    np.testing.assert_array_equal(found[1000:], [0.5, 0, 1, 0, 1, np.nan])


@pytest.mark.parametrize(
    ("size", "count", "dtype"),
    [(2, 1, "f4"), (3, 4, "f8"), (8, 2, "f4"), (25, 32, "f4"), (64, 8, "f8"), (147, 32, "f4")],
)
def test_the_sorting_network_finds_the_largest_values_in_order(size, count, dtype):
    def largest(s, _, __):
        sort_largest(s.x, size, s.out, count)

    call, memory, _compiled = on_array(largest, np.zeros(1, dtype))
    rng, kept = np.random.default_rng(0), min(size, count)
    for _ in range(300):
        memory[:200] = rng.normal(size=200).round(rng.integers(0, 4))
        call(memory.ctypes.data, 0, 0)
        assert (memory[1024:][:kept] == np.sort(memory[:size])[::-1][:kept]).all()


def test_rank_agrees_with_sorting_whatever_the_ties_and_the_hint():
    def ranked(s, size, k):
        s.out[0], s.out[1], s.out[2], s.out[3] = kernels.rank(s.x, size, k, s.out + 4)

    call, memory, _compiled = on_array(ranked, np.zeros(1, "float32"))
    rng = np.random.default_rng(0)
    for _ in range(2000):
        size = int(rng.integers(2, 70))
        k = int(rng.integers(1, size))
        memory[:80] = rng.normal(size=80).round(rng.integers(0, 3)) * rng.integers(0, 2)
        memory[1028] = rng.normal()
        call(memory.ctypes.data, size, k)
        order = np.sort(memory[:size])[::-1]
        expected = [order[k - 1], order[k], order[:k].mean(), order[k:].mean()]
        assert memory[1024:1028] == pytest.approx(expected, abs=1e-4)
