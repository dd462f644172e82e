"""Novel-writer error of `letters-best`, each writer novel once, as in docs/best-results.md.

python examples/letters_best.py FOLDER    # <class>/<writer>_<n>.png
"""

import argparse
import time

import numpy as np

import bionet
from bionet import intervals
from bionet.data.loading import list_writers

TEN = {"data.split.writers": 10, "data.transforms.copies": 15}  # as many trials as with five
# With no normalising, letters are still cropped to the ink and centred, as in the paper.
PLAIN = {"data.normalise": None, "data.images.ink_size": 40}
UNDISTORTED = {"data.transforms": {"copies": 30}}


def mlp(graph):
    """One hidden layer under backpropagation, with the same data, batches and schedule."""
    other = graph.copy()
    other.remove_nodes_from(["v1", "v2", "v4"])
    other.add_node("hidden", shape=256, unit="clipped")
    other.add_edges_from([("input", "hidden"), ("hidden", "output")])
    learning = {
        "protocol": "backprop",
        "rate": 0.3,
        "schedule": graph.graph["learning"]["schedule"],
    }
    other.graph.update(learning=learning, settling={"method": "iterate"}, edge_defaults={})
    return other


def rows(best):
    """Each row's label, graph and seeds."""
    yield "letters-best, five writers", best, (1, 2, 3)
    yield "letters-best, ten writers", bionet.with_settings(best, TEN), (1, 2, 3)
    yield "MLP, five writers", mlp(best), (1,)
    yield "MLP, ten writers", mlp(bionet.with_settings(best, TEN)), (1,)
    yield "No preprocessing, five writers", bionet.with_settings(best, PLAIN | UNDISTORTED), (1,)
    yield "Normalised only, five writers", bionet.with_settings(best, UNDISTORTED), (1,)


def error(graph, data, novel, seed):
    fold = bionet.with_settings(graph, {"data.split.novel": novel})
    result = bionet.Simulation(fold, seed, "compiled").train(data)
    return 100 - 100 * result.splits["novel"]["accuracy"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="a folder of capitals, or uji to download them")
    data = parser.parse_args().data
    writers = list_writers(data)[:11]
    print("| Network | Error, % | 95 % across writers | Each seed | CPU s a fold |")
    print("|---" * 5 + "|")
    for label, graph, seeds in rows(bionet.read_topology("letters-best")):
        start = time.process_time()
        errors = np.array([[error(graph, data, x, seed) for x in writers] for seed in seeds])
        found, seconds = intervals.mean(errors.mean(axis=0)), time.process_time() - start
        cells = [label, f"{found.value:.2f}", f"{max(found.low, 0):.1f} to {found.high:.1f}"]
        cells += [
            ", ".join(f"{x:.2f}" for x in errors.mean(axis=1)),
            f"{seconds / errors.size:.0f}",
        ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
