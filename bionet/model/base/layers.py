"""What units and inhibition declare, beyond what every mechanism does."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from bionet.model import formula
from bionet.model.base.learning import LINEAR, Synapse
from bionet.model.mechanism import OF_LAYERS, Mechanism, lines, unreduced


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

    def settings(self, dt: float) -> dict[str, float]:
        """The same times and the same test, whatever the step."""
        steps = {"min_steps": self.shortest / dt, "max_steps": self.longest / dt}
        counts = {key: math.ceil(round(min(value, 1e12), 9)) for key, value in steps.items()}
        return {"tolerance": self.change * dt, **counts}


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
    loosen_clamp: tuple[str, ...] = ()
    """Unless these parameters are 0, a clamped unit's activity does not tell its pattern."""
    ascending: tuple[tuple[str, str], ...] = ()
    """Pairs of parameters of which the first must be below the second."""
    residuals: tuple[str, ...] = ("residual",)
    """The values that are 0 in a unit that has settled."""
    transfer: str | None = None
    """The settled activity for a fixed `net`, where a formula gives it."""
    slope: str | None = None
    """The derivative of `transfer`, in terms of `act`."""
    curves: Mapping[str, Curve] = field(default_factory=dict)
    sparse: bool = False
    """Most outputs are 0, and few change in a step."""
    shares_gains: bool = False
    """A projection's gain counts only as its share of those into the same input."""
    averages_input: bool = False
    """A projection's sum is divided by each unit's number of connections."""
    synapse: Synapse = LINEAR
    timing: Timing | None = None
    """What suits these units better than the usual defaults of settling."""
    when_held: "UnitModel | None" = None
    """The form that it takes in a layer whose variables matter while `act` is clamped."""
    is_continuous: bool = False
    """Its state lasts through a trial, so each phase must go on from the one before."""
    has_bias: bool = True
    """Unless a graph says otherwise, as with the next two."""
    protocol: str | None = None
    inhibition: str | None = None
    inhibition_names: Mapping[str, str] = field(default_factory=dict)
    """The kinds of inhibition that it has its own form of."""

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
        """It has the variables `hold` and `held`. See `interventions.holdable`."""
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


@dataclass(frozen=True, eq=False, kw_only=True)
class Inhibition(Mechanism):
    SCOPES = "unit", "pool", "layer"
    MOMENTS = OF_LAYERS

    unit_parameters: Mapping[str, float] = field(default_factory=dict)
    """The defaults of the units for which the constants were chosen."""
    for_pools: tuple[str, ...] = ()
    """The switches that are off in a layer without pools."""
    is_own: bool = False
    """A graph file wrote it, so users know only the variables that are `written_as` others."""

    @property
    def needs(self) -> set[str]:
        """The names that it reads or writes, and does not define."""
        own = {*self.parameters, *self.variables, *self.assigned, "dt", "ms"}
        return self.reads - own | {"g_i"}
