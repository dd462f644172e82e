"""Measure a network with learning off: its scores, its answers, its energy and harmony."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data import DataSource, Patterns
from bionet.data.checks import check_patterns, wrong_size
from bionet.data.scaling import warn_of_clipping
from bionet.errors import DataError, suggest
from bionet.measures.energy import energy
from bionet.measures.harmony import harmony
from bionet.measures.scores import Scores, measures
from bionet.measures.splits import describe_splits
from bionet.measures.trials import Activity, State
from bionet.plan import Layer, Plan
from bionet.scheduler.sampling import responses
from bionet.simulation.conversion import Conversion
from bionet.simulation.datasets import Datasets
from bionet.simulation.engines import Engines
from bionet.simulation.nodes import ByNode, by_group


def score(
    engines: Engines, datasets: Datasets, data: DataSource | None, whole: bool | None
) -> dict[str, Scores]:
    """See `Simulation.test`."""
    plan, engine = engines.plan, engines.main
    if data is None and not whole:
        dataset = datasets.own()
    elif data is not None and whole is None:
        dataset = datasets.as_in_training(data) or datasets.load(data, whole=True)
    else:
        dataset = datasets.load(data, whole=bool(whole))
    scores = {}
    for name, split in dataset.splits.items():
        if missing := [x.name for x in plan.visible if x.name not in split.arrays]:
            raise DataError(f"{split.source}: there are no targets for {missing[0]} to score")
        scores[name] = measures(plan, engine.test(split), len(split))
    return describe_splits(plan, dataset, scores)


def predict(
    engines: Engines,
    datasets: Datasets,
    data: DataSource | Patterns | None,
    split: str | None,
    phase: str | None,
    layers: Collection[str] | None,
    as_activity: bool,
) -> Mapping[Any, NDArray[Any]]:
    """See `Simulation.predict`."""
    plan, engine = engines.plan, engines.main
    if isinstance(data, Patterns):
        check_patterns(data, plan.visible)
    else:
        splits = datasets.load(data, whole=data is not None and split is None).splits
        if split is None and (data is None or len(splits) == 1):
            split = next(iter(splits))
        if split is None or split not in splits:
            raise DataError(f"name one of the data's splits. {suggest(split, splits)}")
        data = splits[split]
        warn_of_clipping(data.clipped, data.source)
    usual = plan.readouts[0].phase if plan.readouts else plan.phases[0]
    chosen = usual if phase is None else plan.phase(phase)
    needed = [layer.name for layer in chosen.given if layer.role != "context"]
    if missing := [name for name in needed if name not in data.arrays]:
        raise DataError(f"{data.source}: the {chosen.name} phase needs values for {missing[0]}")
    wanted = plan.layers if layers is None or plan.units else map(plan.layer, layers)
    answers = responses(engine, data, dict.fromkeys(wanted, chosen))
    if as_activity or datasets.fitted_with_scales():
        answers = datasets.conversion(as_activity).to_data(answers)
    else:  # an untrained network, whose only scales are those of these data
        answers = Conversion(plan, data.scales).to_data(answers)
    if plan.units:
        found = ByNode(plan, answers.__getitem__)
        for name in (name for name in layers or () if str(name) not in plan.units):
            plan.layer(name)
        return found if layers is None else {name: found[name] for name in layers}
    nodes = {str(node): node for node in engines.graph}
    return {nodes[name]: values for name, values in answers.items()}


def energy_of(
    engines: Engines, datasets: Datasets, state: Any, as_activity: bool, free: bool
) -> Any:
    """See `Simulation.energy` and `Simulation.free_energy`."""
    plan, engine = engines.plan, engines.main
    if not isinstance(state, Mapping):
        raise DataError("energy needs a State, or its trace from settle(..., trace=True)")
    activity, lead = _activity(plan, datasets, state, as_activity)
    return energy(plan, engine.living_weights(), activity, free).reshape(lead)[()]


def harmony_of(engines: Engines, datasets: Datasets, state: Any, as_activity: bool) -> Any:
    """See `Simulation.harmony`."""
    if not isinstance(state, Activity):
        raise DataError("harmony needs a State, or its trace from settle(..., trace=True)")
    activity, lead = _activity(engines.plan, datasets, state, as_activity)
    return harmony(engines.plan, activity, state.variables).reshape(lead)[()]


def _activity(
    plan: Plan, datasets: Datasets, state: Any, as_activity: bool
) -> tuple[dict[Layer, NDArray[Any]], tuple[int, ...]]:
    """Each layer's plain activity as (states, units), and the shape that the states had."""
    given = state if isinstance(state, Activity | ByNode) else by_group(plan, state, None)
    as_activity = not state.is_scaled if isinstance(state, State) else as_activity
    activity, lead, scales = {}, (), datasets.conversion(as_activity).scales
    for layer in plan.layers:
        if layer.name not in given:
            raise DataError(f"this needs the activity of every layer, also {layer.name}")
        values = np.asarray(given[layer.name], float)
        if values.size % layer.size:
            raise wrong_size("the state", layer, values.shape)
        # A group that has its only node's name is read as that node, with no axis of units.
        lead = values.shape[: values.ndim - len(layer.shape) * (layer.name not in plan.units)]
        activity[layer] = values.reshape(-1, layer.size)
        if scale := scales.get(layer.name):
            activity[layer] = scale.to_activity(activity[layer])
    return activity, lead
