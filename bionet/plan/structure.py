"""What a Plan holds."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bionet.errors import TopologyError, choose_edge, suggest, title_of
from bionet.model import formula
from bionet.model.base.layers import Inhibition, UnitModel
from bionet.model.base.learning import LINEAR, Rule, Synapse
from bionet.model.interventions import carried_as
from bionet.model.optimisers import MOMENTUM, OPTIMISERS, Optimiser
from bionet.model.protocols import Protocol
from bionet.topology.connectivity import Sheet, Wiring
from bionet.topology.origin import Key, Origin
from bionet.topology.schema import Experiment, Init


class InterventionLevel(IntEnum):
    """What an experimenter can interfere with. Each costs speed, so a plan has what it needs."""

    NONE = 0
    UNITS = 1
    CONNECTIONS = 2


@dataclass(frozen=True, eq=False)
class Layer(Sheet):
    index: int
    role: str
    unit: UnitModel
    parameters: Mapping[str, Any]
    inhibition: Inhibition | None
    inhibition_parameters: Mapping[str, float]
    k: int | None
    """How many units of a pool win, under k-winners inhibition."""
    fraction: float | None
    """The share of a pool that gave k, if one did. A lesioned pool then has fewer winners."""
    dropout: float
    score: str | None
    period: float | None = None
    """Milliseconds between its updates, if it is not updated in every step."""
    noise: float = 0.0
    nodes: tuple[Hashable, ...] = ()
    """In a graph of single units, the node that each unit is."""
    plain_unit: UnitModel | None = None
    """`unit` as it was declared, before holds, noise and the like were added."""
    is_always_updated: bool = False
    """When it is clamped, its statements still run, with each unit held at its pattern."""
    works_when_clamped: bool = False
    """What they then work out matters: it outlasts the phase, is carried, or is read by a rule."""
    place: int = 0
    """Its position among the graph's nodes."""
    teacher: str | None = None
    """When it is clamped, it shows what this layer held at the end of the phase before."""
    changes_role: bool = False
    """Some kind of trial gives it another role. It is then always updated."""

    @property
    def declared_unit(self) -> UnitModel:
        return self.plain_unit or self.unit

    @property
    def key(self) -> str:
        return f"l{self.index}"

    @property
    def is_source(self) -> bool:
        """Its activity is given to it, as a pattern or from the trial before."""
        return self.role in ("input", "context")

    @property
    def range(self) -> tuple[float, float]:
        return self.unit.range

    @property
    def written_parameters(self) -> dict[str, Any]:
        """`parameters`, under the names that the graph gives them."""
        written = {ours: name for name, ours in self.unit.written_as.items()}
        return {written.get(name, name): value for name, value in self.parameters.items()}

    @property
    def expected(self) -> float:
        """The share of units that are expected to be active. An input's comes from its pattern."""
        return self.k / self.pool_size if self.k else 0.15

    def winners(self, alive: NDArray[Any]) -> NDArray[Any]:
        """k in each pool, when these units are alive."""
        if self.fraction is None:
            return np.full(self.pool_count, self.k)
        return np.asarray(np.maximum(1, np.rint(self.fraction * alive[self.pool_units].sum(1))))


@dataclass(frozen=True, eq=False)
class Learning:
    """How a projection or a bias learns. `minus` and `plus` are positions in `Plan.phases`."""

    rule: Rule
    minus: int
    plus: int
    rate: float
    hebb: float = 0.0
    parameters: Mapping[str, float] = field(default_factory=dict)
    boost: float = 1.0
    """The factor within `rate` that makes up for a weak error signal."""
    rule_name: str = "its own"


@dataclass(frozen=True)
class Gains:
    """A projection's gains in one phase."""

    gain: float
    absolute: float
    in_tests: float
    """What takes the place of `gain` when nothing learns."""

    def __str__(self) -> str:
        tested = f" ({self.in_tests:g} in tests)" * (self.in_tests != self.gain)
        return f"{self.gain:g}{tested}" + f" × {self.absolute:g}" * (self.absolute != 1)


@dataclass(frozen=True, eq=False)
class Projection:
    """One direction of an edge."""

    index: int
    sender: Layer
    receiver: Layer
    direction: str
    edge: Key
    """Where the graph declares it."""
    wiring: Wiring
    gain: float
    init: Init
    learning: Learning | None
    partner: int | None
    """The other direction of the same edge."""
    tied: bool
    """It and its partner are one matrix, which takes the updates of both."""
    mirrors: bool
    """It starts as its partner's transpose."""
    symmetric: bool = False
    """It lies within one layer and is tied to itself."""
    delay: int = 0
    """In steps."""
    carries: str | None = None
    """The sender's variable that it sends, if not its usual output."""
    into: str = "net"
    """The receiver's input that it adds to."""
    synapse: Synapse = LINEAR
    absolute_gain: float = 1.0
    """A factor on its share of the gains, where the receivers share them out."""
    phase_gains: Mapping[str, Gains] = field(default_factory=dict)
    """For the phases in which they are not its usual ones."""
    starts_as: int | None = None
    """Its weights start as those of this projection, wherever that has the opposite connection."""

    @property
    def key(self) -> str:
        return f"p{self.index}"

    @property
    def ends(self) -> tuple[str, ...]:
        """Its edge, as `Topology.edges` knows it."""
        return cast(tuple[str, ...], self.edge[1:])

    @property
    def name(self) -> str | None:
        """Its edge's, which tells it from others between the same layers."""
        return str(self.edge[3]) if self.edge[3:] else None

    @property
    def place(self) -> tuple[str, ...]:
        """The names of its sender and its receiver, and then its own if it has one."""
        return self.sender.name, self.receiver.name, *filter(None, [self.name])

    @property
    def title(self) -> str:
        return title_of(self.place)

    def beside(self, projections: Iterable["Projection"]) -> list["Projection"]:
        """Those of a network's projections that join the same layers, and itself."""
        return [q for q in projections if (q.sender, q.receiver) == (self.sender, self.receiver)]

    def opposite(self, projections: Sequence["Projection"]) -> "Projection | None":
        """The one that runs the other way: that of its name, or the only one if it is alone too."""
        back = [q for q in projections if (q.receiver, q.sender) == (self.sender, self.receiver)]
        if len(back) == 1 == len(self.beside(projections)):
            return back[0]
        return next((q for q in back if q.name == self.name), None)

    @property
    def is_plain(self) -> bool:
        """It carries its sender's activity into its receiver's net input."""
        return self.carries is None and self.into == "net"

    @property
    def signal_keys(self) -> dict[str, str]:
        """Its `carries` and `into` as a graph gives them, where they are not the usual ones."""
        sent, taken = (x.declared_unit.readable.items() for x in (self.sender, self.receiver))
        keys = [("carries", name) for name, ours in sent if carried_as(ours) == self.carries]
        return dict(keys + [("into", name) for name, ours in taken if ours == self.into != "net"])

    def to_effective(self, learned: NDArray[Any]) -> NDArray[Any]:
        """From the blocks of weights that learn to those that signals use and users see."""
        values = formula.evaluate(self.synapse.effective, {"w": learned})
        scale = self.wiring.scale
        return cast(NDArray[Any], values if scale is None else values * scale.astype(learned.dtype))

    def to_learned(self, effective: NDArray[Any]) -> NDArray[Any]:
        if self.wiring.scale is not None:
            limits = self.synapse.limits or (-np.inf, np.inf)
            effective = np.clip(effective / self.wiring.scale, *limits)
        return cast(NDArray[Any], formula.evaluate(self.synapse.inverse, {"effective": effective}))

    def out_of_range(self, effective: NDArray[Any]) -> str | None:
        """Where these blocks of weights must lie, if they do not."""
        (low, high), scale = self.synapse.limits or (-np.inf, np.inf), self.wiring.scale
        # A weight at its scale may have been rounded upward, to the four digits of a file.
        factor = 1 if scale is None else scale * 1.001
        is_within = (
            np.isfinite(effective) & (effective >= low * factor) & (effective <= high * factor)
        )
        if is_within[self.wiring.connected].all():
            return None
        return f"within [{low:g}, {high:g}]{' times their scale' * (scale is not None)}"

    def gains(self, phase: str) -> Gains:
        return self.phase_gains.get(phase) or self.usual_gains

    @property
    def usual_gains(self) -> Gains:
        return Gains(self.gain, self.absolute_gain, self.gain)

    @property
    def has_gain(self) -> bool:
        """Its gain is other than 0 in some phase."""
        return any(x.gain or x.in_tests for x in (self.usual_gains, *self.phase_gains.values()))

    @property
    def gains_text(self) -> str:
        """Its gain times its absolute gain, and then those of the phases in which they differ."""
        usual = self.usual_gains
        others = (f"{name}: {x}" for name, x in self.phase_gains.items() if x != usual)
        return "; ".join([str(usual), *others])


@dataclass(frozen=True, eq=False)
class Bias:
    index: int
    layer: Layer
    direction: str
    init: Init
    learning: Learning | None

    @property
    def key(self) -> str:
        return f"b{self.index}"


@dataclass(frozen=True, eq=False)
class Phase:
    """A phase that settles or, if it has `formulas`, one pass over its free layers."""

    index: int
    name: str
    clamped: tuple[Layer, ...]
    free: tuple[Layer, ...]
    """In the order in which a sweep visits them."""
    live: tuple[Projection, ...]
    biases: tuple[Bias, ...]
    formulas: Mapping[Layer, str] | None = None
    hears: int | None = None
    start: int | None = None
    """The phase that it starts from, if not from rest."""
    method: str = "euler"
    order: str = "layered"
    dt: float = 1.0
    tolerance: float = np.inf
    watched: tuple[Layer, ...] = ()
    min_steps: int = 1
    max_steps: int = 1
    fixed: bool = False
    """It always takes `max_steps`. The tolerance only says whether it had settled by then."""
    exact: bool = False
    """It has no loop, and one sweep gives the fixed point."""
    carries: bool = False
    """It starts where it ended in the trial before."""
    nudge: float = 0.0
    held: tuple[Layer, ...] = ()
    """Layers that are clamped but always updated. They are among the `free`, with a hold of 1."""

    @property
    def given(self) -> tuple[Layer, ...]:
        """The layers that show their patterns."""
        return (*self.clamped, *self.held)

    def drives(self, projection: Projection) -> bool:
        """The projection bears on its receiver's activity in this phase."""
        return projection in self.live and projection.receiver not in self.held

    def gain_of(self, projection: Projection, in_tests: bool = False) -> float:
        """Under net-input scaling, a gain counts only as its share of those into the same input."""

        def gain(p: Projection) -> float:
            return p.gains(self.name).in_tests if in_tests else p.gains(self.name).gain

        if not projection.receiver.unit.shares_gains:
            return gain(projection)
        ends = projection.receiver, projection.into
        total = sum(abs(gain(p)) for p in self.live if (p.receiver, p.into) == ends)
        return projection.gains(self.name).absolute * gain(projection) / total if total else 0.0

    @property
    def longest_delay(self) -> int:
        return max((projection.delay for projection in self.live), default=0)


@dataclass(frozen=True, eq=False)
class Context:
    """A layer that holds what another held in the trial before (Elman 1990)."""

    layer: Layer
    source: Layer
    phase: int


@dataclass(frozen=True, eq=False)
class Readout:
    """The layers that are scored against their patterns, and the phase in which they answer."""

    name: str
    phase: Phase
    layers: tuple[Layer, ...]


@dataclass(frozen=True, eq=False)
class TrialKind:
    """An entry of `training.trials`, together with the entry that applies to all trials."""

    name: str
    roles: Mapping[Layer, str]
    phases: tuple[Phase, ...]
    """The plan's, with the layers that are `held` under these roles."""
    rate: float = 1.0
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    chance: float = 0.0
    is_usual: bool = False
    """A trial is of this kind if it is of no other."""
    shows_target: bool = False
    """It clamps a scored layer before that has answered, so no test may be of this kind."""

    def role(self, layer: Layer) -> str:
        return self.roles.get(layer, layer.role)


@dataclass(frozen=True, eq=False)
class Plan:
    layers: tuple[Layer, ...]
    """From the inputs upward."""
    projections: tuple[Projection, ...]
    biases: tuple[Bias, ...]
    phases: tuple[Phase, ...]
    readouts: tuple[Readout, ...]
    protocol: Protocol
    parameters: Mapping[str, float]
    """The protocol's."""
    settings: Experiment
    seed: int
    replicate: int
    origin: Origin
    contexts: tuple[Context, ...] = ()
    intervention_level: InterventionLevel = InterventionLevel.NONE
    learns: bool = True
    """False for a plan that only settles, under clamps of the caller's choosing."""
    kinds: tuple[TrialKind, ...] = ()
    """None, or one with the graph's own roles followed by those of `training.trials`."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.settings.precision)

    @property
    def optimiser(self) -> tuple[Optimiser, dict[str, float]]:
        """With the values of its parameters."""
        learning = self.settings.learning
        if learning.momentum:
            return MOMENTUM, {"momentum": learning.momentum}
        chosen = OPTIMISERS[learning.optimiser.kind]
        return chosen, {**chosen.parameters, **learning.optimiser.parameters}

    def rate_of(self, learning: Learning) -> float:
        """The rate that has an effect. Adam divides out any factor for a weak error signal."""
        return learning.rate / learning.boost if self.optimiser[0].normalises else learning.rate

    @property
    def protocol_name(self) -> str:
        protocol = self.settings.learning.protocol
        return protocol if isinstance(protocol, str) else "written in the graph file"

    @property
    def visible(self) -> tuple[Layer, ...]:
        """The layers that patterns are presented to."""
        clamped = [x for x in self.phases[0].given if not x.is_source]
        return tuple(x for x in self.layers if x.role in ("input", "output") or x in clamped)

    @property
    def scored(self) -> list[tuple[Readout, Layer | None]]:
        """Each readout as a whole and then, if it has several layers, each of them."""
        return [
            (readout, layer)
            for readout in self.readouts
            for layer in (None, *(readout.layers if len(readout.layers) > 1 else ()))
        ]

    def is_scored(self, layer: Layer) -> bool:
        return any(layer in readout.layers for readout in self.readouts)

    @property
    def weight_count(self) -> int:
        """Tied and shared weights count once."""
        return sum(
            p.wiring.count // (p.wiring.shape[0] if p.wiring.shared else 1 + p.symmetric)
            for p in self.projections
            if not (p.tied and p.mirrors)
        )

    @property
    def is_bounded(self) -> bool:
        """No activity can overflow while the weights do not."""
        settles = not any(phase.formulas for phase in self.phases[: self.scored_phases])
        return settles and all(np.isfinite(layer.unit.range).all() for layer in self.layers)

    @property
    def scored_phases(self) -> int:
        """How many phases a test must run."""
        return max((readout.phase.index + 1 for readout in self.readouts), default=0)

    @property
    def is_sequential(self) -> bool:
        """A trial depends on those before it."""
        return (
            bool(self.contexts)
            or any(phase.carries for phase in self.phases)
            or any(layer.unit.has_memory for layer in self.layers)
            or any(layer.inhibition and layer.inhibition.has_memory for layer in self.layers)
        )

    @property
    def changes_gains(self) -> bool:
        """Some gain differs from phase to phase."""
        return any(x != p.usual_gains for p in self.projections for x in p.phase_gains.values())

    @property
    def keeps_time(self) -> bool:
        """Something happens in a step besides the units' equations."""
        return (
            self.intervention_level > InterventionLevel.NONE
            or any(layer.noise or layer.unit.is_clocked for layer in self.layers)
            or any(projection.delay for projection in self.projections)
        )

    @cached_property
    def units(self) -> dict[str, tuple[Layer, int]]:
        """In a graph of single units, each node's group and its place there."""
        return {str(node): (x, unit) for x in self.layers for unit, node in enumerate(x.nodes)}

    def connection(self, sender: Hashable, receiver: Hashable) -> tuple[Projection, int]:
        """The projection that joins two single units, and the block that does."""
        for name in (sender, receiver):
            if str(name) not in self.units:
                raise TopologyError(f"there is no node {name!r}. {suggest(name, self.units)}")
        (source, i), (target, j) = self.units[str(sender)], self.units[str(receiver)]
        for p in self.projections:
            if (p.sender, p.receiver) == (source, target):
                for block in np.flatnonzero((p.wiring.senders == i) & (p.wiring.receivers == j)):
                    return p, int(block)
        raise TopologyError(f"there is no edge {sender} -> {receiver}")

    def layer(self, name: Hashable) -> Layer:
        layers = {layer.name: layer for layer in self.layers}
        if str(name) not in layers:
            kind, known = "node or group" if self.units else "layer", [*layers, *self.units]
            raise TopologyError(f"there is no {kind} {name!r}. {suggest(name, known)}")
        return layers[str(name)]

    def phase(self, name: str) -> Phase:
        phases = {phase.name: phase for phase in self.phases}
        if name not in phases:
            raise TopologyError(f"there is no phase {name!r}. {suggest(name, phases)}")
        return phases[name]

    def projection(
        self, sender: Hashable, receiver: Hashable, name: str | None = None
    ) -> Projection:
        ends = self.layer(sender).name, self.layer(receiver).name
        if found := [p for p in self.projections if (p.sender.name, p.receiver.name) == ends]:
            return found[choose_edge(name, [p.name for p in found], ends, TopologyError)]
        senders = dict.fromkeys(
            p.sender.name for p in self.projections if p.receiver.name == ends[1]
        )
        raise TopologyError(
            f"there is no projection {sender} -> {receiver}. "
            f"{receiver} has input from {', '.join(senders) or 'nothing'}."
        )

    def bias(self, name: Hashable, direction: str = "forward") -> Bias:
        layer = self.layer(name)
        for bias in self.biases:
            if bias.layer is layer and bias.direction == direction:
                return bias
        raise TopologyError(f"layer {name} has no {direction} bias")
