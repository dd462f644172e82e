"""What a bundled network does is no artefact of its step: half the step gives the same."""

from pathlib import Path

import numpy as np
import pytest

import bionet
from bionet.data import Dataset, Patterns

BUNDLED = sorted(path.stem for path in (Path(__file__).parents[2] / "topologies").glob("*.yaml"))
# `iterate` has no step in time.
INTEGRATED = [
    name
    for name in BUNDLED
    if bionet.read_topology(name).graph.get("settling", {}).get("method") != "iterate"
]
ASSOCIATIONS = {"input": np.eye(4), "output": np.eye(2).repeat(2, axis=0)}


@pytest.mark.parametrize("name", INTEGRATED)
def test_half_the_step_gives_the_same_activity(name):
    graph = bionet.read_topology(name)
    sim = bionet.Simulation(graph, 1, "compiled")
    whole = sim.load_data(ASSOCIATIONS if name == "hebbian" else None).splits["train"]
    patterns = Patterns({k: v[:: 1 + len(v) // 200] for k, v in whole.arrays.items()}, "some")
    result = sim.train(Dataset({"train": patterns}), epochs=10)
    assert result.unsettled <= 0.05 * result.trials * len(sim.plan.phases)

    usual, phase = sim.engine.probe(patterns), sim.plan.phases[0]
    sim.do(set={"settling.dt": phase.dt / 2, "settling.max_steps": 2 * phase.max_steps})
    halved = sim.engine.probe(patterns)
    for phase, layers in usual.activity.items():
        for layer, activity in layers.items():
            gaps = np.abs(activity - halved.activity[phase][layer]).reshape(len(patterns), -1)
            # Of each pattern's worst unit. Where a step is too long, units swing by about 0.9.
            assert np.quantile(gaps.max(axis=1), 0.9) < 0.1, (phase, layer)
