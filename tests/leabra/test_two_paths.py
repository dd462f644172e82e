"""An excitatory and an inhibitory edge between the same layers, beside emergent."""

import networkx as nx
import numpy as np
import pytest
from leabra.cycles import Cycles
from leabra.test_figures import PATTERNS, alike, close, network_a, one_to_one

from bionet import Simulation, with_settings


def test_the_figures_of_emergents_own_test(engine):
    graph = nx.MultiDiGraph(one_to_one())
    graph.add_edge("input", "hidden", "inhibition", into="g_i")
    names = "act", "g_e", "g_i"
    trial = Cycles(Simulation(graph, engine=engine), *names).learn(alike(0))
    close([trial["hidden", name][24, 0] for name in names], "0 0.2375 0.475", 5e-6)
    close([trial["hidden", name][99, 0] for name in names], "0.5632278 0.475 0.7622025", 5e-6)
    close([trial["output", name][99, 0] for name in names[1:]], "0.28187358 0.4275", 5e-6)


def lateral(inhibition_first=False):
    graph = nx.MultiDiGraph(network_a())
    edges = [
        (0, {"connect": {"radius": 2, "wrap": True}, "gain": 0.2, "rate": 0.02}),
        ("inhibition", {"into": "g_i", "absolute_gain": 0.2, "rate": 0.1}),
    ]
    for key, edge in edges[:: -1 if inhibition_first else 1]:
        graph.add_edge("Hid", "Hid", key, **edge)
    graph.add_edge("Out", "Out", into="g_i", absolute_gain=0.05)
    # Rounding can tip these thresholds, and part two runs for a reason that is not the edges'.
    return with_settings(graph, {f"node_defaults.params.send_{x}": 0 for x in ("above", "change")})


@pytest.mark.parametrize("inhibition_first", [False, True])
def test_both_kinds_of_lateral_edge_beside_go(go, inhibition_first):
    sim = Simulation(lateral(inhibition_first), 1 + inhibition_first, "compiled")
    cycles, before = Cycles(sim, "act", "g_i"), sim.engine.weights()
    with go(sim.plan, before) as other:
        for trial in range(9):
            pattern = {name: rows[trial % 3] for name, rows in PATTERNS.items()}
            ours, theirs = cycles.learn(pattern), other.trial(pattern, ["Act", "Gi"])
            for layer in ("Hid", "Out"):
                close(ours[layer, "act"], theirs[layer, "Act"])
                close(ours[layer, "g_i"], theirs[layer, "Gi"])
        weights = other.weights()
    for p in sim.plan.projections:
        close(sim.weights(*p.place), weights[p.key])
        if p.sender.name == p.receiver.name == "Hid":
            assert np.abs(weights[p.key] - p.wiring.to_matrix(before[p.key])).max() > 1e-3


def test_a_weight_file_holds_both(tmp_path):
    sim, other = (Simulation(lateral(), seed, "compiled") for seed in (1, 2))
    with pytest.warns(UserWarning, match="in this order"):
        sim.save(tmp_path / "both.wts")
    other.load_weights(tmp_path / "both.wts")
    for name in (None, "inhibition"):
        close(other.weights("Hid", "Hid", name), sim.weights("Hid", "Hid", name), 1e-9)
