"""The arrays of a `Layout`, as NumPy sees them."""

import ctypes
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bionet.engines.fields import COMMON, NETWORK, PROGRESS, VECTOR_BYTES, WORKSPACE
from bionet.engines.layout import Layout
from bionet.engines.storage import positions
from bionet.plan import Weights

HUGE_PAGE = 2**21


def aligned(size: int) -> NDArray[np.uint8]:
    """Zero bytes that start on a cache line, or if they are many, on a huge page.

    NumPy asks the system for huge pages in arrays of 4 MB. Weights on them fill a cache evenly.
    """
    boundary = HUGE_PAGE if size > HUGE_PAGE // 8 else VECTOR_BYTES
    spare = np.zeros(size + 2 * boundary, np.uint8)
    start = -spare.ctypes.data % boundary
    return spare[start : start + size]


class Memory:
    """The `s` of the generated functions. Each field is an attribute, with its lanes innermost.

    Two memories can share one network, each with a workspace of its own.
    """

    def __init__(self, layout: Layout, network: "Memory | None" = None) -> None:
        self.layout = layout
        sizes = [layout.sizes[region] for region in (WORKSPACE, COMMON, NETWORK, PROGRESS)]
        pieces = np.split(aligned(sum(sizes)), np.cumsum(sizes[:-1]))
        self.buffers: dict[int, NDArray[Any]] = dict(enumerate(pieces))
        if network:
            self.buffers[NETWORK] = network.buffers[NETWORK]
        for name, field in layout.fields.items():
            if field.region in self.buffers:
                buffer = self.buffers[field.region][field.offset :]
                size = field.count * field.lanes * field.dtype.itemsize
                setattr(self, name, buffer[:size].view(field.dtype))
        self.write(layout.values)
        for region, buffer in self.buffers.items():
            self.regions[region] = buffer.ctypes.data
        self._as_parameter_ = ctypes.c_void_p(int(self.regions[WORKSPACE]))
        schedule = layout.plan.settings.learning.schedule
        self.attach("knots", np.transpose([schedule.epochs, schedule.factors]) if schedule else [])

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> NDArray[Any]: ...

    def __getitem__(self, name: str) -> NDArray[Any]:
        return getattr(self, name)  # type: ignore[no-any-return]

    def twin(self) -> "Memory":
        """Another that is in the same state, and shares the network."""
        twin = Memory(self.layout, self)
        for region in (WORKSPACE, COMMON):
            np.copyto(twin.buffers[region], self.buffers[region])
        twin.regions[COMMON] = twin.buffers[COMMON].ctypes.data
        return twin

    def desk(self, number: int) -> int:
        """The address that stands for this memory at another desk."""
        return int(self.buffers[WORKSPACE].ctypes.data) + number * self.layout.desk_bytes

    def write(self, values: Mapping[str, Any]) -> None:
        """Give every lane of each named field these values."""
        for name, value in values.items():
            self[name].reshape(-1, self.layout.fields[name].lanes)[:] = np.reshape(value, (-1, 1))

    def attach(self, name: str, array: Any) -> NDArray[Any]:
        """Point a field at an array, which is copied only if its type or order is wrong."""
        field = self.layout.fields[name]
        attached = np.ascontiguousarray(array, field.dtype)
        self.buffers[field.region] = attached
        self.regions[field.region] = attached.ctypes.data
        return attached

    def attached(self, name: str) -> NDArray[Any]:
        return self.buffers.get(self.layout.fields[name].region, np.zeros(0))

    @property
    def network(self) -> NDArray[Any]:
        """(lanes, cells)"""
        return self.buffers[NETWORK].view(self.layout.plan.dtype).reshape(-1, self.layout.lanes).T

    @property
    def progress(self) -> NDArray[np.int64]:
        return self.buffers[PROGRESS].view(np.int64).reshape(-1, self.layout.lanes).T


def pack(
    layout: Layout, weights: Mapping[str, Any], networks: NDArray[Any], part: str = "w"
) -> None:
    """Write blocks and biases, with a leading axis of networks, into rows of network cells."""
    for projection, storage in layout.storage.items():
        if projection.key in weights:
            networks[:, layout.span(f"{projection.key}_{part}")] = storage.pack(
                weights[projection.key]
            )
    for bias in layout.plan.biases:
        if bias.key in weights:
            values = weights[bias.key][:, bias.layer.pool_units.ravel()]
            networks[:, layout.span(f"{bias.key}_{part}")] = values


def unpack(layout: Layout, networks: NDArray[Any], part: str = "w") -> Weights:
    """The reverse of `pack`, for everything that has this part."""
    weights = {}
    for projection, storage in layout.storage.items():
        if (name := f"{projection.key}_{part}") in layout.fields:
            weights[projection.key] = storage.unpack(networks[:, layout.span(name)])
    for bias in layout.plan.biases:
        if (name := f"{bias.key}_{part}") in layout.fields:
            weights[bias.key] = networks[:, layout.span(name)][:, positions(bias.layer)]
    return weights
