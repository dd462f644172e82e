"""A simulator for biologically framed, bidirectional neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bionet import notebook
from bionet.errors import (
    BionetError,
    ClippedDataWarning,
    DataError,
    DivergenceError,
    PartialLoadWarning,
    RecordingError,
    TopologyError,
    UntrainedFeedbackWarning,
)

if TYPE_CHECKING:
    from bionet import analysis as analysis
    from bionet.experiments.studies.running import reproduce
    from bionet.experiments.sweeps import resume_sweep, sweep
    from bionet.experiments.tuning import tune
    from bionet.recording import Recording, open_recording
    from bionet.simulation import Result, Simulation, resume, to_unit_graph
    from bionet.topology import read_topology, with_settings, write_topology
    from bionet.topology.objects import Protocol, Rule, Unit

# Loaded on first use, so that the command line starts without NumPy or Numba.
_HOMES = {
    **dict.fromkeys(("Protocol", "Rule", "Unit"), "bionet.topology.objects"),
    "Recording": "bionet.recording",
    "Result": "bionet.simulation",
    "Simulation": "bionet.simulation",
    "open_recording": "bionet.recording",
    "reproduce": "bionet.experiments.studies.running",
    "resume": "bionet.simulation",
    "read_topology": "bionet.topology",
    "resume_sweep": "bionet.experiments.sweeps",
    "sweep": "bionet.experiments.sweeps",
    "tune": "bionet.experiments.tuning",
    "to_unit_graph": "bionet.simulation",
    "with_settings": "bionet.topology",
    "write_topology": "bionet.topology",
}
_MODULES = {"analysis": "bionet.analysis", "intervals": "bionet.measures.intervals"}

__all__ = [
    "BionetError",
    "ClippedDataWarning",
    "DataError",
    "DivergenceError",
    "PartialLoadWarning",
    "Protocol",
    "Recording",
    "RecordingError",
    "Result",
    "Rule",
    "Simulation",
    "TopologyError",
    "Unit",
    "UntrainedFeedbackWarning",
    "open_recording",
    "read_topology",
    "reproduce",
    "resume",
    "resume_sweep",
    "sweep",
    "to_unit_graph",
    "tune",
    "with_settings",
    "write_topology",
]


def _notebook_html(shown: Any) -> str:
    from bionet.analysis.reports.notebook import html

    return html(shown)


notebook.render = _notebook_html


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("bionet")
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name not in _HOMES:
        raise AttributeError(f"module 'bionet' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
