import numpy as np
import pytest
from networks import chain, graph_of

from bionet import Recording, Simulation
from bionet.errors import DataError, TopologyError


def leabra(**settings):
    return chain(3, 4, 2, edge={"feedback": "free"}, node_defaults={"unit": "leabra"}, **settings)


def test_a_state_and_each_step_of_its_trace(engine):
    sim = Simulation(leabra(), 1, engine)
    state = sim.settle({"input": [1, 0, 1]}, trace=True)
    steps = sum((state.trace[x] * state.trace.variable(x, "g_e")).sum(1) for x in state) / 9
    assert steps[-1] > 0.05
    np.testing.assert_allclose(sim.harmony(state.trace), steps, rtol=1e-5)
    assert sim.harmony(state) == pytest.approx(steps[-1], rel=1e-5)
    with pytest.raises(DataError, match="needs a State"):
        sim.harmony(dict(state))


def test_the_feature_is_the_mean_over_the_training_patterns(tmp_path):
    data = {"input": np.eye(3)[:2], "output": np.eye(2)}
    sim = Simulation(leabra(record={"features": ["harmony"]}), 1, "compiled")
    sim.train(data, epochs=2, record=tmp_path / "run.h5")
    each = [sim.harmony(sim.settle({"input": x})) for x in data["input"]]
    with Recording(tmp_path / "run.h5") as recorded:
        assert recorded.epochs["harmony"].iloc[-1] == pytest.approx(np.mean(each), rel=1e-5)


def test_units_without_a_conductance_are_refused():
    sim = Simulation(chain(3, 4, 2), 1, "compiled")
    with pytest.raises(TopologyError, match=r"h1.*excitatory conductance g_e"):
        sim.harmony(sim.settle({"input": [1, 0, 1]}))
    with pytest.raises(TopologyError, match="excitatory conductance g_e"):
        Simulation(chain(3, 4, 2, record={"features": ["harmony"]}))


def test_the_courses_cats_and_dogs(real_data):
    """The figures are from emergent's own program."""
    sizes = {"Name": 10, "Identity": 10, "Color": 4, "FavoriteFood": 4, "Size": 3, "Species": 2}
    nodes = {
        name: {"shape": size, "role": "input"}
        | {"inhibition": {"kind": "fffb", "gain": 4 if size == 10 else 1.8, "lag": 3}}
        for name, size in (sizes | {"FavoriteToy": 4}).items()
    }
    edges = [(name, "Identity", {"feedback": "free"}) for name in nodes if name != "Identity"]
    edges[0][2]["connect"] = "one_to_one"
    params = {"expected_activity": 0.25, "fixed_activity": 1, "soft_clamp": 1, "gain": 40, "tau": 4}
    nodes["Identity"]["role"] = "hidden"
    defaults = {"unit": "leabra", "params": params}
    graph = graph_of(nodes, edges, node_defaults=defaults, settling={"steps": 100})
    sim = Simulation(graph, engine="compiled")
    sim.load_weights(real_data / "course/ch3/cats_dogs/cats_dogs.wts")
    for size, theirs in ([0, 0, 0], 0.1580), ([0, 0, 1], 0.1137), ([0, 1, 0], 0.1135):
        state = sim.settle({"Species": [1, 0], "Size": size})
        assert sim.harmony(state) == pytest.approx(theirs, abs=1e-4)
