"""Where a Program's variables lie, and the memory that holds them."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bionet.engines.compiled.records import CONTROL, VECTOR_BYTES
from bionet.engines.compiled.storage import storage_of
from bionet.plan import Layer, Projection
from bionet.program import Program
from bionet.program.structure import WITHIN_TRIAL

WORKSPACE, COMMON, NETWORK = 1, 2, 3
"""Regions: what one trial works in, what all trials have in common, and what a network learns."""
SLACK = 1024
"""Bytes after each region. A kernel may read a few vectors past the end of a variable."""
HUGE_PAGE = 2**21
_Control: Any = np.ctypeslib.as_ctypes_type(cast(Any, CONTROL))


class Address(NamedTuple):
    region: int
    offset: int

    def plus(self, count: int) -> "Address":
        return Address(self.region, self.offset + count)


CONTROL_ADDRESS = Address(COMMON, 0)


class Field(NamedTuple):
    address: Address
    dtype: np.dtype[Any]
    size: int


class Layout:
    """The address of each of a Program's variables, and of the scratch space that its rows need.

    With `shares`, the variables that both Programs keep for a whole run lie in that other Layout.
    """

    gap = 0
    """Bytes that are left free after each field, for tests to check."""

    def __init__(self, program: Program, lanes: int, shares: "Layout | None" = None) -> None:
        self.program, self.lanes, self.dtype = program, lanes, program.plan.dtype
        self.bits, itemsize = 8 * self.dtype.itemsize, self.dtype.itemsize
        self.storage = {p: storage_of(p, itemsize, lanes) for p in program.plan.projections}
        self.fields: dict[str, Field] = {}
        self.sizes = dict.fromkeys((WORKSPACE, COMMON, NETWORK), 0)
        self.gaps: list[Address] = []
        self.borrowed: set[str] = set()
        self._fixed: list[NDArray[Any]] = []
        self._wired: dict[Projection, int] = {}
        self.add("control", 1, CONTROL, COMMON)
        curves: dict[int, str] = {}
        for key, variable in program.variables.items():
            if key in program.unused:
                continue
            # Layers with the same curve read one copy, unless an event may change one of them.
            is_curve = (variable.scope, variable.lasts) == ("table", "constant")
            is_fixed = is_curve and not program.plan.intervention_level
            if is_fixed and (first := curves.setdefault(id(variable.value), key)) != key:
                self.fields[key] = self.fields[first]
            elif shares and variable.lasts == "run" and key in shares.fields:
                self.fields[key] = shares.fields[key]
                self.borrowed.add(key)
            else:
                region = NETWORK if variable.lasts == "run" and not shares else COMMON
                region = WORKSPACE if variable.lasts in WITHIN_TRIAL else region
                # A loop over a pool ends with a whole vector, and a curve is read in pairs.
                is_pooled = isinstance(variable.of, Layer) and variable.of.pool_count > 1
                spare = VECTOR_BYTES * (lanes == 1 and (is_pooled or is_curve))
                self.add(key, self.size(key) * lanes, self.dtype, region, spare)

    def size(self, key: str) -> int:
        """How many values a variable has in each lane."""
        variable = self.program.variables[key]
        of = variable.of
        return self.storage[of].size if isinstance(of, Projection) else variable.shape[0]

    def add(
        self, name: str, count: int, dtype: DTypeLike, region: int = WORKSPACE, spare: int = 0
    ) -> Address:
        """The address of an array, which starts a vector. Asking again gives the same one."""
        if name not in self.fields:
            self.fields[name] = Field(Address(region, self.sizes[region]), np.dtype(dtype), count)
            size = count * np.dtype(dtype).itemsize + spare
            self.sizes[region] += size + -size % VECTOR_BYTES
            if self.gap and (region != NETWORK or self.lanes == 1):
                self.gaps.append(Address(region, self.sizes[region]))
                self.sizes[region] += self.gap
        return self.fields[name].address

    def add_reals(self, name: str, count: int, region: int = WORKSPACE) -> Address:
        """As `add`, with a value for each lane in the network's precision."""
        return self.add(name, count * self.lanes, self.dtype, region)

    def fixed(self, array: ArrayLike, dtype: DTypeLike | None = None) -> int:
        """The address of values that never change. They live as long as this does."""
        self._fixed.append(np.ascontiguousarray(array, dtype))
        return self._fixed[-1].ctypes.data

    def wired(self, projection: Projection) -> int:
        """The address of a mask that is 1 at each of a projection's synapses."""
        if projection not in self._wired:
            packed = self.storage[projection].pack(projection.wiring.connected)
            self._wired[projection] = self.fixed(np.repeat(packed, self.lanes), self.dtype)
        return self._wired[projection]

    def __getitem__(self, name: str | None) -> Address | int:
        """A field's address, or null."""
        return self.fields[name].address if name else 0

    def in_control(self, name: str) -> Address:
        return CONTROL_ADDRESS.plus(CONTROL.fields[name][1])  # type: ignore[index]

    @property
    def stride(self) -> int:
        """Bytes between workspaces. Whole pages apart, they would compete for the cache."""
        return self.sizes[WORKSPACE] + (17 * 64 - self.sizes[WORKSPACE]) % 4096

    @property
    def network_size(self) -> int:
        return self.sizes[NETWORK] // (self.dtype.itemsize * self.lanes)

    def pack(self, key: str, values: ArrayLike) -> NDArray[Any]:
        """A variable's values in the order in which they are kept. Leading axes stay."""
        variable = self.program.variables[key]
        values = np.asarray(values)
        values = np.broadcast_to(values, np.broadcast_shapes(values.shape, variable.shape))
        if isinstance(variable.of, Projection):
            wiring = variable.of.wiring
            values = values * wiring.connected if wiring.has_holes else values
            return self.storage[variable.of].pack(values)
        if variable.scope == "unit" and variable.of and variable.of.pool_count > 1:
            return values[..., variable.of.pool_units.ravel()]
        return values

    def unpack(self, key: str, packed: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `pack`, as a new array."""
        variable = self.program.variables[key]
        if isinstance(variable.of, Projection):
            return self.storage[variable.of].unpack(packed)
        if variable.scope == "unit" and variable.of and variable.of.pool_count > 1:
            return packed[..., variable.of.positions]
        return packed.copy()


def _aligned(size: int, region: int) -> NDArray[np.uint8]:
    """Zero bytes that start on a cache line or, for a large network, on a huge page.

    NumPy asks the system for huge pages in arrays of 4 MB. Weights on them fill a cache evenly.
    """
    boundary = HUGE_PAGE if region == NETWORK and size > HUGE_PAGE // 8 else VECTOR_BYTES
    spare = np.zeros(size + 2 * boundary, np.uint8)
    start = -spare.ctypes.data % boundary
    return spare[start : start + size]


class Memory:
    """The bytes of a Layout. Each field has its lanes innermost.

    With `shares`, the region `NETWORK`, which holds the weights, is that other Memory's.
    """

    def __init__(self, layout: Layout, shares: "Memory | None" = None) -> None:
        self.layout = layout
        sizes = {**layout.sizes, WORKSPACE: layout.stride * layout.program.held_trials}
        self.buffers: dict[int, NDArray[np.uint8]] = {
            region: shares.buffers[region]
            if shares and region == NETWORK
            else _aligned(size + SLACK, region)
            for region, size in sizes.items()
        }
        self._views: dict[tuple[str, int], NDArray[Any]] = {}
        self.control: Any = _Control.from_buffer(self["control"])
        self.attached: dict[str, NDArray[Any]] = {}

    def twin(self) -> "Memory":
        """A copy for another thread to work in. It shares the region `NETWORK` with this one."""
        twin = Memory(self.layout, self)
        for region in (WORKSPACE, COMMON):
            np.copyto(twin.buffers[region], self.buffers[region])
        return twin

    def fill(self) -> None:
        """Give each variable its first value."""
        layout, program = self.layout, self.layout.program
        for key, variable in program.variables.items():
            if key in layout.fields and key not in layout.borrowed and np.any(variable.value):
                for slot in range(program.held_trials if variable.lasts in WITHIN_TRIAL else 1):
                    self.write(key, variable.value, slot)

    def view(self, name: str, slot: int = 0) -> NDArray[Any]:
        """A field itself, in one of the workspaces if it lies in them."""
        if (found := self._views.get((name, slot))) is None:
            (region, offset), dtype, count = self.layout.fields[name]
            start = offset + slot * self.layout.stride * (region == WORKSPACE)
            found = self.buffers[region][start : start + count * dtype.itemsize].view(dtype)
            self._views[name, slot] = found
        return found

    __getitem__ = view

    def read(self, key: str, slot: int = 0) -> NDArray[Any]:
        """A copy of one network's variable."""
        return self.layout.unpack(key, self.view(key, slot))

    def write(self, key: str, values: ArrayLike, slot: int = 0) -> None:
        """Give a variable these values, in every lane."""
        packed = self.layout.pack(key, values)
        self.view(key, slot).reshape(len(packed), self.layout.lanes)[:] = packed[:, None]

    def attach(self, name: str, array: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """Put an array's address in the field, or the part of the control, that has this name."""
        self.attached[name] = attached = np.ascontiguousarray(array, dtype)
        if name in self.layout.fields:
            self[name][0] = attached.ctypes.data
        else:
            setattr(self.control, name, attached.ctypes.data)
        return attached
