"""Join statements over the same values into one loop, where nothing between them is in the way.

Only one owner's statements are joined, so that a deeper network has no new formulas.
"""

from collections.abc import Hashable
from dataclasses import replace

from bionet.program.operations import Learn, Operation, Operations, Update, commute, rewritten
from bionet.program.structure import Program


def fuse(program: Program) -> Program:
    def extent(operation: Operation) -> Hashable:
        if isinstance(operation, Learn):
            return None if operation.activity else operation.projection
        if not isinstance(operation, Update):
            return None
        target = program.variables[operation.statements[0][0]]
        # A loop that reads a pool's values goes pool by pool, which is slow if pools are small.
        by_pool = any(program.variables[key].scope == "pool" for key in operation.reads)
        owner = operation.owner.removesuffix("_inhibition")  # which belongs to its layer
        return owner, target.scope, target.of, by_pool and target.scope == "unit"

    def fused(operations: Operations) -> list[Operation]:
        done: list[Operation] = []
        extents: list[Hashable] = []
        for later in operations:
            own, place = extent(later), len(done)
            # Reading a curve starts a new loop, since a processor overlaps only short turns.
            reads_curve = any(program.variables[key].scope == "table" for key in later.reads)
            if own is not None and own in extents and not reads_curve:
                # The earliest that it can reach is best, since it then stands in nobody's way.
                free = next((k for k in range(place)[::-1] if not commute(done[k], later)), 0)
                if own in extents[free:]:
                    place = extents.index(own, free)
                    done[place] = _joined(done[place], later)
                    continue
                place = len(done) - 1 - extents[::-1].index(own)
                earlier, between = done[place], done[place + 1 :]
                if all(commute(earlier, each) for each in between):
                    del done[place], extents[place]
                    later = _joined(earlier, later)
            done.append(later)
            extents.append(own)
        return done

    return program.changed(lambda operations: rewritten(operations, fused))


def _joined(earlier: Operation, later: Operation) -> Operation:
    assert isinstance(earlier, Update | Learn) and isinstance(later, Update | Learn)
    return replace(earlier, statements=earlier.statements + later.statements)
