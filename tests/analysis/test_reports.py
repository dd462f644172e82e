import html
import json
import re

import networkx as nx
import numpy as np
import pytest

import bionet
from bionet import analysis
from bionet.analysis.reports.setup import network_blocks
from bionet.cli import main
from bionet.plan import build_plan

LAYER, CLASS = "<script>", r"</script><img src=x onerror=alert(1)>$\no$"


@pytest.fixture(scope="module")
def hostile(record):
    graph = nx.relabel_nodes(bionet.read_topology("encoder"), {"hidden": LAYER})
    graph.graph["description"] = "<b>bold</b>"
    return record(graph, data={"input": np.eye(4), "output": [CLASS, "_b", "$c$", "d&amp;"]})


@pytest.fixture(scope="module")
def hostile_page(hostile):
    return analysis.report(hostile, hostile.path.with_suffix(".html"))


def run(*words):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, words)))
    return ended.value.code


def sections(path):
    return re.findall("<h2>(.*)</h2>", path.read_text("utf-8"))


def rerun_code(path):
    return html.unescape(re.findall("<pre>(.*?)</pre>", path.read_text("utf-8"), re.DOTALL)[-1])


def test_the_page_works_offline_in_a_browser_and_names_stay_text(browser, hostile_page):
    page, trouble, requests = browser.new_page(offline=True), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(hostile_page.as_uri())

    def pictures():
        return page.eval_on_selector_all("canvas", "all => all.map(each => each.toDataURL())")

    settled = pictures()
    page.locator("input[type=range]").fill("1")
    early = pictures()
    assert early[0] == settled[0] and early[1] != settled[1]  # the clamped input, and the hidden
    assert page.inner_text("output").startswith("step 1, 1 ms")
    page.click("text=Play")
    page.locator("output", has_text=re.compile(r"^step \d\d")).wait_for()
    page.select_option("select", index=1)
    assert pictures()[0] != settled[0]

    assert LAYER in page.locator(".viewer th").all_text_contents()
    assert f"input -> {LAYER}" in page.locator("td").all_text_contents()
    assert any(CLASS in text for text in page.locator("option").all_text_contents())
    assert page.inner_text("header p") == "<b>bold</b>"
    assert page.locator("script").count() == 2
    assert page.eval_on_selector_all("img", "all => all.every(each => each.naturalWidth > 100)")
    assert [url for url in requests if not url.startswith("data:")] == [hostile_page.as_uri()]
    assert trouble == []


def test_a_run_whose_data_are_gone_has_every_analysis(hostile_page):
    assert sections(hostile_page) == [
        *("Result", "Network", "Learning", "Confusion", "A trial, step by step", "Settling"),
        *("Hidden units", "Hidden geometry", "Weights", "Error signals", "Rerun"),
    ]
    assert "Not shown" not in hostile_page.read_text("utf-8")


def test_other_data_do_not_pass_for_the_training_patterns(encoder, tmp_path):
    other = {"input": np.eye(4), "output": np.eye(4)[::-1]}
    with pytest.raises(bionet.DataError, match="not the data"):
        analysis.report(encoder, tmp_path / "run.html", data=other)


def test_jupyter_shows_names_as_text(hostile):
    for shown in (hostile, bionet.Simulation.from_recording(hostile)):
        assert "<img" in (text := shown._repr_html_()) and "<script" not in text


def test_an_interrupted_run_says_so_and_its_rerun_code_runs(tmp_path):
    def interrupt(event):
        raise KeyboardInterrupt

    graph = bionet.read_topology("encoder")
    sim = bionet.Simulation(graph, 1, "compiled")
    sim.on("epoch_ended", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sim.train(record=tmp_path / "it's.h5")
    assert run("report", tmp_path / "it's.h5", "--data", "encoder") == 0
    page = tmp_path / "it's.html"
    assert "“interrupted”" in page.read_text("utf-8")
    *lines, last = rerun_code(page).splitlines()
    exec("\n".join([*lines, f"result = {last}"]), names := {})
    assert names["result"]["train"] == bionet.Simulation(graph, 1, "compiled").train()["train"]


def test_a_diverged_run_is_reported(tmp_path):
    graph = bionet.read_topology("encoder")
    sim = bionet.Simulation(graph, 1, "compiled")
    poison = {"p0": np.full((1, 4, 2), np.nan)}
    sim.on("epoch_ended", lambda event: event.epoch == 3 and sim.engine.set_weights(poison))
    with pytest.raises(bionet.DivergenceError):
        sim.train(record=tmp_path / "run.h5")
    text = analysis.report(tmp_path / "run.h5", tmp_path / "run.html").read_text("utf-8")
    assert "“diverged”" in text and "with the weights of epoch 2" in text


def test_runs_side_by_side_show_what_differs(record, tmp_path):
    runs = [record("encoder", {"learning.rate": r, "training.epochs": 3}) for r in (1, 2, 3, 4)]
    text = analysis.report(runs, tmp_path / "all.html").read_text("utf-8")
    (row,) = re.findall("<tr><td.*", text[text.index("<h2>What differs") : text.index("<h2>Learn")])
    assert re.findall(">([^<]+)</td>", row) == ["learning.rate", "1.0", "2.0", "3.0", "4.0"]


def test_a_sweep_and_its_rerun_code(tmp_path):
    graph, vary = bionet.read_topology("encoder-bal"), {"training.epochs": [30, 300]}
    swept = bionet.sweep(graph, 20, vary, seed=1, record=tmp_path / "s.h5", cores=1)
    assert run("report", swept.path) == 0
    text = (page := tmp_path / "s.html").read_text("utf-8")
    assert sections(page) == ["Result", "Paired differences", "Network of cell 0", "Rerun"]
    assert all(f">{100 * rate:.2f} %<" in text for rate in swept.cells.success_rate)
    *lines, last = rerun_code(page).splitlines()
    exec("\n".join([*lines, f"again = {last[:-1]}, cores=1)"]), names := {})
    assert names["again"].replicates.equals(swept.replicates)


@pytest.fixture
def study(tmp_path):
    (folder := tmp_path / "study").mkdir()
    for path in (folder / "net.png", tmp_path / "private.png"):
        analysis.plot_network("xor").savefig(path)

    def study(**changed):
        table = {"title": LAYER, "header": [LAYER, "n"], "rows": [[CLASS, 17]]}
        summary = {"title": LAYER, "notes": [CLASS], "tables": [table], "command": "bionet x <y"}
        summary["figures"] = [{"file": "net.png", "caption": f'">{CLASS}'}]
        (folder / "study.json").write_text(json.dumps(summary | changed))
        return folder

    return study


def test_a_study(study):
    folder = study()
    assert run("report", folder) == 0
    text = (folder / "report.html").read_text("utf-8")
    assert (text.count("<script"), text.count("<img"), text.count(">17<")) == (1, 1, 1)
    assert rerun_code(folder / "report.html") == "bionet x <y"


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"figures": [{"file": "../private.png"}]}, "outside its folder"),
        ({"figures": [{"file": "gone.png"}]}, "No such file"),
        ({"figures": [{"file": "study.json"}]}, "not a PNG"),
        ({"tables": [{"header": []}]}, "tables: 0: rows"),
    ],
)
def test_a_bad_study_is_refused(study, changed, message, capsys):
    folder = study(**changed)
    assert run("report", folder) == 2
    assert message in capsys.readouterr().err and not (folder / "report.html").exists()


def test_nothing_is_overwritten_unless_asked_and_never_a_recording(study, encoder, tmp_path):
    (page := tmp_path / "mine.html").write_text("mine")
    assert run("report", study(), "-o", page) == 2 and page.read_text() == "mine"
    assert run("report", study(), "-o", page, "--overwrite") == 0 and sections(page)
    before = encoder.path.read_bytes()
    assert run("report", encoder.path, "-o", encoder.path, "--overwrite") == 2
    assert encoder.path.read_bytes() == before


def test_a_protocol_from_the_graph_file_is_named_in_words():
    phases = {"look": {}, "learn": {"clamp": ["input", "output"]}}
    protocol = {"phases": phases, "forward": {"minus": "look", "plus": "learn"}}
    graph = bionet.with_settings(bionet.read_topology("encoder"), {"learning.protocol": protocol})
    _, table, _ = network_blocks(graph, build_plan(graph))
    assert table.title == "Protocol written in the graph file, with the phases look, learn"
