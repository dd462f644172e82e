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
