"""How long a large graph of single units takes to build, and what a step of it costs.

python -m benchmarks.unit_graphs [--nodes N] [--edges M] [--repeats R]

The targets are under 5 s to build with a warm cache, and a step about as dear as SciPy's sparse
product with the same matrix.
"""

import argparse
import time
import timeit

import networkx as nx
import numpy as np

import bionet

STEPS = 500


def measure(options, directed):
    graph = nx.gnm_random_graph(options.nodes, options.edges, seed=1, directed=directed)
    weights = np.random.default_rng(1).normal(0, 0.2, options.edges)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    graph.graph["settling"] = {"steps": STEPS}
    matrix = nx.to_scipy_sparse_array(graph).T.tocsr()
    activity = np.full(options.nodes, 0.5)

    def step(act):
        return min(timeit.repeat(act, number=1, repeat=options.repeats)) / STEPS

    def products():
        for _ in range(STEPS):
            matrix @ activity

    for engine in ("compiled", "brian2"):
        bionet.Simulation(graph, 1, engine).settle({})  # warms the cache, and imports Brian2
        started = time.perf_counter()
        sim = bionet.Simulation(graph, 1, engine)
        built = time.perf_counter() - started
        settled = sim.settle({})["hidden"]
        assert np.allclose(settled, 1 / (1 + np.exp(-(matrix @ settled))))
        ours, theirs = step(lambda sim=sim: sim.settle({})), step(products)
        print(
            f"{'directed' if directed else 'undirected':<10} {engine:<8} build {built:.2f} s; "
            f"step {ours * 1e6:.0f} µs, SciPy's product {theirs * 1e6:.0f} µs: {ours / theirs:.2f}×"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--edges", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    for directed in (True, False):
        measure(parser.parse_args(), directed)
