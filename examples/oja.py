"""Oja's rule finds the first principal component, and a unit adapts. Both are in oja.yaml."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import bionet


def main(folder=Path("recordings")):
    points = np.random.default_rng(1).multivariate_normal([0, 0], [[3, 1.4], [1.4, 1]], 100)
    points -= points.mean(axis=0)
    graph = bionet.read_topology(Path(__file__).with_name("oja.yaml"))
    figure, (cloud, course) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    cloud.scatter(*points.T, s=8, color="grey")
    weights, responses = {}, {}
    for engine, style in (("brian2", "-"), ("compiled", "--")):
        sim = bionet.Simulation(graph, seed=1, engine=engine)
        sim.train({"input": points})
        weights[engine] = sim.weights("input", "component").ravel()
        responses[engine] = sim.settle({"input": [1, 1]}, trace=True).trace["adapting"].ravel()
        cloud.axline((0, 0), weights[engine], linestyle=style, color=f"C{len(weights) - 1}")
        course.plot(2 * np.arange(1, 41), responses[engine], style, label=engine)
    cloud.set(title="The direction of the weights", xlabel="Input 0", ylabel="Input 1")
    course.set(title="The adapting unit, under steady input", xlabel="Time (ms)", ylabel="Activity")
    course.legend()
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "oja.png")
    return points, weights, responses


if __name__ == "__main__":
    points, weights, _ = main()
    print("weights", weights, "first component", np.linalg.svd(points)[2][0])
