"""Convert between the data's units, which input and output layers use, and activity."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bionet.data import Patterns
from bionet.data.checks import as_numbers, fits, has_mask, is_pandas, unit_names, wrong_size
from bionet.data.scaling import Scale, clip, warn_of_clipping
from bionet.measures.trials import State
from bionet.plan import Layer, Plan


@dataclass(frozen=True)
class Conversion:
    """Does to one pattern what `load_data` does to a table, and undoes a scale on the way out."""

    plan: Plan
    scales: Mapping[str, Scale] = field(default_factory=dict)
    normalise: tuple[str, ...] = ()
    fitted: Mapping[str, Any] = field(default_factory=dict)

    def to_activity(
        self, given: Mapping[Any, Any], source: str, unclipped: Collection[str] = ()
    ) -> Mapping[Any, Any]:
        """One pattern's values by layer. NaN stays NaN, and an image with any is not normalised.

        A Series is matched with the units by name. What it lacks, or what is masked, becomes NaN.
        """
        if not isinstance(given, Mapping):
            return given
        for name, values in given.items():
            if type(values) is not np.ndarray and (is_pandas(values) or has_mask(values)):
                layer = self.plan.layer(name)
                names = unit_names(layer, self.plan.settings.data, self.fitted)
                given = {**given, name: as_numbers(values, layer, source, names, gaps=True)}
        if not (self.scales or self.normalise):
            return given
        found, clipped = {str(name): values for name, values in given.items()}, 0
        for layer in (layer for layer in self.plan.visible if layer.name in found):
            values = as_numbers(found[layer.name], layer, source).astype(float)
            if not fits(values.shape, layer):
                raise wrong_size(source, layer, values.shape)
            if scale := self.scales.get(layer.name):
                values = scale.to_activity(values)
                if scale.clip and layer.name not in unclipped and not np.isinf(values).any():
                    clipped += clip(values, layer)
            found[layer.name] = self._normalised(layer, values)
        warn_of_clipping(clipped, source)
        return found

    def _normalised(self, layer: Layer, values: Any) -> Any:
        if not self.normalise or not np.isfinite(values).all():
            return values
        from bionet.data.transforms import image_sheets, normalised

        if (shape := image_sheets(self.plan.visible, "normalise").get(layer.name)) is None:
            return values
        image = Patterns({layer.name: values.reshape(1, -1)}, "one pattern")
        return normalised(image, {layer.name: shape}, self.normalise, False).arrays[layer.name][0]

    def to_data(self, activity: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: self.scales[name].to_data(values) if name in self.scales else values
            for name, values in activity.items()
        }

    def state(self, state: State) -> State:
        if not self.scales:
            return state
        trace = state.trace and replace(state.trace, layers=self.to_data(state.trace))
        return replace(state, layers=self.to_data(state.layers), trace=trace, is_scaled=True)
