"""A Hopfield memory from a plain networkx graph completes damaged patterns."""

from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import bionet

SIDE = 8


def main(folder=Path("recordings")):
    pixels = list(product(range(SIDE), repeat=2))
    row, column = np.transpose(pixels)
    memories = np.where([row // 2 % 2, column < 4, (row // 4 + column // 2) % 2], 1, -1)
    graph = nx.complete_graph(pixels)
    for a, b, edge in graph.edges.data():
        edge["weight"] = memories[:, pixels.index(a)] @ memories[:, pixels.index(b)] / len(pixels)
    graph.graph.update(
        node_defaults={"unit": "tanh"},
        edge_defaults={"gain": 3},
        settling={"order": "asynchronous"},
    )
    sim, random = bionet.Simulation(graph, seed=1, engine="compiled"), np.random.default_rng(1)

    figure, axes = plt.subplot_mosaic("abEEE;cdEEE;efEEE", layout="constrained", figsize=(8, 4.5))
    recalled, energies = [], []
    for memory, flips, places in zip(memories, (8, 12, 16), ("ab", "cd", "ef"), strict=True):
        damaged = memory * np.where(random.permutation(len(pixels)) < flips, -1, 1)
        state = sim.settle({}, start=dict(zip(pixels, damaged, strict=True)), trace=True)
        recalled.append([state[pixel] for pixel in pixels])
        energies.append(sim.free_energy(state.trace))
        for place, image in zip(places, (damaged, recalled[-1]), strict=True):
            axes[place].imshow(np.reshape(image, (SIDE, SIDE)), cmap="gray", vmin=-1, vmax=1)
            axes[place].set(xticks=[], yticks=[])
        axes["E"].plot(1 + np.arange(state.steps), energies[-1], label=f"{flips} flipped")
    axes["a"].set(title="Damaged")
    axes["b"].set(title="Recalled")
    axes["E"].set(xlabel="Time (ms)", ylabel="Free energy", title="One unit moves at a time")
    axes["E"].legend()
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "hopfield.png")
    return memories, np.array(recalled), energies


if __name__ == "__main__":
    memories, recalled, _ = main()
    print(f"{np.mean(np.sign(recalled) == memories):.0%} of the pixels are recalled")
