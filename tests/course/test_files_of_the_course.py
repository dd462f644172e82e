"""Finding the course's files, and starting a network from a file of weights."""

import hashlib
import json
import shutil

import numpy as np
import pytest

import bionet
from bionet import DataError, Simulation, TopologyError, analysis
from bionet.cli import main
from bionet.data import downloads
from bionet.topology import bundled_topologies
from bionet.topology.course import CHAPTERS, course_path
from bionet.topology.data_paths import named_data

COURSE = [name for name in bundled_topologies() if name.startswith("course/")]


@pytest.fixture(autouse=True)
def nothing_is_downloaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(downloads, "_fetch", lambda name, *_: pytest.fail(f"it downloads {name}"))


@pytest.fixture
def command(capsys):
    def run(*words):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, words)))
        printed = capsys.readouterr()
        assert ended.value.code == 0, printed.err
        return printed.out

    return run


@pytest.mark.parametrize("name", COURSE)
def test_a_network_is_checked_without_its_files_which_all_have_a_hash(name, command):
    assert name.removeprefix("course/") in CHAPTERS
    assert {x["unit"] for x in json.loads(command("check", name, "--json"))["layers"]} == {"leabra"}
    named = [holder[key[-1]] for holder, key in named_data(bionet.read_topology(name).graph)]
    assert set(filter(None, map(course_path, named))) <= downloads.COURSE_FILES.keys()


def test_the_hashes_are_those_of_the_courses_files(real_data):
    for path, known in downloads.COURSE_FILES.items():
        assert hashlib.sha256((real_data / "course" / path).read_bytes()).hexdigest() == known


@pytest.mark.parametrize("copy", [".", "course", "course/ch3/faces"])
def test_a_folder_gives_the_tables_and_the_weights(real_data, command, copy):
    words = "run", "course/faces", "--engine", "compiled", "--data", real_data / copy, "--json"
    found = json.loads(command(*words, "--test-data", "course/faces/partial_faces.tsv"))
    assert found["train"]["pattern_success"] == found["test"]["pattern_success"] == 1
    assert found["recording"].endswith("faces-1.h5")


def test_a_folder_that_lacks_a_file_is_named(tmp_path):
    graph = bionet.read_topology("course/faces")
    with pytest.raises(DataError, match=r"has no ch3/faces/faces\.wts"):
        Simulation(
            bionet.with_settings(graph, {"data.course_folder": str(tmp_path)}), 1, "compiled"
        )


def test_events_name_the_courses_tables_and_a_run_resumes_from_a_moved_copy(
    real_data, tmp_path, command
):
    copy = shutil.copytree(real_data / "course/ch4/pat_assoc", tmp_path / "Ann's copy")
    words = "run", "course/pat_assoc", "--engine", "compiled", "--data", copy, "--until", 2
    hard = "course/pat_assoc/hard.tsv"
    events = f"[{{at: {{epoch: 1}}, test: {hard}}}, {{at: {{epoch: 1}}, data: {hard}}}]"
    assert str(copy / "hard.tsv") in command(*words, "--set", f"events={events}", "--seed", 1)
    command(*words, "-o", "run.h5")
    moved = copy.rename(tmp_path / "moved")
    assert (
        json.loads(command("resume", "run.h5", "--epochs", 3, "--data", moved, "--json"))["epochs"]
        == 3
    )


def test_a_network_with_no_output_shows_its_activity(real_data, command):
    printed = command("run", "course/detector", "--engine", "compiled", "--data", real_data)
    assert printed.split()[-6:] == ["7", "0.00", "8", "0.94", "9", "0.00"]


@pytest.fixture
def started(tmp_path):
    """A graph file, in a folder of its own, and the trained network whose weights it names."""
    trained = Simulation("encoder", 1, "compiled")
    assert trained.train().solved
    (folder := tmp_path / "model").mkdir()
    trained.save(folder / "trained.h5")
    settings = {"weights": "model/trained.h5", "training.epochs": 0}
    bionet.write_topology(bionet.with_settings(trained.graph, settings), folder / "net.yaml")
    assert "weights: trained.h5" in (folder / "net.yaml").read_text()
    return folder / "net.yaml", trained


def test_a_graphs_weights_start_every_network_of_a_sweep(started):
    graph, trained = started
    with bionet.sweep(graph, 3, seed=2, cores=1) as swept:
        assert swept.column("train_rmse") == pytest.approx([trained.test()["train"]["rmse"]] * 3)
    edges = bionet.to_unit_graph(bionet.read_topology(graph)).edges
    assert edges[("input", 0), ("hidden", 1)]["weight"] == trained.weights("input", "hidden")[0, 1]


def test_a_recording_replays_and_resumes_without_the_file_of_weights(started):
    graph, trained = started
    sim = Simulation(graph, 2, "compiled")
    sim.train(record="run.h5")
    graph.with_name("trained.h5").unlink()
    for copy in Simulation.from_recording("run.h5"), analysis.sources.network_of(sim):
        assert np.array_equal(copy.weights("input", "hidden"), trained.weights("input", "hidden"))
    assert bionet.resume("run.h5", epochs=2).epochs == 2
    with pytest.raises(bionet.BionetError, match=r"trained\.h5"):
        Simulation(graph, 2, "compiled")


def test_weights_exclude_candidates_and_no_event_changes_them():
    graph = bionet.read_topology("encoder")
    with pytest.raises(TopologyError, match="chooses among random weights"):
        bionet.with_settings(graph, {"weights": "a.h5", "training.candidates": 2})
    with pytest.raises(TopologyError, match="weights cannot change"):
        Simulation(graph, 1, "compiled").do(set={"weights": "a.h5"})
