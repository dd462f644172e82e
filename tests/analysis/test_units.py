import numpy as np
import pytest
from networks import logistic

import bionet
from bionet import analysis


def test_fields_are_means_weighted_by_activity(wired):
    receptive = analysis.receptive_fields(wired, "hidden")
    # Unit 0 is at 1 for pattern 0 and at 0.5 for pattern 1.
    assert receptive.sel(unit=0).values == pytest.approx(np.array([[2 / 3, 1 / 3, 0, 0]]))
    assert receptive.sel(unit=1).isnull().all()
    assert list(receptive.dead) == [False, True]
    projective = analysis.projective_fields(wired, "hidden")
    assert projective.sel(unit=0).values == pytest.approx([1, 0, 0, 0])


def test_selectivity_dead_units_and_sparseness(wired):
    index = analysis.selectivity(wired, "hidden")
    assert index.values == pytest.approx([(1 - 0.5 / 3) / (1 + 0.5 / 3), np.nan], nan_ok=True)
    assert list(index.preferred) == ["0", ""]
    assert list(analysis.dead_units(wired, "output")) == [False, True, True, False]
    table = analysis.sparseness(wired)
    assert table.loc["input"].tolist() == pytest.approx([4, 0, 0.25, 1, 1, 0])
    lifetime = (1 - (1.5 / 4) ** 2 / (1.25 / 4)) / (1 - 1 / 4)
    assert table.loc["hidden"].tolist() == pytest.approx([2, 1, 0.25, 1, lifetime, 0])


@pytest.fixture(scope="module")
def letters():
    sim = bionet.Simulation(bionet.read_topology("letters"), 1, "compiled")
    images = np.random.default_rng(0).random((3, 66, 66)) < 0.1
    return sim, analysis.responses(sim, {"input": images}, None)


@pytest.mark.parametrize(
    ("layer", "pool", "first", "window"),
    [
        ("v1", 6, 16 * 24, [40, 66, 0, 26]),
        ("v1", (0, 1), 8, [0, 26, 20, 46]),
        ("v2", 1, 8, [0, 46, 20, 66]),
        ("v4", None, 0, [0, 66, 0, 66]),
    ],
)
def test_the_true_window_follows_the_wiring_down(letters, layer, pool, first, window):
    fields = analysis.receptive_fields(letters[1], layer, pool)
    assert fields.unit[0] == first
    for edge, expected in zip(("top", "bottom", "left", "right"), window, strict=True):
        assert (fields[edge] == expected).all()


def test_the_plot_outlines_live_units_and_crosses_out_dead_ones(letters):
    dead = int(analysis.dead_units(letters[1], "v1", 6).sum())
    outlines, crosses = analysis.plot_fields(letters[1], "v1", 6).axes[0].collections
    assert 0 < dead < 64
    assert (len(outlines.get_segments()), len(crosses.get_segments())) == (64 - dead, 2 * dead)
    assert np.ptp(outlines.get_segments()[0], axis=0).tolist() == [26, 26]


def test_weights_lie_on_the_sending_sheet(letters):
    sim, _ = letters
    sheets = analysis.weight_sheets(sim, "input", "v1", pool=5)
    unit = sheets.isel(unit=9)
    assert np.isfinite(unit[20:46, 40:]).all() and unit.count() == 26 * 26
    assert (unit.fillna(0).values.ravel() == sim.weights("input", "v1")[:, 9 * 24 + 17]).all()
    assert analysis.weight_symmetry(sim).values == pytest.approx(np.ones((1, 3)))


def test_backward_images_are_the_backward_pass(bal):
    down = bal.weights("output", "hidden") + bal.bias("hidden", "feedback")
    expected = logistic(
        logistic(down) @ bal.weights("hidden", "input") + bal.bias("input", "feedback")
    )
    assert analysis.backward_images(bal).values[:, 0] == pytest.approx(expected)
    assert analysis.backward_images(bal, [0, 0, 1, 0]).values[0, 0] == pytest.approx(expected[2])


def test_an_analysis_leaves_a_simulation_alone(wired):
    heard, before = [], wired.weights("input", "hidden")
    wired.on("phase_settled", heard.append)
    analysis.receptive_fields(wired, "hidden")
    analysis.gradient_angles(wired)
    analysis.settling_traces(wired)
    assert not heard and (wired.weights("input", "hidden") == before).all()


def test_changed_data_are_refused_unless_named(record, tmp_path):
    np.savez(path := tmp_path / "data.npz", input=np.eye(4), output=np.eye(4))
    run = record("encoder", {"training.epochs": 1}, path)
    np.savez(path, input=np.eye(4)[::-1], output=np.eye(4))
    with pytest.raises(bionet.DataError, match="have changed"):
        analysis.selectivity(run)
    assert analysis.selectivity(run, data=path).size == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: analysis.receptive_fields(run, "hiden"), "Did you mean 'hidden'"),
        (lambda run: analysis.receptive_fields(run, "hidden", 1), "no pool 1"),
        (lambda run: analysis.dead_units(run, split="test"), "no split 'test'"),
        (lambda run: analysis.backward_images(run), "no feedback reaches input"),
        (lambda run: analysis.similarity(run, by="writer"), "no label 'writer'"),
        (lambda run: analysis.learning_curves(run, "acuracy"), "Did you mean 'accuracy'"),
        (lambda run: analysis.settling_traces(run, pattern=4), "no pattern 4"),
        (lambda run: analysis.responses(run, most=0), "most is"),
    ],
)
def test_a_slip_is_named(encoder, call, message):
    with pytest.raises(bionet.BionetError, match=message):
        call(encoder)


def test_analyses_see_a_simulations_lesions(wired):
    wired.do(lesion={"layer": "hidden", "units": [0]})
    assert list(analysis.dead_units(wired, "hidden")) == [False, True]
    with pytest.raises(bionet.BionetError, match="does not allow for lesions"):
        analysis.true_gradient(wired)
