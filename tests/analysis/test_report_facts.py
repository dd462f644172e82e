"""What reports say of events, differences, unsettled phases and reruns."""

import html
import re
import shlex
import signal

import numpy as np
import pytest

import bionet
from bionet import analysis
from bionet.analysis.reports import comparison
from bionet.analysis.reports import run as run_report
from bionet.analysis.reports.analyses import analyses
from bionet.cli import main

SHORT = {"training.epochs": 4, "training.stop": "never"}


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    """These tests read words and tables, and drawing takes most of a report's time."""
    monkeypatch.setattr(run_report, "analyses", lambda run, data: {})
    monkeypatch.setattr(run_report, "network_blocks", lambda graph, plan, run: [])
    monkeypatch.setattr(comparison, "MOST_IN_FULL", 0)


def simulation(name="encoder", settings=SHORT, seed=1, replicate=0):
    graph = bionet.with_settings(bionet.read_topology(name), settings)
    return bionet.Simulation(graph, seed, "compiled", replicate)


@pytest.fixture
def train(tmp_path):
    def train(sim, *data):
        return sim.train(*data, record=tmp_path / f"{len(list(tmp_path.iterdir()))}.h5").recording

    return train


@pytest.fixture
def section(tmp_path):
    def section(source, title):
        page = analysis.report(source, tmp_path / "page.html", overwrite=True).read_text("utf-8")
        return page[page.index(f"<h2>{title}") :].partition("</section>")[0]

    return section


def rows(text):
    cells = (re.findall("<t[dh][^>]*>(.*?)</t[dh]>", x) for x in re.findall("<tr>.*", text))
    return [[html.unescape(cell).strip() for cell in row] for row in cells]


def by_name(text):
    return {name: rest for name, *rest in rows(text)}


def code_of(text):
    return html.unescape(re.search("<pre>(.*?)</pre>", text, re.DOTALL)[1])


def result_of(code):
    *lines, last = code.splitlines()
    exec("\n".join([*lines, f"result = {last}"]), names := {})
    return names["result"]


def test_everything_that_differs_between_runs_is_listed(train, section):
    plain, resumed = train(simulation()), train(simulation())
    assert "are the same" in section([plain, resumed], "What differs")
    bionet.resume(resumed, epochs=9)
    lesioned, scheduled, weighted = simulation(), simulation(), simulation()
    lesioned.do(lesion={"layer": "hidden", "units": [0]})
    scheduled.schedule(at={"epoch": 2}, set={"learning.rate": 0.25})
    weighted.set_bias("hidden", 1)
    others = [simulation(seed=2, replicate=3), lesioned, scheduled, weighted]
    reversed_data = train(simulation(), {"input": np.eye(4), "output": np.eye(4)[::-1]})
    runs = [plain, resumed, *map(train, others), reversed_data]
    found = by_name(section(runs, "What differs"))
    odd = {name: [i for i, x in enumerate(row) if x != row[0]] for name, row in found.items()}
    assert (found["seed"][2], found["replicate"][2], found["epochs trained"][1]) == ("2", "3", "9")
    assert found["action 1 of `do`"][3] == "before training, lesion: layer hidden, units [0]"
    assert found["event 0"][4] == "after epoch 2, set: learning.rate 0.25"
    assert (odd["starting weights"], odd["checksum of the data"]) == ([5], [6])


def test_a_bare_edge_an_engine_and_a_version_are_differences(train, section, request):
    graph = bionet.with_settings(bionet.read_topology("encoder"), {"training.epochs": 0})
    graph.add_edge("input", "output")
    old = request.config.rootpath / "tests/recording/0.1.0/events.h5"
    found = by_name(section([old, train(bionet.Simulation(graph, 1, "compiled"))], "What differs"))
    assert found["edges.input.output"] == ["–", "present"]
    assert found["engine"] == ["brian2", "compiled"]
    assert found["version of bionet"] == ["0.1.0", bionet.__version__]


def test_backward_scores_are_compared_also_before_a_run_ends(train, section, tmp_path):
    finished, stopped = train(simulation("encoder-bal")), simulation("encoder-bal", seed=2)
    stopped.on(
        "epoch_ended", lambda event: event.epoch == 2 and signal.raise_signal(signal.SIGTERM)
    )
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        stopped.train(record=tmp_path / "stopped.h5")
    signal.signal(signal.SIGTERM, previous)
    runs = [bionet.open_recording(path) for path in (finished, tmp_path / "stopped.h5")]
    shown = [row for row in rows(section(runs, "Result")) if row[0] == "train, backward"]
    for run, row in zip(runs, shown, strict=True):
        assert f"{run.epochs.train_backward_rmse.iloc[-1]:.4f}" in row


def test_events_are_listed_with_when_they_fired(train, section):
    events = [
        {"every": {"epochs": 2}, "test": True},
        {"at": {"epoch": 3}, "lesion": {"layer": "hidden", "units": [1]}},
        {"when": {"measure": "train_rmse", "below": 0}, "stop": True},
    ]
    sim = simulation(settings=SHORT | {"events": events})
    sim.do(set={"learning.rate": 0.5})
    run = bionet.open_recording(train(sim))
    *listed, _, tested = rows(section(run, "Events"))[1:]
    assert listed == [
        ["0", "every 2 epochs", "test", "at epochs 2 to 4", "the graph"],
        ["1", "after epoch 3", "lesion: layer hidden, units [1]", "at epoch 3", "the graph"],
        ["2", "when train_rmse ≤ 0", "stop", "never", "the graph"],
        ["–", "before training", "set: learning.rate 0.5", "at once", "Python"],
    ]
    assert tested[:3] == ["0", "train", "4"] and f"{run.result['train']['rmse']:.4f}" in tested
    assert "Events changed the network or its task: lesion, set." in section(run, "Result")


def test_unsettled_phases_are_counted_out_of_all(train, section):
    hurried = SHORT | {"settling.max_steps": 2}
    result = section(train(simulation(settings=hurried)), "Result")
    assert "32 of 32 training phases" in result  # 4 epochs of 4 patterns, in 2 phases
    assert rows(result)[-1][-1] == "4 of 4"
    swept = bionet.sweep(simulation(settings=hurried).graph, 3, seed=1, cores=1)
    header, cell, *_ = rows(section(swept, "Result"))
    assert cell[header.index("unsettled phases")] == "96 of 96"


def test_a_sweeps_tables_name_cells_alike(section):
    vary = {"learning.rate": [2, 1, 0.5]}
    swept = bionet.sweep(simulation().graph, 2, vary, seed=1, cores=1)
    named = [row[:2] for row in rows(section(swept, "Result"))[:4]]
    assert named == [["cell", "learning.rate"], ["0", "2"], ["1", "1"], ["2", "0.5"]]
    paired = [row[1:3] for row in rows(section(swept, "Paired differences"))[:3]]
    assert paired == [named[0], *named[2:]]


def test_rerun_code_repeats_what_python_did(train, section, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sim = simulation(settings={"training.stop": {"measure": "rmse", "value": 0.45}})
    sim.do(set={"learning.rate": 0.5})
    sim.schedule(at={"epoch": 1}, lesion={"layer": "hidden", "units": [1]})
    path = train(sim)
    result = bionet.resume(path, epochs=sim.epoch + 5)
    again = result_of(code_of(section(path, "Rerun")))
    assert (again.epochs, again["train"]) == (result.epochs, result["train"])


@pytest.mark.parametrize("stop", ["never", "{measure: rmse, value: 0.6}"])
def test_the_command_of_a_resumed_run_repeats_it(stop, section, tmp_path, monkeypatch):
    def command(line):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line)[1:])
        assert not ended.value.code

    monkeypatch.chdir(tmp_path)
    settings = f"--set training.epochs=3 --set 'training.stop={stop}'"
    command(f"bionet run encoder --engine compiled --seed 1 {settings} -o first.h5")
    command("bionet resume first.h5 --epochs 7")
    command(code_of(section("first.h5", "Rerun")) + " -o again.h5")
    first, again = (bionet.open_recording(name) for name in ("first.h5", "again.h5"))
    assert again.epoch == 7 and again.result["train"] == first.result["train"]


@pytest.mark.parametrize(
    ("targets", "columns"),
    [
        (np.eye(4) + np.eye(4)[::-1], {"patterns right": "pattern_success"}),
        (0.2 + 0.5 * np.eye(4), {"R²": "r2", "rmse": "rmse"}),
    ],
    ids=["distributed", "graded"],
)
def test_pages_show_the_scores_that_suit_the_targets(train, section, targets, columns):
    data, sim = {"input": np.eye(4), "output": targets}, simulation()
    swept = bionet.sweep(sim.graph, 2, data=data, seed=1, cores=1)
    run = bionet.open_recording(train(sim, data))
    header, own, *_ = rows(section(run, "Result"))
    _, _, cell_header, cell, *_ = rows(section(swept, "Result"))
    assert "train accuracy" not in cell_header
    for title, key in columns.items():
        shown = own[header.index(title)], cell[cell_header.index(f"train {title}")]
        values = [float(x[:-1]) / 100 if x.endswith("%") else float(x) for x in shown]
        expected = [run.result["train"][key], swept.column(f"train_{key}").mean()]
        assert values == pytest.approx(expected, abs=5e-5)


def test_after_a_data_event_the_page_names_the_new_patterns(train, section):
    sim = simulation()
    sim.schedule(at={"epoch": 2}, data={"input": np.eye(4)[:3], "output": np.eye(4)[1:]})
    path = train(sim)
    _, source, patterns, unsettled = rows(section(path, "Result"))[-1]
    assert (patterns, unsettled) == ("3", "0 of 3") and source != "encoder"
    assert "0 of 28 training phases" in section(path, "Result")
    assert rows(section(path, "Events"))[1][2] == "data: arrays"


def test_learning_curves_mark_events_and_the_baseline_is_of_the_last_data(train):
    sim = simulation()
    sim.schedule(every={"epochs": 1}, test=True)
    sim.schedule(at={"epoch": 1}, lesion={"layer": "hidden", "units": [1]})
    sim.schedule(at={"epoch": 2}, data={"input": np.eye(4)[:3], "output": np.eye(4)[1:]})
    (ax,) = analysis.plot_learning_curves(train(sim)).axes
    assert [(x.get_position()[0], x.get_text()) for x in ax.texts] == [(1, "lesion"), (2, "data")]
    assert ax.lines[-1].get_xydata().tolist() == [[2, 1 / 3], [4, 1 / 3]]


def test_figures_tell_long_class_names_apart(train):
    names = [
        f"the response to a stimulus on the {side}" for side in ("left", "right", "top", "end")
    ]
    path = train(simulation(), {"input": np.eye(4), "output": names})
    for figure in (
        analysis.plot_confusion(path),
        analysis.plot_fields(path, "hidden", data={"input": np.eye(4), "output": names}),
    ):
        assert {x.get_text() for x in figure.axes[0].get_yticklabels()} == set(names)


def test_graded_targets_get_no_confusion_matrix(train):
    run = bionet.open_recording(
        train(simulation(), {"input": np.eye(4), "output": 0.2 + 0.5 * np.eye(4)})
    )
    assert "Confusion" not in analyses(run, None)
