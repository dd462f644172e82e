"""Connections by place: a window for each receiving pool, or a rectangle or circle for each unit.

Each is worked out for rows and for columns apart, and the two are then crossed.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bionet.topology.connect_schema import Connect, Scale
from bionet.topology.connectivity import Indices, MisfitError, Sheet, Wiring, as_grid

Array = NDArray[Any]
AXES = ("rows", "columns")
LEAST_SCALE = 1e-12
"""Weights are divided by their scale, so it may not fall to 0."""


class _Spans(NamedTuple):
    """What each receiver reaches along one axis, as arrays of (receivers, senders reached)."""

    places: Indices
    offsets: Indices
    """From the span's first place, which may lie outside the sheet."""
    inside: NDArray[np.bool_]
    """A span that is cut off keeps its length with places that are not in it."""


def count_nearby(connect: Connect, sender: Sheet) -> int:
    """The most senders that a receiver has."""
    return math.prod(map(min, _size(connect, sender), as_grid(sender.shape)))


def wire_windows(connect: Connect, sender: Sheet, receiver: Sheet) -> Wiring:
    lateral, sheet = sender.name == receiver.name, as_grid(sender.shape)
    if connect.shared and lateral:
        raise MisfitError("windows within one layer cannot share their weights")
    window = _size(connect, sender)
    stride = _per_axis(connect.stride, sender, 1) if connect.stride else window
    if connect.start is None and connect.wrap is None:
        for facts in zip(AXES, window, stride, receiver.pools, sheet, strict=True):
            _check_cover(*facts, sender, receiver)
    spans = _spans(connect, sender, _origins(connect, sender, stride, receiver.pools))
    units, inside = _units(spans, sender), _crossed(np.logical_and, [x.inside for x in spans])
    if connect.shared and not all(
        x.inside.sum(1).min() == n for x, n in zip(spans, window, strict=True)
    ):
        raise MisfitError("windows that share their weights cannot be cut off. Give wrap: true.")
    # Listing a window's senders pool by pool keeps them together in an engine's memory.
    ranks = sender.positions[units]
    order = np.indices(units.shape)[1] if connect.shared else np.argsort(ranks, axis=1)
    listed = np.arange(len(units))[:, None], order
    scale = _window_scale(connect.scale, window, spans, sender, receiver) if connect.scale else None
    return Wiring(
        units[listed],
        receiver.pool_units,
        (sender.size, receiver.size),
        lateral,
        shared=bool(connect.shared),
        kept=None if inside.all() else inside[listed][:, :, None],
        scale=None if scale is None else scale[listed],
        label=f"window {_sides(window, sender)}",
    )


def wire_nearby(connect: Connect, sender: Sheet, receiver: Sheet) -> Wiring:
    step = _per_axis(connect.step or (1,), sender, 0)
    origins = _origins(connect, sender, step, as_grid(receiver.shape))
    spans = _spans(connect, sender, [x - (connect.radius or 0) for x in origins])
    units, inside = _units(spans, sender), _crossed(np.logical_and, [x.inside for x in spans])
    if sender.name == receiver.name:
        inside &= units != np.arange(receiver.size)[:, None]
    scale, label = None, f"rectangle {_sides(_size(connect, sender), sender)}"
    if connect.radius:
        label = f"radius {connect.radius}"
        gaps = [
            _distance(span.places, centres[:, None], room if connect.wrap else None)
            for span, centres, room in zip(spans, origins, as_grid(sender.shape), strict=True)
        ]
        distance = _crossed(np.hypot, gaps)
        inside &= distance < connect.radius + 0.5
        if connect.scale and connect.scale.sigma:
            bell = _gaussian(distance[inside], connect.scale.sigma * connect.radius)
            scale = _in_range(bell, connect.scale)[:, None, None]
    senders, receivers = units[inside][:, None], np.nonzero(inside)[0][:, None]
    return Wiring(senders, receivers, (sender.size, receiver.size), scale=scale, label=label)


def _sides(size: Sequence[int], sender: Sheet) -> str:
    return "×".join(map(str, size[-len(sender.shape) :]))


def _per_axis(given: tuple[Any, ...], sender: Sheet, in_one_row: int) -> tuple[Any, ...]:
    """As (rows, columns). One number is for both, unless the sender is a row of units."""
    if len(given) == 2:
        return given
    return given * 2 if len(sender.shape) == 2 else (in_one_row, *given)


def _size(connect: Connect, sender: Sheet) -> tuple[int, ...]:
    if connect.radius:  # the square around it, wherever between two units its centre lies
        return (2 * connect.radius + 2,) * 2
    return _per_axis(connect.window or connect.rectangle or (), sender, 1)


def _origins(
    connect: Connect, sender: Sheet, step: Sequence[float], counts: Sequence[int]
) -> list[Array]:
    """The sending row of each receiving row, and the same for columns."""
    start = _per_axis(connect.start or (0,), sender, 0)
    # Rounding keeps a product such as 0.29 × 100 from falling just short of a whole number.
    return [
        np.round(first + float(each) * np.arange(count), 6)
        for first, each, count in zip(start, step, counts, strict=True)
    ]


def _spans(connect: Connect, sender: Sheet, origins: Sequence[Array]) -> list[_Spans]:
    found, sizes = [], _size(connect, sender)
    for axis, origin, size, room in zip(AXES, origins, sizes, as_grid(sender.shape), strict=True):
        if connect.wrap and size > room and not connect.radius:
            raise MisfitError(
                f"{size} {axis} would wrap round onto themselves, since {sender.name} has {room}"
            )
        first = np.floor(origin.clip(-(2**62), 2**62)).astype(np.intp)[:, None]
        length = min(size, room)
        places = (first if connect.wrap else first.clip(0, room - length)) + np.arange(length)
        offsets = places - first
        found.append(_Spans(places % room, offsets, (offsets >= 0) & (offsets < size)))
    return found


def _crossed(combine: Callable[[Array, Array], Array], axes: Sequence[Array]) -> Array:
    """Combine each value for rows with each for columns. Every dimension runs row by row."""
    rows, columns = axes
    spread = range(1, 2 * rows.ndim, 2), range(0, 2 * rows.ndim, 2)
    both = combine(
        np.expand_dims(rows, tuple(spread[0])), np.expand_dims(columns, tuple(spread[1]))
    )
    return both.reshape(np.multiply(rows.shape, columns.shape))


def _units(spans: Sequence[_Spans], sender: Sheet) -> Indices:
    return _crossed(np.add, [spans[0].places * as_grid(sender.shape)[1], spans[1].places])


def _distance(places: Array, centres: Array, around: float | None) -> Array:
    """Along a line, or the shorter way round a ring that is `around` long."""
    gap = np.abs(places - centres)
    return np.asarray(np.minimum(gap % around, -gap % around) if around else gap)


def _gaussian(distance: Array, width: float) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(-0.5 * (distance / width) ** 2))


def _in_range(bell: Array, scale: Scale) -> Array:
    return np.maximum(scale.low + (scale.high - scale.low) * bell, LEAST_SCALE)


def _window_scale(
    scale: Scale, window: Sequence[int], spans: Sequence[_Spans], sender: Sheet, receiver: Sheet
) -> Array:
    """As (windows, senders, receivers). A unit's place in its pool is where its Gaussians peak.

    One spans the window, and the other each sending pool. In both, the last row or column counts
    as the first, so that units at the border have no less input than the others.
    """
    pool, own = (np.floor_divide(as_grid(x.shape), x.pools) for x in (sender, receiver))
    in_window = [span.offsets for span in spans]
    in_pool = [span.places % size for span, size in zip(spans, pool, strict=True)]
    bell = np.ones(())
    for sigma, places, sizes in (
        (scale.sigma, in_window, window),
        (scale.pool_sigma, in_pool, pool),
    ):
        if sigma:
            lengths = [size - 1 for size in sizes]
            peaks = [np.linspace(0, 1, n) for n in own]
            gaps = [
                _distance(place[:, :, None], peak * length, length)
                for place, peak, length in zip(places, peaks, lengths, strict=True)
            ]
            bell = bell * _gaussian(_crossed(np.hypot, gaps), sigma * (lengths[1] / 2 or 1))
    return _in_range(bell, scale)


def _check_cover(
    axis: str, size: int, step: int, pools: int, room: int, sender: Sheet, receiver: Sheet
) -> None:
    if (needed := size + step * (pools - 1)) == room:
        return
    fits = pools > 1 and size < room and (room - size) % (pools - 1) == 0
    mend = (
        f"A stride of {(room - size) // (pools - 1)} fits."
        if fits
        else f"Change the window, or the pools of {receiver.name} (one window each)."
    )
    raise MisfitError(
        f"windows of {size} at stride {step} {'need' if needed > room else 'cover only'} "
        f"{needed} {axis} for {pools} pool{'s' * (pools > 1)}, but {sender.name} has "
        f"{room}. {mend}"
    )
