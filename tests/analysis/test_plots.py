import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle

import bionet
from bionet import analysis
from bionet.analysis.canvas import plain
from bionet.cli import main
from bionet.topology import bundled_topologies

OF_SWEEPS = {"plot_success", "plot_solved_by_epoch", "plot_timeline"}
ARGUMENTS = {"plot_fields": ["hidden"], "plot_weight_sheets": ["input", "hidden"]}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    graph, path = bionet.read_topology("encoder-bal"), tmp_path_factory.mktemp("sweep") / "s.h5"
    graph.graph["training"]["epochs"] = 300
    vary = {"learning.rate": [0.0, 2.0]}
    return bionet.sweep(graph, 20, vary, seed=1, timeline=[1, 300], record=path, cores=1)


@pytest.mark.parametrize("name", [name for name in analysis.__all__ if name.startswith("plot_")])
def test_each_plot_draws_on_the_axes_given(name, bal, swept):
    ax, settings = Figure().add_subplot(), dict.copy(matplotlib.rcParams)
    source = swept if name in OF_SWEEPS else bal
    assert getattr(analysis, name)(source, *ARGUMENTS.get(name, []), ax=ax) is ax.figure
    assert ax.has_data()
    assert dict.copy(matplotlib.rcParams) == settings


def test_the_curves_of_a_sweep_end_at_its_outcomes(swept):
    networks, solved = swept.replicates, analysis.solved_by_epoch(swept)
    fast = networks[networks.cell == 1]
    assert 0 < fast.success.mean() < 1 and not solved["0"].any()
    for epoch in (20, 300):
        assert solved["2"][epoch] == (fast.success & (fast.epochs <= epoch)).mean()
    assert analysis.timeline(swept)["2"][300] == pytest.approx(fast.train_accuracy.mean())


@pytest.mark.parametrize("name", [r"$\nonsense$", r"a\$b$", "$1 to $2"])
def test_dollars_are_not_mathematics(name):
    figure = Figure()
    figure.text(0, 0, plain(name))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(drawn := io.StringIO(), format="svg")
    assert f">{name}</text>" in drawn.getvalue()


def test_sheets_and_windows_are_drawn_to_one_scale():
    ax = analysis.plot_network("letters").axes[0]
    sides = [p.get_height() for p in ax.patches if isinstance(p, Rectangle) and p.get_fill()]
    # Five sheets, and two windows, each with the pool that it feeds.
    expected = [66, 24, 16, 12, 8, 26, 8, 16, 8]
    assert np.array(sides) * 66 / sides[0] == pytest.approx(expected)
    arrows = [p.get_linestyle() for p in ax.patches if isinstance(p, FancyArrowPatch)]
    assert (len(arrows), arrows.count("-")) == (7, 4)


def test_every_bundled_topology_is_drawn_with_its_names():
    for name in bundled_topologies():
        texts = {text.get_text() for text in analysis.plot_network(name).axes[0].texts}
        assert set(bionet.read_topology(name)) <= texts


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_draw_writes_each_format_and_replaces_nothing_unasked(tmp_path, suffix, start):
    (path := tmp_path / f"net.{suffix}").write_text("mine")
    for more, status in (([], 2), (["--overwrite"], 0)):
        assert path.read_bytes() == b"mine"
        with pytest.raises(SystemExit) as ended:
            main(["draw", "encoder", "-o", str(path), *more])
        assert ended.value.code == status
    assert path.read_bytes().startswith(start) and list(tmp_path.iterdir()) == [path]


def test_plots_do_not_load_pyplot(encoder):
    code = "import sys, bionet.analysis as a; a.plot_clusters(sys.argv[1])._repr_png_(); "
    code += "sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, encoder.path], check=False).returncode == 0
