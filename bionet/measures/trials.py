"""The results of trials: every layer's activity in every phase, and how each phase settled."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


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

    def __len__(self) -> int:
        return len(self.patterns)

    def state(self, phase: str, trial: int = 0) -> "State":
        layers = {name: values[trial] for name, values in self.activity[phase].items()}
        figures = self.settled, self.steps, self.settling_time, self.response_time
        return State(layers, *(each[phase][trial].item() for each in figures))


@dataclass(frozen=True, eq=False)
class State(Mapping[str, NDArray[Any]]):
    """The end of one phase. `state["hidden"]` is that layer's activity, in the layer's shape."""

    layers: Mapping[str, NDArray[Any]]
    settled: bool
    steps: int
    settling_time: float
    """In milliseconds. So is `response_time`, until an output reached the threshold, or NaN."""
    response_time: float
    trace: Mapping[str, NDArray[Any]] | None = None
    """If it was asked for, each layer's activity after each step."""
    notes: tuple[str, ...] = ()
    """What a reader of this state should be warned of."""
    is_scaled: bool = False
    """Whether some layers' values are in the data's units, and not activity."""

    def __getitem__(self, layer: str) -> NDArray[Any]:
        return self.layers[str(layer)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)
