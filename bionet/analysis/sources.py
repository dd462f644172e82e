"""What analyses start from: a network of their own, its patterns, and its responses to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.data import DataSource, Patterns
from bionet.errors import BionetError, DataError, RecordingError, suggest
from bionet.plan import Layer, Phase, Plan, Weights
from bionet.recording import Recording, as_recording
from bionet.recording.reader import Epoch
from bionet.recording.weights import engine_weights
from bionet.scheduler.agenda import Agenda
from bionet.simulation import Simulation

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
    copy = Simulation(source.graph, source.seed, "compiled", source.replicate)
    copy.preparation.restore(source.preparation.agenda.checkpoint())
    copy.engine.restore(source.engine.checkpoint())
    return copy


def weights_of(source: Recording | Simulation, epoch: Epoch) -> Weights:
    if isinstance(source, Recording):
        return engine_weights(source.plan, source, epoch)
    _check_present(epoch)
    return source.engine.weights()


def through_training(recording: Recording, most: int | None = None) -> Iterator[Simulation]:
    """One network, as it was at each sampled epoch in turn, or at `most` of them."""
    network, epochs = network_of(recording, recording.weight_epochs[0]), recording.weight_epochs
    checkpoint, preparation = recording.checkpoint(), network.preparation
    history = Agenda.restored(checkpoint).history if "agenda" in checkpoint else []
    for place in np.unique(np.linspace(0, len(epochs) - 1, most or len(epochs)).round()):
        epoch, engine = epochs[int(place)], network.engine
        for when, event in history[len(preparation.agenda.history) :]:
            if when < epoch:
                preparation.apply(event, when)
        weights = engine_weights(network.plan, recording, epoch)
        if all(np.isfinite(each).all() for each in weights.values()):
            engine.restore(engine.checkpoint() | {"epoch": np.array(epoch)})
            engine.set_weights(weights)
            yield network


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


def sample(count: int, most: int | None) -> NDArray[np.intp]:
    """All of so many places, or always the same `most` of them."""
    if most is not None and most < 1:
        raise BionetError(f"most is a count of patterns from 1 up, not {most!r}")
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(streams.generator(0, "sample", "analysis").choice(count, most, replace=False))


def take(patterns: Patterns, rows: Any) -> Patterns:
    labels = {"pattern": np.arange(len(patterns)), **patterns.labels}
    arrays = {name: values[rows] for name, values in patterns.arrays.items()}
    return Patterns(arrays, patterns.source, {name: v[rows] for name, v in labels.items()})


def recorded_patterns(
    recording: Recording, split: str = "train", most: int | None = None
) -> Patterns:
    """The patterns of a split's latest recorded trials, which need no data files."""
    split, trials = recording.known("split", split, recording.splits), recording.table("trials")
    if not (ours := np.flatnonzero(trials.get("split", np.zeros(0, object)) == split)).size:
        raise RecordingError(f"{recording.path} holds no {split} trials. See `record.trials`.")
    _, latest = np.unique(trials["pattern"][ours[::-1]], return_index=True)
    rows = ours[::-1][latest][sample(len(latest), most)]
    order, plan = np.argsort(rows), recording.plan
    back, arrays = np.argsort(order), {}
    for layer in plan.visible:
        # Backpropagation never clamps its outputs, but its last phase holds their targets.
        phase = next((p for p in plan.phases if layer in p.clamped), plan.phases[-1])
        values = recording.activity(layer.name, phase.name).isel(trial=rows[order]).values
        arrays[layer.name] = values.reshape(len(rows), -1)[back]
    labels = {name: v[back] for name, v in recording.table("labels", rows[order]).items()}
    source = f"the recorded sample of {split}"
    return Patterns(arrays, source, labels | {"pattern": trials["pattern"][rows]})


def patterns_of(
    source: Network, data: Data = None, split: str | None = "train", most: int | None = None
) -> Patterns:
    """A split of these data or of those trained on; with no split, the data taken whole."""
    if not isinstance(data, Patterns):
        network = source if isinstance(source, Simulation) else network_of(source)
        dataset = network.load_data(data, whole=split is None)
        if data is None and split is not None and not isinstance(source, Simulation):
            recording = as_recording(source)
            if dataset.fingerprint != recording.attrs["data_fingerprint"]:
                raise DataError(
                    f"the data have changed since {recording.path} was recorded. "
                    "Name the data to analyse it with."
                )
        if split is not None and split not in dataset.splits:
            raise DataError(f"there is no split {split!r}. {suggest(split, dataset.splits)}")
        data = dataset.splits[split or next(iter(dataset.splits))]
    return take(data, sample(len(data), most))


def some_patterns(source: Network, data: Data, split: str | None, most: int | None) -> Patterns:
    """As `patterns_of`, but a recording's own sample serves where it has one."""
    if data is None and split is not None and not isinstance(source, Simulation):
        source = as_recording(source)
        if "trials" in source.store:
            return recorded_patterns(source, split, most)
    return patterns_of(source, data, split, most)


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
    fitted = network._fitted if isinstance(network, Simulation) else as_recording(network).fitted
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
        By default the data that it was trained on. With `split=None` they are taken whole.
    epoch
        Whose weights: the last, one of a recording's `weight_epochs`, or `"best"`.
    phase
        By default the first, in which only the inputs are clamped.
    most
        Use no more than this many patterns, drawn at random but the same each time.
    """
    if isinstance(source, Responses):
        if (data is not None) or (split, epoch, phase, most) != ("train", None, None, None):
            raise BionetError("these responses are settled already; give `responses` the options")
        return source
    source = opened(source)
    network, patterns = network_of(source, epoch), patterns_of(source, data, split, most)
    found = network.predict(patterns, phase=phase_of(network.plan, phase).name)
    activity = {x.name: found[x.name].reshape(len(patterns), -1) for x in network.plan.layers}
    names = {x.name: unit_names(source, x) for x in network.plan.layers}
    return Responses(network.plan, patterns, activity, names)
