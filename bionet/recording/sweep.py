"""A recorded sweep: every replicate's measures, summaries by cell, and paired comparisons."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from bionet.errors import RecordingError
from bionet.measures import intervals
from bionet.measures.score_names import TITLES, suited_measures
from bionet.recording.base import Reader
from bionet.recording.names import escape

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

OUTCOME_COLUMNS = ("cell", "replicate", "success", "diverged", "epochs", "trials", "unsettled")


class SweepRecording(Reader):
    """A sweep, as far as it has got.

    Attributes
    ----------
    settings
        What each cell changes in the graph.
    replicate_count
        How many networks each cell is to have.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        super().__init__(path, "sweep", ("design", "topology"))
        self.design: dict[str, Any] = self.store.document("design")
        self.settings: list[dict[str, Any]] = self.design["cells"]
        self.replicate_count: int = self.design["replicates"]

    def __repr__(self) -> str:
        size = f"{len(self.settings)} cells × {self.replicate_count} replicates"
        return f"<SweepRecording {self.path}: {self.status}, {size}, seed {self.seed}>"

    def graph(self, cell: int | None = None) -> "nx.DiGraph":
        """The topology, with a cell's settings if one is named."""
        from bionet.topology import from_node_link, with_settings

        graph = from_node_link(self.store.document("topology"))
        return graph if cell is None else with_settings(graph, self.settings[cell])

    def finished_jobs(self, *more: str) -> set[tuple[int, ...]]:
        """The cell, first replicate and stop of each range of replicates that has finished."""
        columns = ("cell", "first", "stop", *more) if "jobs" in self.store else ()
        return set(zip(*(self.store.read(f"jobs/{x}").tolist() for x in columns), strict=True))

    @cached_property
    def scored(self) -> list[dict[str, Any]]:
        """Each set of splits on which some networks got their last scores."""
        return self.store.document("scored") if "scored" in self.store else []

    @cached_property
    def _scored_by_cell(self) -> list[list[tuple[dict[str, Any], int]]]:
        """The splits of each of a cell's jobs, with its count of networks."""
        cells: list[list[tuple[dict[str, Any], int]]] = [[] for _ in self.settings]
        for cell, first, stop, entry in sorted(self.finished_jobs("scored")) if self.scored else ():
            cells[cell].append((self.scored[entry], stop - first))
        return cells

    @cached_property
    def splits(self) -> dict[str, dict[str, Any]]:
        """Each split's source and size at the last scores. Cells or events may give it several."""
        jobs = [job for cell in self._scored_by_cell for job in cell]
        return {
            name: _sources([(splits[name], count) for splits, count in jobs if name in splits])
            or planned
            for name, planned in self.design["splits"].items()
        }

    def measures(self, table: str = "replicates") -> list[str]:
        return [unquote(name) for name in self.store.names(table)]

    @cached_property
    def _orders(self) -> dict[str, NDArray[np.intp]]:
        """The order that sorts each table by cell, replicate and epoch.

        Rows are stored as they finish.
        """
        keys = {"replicates": ("replicate", "cell"), "timeline": ("epoch", "replicate", "cell")}
        return {
            table: np.lexsort([self.store.read(f"{table}/{key}") for key in by])
            for table, by in keys.items()
            if table in self.store
        }

    def column(self, name: str, table: str = "replicates") -> NDArray[Any]:
        """One measure of every replicate, without reading the others."""
        if table not in self.store:
            return np.zeros(0, bool if name in ("success", "diverged") else int)
        name = self.known("measure", name, self.measures(table))
        return self.store.read(f"{table}/{escape(name)}")[self._orders[table]]

    def table(self, name: str, columns: Collection[str] | None = None) -> "pd.DataFrame":
        """Rows of `replicates` or of the `timeline`, each with its cell's settings."""
        import pandas as pd

        wanted = dict.fromkeys(["cell", "replicate", *(columns or self.measures(name))])
        rows = pd.DataFrame({column: self.column(column, name) for column in wanted})
        return rows.join(pd.DataFrame(self.settings, index=range(len(self.settings))), on="cell")

    @property
    def replicates(self) -> "pd.DataFrame":
        """A row for each network: its outcome and its last measures."""
        return self.table("replicates")

    @property
    def timeline(self) -> "pd.DataFrame":
        """A row for each network and timeline epoch. One that has stopped keeps its values."""
        return self.table("timeline")

    def _by_cell(self, name: str) -> list[NDArray[Any]]:
        return np.split(self.column(name), self._cell_starts)

    @cached_property
    def _cell_starts(self) -> NDArray[np.intp]:
        return np.searchsorted(self.column("cell"), np.arange(1, len(self.settings)))

    @cached_property
    def _summaries(self) -> list[dict[str, Any]]:
        outcomes = zip(
            *map(self._by_cell, ("success", "diverged", "epochs", "unsettled")), strict=True
        )
        cells = [
            {"settings": settings, **_outcome(cap, *columns)}
            for settings, columns, cap in zip(
                self.settings, outcomes, self.design["caps"], strict=True
            )
        ]
        phases = self.design.get("phases")  # format 1 lacks them
        for number, (cell, trials) in enumerate(zip(cells, self._by_cell("trials"), strict=True)):
            cell["trials"] = int(trials.sum())
            cell["phases"] = phases and phases[number] * cell["trials"]
        for name in (x for x in self.measures() if x not in OUTCOME_COLUMNS):
            split, _, measure = name.partition("_")
            for cell, values in zip(cells, self._by_cell(name), strict=True):
                if len(known := values[np.isfinite(values)]):
                    scored = split in self.design["splits"]
                    group = cell.setdefault(split if scored else "features", {})
                    group[measure if scored else name] = float(known.mean())
        for cell, jobs in zip(cells, self._scored_by_cell, strict=True):
            for split in cell.keys() & self.design["splits"].keys() if jobs else ():
                cell[split] |= _scoring([(splits[split], count) for splits, count in jobs])
        return cells

    @property
    def cells(self) -> "pd.DataFrame":
        """A row for each cell. Measures are means over the replicates that did not diverge."""
        import pandas as pd

        return pd.DataFrame([dict(_flat(cell)) for cell in self._summaries]).rename_axis("cell")

    def suited_scores(self) -> list[tuple[str, str]]:
        """Each split with each measure that suits its targets in some cell."""
        suited = {
            (name, measure)
            for cell in self._summaries
            for name in self.splits
            for measure in suited_measures(cell.get(name, {}))
            if measure in cell.get(name, {})
        }
        return [(name, key) for name in self.splits for key in TITLES if (name, key) in suited]

    def summary(self) -> dict[str, Any]:
        """What `bionet sweep --json` prints."""
        return {
            "recording": str(self.path),
            "kind": "sweep",
            "status": self.status,
            "seed": self.seed,
            "splits": self.splits,
            "cells": self._summaries,
            "trials": int(self.column("trials").sum()),
            "train_seconds": float(self.attrs["train_seconds"]),
        }

    def compare(self, measure: str = "success", baseline: int = 0) -> "pd.DataFrame":
        """Each cell's mean difference from the baseline cell, replicate by replicate.

        For `epochs`, a network that failed counts as the cell's cap. For other measures, a pair is
        left out if either network diverged.
        """
        import pandas as pd

        if not 0 <= baseline < len(self.settings):
            raise RecordingError(f"the cells are numbered 0 to {len(self.settings) - 1}")
        numbers, values = self._by_cell("replicate"), self._by_cell(measure)
        if measure == "epochs":
            capped = zip(self._by_cell("success"), values, self.design["caps"], strict=True)
            values = [np.where(*each) for each in capped]
        rows = {}
        for cell in (c for c in range(len(self.settings)) if c != baseline):
            _, theirs, ours = np.intersect1d(numbers[baseline], numbers[cell], return_indices=True)
            first, second = values[baseline][theirs], values[cell][ours]
            kept = np.isfinite(first) & np.isfinite(second)
            found = intervals.paired_difference(first[kept], second[kept])
            named = dict(zip(("difference", "low", "high", "interval"), found, strict=True))
            rows[cell] = {**self.settings[cell], "pairs": int(kept.sum()), **named}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("cell")

    def _repr_html_(self) -> str:
        from html import escape as as_text

        return f"<p>{as_text(repr(self)[1:-1])}</p>{self.cells.to_html(max_rows=30)}"


def _sources(jobs: list[tuple[dict[str, Any], int]]) -> dict[str, Any]:
    """A split's source and size. If networks had several sources, the text lists them all."""
    networks = Counter[tuple[int, str]]()
    for split, count in jobs:
        networks[split["patterns"], split["source"]] += count
    if not networks:
        return {}
    (patterns, source), *others = networks
    if others:
        source += f" (in {networks[patterns, source]:,} of {networks.total():,} networks)"
        source += "".join(f"; {n:,} from {x} (in {networks[n, x]:,})" for n, x in others[:3])
        source += f"; and {len(others) - 3:,} more" * (len(others) > 3)
    clipped = max(split.get("clipped", 0) for split, _ in jobs)
    return {"source": source, "patterns": patterns, **({"clipped": clipped} if clipped else {})}


def _scoring(jobs: list[tuple[dict[str, Any], int]]) -> dict[str, Any]:
    """The first network's criterion, and the mean of all the networks' baselines."""
    if "baseline" not in (first := jobs[0][0]):
        return {}
    baseline, counts = first["baseline"], [count for _, count in jobs]
    if any(split["baseline"] != baseline for split, _ in jobs):
        values = np.array(
            [[split["baseline"][key] for key in baseline] for split, _ in jobs], float
        )
        baseline = dict(zip(baseline, np.average(values, 0, counts).tolist(), strict=True))
    return {"score": first["score"], "baseline": baseline}


def _outcome(cap: int, success: Any, diverged: Any, epochs: Any, unsettled: Any) -> dict[str, Any]:
    rate = intervals.proportion(int(success.sum()), len(success))
    # A network that failed would have needed an unknown number of epochs beyond the cap.
    censored = np.median(np.where(success, epochs, np.inf)) if len(success) else np.inf
    return {
        "replicates": len(success),
        "successes": int(success.sum()),
        "failures": int((~success).sum()),
        "diverged": int(diverged.sum()),
        "success_rate": rate.value,
        "interval": [rate.low, rate.high],
        "interval_method": f"{rate.method}, 95 %",
        "median_epochs": float(np.median(epochs[success])) if success.any() else None,
        "mean_epochs": float(epochs[success].mean()) if success.any() else None,
        "cap": cap,
        "censored_median_epochs": float(censored) if np.isfinite(censored) else None,
        "capped_mean_epochs": float(np.where(success, epochs, cap).mean()) if len(epochs) else None,
        "unsettled": int(unsettled.sum()),
    }


def _flat(cell: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in cell.items():
        if key == "interval":
            yield from zip(("low", "high"), value, strict=True)
        elif key in ("settings", "features"):
            yield from value.items()
        elif isinstance(value, dict):
            yield from ((f"{key}_{name}", item) for name, item in _flat(value))
        else:
            yield key, np.nan if value is None else value
