"""The trial viewer and the tables, as a browser shows them."""

import re

import numpy as np
import pytest

import bionet
from bionet import analysis
from bionet.analysis.reports import viewer as viewing
from bionet.analysis.reports.page import Page

CLASSES = ["Iris-setosa", "Iris-versicolor", "Iris-virginica", "Iris-germanica"]
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def show(browser, tmp_path):
    """Open a page that has only a run's viewer."""

    def show(run, **device):
        path = tmp_path / "viewer.html"
        path.write_text(Page("", "", {"": [viewing.viewer(run, run.epoch)]}).html(), "utf-8")
        page = browser.new_page(**device)
        page.on("pageerror", lambda error: pytest.fail(str(error)))
        page.goto(path.as_uri())
        return page

    return show


@pytest.fixture(scope="module")
def flowers(record):
    data = {"input": np.tile(np.eye(4), (10, 1)), "output": CLASSES * 10}
    return record("encoder", {"training.epochs": 5}, data)


@pytest.fixture(scope="module")
def lesioned(record):
    events = [
        {"at": {"epoch": 2}, "lesion": {"layer": "hidden", "units": [1]}},
        {"at": {"phase": "minus", "time": 5}, "clamp": {"layer": "input", "value": 0.25}},
    ]
    return record("encoder", {"training.epochs": 4, "events": events})


def options(page):
    return page.locator("option").all_text_contents()


def pictures(page):
    return page.eval_on_selector_all("canvas", "all => all.map(each => each.toDataURL())")


def sheet(page, row, layer):
    return page.locator(".viewer tr").nth(1 + row).locator("td").nth(layer).locator("canvas")


def readings(page):
    """The digits that are shown for each phase, and then for the difference."""
    return re.findall(r" (-?\d[\d.e+-]*)(?:;|$)", page.inner_text(".reading"))


def assert_rounds_to(value, digits):
    mantissa, _, exponent = digits.partition("e")
    last_place = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    assert abs(float(digits) - value) <= 0.5001 * last_place and last_place <= 0.001


def test_a_few_patterns_are_all_shown_though_they_share_targets(show, record):
    data = {"input": np.eye(4), "output": np.eye(4)[[0, 1, 1, 0]]}
    page = show(record("encoder", {"training.epochs": 1}, data))
    assert len(options(page)) == 4 and "all 4 train patterns" in page.inner_text(".viewer")


def test_frames_are_given_up_before_classes_and_what_is_left_out_is_named(
    show, flowers, monkeypatch
):
    # A trial of this network has 1,020 values with 100 frames a phase, and 118 with 12.
    monkeypatch.setattr(viewing, "MOST_VALUES", 500)
    page = show(flowers)
    assert [re.findall("class (.*)\\)", x)[0] for x in options(page)] == CLASSES
    assert "4 of 40 train patterns, with every class" in page.inner_text(".viewer")
    monkeypatch.setattr(viewing, "MOST_VALUES", 400)
    assert "3 of 40 train patterns, with none of the class Iris-germanica" in show(
        flowers
    ).inner_text(".viewer")


def test_class_names_are_whole(show, flowers):
    names = show(flowers).locator(".viewer tr").nth(1).locator("li")
    assert names.all_text_contents() == flowers.classes["output"]
    assert names.evaluate_all("all => all.every(each => each.scrollWidth <= each.clientWidth)")


def test_every_unit_reads_right_to_its_last_digit_by_keyboard(show, encoder):
    page = show(encoder)
    for place, layer in enumerate(["hidden", "output"], 1):
        ends = encoder.activity(layer, epoch="last", pattern=0, learning=False).values[:, 0]
        sheet(page, 0, place).focus()
        for unit, (minus, plus) in enumerate(ends.T):
            assert page.inner_text(".reading").startswith(f"{layer}, unit {unit}:")
            for value, digits in zip([minus, plus, plus - minus], readings(page), strict=True):
                assert_rounds_to(value, digits)
            page.keyboard.press("ArrowRight")


def test_a_lesioned_unit_is_marked_and_its_difference_reads_zero(show, lesioned):
    page = show(lesioned)
    assert "hidden (1 of 2 lesioned)" in page.locator(".viewer th").all_text_contents()
    box = sheet(page, 2, 1).bounding_box()
    sheet(page, 2, 1).hover(position={"x": 0.75 * box["width"], "y": 5})
    assert page.inner_text(".reading").startswith("hidden, unit 1 (lesioned)")
    assert list(map(float, readings(page))) == [0, 0, 0]
    pixel = "each => [...each.getContext('2d').getImageData(each.width * 0.75, 4, 1, 1).data]"
    red, green, *_ = sheet(page, 0, 1).evaluate(pixel)
    assert green > 2 * red


def test_an_input_that_an_event_changes_within_a_phase_changes_then(show, lesioned):
    page = show(lesioned)
    assert "clamp after step" in page.inner_text(".viewer table")
    sheet(page, 0, 0).focus()
    late = readings(page)[0]
    page.locator("input").fill("1")
    assert (float(readings(page)[0]), float(late)) == (1, 0.25)


def test_given_data_serve_where_an_event_hides_the_recorded_input(record, lesioned):
    data = {"input": np.eye(4), "output": np.eye(4)}
    run = record(lesioned.graph, data=data)
    with pytest.raises(bionet.RecordingError, match="not at hand"):
        viewing.viewer(run, run.epoch)
    assert len(viewing.viewer(run, run.epoch, data).document["trials"]) == 4


@pytest.mark.parametrize("way", ["hover", "tap"])
def test_the_reading_follows_the_steps_and_the_trial(show, encoder, way):
    page = show(encoder, **PHONE) if way == "tap" else show(encoder)
    getattr(sheet(page, 0, 1), way)(position={"x": 35, "y": 5})
    for pattern, step in [(0, 1), (0, 3), (2, 2)]:
        page.select_option("select", index=pattern)
        page.locator("input").fill(str(step))
        traces = analysis.settling_traces(encoder, "hidden", pattern)
        assert_rounds_to(traces.values[0, step, 1], readings(page)[0])


def test_after_back_the_pictures_are_those_of_the_named_trial(show, encoder, tmp_path):
    page = show(encoder)
    (other := tmp_path / "other.html").write_text("another page")
    page.select_option("select", index=2)
    page.locator("input").fill("2")
    page.goto(other.as_uri())
    page.go_back()
    page.wait_for_timeout(200)  # a browser restores its controls after the page has loaded
    index = page.eval_on_selector("select", "each => each.selectedIndex")
    step, shown = page.input_value("input"), pictures(page)
    page.select_option("select", index=index)
    page.locator("input").fill(step)
    assert pictures(page) == shown


def test_nothing_lies_beyond_the_edge_of_a_phone(browser, flowers, tmp_path):
    vary = {"learning.rate": [1, 2], "training.epochs": [2]}
    swept = bionet.sweep(bionet.read_topology("encoder"), 2, vary, seed=1, cores=1)
    hidden = "all => all.filter(x => x.getBoundingClientRect().right > 360).map(x => x.outerHTML)"
    for name, source in {"run": flowers, "sweep": swept}.items():
        page = browser.new_page(**PHONE)
        page.goto(analysis.report(source, tmp_path / f"{name}.html").as_uri())
        assert page.eval_on_selector_all("td, canvas, li, select, input", hidden) == []
    assert page.locator("td[data-title=solved]").count() == 2
    page.set_viewport_size({"width": 1280, "height": 800})
    page.locator("th", has_text="median epochs").wait_for()
