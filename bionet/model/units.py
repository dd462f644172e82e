"""Unit models. A unit's net input is `net`, and its activity is `act`.

In each step a unit runs its `input` statements, then its layer's inhibition, then its `step`.
Parameters whose names start with `tau` are times in ms; everything else has no dimension.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bionet.model.base.layers import Curve, Timing, UnitModel
from bionet.model.leabra.unit import LEABRA
from bionet.model.mechanism import Variable
from bionet.model.plasticity import BOUNDED


def rate_unit(transfer: str, slope: str | None, low: float = 0.0, high: float = 1.0) -> UnitModel:
    """τ da/dt = −a + f(η), as in Hopfield 1984 (Csiba 2014, eq. 7)."""
    return UnitModel(
        parameters={"tau": 5.0},
        variables={"net": Variable(), "act": Variable(lasts="phase")},
        statements={
            "step": f"""
            drive = {transfer}
            residual = drive - act
            dact/dt = (drive - act) / tau
            """
        },
        range=(low, high),
        transfer=transfer,
        slope=slope,
    )


def _smoothed_xx1(above: NDArray[np.float64], gain: float, smoothing: float) -> NDArray[np.float64]:
    """u / (u + 1), u = gain · max(V − Θ, 0), smoothed by the kernel exp(−z² / smoothing²)."""
    if smoothing == 0:
        return np.asarray(1 - 1 / (1 + gain * np.maximum(above, 0)))
    # Gauss-Legendre quadrature over the part of the kernel that lies above the threshold.
    points, weights = np.polynomial.legendre.leggauss(48)
    low, high = (np.maximum(above + side * 4 * smoothing, 0)[:, None] for side in (-1, 1))
    x = (high + low) / 2 + (high - low) / 2 * points
    kernel = np.exp(-(((x - above[:, None]) / smoothing) ** 2)) / (smoothing * math.sqrt(math.pi))
    return np.asarray((gain * x / (gain * x + 1) * kernel * (high - low) / 2) @ weights)


POINT_NEURON = UnitModel(
    variables={
        **dict.fromkeys(("net", "bias", "g_theta", "g_i"), Variable()),
        **dict.fromkeys(("g_e", "act", "sent"), Variable(lasts="phase")),
        "V": Variable(lasts="phase", start="E_l"),
        "distance": Variable("layer"),
    },
    statements={
        "input": """
        dg_e/dt = (net - g_e) / tau_e
        # The inhibition that would hold the unit at its threshold, leaving out the bias
        g_theta = ((g_e - bias) * (E_e - theta) + g_l * (E_l - theta)) / (theta - E_i)
        """,
        "step": """
        current = g_e * (E_e - V) + g_l * (E_l - V) + g_i * (E_i - V)
        dV/dt = clip(current / tau, -0.025 / ms, 0.025 / ms)
        V = clip(V, 0, 1)
        firing = smoothed_xx1(V - theta)
        residual = firing - act
        act = firing
        sent = where(act > 0.1, where(abs(act - sent) > 0.005, act, sent), 0)
        """,
        # The activity of a silent layer stays put while its potentials are still rising.
        "convergence": "distance = where(mean(act) <= 0.01, max_abs(current), max_abs(residual))",
    },
    parameters={
        "tau": 5.0,  # V takes 0.2 of the current in 1 ms
        "tau_e": 1 / 0.7,
        "E_e": 1.0,
        "E_l": 0.15,
        "E_i": 0.15,
        "g_l": 0.1,
        "theta": 0.25,
        "gain": 600.0,
        "smoothing": 0.005,
    },
    output="sent",
    clamp="clip(pattern, 0, 0.95)",
    clamped_output="act * int(act > 0.1)",
    curves={"smoothed_xx1": Curve(-0.2, 1.0, 12001, ("gain", "smoothing"), _smoothed_xx1)},
    residuals=("residual", "current"),
    sparse=True,
    shares_gains=True,
    averages_input=True,
    synapse=BOUNDED,
    # A step takes V past its equilibrium once the conductances add up to tau / dt, and makes it
    # swing for ever at twice that. Under k-winners inhibition they often pass 10.
    timing=Timing(dt=0.5, change=0.005, shortest=15, longest=150),
)
"""Leabra's point neuron, as in Emergent 4 (O'Reilly and Munakata 2000)."""

UNITS = {
    "logistic": rate_unit("1 / (1 + exp(-net))", slope="act * (1 - act)"),
    # O'Reilly (1996) kept activities and targets off the logistic function's flat ends.
    "bounded_logistic": replace(
        rate_unit("clip(1 / (1 + exp(-net)), 0.05, 0.95)", slope="act * (1 - act)"),
        clamp="clip(pattern, 0.05, 0.95)",
    ),
    "threshold": rate_unit("int(net > 0)", slope=None),
    "clipped": rate_unit("clip(net, 0, 1)", slope="int(act > 0 and act < 1)"),
    "tanh": rate_unit("tanh(net)", slope="1 - act * act", low=-1),
    "linear": rate_unit("net", slope="1", low=-math.inf, high=math.inf),
    "rectified": rate_unit("net * int(net > 0)", slope="int(act > 0)", high=math.inf),
    "point_neuron": POINT_NEURON,
    "leabra": LEABRA,
}
