"""One network, a trial at a time: settle it, teach it, intervene, and read its weights."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from bionet.asking import ask
from bionet.conversion import Conversion
from bionet.data import as_pattern, load_data
from bionet.data.checks import as_numbers, has_mask, is_pandas, wrong_size
from bionet.data.scaling import Scale, fit_scale, scale_kinds
from bionet.engines.preparation import Preparation
from bionet.errors import BionetError, DataError, DivergenceError, TopologyError, suggest
from bionet.nodes import ByNode, by_group, named_callback, named_state, unit_graph
from bionet.plan import Bias, Plan, check_learnable
from bionet.scheduler.energy import energy
from bionet.scheduler.events import RUN_EVENTS, TRIAL_EVENTS, Callback
from bionet.scheduler.trials import State
from bionet.topology.connectivity import MisfitError
from bionet.topology.validation import read_event

if TYPE_CHECKING:
    import pandas as pd


class Network:
    """The part of a `Simulation` that needs no data set."""

    def __init__(self, preparation: Preparation) -> None:
        self.preparation = preparation
        self.graph, self.engine = preparation.graph, preparation.engine
        self._untouched = True
        self._learnable = False
        self._fitted: Mapping[str, Any] | None = None
        """The classes and scales that the weights were learned with."""

    @property
    def epoch(self) -> int:
        """How many epochs the network has been trained for."""
        return self.engine.epoch

    @property
    def plan(self) -> Plan:
        """The network as it is now, with any settings that events have changed."""
        return self.preparation.plan

    def on(self, event: str, callback: Callback, intervenes: bool = False) -> None:
        """Call `callback(event)` at each such moment from now on.

        The events are `run_started`, `epoch_ended`, `run_ended`, `trial_started`, `trial_ended`,
        `phase_started`, `step_ended` and `phase_settled`. A callback may `schedule` more; one that
        schedules them within the phase under way must say that it `intervenes`.
        """
        if event not in (known := (*RUN_EVENTS, *TRIAL_EVENTS)):
            raise BionetError(f"there is no event {event!r}. {suggest(event, known)}")
        self.preparation.on(event, named_callback(self.plan, callback), intervenes)

    def schedule(self, **event: Any) -> None:
        """Add an event, written as in a graph file: `at={"epoch": 5}, lesion="v4"`."""
        self.preparation.schedule(read_event(event))

    def do(self, **action: Any) -> None:
        """Do one lasting action now, such as `lesion={"layer": "v4", "fraction": 0.5}`."""
        self.preparation.do(read_event({"at": {"epoch": self.epoch}, **action}))

    @property
    def events(self) -> "pd.DataFrame":
        """The latest rows of the log of events, as in `Recording.events`."""
        import pandas as pd

        return pd.DataFrame(self.preparation.agenda.log)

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
        self.preparation.check_between_trials("settle")
        plan, conversion = self.plan, self.conversion(as_activity)
        clamps = conversion.to_activity(by_group(plan, clamps, np.nan), "the pattern")
        start = conversion.to_activity(by_group(plan, start or {}, np.nan), "start")
        state = ask(self.preparation, clamps, by_group(plan, strength, 1), start, trace)
        return self._shown(state, conversion)

    def conversion(self, as_activity: bool = False) -> Conversion:
        """What turns values in the data's units into activity, and back."""
        plan = self.plan
        if as_activity:
            return Conversion(plan, fitted=self._fitted or {})
        fitted = self._fitted or self._untrained_scales
        if fitted is None:
            raise DataError(
                "data.scale: minmax takes its ranges from the training data, and there are none "
                "yet. Train first, or give the graph a data.source."
            )
        scales = {x.name: scale for x in plan.layers if (scale := Scale.of(fitted, x.name))}
        return Conversion(plan, scales, plan.settings.data.normalise, fitted)

    @cached_property
    def _untrained_scales(self) -> dict[str, Any] | None:
        """The scales that training on the graph's own data would fit, if they can be known."""
        settings, layers = self.plan.settings.data, self.plan.visible
        kinds = scale_kinds(settings, layers)
        if "minmax" not in kinds.values():
            return {"scale": {name: fit_scale(kind) for name, kind in kinds.items()}}
        if settings.source is None:
            return None
        return {"scale": load_data(None, settings, layers, self.plan.seed).fitted["scale"]}

    def reset(self) -> None:
        """Start a new sequence: `settle` and `learn` forget the context and carried activity."""
        self.preparation.forget()

    def learn(
        self, pattern: Mapping[Any, ArrayLike], *, as_activity: bool = False
    ) -> dict[str, State]:
        """Run one trial on a value for each input and output layer, and change the weights.

        The values, and those of the states, are in the data's units or, with `as_activity`, plain
        activity.
        """
        self.preparation.check_between_trials("learn")
        self._check_learnable()
        if self.preparation.agenda.next_stop("trial", self.epoch) < np.inf:
            raise BionetError("events count the trials of `train`, not of `learn`. Use `do`.")
        given = {str(name): x for name, x in by_group(self.plan, pattern, None).items()}
        conversion = self.conversion(as_activity)
        # As in `train`, a target may lie beyond the range that its scale was fitted on.
        fitted = [name for name, scale in conversion.scales.items() if scale.clip]
        targets = [name for name in fitted if self.plan.layer(name).role == "output"]
        activity = conversion.to_activity(given, "the pattern", unclipped=targets)
        trials = self.engine.learn(as_pattern(activity, self.plan.visible, targets))
        self._untouched = False
        if conversion.scales:
            self._fitted = self._fitted or self._untrained_scales
        if not self.engine.is_finite:
            raise DivergenceError("weights stopped being finite. Lower the learning rate.")
        return {x.name: self._shown(trials.state(x.name), conversion) for x in self.plan.phases}

    def weights(self, sender: Hashable, receiver: Hashable) -> Any:
        """A copy of a projection's effective weights, senders × receivers; 0 where unconnected.

        Between two single units, it is one number.
        """
        if self._are_units(sender, receiver):
            projection, block = self.plan.connection(sender, receiver)
            return self.engine.living_weights()[projection.key][block, 0, 0]
        projection = self.plan.projection(sender, receiver)
        return projection.wiring.to_matrix(self.engine.living_weights()[projection.key])

    def set_weights(self, sender: Hashable, receiver: Hashable, matrix: ArrayLike) -> None:
        """Replace a projection's effective weights, or one edge's. Tied feedback follows.

        A lesioned connection stays silent. Given 0, as `weights` shows it, it keeps the weight that
        `restore` brings back; given another value, it takes that.
        """
        if self._are_units(sender, receiver):
            projection, block = self.plan.connection(sender, receiver)
        else:
            projection, block = self.plan.projection(sender, receiver), None
        low, high = projection.synapse.limits or (-np.inf, np.inf)
        if isinstance(frame := cast(Any, matrix), np.ma.MaskedArray):
            matrix = np.where(frame.mask, np.nan, frame.data)
        elif is_pandas(frame) and frame.ndim == 2:
            from bionet.data.frames import in_unit_order

            frame = in_unit_order(frame, projection.receiver, "the weights")
            matrix = in_unit_order(frame.T, projection.sender, "the weights").T
        values, wiring = np.asarray(matrix, float), projection.wiring
        try:
            if not (np.isfinite(values) & (values >= low) & (values <= high)).all():
                raise MisfitError(f"the weights must be finite and within [{low:g}, {high:g}]")
            if block is None:
                blocks = wiring.to_blocks(values)
                if projection.symmetric and (values != values.T).any():
                    raise MisfitError("tied weights within a layer must be symmetric")
            elif values.size != 1:
                raise MisfitError("an edge between two units has one weight")
            else:
                blocks = self.engine.weights()[projection.key]
                blocks[[block, wiring.opposites[block] if projection.symmetric else block]] = values
        except MisfitError as misfit:
            raise TopologyError(f"projection {sender} -> {receiver}: {misfit}") from None
        if (alive := self.preparation.conditions.alive.get(projection.key)) is not None:
            kept = self.engine.weights()[projection.key]
            blocks = np.where((alive == 0) & (blocks == 0), kept, blocks)
        weights = {projection.key: blocks}
        if projection.tied and projection.partner is not None:
            weights[self.plan.projections[projection.partner].key] = blocks.swapaxes(1, 2)
        self.engine.set_weights(weights)
        self._untouched = False

    def bias(self, layer: Hashable, direction: str = "forward") -> Any:
        """A copy of a layer's biases, row by row. Two-way protocols also have `feedback` ones."""
        bias, units = self._bias(layer, direction)
        return self.engine.weights()[bias.key][units]

    def set_bias(self, layer: Hashable, values: ArrayLike, direction: str = "forward") -> None:
        bias, units = self._bias(layer, direction)
        if is_pandas(values) or has_mask(values):
            values = as_numbers(values, bias.layer, "the biases")
        given = np.ravel(values).astype(float)
        biases = self.engine.weights()[bias.key]
        if given.size not in (1, size := biases[units].size) or not np.isfinite(given).all():
            raise TopologyError(f"layer {layer} needs 1 or {size} finite biases")
        biases[units] = given.squeeze()
        self.engine.set_weights({bias.key: biases})
        self._untouched = False

    def energy(self, state: Mapping[Any, ArrayLike], *, as_activity: bool = False) -> Any:
        """Hopfield's −½ aᵀWa − bᵀa under the present weights: of a State, or along its trace.

        A State knows its units. Other values are in the data's units, unless `as_activity` is set.
        """
        return self._energy(state, as_activity, free=False)

    def free_energy(self, state: Mapping[Any, ArrayLike], *, as_activity: bool = False) -> Any:
        """The same plus Σ ∫ f⁻¹. With symmetric weights, no update of one unit raises it."""
        return self._energy(state, as_activity, free=True)

    def to_unit_graph(self) -> nx.DiGraph:
        """A node for each unit, and an edge for each direction of each connection.

        The units of a layer are named `(layer, number)`. Edges have the present `weight`, and the
        `gain` that multiplies it.
        """
        return unit_graph(self.plan, self.preparation.graph, self.engine.living_weights())

    def to_brian2(self) -> Any:
        """The first phase as a `brian2.Network` with the present weights, which do not learn.

        `network["hidden"]` is a NeuronGroup whose activity is `act`, and `network["a_to_b"]` has
        the weights `w`. Set an input with `network["input"].act = values`, which are plain activity
        whatever `data.scale` is.
        """
        from bionet.engines.export import brian2_network

        preparation = self.preparation
        for name, own in preparation.conditions.layers.items():
            if not own.is_untouched:
                raise BionetError(f"to_brian2 cannot export what events did to the units of {name}")
        if any(entry.event.in_phase for entry in preparation.agenda.entries):
            raise BionetError("to_brian2 cannot export events within a phase")
        return brian2_network(self.plan, self.engine.living_weights())

    def _are_units(self, *names: Hashable) -> bool:
        groups = [layer.name for layer in self.plan.layers]
        found = [str(name) in self.plan.units for name in names]
        return all(found) or (any(found) and not all(str(name) in groups for name in names))

    def _bias(self, name: Hashable, direction: str) -> tuple[Bias, int | slice]:
        if found := self.plan.units.get(str(name)):
            return self.plan.bias(found[0].name, direction), found[1]
        return self.plan.bias(name, direction), slice(None)

    def _energy(self, state: Any, as_activity: bool, free: bool) -> Any:
        plan = self.plan
        if not isinstance(state, Mapping):
            raise DataError("energy needs a State, or its trace from settle(..., trace=True)")
        given = state if isinstance(state, State | ByNode) else by_group(plan, state, None)
        as_activity = not state.is_scaled if isinstance(state, State) else as_activity
        activity, lead, scales = {}, (), self.conversion(as_activity).scales
        for layer in plan.layers:
            if layer.name not in given:
                raise DataError(f"energy needs the activity of every layer, also {layer.name}")
            values = np.asarray(given[layer.name], float)
            if values.size % layer.size:
                raise wrong_size("the state", layer, values.shape)
            # A group that has its only node's name is read as that node, with no axis of units.
            lead = values.shape[: values.ndim - len(layer.shape) * (layer.name not in plan.units)]
            activity[layer] = values.reshape(-1, layer.size)
            if scale := scales.get(layer.name):
                activity[layer] = scale.to_activity(activity[layer])
        return energy(plan, self.engine.living_weights(), activity, free).reshape(lead)[()]

    def _shown(self, state: State, conversion: Conversion) -> State:
        for name, values in state.items():
            if not np.isfinite(values).all():
                raise DivergenceError(
                    f"the activity of {name} stopped being finite. Use smaller weights, or units "
                    "with a bounded range."
                )
        return named_state(self.plan, conversion.state(state))

    def _check_learnable(self) -> None:
        if not self._learnable:
            check_learnable(self.plan)
            self._learnable = True
