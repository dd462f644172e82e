"""What a sweep is to run: its cells, its replicates, and the jobs that they divide into."""

import hashlib
import itertools
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from bionet.data import Dataset, load_data
from bionet.data.course import located
from bionet.errors import BionetError, DataError, TopologyError, check_count
from bionet.plan import Plan, build_plan
from bionet.program import Program
from bionet.recording.sources import Sources
from bionet.topology import parse_setting, with_settings
from bionet.topology.data_paths import is_built_in, named_data
from bionet.topology.validation import plain

MOST_CELLS = 100_000
MOST_NETWORKS = 1_000_000_000

Settings = Mapping[str, Any]


def parse_values(text: str) -> tuple[str, Sequence[Any]]:
    """Split `K=V1,V2` into a key and its values, which are written as in YAML."""
    key, _, values = (part.strip() for part in text.partition("="))
    return parse_setting(f"{key}=[{values}]" if values else text)


def parse_variation(text: str) -> tuple[str, Sequence[Any]]:
    """Split `K=V1,V2` or `K=log:A:B:N` (also `lin:`) into a key and its values."""
    key, _, values = (part.strip() for part in text.partition("="))
    spacing, *ends = values.split(":")
    if not values or spacing not in ("log", "lin") or not ends:
        return parse_values(text)
    try:
        low, high, count = float(ends[0]), float(ends[1]), int(ends[2])
        valid = len(ends) == 3 and count > 0 and math.isfinite(high - low)
    except (ValueError, IndexError):
        valid = False
    if not valid or (spacing == "log" and min(low, high) <= 0):
        raise TopologyError(
            f"{key}: expected {spacing}:FROM:TO:COUNT, such as {spacing}:0.01:10:7, not {values!r}"
        )
    check_size(count, 1)
    spaced = (np.geomspace if spacing == "log" else np.linspace)(low, high, count)
    return key, [float(f"{value:.12g}") for value in spaced]


def check_size(cells: int, replicates: int) -> None:
    if cells > MOST_CELLS or cells * replicates > MOST_NETWORKS:
        raise BionetError(
            f"this sweep has {cells:,} cells and {cells * replicates:,} networks, whose measures "
            f"would need about {cells * replicates * 150 / 1e9:,.1f} GB. The limits are "
            f"{MOST_CELLS:,} cells and {MOST_NETWORKS:,} networks."
        )


def make_cells(
    listed: Sequence[Settings] | None, vary: Mapping[str, Any] | None, replicates: int
) -> list[Settings]:
    """Each listed cell, with every combination of the varied values; the last key moves fastest."""
    check_count("replicates", replicates)
    listed, vary = [{}] if listed is None else listed, vary or {}
    if not listed or not all(isinstance(cell, Mapping) for cell in listed):
        raise BionetError("cells is a list of settings, such as [{'learning.rate': 0.1}, ...]")
    for key, values in vary.items():
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
            raise BionetError(f"{key}: give a list of values to vary it over, not {values!r}")
        if any(key in cell for cell in listed):
            raise BionetError(f"{key} is both varied and set in a cell. Give it once.")
    check_size(len(listed) * math.prod(map(len, vary.values())), int(replicates))
    grid = [dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())]
    return [plain({**cell, **point}) for cell in listed for point in grid]


def run_name(cell: int | str, replicate: int | str) -> str:
    """The file of one network's own recording, in a sweep's folder of runs."""
    return f"cell{cell}-replicate{replicate}.h5"


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as why:
        raise DataError(f"{path}: cannot read the weights: {why.strerror}") from None


class Job(NamedTuple):
    cell: int
    first: int
    stop: int


@dataclass(eq=False)
class Design:
    """Everything that a worker needs. A replicate's result depends on nothing else."""

    graph: nx.DiGraph
    cells: Sequence[Settings]
    replicates: int
    seed: int
    sources: Sources
    timeline: Sequence[int] = ()
    runs: Path | None = None
    fingerprints: dict[int, str] = field(default_factory=dict)
    """The fingerprint of each cell's data when the sweep was first started."""
    bionet: str = field(default_factory=lambda: version("bionet"))
    folder: str = field(default_factory=lambda: str(Path.cwd()))
    """The folder that paths to data are relative to. A cluster's workers run in other folders."""

    def __post_init__(self) -> None:
        self.sources = Sources(*map(self._located, self.sources))
        self._loaded: dict[str, Dataset] = {}
        self._loading = threading.Lock()
        # The latest cell's, for its other replicates
        self._plans: dict[int, Plan] = {}
        self.programs: dict[int, Program | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Design, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def cell_graph(self, cell: int) -> nx.DiGraph:
        graph = with_settings(self.graph, self.cells[cell])
        for holder, (*_, name) in named_data(graph.graph):
            holder[str(name)] = self._located(holder[str(name)])
        return graph

    def _located(self, source: Any) -> Any:
        if not isinstance(source, str | PathLike) or is_built_in(source):
            return source
        return str(Path(self.folder, Path(source).expanduser()))

    def prepare(self, cell: int) -> tuple[Plan, Dataset]:
        """A cell's plan and data, refusing data or a version other than the sweep's own."""
        if self.bionet != version("bionet"):
            raise BionetError(
                f"this sweep was started with bionet {self.bionet}, and this machine has "
                f"{version('bionet')}. Install the same version, so that results do not mix."
            )
        plan = self._plans.get(cell) or build_plan(self.cell_graph(cell), self.seed)
        self._plans = {cell: plan}
        settings, (source, test) = plan.settings.data, self.sources
        key = repr((settings, [(x.name, x.shape, x.role, x.range) for x in plan.visible]))
        with self._loading:
            if key not in self._loaded:
                data = load_data(source, settings, plan.visible, self.seed, test=test)
                self._loaded = {**dict(list(self._loaded.items())[-2:]), key: data}
            data = self._loaded[key]
        fingerprint = data.fingerprint
        for event in plan.settings.events:
            if (named := event.test.data if event.test else event.data) is not None:
                other = load_data(
                    named, settings, plan.visible, self.seed, fitted=data.fitted, whole=True
                )
                fingerprint += other.fingerprint
        if weights := plan.settings.weights:
            fingerprint += _checksum(located(weights, settings))
        if self.fingerprints.setdefault(cell, fingerprint) != fingerprint:
            source = data.splits["train"].source + ", or an event's" * bool(plan.settings.events)
            source += f", or the weights in {weights}" * bool(weights)
            raise DataError(f"the data ({source}) are not those that this sweep was started with")
        return plan, data

    def jobs(self, in_lanes: Sequence[bool]) -> Iterator[Job]:
        """Divide the sweep into enough jobs for the cores, with enough networks for the lanes."""
        share = min(max(self.replicates * len(self.cells) // 16, 128), 4096)
        for cell, small in enumerate(in_lanes):
            pieces = -(-self.replicates // share) if small else self.replicates
            for piece in range(pieces):
                first, stop = (self.replicates * end // pieces for end in (piece, piece + 1))
                yield Job(cell, first, stop)
