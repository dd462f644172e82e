"""One network with its data: to train, record, test and resume."""

import secrets
from collections.abc import Collection, Mapping
from contextlib import nullcontext, suppress
from importlib import import_module
from os import PathLike
from typing import Any, Self

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from bionet.conversion import Conversion, warn_of_clipping
from bionet.data import Dataset, DataSource, Patterns, load_data
from bionet.engines.preparation import Preparation
from bionet.errors import BionetError, DataError, DivergenceError, check_count, suggest
from bionet.network import Network
from bionet.nodes import ByNode, unit_graph
from bionet.plan import build_plan, initial_weights
from bionet.recording import Recording, as_recording
from bionet.recording.history import agenda_at
from bionet.recording.parts import Parts, refuse_existing
from bionet.recording.reader import Epoch
from bionet.recording.rerun import resumed_origin
from bionet.recording.resuming import Sources, check_resumable, go_on, is_this_version
from bionet.recording.weights import engine_weights
from bionet.recording.writer import RunWriter
from bionet.result import Result, describe_splits, summarise
from bionet.scheduler.director import Director
from bionet.scheduler.run import Progress, Run
from bionet.scheduler.sampling import responses
from bionet.scheduler.scores import Scores, measures


def choose_seed(seed: int | None) -> int:
    """The given seed, or a fresh one that is short enough to type again."""
    if seed is None:
        return secrets.randbelow(10**6)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise BionetError(f"a seed is a whole number from 0 to 2^63 - 1, not {seed!r}")
    return int(seed)


class Simulation(Network):
    """A network with its weights.

    Parameters
    ----------
    graph
        The topology. It is copied, so later changes to it have no effect here.
    seed
        Decides the weights, the random connections, the order of patterns and the splits. If
        omitted, one is drawn, and kept as `seed`.
    engine
        `brian2` or `compiled`. They agree to rounding, and `compiled` is faster.
    replicate
        Which of a sweep's networks with this seed to be.
    """

    def __init__(
        self, graph: nx.Graph, seed: int | None = None, engine: str = "brian2", replicate: int = 0
    ) -> None:
        self.seed, self.replicate, self.engine_name = choose_seed(seed), replicate, engine
        super().__init__(Preparation(graph, self.seed, replicate, engine))
        self._sources = Sources(self.plan.settings.data.source)
        self._trained_on: Dataset | str | None = None
        """The data of the last training or, from a recording, their fingerprint."""
        self._held_out: dict[str, int] = {}
        """The size of each split that the last training did not learn from."""

    @classmethod
    def from_recording(
        cls,
        recording: Recording | str | PathLike[str],
        epoch: Epoch = None,
        engine: str | None = None,
    ) -> Self:
        """The recorded network with its last weights, those of a sampled epoch, or its `"best"`."""
        recorded = as_recording(recording)
        number = recorded.epoch_number(epoch)
        simulation = cls(
            recorded.graph, recorded.seed, engine or recorded.engine, recorded.replicate
        )
        simulation._untouched, simulation._fitted = False, recorded.fitted
        simulation._sources = Sources.of(recorded)
        simulation._trained_on = recorded.attrs["data_fingerprint"]
        simulation._held_out = {
            k: v["patterns"] for k, v in recorded.splits.items() if k != "train"
        }
        simulation.preparation.restore(agenda_at(recorded, epoch).checkpoint())
        if epoch in (None, "last") and is_this_version(recorded):
            simulation.engine.restore(recorded.checkpoint())
        else:
            simulation.engine.restore(simulation.engine.checkpoint() | {"epoch": np.array(number)})
            simulation.engine.set_weights(engine_weights(simulation.plan, recorded, epoch))
        if not simulation.engine.is_finite:
            raise DivergenceError(
                f"{recorded.path}: the weights of epoch {number} are not finite. Choose an earlier "
                f"epoch: {', '.join(map(str, recorded.weight_epochs[-9:-1]))}."
            )
        return simulation

    def __repr__(self) -> str:
        layers = ", ".join(layer.name for layer in self.plan.layers[:8])
        return f"<Simulation of {layers}; seed {self.seed}, {self.engine_name}, epoch {self.epoch}>"

    def _repr_html_(self) -> str:
        return str(import_module("bionet.analysis.reports.notebook").simulation_html(self))

    def load_data(
        self,
        data: DataSource | None = None,
        test_data: DataSource | None = None,
        *,
        whole: bool = False,
    ) -> Dataset:
        """Read, split and transform data as the graph says.

        By default they are the data that the network was last trained on, or else the graph's own
        source. A trained network keeps its classes and scales. With `whole`, nothing is split and
        targets may be missing.
        """
        is_recalled = data is None
        if is_recalled:
            data, test_data = self._sources.recall(test_data=test_data)
        settings, layers = self.plan.settings.data, self.plan.visible
        fitted = self._fitted or (self._untrained_scales if whole else None)
        dataset = load_data(
            data, settings, layers, self.seed, test=test_data, fitted=fitted, whole=whole
        )
        self.engine.labelled = dataset.classes
        return self._director().switched(dataset) if is_recalled and not whole else dataset

    def train(
        self,
        data: DataSource | None = None,
        *,
        record: str | PathLike[str] | None = None,
        test_data: DataSource | None = None,
        overwrite: bool = False,
        epochs: int | None = None,
        progress: Progress | None = None,
        origin: Mapping[str, Any] | None = None,
    ) -> Result:
        """Train for up to `epochs` more epochs, by default the graph's `training.epochs`.

        Parameters
        ----------
        data
            A built-in name, a path, a DataFrame or `{layer: array}`. `load_data` gives the
            default.
        record
            The HDF5 file to record the run in. It must be new, unless `overwrite` is set.
        test_data
            Replaces the test split.
        origin
            Anything that JSON can hold, to keep in `Recording.origin`.
        """
        self.preparation.check_between_trials("train")
        self._check_learnable()
        if epochs is not None:
            check_count("epochs", epochs, 0)
        if record is not None and not overwrite:
            refuse_existing(record)
        sources = (
            self._sources.recall(None, test_data) if data is None else Sources(data, test_data)
        )
        dataset = self.load_data(*sources)
        warn_of_clipping(dataset.splits["train"].clipped, dataset.splits["train"].source)
        last = self.epoch + (self.plan.settings.training.epochs if epochs is None else epochs)
        if data is not None:
            self.preparation.agenda.switched = None
        listeners = self.preparation.listeners
        run = Run(self.engine, dataset, last, None, listeners, progress, self._director())
        origin = {"fresh_weights": self._untouched, **sources.describe(), **(origin or {})}
        with nullcontext() if record is None else Parts.create(record, "run", overwrite) as parts:
            if self._untouched and self.plan.settings.training.candidates > 1:
                self._select_candidate(dataset)
            self._untouched, self._sources, self._fitted = False, sources, dataset.fitted
            self._trained_on, self._held_out = dataset, _held_out(dataset)
            self.engine.restart_epoch()
            if parts is None:
                run.go()
                return summarise(run, self.engine_name)
            writer = RunWriter(parts, self.plan, dataset)
            writer.describe(self.graph, self.engine_name, origin)
            return writer.record(run)

    def test(
        self, data: DataSource | None = None, *, whole: bool | None = None
    ) -> dict[str, Scores]:
        """The scores of each split, with learning off.

        Parameters
        ----------
        data
            New data are taken whole, as the split `test`, unless they have splits of their own.
            The data that the network was trained on, which are the default, keep their splits.
        whole
            True takes any data whole, and False splits any as `data.split` says.
        """
        self.preparation.check_between_trials("test")
        if data is None and not whole:
            dataset = self.own_data()
        elif data is not None and whole is None:
            dataset = self._as_in_training(data) or self.load_data(data, whole=True)
        else:
            dataset = self.load_data(data, whole=bool(whole))
        scores = {}
        for name, split in dataset.splits.items():
            if missing := [x.name for x in self.plan.visible if x.name not in split.arrays]:
                raise DataError(f"{split.source}: there are no targets for {missing[0]} to score")
            scores[name] = measures(self.plan, self.engine.test(split), len(split))
        return describe_splits(self.plan, dataset, scores)

    def own_data(self) -> Dataset:
        """The data of the last training, read again, if they still hold out the same splits."""
        dataset = self.load_data()
        if self._trained_on is not None and (now := _held_out(dataset)) != self._held_out:
            raise DataError(
                f"the data now hold out {now or 'nothing'}, but training held out "
                f"{self._held_out or 'nothing'}, so a test split might have been trained on. Name "
                "data to score them whole."
            )
        return dataset

    def _as_in_training(self, data: DataSource) -> Dataset | None:
        """The splits of the last training, if it was on these data."""
        known = self._trained_on
        if known is None or Sources(data).describe()["data"] != self._sources.describe()["data"]:
            return None
        with suppress(DataError):  # new data may lack what a split names
            dataset = self.load_data(*self._sources.recall(data))
            if dataset.fingerprint == (known if isinstance(known, str) else known.fingerprint):
                return dataset
        return None

    def predict(
        self,
        data: DataSource | Patterns | None = None,
        *,
        split: str | None = None,
        phase: str | None = None,
        layers: Collection[str] | None = None,
        as_activity: bool = False,
    ) -> Mapping[Any, NDArray[Any]]:
        """Each layer's activity for every pattern, as (patterns, *shape), with learning off.

        Input and output layers give values in the data's units.

        Parameters
        ----------
        data, split
            Data alone are taken whole, and need no targets. With a `split`, they are split as in
            training. With neither, this is the training split.
        phase
            By default the one in which the outputs answer.
        as_activity
            Scaled layers give plain activity too, as in a recording.
        """
        self.preparation.check_between_trials("predict")
        if not isinstance(data, Patterns):
            splits = self.load_data(data, whole=data is not None and split is None).splits
            if split is None and (data is None or len(splits) == 1):
                split = next(iter(splits))
            if split is None or split not in splits:
                raise DataError(f"name one of the data's splits. {suggest(split, splits)}")
            data = splits[split]
            warn_of_clipping(data.clipped, data.source)
        usual = self.plan.readouts[0].phase if self.plan.readouts else self.plan.phases[0]
        chosen = usual if phase is None else self.plan.phase(phase)
        needed = [layer.name for layer in chosen.clamped if layer.role != "context"]
        if missing := [name for name in needed if name not in data.arrays]:
            raise DataError(f"{data.source}: the {chosen.name} phase needs values for {missing[0]}")
        plan = self.plan
        wanted = plan.layers if layers is None or plan.units else map(plan.layer, layers)
        answers = responses(self.engine, data, dict.fromkeys(wanted, chosen))
        if as_activity or self._fitted or self._untrained_scales:
            answers = self.conversion(as_activity).to_data(answers)
        else:  # an untrained network, whose only scales are those of these data
            answers = Conversion(plan, data.scales).to_data(answers)
        if plan.units:
            found = ByNode(plan, answers.__getitem__)
            for name in (name for name in layers or () if str(name) not in plan.units):
                plan.layer(name)
            return found if layers is None else {name: found[name] for name in layers}
        nodes = {str(node): node for node in self.graph}
        return {nodes[name]: values for name, values in answers.items()}

    def _director(self) -> Director:
        return Director(self.preparation, lambda data, whole: self.load_data(data, whole=whole))

    def _select_candidate(self, data: Dataset) -> None:
        from bionet.engines.candidates import best_candidates

        chosen = best_candidates(self.plan, data.splits["train"], [self.replicate])
        weights = initial_weights(self.plan, self.replicate, chosen)
        self.engine.set_weights({key: value[0] for key, value in weights.items()})


def _held_out(data: Dataset) -> dict[str, int]:
    return {name: len(split) for name, split in data.splits.items() if name != "train"}


def resume(
    recording: str | PathLike[str],
    data: DataSource | None = None,
    *,
    test_data: DataSource | None = None,
    epochs: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Go on with a recorded run from its last checkpoint, exactly as if it had not been stopped.

    Parameters
    ----------
    data, test_data
        The same data, if they have moved or were given as arrays.
    epochs
        How many epochs to reach in all. This extends a finished run, past its stopping rule too.
    """
    Recording(recording).close()  # so that a wrong name leaves no folder behind
    with Parts.reopen(recording) as parts, Recording(recording) as recorded:
        check_resumable(recorded, epochs)
        simulation = Simulation.from_recording(recorded)
        sources = simulation._sources.recall(data, test_data)
        dataset = simulation.load_data(*sources)
        parts.put_document("origin", resumed_origin(recorded, sources, epochs))
        return go_on(
            parts, recorded, simulation.engine, dataset, epochs, progress, simulation._director()
        )


def to_unit_graph(network: Simulation | nx.Graph, seed: int | None = None) -> nx.DiGraph:
    """`Simulation.to_unit_graph` of a simulation, or of a topology as it starts with this seed."""
    if isinstance(network, Simulation):
        return network.to_unit_graph()
    plan = build_plan(network, choose_seed(seed))
    return unit_graph(plan, network, {k: v[0] for k, v in initial_weights(plan, 0).items()})
