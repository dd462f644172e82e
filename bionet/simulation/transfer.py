"""Carry weights from one network into another that may differ, and say what did not fit.

Layers are matched by name and shape, or nodes by name in graphs of single units. A connection
takes its weight from the connection that joins the same two units in the other network. Where
several edges join one pair of layers, they are matched by name.
"""

from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bionet.data.checks import fits
from bionet.plan import Bias, Layer, Plan, Projection, Weights
from bionet.plan.variables import learned_variables
from bionet.plan.weights import misfit

Array = NDArray[Any]


class Transfer(NamedTuple):
    weights: Weights
    """The target's projections and biases that take any new values."""
    layers: set[str]
    """The target's layers that those belong to."""
    left_out: list[str]
    """A line for each part of either network that found no match."""


def transfer(source: Plan, given: Weights, target: Plan, present: Weights) -> Transfer:
    """Match the `given` weights of `source` with `target`, whose own are `present`."""
    matching = _Matching(source, given, target)
    # The second direction of a tied edge follows the first, so the first must come before it.
    for projection in sorted(target.projections, key=lambda p: p.mirrors):
        partner = None if projection.partner is None else target.projections[projection.partner]
        matching.fill(projection, partner if projection.tied else None, present[projection.key])
    for bias in target.biases:
        matching.fill_bias(bias, present[bias.key])
    matching.fill_learned(target)
    kept = _shortfalls(target, source, matching.filled, matching.reasons)
    unused = _shortfalls(source, target, matching.used, {})
    notes = [f"Not loaded: {text}" for text in kept] + [f"Not used: {text}" for text in unused]
    return Transfer(matching.weights, matching.layers, notes)


def redrawn(source: Plan, target: Plan) -> Projection | None:
    """A projection whose random connections differ between the two because their seeds do."""
    if (source.seed, source.replicate) == (target.seed, target.replicate):
        return None
    for p in (p for p in target.projections if p.wiring.random):
        for q in (q for q in source.projections if q.wiring.random and q.place[:2] == p.place[:2]):
            is_alike = (
                _correspond(p, target, q, source) and p.wiring.matrix_shape == q.wiring.matrix_shape
            )
            if is_alike and not _has_same_wiring(p, q):
                return p
    return None


def _correspond(p: Projection, ours: Plan, q: Projection, theirs: Plan) -> bool:
    """Between matching layers, edges match if they have one name, or each is the only one."""
    return p.name == q.name or len(p.beside(ours.projections) + q.beside(theirs.projections)) == 2


class _Matching:
    """Fills a target's projections and biases one by one, and counts the values that it moves."""

    def __init__(self, source: Plan, given: Weights, target: Plan) -> None:
        self._source, self._given, self._target = source, given, target
        self._units = cache(_matching_units)
        self.weights: Weights = {}
        self.layers: set[str] = set()
        self.filled: Counter[str] = Counter()
        """By the target's keys."""
        self.used: Counter[str] = Counter()
        """By the source's keys."""
        self.reasons: dict[str, str] = {}
        """Why some of the target's projections refused the weights that matched."""

    def fill(self, p: Projection, tied_to: Projection | None, present: Array) -> None:
        if tied_to and tied_to.key in self.filled:
            # The source's weights for this direction count as used if nothing is lost with them.
            blocks, counts = self._gather(p, self.weights[p.key])
            if np.allclose(blocks, self.weights[p.key], rtol=1e-5, atol=1e-7):
                self.used.update(counts)
            return
        blocks, counts = self._gather(p, present)
        if not counts:
            return
        if reason := misfit(p, blocks):
            self.reasons[p.key] = reason
            return
        self.used.update(counts)
        self.layers |= {p.sender.name, p.receiver.name}
        self.weights[p.key], self.filled[p.key] = blocks, counts.total()
        if tied_to:
            self.weights[tied_to.key] = blocks.swapaxes(1, 2)
            self.filled[tied_to.key] = counts.total()

    def fill_bias(self, bias: Bias, present: Array) -> None:
        for other in (b for b in self._source.biases if b.direction == bias.direction):
            if (units := self._units(other.layer, bias.layer)) is not None:
                values = self.weights.setdefault(bias.key, present.copy())
                values[units[units >= 0]] = self._given[other.key][units >= 0]
                self.filled[bias.key] += (count := int((units >= 0).sum()))
                self.used[other.key] += count
                self.layers.add(bias.layer.name)

    def fill_learned(self, target: Plan) -> None:
        """A layer whose weights are loaded takes the variables that were learned with them."""
        for key, ours in learned_variables(target).items():
            for other, theirs in learned_variables(self._source).items():
                is_same = ours.name == theirs.name and ours.layer.name in self.layers
                units = self._units(theirs.layer, ours.layer) if is_same else None
                if units is not None:
                    self.weights[key] = self._given[other]

    def _gather(self, p: Projection, present: Array) -> tuple[Array, Counter[str]]:
        """A projection's blocks with the source's weights put in, and how many each one gave."""
        blocks, counts = present.copy(), Counter[str]()
        for q in self._source.projections:
            senders = self._units(q.sender, p.sender)
            receivers = self._units(q.receiver, p.receiver)
            if (
                senders is None
                or receivers is None
                or not _correspond(p, self._target, q, self._source)
            ):
                continue
            if not p.sender.nodes and _has_same_wiring(p, q):
                blocks[:], counts[q.key] = self._given[q.key], q.wiring.count
                continue
            i, j, values = q.wiring.connections(self._given[q.key])
            own_i, own_j, places = p.wiring.connections(
                np.arange(blocks.size).reshape(blocks.shape)
            )
            matched, width = (senders[i] >= 0) & (receivers[j] >= 0), p.receiver.size
            pairs = (senders[i] * width + receivers[j])[matched]
            _, ours, theirs = np.intersect1d(own_i * width + own_j, pairs, return_indices=True)
            blocks.flat[places[ours]] = values[matched][theirs]
            counts[q.key] = len(ours)
        return blocks, +counts


def _matching_units(source: Layer, target: Layer) -> Array | None:
    """Each source unit's number in the target layer, or -1. None if no unit has a match."""
    if source.nodes or target.nodes:
        places = {str(node): unit for unit, node in enumerate(target.nodes)}
        units = np.array([places.get(str(node), -1) for node in source.nodes], np.intp)
        return units if (units >= 0).any() else None
    is_same = source.name == target.name and fits(source.shape, target)
    return np.arange(source.size) if is_same else None


def _has_same_wiring(p: Projection, q: Projection) -> bool:
    ours, theirs = p.wiring, q.wiring
    return (
        np.array_equal(ours.senders, theirs.senders)
        and np.array_equal(ours.receivers, theirs.receivers)
        and np.array_equal(ours.holes, theirs.holes)
    )


def _title(part: Projection | Bias) -> str:
    if isinstance(part, Bias):
        return f"the {'feedback ' * (part.direction == 'feedback')}biases of {part.layer.name}"
    return part.title


def _shortfalls(plan: Plan, other: Plan, moved: Counter[str], reasons: dict[str, str]) -> list[str]:
    """Name each projection and bias of a plan that was not moved whole, with the reason."""
    parts: list[tuple[Projection | Bias, int, tuple[Layer, ...]]] = [
        *((p, p.wiring.count, (p.sender, p.receiver)) for p in plan.projections),
        *((b, b.layer.size, (b.layer,)) for b in plan.biases),
    ]
    others = {layer.name: layer for layer in other.layers if not layer.nodes}
    tied = {_title(p) for p in other.projections if p.tied}
    lines = []
    for part, count, layers in parts:
        if not (missing := count - moved[part.key]):
            continue
        reason = "only one of the networks has them"
        if _title(part) in tied and not moved[part.key] and not getattr(part, "tied", True):
            reason = "they are tied in only one of the networks"
        for layer in (layer for layer in layers if not layer.nodes):
            if layer.name not in others:
                reason = f"only one of the networks has the layer {layer.name}"
            elif not fits(layer.shape, others[layer.name]):
                shapes = ("×".join(map(str, x.shape)) for x in (layer, others[layer.name]))
                reason = f"{layer.name} has {' units, not '.join(shapes)}"
        share = f"{missing:,} of the {count:,} values of " if missing < count else ""
        lines.append(f"{share}{_title(part)} ({reasons.get(part.key, reason)})")
    return lines
