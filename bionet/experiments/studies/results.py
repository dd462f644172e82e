"""What was measured for one row of a study, and whether a published figure agrees with it."""

import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.errors import BionetError
from bionet.experiments.design import run_name
from bionet.experiments.studies.description import Row
from bionet.measures import intervals
from bionet.measures.intervals import Estimate
from bionet.plan import Plan, build_plan
from bionet.recording import Recording
from bionet.recording.sweep import SweepRecording
from bionet.simulation import Simulation
from bionet.topology import with_settings

Array = NDArray[Any]

WRITER = "data.split.novel"
EPOCHS_TO = re.compile(r"epochs_to_(\d+)")
"""The first timeline epoch at which the training error is at most so many per cent."""


def is_percent(measure: str) -> bool:
    return measure.endswith(("success", "accuracy", "error", "solved"))


def finite_mean(values: Array, axis: int) -> Array:
    """The mean of the values that are known; NaN where none is."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis) / known.sum(axis))


@dataclass
class Measured:
    """The results of one row of a study.

    Arrays are (cells, replicates), and shares are per cent.
    """

    row: Row
    sweep: SweepRecording
    place: int
    rows: int
    data: Any
    runs: Path | None
    comparable: bool
    """Whether this is the set-up that the published figures are to be held against."""
    full_size: bool
    """Whether all networks were run.

    Fewer miss the rare slow ones, which biases the mean epochs.
    """

    @property
    def label(self) -> str:
        return self.row.label

    @property
    def cells(self) -> range:
        size = len(self.sweep.settings) // self.rows
        return range(self.place * size, (self.place + 1) * size)

    @cached_property
    def grid(self) -> list[dict[str, Any]]:
        """Each cell's varied settings."""
        settings = (self.sweep.settings[cell].items() for cell in self.cells)
        return [{key: value for key, value in cell if key not in self.row.set} for cell in settings]

    @cached_property
    def plan(self) -> Plan:
        return build_plan(self.sweep.graph(self.cells[0]), self.sweep.seed)

    @property
    def cap(self) -> int:
        return int(max(self.sweep.design["caps"][cell] for cell in self.cells))

    @property
    def source(self) -> str:
        name = str(self.data or self.plan.settings.data.source)
        return "synthetic (made-up handwriting; --data takes real)" if name == "synthetic" else name

    def column(self, name: str, table: str = "replicates") -> Array:
        if name.endswith("_error"):  # such as test_error or train_bit_error
            stem = name.removesuffix("_error")
            success = "success" if stem.endswith(("_bit", "_pattern")) else "accuracy"
            return 100 - self.column(f"{stem}_{success}", table)
        values = self.sweep.column(name, table) * (100.0 if is_percent(name) else 1)
        shape = len(self.sweep.settings), self.sweep.replicate_count
        return np.asarray(values.reshape(*shape, *[-1] * (table == "timeline"))[self.cells])

    def timeline(self, measure: str) -> tuple[Array, Array]:
        """The epochs, and the measure as (cells, replicates, epochs)."""
        if measure == "online_error" and self.runs:
            return np.arange(1, self.cap + 1), self._online_errors
        if not (epochs := self.sweep.design["timeline"]):
            raise BionetError(f"{measure} needs a `timeline` in the sweep of {self.label}")
        return np.array(epochs), self.column(measure, "timeline")

    @cached_property
    def _online_errors(self) -> Array:
        """Online errors, from each run's own recording.

        A network that has stopped keeps its last.
        """
        errors = np.empty((len(self.cells), self.sweep.replicate_count, self.cap))
        for place, replicate in np.ndindex(errors.shape[:2]):
            with Recording(f"{self.runs}/{run_name(self.cells[place], replicate)}") as run:
                found = 100 * (1 - run.table("epochs")["online_accuracy"])
            errors[place, replicate] = np.pad(found, (0, self.cap - len(found)), mode="edge")
        return errors

    def values(self, measure: str) -> Array:
        """A measure of each network.

        One that never reached `epochs_to_N` counts as the cap plus one.
        """
        if match := EPOCHS_TO.fullmatch(measure):
            is_tested = self.sweep.design["timeline"] or not self.runs
            epochs, errors = self.timeline("train_error" if is_tested else "online_error")
            reached = errors <= int(match[1]) + 1e-9
            return np.where(reached.any(-1), epochs[reached.argmax(-1)], self.cap + 1.0)
        return self.column(measure)

    def samples(self, measure: str) -> Array:
        """A value for each novel writer, or else each replicate, averaged over its cells.

        Cells share their replicates' random streams, so they do not count as separate samples.
        """
        values = self.values(measure)
        if WRITER not in self.grid[0]:
            return finite_mean(values, 0)
        # Writers are the fastest-moving key of the grid.
        return finite_mean(values.T.reshape(-1, len(self.writers)), 0)

    @property
    def writers(self) -> list[str]:
        return list(dict.fromkeys(cell[WRITER] for cell in self.grid if WRITER in cell))

    def estimate(self, measure: str, cell: int | None = None) -> Estimate:
        """The mean with its interval, over the row or one cell. Epochs are those of successes."""
        cells = slice(None) if cell is None else slice(cell, cell + 1)
        success = self.column("success")[cells] > 0
        if measure == "epochs":
            found = intervals.mean(self.column("epochs")[cells][success])
            found = found._replace(low=max(found.low, 0.0))
            pooled = found._replace(low=math.nan, high=math.nan)
            return found if len(success) == 1 else pooled
        if measure == "success" and len(success) == 1:
            share = intervals.proportion(int(success.sum()), success.size)
            return Estimate(100 * share.value, 100 * share.low, 100 * share.high, share.method)
        samples = self.samples(measure) if cell is None else self.values(measure)[cell]
        found = intervals.mean(samples[np.isfinite(samples)])
        if is_percent(measure):
            low, high = np.clip([found.low, found.high], 0, 100).tolist()
            return found._replace(low=low, high=high)
        return found

    def best_cell(self, measure: str = "success") -> int:
        """The cell with the highest mean and, among equals, the fewest epochs."""
        means = np.nan_to_num(finite_mean(self.values(measure), 1), nan=-np.inf)
        return int(np.lexsort([self.column("epochs").mean(axis=1), -means])[0])

    def published(self, measure: str) -> float | None:
        figures = self.row.published.get(measure)
        return None if figures is None else float(np.mean(figures))

    def published_estimate(self, measure: str, cell: int | None = None) -> Estimate | None:
        """The published figure, with the sampling error of its own runs where that is known."""
        if (figure := self.published(measure)) is None:
            return None
        count, success = self.row.published_networks, self.published("success")
        if len(self.row.published[measure]) > 1:
            return intervals.mean(self.row.published[measure])
        if count and measure == "success":
            share = intervals.proportion(round(figure * count / 100), count)
            return Estimate(figure, 100 * share.low, 100 * share.high, share.method)
        half, solved = 0.0, self.solving_epochs(cell)
        if count and success and measure == "epochs" and len(solved) > 1:
            # Papers give no spread, so ours stands in for theirs.
            half = intervals.Z * solved.std(ddof=1) / math.sqrt(count * success / 100)
        return Estimate(figure, figure - half, figure + half, "published")

    def solving_epochs(self, cell: int | None = None) -> Array:
        cells = slice(None) if cell is None else cell
        return np.asarray(self.column("epochs")[cells][self.column("success")[cells] > 0])

    def summary(self) -> dict[str, Any]:
        success, epochs = self.estimate("success"), self.solving_epochs()
        return {
            "recording": self.sweep.path.name,
            "networks": len(self.cells) * self.sweep.replicate_count,
            "success_rate": success.value / 100,
            "interval": [success.low / 100, success.high / 100],
            "mean_epochs": float(epochs.mean()) if len(epochs) else None,
            "median_epochs": float(np.median(epochs)) if len(epochs) else None,
        }

    @contextmanager
    def recording(self, replicate: int = 0) -> Iterator[Recording]:
        """A network of the first cell, as the sweep recorded it or else run again."""
        name = run_name(self.cells[0], replicate)
        with tempfile.TemporaryDirectory(prefix="bionet-") as folder:
            if not (self.runs and (path := self.runs / name).exists()):
                # Features would bring every epoch back to Python, and they change no result.
                graph = with_settings(self.sweep.graph(self.cells[0]), {"record.features": []})
                simulation = Simulation(graph, self.sweep.seed, "compiled", replicate)
                simulation.train(self.data, record=(path := Path(folder, name)))
            with Recording(path) as recorded:
                yield recorded


def departure(measured: Estimate, published: Estimate) -> str | None:
    """`higher` or `lower` if the gap is beyond both intervals, added in squares (Newcombe 1998).

    It is empty if they agree, and None if the measured figure has no interval, or no spread.
    """
    if not measured.low < measured.high:
        return None
    gap = measured.value - published.value
    upper, lower = (measured, published) if gap > 0 else (published, measured)
    if abs(gap) <= math.hypot(upper.value - upper.low, lower.high - lower.value):
        return ""
    return "higher" if gap > 0 else "lower"
