"""Named arrays at constant offsets in a few regions of memory."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bionet.plan import Plan

VECTOR_BYTES = 64

WORKSPACE, COMMON, NETWORK, PROGRESS = 0, 1, 2, 3
"""Regions: what a trial works in; what trials have in common, such as settings and their rows;
the reals that set one network apart; its counts."""


@dataclass(frozen=True)
class Field:
    region: int
    offset: int
    dtype: np.dtype[Any]
    lanes: int
    count: int


class Fields:
    def __init__(self, plan: Plan, lanes: int) -> None:
        self.plan, self.lanes = plan, lanes
        self.step = max(1, VECTOR_BYTES // (plan.dtype.itemsize * lanes))
        self.fields: dict[str, Field] = {}
        self.values: dict[str, Any] = {}
        self.sizes: dict[int, int] = defaultdict(int)
        self.regions = PROGRESS + 1

    def padded(self, size: int) -> int:
        return size + -size % self.step

    @property
    def network_cells(self) -> int:
        return self.sizes[NETWORK] // (self.plan.dtype.itemsize * self.lanes)

    @property
    def progress_cells(self) -> int:
        return self.sizes[PROGRESS] // (8 * self.lanes)

    def address(self, field: Field) -> tuple[int, int]:
        """The region that generated code reaches a field through, and the offset there.

        `Memory` lays the first four regions end to end, unless it shares a network. Lanes never
        do, so there the compiler can see that no two fields overlap.
        """
        if self.lanes > 1 and field.region <= PROGRESS:
            return WORKSPACE, sum(self.sizes[r] for r in range(field.region)) + field.offset
        return field.region, field.offset

    def span(self, name: str, start: str | None = None) -> slice:
        """A field's cells, counted from the start of its region or of another field."""
        field = self.fields[name]
        offset = field.offset - (self.fields[start].offset if start else 0)
        first = offset // (field.dtype.itemsize * field.lanes)
        return slice(first, first + field.count)

    def _add(
        self, name: str, count: int, dtype: Any, lanes: int = 1, region: int = WORKSPACE
    ) -> None:
        field = Field(region, self.sizes[region], np.dtype(dtype), lanes, count)
        size = count * lanes * field.dtype.itemsize
        self.fields[name] = field
        self.sizes[region] += size + (-size % VECTOR_BYTES if region != PROGRESS else 0)

    def _cells(self, name: str, count: int, value: Any = None, region: int = WORKSPACE) -> None:
        """Reals, with a value for each lane."""
        self._add(name, count, self.plan.dtype, self.lanes, region)
        if value is not None:
            self.values[name] = value

    def _shared(self, name: str, value: ArrayLike, dtype: Any = None) -> None:
        """Values that are the same for every lane."""
        self._add(name, np.size(value), dtype or self.plan.dtype, region=COMMON)
        self.values[name] = np.ravel(value)

    def _outside(self, name: str, dtype: Any, lanes: int = 1) -> None:
        """An array of any length that the engine attaches."""
        self._add(name, 0, dtype, lanes, self.regions)
        self.regions += 1

    def _alias(self, name: str, original: str, start: int, count: int) -> None:
        field = self.fields[original]
        offset = field.offset + start * field.lanes * field.dtype.itemsize
        self.fields[name] = Field(field.region, offset, field.dtype, field.lanes, count)
