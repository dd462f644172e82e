"""Make letters.png from a recording of `letters`. docs/analysis.md gives the commands."""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from bionet import analysis

recording, path = sys.argv[1], Path(__file__).with_suffix(".png")
figure = Figure(figsize=(14.5, 4.5), layout="constrained")
network, fields = figure.subplots(1, 2, width_ratios=[2.15, 1])
analysis.plot_network(recording, ax=network)
analysis.plot_fields(recording, "v1", 4, ax=fields, most_units=16, across=4)
figure.savefig(path, dpi=110, bbox_inches="tight")
Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(
    path, optimize=True
)
