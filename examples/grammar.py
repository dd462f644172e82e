"""A context layer learns that a verb agrees with its subject across an adverb (Elman 1990)."""

from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import bionet

AGREEING = {"cat": "sleeps", "dog": "sleeps", "cats": "sleep", "dogs": "sleep"}
ADVERBS = ("often", "never", "still")
WORDS = [*AGREEING, *ADVERBS, "sleeps", "sleep"]


def corpus():
    """Each word of each sentence but the last, with the word that follows it."""
    sentences = [(noun, adverb, AGREEING[noun]) for noun, adverb in product(AGREEING, ADVERBS)]
    words = np.eye(len(WORDS))[[[WORDS.index(word) for word in each] for each in sentences]]
    return {
        "input": np.concatenate(words[:, :-1]),
        "output": np.concatenate(words[:, 1:]),
        "sequence": np.repeat(np.arange(len(sentences)), 2),
    }


def verbs_predicted(has_context):
    graph = nx.DiGraph(learning={"rate": 0.3}, training={"stop": "never"})
    graph.add_node("input", shape=len(WORDS), role="input")
    graph.add_node("hidden", shape=16)
    graph.add_node("output", shape=len(WORDS), role="output")
    graph.add_edge("input", "hidden")
    graph.add_edge("hidden", "output", feedback="tied", feedback_gain=0.3)
    if has_context:
        graph.add_node("context", shape=16, role="context", copies="hidden")
        graph.add_edge("context", "hidden")
    sim, data, shares = bionet.Simulation(graph, seed=1, engine="compiled"), corpus(), {}
    for _ in range(30):
        sim.train(data, epochs=20)
        # Nothing can tell which adverb comes, so only the verbs are scored.
        right = sim.predict(data)["output"].argmax(axis=1) == data["output"].argmax(axis=1)
        shares[sim.epoch] = right[1::2].mean()
    return shares


def main(folder=Path("recordings")):
    table = pd.DataFrame({"with context": verbs_predicted(True), "without": verbs_predicted(False)})
    axes = table.plot(xlabel="Epoch", ylabel="Share of verbs predicted", ylim=(0, 1.03))
    axes.set(title='"cat often sleeps", "dogs never sleep"')
    folder.mkdir(parents=True, exist_ok=True)
    axes.figure.savefig(folder / "grammar.png")
    return table


if __name__ == "__main__":
    print(main().tail(1))
