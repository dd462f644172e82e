"""emergent has row 0 at the bottom, so pictures of its patterns and weights do too."""

import json

import numpy as np
import pytest
from networks import graph_of
from PIL import Image

import bionet
from bionet import Simulation, analysis
from bionet.analysis.reports.page import Page
from bionet.analysis.reports.viewer import viewer

PATTERN = np.array([[1.0, 1.0], [0, 0], [0, 0]])
"""Row 0 is on."""


def network(**settings):
    nodes = {
        "In": {"shape": [3, 2], "role": "input"},
        "Hid": {"shape": [2, 1], "inhibition": "none"},
        "Out": {"shape": 1, "role": "output", "inhibition": "none"},
    }
    weights = np.column_stack([0.8 * PATTERN.ravel() + 0.1, np.zeros(6)]).tolist()
    edges = [("In", "Hid", {"weight": weights, "rule": "none"}), ("Hid", "Out", {})]
    return graph_of(nodes, edges, node_defaults={"unit": "leabra"}, **settings)


@pytest.fixture
def table(tmp_path):
    columns = [f"%In[2:{row},{column}]" for row in range(3) for column in range(2)]
    header = ["_H:", "$Name", f"{columns[0]}<2:3,2>", *columns[1:], "%Out[2:0,0]<2:1,1>"]
    row = ["_D:", "bar", *map(str, PATTERN.ravel()), "1"]
    (path := tmp_path / "bar.tsv").write_text("\t".join(header) + "\n" + "\t".join(row) + "\n")
    return path


def bright_end(figure):
    """Where row 0 of the first unit's sheet is. It is the brightest part of each picture."""
    picture = np.ma.filled(figure.axes[0].images[0].get_array(), 0)[:, 0]
    ends = {"top": picture[0], "bottom": picture[-1]}
    (end,) = (name for name, value in ends.items() if value == picture.max() > 0)
    return end


def drawn(source):
    return bright_end(analysis.plot_weight_sheets(source, "In", "Hid"))


def test_a_table_turns_every_picture_and_no_array(table, tmp_path):
    sim = Simulation(network(), 1, "compiled")
    assert drawn(sim) == "top"
    assert bright_end(analysis.plot_fields(sim, "Hid", data=table)) == "bottom"
    assert drawn(Simulation(network(data={"source": str(table)}), 1, "compiled")) == "bottom"
    sim.train(table, epochs=1, record=(path := tmp_path / "run.h5"))
    assert bright_end(analysis.plot_fields(path, "Hid")) == "bottom"
    assert bright_end(dead := analysis.plot_dead_units(path, "Hid")) == "bottom"
    assert dead.axes[0].lines[0].get_ydata() == [8]  # the middle of the upper half
    assert analysis.weight_sheets(path, "In", "Hid")[0, :, 0].argmax("row") == 0
    table.unlink()
    other = Simulation(network(), 2, "compiled")
    other.load_weights(path)
    assert drawn(sim) == drawn(path) == drawn(other) == "bottom"


def test_a_window_is_outlined_where_it_is_drawn(table):
    graph = network()
    graph.nodes["Hid"]["pools"] = [2, 1]
    graph.edges["In", "Hid"].update(weight=0.9, connect={"window": [2, 2], "stride": [1, 1]})
    sim = Simulation(graph, 1, "compiled")
    figure = analysis.plot_fields(sim, "Hid", 0, data=table)
    (outline,) = figure.axes[0].collections[0].get_segments()
    assert (outline[:, 1].min(), outline[:, 1].max()) == (16, 48)


def test_backward_images():
    for first_row in ("top", "bottom"):
        graph = bionet.with_settings(bionet.read_topology("encoder-bal"), {"first_row": first_row})
        graph.nodes["input"]["shape"] = [2, 2]
        sim = Simulation(graph, 1, "compiled")
        sim.set_weights("hidden", "input", [[9, 9, -9, -9]] * 2)
        assert bright_end(analysis.plot_backward_images(sim, [[1, 0, 0, 0]])) == first_row


def test_the_graphs_key_decides(table):
    assert drawn(Simulation(network(first_row="bottom"), 1, "compiled")) == "bottom"
    sim = Simulation(network(first_row="top", data={"source": str(table)}), 1, "compiled")
    assert drawn(sim) == bright_end(analysis.plot_fields(sim, "Hid")) == "top"


def test_a_weight_file_turns_them_unless_it_is_ours_or_images_follow(tmp_path):
    sim = Simulation(network(), 1, "compiled")
    sim.save(path := tmp_path / "a.wts")
    sim.load_weights(path)
    assert drawn(sim) == "top"
    path.write_text(json.dumps({"Layers": json.loads(path.read_text())["Layers"]}))
    sim.load_weights(path)
    sim.train({"In": [PATTERN], "Out": [[1]]}, epochs=1, record=tmp_path / "run.h5")
    assert drawn(sim) == drawn(tmp_path / "run.h5") == "bottom"
    (tmp_path / "images").mkdir()
    Image.fromarray((255 * PATTERN).astype("u1")).save(tmp_path / "images/1.png")
    assert sim.load_data(tmp_path / "images", whole=True).splits["test"].first_row == "top"


def test_the_viewer(browser, record, table, tmp_path):
    run, path = record(network(), {"training.epochs": 1}, table), tmp_path / "viewer.html"
    path.write_text(Page("", "", {"": [viewer(run, run.epoch)]}).html(), "utf-8")
    page = browser.new_page()
    page.goto(path.as_uri())
    canvas = page.locator("canvas").first
    red = "(c, share) => c.getContext('2d').getImageData(4, c.height * share, 1, 1).data[0]"
    assert canvas.evaluate(red, 0.9) > 200 > 100 > canvas.evaluate(red, 0.1)
    canvas.click(position={"x": 3, "y": canvas.bounding_box()["height"] - 3})
    assert page.inner_text(".reading").startswith("In, unit 0:")
    assert page.locator(".sheet i").first.evaluate("mark => mark.style.top").startswith("66.6")
    page.keyboard.press("ArrowUp")
    page.mouse.move(0, 0)
    assert page.inner_text(".reading").startswith("In, unit 2:")
