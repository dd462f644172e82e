"""An analysis that runs a recorded Leabra trial again gives what the run gave."""

import numpy as np
import pytest
from networks import chain

from bionet import Recording, Simulation, analysis
from bionet.topology import with_settings

NOISY_SEQUENCES = {
    "nodes.h1.params.g_e_noise": 0.02,
    "record.trials": 2,
    "data.sequence": "sequence",
}


@pytest.mark.parametrize(
    "settings",
    [
        {"nodes.input.params.soft_clamp": 0.4},
        {"nodes.input.params.act_noise": 0.05},
        NOISY_SEQUENCES,
    ],
)
def test_a_replay_ends_where_the_recorded_test_did(settings, tmp_path):
    rows = ["sequence,input_0,input_1,input_2,output_0,output_1"]
    rows += [f"s{k},{k & 1},{k >> 1 & 1},{k >> 2},{k & 1},{1 - (k & 1)}" for k in range(1, 8)]
    (tmp_path / "data.csv").write_text("\n".join(rows))
    graph = chain(3, 12, 2, edge={"feedback": "free"}, first={}, node_defaults={"unit": "leabra"})
    sim = Simulation(with_settings(graph, {**settings, "training.stop": "never"}), 1, "compiled")
    sim.train(tmp_path / "data.csv", epochs=2, record=tmp_path / "run.h5")
    with Recording(tmp_path / "run.h5") as run:
        recorded = run.activity("h1", "minus", epoch=2, learning=False)
        assert recorded.pattern.max() > 1 and recorded.max() > 0.3
        np.testing.assert_allclose(analysis.hidden_paths(run)[-1], recorded, atol=1e-9)


@pytest.mark.parametrize("protocol", ["leabra", "hippocampus"])
def test_no_target_reaches_the_next_test_trial_through_state_that_lasts(protocol, engine, tmp_path):
    units = {"unit": "leabra", "params": {"decay": 0}}
    graph = chain(3, 12, 3, edge={"feedback": "free"}, first={}, node_defaults=units)
    sim = Simulation(with_settings(graph, {"learning.protocol": protocol}), 1, engine)
    pairs = {"input": np.eye(3), "output": np.eye(3)}
    sim.train(pairs, epochs=1, record=tmp_path / "run.h5")
    with Recording(tmp_path / "run.h5") as run:
        for phase in run.phases[:-1]:
            recorded = run.activity("output", phase, learning=False)
            found = analysis.responses(run, pairs, phase=phase).activity["output"]
            np.testing.assert_allclose(found, recorded, atol=1e-9)
    np.testing.assert_allclose(sim.predict(pairs)["output"], recorded, atol=1e-9)
