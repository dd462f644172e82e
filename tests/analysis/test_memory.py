"""No analysis holds a number for each pair of units of a wide, sparsely connected layer."""

import tracemalloc

import numpy as np
import pytest
from networks import chain

from bionet import analysis

WIDTH = 6000


@pytest.fixture(scope="module")
def wide(record):
    sparse = {"connect": "one_to_one", "feedback": "free"}
    graph = chain(WIDTH, WIDTH, WIDTH, edge=sparse, training={"epochs": 1})
    graph.add_edge("output", "input", connect="one_to_one", direction="feedback")
    graph.add_edge("input", "output", connect="one_to_one")
    values = (np.random.default_rng(0).random((4, WIDTH)) < 0.5).astype(float)
    data = {"input": values, "output": values}
    rec = record(graph, data=data)
    return rec, analysis.responses(rec, data)


FEW = {"most_units": 16}
ANALYSES = {
    "fields": lambda rec, found: analysis.plot_fields(found, "h1", **FEW),
    "sheets": lambda rec, found: analysis.plot_weight_sheets(rec, "input", "h1", **FEW),
    "symmetry": lambda rec, found: analysis.weight_symmetry(rec),
    "backward": lambda rec, found: analysis.plot_backward_images(rec, **FEW),
    "angles": lambda rec, found: analysis.gradient_angles(rec),
    "components": lambda rec, found: analysis.principal_components(found),
    "network": lambda rec, found: analysis.plot_network(rec),
}


@pytest.mark.filterwarnings("ignore:.*never trained")
@pytest.mark.parametrize("name", ANALYSES)
def test_memory_is_less_than_a_byte_for_each_pair_of_units(wide, name):
    ANALYSES[name](*wide)  # imports and compiles
    tracemalloc.start()
    try:
        ANALYSES[name](*wide)
        assert tracemalloc.get_traced_memory()[1] < WIDTH**2
    finally:
        tracemalloc.stop()
