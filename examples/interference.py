"""Catastrophic interference: the task switches at epoch 100, and both are tested throughout."""

from pathlib import Path

import networkx as nx
import numpy as np

import bionet


def main(folder=Path("recordings")):
    # The lists share their cues and differ in a unit for the list, so one network could hold both.
    cues, ones, zeros = np.eye(8), np.ones((8, 1)), np.zeros((8, 1))
    first = {"input": np.c_[cues, ones, zeros], "output": np.eye(8)}
    second = {"input": np.c_[cues, zeros, ones], "output": np.roll(np.eye(8), 3, axis=0)}
    graph = nx.DiGraph(learning={"rate": 0.5}, training={"epochs": 200, "stop": "never"})
    graph.add_node("input", shape=10, role="input")
    graph.add_node("hidden", shape=16)
    graph.add_node("output", shape=8, role="output")
    graph.add_edge("input", "hidden")
    graph.add_edge("hidden", "output", feedback="tied", feedback_gain=0.3)
    graph.graph["events"] = [
        {"every": {"epochs": 2}, "test": {"data": first, "name": "first list"}},
        {"every": {"epochs": 2}, "test": {"data": second, "name": "second list"}},
        {"at": {"epoch": 100}, "data": second},
    ]
    sim = bionet.Simulation(graph, seed=1, engine="compiled")
    sim.train(first)

    tests = sim.events.query("action == 'test'")
    table = tests.pivot(index="epoch", columns="name", values="accuracy")
    axes = table.plot(xlabel="Epoch", ylabel="Accuracy", title="The task switches at epoch 100")
    axes.axvline(100, color="grey", linestyle=":")
    axes.legend()
    folder.mkdir(parents=True, exist_ok=True)
    axes.figure.savefig(folder / "interference.png")
    return table


if __name__ == "__main__":
    print(main().loc[[100, 200]])
