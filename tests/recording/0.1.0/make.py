"""How bionet 0.1.0 made the recordings beside this file, apart from `encoder.h5`.

They stand for users' files, so they are never made again with a later version.
"""

from pathlib import Path

import networkx as nx
import numpy as np

import bionet


def network(text, engine="compiled"):
    Path("network.yaml").write_text(text)
    return bionet.Simulation(bionet.read_topology("network.yaml"), 1, engine)


def windows():
    sim = network("""
nodes:
  input:  {shape: [6, 6], role: input, inhibition: {kind: kwta, k: 2}}
  v1:     {shape: [4, 4], pools: [2, 2], inhibition: {kind: kwta_average, k: 1}}
  output: {shape: 3, role: output, inhibition: {kind: kwta, k: 1}}
edges:
  - {source: input, target: v1, connect: {window: 4, stride: 2}, hebb: 0.01}
  - {source: v1, target: output, feedback: free, feedback_gain: 0.25}
node_defaults: {unit: point_neuron}
learning: {rule: chl}
training: {epochs: 3, stop: never}
record: {traces: 1}
""")
    images = (np.random.default_rng(0).random((9, 6, 6)) < 0.3).astype(float)
    sim.train({"input": images, "output": np.arange(9) % 3}, record="windows.h5")


def events():
    network(
        """
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 6}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output, feedback: tied}
training: {epochs: 6, stop: never}
data: {source: encoder}
events:
  - {every: {epochs: 2}, test: true}
  - {at: {epoch: 2}, lesion: {layer: hidden, units: [1]}}
  - {at: {epoch: 3}, lesion: {sender: hidden, layer: output, connections: [[0, 2], [3, 1]]}}
  - {at: {epoch: 4}, snapshot: true}
  - {at: {epoch: 4}, set: {learning.rate: 0.5}}
  - {at: {phase: minus, time: 5}, input: {layer: hidden, value: 0.5}}
""",
        "brian2",
    ).train(record="events.h5")


def scaled():
    rows = [(150 + 4 * n, 90 - (7 * n) % 40) for n in range(12)]
    lines = [f"{height},{weight},{2 * height + weight}" for height, weight in rows]
    Path("scaled.csv").write_text("\n".join(["height,weight,dose", *lines, ""]))
    network("""
nodes:
  input:  {shape: 2, role: input}
  output: {shape: 1, role: output}
edges:
  - {source: input, target: output, weight: [[0.5], [0]]}
learning: {rate: 1}
training: {epochs: 5, stop: never}
data:
  source: scaled.csv
  columns: {input: [height, weight], output: [dose]}
  scale: minmax
  split: {validation: 0.25}
""").train(record="scaled.h5")


def units():
    graph = nx.cycle_graph(["a", "b", "c", "d", "e"])
    graph.graph.update(learning={"rule": "chl"}, training={"epochs": 3, "stop": "never"})
    nx.set_node_attributes(graph, {"a": "input", "c": "output"}, "role")
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.train({"a": [0.0, 1.0], "c": [1.0, 0.0]}, record="units.h5")


def sweep():
    graph = bionet.with_settings(bionet.read_topology("encoder"), {"training.epochs": 60})
    varied = {"learning.rate": [0.5, 1]}
    bionet.sweep(graph, 5, varied, seed=1, timeline=[0, 10], record="sweep.h5", cores=1)


def interrupted():
    import signal

    graph = bionet.with_settings(bionet.read_topology("encoder"), {"training.stop": "never"})
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.on("epoch_ended", lambda event: event.epoch == 3 and signal.raise_signal(signal.SIGINT))
    try:
        sim.train(record="interrupted.h5")
    except KeyboardInterrupt:
        print("interrupted")


if __name__ == "__main__":
    for make in (windows, events, scaled, units, sweep, interrupted):
        make()
