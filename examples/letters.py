"""The trained hierarchy that lesion.py and masking.py share."""

from pathlib import Path

import bionet


def trained(folder: Path) -> Path:
    """The recording of a short run on made-up handwriting. It is made once."""
    path = folder / "examples-hierarchy.h5"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        network = bionet.Simulation(bionet.read_topology("hierarchy"), seed=1, engine="compiled")
        network.train(epochs=3, record=path)
    return path
