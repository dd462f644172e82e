"""Read and replace weights and biases by the names of their layers or nodes."""

from collections.abc import Hashable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from bionet.data.checks import as_numbers, has_mask, is_pandas
from bionet.errors import TopologyError, title_of
from bionet.plan import Bias, Plan
from bionet.simulation.engines import Engines
from bionet.topology.connectivity import MisfitError


def get_weights(engines: Engines, sender: Hashable, receiver: Hashable, name: str | None) -> Any:
    plan, engine = engines.plan, engines.main
    if name is None and _are_units(plan, sender, receiver):
        projection, block = plan.connection(sender, receiver)
        return engine.living_weights()[projection.key][block, 0, 0]
    projection = plan.projection(sender, receiver, name)
    return projection.wiring.to_matrix(engine.living_weights()[projection.key])


def set_weights(
    engines: Engines, sender: Hashable, receiver: Hashable, matrix: ArrayLike, name: str | None
) -> None:
    plan, engine = engines.plan, engines.main
    if name is None and _are_units(plan, sender, receiver):
        projection, block = plan.connection(sender, receiver)
    else:
        projection, block = plan.projection(sender, receiver, name), None
    if isinstance(frame := cast(Any, matrix), np.ma.MaskedArray):
        matrix = np.where(frame.mask, np.nan, frame.data)
    elif is_pandas(frame) and frame.ndim == 2:
        from bionet.data.frames import in_unit_order

        frame = in_unit_order(frame, projection.receiver, "the weights")
        matrix = in_unit_order(frame.T, projection.sender, "the weights").T
    values, wiring = np.asarray(matrix, float), projection.wiring
    try:
        if not np.isfinite(values).all():
            raise MisfitError("the weights must be finite")
        if block is None:
            blocks = wiring.to_blocks(values)
            if projection.symmetric and (values != values.T).any():
                raise MisfitError("tied weights within a layer must be symmetric")
        elif values.size != 1:
            raise MisfitError("an edge between two units has one weight")
        else:
            blocks = engine.weights()[projection.key]
            blocks[[block, wiring.opposites[block] if projection.symmetric else block]] = values
        if limits := projection.out_of_range(blocks):
            raise MisfitError(f"the weights must be finite and {limits}")
    except MisfitError as misfit:
        title = title_of((sender, receiver, *projection.place[2:]))
        raise TopologyError(f"projection {title}: {misfit}") from None
    if (alive := engines.interventions.alive.get(projection.key)) is not None:
        kept = engine.weights()[projection.key]
        blocks = np.where((alive == 0) & (blocks == 0), kept, blocks)
    weights = {projection.key: blocks}
    if projection.tied and projection.partner is not None:
        weights[plan.projections[projection.partner].key] = blocks.swapaxes(1, 2)
    engine.set_weights(weights)


def get_bias(engines: Engines, layer: Hashable, direction: str) -> Any:
    bias, units = _bias(engines.plan, layer, direction)
    return engines.main.weights()[bias.key][units]


def set_bias(engines: Engines, layer: Hashable, values: ArrayLike, direction: str) -> None:
    plan, engine = engines.plan, engines.main
    bias, units = _bias(plan, layer, direction)
    if is_pandas(values) or has_mask(values):
        values = as_numbers(values, bias.layer, "the biases")
    given = np.ravel(values).astype(float)
    biases = engine.weights()[bias.key]
    if given.size not in (1, size := biases[units].size) or not np.isfinite(given).all():
        raise TopologyError(f"layer {layer} needs 1 or {size} finite biases")
    biases[units] = given.squeeze()
    engine.set_weights({bias.key: biases})


def _are_units(plan: Plan, *names: Hashable) -> bool:
    """Whether these names mean single nodes. A group of one unit may have its node's name."""
    groups = [layer.name for layer in plan.layers]
    found = [str(name) in plan.units for name in names]
    return all(found) or (any(found) and not all(str(name) in groups for name in names))


def _bias(plan: Plan, name: Hashable, direction: str) -> tuple[Bias, int | slice]:
    """The biases of a layer or of a node's group, and which of them the name means."""
    if found := plan.units.get(str(name)):
        return plan.bias(found[0].name, direction), found[1]
    return plan.bias(name, direction), slice(None)
