"""Find each sender's largest value while its synapses are worked out, and not in a second visit."""

from dataclasses import replace

from bionet.program.operations import Learn, Operation, Reduce, Update, commute
from bionet.program.structure import Program


def largest_in_passing(program: Program) -> Program:
    done: list[Operation] = []
    for each in program.learning:
        if isinstance(each, Reduce) and (each.kind, each.side, each.alive) == (
            "max_abs",
            "i",
            None,
        ):
            place = max((k for k, x in enumerate(done) if not commute(x, each)), default=-1)
            learn, (source,) = done[place] if place >= 0 else None, each.sources
            if isinstance(learn, Learn) and source in learn.writes:
                done[place : place + 1] = [
                    Update(learn.projection.key, ((each.target, "0"),)),
                    replace(learn, largest=(*learn.largest, (each.target, source))),
                ]
                continue
        done.append(each)
    return replace(program, learning=tuple(done))
