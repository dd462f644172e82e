"""Harmony (Smolensky 1986), as O'Reilly and Munakata (2000) measure it in point neurons."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.errors import DataError
from bionet.measures.trials import Variables
from bionet.plan import Layer, Plan
from bionet.plan.variables import excitations

Array = NDArray[Any]


def harmony(plan: Plan, activity: Mapping[Layer, Array], variables: Variables) -> Array:
    """The mean of g_e × act over all the network's units, for activities of (states, units)."""
    total: Any = np.zeros(activity[plan.layers[0]].shape[:-1])
    for layer in (each.layer for each in excitations(plan)):
        g_e = np.reshape(variables[layer.name]["g_e"], activity[layer].shape)
        if np.isnan(g_e).any() and np.isfinite(activity[layer]).all():
            raise DataError(
                f"harmony needs the g_e of {layer.name}, whose units do not work it out while "
                "they are clamped. Clamp them with a strength under 1, or use `unit: leabra`."
            )
        total = total + (g_e * activity[layer]).sum(axis=-1)
    return np.asarray(total / sum(layer.size for layer in plan.layers))
