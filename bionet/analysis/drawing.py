"""A picture of a network: its sheets to one scale, with their pools, windows and feedback."""

import math
from collections import defaultdict
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Polygon, Rectangle

from bionet.analysis.canvas import GREY, Picture, plain
from bionet.analysis.sources import is_bottom_up
from bionet.plan import Layer, Plan, Projection, build_plan
from bionet.recording import Recording, open_recording
from bionet.simulation import Simulation
from bionet.simulation.orientation import first_row
from bionet.topology import read_topology
from bionet.topology.connectivity import as_grid

FILLS = {"input": "#dbe9f6", "output": "#fde6c8"}
INKS = {"forward": "#22262b", "feedback": "#c2410c", "lateral": "#6d28d9"}
WINDOW_INKS = ("#1d6fb8", "#15803d")
GAP = 1.3
"""Inches between one depth and the next. All the lengths here are inches."""
MOST_ARROWS, MOST_LABELS = 200, 16


@dataclass
class _Box:
    layer: Layer
    rows: int
    columns: int
    cell: float = 0.0
    depth: int = 0
    left: float = 0.0
    top: float = 0.0
    is_bottom_up: bool = False

    @property
    def width(self) -> float:
        return self.columns * self.cell

    @property
    def height(self) -> float:
        return self.rows * self.cell

    @property
    def middle(self) -> float:
        return self.top - self.height / 2

    def around(self, units: Any) -> tuple[float, float, float, float]:
        """The left, bottom, width and height of the rectangle that holds these units."""
        rows, columns = np.divmod(units, self.columns)
        rows = self.rows - 1 - rows if self.is_bottom_up else rows
        corner = self.left + columns.min() * self.cell, self.top - (rows.max() + 1) * self.cell
        return *corner, (np.ptp(columns) + 1) * self.cell, (np.ptp(rows) + 1) * self.cell


def _has_windows(projection: Projection) -> bool:
    blocks, senders, _ = projection.wiring.shape
    return blocks > 1 and senders > 1 and projection.direction == "forward"


def _arrange(plan: Plan) -> dict[Layer, _Box]:
    """Place the layers by depth, from left to right.

    A row of units stands upright, folded if long.
    """
    windowed = {p.sender for p in plan.projections if _has_windows(p)}
    boxes, stacks = {}, defaultdict(list)
    for layer in plan.layers:
        folds = layer.size > 20 and layer.pool_count == 1 and layer not in windowed
        columns = math.isqrt(layer.size // 3) if folds else 1
        grid = layer.shape if len(layer.shape) == 2 else (math.ceil(layer.size / columns), columns)
        boxes[layer] = _Box(layer, *as_grid(grid))
    for p in sorted(plan.projections, key=lambda p: p.receiver.index):
        if p.direction == "forward" and p.sender.index < p.receiver.index:
            boxes[p.receiver].depth = max(boxes[p.receiver].depth, boxes[p.sender].depth + 1)
    for box in boxes.values():
        stacks[box.depth].append(box)
    tallest = max(sum(box.rows for box in stack) for stack in stacks.values())
    widest = sum(max(box.columns for box in stack) for stack in stacks.values())
    crowd = max(map(len, stacks.values()))
    cell = min(0.34, max(2.8, 0.25 * crowd) / tallest, max(6, 0.3 * len(stacks)) / widest)
    left, space = 0.0, 0.3 if all(x.size == 1 for x in plan.layers) else 0.9
    for _, stack in sorted(stacks.items()):
        top = (sum(box.rows for box in stack) * cell + space * (len(stack) - 1)) / 2
        width = max(box.columns for box in stack) * cell
        for box in stack:
            box.cell, box.top, box.left = cell, top, left + (width - box.columns * cell) / 2
            top -= box.height + space
        left += width + GAP
    return boxes


def _draw_sheet(ax: Axes, box: _Box, size: float) -> None:
    layer, fill = box.layer, FILLS.get(box.layer.role, "#eceef1")
    if box.cell >= 0.15:
        for unit in range(layer.size):
            left, bottom, cell, _ = box.around(np.array([unit]))
            centre = left + cell / 2, bottom + cell / 2
            ax.add_patch(Circle(centre, 0.4 * cell, fc=fill, ec=INKS["forward"], lw=0.8, zorder=2))
    else:
        # The last row of a folded layer may be short.
        whole, rest = divmod(layer.size, box.columns)
        spans = [(0, whole * box.columns)] + [(layer.size - rest, layer.size)] * (rest > 0)
        for first, last in spans:
            left, bottom, width, height = box.around(np.arange(first, last))
            ax.add_patch(Rectangle((left, bottom), width, height, fc=fill, lw=0))
        right, bottom = box.left + box.width, box.top - box.height
        lines = [[(x, bottom), (x, box.top)] for x in np.linspace(box.left, right, box.columns + 1)]
        lines += [[(box.left, y), (right, y)] for y in np.linspace(bottom, box.top, box.rows + 1)]
        if box.cell > 0.025:
            ax.add_collection(LineCollection(lines, colors="white", linewidths=0.4))
    for units in layer.pool_units if layer.size > 1 else ():
        left, bottom, width, height = box.around(units)
        ax.add_patch(
            Rectangle((left, bottom), width, height, fill=False, ec=GREY, lw=0.9, zorder=2)
        )
    centre_x, bottom = box.left + box.width / 2, box.top - box.height
    bottom = min(bottom, box.middle - 0.3 * (layer.size > 1))  # clear of the arrows' labels
    style: dict[str, Any] = {"ha": "center", "va": "top", "zorder": 5}
    ax.text(centre_x, bottom - 0.05, plain(layer.name, 20), size=size, weight="bold", **style)
    if layer.size > 1:
        facts = ["×".join(map(str, layer.shape)) + " units" * (len(layer.shape) == 1)]
        facts[0] += f", {layer.pool_count} pools" * (layer.pool_count > 1)
        facts += [f"k = {layer.k}"] if layer.k else ["inhibition"] * bool(layer.inhibition)
        ax.text(centre_x, bottom - 0.24, "\n".join(facts), size=size - 2, color=GREY, **style)


def _draw_window(ax: Axes, projection: Projection, sender: _Box, receiver: _Box) -> None:
    """Draw every window faintly, and one of them with lines to the pool that it feeds."""
    ink, wiring = WINDOW_INKS[sender.depth % 2], projection.wiring
    is_connected = np.asarray(wiring.connected.any(axis=2))
    windows = {
        b: units[is_connected[b]] for b, units in enumerate(wiring.senders) if is_connected[b].any()
    }
    # A window that wraps is in pieces, and has no outline.
    windows = {b: units for b, units in windows.items() if _is_whole(units, projection.sender)}
    if not windows:
        return
    for units in list(windows.values())[:100]:
        left, bottom, width, height = sender.around(units)
        ax.add_patch(
            Rectangle((left, bottom), width, height, fill=False, ec=(ink, 0.5), lw=0.5, zorder=3)
        )
    # Right and left in turn, so that a marked pool lies outside the next marked window.
    on_right = len(projection.receiver.shape) == 2 and sender.depth % 2 == 0
    shown = (projection.receiver.pools[1] - 1) * on_right
    shown = shown if shown in windows else next(iter(windows))
    window, pool = sender.around(windows[shown]), receiver.around(wiring.receivers[shown])
    for left, bottom, width, height in (window, pool):
        ax.add_patch(Rectangle((left, bottom), width, height, fc=(ink, 0.25), ec=ink, zorder=3))
    near, far = window[0] + window[2], pool[0]
    beam = [(near, window[1]), (near, window[1] + window[3]), (far, pool[1] + pool[3]), pool[:2]]
    ax.add_patch(Polygon(beam, fc=(ink, 0.1), lw=0, zorder=3))


def _is_whole(units: Any, layer: Layer) -> bool:
    """Whether these units fill a rectangle."""
    return math.prod(np.ptp(x) + 1 for x in np.unravel_index(units, layer.shape)) == len(units)


def _describe(projection: Projection) -> str:
    wiring, words = projection.wiring, []
    if projection.direction == "feedback":
        words.append("tied" if projection.tied else "free" if projection.learning else "fixed")
    elif wiring.label:
        words.append(wiring.label)
    elif wiring.random:
        words.append(f"{wiring.count / math.prod(wiring.matrix_shape):.0%} at random")
    elif projection.sender.size * projection.receiver.size > 1:
        words.append("full" if wiring.shape[0] == 1 else "one to one")
    words += [f"into {name}" for key, name in projection.signal_keys.items() if key == "into"]
    if any(each != projection.usual_gains for each in projection.phase_gains.values()):
        words.append("gain by phase")
    elif projection.gains_text != "1":
        words.append(f"gain {projection.gains_text}")
    return ": ".join(filter(None, [projection.name, ", ".join(words)]))


def _draw_arrow(ax: Axes, projection: Projection, one: _Box, other: _Box, label: str) -> None:
    way, ink = np.sign(other.depth - one.depth), INKS[projection.direction]
    shift, bend, down = 0.07 * way * (one.layer.size > 1), 0.0, way < 0
    if abs(other.depth - one.depth) == 1:
        start = np.array([one.left + one.width * (way > 0), one.middle + shift])
        end = np.array([other.left + other.width * (way < 0), other.middle + shift])
        bend = -0.08 * (one.layer.size == 1 and projection.partner is not None)
    elif one is other:
        start, end = (np.array([one.left + one.width / 2 + x, one.top]) for x in (-0.14, 0.14))
        bend = -1.8
    elif way:  # over the layers between, with feedback outside the forward arrow
        start, end = (np.array([box.left + box.width / 2, box.top]) for box in (one, other))
        bend, down = -way * (0.3 + 0.2 * (way < 0)), False
    else:
        start, end = (np.array([box.left + box.width, box.middle]) for box in (one, other))
        bend = 0.45 * np.sign(other.middle - one.middle)
    dashes = (0, (4, 2)) if projection.direction == "feedback" else "-"
    style = {"connectionstyle": f"arc3,rad={bend}", "color": ink, "lw": 1.1, "zorder": 4}
    ax.add_patch(
        FancyArrowPatch(
            tuple(start),
            tuple(end),
            arrowstyle="-|>",
            mutation_scale=10,
            ls=dashes,
            **style,  # type: ignore[arg-type]
        )
    )
    x, y = (start + end) / 2 + bend / 2 * np.array([1, -1]) * (end - start)[::-1]
    ax.update_datalim([(x, y + 0.15 * (1 + label.count("\n")))])
    tilt = math.degrees(math.atan((end - start)[1] / (end - start)[0])) if way else 0
    text = {"ha": "center", "va": "top" if down else "bottom", "rotation_mode": "anchor"}
    ax.text(x, y + (-0.05 if down else 0.03), label, size=8, color=ink, rotation=tilt, **text)  # type: ignore[arg-type]


def _plan_of(source: Any) -> tuple[Plan, bool]:
    """With whether its sheets have row 0 at the bottom."""
    if isinstance(source, str | PathLike):
        recorded = Path(source).suffix in (".h5", ".hdf5", ".parts")
        source = open_recording(source) if recorded else read_topology(source)
    if isinstance(source, Recording | Simulation):
        return source.plan, is_bottom_up(source)
    if not isinstance(source, Plan):
        source = build_plan(source if isinstance(source, nx.DiGraph) else source.graph())
    return source, first_row(source) == "bottom"


def plot_network(source: Any, *, ax: Axes | None = None) -> Figure:
    """Draw a graph, a graph file, a bundled topology, a simulation or a recording."""
    plan, turned = _plan_of(source)
    boxes, own = _arrange(plan), ax is None
    ax = ax or Picture().add_axes((0, 0, 1, 1))
    for box in boxes.values():
        box.is_bottom_up = turned and len(box.layer.shape) == 2
        _draw_sheet(ax, box, 10 if len(boxes) <= MOST_LABELS else 8)
    # Backpropagation reads its weights backward, but sends no activity that way.
    shown = [
        p for p in plan.projections if p.direction != "feedback" or not plan.protocol.transposes
    ]
    ends = [(boxes[p.sender], boxes[p.receiver]) for p in shown]
    if len(shown) > MOST_ARROWS:
        lines = [[(box.left + box.width / 2, box.middle) for box in pair] for pair in ends]
        inks = [INKS[p.direction] for p in shown]
        ax.add_collection(LineCollection(lines, colors=inks, linewidths=0.4, alpha=0.4, zorder=0))
    for p, (one, other) in zip(shown, ends, strict=True) if len(shown) <= MOST_ARROWS else ():
        if _has_windows(p):
            _draw_window(ax, p, one, other)
        # Edges between the same two layers share an arrow, and have a line each in its label.
        if p is (beside := p.beside(shown))[0]:
            label = "\n".join(map(_describe, beside)) if len(shown) <= MOST_LABELS else ""
            _draw_arrow(ax, p, one, other, label)
    left, bottom, right, top = ax.dataLim.extents + np.array([-0.55, -0.65, 0.55, 0.15])
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    if own:
        size = np.array([right - left, top - bottom])
        ax.figure.figure.set_size_inches(*size * min(1, 60 / size.max()))
    return ax.figure.figure
