"""The results of trials: every layer's activity in every phase, and how each phase settled."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.errors import TopologyError, suggest
from bionet.plan.variables import NamedVariable

Variables = Mapping[str, Mapping[str, NDArray[Any]]]
"""By layer, and then by name."""


def by_layer(values: Mapping[NamedVariable, NDArray[Any]]) -> Variables:
    found: dict[str, dict[str, NDArray[Any]]] = {}
    for variable, each in values.items():
        found.setdefault(variable.layer.name, {})[variable.name] = each
    return found


@dataclass(frozen=True, eq=False)
class Trials:
    """Arrays by phase, with an axis of trials. An ensemble puts an axis of networks before it."""

    patterns: NDArray[np.int64]
    """Each trial's position in its split."""
    activity: Mapping[str, Mapping[str, NDArray[Any]]]
    """`activity[phase][layer]` is (trials, *layer.shape)."""
    steps: Mapping[str, NDArray[np.int64]]
    settled: Mapping[str, NDArray[np.bool_]]
    residual: Mapping[str, NDArray[Any]]
    """The largest residual in the last step."""
    settling_time: Mapping[str, NDArray[Any]]
    response_time: Mapping[str, NDArray[Any]]
    """Milliseconds until some output first reached `settling.response_threshold`, or NaN."""
    variables: Mapping[str, Variables] = field(default_factory=dict)
    """By phase: those of `record.variables`, or all in a trial that is run by hand."""
    kinds: NDArray[np.int64] | None = field(default=None, kw_only=True)
    """Each trial's place in `Plan.kinds`, if there are any."""

    def __len__(self) -> int:
        return len(self.patterns)

    def state(self, phase: str, trial: int = 0) -> "State":
        layers = {name: values[trial] for name, values in self.activity[phase].items()}
        figures = self.settled, self.steps, self.settling_time, self.response_time
        variables = {
            layer: {name: values[trial] for name, values in found.items()}
            for layer, found in self.variables.get(phase, {}).items()
        }
        return State(layers, *(each[phase][trial].item() for each in figures), variables=variables)


@dataclass(frozen=True, eq=False)
class Activity(Mapping[str, NDArray[Any]]):
    """Each layer's activity by its name, and the layers' other variables."""

    layers: Mapping[str, NDArray[Any]]
    variables: Variables = field(default_factory=dict, repr=False, kw_only=True)

    def variable(self, layer: Hashable, name: str) -> NDArray[Any]:
        """A variable of a layer's units or inhibition, such as `net` or a point neuron's `g_e`.

        It has the layer's shape, a value for each pool, or one value. It is NaN where the layer
        was clamped and did not work it out.

        Examples
        --------
        >>> sim.settle({"input": [0, 1, 0, 0]}).variable("hidden", "net")
        """
        if str(layer) not in self.variables:
            raise TopologyError(f"there is no layer {layer!r}. {suggest(layer, self.variables)}")
        if name not in (known := self.variables[str(layer)]):
            raise TopologyError(f"{layer} has no variable {name!r}. {suggest(name, known)}")
        return known[name]

    def __getitem__(self, layer: str) -> NDArray[Any]:
        return self.layers[str(layer)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)


@dataclass(frozen=True, eq=False)
class State(Activity):
    """The end of one phase. `state["hidden"]` is that layer's activity, in the layer's shape."""

    settled: bool
    steps: int
    settling_time: float
    """In milliseconds, as is the time until some output reached the response threshold (or NaN)."""
    response_time: float
    trace: Activity | None = None
    """If it was asked for, the same after each step."""
    notes: tuple[str, ...] = ()
    """What a reader of this state should be warned of."""
    is_scaled: bool = False
    """Some layers' values are in the data's units, and not activity."""
