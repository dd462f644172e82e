"""Smaller, seeded versions of the thesis's tables.

The expected rates are those of a separate implementation, and the published ones where it agrees.
"""

import math

import pytest

import bionet
from bionet.experiments.studies.description import read_study
from bionet.topology import with_settings


def measure(study, label, replicates):
    sweeps = read_study(study)[0].sweeps.values()
    sweep, row = next((s, row) for s in sweeps for row in s.rows if row.label == label)
    graph = with_settings(bionet.read_topology(sweep.topology), sweep.set)
    return bionet.sweep(graph, replicates, cells=[row.set], seed=1).cells.iloc[0]


@pytest.mark.parametrize(
    ("study", "label", "replicates", "rate", "of", "median"),
    [
        ("encoder", "BAL", 500, 0.654, 2000, 354),
        ("encoder", "BAL TLR", 1000, 0.939, 5000, 812),
        ("encoder", "BAL TLR, candidates", 1000, 0.999, 5000, 7),
        ("encoder", "GeneRec", 500, 0.900, 1000, 258),
        ("encoder", "GeneRec, two rates", 500, 0.710, 300, 74),
        ("encoder", "BiGeneRec", 300, 0.923, 1000, 146),
    ],
)
def test_a_row_is_within_sampling_error_of_the_reference(
    study, label, replicates, rate, of, median
):
    found = measure(study, label, replicates)
    error = math.sqrt(rate * (1 - rate) * (1 / replicates + 1 / of))
    assert found.success_rate == pytest.approx(rate, abs=3 * error)
    assert median / 1.5 < found.median_epochs < median * 1.5


@pytest.mark.parametrize(
    ("study", "label", "epochs"),
    [("encoder", "encoder-tlr-wide", 10), ("encoder", "encoder", 60), ("cbva", "cbva-generec", 10)],
)
def test_a_bundled_setting_beats_the_thesis(study, label, epochs):
    found = measure(study, label, 1000)
    assert found.success_rate == 1
    assert found.mean_epochs < epochs
