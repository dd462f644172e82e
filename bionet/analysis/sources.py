"""What analyses start from: a network of their own, its patterns, and its responses to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.analysis.samples import Sample, from_trials, recorded_rows, sample, settled
from bionet.analysis.samples import take as take
from bionet.data import Dataset, DataSource, Patterns
from bionet.data.checks import check_patterns
from bionet.errors import BionetError, DataError, RecordingError, suggest
from bionet.plan import Layer, Phase, Plan, Weights
from bionet.plan.events import phase_and_step
from bionet.recording import Recording, as_recording
from bionet.recording.history import event_queue_at, living_connections
from bionet.recording.reader import Epoch
from bionet.recording.resuming import is_this_version
from bionet.recording.weights import engine_weights, living
from bionet.simulation import Simulation
from bionet.simulation.datasets import DataHistory
from bionet.simulation.orientation import first_row
from bionet.simulation.persistence import NetworkState

Array = NDArray[Any]
Recorded = Recording | str | PathLike[str]
Network = Recorded | Simulation
Data = DataSource | Patterns | None


def opened(source: Network) -> Recording | Simulation:
    return source if isinstance(source, Simulation) else as_recording(source)


def _check_present(epoch: Epoch) -> None:
    if epoch is not None:
        raise BionetError("a simulation has only its present weights. `epoch` needs a recording.")


def network_of(source: Network, epoch: Epoch = None) -> Simulation:
    """A compiled copy, so that an analysis changes no weights and calls none of the listeners.

    It has the lesions, clamps and changed settings that the network has.
    """
    if not isinstance(source, Simulation):
        return Simulation.from_recording(source, epoch, engine="compiled")
    _check_present(epoch)
    with source.lock:
        state = NetworkState.of(source)
    copy = Simulation.blank(state.graph, source.seed, "compiled", source.replicate)
    state.restore(copy)
    return copy


def weights_of(source: Recording | Simulation, epoch: Epoch) -> Weights:
    """A network's weights at an epoch, with 0 for each connection that was lesioned then."""
    if isinstance(source, Recording):
        return living(engine_weights(source.plan, source, epoch), living_connections(source, epoch))
    _check_present(epoch)
    with source.lock:
        return living(source.engine.weights(), source.engine.interventions.alive)


def is_bottom_up(source: Recording | Simulation, patterns: Patterns | None = None) -> bool:
    """Whether pictures of this network's sheets, with these patterns, have row 0 at the bottom."""
    history = DataHistory.of(source) if isinstance(source, Recording) else source.datasets.history
    of_patterns = None if patterns is None else patterns.first_row
    found = source.plan.settings.first_row or of_patterns or first_row(source.plan, history)
    return found == "bottom"


def through_training(recording: Recording, most: int | None = None) -> Iterator[Simulation]:
    """One network, as it was at each sampled epoch in turn, or at `most` of them."""
    network, epochs = network_of(recording, recording.weight_epochs[0]), recording.weight_epochs
    event_manager = network.event_manager
    for place in np.unique(np.linspace(0, len(epochs) - 1, most or len(epochs)).round()):
        epoch, engine = epochs[int(place)], network.engine
        then = event_queue_at(recording, epoch)
        for when, event in then.history[len(event_manager.queue.history) :]:
            event_manager.apply(event, when)
        event_manager.queue.trials = then.trials
        weights = engine_weights(network.plan, recording, epoch)
        if all(np.isfinite(each).all() for each in weights.values()):
            engine.restore(engine.checkpoint() | {"epoch": np.array(epoch)})
            engine.set_weights(weights)
            yield network


def lesioned_units(network: Simulation, phase: Phase) -> dict[str, Array]:
    """For each layer, whether each unit is lesioned when this phase ends."""
    plan, interventions, timed = network.plan, network.engine.interventions, []
    for entry in network.event_manager.queue.within_phases(network.epoch):
        within, step = phase_and_step(plan, entry.event, entry.key)
        if within.name == phase.name and (entry.event.lesion or entry.event.restore):
            timed.append((step, entry.event))
    for _, event in sorted(timed, key=lambda each: each[0]):
        interventions = interventions.after(plan, event)
    return {layer.name: interventions.of(layer).alive == 0 for layer in plan.layers}


def layer_of(plan: Plan, name: str | None, role: str) -> Layer:
    """The named layer, or else the first of this role."""
    if name is not None:
        return plan.layer(name)
    for layer in plan.layers:
        if layer.role == role:
            return layer
    raise BionetError(f"this analysis needs a layer whose role is {role}, and there is none")


def phase_of(plan: Plan, name: str | None) -> Phase:
    """The named phase, or else the first."""
    return plan.phases[0] if name is None else plan.phase(name)


def recorded_patterns(
    recording: Recording, split: str = "train", most: int | None = None, epoch: Epoch = None
) -> Sample:
    """The patterns of a split's recorded trials, of the data that were in use at an epoch.

    They need no data files, unless the recording lacks something that running them again takes.
    """
    split = recording.known("split", split, recording.splits)
    if "trials" not in recording.store:
        raise RecordingError(f"{recording.path} holds no {split} trials. See `record.trials`.")
    try:
        return from_trials(recording, split, most, epoch)
    except RecordingError as lack:
        try:
            patterns = _split_of(recording, None, split, epoch)
        except DataError as error:
            raise RecordingError(
                f"{recording.path}: {lack}, and the data are not at hand ({error})"
            ) from None
    numbers = np.unique(recorded_rows(recording, split, epoch)["pattern"])
    numbers = numbers if len(numbers) else np.arange(len(patterns))
    return take(patterns, numbers[sample(len(numbers), most)])


def data_of_run(
    recording: Recording, moved: DataSource | None = None, epoch: Epoch = None
) -> Dataset:
    """The data that a run was using at an epoch.

    `moved` names its first data, if they have moved.
    """
    network, test = network_of(recording, epoch), recording.origin.get("test_data")
    # The fingerprint covers test data too, so it cannot be checked if those were arrays.
    lacks_test = moved is not None and isinstance(test, dict)
    dataset = network.load_data(
        *((moved,) if lacks_test else network.datasets.history.sources.recall(moved))
    )
    known = recording.attrs["data_fingerprint"]  # empty if a network was saved before any run
    if known and not lacks_test and dataset.fingerprint != known:
        if moved is None and not is_this_version(recording):
            raise DataError(
                f"{recording.path} was made by bionet {recording.versions['bionet']}. Its data "
                "have changed since, or this version reads or draws them differently (see the "
                "changelog). Name the data to analyse it with."
            )
        raise DataError(
            f"these are not the data that {recording.path} was trained on"
            if moved is not None
            else f"the data have changed since {recording.path} was recorded. "
            "Name the data to analyse it with."
        )
    return network.datasets.event_runner().switched(dataset)


def _split_of(
    source: Network, data: DataSource | None, split: str | None, epoch: Epoch
) -> Patterns:
    if isinstance(source, Simulation):
        dataset = source.load_data(data, whole=split is None)
    elif data is None and split is not None:
        dataset = data_of_run(as_recording(source), epoch=epoch)
    else:
        dataset = network_of(source, epoch).load_data(data, whole=split is None)
    if split is not None and split not in dataset.splits:
        raise DataError(f"there is no split {split!r}. {suggest(split, dataset.splits)}")
    return dataset.splits[split or next(iter(dataset.splits))]


def patterns_of(
    source: Network,
    data: Data = None,
    split: str | None = "train",
    most: int | None = None,
    epoch: Epoch = None,
) -> Sample:
    """A split of these data or of those in use at an epoch; with no split, the data taken whole."""
    if isinstance(data, Patterns):
        check_patterns(data, opened(source).plan.visible)
    else:
        data = _split_of(source, data, split, epoch)
    return take(data, sample(len(data), most))


def some_patterns(
    source: Network, data: Data, split: str | None, most: int | None, epoch: Epoch = None
) -> Sample:
    """As `patterns_of`, but a recording's own sample serves where it has one."""
    if data is None and split is not None and not isinstance(source, Simulation):
        source = as_recording(source)
        if "trials" in source.store:
            return recorded_patterns(source, split, most, epoch)
    return patterns_of(source, data, split, most, epoch)


def classes_of(plan: Plan, patterns: Patterns) -> Array:
    """Each pattern's label `class`, or else a name for its target, or else its own name."""
    if "class" in patterns.labels:
        return patterns.labels["class"].astype(str)
    outputs = [x for x in plan.layers if x.role == "output" and x.name in patterns.arrays]
    if not outputs:
        return names_of(patterns)
    on = np.hstack([patterns.arrays[x.name] > x.unit.midpoint for x in outputs])
    return np.array(["+".join(map(str, np.flatnonzero(row))) or "none" for row in on])


def unit_names(network: Network, layer: Layer) -> list[Any]:
    """The class that each unit stands for, or else its number."""
    fitted = (
        network.datasets.history if isinstance(network, Simulation) else as_recording(network)
    ).fitted
    return list((fitted or {}).get("classes", {}).get(layer.name, range(layer.size)))


def names_of(patterns: Patterns) -> Array:
    return np.asarray(patterns.labels.get("name", patterns.labels["pattern"])).astype(str)


@dataclass(frozen=True, eq=False)
class Responses:
    """Every layer's settled activity for each of some patterns, as (patterns, units)."""

    plan: Plan
    patterns: Patterns
    activity: dict[str, Array]
    unit_names: dict[str, list[Any]]
    lesioned: dict[str, Array]
    """For each layer, whether each unit is lesioned."""
    is_bottom_up: bool = False
    """Pictures of the sheets have row 0 at the bottom."""

    @cached_property
    def classes(self) -> Array:
        return classes_of(self.plan, self.patterns)

    def strength(self, layer: Layer) -> Array:
        """Activity as a share of its range, or its size where the range has no end."""
        (low, high), activity = layer.range, self.activity[layer.name]
        return (activity - low) / (high - low) if np.isfinite(high - low) else np.abs(activity)


Source = Network | Responses


def responses(
    source: Source,
    data: Data = None,
    split: str | None = "train",
    *,
    epoch: Epoch = None,
    phase: str | None = None,
    most: int | None = None,
) -> Responses:
    """Settle each pattern once, with learning off. Pass the result to any number of analyses.

    Parameters
    ----------
    source
        A recording, its path, or a simulation.
    data, split
        By default those that it was training on at that epoch. `split=None` takes them whole.
    epoch
        Whose weights: the last, one of a recording's `weight_epochs`, or `"best"`.
    phase
        By default the first, in which only the inputs are clamped.
    most
        Use no more than this many patterns, drawn at random but the same each time.

    Examples
    --------
    >>> found = analysis.responses("run.h5", epoch="last")
    >>> analysis.selectivity(found, "hidden")
    """
    if isinstance(source, Responses):
        if (data is not None) or (split, epoch, phase, most) != ("train", None, None, None):
            raise BionetError("these responses are settled already; give `responses` the options")
        return source
    source = opened(source)
    network, patterns = network_of(source, epoch), patterns_of(source, data, split, most, epoch)
    plan, chosen = network.plan, phase_of(network.plan, phase)
    activity = settled(network.engine, patterns, dict.fromkeys(plan.layers, chosen))
    names = {x.name: unit_names(source, x) for x in plan.layers}
    lesioned = lesioned_units(network, chosen)
    return Responses(plan, patterns, activity, names, lesioned, is_bottom_up(source, patterns))
