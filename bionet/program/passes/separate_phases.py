"""Let each phase work in the variables that keep its results.

Nothing then needs copying at its end, and two phases that both start from rest can run side by
side, so that a weight which has been fetched serves both.
"""

from dataclasses import replace

from bionet.program.operations import Operation, Update
from bionet.program.structure import Program


def separate_phases(program: Program) -> Program:
    variables, phases = dict(program.variables), []
    for index, phase in enumerate(program.phases):
        written = {key for each in phase.operations for key in each.writes}
        names = {
            key: phase.results.get(key, f"{key}_in{index}")
            for key in sorted(written)
            if variables[key].lasts in ("temporary", "step", "phase")
        }
        for old, new in names.items():
            variables.setdefault(new, variables[old])
        operations = (each.renamed(names) for each in phase.operations)
        phases.append(
            replace(
                phase,
                operations=tuple(each for each in operations if not _copies_itself(each)),
                intervention=tuple(each.renamed(names) for each in phase.intervention),
                places={**names, **phase.places},
            )
        )
    reads, writes = (
        [{key for each in phase.operations for key in getattr(each, way)} for phase in phases]
        for way in ("reads", "writes")
    )
    pairs = len(phases) == 2 and not (writes[0] & (reads[1] | writes[1]) or writes[1] & reads[0])
    return replace(program, variables=variables, phases=tuple(phases), pairs_phases=pairs)


def _copies_itself(operation: Operation) -> bool:
    return isinstance(operation, Update) and all(x == y for x, y in operation.statements)
