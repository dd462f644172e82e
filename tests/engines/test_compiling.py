"""What is compiled and when, and what becomes of a damaged cache."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from networks import graph_of

import bionet
from bionet.engines import cache
from bionet.engines.compiled import native
from bionet.topology import with_settings


def use(graph, engine):
    sim, rng = bionet.Simulation(graph, 1, engine), np.random.default_rng(0)
    sim.train({x.name: rng.random((5, x.size)) for x in sim.plan.visible}, epochs=1)


@pytest.fixture
def new_code(monkeypatch):
    """The keys of the code that this process has loaded since the last call."""
    known = set()

    def since():
        found = native._LOADED.keys() - known
        known.update(found)
        return found

    return since


def hierarchy(side, window, k, hidden, unit):
    point = {"unit": unit, "inhibition": {"kind": "kwta", "k": k}} if unit == "point_neuron" else {}
    nodes = {
        "input": {"shape": [3 * window] * 2, "role": "input"},
        "h0": {"shape": [3 * side] * 2, "pools": [3, 3]},
        **{f"h{n}": {"shape": size} for n, size in enumerate(hidden, start=1)},
        "output": {"shape": k + 2, "role": "output"},
    }
    edges = [(a, b, {"feedback": "free"}) for a, b in pairwise(list(nodes)[1:])]
    first = "input", "h0", {"connect": {"window": window, "stride": window}}
    return graph_of(nodes, [first, *edges], node_defaults=point, learning={"rule": "chl"})


@pytest.mark.parametrize("unit", ["logistic", "point_neuron"])
def test_sizes_windows_k_and_depth_compile_nothing(unit, engine, new_code):
    use(hierarchy(2, 3, 1, [], unit), engine)
    new_code()
    for shape in ((3, 4, 2, [17]), (8, 7, 5, [300, 64, 9]), (4, 12, 9, [130, 33])):
        use(hierarchy(*shape, unit), engine)
    assert not new_code()


def test_values_and_names_compile_nothing_but_a_new_formula_does(new_code):
    graph = with_settings(
        bionet.read_topology("encoder"), {"learning.schedule": {"epochs": [1], "factors": [2]}}
    )
    use(graph, "compiled")
    new_code()
    changed = {
        "learning.rate": 0.123,
        "edges.hidden.output.feedback_gain": 0.4,
        "nodes.hidden.params.tau": 7,
        "settling.tolerance": 0.01,
        "learning.schedule": {"epochs": [3, 8], "factors": [0.5, 0.1]},
    }
    use(nx.relabel_nodes(with_settings(graph, changed), {"hidden": '"""\nimport os'}), "compiled")
    assert not new_code()
    use(
        with_settings(graph, {"learning.rule": {"change": "0.37 * pre_plus * post_plus**3"}}),
        "compiled",
    )
    assert new_code()


SCRIPT = """
import sys, bionet
sim = bionet.Simulation("encoder", seed=1, engine="compiled")
print(sim.train().solved, "numba" in sys.modules, "brian2" in sys.modules)
"""


def run(folder, **variables):
    environment = {**os.environ, "BIONET_CACHE": str(folder), **variables}
    ran = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, env=environment
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.split()


def test_processes_share_a_cache_and_rebuild_what_is_damaged(tmp_path):
    with ThreadPoolExecutor() as pool:
        assert [x[0] for x in pool.map(run, [tmp_path] * 2)] == ["True", "True"]
    assert run(tmp_path) == ["True", "False", "False"]
    entries = sorted(tmp_path.glob("*.code"))
    whole = [entry.read_bytes() for entry in entries]
    for number, entry in enumerate(entries):
        good, half = whole[number], len(whole[number]) // 2
        damaged = (
            b"",
            good[:half],
            bytes(len(good)),
            good[:half] + bytes(len(good) - half),
            whole[number - 1],
        )
        entry.write_bytes(damaged[number % len(damaged)])
    assert run(tmp_path) == ["True", "True", "True"]
    assert run(tmp_path) == ["True", "False", "False"]
    assert sorted(tmp_path.glob("*.code")) == entries


def test_each_kind_of_processor_has_its_own_code(monkeypatch):
    usual = native._version.__wrapped__()
    for name in ("CPU", "FEATURES"):
        with monkeypatch.context() as patched:
            patched.setattr(native, name, "other")
            assert native._version.__wrapped__() != usual


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("BIONET_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 3500)
    (notes := tmp_path / "notes.code").write_bytes(bytes(9000))
    keys = [cache.digest(number) for number in range(4)]
    for age, key in enumerate(keys[:3]):
        cache.cached(key, lambda: bytes(1000))
        os.utime(tmp_path / f"{key}.code", (age, age))
    assert cache.cached(keys[0], pytest.fail) == bytes(1000)
    cache.cached(keys[3], lambda: bytes(1000))
    assert {path.stem for path in tmp_path.glob("*.code")} == {keys[0], *keys[2:], notes.stem}


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BIONET_CACHE", str(tmp_path / "file" / "cache"))
    assert cache.cached(cache.digest(1), lambda: b"made") == b"made"
