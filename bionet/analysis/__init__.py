"""From a recording to labelled data, and from there to a figure. See `docs/analysis.md`.

Each `plot_<analysis>` takes its analysis's arguments and `ax=`, and returns the figure.
"""

from bionet.analysis.fields import (
    backward_images,
    plot_backward_images,
    plot_fields,
    projective_fields,
    receptive_fields,
)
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
from bionet.analysis.sources import responses
from bionet.analysis.units import (
    dead_units,
    plot_dead_units,
    plot_selectivity,
    plot_sparseness,
    selectivity,
    sparseness,
)

__all__ = [
    "backward_images",
    "clusters",
    "dead_units",
    "hidden_paths",
    "plot_backward_images",
    "plot_clusters",
    "plot_dead_units",
    "plot_fields",
    "plot_hidden_paths",
    "plot_principal_components",
    "plot_selectivity",
    "plot_similarity",
    "plot_sparseness",
    "principal_components",
    "projective_fields",
    "receptive_fields",
    "responses",
    "selectivity",
    "similarity",
    "sparseness",
]
