"""Unit models. A unit's net input is `net`, and its activity is `act`.

In each step a unit runs its `input` statements, then its layer's inhibition, then its `step`.
Parameters whose names start with `tau` are times in ms; everything else has no dimension.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from bionet.model import formula
from bionet.model.mechanism import OF_LAYERS, Mechanism, Variable, lines, unreduced
from bionet.model.plasticity import BOUNDED, LINEAR, Synapse


@dataclass(frozen=True)
class Curve:
    """A function with no closed form: evenly spaced samples, joined by straight lines."""

    low: float
    high: float
    samples: int
    parameters: tuple[str, ...]
    function: Callable[..., NDArray[np.float64]]

    @property
    def grid(self) -> NDArray[np.float64]:
        return np.linspace(self.low, self.high, self.samples)

    @lru_cache(maxsize=32)  # noqa: B019 - curves are module constants
    def sampled(self, *parameters: float) -> NDArray[np.float64]:
        return self.function(self.grid, *parameters)


@dataclass(frozen=True)
class Timing:
    """Settling defaults for units whose `residual` is their change in a step. Times are in ms."""

    dt: float
    change: float
    """The tolerance, as a change of activity in each ms."""
    shortest: float
    longest: float

    def settings(self, dt: float) -> dict[str, float | str]:
        """The same times and the same test, whatever the step."""
        steps = {"min_steps": self.shortest / dt, "max_steps": self.longest / dt}
        counts = {key: math.ceil(round(min(value, 1e12), 9)) for key, value in steps.items()}
        return {"tolerance": self.change * dt, **counts, "start": "rest"}


@dataclass(frozen=True, eq=False, kw_only=True)
class UnitModel(Mechanism):
    """A kind of unit. A phase has settled when every free unit's `residual` is small.

    If its `convergence` statements set a layer's `distance`, that must be small instead.
    """

    SCOPES = "unit", "pool", "layer"
    MOMENTS = OF_LAYERS

    inputs: tuple[str, ...] = ("net",)
    """The variables that projections can add to."""
    range: tuple[float, float] = (0.0, 1.0)
    output: str = "act"
    """The variable that a projection carries, unless it names another."""
    signal: str | None = None
    """What stands in for `output` on the way to the receivers, if something does."""
    outcome: str = "act"
    """The variable that rules and recordings take as the activity in a phase."""
    takes_part: str = "1"
    """0 in a unit that is lesioned or has dropped out. A pass is multiplied by this."""
    clamp: str = "pattern"
    """The activity of a clamped unit."""
    clamped_output: str = "act"
    residuals: tuple[str, ...] = ("residual",)
    """The values that are 0 in a unit that has settled."""
    transfer: str | None = None
    """The settled activity for a fixed `net`, where a formula gives it."""
    slope: str | None = None
    """The derivative of `transfer`, in terms of `act`."""
    curves: Mapping[str, Curve] = field(default_factory=dict)
    sparse: bool = False
    """Most outputs are 0, and few change in a step."""
    averages_input: bool = False
    """Each projection is scaled by its share of the gains, and by its fan-in."""
    synapse: Synapse = LINEAR
    timing: Timing | None = None
    """What suits these units better than the usual defaults of settling."""
    when_held: "UnitModel | None" = None
    """The form that it takes in a layer whose variables matter while `act` is clamped."""

    @property
    def readable(self) -> dict[str, str]:
        """Our name for each variable that a graph file can name."""
        written = {name: ours for name, ours in self.written_as.items() if ours in self.variables}
        ours = ("net", "g_i", "act") if self.when_held else self.variables
        found = (x for x in ours if x in self.variables and x not in self.written_as)
        return {name: name for name in found} | written

    @property
    def written_parameters(self) -> dict[str, str]:
        """Our name for each parameter."""
        written = {ours: name for name, ours in self.written_as.items()}
        return {written.get(ours, ours): ours for ours in self.parameters}

    @cached_property
    def layer_parameters(self) -> set[str]:
        """Those that cannot differ by unit, since a curve, a pool or the layer reads them."""
        wider = {name for name, each in self.variables.items() if each.per != "unit"}
        found = (line for text in self.statements.values() for line in lines(text))
        read = {x for line in found if line.name in wider for x in unreduced(line.formula)}
        read |= {name for curve in self.curves.values() for name in curve.parameters}
        return read & self.parameters.keys()

    @property
    def integrates_activity(self) -> bool:
        """`act` has an equation of its own. Otherwise it follows from other variables."""
        return any(x.is_derivative and x.name == "act" for x in lines(self.statements["step"]))

    @property
    def is_often_zero(self) -> bool:
        """Negative net input silences it altogether."""
        return self.transfer is not None and formula.evaluate(self.transfer, {"net": -1.0}) == 0

    @property
    def pools_units(self) -> bool:
        """Some variable is one value for a pool or the layer."""
        return any(each.per != "unit" for each in self.variables.values())

    @property
    def holds(self) -> bool:
        """See `interventions.holdable`."""
        return "hold" in self.variables

    @property
    def is_clocked(self) -> bool:
        """See `interventions.clocked`."""
        return "due" in self.variables

    @property
    def midpoint(self) -> float:
        """Above this a unit counts as on."""
        low, high = self.range
        return (low + high) / 2 if math.isfinite(high - low) else 0.5


def is_time(parameter: str) -> bool:
    return parameter.startswith("tau")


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
}
