"""Turn edges into projections, one for each direction, and give layers their biases."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import networkx as nx
import numpy as np

from bionet import streams
from bionet.model.protocols import Protocol
from bionet.plan.choices import Choices
from bionet.plan.signals import direction_of, feedback_of, signal_of
from bionet.plan.structure import Bias, Layer, Projection
from bionet.topology.connectivity import MisfitError, Wiring, wire
from bionet.topology.origin import Key, Origin
from bionet.topology.schema import Edge, Init
from bionet.topology.validation import Topology


def build_projections(
    topology: Topology, layers: Mapping[str, Layer], protocol: Protocol, seed: int, replicate: int
) -> list[Projection]:
    """The projections, not yet learning, in an order that does not depend on the edges' order."""
    projections: list[Projection] = []
    for ends in sorted(topology.edges, key=lambda e: (layers[e[1]].index, layers[e[0]].index)):
        sender, receiver = layers[ends[0]], layers[ends[1]]
        edge, here = topology.edges[ends], ("edges", *ends)
        direction = direction_of(topology, *ends)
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
            random = streams.generator(seed, "wiring", *ends, replicate=replicate)
            wiring = wire(edge.connect, sender, receiver, random)
            wiring = _without_zeros(topology, ends, wiring)
            _ = symmetric and wiring.opposites
        except MisfitError as misfit:
            raise topology.origin.error((*here, "connect"), str(misfit)) from None
        index, back_gain = len(projections), edge.feedback_gain
        lacks_transpose = feedback == "none" and ends[::-1] not in topology.edges
        if protocol.transposes and lacks_transpose and not sender.is_source:
            feedback, back_gain = "tied", edge.gain
        mirrors = feedback == "tied" or edge.feedback_init == "mirror"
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
                gain=edge.gain,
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
                    gain=back_gain,
                    init=_init(edge, None, back, sender, here, topology.origin, transposed=True),
                    partner=index,
                    mirrors=mirrors,
                    carries=carries,
                    into=into,
                )
            )
    return projections


def _without_zeros(topology: Topology, ends: tuple[str, str], wiring: Wiring) -> Wiring:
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
    graph = nx.DiGraph()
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
        if settings.kind == "none":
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
    if not layer.is_source:
        yield "forward", upward if upward or protocol.two_way else downward
    if downward and protocol.two_way:
        yield "feedback", downward
