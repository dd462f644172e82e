"""Turn edges into projections, one for each direction, and give layers their biases."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from bionet import streams
from bionet.errors import suggest
from bionet.model.protocols import Protocol
from bionet.plan.choices import Choices
from bionet.plan.parameters import parameters_of
from bionet.plan.signals import direction_of, feedback_of, signal_of
from bionet.plan.structure import Bias, Gains, Layer, Projection
from bionet.topology.connectivity import MisfitError, Wiring
from bionet.topology.edges import Ends, opposite
from bionet.topology.origin import Key, Origin
from bionet.topology.schema import Edge, Init
from bionet.topology.validation import Topology
from bionet.topology.wiring import wire


def build_projections(
    topology: Topology, layers: Mapping[str, Layer], protocol: Protocol, seed: int, replicate: int
) -> list[Projection]:
    """The projections, not yet learning."""
    projections: list[Projection] = []
    for ends in _in_order(topology, layers):
        sender, receiver = layers[ends[0]], layers[ends[1]]
        edge, here = topology.edges[ends], ("edges", *ends)
        direction = direction_of(topology, ends)
        feedback = feedback_of(topology, ends)
        if direction == "forward" and receiver.role == "input":
            problem = f"{receiver.name} is an input. Give this edge direction: feedback."
            raise topology.origin.error(here, problem)
        if receiver.role == "context" or (sender.role == "context" and feedback != "none"):
            problem = "a context layer has no input. It holds a copy of the layer that it `copies`."
            raise topology.origin.error(here, problem)
        symmetric = feedback == "tied" and sender is receiver
        feedback = "none" if symmetric else feedback
        try:
            random = streams.generator(seed, "wiring", *map(str, ends), replicate=replicate)
            wiring = wire(edge.connect, sender, receiver, random)
            wiring = _without_zeros(topology, ends, wiring)
            _ = symmetric and wiring.opposites
        except MisfitError as misfit:
            raise topology.origin.error((*here, "connect"), str(misfit)) from None
        index, back_gain = len(projections), edge.feedback_gain
        lacks_transpose = feedback == "none" and opposite(ends) not in topology.edges
        if protocol.transposes and lacks_transpose and not sender.is_source:
            feedback, back_gain = "tied", edge.gain
        is_usual = edge.feedback_init is None and feedback == "free"
        is_usual &= all(x.unit.synapse.starts_symmetric for x in (sender, receiver))
        mirrors = feedback == "tied" or edge.feedback_init == "mirror" or is_usual
        if feedback == "tied" and sender.unit.synapse != receiver.unit.synapse:
            problem = "these layers' units keep their weights differently. Use feedback: free."
            raise topology.origin.error((*here, "feedback"), problem)
        carries, into = signal_of(topology, ends, "", sender, receiver)
        projections.append(
            Projection(
                index=index,
                sender=sender,
                receiver=receiver,
                direction=direction,
                edge=here,
                wiring=wiring,
                **_strength(topology, ends, "", edge.gain, receiver, protocol),
                init=_init(edge, _weight(edge), wiring, receiver, here, topology.origin),
                learning=None,
                partner=None if feedback == "none" else index + 1,
                tied=feedback == "tied",
                mirrors=False,
                symmetric=symmetric,
                carries=carries,
                into=into,
            )
        )
        given = projections[-1].init.value
        if (
            symmetric
            and np.ndim(given)
            and (given.ravel() != given.ravel()[wiring.opposites]).any()
        ):
            raise topology.origin.error(here, "tied weights within a layer must be symmetric")
        if feedback != "none" and mirrors and not _is_within_limits(projections[-1].init, sender):
            problem = (
                f"{_limits(sender)}, and those that they would mirror may not. Give low and high."
            )
            raise topology.origin.error((*here, "feedback_init"), problem)
        if feedback != "none":
            back = wiring.reversed()
            carries, into = signal_of(topology, ends, "feedback_", receiver, sender)
            projections.append(
                replace(
                    projections[-1],
                    index=index + 1,
                    sender=receiver,
                    receiver=sender,
                    direction="feedback" if direction == "forward" else direction,
                    wiring=back,
                    **_strength(topology, ends, "feedback_", back_gain, sender, protocol),
                    init=_init(edge, None, back, sender, here, topology.origin, transposed=True),
                    partner=index,
                    mirrors=mirrors,
                    carries=carries,
                    into=into,
                )
            )
    return [replace(p, starts_as=_opposite(p, projections, topology)) for p in projections]


def _in_order(topology: Topology, layers: Mapping[str, Layer]) -> list[Ends]:
    """By receiver and sender. Only edges between the same two layers keep the graph's order.

    An edge that runs beside another's feedback follows that.
    """
    returns = {opposite(e)[:2] for e in topology.edges if feedback_of(topology, e) != "none"}

    def rank(ends: Ends) -> tuple[int, ...]:
        sender, receiver = layers[ends[0]].index, layers[ends[1]].index
        follows = ends[:2] in returns and sender > receiver
        return (sender, receiver, 1) if follows else (receiver, sender, 0)

    return sorted(topology.edges, key=rank)


def _strength(
    topology: Topology, ends: Ends, prefix: str, gain: float, receiver: Layer, protocol: Protocol
) -> dict[str, Any]:
    """The fields of one direction of an edge that say how strongly it acts."""
    edge, here, origin = topology.edges[ends], ("edges", *ends), topology.origin
    absolute, phase_gains = getattr(edge, f"{prefix}absolute_gain"), {}
    for name, given in edge.phases.items():
        if name not in protocol.phases:
            problem = f"there is no such phase. {suggest(name, protocol.phases)}"
            raise origin.error((*here, "phases", name), problem)
        own = given.model_dump(exclude_none=True)
        is_idle = feedback_of(topology, ends) == "none" and any("feedback" in key for key in own)
        if is_idle and "phases" in edge.model_fields_set:
            raise origin.error((*here, "phases", name), "this edge has no feedback")
        usual = own.get(f"{prefix}gain", gain)
        others = own.get(f"{prefix}absolute_gain", absolute), own.get(f"{prefix}test_gain", usual)
        phase_gains[name] = Gains(usual, *others)
    absolutes = {absolute, *(each.absolute for each in phase_gains.values())}
    if absolutes != {1} and not receiver.unit.shares_gains:
        problem = f"into {receiver.name}'s units, a gain is absolute already. Use {prefix}gain."
        raise origin.error((*here, f"{prefix}absolute_gain"), problem)
    synapse = receiver.unit.synapse
    if "synapse" in edge.model_fields_set and not (prefix or synapse.parameters):
        problem = f"weights into {receiver.name}'s units have no contrast to set"
        raise origin.error((*here, "synapse"), problem)
    shape = parameters_of(synapse, synapse.parameters and edge.synapse, (*here, "synapse"), origin)
    return {
        "gain": gain,
        "absolute_gain": absolute,
        "phase_gains": phase_gains,
        "synapse": synapse.shaped(**shape),
    }


def _opposite(p: Projection, projections: Sequence[Projection], topology: Topology) -> int | None:
    """For an edge of its own, the one that runs the other way and gives it its first weights.

    That is the edge whose sender comes first in the graph. An edge within a layer is its own.
    """

    def takes_part(each: Projection) -> bool:
        is_drawn = each.init.value is None and each.partner is None and not each.symmetric
        return is_drawn and each.synapse.starts_symmetric and not each.wiring.shared

    if not takes_part(p) or p.sender.place < p.receiver.place:
        return None
    if q := p.opposite(projections):
        edges = (topology.edges[each.ends] for each in (p, q))
        if takes_part(q) and all(edge.feedback_init != "independent" for edge in edges):
            return q.index
    return None


def _without_zeros(topology: Topology, ends: Ends, wiring: Wiring) -> Wiring:
    """Where an edge does not say how it connects, the zeros of its `weight` are no connections."""
    edge = topology.edges[ends]
    weight, given = _weight(edge), edge.model_fields_set
    is_told = "connect" in given | topology.experiment.edge_defaults.model_fields_set
    if is_told or edge.connect.kind != "full" or weight is None:
        return wiring
    try:
        count = np.count_nonzero(wiring.to_blocks(weight))
    except MisfitError:
        return wiring  # one number, or a matrix that _init will refuse
    if count == 0:
        raise MisfitError(
            "every weight is 0, which means no connection. For connections that start at 0, "
            "give connect: full."
        )
    if count == wiring.count:
        return wiring
    senders, receivers = np.nonzero(weight)
    return Wiring(senders[:, None], receivers[:, None], wiring.matrix_shape)


def _weight(edge: Edge) -> np.ndarray | None:
    """The edge's `weight`, unless its own `init` replaces an inherited one."""
    return None if edge.model_fields_set & {"init", "weight"} == {"init"} else edge.weight


def _is_within_limits(init: Init, receiver: Layer) -> bool:
    if (limits := receiver.unit.synapse.limits) is None:
        return True
    if init.mean is not None:  # what is drawn beyond the limits is moved to them
        return limits[0] <= init.mean <= limits[1]
    given = np.asarray([init.low, init.high] if init.value is None else init.value)
    return init.sigma is None and bool(limits[0] <= given.min() and given.max() <= limits[1])


def _limits(receiver: Layer) -> str:
    low, high = receiver.unit.synapse.limits or (-math.inf, math.inf)
    return f"weights into {receiver.name} lie within [{low:g}, {high:g}]"


def _init(
    edge: Edge,
    weight: np.ndarray | None,
    wiring: Wiring,
    receiver: Layer,
    here: Key,
    origin: Origin,
    transposed: bool = False,
) -> Init:
    """How the weights start, with a given matrix turned into blocks."""
    synapse, init, key = receiver.unit.synapse, edge.init, "init"
    if {"init", "weight"} <= edge.model_fields_set and edge.feedback in ("none", "tied"):
        raise origin.error(here, "give either init or weight")
    if weight is not None:
        init, key = Init.model_construct(value=weight), "weight"
    if init is None:
        if synapse.start:
            return Init(low=synapse.start[0], high=synapse.start[1])
        return Init(sigma=1 / math.sqrt(wiring.fan_in.mean() + 1))
    if not _is_within_limits(init, receiver):
        raise origin.error((*here, key), f"{_limits(receiver)}. Give low and high.")
    if edge.connect.pairs is not None and np.shape(init.value) == (len(edge.connect.pairs),):
        return Init.model_construct(value=init.value.reshape(wiring.shape))
    if init.value is not None and init.value.ndim:
        try:
            matrix = init.value.T if transposed else init.value
            return Init.model_construct(value=wiring.to_blocks(matrix))
        except MisfitError as misfit:
            raise origin.error((*here, key), str(misfit)) from None
    return init


def error_strengths(
    layers: Iterable[Layer], projections: Iterable[Projection]
) -> dict[Layer, float]:
    """For each layer that an output can reach, the product of the gains on the strongest path."""
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(layers)
    graph.add_weighted_edges_from(
        (p.sender, p.receiver, -math.log(min(abs(p.gain), 1)))
        for p in projections
        if p.gain and p.receiver.role != "input"
    )
    outputs = [layer for layer in graph if layer.role == "output"]
    losses = nx.multi_source_dijkstra_path_length(graph, outputs) if outputs else {}
    return {layer: math.exp(-loss) for layer, loss in losses.items()}


def build_biases(
    choices: Choices, layers: Iterable[Layer], projections: Sequence[Projection], protocol: Protocol
) -> tuple[Bias, ...]:
    biases: list[Bias] = []
    for layer in layers:
        settings = choices.topology.nodes[layer.name].bias
        init = settings.init or Init(value=0)
        if init.value is not None and init.value.size not in (1, layer.size):
            problem = f"it has {init.value.size} values, but the layer has {layer.size} units"
            raise choices.topology.origin.error(("nodes", layer.name, "bias", "init"), problem)
        owners = choices.topology.nodes[layer.name], choices.topology.experiment.node_defaults
        is_asked = any("bias" in each.model_fields_set for each in owners)
        if settings.kind == "none" or not (layer.unit.has_bias or is_asked):
            continue
        for direction, accompanied in _bias_directions(layer, projections, protocol):
            taught = [p.learning for p in accompanied if p.learning and p.learning.rule.bias != "0"]
            learning = None
            if taught and settings.learn:
                fastest = max(taught, key=lambda each: each.rate)
                learning = replace(taught[0], rate=fastest.rate, boost=fastest.boost, hebb=0.0)
            biases.append(Bias(len(biases), layer, direction, init, learning))
    return tuple(biases)


def _bias_directions(
    layer: Layer, projections: Sequence[Projection], protocol: Protocol
) -> Iterator[tuple[str, list[Projection]]]:
    """Each bias that a layer has, with the projections that it accompanies."""
    upward = [p for p in projections if p.receiver is layer and p.direction != "feedback"]
    downward = [p for p in projections if p.receiver is layer and p.direction == "feedback"]
    if not layer.is_source or layer.changes_role:
        yield "forward", upward if upward or protocol.two_way else downward
    if downward and protocol.two_way:
        yield "feedback", downward
