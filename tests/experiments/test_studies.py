import json
import shutil

import numpy as np
import pytest
from scipy import stats

import bionet
from bionet.cli import main
from bionet.experiments.studies import running
from bionet.experiments.studies.description import bundled_studies, read_study
from bionet.experiments.studies.regression import least_squares
from bionet.experiments.studies.results import departure
from bionet.measures.intervals import Estimate
from bionet.plan import build_plan, check_learnable

STUDY = """
title: Two rates
sweeps:
  pair:
    topology: encoder-tlr
    set: {training.epochs: 300, record.features: [dist_H]}
    replicates: 200
    timeline: [0, "log:1:1000:4"]
    rows:
      - {label: fast, published: {success: PUBLISHED}, reason: The cap is lower.}
      - {label: slow, set: {learning.rate: 1}}
    quick: {replicates: 20, set: {training.epochs: 10}}
  grid:
    topology: encoder-tlr
    set: {training.epochs: 100}
    replicates: 20
    vary: {nodes.hidden.rate: [0.001, 1], learning.rate: "log:1:100:3"}
    rows: [{label: all rates}]
tables:
  - {kind: outcomes, title: Outcomes, of: [pair, grid]}
  - {kind: paired, title: Pairs, of: pair, measures: success}
  - {kind: best, title: Best, of: grid}
"""
FIGURES = """
  - {kind: regression, title: Why, of: pair, measures: [train_bit_error, dist_H]}
figures:
  rows: {kind: outcomes, of: pair, caption: Rows}
  map: {kind: map, of: grid, caption: Map}
  time: {kind: timeline, of: pair, measures: [train_accuracy, dist_H], caption: Time}
  why: {kind: regression, of: pair, measures: [train_bit_error, dist_H], caption: Why}
  paths: {kind: paths, of: fast, caption: Paths}
  matches: {kind: matches, of: fast, caption: Matches}
  backward: {kind: backward, of: fast, caption: Backward}
"""


@pytest.fixture
def study(tmp_path):
    def write(text=STUDY, published=99):
        (path := tmp_path / "study.yaml").write_text(text.replace("PUBLISHED", str(published)))
        return path

    return write


def rows_of(summary, place):
    table = summary["tables"][place]
    return [dict(zip(table["header"], row, strict=True)) for row in table["rows"]]


def test_the_command_writes_the_sweeps_the_figures_and_the_summary(study, tmp_path, capsys):
    folder = tmp_path / "out"
    with pytest.raises(SystemExit, match="0"):
        main(["reproduce", str(study(STUDY + FIGURES)), "--seed", "3", "-o", str(folder), "--json"])
    summary = json.loads(capsys.readouterr().out)
    assert summary == json.loads((folder / "study.json").read_text())
    assert summary["command"].endswith("study.yaml --seed 3")
    assert len(summary["figures"]) == 7
    for figure in summary["figures"]:
        assert (folder / figure["file"]).read_bytes().startswith(b"\x89PNG")

    cells = bionet.open_recording(folder / "pair.h5").cells
    fast, slow, pooled = rows_of(summary, 0)
    assert fast["solved"] == f"{cells.successes[0]} of 200"
    assert (fast["rates"], slow["rates"]) == ("0.0002, 500", "0.0002, 1")
    gap = 100 * (cells.success_rate[1] - cells.success_rate[0])
    assert rows_of(summary, 1)[0]["mean"] == f"{gap:+.2f}"

    # Cells share their replicates, so 120 networks are 20 samples.
    grid = bionet.open_recording(folder / "grid.h5").replicates
    interval = stats.ttest_1samp(grid.groupby("replicate").success.mean(), 0).confidence_interval()
    assert summary["measured"]["all rates"]["interval"] == pytest.approx(list(interval))
    assert pooled["solved"] == f"{grid.success.sum()} of 120"
    best = grid.groupby("cell").success.sum().max()
    assert rows_of(summary, 2)[0]["solved"] == f"{best} of 20"


def test_the_verdict_follows_the_measured_interval(study, tmp_path):
    far = running.reproduce(study(), tmp_path, seed=1)
    assert rows_of(far, 0)[0]["reproduces"] == "no: success lower"
    assert "Not reproduced: fast. The cap is lower." in far["notes"]
    low = 100 * far["measured"]["fast"]["interval"][0]
    for published, verdict in (low + 0.01, "yes"), (low - 0.01, "no: success higher"):
        (tmp_path / "study.json").unlink()
        near = running.reproduce(study(published=published), tmp_path)
        assert rows_of(near, 0)[0]["reproduces"] == verdict
        assert any("The cap is lower" in note for note in near["notes"]) == (verdict != "yes")


@pytest.mark.parametrize("how", [{"quick": True}, {"settings": {"training.epochs": 5}}])
def test_another_set_up_is_not_judged(study, tmp_path, how):
    summary = running.reproduce(study(), tmp_path, seed=1, **how)
    assert rows_of(summary, 0)[0]["reproduces"] == "not judged"


def test_mean_epochs_are_not_judged_on_fewer_networks_than_the_study_asks(study, tmp_path):
    path = study()
    path.write_text(path.read_text().replace("published: {", "published: {epochs: 1e6, "))
    verdicts = [
        rows_of(running.reproduce(path, tmp_path / str(size), seed=1, replicates=size), 0)[0]
        for size in (None, 16)
    ]
    assert ["epochs lower" in row["reproduces"] for row in verdicts] == [True, False]


def test_both_sampling_errors_count():
    ours = Estimate(50, 47, 53, "")
    assert departure(ours, Estimate(54.9, 50.9, 60, "")) == ""  # 3 and 4 make 5
    assert departure(ours, Estimate(55.1, 51.1, 60, "")) == "lower"
    assert departure(Estimate(50, np.nan, np.nan, ""), ours) is None


def test_a_stopped_study_goes_on_and_a_finished_one_is_left_alone(study, tmp_path):
    def stop(name, done, total):
        if name == "grid" and done:
            raise KeyboardInterrupt

    path, folder = study(), tmp_path / "stopped"
    with pytest.raises(KeyboardInterrupt):
        running.reproduce(path, folder, progress=stop, cores=1)
    assert not (folder / "grid.h5").exists()
    before = (folder / "pair.h5").stat().st_mtime_ns
    for changed, what in [
        ({"seed": 10**7}, "seed"),
        ({"replicates": 7}, "number of replicates"),
        ({"settings": {"training.epochs": 5}}, "topology"),
    ]:
        with pytest.raises(bionet.RecordingError, match=f"another {what}"):
            running.reproduce(path, folder, **changed)
    with pytest.raises(bionet.DataError, match="not those"):
        running.reproduce(path, folder, data={"input": np.eye(4), "output": np.eye(4)[::-1]})
    resumed = running.reproduce(path, folder)
    assert (folder / "pair.h5").stat().st_mtime_ns == before
    whole = running.reproduce(path, tmp_path / "whole", seed=resumed["seed"])
    assert resumed["tables"] == whole["tables"]
    with pytest.raises(bionet.RecordingError, match=r"study\.json exists"):
        running.reproduce(path, folder)


def test_a_picture_in_the_folder_is_not_overwritten(study, tmp_path):
    (tmp_path / "map.png").write_text("mine")
    with pytest.raises(bionet.RecordingError, match=r"map\.png exists"):
        running.reproduce(study(STUDY + FIGURES), tmp_path)
    assert (tmp_path / "map.png").read_text() == "mine"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates: 200", "replicats: 200", r"yaml:7: .*Did you mean 'replicates'"),
        ("of: grid}", "of: gird}", "Did you mean 'grid'"),
        ("label: slow", "label: fast", "another row or a sweep is called 'fast'"),
        ("  grid:", "  ../grid:", "names a file"),
        ("kind: best", "kind: bets", "Did you mean 'best'"),
        (", measures: success", "", "paired needs `measures`"),
        ("nodes.hidden.rate", "nodes.hiden.rate", "sweeps.grid: .*Did you mean 'hidden'"),
        ('"log:1:1000:4"', "often", "timeline: expected"),
        ("title: Two", "nodes: Two", "a study has the keys"),
    ],
)
def test_a_slip_is_named_before_anything_runs(study, tmp_path, old, new, message):
    with pytest.raises(bionet.BionetError, match=message):
        running.reproduce(study(STUDY.replace(old, new)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_regression_matches_scipy_and_repeated_rows_add_no_certainty():
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    y = 2 * x + 1 + random.normal(size=4000)
    (slope, intercept), explained = least_squares(x[:, None], y, np.arange(4000))
    fit = stats.linregress(x, y)
    assert (slope.value, intercept.value) == pytest.approx((fit.slope, fit.intercept))
    assert explained == pytest.approx(fit.rvalue**2)
    assert slope.high - slope.value == pytest.approx(1.96 * fit.stderr, rel=0.05)
    (again, _), _ = least_squares(np.tile(x, 3)[:, None], np.tile(y, 3), np.tile(range(4000), 3))
    assert again[:3] == pytest.approx(slope[:3])


@pytest.mark.parametrize("name", bundled_studies())
@pytest.mark.parametrize("quick", [False, True])
def test_every_bundled_row_is_a_network_that_can_learn(name, quick):
    for sweep in read_study(name)[0].sweeps.values():
        design = running._design(sweep.made_quick() if quick else sweep, None, 1)
        for cell in range(0, len(design.cells), len(design.cells) // len(sweep.rows)):
            check_learnable(build_plan(design.cell_graph(cell), 1))


def test_the_letters_pairs_differ_in_hebbian_learning_over_all_writers(real_data):
    sweep = read_study("letters")[0].sweeps["pairs"]
    design = running._design(sweep, real_data / "uji-capitals", 1)
    assert len(design.cells) == 22
    without, hebbian = (build_plan(design.cell_graph(cell), 1) for cell in (3, 14))
    assert without.settings.data == hebbian.settings.data
    assert {p.learning.hebb for p in without.projections} == {0}
    assert [p.learning.hebb for p in hebbian.projections] == [0.01, *[0.001] * 6]


WRITERS = """
title: Writers
sweeps:
  pairs:
    topology: small.yaml
    writers: 3
    replicates: 1
    timeline: every
    runs: true
    rows:
      - {label: still, set: {learning.rate: 0}, published: {novel_error: [80, 90, 85]}}
      - {label: learning, published: {novel_error: [79, 88, 85]}}
tables:
  - {kind: writers, title: Each, of: pairs, measures: [novel_error, epochs_to_30]}
  - {kind: paired, title: Pairs, of: pairs, measures: novel_error}
  - {kind: units, title: Units, of: learning}
figures:
  fields: {kind: fields, of: learning, layer: hidden, caption: Fields}
"""
SMALL = """
nodes:
  input: {shape: [16, 16], role: input}
  hidden: {shape: [4, 4]}
  output: {shape: 8, role: output}
edges: [{source: input, target: hidden}, {source: hidden, target: output}]
settling: {method: iterate}
learning: {protocol: backprop, rate: 0.2}
training: {epochs: 8, stop: never}
data: {source: synthetic, classes: [E, F, H, L, T, C, O, Q], split: {novel: 1}}
"""


def test_a_study_over_writers_pairs_them(study, tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL)
    summary = running.reproduce(study(WRITERS), folder := tmp_path / "out", seed=1)
    result = bionet.open_recording(folder / "pairs.h5")
    errors = 100 - 100 * result.replicates.novel_accuracy.to_numpy().reshape(2, 3)
    each = rows_of(summary, 0)[:3]
    assert [x["novel error, %: learning"] for x in each] == [f"{x:.2f}" for x in errors[1]]
    assert [x["epochs to 30: still"] for x in each] == ["9"] * 3  # never, so the cap plus one
    first = result.timeline.query("cell >= 3 and train_accuracy >= 0.7").groupby("cell").epoch.min()
    assert [int(x["epochs to 30: learning"]) for x in each] == first.tolist()
    assert np.ptp(errors[1] - errors[0]) > 0
    low, high = stats.ttest_rel(errors[1], errors[0]).confidence_interval()
    (paired,) = rows_of(summary, 1)
    assert (paired["95 % (paired t)"], paired["published"]) == (
        f"{low:+.2f} to {high:+.2f}",
        "-1.00",
    )

    # A network that the sweep did not record is run again, to the same result.
    shutil.rmtree(folder / "pairs-runs")
    for name in "study.json", "fields.png":
        (folder / name).unlink()
    assert running.reproduce(study(WRITERS), folder)["tables"] == summary["tables"]
