import numpy as np
import pytest
from networks import chain

import bionet


def diagonal(**edge):
    edge = {"weight": [[0.5, 0], [0, 0.5]], **edge}
    return chain(2, 2, edge=edge, data={"source": "encoder"}, training={"stop": "never"})


def test_zeros_in_a_weight_matrix_are_no_connections(engine, tmp_path):
    sim = bionet.Simulation(diagonal(), 1, engine)
    sim.train(epochs=3, record=tmp_path / "run.h5")
    bionet.resume(tmp_path / "run.h5", epochs=5)
    with bionet.open_recording(tmp_path / "run.h5") as rec:
        assert len(rec.tidy("weights")) == 2
        for weights in (sim.weights("input", "output"), rec.weights("input", "output")):
            assert (np.diag(weights) > 0.5).all() and np.count_nonzero(weights) == 2


def test_zeros_learn_where_connect_is_given():
    sim = bionet.Simulation(diagonal(connect="full"), 1, "compiled")
    sim.train(epochs=3)
    assert sim.weights("input", "output").all()
    with pytest.raises(bionet.TopologyError, match="give connect: full"):
        bionet.Simulation(diagonal(weight=np.zeros((2, 2))))
