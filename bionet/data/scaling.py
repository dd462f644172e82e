"""Between the data's own units and activity: `data.scale`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bionet.errors import ClippedDataWarning, warn_caller

if TYPE_CHECKING:
    from bionet.data.patterns import Visible
    from bionet.topology.data_schema import DataSettings


@dataclass(frozen=True, eq=False)
class Scale:
    """The values that become activities of 0 and 1: one of each, or one for each unit."""

    low: Any
    high: Any
    clip: bool
    """Whether to clip inputs. True for a range fitted to training rows, which others may exceed."""

    @classmethod
    def of(cls, fitted: Mapping[str, Any], layer: str) -> "Scale | None":
        """A layer's scale in a `Dataset.fitted` or `Recording.fitted`, if it has one."""
        scale = fitted.get("scale", {}).get(layer)
        return cls(**scale) if scale else None

    @property
    def span(self) -> NDArray[np.float64]:
        return np.asarray(np.subtract(self.high, self.low), float)

    def to_data(self, activity: NDArray[Any]) -> NDArray[np.float64]:
        """Activity in the data's units. The last axis, or the last two, hold the layer's units."""
        rows = activity.reshape(-1, self.span.size)
        return np.asarray(self.low + rows * self.span).reshape(activity.shape)

    def to_activity(self, values: NDArray[Any], dtype: Any = np.float64) -> NDArray[Any]:
        """The reverse of `to_data`. NaN stays NaN."""
        low, high = np.array(self.low, dtype), np.array(self.high, dtype)
        rows = values.reshape(-1, low.size).astype(dtype, copy=False)
        return np.asarray((rows - low) / (high - low)).reshape(values.shape)


def clip(activity: NDArray[Any], layer: "Visible") -> int:
    """Bring values within their layer's range, in place, and count those that lay beyond it."""
    low, high = layer.range
    beyond = np.count_nonzero(
        (activity < low - 1e-6) | (activity > high + 1e-6)
    )  # allow for rounding
    activity.clip(low, high, out=activity)
    return int(beyond)


def scale_kinds(settings: "DataSettings", layers: Sequence["Visible"]) -> dict[str, Any]:
    """`minmax` or a divisor, for each layer that has one."""
    kinds = settings.scale
    if not isinstance(kinds, dict):
        kinds = {x.name: kinds for x in layers if kinds == "minmax" or x.role == "input"}
    return {name: kind for name, kind in kinds.items() if kind != "none"}


def fit_scale(kind: Any, values: NDArray[Any] | None = None) -> dict[str, Any]:
    """A `Scale` in JSON's types. `minmax` needs the training rows."""
    if kind != "minmax":
        return {"low": 0.0, "high": float(kind), "clip": False}
    assert values is not None
    low, high = values.min(axis=0).astype(float), values.max(axis=0).astype(float)
    # A constant column has no range: it stays as it is if it can, and otherwise becomes 0.
    constant = low == high
    low[constant & (low >= 0) & (low <= 1)] = 0
    high[constant] = low[constant] + 1
    return {"low": low.tolist(), "high": high.tolist(), "clip": True}


def warn_of_clipping(count: int, source: str) -> None:
    if count:
        warn_caller(
            f"{source}: {count:,} value{'s lie' if count > 1 else ' lies'} beyond the range that "
            "data.scale: minmax was fitted on. Each is taken as the nearest end of that range.",
            ClippedDataWarning,
        )
