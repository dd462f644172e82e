"""Make the connections that an edge's `connect` asks for."""

import math

import numpy as np

from bionet.topology.connect_schema import Connect
from bionet.topology.connectivity import Indices, MisfitError, Sheet, Wiring
from bionet.topology.topography import count_nearby, wire_nearby, wire_windows


def count_connections(connect: Connect, sender: Sheet, receiver: Sheet) -> int:
    """How many connections `wire` would make at most, without making them."""
    if connect.window or connect.rectangle or connect.radius:
        return count_nearby(connect, sender) * receiver.size
    if connect.kind == "one_to_one" or connect.pairs is not None:
        return receiver.size if connect.kind else len(connect.pairs)
    if connect.kind == "pool_to_pool":
        return sender.size * receiver.size // max(sender.pool_count, receiver.pool_count)
    others = sender.size - (sender.name == receiver.name)
    if connect.fraction:
        return max(1, math.floor(connect.fraction * others + 0.5)) * receiver.size
    return max(1, round((connect.probability or 1) * (others * receiver.size)))


def wire(connect: Connect, sender: Sheet, receiver: Sheet, random: np.random.Generator) -> Wiring:
    wiring = _wire(connect, sender, receiver, random)
    if connect.kind != "full" and not wiring.count:
        raise MisfitError(f"this joins no unit of {sender.name} to another of {receiver.name}")
    return wiring


def _wire(connect: Connect, sender: Sheet, receiver: Sheet, random: np.random.Generator) -> Wiring:
    shape, lateral = (sender.size, receiver.size), sender.name == receiver.name
    senders: Indices
    receivers: Indices
    if connect.window:
        return wire_windows(connect, sender, receiver)
    if connect.rectangle or connect.radius:
        return wire_nearby(connect, sender, receiver)
    if connect.kind == "full":
        senders, receivers = sender.pool_units.reshape(1, -1), receiver.pool_units.reshape(1, -1)
        return Wiring(senders, receivers, shape, lateral)
    if connect.kind == "pool_to_pool":
        return Wiring(*_pools(sender, receiver), shape, lateral, label="pool to pool")
    if connect.kind == "one_to_one":
        if sender.size != receiver.size:
            raise MisfitError(
                f"one_to_one needs equal sizes, but {sender.name} has {sender.size} units and "
                f"{receiver.name} has {receiver.size}"
            )
        senders = receivers = np.arange(sender.size)
    elif connect.pairs is not None:
        if not ((connect.pairs >= 0) & (connect.pairs < shape)).all():
            raise MisfitError(f"units count from 0, and the layers have {shape[0]} and {shape[1]}")
        senders, receivers = connect.pairs.astype(np.intp).T
        if len(np.unique(senders * shape[1] + receivers)) < len(senders):
            raise MisfitError("a pair is listed twice")
    else:
        senders, receivers = _at_random(connect, sender, receiver, random)
    is_random = bool(connect.probability or connect.fraction)
    return Wiring(senders[:, None], receivers[:, None], shape, random=is_random)


def _pools(sender: Sheet, receiver: Sheet) -> tuple[Indices, Indices]:
    """The units of matching pools. In a layer without pools, each unit may stand for one."""
    parts = [x.pool_count if x.pool_count > 1 else x.size for x in (sender, receiver)]
    if (count := parts[0]) != parts[1] or sender.pool_count == receiver.pool_count == 1:
        held = (
            f"{x.name} has {n} {'pools' if x.pool_count > 1 else 'units and no pools'}"
            for x, n in zip((sender, receiver), parts, strict=True)
        )
        raise MisfitError(
            "pool_to_pool needs as many pools on each side, or a unit for each pool, but "
            + " and ".join(held)
        )
    return sender.pool_units.reshape(count, -1), receiver.pool_units.reshape(count, -1)


def _at_random(
    connect: Connect, sender: Sheet, receiver: Sheet, random: np.random.Generator
) -> tuple[Indices, Indices]:
    """The count is fixed and only the choice is random, so every seed has the same sizes."""
    lateral, count = sender.name == receiver.name, count_connections(connect, sender, receiver)
    if (choices := receiver.size - lateral) == 0:
        raise MisfitError(f"{sender.name} has one unit, so there is no other to connect it to")
    if connect.probability:
        chosen = np.sort(random.choice(sender.size * choices, count, replace=False))
        senders, receivers = np.divmod(chosen, choices)
        return senders, receivers + (lateral & (receivers >= senders))
    each = count // receiver.size
    drawn = [
        random.choice(sender.size - lateral, each, replace=False) for _ in range(receiver.size)
    ]
    senders, receivers = np.sort(drawn).ravel(), np.repeat(np.arange(receiver.size), each)
    return senders + (lateral & (senders >= receivers)), receivers
