"""Hopfield's energy, and the free energy that falls as graded units settle (Hopfield 1984)."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.model.units import UNITS
from bionet.plan import Layer, Plan, Weights

Array = NDArray[Any]


def _x_log_x(x: Array) -> Array:
    return np.asarray(x * np.log(np.where(x > 0, x, 1)))


_BY_UNIT: dict[str, Callable[[Array], Array]] = {
    **dict.fromkeys(("logistic", "bounded_logistic"), lambda a: _x_log_x(a) + _x_log_x(1 - a)),
    **dict.fromkeys(("linear", "rectified", "clipped"), lambda a: a * a / 2),
    "tanh": lambda a: (_x_log_x(1 + a) + _x_log_x(1 - a)) / 2,
    "threshold": np.zeros_like,
}
INTEGRALS = {UNITS[name].transfer: integral for name, integral in _BY_UNIT.items()}
"""∫ f⁻¹ from 0 to the activity, by the formula of f."""


def energy(plan: Plan, weights: Weights, activity: Mapping[Layer, Array], free: bool) -> Array:
    """−½ aᵀWa − bᵀa and, if `free`, + Σ ∫ f⁻¹, for activities of (..., states, units).

    Any leading axes count networks, and the weights have them too.
    """
    total: Any = np.zeros(activity[plan.layers[0]].shape[:-1])
    receivers = {projection.receiver for projection in plan.projections}
    joined = {(projection.sender, projection.receiver) for projection in plan.projections}
    for layer in (x for x in plan.layers if x in receivers or not x.is_source):
        if layer.unit.transfer not in INTEGRALS:
            problem = "energy is defined for the built-in units of the form f(net), as logistic"
            raise plan.origin.error(("nodes", layer.name, "unit"), problem)
        if free:
            total = total + INTEGRALS[layer.unit.transfer](activity[layer]).sum(axis=-1)
    for p in (p for p in plan.projections if not p.is_plain):
        raise plan.origin.error(p.edge, "energy needs edges that carry activity into the net input")
    for bias in plan.biases:
        total = total - np.einsum("...tj,...j->...t", activity[bias.layer], weights[bias.key])
    for p in plan.projections:
        sent = activity[p.sender][..., p.wiring.senders]
        net = np.einsum("...tbi,...bij->...tbj", sent, weights[p.key])
        # A one-way connection from an input is a field, like a bias, and is not counted twice.
        share = 1 if p.sender.is_source and (p.receiver, p.sender) not in joined else 0.5
        received = activity[p.receiver][..., p.wiring.receivers]
        gain = plan.phases[0].gain_of(p, in_tests=True)
        total = total - share * gain * (net * received).sum(axis=(-1, -2))
    return np.asarray(total)
