"""From a recording to labelled data, and from there to a figure. See `docs/analysis.md`.

Each `plot_<analysis>` takes its analysis's arguments and `ax=`, and returns the figure.
"""

from bionet.analysis.backward import backward_images, plot_backward_images
from bionet.analysis.drawing import plot_network
from bionet.analysis.fields import plot_fields, projective_fields, receptive_fields
from bionet.analysis.geometry import (
    clusters,
    hidden_paths,
    plot_clusters,
    plot_hidden_paths,
    plot_principal_components,
    plot_similarity,
    principal_components,
    similarity,
)
from bionet.analysis.gradient import gradient_angles, plot_gradient_angles, true_gradient
from bionet.analysis.performance import (
    confusion,
    learning_curves,
    plot_confusion,
    plot_learning_curves,
)
from bionet.analysis.reports import report
from bionet.analysis.settling import (
    phase_differences,
    plot_phase_differences,
    plot_settling_times,
    plot_settling_traces,
    plot_unsettled_phases,
    settling_times,
    settling_traces,
    unsettled_phases,
)
from bionet.analysis.sources import responses
from bionet.analysis.sweeps import (
    plot_solved_by_epoch,
    plot_success,
    plot_timeline,
    solved_by_epoch,
    timeline,
)
from bionet.analysis.units import (
    dead_units,
    plot_dead_units,
    plot_selectivity,
    plot_sparseness,
    selectivity,
    sparseness,
)
from bionet.analysis.weights import (
    plot_weight_sheets,
    plot_weight_symmetry,
    weight_sheets,
    weight_symmetry,
)

__all__ = [
    "backward_images",
    "clusters",
    "confusion",
    "dead_units",
    "gradient_angles",
    "hidden_paths",
    "learning_curves",
    "phase_differences",
    "plot_backward_images",
    "plot_clusters",
    "plot_confusion",
    "plot_dead_units",
    "plot_fields",
    "plot_gradient_angles",
    "plot_hidden_paths",
    "plot_learning_curves",
    "plot_network",
    "plot_phase_differences",
    "plot_principal_components",
    "plot_selectivity",
    "plot_settling_times",
    "plot_settling_traces",
    "plot_similarity",
    "plot_solved_by_epoch",
    "plot_sparseness",
    "plot_success",
    "plot_timeline",
    "plot_unsettled_phases",
    "plot_weight_sheets",
    "plot_weight_symmetry",
    "principal_components",
    "projective_fields",
    "receptive_fields",
    "report",
    "responses",
    "selectivity",
    "settling_times",
    "settling_traces",
    "similarity",
    "solved_by_epoch",
    "sparseness",
    "timeline",
    "true_gradient",
    "unsettled_phases",
    "weight_sheets",
    "weight_symmetry",
]
