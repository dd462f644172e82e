"""Like layers, laid end to end so that one loop or one NeuronGroup can update them together."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bionet.model import formula
from bionet.model.units import Stage, UnitModel
from bionet.plan import Layer, Phase

Statements = Sequence[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Population:
    key: str
    unit: UnitModel
    spans: dict[Layer, tuple[int, int]]
    """Where each layer starts and stops, its padding included."""

    @property
    def size(self) -> int:
        return max(stop for _, stop in self.spans.values())

    @cached_property
    def stored(self) -> tuple[str, ...]:
        """The variables that outlive a stage. The others are its temporaries."""
        unit = self.unit
        kept = {"net", "residual", "g_theta", *unit.rest, *(unit.quiet or ())}
        for stage in unit.stages:
            kept |= set(inputs_of(stage.assignments))
        return tuple(name for name in unit.variables if name in kept)

    def in_loops(self, statements: Statements) -> list[Statements]:
        """Looking up a curve gets a loop over the units to itself, if what it leaves is stored.

        A processor overlaps the turns of a loop only if each is short.
        """
        loops: list[list[tuple[str, str]]] = [[]]
        for place, statement in enumerate(statements):
            needs = set(inputs_of(statements[place:])) - {*self.unit.parameters, "dt"}
            sources = "".join(source for _, source in (*loops[-1], statement))
            if any(f"{curve}(" in sources for curve in self.unit.curves) and needs <= {
                *self.stored
            }:
                loops.append([])
            loops[-1].append(statement)
        return [loop for loop in loops if loop]

    def runs(self, layers: Collection[Layer]) -> Iterator[tuple[int, int]]:
        """The fewest spans that cover those of these layers that belong here."""
        spans = [span for layer, span in self.spans.items() if layer in layers]
        starts, stops = {start for start, _ in spans}, {stop for _, stop in spans}
        return zip(sorted(starts - stops), sorted(stops - starts), strict=True)


def inputs_of(assignments: Statements) -> list[str]:
    """The names that these statements read before they write them."""
    written, read = {"ms"}, set()
    for name, source in assignments:
        read |= set(formula.names(source)) - written
        written.add(name)
    return sorted(read)


def populate(layers: Sequence[Layer], step: int) -> list[Population]:
    """Layers are alike if they have the same unit model and the same curves."""
    alike: dict[object, dict[Layer, tuple[int, int]]] = {}
    for layer in layers:
        shaping = [layer.parameters[n] for c in layer.unit.curves.values() for n in c.parameters]
        spans = alike.setdefault((id(layer.unit), *shaping), {})
        start = max((stop for _, stop in spans.values()), default=0)
        spans[layer] = start, start + layer.size + -layer.size % step
    return [
        Population(f"u{index}", next(iter(spans)).unit, spans)
        for index, spans in enumerate(alike.values())
    ]


@dataclass(frozen=True)
class Integrator:
    """One stage of a population's unit model, under one method."""

    population: Population
    number: int
    method: str

    @property
    def name(self) -> str:
        return f"integrate_{self.population.key}_{self.number}_{self.method}"

    @property
    def stage(self) -> Stage:
        return self.population.unit.stages[self.number]


def turns(phase: Phase) -> list[tuple[Layer, ...]]:
    """The layers that are updated together, for each turn of a step."""
    if phase.order == "layered":
        return [(layer,) for layer in phase.free]
    return [phase.free] if phase.free else []


def integrations(
    populations: Sequence[Population], phase: Phase, layers: Collection[Layer], first: bool
) -> Iterator[tuple[Integrator, int, int]]:
    """The calls that run these layers' first stage, or their later ones."""
    for population in populations:
        for number in range(len(population.unit.stages))[slice(1) if first else slice(1, None)]:
            for start, stop in population.runs(layers):
                yield Integrator(population, number, phase.method), start, stop
