"""Each script in examples/ shows its effect and writes its figure."""

from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from bionet.engines.integration import import_brian2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("examples")


@pytest.fixture
def run(folder, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    plt.switch_backend("agg")

    def call(name):
        found = import_module(name).main(folder)
        assert plt.imread(folder / f"{name}.png").std() > 0
        return found

    yield call
    plt.close("all")


def test_accuracy_falls_with_the_lesion_and_recovers(run):
    lesioned, retrained = run("lesion").to_numpy().T
    assert lesioned[0] > 0.85 and (np.diff(lesioned) < 0).all() and lesioned[-1] < 0.6
    assert retrained[-1] > lesioned[-1] + 0.2


def test_an_earlier_mask_harms_more(run):
    table = run("masking")
    assert table.accuracy[0] < 0.3 and table.accuracy[80] > 0.85
    assert table.accuracy[0] < table.accuracy[20] < table.accuracy[40]
    assert 5 < table["response time"][80] < 80


def test_the_hopfield_memory_completes_patterns_and_its_free_energy_never_rises(run):
    memories, recalled, energies = run("hopfield")
    assert (recalled * memories > 0.9).all()
    assert all(np.diff(each).max() <= 1e-12 and each[-1] < each[0] - 10 for each in energies)


def test_the_second_task_wipes_out_the_first(run):
    table = run("interference")
    assert table.loc[100].tolist() == [1, 0]
    assert table["second list"][200] == 1 and table["first list"][200] <= 0.25


def test_ojas_rule_and_an_adapting_unit_agree_across_the_engines(run):
    points, weights, responses = run("oja")
    assert weights["brian2"] == pytest.approx(weights["compiled"], abs=1e-10)
    assert responses["brian2"] == pytest.approx(responses["compiled"], abs=1e-10)
    first = np.linalg.svd(points)[2][0]
    assert weights["compiled"] == pytest.approx(
        first * np.sign(first @ weights["compiled"]), abs=0.1
    )
    assert responses["compiled"][-1] < 0.7 * responses["compiled"].max()


def test_only_a_network_with_context_learns_the_grammar(run):
    table = run("grammar")
    assert table["with context"].iloc[-1] == 1 and table["without"].max() <= 0.5


def test_the_exported_network_settles_alike_and_drives_spikes(run):
    import_brian2()  # before the script does, so that Brian2 leaves pytest's handlers alone
    expected, found, spikes = run("spiking")
    assert found == pytest.approx(expected, abs=1e-4)
    assert spikes[2] > 5 and spikes.sum() == spikes[2]
