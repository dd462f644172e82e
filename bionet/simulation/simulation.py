"""The public `Simulation`. It documents each method, and leaves the work to its sibling modules."""

import secrets
from collections.abc import Collection, Hashable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet.data import Dataset, DataSource, Patterns
from bionet.errors import BionetError, suggest
from bionet.measures.scores import Scores
from bionet.measures.trials import State
from bionet.notebook import ShownInNotebook
from bionet.plan import Plan, build_plan, check_learnable, initial_weights
from bionet.recording import Recording, as_recording
from bionet.recording.parts import Parts
from bionet.recording.reader import Epoch
from bionet.recording.rerun import resumed_origin
from bionet.recording.resuming import check_resumable
from bionet.recording.sources import Sources
from bionet.scheduler.events import RUN_EVENTS, TRIAL_EVENTS, Callback
from bionet.scheduler.run import Progress
from bionet.simulation import evaluation, inference, persistence, training, weights
from bionet.simulation.conversion import Conversion
from bionet.simulation.datasets import Datasets
from bionet.simulation.engines import Engines
from bionet.simulation.interventions import EventManager
from bionet.simulation.nodes import by_group, named_callback, unit_graph
from bionet.simulation.result import Result
from bionet.topology.validation import read_event

if TYPE_CHECKING:
    import pandas as pd


def choose_seed(seed: int | None) -> int:
    """The given seed, or a fresh one that is short enough to type again."""
    if seed is None:
        return secrets.randbelow(10**6)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise BionetError(f"a seed is a whole number from 0 to 2^63 - 1, not {seed!r}")
    return int(seed)


class Simulation(ShownInNotebook):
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
        self.engines = Engines(graph, self.seed, replicate, engine)
        self.engine = self.engines.main
        self.event_manager = EventManager(self.engines)
        self.datasets = Datasets(self.engines, self.event_manager)
        self.graph = self.engines.initial_graph
        self.has_initial_weights = True
        """Whether the weights are still those that the seed gave."""
        self._is_known_learnable = False

    @classmethod
    def from_recording(
        cls,
        recording: Recording | str | PathLike[str],
        epoch: Epoch = None,
        engine: str | None = None,
    ) -> Self:
        """The recorded network with its last weights, those of a sampled epoch, or its `"best"`."""
        recorded = as_recording(recording)
        recorded.epoch_number(epoch)  # a wrong epoch is refused before anything is compiled
        simulation = cls(
            recorded.graph, recorded.seed, engine or recorded.engine, recorded.replicate
        )
        persistence.restore_recorded(simulation, recorded, epoch)
        return simulation

    def __repr__(self) -> str:
        layers = ", ".join(layer.name for layer in self.plan.layers[:8])
        return f"<Simulation of {layers}; seed {self.seed}, {self.engine_name}, epoch {self.epoch}>"

    @property
    def epoch(self) -> int:
        """How many epochs the network has been trained for."""
        return self.engine.epoch

    @property
    def plan(self) -> Plan:
        """The network as it is now, with any settings that events have changed."""
        return self.engines.plan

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
        return self.datasets.load(data, test_data, whole=whole)

    def own_data(self) -> Dataset:
        """The data of the last training, read again, if they still hold out the same splits."""
        return self.datasets.own()

    def conversion(self, as_activity: bool = False) -> Conversion:
        """What turns values in the data's units into activity, and back."""
        return self.datasets.conversion(as_activity)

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
        self._check_between_trials("train")
        self._check_learnable()
        given = Sources(data, test_data)
        return training.train(self, given, record, overwrite, epochs, progress, origin or {})

    def learn(
        self, pattern: Mapping[Any, ArrayLike], *, as_activity: bool = False
    ) -> dict[str, State]:
        """Run one trial on a value for each input and output layer, and change the weights.

        The values, and those of the states, are in the data's units or, with `as_activity`, plain
        activity.
        """
        self._check_between_trials("learn")
        self._check_learnable()
        return training.learn(self, pattern, as_activity)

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
        self._check_between_trials("test")
        return evaluation.score(self.engines, self.datasets, data, whole)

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
        self._check_between_trials("predict")
        return evaluation.predict(
            self.engines, self.datasets, data, split, phase, layers, as_activity
        )

    def settle(
        self,
        clamps: Mapping[Any, ArrayLike],
        *,
        strength: float | Mapping[Any, float] = 1.0,
        start: Mapping[Any, ArrayLike] | None = None,
        trace: bool = False,
        as_activity: bool = False,
    ) -> State:
        """Clamp any layers and let the others settle. Nothing is learned.

        Input and output layers take and give values in the data's units: `data.scale` and
        `data.normalise` apply as they do in training.

        Parameters
        ----------
        clamps
            Values for each clamped layer or single unit; NaN leaves a unit free. An input layer
            that is not given, and that no feedback reaches, stays at zero.
        strength
            Under 1, clamps are soft. One number, or one for each of some layers.
        start
            Values to start from, in place of rest.
        trace
            Keep every step, in `State.trace`.
        as_activity
            Every layer takes and gives plain activity, as in a recording.
        """
        self._check_between_trials("settle")
        plan, conversion = self.plan, self.conversion(as_activity)
        clamps = conversion.to_activity(by_group(plan, clamps, np.nan), "the pattern")
        start = conversion.to_activity(by_group(plan, start or {}, np.nan), "start")
        state = inference.settle(self.engines, clamps, by_group(plan, strength, 1), start, trace)
        return inference.public_state(state, conversion)

    def reset(self) -> None:
        """Start a new sequence: `settle` and `learn` forget the context and carried activity."""
        self.engines.forget()

    def on(self, event: str, callback: Callback, intervenes: bool = False) -> None:
        """Call `callback(event)` at each such moment from now on.

        The events are `run_started`, `epoch_ended`, `run_ended`, `trial_started`, `trial_ended`,
        `phase_started`, `step_ended` and `phase_settled`. A callback may `schedule` more; one that
        schedules them within the phase under way must say that it `intervenes`.
        """
        if event not in (known := (*RUN_EVENTS, *TRIAL_EVENTS)):
            raise BionetError(f"there is no event {event!r}. {suggest(event, known)}")
        self.event_manager.on(event, named_callback(self.plan, callback), intervenes)

    def schedule(self, **event: Any) -> None:
        """Add an event, written as in a graph file: `at={"epoch": 5}, lesion="v4"`."""
        self.event_manager.schedule(read_event(event))

    def do(self, **action: Any) -> None:
        """Do one lasting action now, such as `lesion={"layer": "v4", "fraction": 0.5}`."""
        self.event_manager.do(read_event({"at": {"epoch": self.epoch}, **action}))

    @property
    def events(self) -> "pd.DataFrame":
        """The latest rows of the log of events, as in `Recording.events`."""
        import pandas as pd

        return pd.DataFrame(self.event_manager.queue.log)

    def weights(self, sender: Hashable, receiver: Hashable) -> Any:
        """A copy of a projection's effective weights, senders × receivers; 0 where unconnected.

        Between two single units, it is one number.
        """
        return weights.get_weights(self.engines, sender, receiver)

    def set_weights(self, sender: Hashable, receiver: Hashable, matrix: ArrayLike) -> None:
        """Replace a projection's effective weights, or one edge's. Tied feedback follows.

        A lesioned connection stays silent. Given 0, as `weights` shows it, it keeps the weight that
        `restore` brings back; given another value, it takes that.
        """
        weights.set_weights(self.engines, sender, receiver, matrix)
        self.has_initial_weights = False

    def bias(self, layer: Hashable, direction: str = "forward") -> Any:
        """A copy of a layer's biases, row by row. Two-way protocols also have `feedback` ones."""
        return weights.get_bias(self.engines, layer, direction)

    def set_bias(self, layer: Hashable, values: ArrayLike, direction: str = "forward") -> None:
        weights.set_bias(self.engines, layer, values, direction)
        self.has_initial_weights = False

    def energy(self, state: Mapping[Any, ArrayLike], *, as_activity: bool = False) -> Any:
        """Hopfield's −½ aᵀWa − bᵀa under the present weights: of a State, or along its trace.

        A State knows its units. Other values are in the data's units, unless `as_activity` is set.
        """
        return evaluation.energy_of(self.engines, self.datasets, state, as_activity, free=False)

    def free_energy(self, state: Mapping[Any, ArrayLike], *, as_activity: bool = False) -> Any:
        """The same plus Σ ∫ f⁻¹. With symmetric weights, no update of one unit raises it."""
        return evaluation.energy_of(self.engines, self.datasets, state, as_activity, free=True)

    def to_unit_graph(self) -> nx.DiGraph:
        """A node for each unit, and an edge for each direction of each connection.

        The units of a layer are named `(layer, number)`. Edges have the present `weight`, and the
        `gain` that multiplies it.
        """
        return unit_graph(self.plan, self.engines.graph, self.engine.living_weights())

    def to_brian2(self) -> Any:
        """The first phase as a `brian2.Network` with the present weights, which do not learn.

        `network["hidden"]` is a NeuronGroup whose activity is `act`, and `network["a_to_b"]` has
        the weights `w`. Set an input with `network["input"].act = values`, which are plain activity
        whatever `data.scale` is.
        """
        from bionet.engines.brian.export import brian2_network

        for name, own in self.engines.interventions.layers.items():
            if not own.is_untouched:
                raise BionetError(f"to_brian2 cannot export what events did to the units of {name}")
        if any(entry.event.in_phase for entry in self.event_manager.queue.entries):
            raise BionetError("to_brian2 cannot export events within a phase")
        return brian2_network(self.plan, self.engine.living_weights())

    def _check_between_trials(self, method: str) -> None:
        self.event_manager.callbacks.check_between_trials(method)

    def _check_learnable(self) -> None:
        if not self._is_known_learnable:
            check_learnable(self.plan)
            self._is_known_learnable = True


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
        sources = simulation.datasets.sources.recall(data, test_data)
        parts.put_document("origin", resumed_origin(recorded, sources, epochs))
        return training.resume(simulation, parts, recorded, sources, epochs, progress)


def to_unit_graph(network: Simulation | nx.Graph, seed: int | None = None) -> nx.DiGraph:
    """`Simulation.to_unit_graph` of a simulation, or of a topology as it starts with this seed."""
    if isinstance(network, Simulation):
        return network.to_unit_graph()
    plan = build_plan(network, choose_seed(seed))
    return unit_graph(plan, network, {k: v[0] for k, v in initial_weights(plan, 0).items()})
