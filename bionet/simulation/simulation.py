"""The public `Simulation`. It documents each method, and leaves the work to its sibling modules."""

import copy
import secrets
import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import wraps
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet.data import Dataset, DataSource, Patterns
from bionet.data.course import located
from bionet.errors import BionetError, suggest
from bionet.measures.scores import Scores
from bionet.measures.trials import Activity, State
from bionet.notebook import ShownInNotebook
from bionet.plan import Plan, build_plan, check_learnable, initial_weights
from bionet.program import Program, lower
from bionet.recording import Recording, as_recording
from bionet.recording.parts import Parts
from bionet.recording.reader import Epoch
from bionet.recording.rerun import resumed_origin
from bionet.recording.resuming import check_resumable
from bionet.recording.sources import Sources
from bionet.recording.wts import is_wts
from bionet.scheduler.events import RUN_EVENTS, TRIAL_EVENTS, Callback
from bionet.scheduler.run import Progress
from bionet.simulation import evaluation, inference, persistence, training, weights
from bionet.simulation.conversion import Conversion
from bionet.simulation.datasets import Datasets
from bionet.simulation.engines import Engines
from bionet.simulation.interventions import EventManager
from bionet.simulation.nodes import by_group, named_callback, unit_graph, variable_by_node
from bionet.simulation.result import Result
from bionet.topology import read_topology
from bionet.topology.validation import read_event

if TYPE_CHECKING:
    import pandas as pd

P = ParamSpec("P")
R = TypeVar("R")


def choose_seed(seed: int | None) -> int:
    """The given seed, or a fresh one that is short enough to type again."""
    if seed is None:
        return secrets.randbelow(10**6)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise BionetError(f"a seed is a whole number from 0 to 2^63 - 1, not {seed!r}")
    return int(seed)


def _locked(
    method: Callable[Concatenate["Simulation", P], R],
) -> Callable[Concatenate["Simulation", P], R]:
    """Let one thread at a time into a method, since an engine has one set of working arrays."""

    @wraps(method)
    def call(self: "Simulation", /, *args: P.args, **kwargs: P.kwargs) -> R:
        with self.lock:
            return method(self, *args, **kwargs)

    return call


class Simulation(ShownInNotebook):
    """A network with its weights.

    It can be pickled and copied. A copy is independent, and trains on exactly as the original
    would, but has none of its callbacks. Several threads may share one simulation: their calls
    take turns.

    Parameters
    ----------
    graph
        The name of a bundled topology, the path of a graph file, or a graph. A graph is copied, so
        later changes to it have no effect here.
    seed
        Decides the weights, the random connections, the order of patterns and the splits. If
        omitted, one is drawn, and kept as `seed`.
    engine
        `brian2` or `compiled`. They agree to rounding, and `compiled` is faster.
    replicate
        Which of a sweep's networks with this seed to be.

    Examples
    --------
    >>> sim = bionet.Simulation("encoder", seed=1)
    >>> result = sim.train()
    >>> sim.settle({"input": [0, 1, 0, 0]})["output"]
    """

    _REBUILT = ("lock", "engines", "engine", "event_manager", "datasets", "_shown")
    """The attributes that `_build` makes, which a copy or a pickle leaves out."""

    def __init__(
        self,
        graph: nx.Graph | str | PathLike[str],
        seed: int | None = None,
        engine: str = "brian2",
        replicate: int = 0,
    ) -> None:
        graph = read_topology(graph) if isinstance(graph, str | PathLike) else graph
        self._start(graph, seed, engine, replicate)
        self.load_named_weights()

    def load_named_weights(self) -> None:
        """Start from the file that the graph's `weights` names, as a new Simulation does."""
        if (file := self.plan.settings.weights) is not None:
            self.load_weights(file)
            self.has_initial_weights = True

    @classmethod
    def blank(
        cls, graph: nx.Graph, seed: int, engine: str, replicate: int, like: Program | None = None
    ) -> Self:
        """A network that has not read the graph's file of weights, as for restoring one.

        With `like`, another replicate's Program, it is spared making its own.
        """
        simulation = cls.__new__(cls)
        simulation._start(graph, seed, engine, replicate, like)
        return simulation

    def _start(
        self,
        graph: nx.Graph,
        seed: int | None,
        engine: str,
        replicate: int,
        like: Program | None = None,
    ) -> None:
        self.seed, self.replicate, self.engine_name = choose_seed(seed), replicate, engine
        self.has_initial_weights = True
        """Whether the weights are still those that the graph and the seed gave."""
        self._is_known_learnable = False
        self._build(graph, like)

    def _build(self, graph: nx.Graph, like: Program | None = None) -> None:
        self.lock = threading.RLock()
        self.engines = Engines(graph, self.seed, self.replicate, self.engine_name, like)
        self.engine = self.engines.main
        self.event_manager = EventManager(self.engines)
        self.datasets = Datasets(self.engines, self.event_manager)
        self._shown: tuple[nx.DiGraph, nx.DiGraph] | None = None

    @classmethod
    def from_recording(
        cls,
        recording: Recording | str | PathLike[str],
        epoch: Epoch = None,
        engine: str | None = None,
    ) -> Self:
        """Rebuild a recorded or saved network, with its events, lesions, scales and classes.

        Parameters
        ----------
        recording
            A run's recording or a file from `save`, open or by its path.
        epoch
            Whose weights: the last, one of `Recording.weight_epochs`, `"best"` or a snapshot.
        engine
            By default the recording's own.
        """
        recorded = as_recording(recording)
        recorded.epoch_number(epoch)  # a wrong epoch is refused before anything is compiled
        simulation = cls.blank(
            recorded.graph, recorded.seed, engine or recorded.engine, recorded.replicate
        )
        persistence.restore_recorded(simulation, recorded, epoch)
        return simulation

    @_locked
    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the network as it is now, for `from_recording` or `load_weights` to read.

        Parameters
        ----------
        path
            The HDF5 file to write. It is a recording that has no epochs or trials. A name that
            ends in `.wts` or `.wts.gz` gives emergent's weight file, which has only the weights.
        overwrite
            Replace the file if it exists.

        Examples
        --------
        >>> sim.save("trained.h5")
        >>> again = bionet.Simulation.from_recording("trained.h5")
        """
        self._check_between_trials("save")
        if is_wts(path):
            persistence.save_wts(self, Path(path).expanduser(), overwrite)
        else:
            persistence.save(self, path, overwrite)

    @_locked
    def load_weights(self, path: Recording | str | PathLike[str], epoch: Epoch = None) -> list[str]:
        """Take the weights and biases of a recording, wherever they fit this network.

        Layers are matched by name and shape, and connections by the units that they join. The
        rest keep their weights. Loaded input and output layers also take the recording's scales
        and classes, and data are split with its seed.

        A weight file of emergent must fit whole. If it does not, nothing is changed.

        Parameters
        ----------
        path
            A run's recording, a file from `save`, or emergent's `.wts` or `.wts.gz`.
        epoch
            Whose weights, as in `from_recording`.

        Returns
        -------
        list of str
            What was left out, of this network and of the file. It is also issued as a
            `PartialLoadWarning`, unless it is empty.

        Examples
        --------
        >>> sim = bionet.Simulation("encoder")
        >>> sim.load_weights("trained.h5")
        []
        """
        self._check_between_trials("load_weights")
        if not isinstance(path, Recording):
            path = located(path, self.plan.settings.data)
            if is_wts(path):
                return persistence.load_wts(self, path, epoch)
        with nullcontext(path) if isinstance(path, Recording) else Recording(path) as recorded:
            return persistence.load_weights(self, recorded, epoch)

    @_locked
    def __getstate__(self) -> dict[str, Any]:
        self._check_between_trials("copying")
        history = self.datasets.history
        return {
            "version": version("bionet"),
            "attributes": {k: v for k, v in vars(self).items() if k not in self._REBUILT},
            "network": persistence.NetworkState.of(self),
            "data": replace(history, trained_on=history.fingerprint),
        }

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        if state["version"] != version("bionet"):
            raise BionetError(
                f"this Simulation was pickled by bionet {state['version']}, and only that version "
                "can read it. To keep a network across versions, use its method `save`."
            )
        vars(self).update(state["attributes"])
        self._build(state["network"].graph)
        state["network"].restore(self)
        self.datasets.history = state["data"]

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

    @property
    def graph(self) -> nx.DiGraph:
        """The topology, with any settings that events have changed. Editing it has no effect."""
        graph, shown = self.engines.graph, self._shown
        if shown is None or shown[0] is not graph:
            self._shown = shown = graph, copy.deepcopy(graph)
        return shown[1]

    @property
    def initial_graph(self) -> nx.DiGraph:
        """A copy of the topology as it was before any event. Recordings hold this one."""
        return copy.deepcopy(self.engines.initial_graph)

    @_locked
    def load_data(
        self,
        data: DataSource | None = None,
        test_data: DataSource | None = None,
        *,
        whole: bool = False,
    ) -> Dataset:
        """Read, split and transform data as the graph says.

        A trained network keeps its classes and scales.

        Parameters
        ----------
        data
            A built-in name, a path, a DataFrame or `{layer: array}`. By default the data that the
            network was last trained on, or else the graph's own source.
        test_data
            Replaces the test split.
        whole
            Split nothing, and allow targets to be missing.

        Examples
        --------
        >>> len(sim.load_data().splits["train"])
        """
        return self.datasets.load(data, test_data, whole=whole)

    @_locked
    def own_data(self) -> Dataset:
        """The data of the last training, read again, if they still hold out the same splits."""
        return self.datasets.own()

    @_locked
    def conversion(self, as_activity: bool = False) -> Conversion:
        """The object that turns values in the data's units into activity, and back."""
        return self.datasets.conversion(as_activity)

    @_locked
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
            A built-in name, a path, a DataFrame or `{layer: array}`. `load_data` gives the default.
        record
            The HDF5 file to record the run in. It must be new, unless `overwrite` is set.
        test_data
            Replaces the test split.
        overwrite
            Replace the recording if it exists.
        progress
            Is called now and then with the epochs done and the latest measures.
        origin
            Anything that JSON can hold, to keep in `Recording.origin`.

        Returns
        -------
        Result
            How training ended, and the scores of each split.

        Examples
        --------
        >>> result = sim.train(epochs=100, record="run.h5")
        >>> result["train"]["accuracy"]
        """
        self._check_between_trials("train")
        self._check_learnable()
        given = Sources(data, test_data)
        return training.train(self, given, record, overwrite, epochs, progress, origin or {})

    @_locked
    def learn(
        self,
        pattern: Mapping[Any, ArrayLike],
        *,
        as_activity: bool = False,
        kind: str | int | None = None,
    ) -> dict[str, State]:
        """Run one trial, and change the weights.

        Parameters
        ----------
        pattern
            A value for each input and output layer, in the data's units.
        as_activity
            Take and give plain activity, not values in the data's units.
        kind
            The name, or the position from 0, of an entry of `training.trials`. By default the trial
            is that of a pattern which no `where` matches, so it may be chosen by chance.

        Returns
        -------
        dict of State
            The end of each phase, by its name.

        Examples
        --------
        >>> phases = sim.learn({"input": [0, 1, 0, 0], "output": [0, 1, 0, 0]})
        >>> phases["plus"]["hidden"] - phases["minus"]["hidden"]
        """
        self._check_between_trials("learn")
        self._check_learnable()
        return training.learn(self, pattern, as_activity, kind)

    @_locked
    def test(
        self, data: DataSource | None = None, *, whole: bool | None = None
    ) -> dict[str, Scores]:
        """The scores of each split, with learning off.

        Parameters
        ----------
        data
            New data are taken whole, as the split `test`, unless they have splits of their own. The
            data that the network was trained on, which are the default, keep their splits.
        whole
            True takes any data whole, and False splits any as `data.split` says.

        Examples
        --------
        >>> sim.test()["train"]["accuracy"]
        """
        self._check_between_trials("test")
        return evaluation.score(self.engines, self.datasets, data, whole)

    @_locked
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
        layers
            The layers to give. By default all.
        as_activity
            Scaled layers give plain activity too, as in a recording.

        Examples
        --------
        >>> sim.predict({"input": [[0, 1, 0, 0], [0, 0, 1, 0]]})["output"]
        """
        self._check_between_trials("predict")
        return evaluation.predict(
            self.engines, self.datasets, data, split, phase, layers, as_activity
        )

    @_locked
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

        Returns
        -------
        State
            Each layer's activity by its name, and how long settling took.

        Examples
        --------
        >>> sim.settle({"input": [0, 1, 0, 0]})["output"]
        """
        self._check_between_trials("settle")
        plan, conversion = self.plan, self.conversion(as_activity)
        clamps = conversion.to_activity(by_group(plan, clamps, np.nan), "the pattern")
        start = conversion.to_activity(by_group(plan, start or {}, np.nan), "start")
        state = inference.settle(self.engines, clamps, by_group(plan, strength, 1), start, trace)
        return inference.public_state(state, conversion)

    @_locked
    def reset(self) -> None:
        """Start a new sequence: `settle` and `learn` forget the context and carried activity."""
        self.engines.forget()

    @_locked
    def on(self, event: str, callback: Callback, intervenes: bool = False) -> None:
        """Call a function at each such moment from now on.

        Parameters
        ----------
        event
            `run_started`, `epoch_ended`, `run_ended`, `trial_started`, `trial_ended`,
            `phase_started`, `step_ended` or `phase_settled`.
        callback
            Is called with an `Event`. It may `schedule` events.
        intervenes
            Must be set if the callback schedules events within the phase under way.

        Examples
        --------
        >>> sim.on("epoch_ended", lambda event: print(event.measures["train_rmse"]))
        """
        if event not in (known := (*RUN_EVENTS, *TRIAL_EVENTS)):
            raise BionetError(f"there is no event {event!r}. {suggest(event, known)}")
        self.event_manager.on(event, named_callback(self.plan, callback), intervenes)

    @_locked
    def schedule(self, /, **event: Any) -> None:
        """Add an event, to fire in later training.

        Parameters
        ----------
        **event
            One trigger and one action, with the keys of an event in a graph file.

        Examples
        --------
        >>> sim.schedule(at={"epoch": 5}, lesion="hidden")
        """
        self.event_manager.schedule(read_event(event))

    @_locked
    def do(self, /, **action: Any) -> None:
        """Change the network now, until another action undoes it.

        Parameters
        ----------
        **action
            One of `set`, `freeze`, `clamp`, `release`, `input`, `noise`, `lesion` and `restore`, as
            in an event of a graph file.

        Examples
        --------
        >>> sim.do(lesion={"layer": "hidden", "fraction": 0.5})
        """
        self.event_manager.do(read_event({"at": {"epoch": self.epoch}, **action}))

    @property
    @_locked
    def events(self) -> "pd.DataFrame":
        """The latest rows of the log of events, as in `Recording.events`."""
        import pandas as pd

        return pd.DataFrame(self.event_manager.queue.log)

    @_locked
    def weights(self, sender: Hashable, receiver: Hashable, name: str | None = None) -> Any:
        """A copy of a projection's effective weights.

        Parameters
        ----------
        sender, receiver
            Two layers, or two single units.
        name
            The edge's, where several join these layers.

        Returns
        -------
        numpy.ndarray
            Senders × receivers, with 0 where a connection is absent or lesioned. Between two single
            units it is one number.

        Examples
        --------
        >>> sim.weights("input", "hidden")
        """
        return weights.get_weights(self.engines, sender, receiver, name)

    @_locked
    def set_weights(
        self, sender: Hashable, receiver: Hashable, matrix: ArrayLike, name: str | None = None
    ) -> None:
        """Replace a projection's effective weights, or one edge's. Tied feedback follows.

        A lesioned connection stays silent. Given 0, as `weights` shows it, it keeps the weight that
        `restore` brings back; given another value, it takes that.

        Parameters
        ----------
        sender, receiver
            Two layers, or two single units.
        matrix
            Senders × receivers, or one number for two single units.
        name
            The edge's, where several join these layers.

        Examples
        --------
        >>> sim.set_weights("input", "hidden", 2 * sim.weights("input", "hidden"))
        """
        weights.set_weights(self.engines, sender, receiver, matrix, name)
        self.has_initial_weights = False

    @_locked
    def bias(self, layer: Hashable, direction: str = "forward") -> Any:
        """A copy of a layer's biases, row by row.

        Parameters
        ----------
        layer
            A layer, or a single unit.
        direction
            `forward`, or `feedback` for the second set of biases that two-way protocols have.
        """
        return weights.get_bias(self.engines, layer, direction)

    @_locked
    def set_bias(self, layer: Hashable, values: ArrayLike, direction: str = "forward") -> None:
        """Replace a layer's biases.

        Parameters
        ----------
        layer
            A layer, or a single unit.
        values
            One number for all units, or one for each.
        direction
            `forward`, or `feedback` for the second set of biases that two-way protocols have.

        Examples
        --------
        >>> sim.set_bias("hidden", -1)
        """
        weights.set_bias(self.engines, layer, values, direction)
        self.has_initial_weights = False

    @_locked
    def variable(self, *names: Hashable, name: str | None = None) -> Any:
        """A copy of a variable that lasts for the run, such as a rule's or Adam's.

        Those that last less long are read from a `State`, or from the `Event` of a callback.

        Parameters
        ----------
        *names
            A layer and the variable's name, or a sender, a receiver and the variable's name.
        name
            The edge's, where several join these layers.

        Returns
        -------
        numpy.ndarray
            In the shape of the layer whose units it belongs to, as senders × receivers, or with one
            value for each pool or in all.

        Examples
        --------
        >>> bcm = bionet.Simulation(bionet.with_settings(sim.graph, {"learning.rule": "bcm"}))
        >>> bcm.variable("input", "hidden", "theta")
        """
        names = names if name is None else (*names[:-1], name, *names[-1:])
        return variable_by_node(self.plan, self.engine.variable, *names)

    @property
    def program(self) -> Program:
        """The operations of a trial, before any optimisation. Print it to read them."""
        return lower(self.plan)

    @_locked
    def energy(self, state: Mapping[Any, ArrayLike], *, as_activity: bool = False) -> Any:
        """Hopfield's energy −½ aᵀWa − bᵀa under the present weights.

        Parameters
        ----------
        state
            A State, its trace, or values for every layer in the data's units.
        as_activity
            Take values other than a State as plain activity.

        Examples
        --------
        >>> sim.energy(sim.settle({"input": [0, 1, 0, 0]}))
        """
        return evaluation.energy_of(self.engines, self.datasets, state, as_activity, free=False)

    @_locked
    def free_energy(self, state: Mapping[Any, ArrayLike], *, as_activity: bool = False) -> Any:
        """The `energy` plus Σ ∫ f⁻¹. It takes the same arguments.

        With symmetric weights, no update of one unit raises it.
        """
        return evaluation.energy_of(self.engines, self.datasets, state, as_activity, free=True)

    @_locked
    def harmony(self, state: Activity, *, as_activity: bool = False) -> Any:
        """The mean of g_e × act over all units. It rises as more constraints are satisfied.

        Parameters
        ----------
        state
            A State, or its trace, which gives a value for each step.
        as_activity
            The trace came from `settle(..., as_activity=True)`.

        Examples
        --------
        >>> leabra = bionet.Simulation("course/pat_assoc")
        >>> leabra.harmony(leabra.settle({"Input": [0, 1, 0, 0]}, trace=True).trace)
        """
        return evaluation.harmony_of(self.engines, self.datasets, state, as_activity)

    @_locked
    def to_unit_graph(self) -> nx.DiGraph:
        """A node for each unit, and an edge for each direction of each connection.

        The units of a layer are named `(layer, number)`. Edges have the present `weight`, and the
        `gain` that multiplies it.
        """
        return unit_graph(self.plan, self.engines.graph, self.engine.living_weights())

    @_locked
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
    recording
        The path of the run's recording.
    data, test_data
        The same data, if they have moved or were given as arrays.
    epochs
        How many epochs to reach in all. This extends a finished run, past its stopping rule too.
    progress
        As in `Simulation.train`.

    Examples
    --------
    >>> bionet.resume("run.h5", epochs=500)
    """
    Recording(recording).close()  # so that a wrong name leaves no folder behind
    with Parts.reopen(recording) as parts, Recording(recording) as recorded:
        check_resumable(recorded, epochs)
        simulation = Simulation.from_recording(recorded)
        sources = simulation.datasets.history.sources.recall(data, test_data)
        parts.put_document("origin", resumed_origin(recorded, sources, epochs))
        return training.resume(simulation, parts, recorded, sources, epochs, progress)


def to_unit_graph(network: Simulation | nx.Graph, seed: int | None = None) -> nx.DiGraph:
    """A graph with a node for each unit. See `Simulation.to_unit_graph`.

    Parameters
    ----------
    network
        A simulation, whose present weights are used, or a topology.
    seed
        For a topology, the seed of its starting weights.

    Examples
    --------
    >>> bionet.to_unit_graph(bionet.read_topology("encoder"), seed=1).edges
    """
    if isinstance(network, Simulation):
        return network.to_unit_graph()
    plan = build_plan(network, choose_seed(seed))
    if plan.settings.weights is not None:
        return Simulation(network, plan.seed, "compiled").to_unit_graph()
    return unit_graph(plan, network, {k: v[0] for k, v in initial_weights(plan, 0).items()})
