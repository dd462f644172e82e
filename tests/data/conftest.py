import math
from types import SimpleNamespace

import numpy as np
import pytest

from bionet.data import load_data
from bionet.topology.data_schema import DataSettings


def _layers(**shapes):
    """Layers by shape. Those whose names start with `out` are outputs."""
    return [
        SimpleNamespace(
            name=name,
            shape=(shape := tuple(np.atleast_1d(given).tolist())),
            size=math.prod(shape),
            role="output" if name.startswith(("out", "patient", "ecout")) else "input",
            range=(0.0, 1.0),
        )
        for name, given in shapes.items()
    ]


@pytest.fixture(scope="session")
def layers():
    return _layers


@pytest.fixture(scope="session")
def load():
    """`load(source, {layer: shape}, **settings)`."""

    def load(source, shapes, run_seed=1, test=None, fitted=None, whole=False, **settings):
        data = DataSettings.model_validate(settings)
        options = {"test": test, "fitted": fitted, "whole": whole}
        return load_data(source, data, _layers(**shapes), run_seed, **options)

    return load


@pytest.fixture
def csv(tmp_path):
    """`csv(header, *rows)` writes a table."""

    def write(*lines):
        (path := tmp_path / "table.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write
