from pathlib import Path

import numpy as np

from bionet import Recording

LEABRA = "net.yaml --data encoder --engine compiled"
GRAPH = """
node_defaults: {unit: leabra, shape: 4}
nodes: {input: {role: input}, hidden: {}, output: {role: output}}
edges: [{source: input, target: hidden}, {source: hidden, target: output, feedback: free}]
training: {stop: never}
"""


def test_a_run_starts_from_the_exported_weights_of_another(cli):
    Path("net.yaml").write_text(GRAPH)
    cli(f"run {LEABRA} --seed 1 --until 3 -o a.h5")
    assert cli("export a.h5 --epoch 2 -o a.wts.gz --json")["output"] == "a.wts.gz"
    assert "exists already" in cli("export a.h5 -o a.wts.gz", 2)
    assert "all the weights" in cli("export a.h5 --layer hidden -o b.wts", 2)
    assert "is a weight file" in cli("show a.wts.gz", 2)
    cli(f"run {LEABRA} --weights a.wts.gz --until 1 -o b.h5")
    with Recording("a.h5") as first, Recording("b.h5") as second:
        ends = "input", "hidden"
        np.testing.assert_allclose(second.weights(*ends, 0), first.weights(*ends, 2), atol=1e-9)
    wider = f"run {LEABRA} --set nodes.hidden.shape=3 --weights a.wts.gz -o c.h5"
    assert "layer hidden has 3 units" in cli(wider, 2)
    assert not list(Path().glob("c.h5*"))
