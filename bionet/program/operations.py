"""The operations of a Program. They name variables by their keys, and hold no values.

Formulas use the syntax of `model.formula`. In a formula over synapses, `x[i]` is a value of the
sending unit and `x[j]` one of the receiving unit. `interpolate(table, low, high, x)` reads a curve.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Literal, Self

from numpy.typing import NDArray

from bionet.plan import Projection

Statements = tuple[tuple[str, str], ...]
"""Pairs of a variable and the formula that is assigned to it, in order."""
Side = Literal["i", "j"]
"""The sending or the receiving side of a projection."""

_KEY = re.compile(r"\b(?!(?:and|or|not|i|j|ms)\b)[A-Za-z_]\w*\b(?!\()")


@lru_cache(maxsize=8192)
def keys_in(formula: str) -> tuple[str, ...]:
    """The variables that a formula reads, in the order in which they first appear."""
    return tuple(dict.fromkeys(_KEY.findall(formula)))


def renamed(formula: str, names: Mapping[str, str]) -> str:
    return _KEY.sub(lambda found: names.get(found[0], found[0]), formula)


def unindexed(formula: str) -> str:
    return formula.replace("[i]", "").replace("[j]", "")


def inputs_of(statements: Statements) -> set[str]:
    """The variables that these statements read before they write them."""
    read: set[str] = set()
    for key, formula in reversed(statements):
        read = read - {key} | {*keys_in(formula)}
    return read


def _flat(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple):
        for each in value:
            yield from _flat(each)


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return renamed(value, names)
    if isinstance(value, tuple | frozenset):
        return type(value)(_renamed(each, names) for each in value)
    return value.renamed(names) if isinstance(value, Operation) else value


@dataclass(frozen=True)
class Operation:
    READ: ClassVar[tuple[str, ...]] = ()
    """The fields that name the variables which it reads."""
    WRITTEN: ClassVar[tuple[str, ...]] = ()
    WORDS: ClassVar[tuple[str, ...]] = ("owner", "kind", "method", "event")
    """The fields whose text names no variable."""

    @cached_property
    def reads(self) -> set[str]:
        return {*_flat(tuple(getattr(self, name) for name in self.READ))}

    @cached_property
    def writes(self) -> set[str]:
        return {*_flat(tuple(getattr(self, name) for name in self.WRITTEN))}

    def renamed(self, names: Mapping[str, str]) -> Self:
        named = (each.name for each in fields(self) if each.name not in self.WORDS)
        return replace(self, **{name: _renamed(getattr(self, name), names) for name in named})


Operations = tuple[Operation, ...]


@dataclass(frozen=True)
class Update(Operation):
    """Statements, run for each unit or each pool of one layer, or once."""

    owner: str
    """The layer, projection, bias or phase whose statements they are."""
    statements: Statements
    scratch: frozenset[str] = frozenset()
    """Variables that it assigns and nothing reads afterwards, so they need not be stored."""
    sends: tuple["Send", ...] = ()
    """Their sums are worked out unit by unit, just before the statements, and are not stored."""

    @cached_property
    def reads(self) -> set[str]:
        sums = {send.target for send in self.sends}
        return inputs_of(self.statements) - sums | {x for send in self.sends for x in send.reads}

    @cached_property
    def writes(self) -> set[str]:
        return {key for key, _ in self.statements}


@dataclass(frozen=True)
class Integrate(Operation):
    """One step of a layer's differential equations. Each statement gives a derivative."""

    owner: str
    derivatives: Statements
    method: str
    dt: str

    @cached_property
    def reads(self) -> set[str]:
        return {self.dt, *self.writes, *(x for _, f in self.derivatives for x in keys_in(f))}

    @cached_property
    def writes(self) -> set[str]:
        return {key for key, _ in self.derivatives}


@dataclass(frozen=True)
class Learn(Operation):
    """Statements, run for each synapse of a projection.

    In `Program.learning_together`, the `statements` run for each of several trials in turn, between
    those `before` and those `after`.
    """

    projection: Projection = field(compare=False)
    statements: Statements
    before: Statements = ()
    after: Statements = ()
    per_receiver: Statements = ()
    """Statements over the receiving units, each run just before its synapses'."""
    largest: Statements = ()
    """Pairs of a sender's variable and a synapse's. The first rises to the size of the second."""
    scratch: frozenset[str] = frozenset()
    activity: tuple[str, ...] = ()
    """Values of the senders that are often all zero. A sender is then called silent."""
    skips_silent: bool = False
    """The synapses of a silent sender can be left as they are."""
    only_applies_change: bool = False
    """It adds a batch's change to the weights, and would do nothing if that were zero."""

    @property
    def all_statements(self) -> Statements:
        return (*self.per_receiver, *self.before, *self.statements, *self.after)

    @cached_property
    def reads(self) -> set[str]:
        return inputs_of(self.all_statements) | {*self.activity, *(key for key, _ in self.largest)}

    @cached_property
    def writes(self) -> set[str]:
        return {key for key, _ in (*self.all_statements, *self.largest)}


@dataclass(frozen=True)
class Send(Operation):
    """`target[j]` = Σ `source[i]` · `weights`. Senders are always added in the same order."""

    WRITTEN = ("target",)

    projection: Projection = field(compare=False)
    source: str
    weights: str
    target: str
    adds: bool = False
    """The sum goes on from what the target holds."""
    skips_silent: bool = False
    """It is worth finding the senders that are not zero first."""

    @cached_property
    def reads(self) -> set[str]:
        return {self.source, self.weights, *[self.target] * self.adds}


@dataclass(frozen=True)
class Reduce(Operation):
    """One of `mechanism.REDUCTIONS`, over the values that belong to each value of the target.

    Those are a pool's or a layer's units, or the synapses of a projection or, given a `side`, of
    each of its units. A maximum may be over the whole of several sources. The mean of nothing is 0.
    """

    READ, WRITTEN = ("sources", "alive"), ("target",)

    kind: str
    sources: tuple[str, ...]
    target: str
    alive: str | None = None
    """Where this is 0, a value is left out."""
    side: Side | None = None


@dataclass(frozen=True)
class Rank(Operation):
    """The four `mechanism.RANKINGS` of each pool or of a layer. Missing losers count as 0."""

    READ, WRITTEN = ("source", "k", "alive"), ("targets",)

    source: str
    k: str
    targets: tuple[str, ...]
    alive: str | None = None


@dataclass(frozen=True)
class Draw(Operation):
    """Random numbers. Each value of the target is draw `numbers` of a stream.

    The stream's key is the present trial's, epoch's or update's, drawn on by each of `path` in
    turn. A variable there counts from 1, so it stands for its value less 1. For the kind `order`, a
    value is its number's place in a shuffle of `total` numbers.
    """

    READ, WRITTEN = ("path", "sigma"), ("target",)
    WORDS = ("kind", "stream")

    kind: Literal["normal", "uniform", "order"]
    stream: Literal["trial", "epoch", "update"]
    path: tuple[int | str, ...]
    target: str
    numbers: NDArray[Any] = field(compare=False)
    sigma: str | None = None
    total: int = 0


@dataclass(frozen=True)
class Delay(Operation):
    """The target is what the source was `steps` of these operations ago. `line` holds the rest."""

    READ, WRITTEN = ("source", "line", "newest"), ("target", "line", "newest")

    source: str
    target: str
    line: str
    newest: str
    steps: int
    fills: bool = False
    """Start as if the source had always been as it is now."""


@dataclass(frozen=True)
class Emit(Operation):
    """Tell any listeners of an event. They may read any variable, and intervene."""

    event: str
    phase: int


@dataclass(frozen=True)
class Block(Operation):
    body: Operations

    @cached_property
    def reads(self) -> set[str]:
        own = _flat(tuple(getattr(self, name) for name in self.READ))
        return {*own, *(key for each in self.body for key in each.reads)}

    @cached_property
    def writes(self) -> set[str]:
        own = _flat(tuple(getattr(self, name) for name in self.WRITTEN))
        return {*own, *(key for each in self.body for key in each.writes)}


@dataclass(frozen=True)
class Loop(Block):
    """Run the body with `count` = 1, 2, ... for as long as it leaves `goes_on` true."""

    READ, WRITTEN = ("limit", "goes_on", "dt"), ("count",)

    count: str
    limit: str
    goes_on: str
    dt: str | None = None
    """The time that passes in each turn, if any does."""


@dataclass(frozen=True)
class When(Block):
    """Run the body if `value` is at least `least`."""

    READ = ("value", "least")

    value: str
    least: str


def walk(operations: Iterable[Operation]) -> Iterator[Operation]:
    """Every operation, with those inside blocks."""
    for operation in operations:
        yield operation
        if isinstance(operation, Block):
            yield from walk(operation.body)


def rewritten(
    operations: Iterable[Operation], change: Callable[[Operations], Iterable[Operation]]
) -> Operations:
    """Apply a change to each list of operations, from the innermost outward."""
    inner = (
        replace(each, body=rewritten(each.body, change)) if isinstance(each, Block) else each
        for each in operations
    )
    return tuple(change(tuple(inner)))


def commute(first: Operation, second: Operation) -> bool:
    """Whether the two give the same in either order."""
    if isinstance(first, Emit | Block) or isinstance(second, Emit | Block):
        return False
    return not (first.writes & (second.reads | second.writes) or second.writes & first.reads)
