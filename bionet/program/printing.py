"""A Program as a page that a scientist can read."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from bionet.model.mechanism import RANKINGS
from bionet.program import operations as op

if TYPE_CHECKING:
    from bionet.program.structure import Program

_TITLES = {
    "epoch_start": "At the start of an epoch",
    "batch_start": "At the start of a batch",
    "trial_start": "At the start of a trial",
    "phases": "",
    "trial_end": "At the end of a trial",
    "learning": "After each training trial",
    "learning_together": "For all the trials that are held",
    "update": "After each batch",
}


def as_text(program: "Program") -> str:
    sections = []
    for name, title in _TITLES.items():
        if title:
            sections.append((title, getattr(program, name)))
        for phase, lowered in () if title else zip(program.plan.phases, program.phases, strict=True):
            sections.append((f"Phase {phase.name}", lowered.operations))
    labels = {key: variable.label for key, variable in program.variables.items()}
    return "\n\n".join(
        "\n".join([f"{title}:", *(op.renamed(line, labels) for line in _block(operations))])
        for title, operations in sections
        if operations
    )


def _block(operations: op.Operations) -> Iterator[str]:
    """Neighbouring variables that start at the same number share a line."""
    lines = (line for operation in operations for line in _lines(operation))
    for value, group in groupby(lines, lambda line: line.endswith(" = 0") and line[0] != " "):
        found = [" = ".join([*(x.removesuffix(" = 0") for x in group), "0"])] if value else group
        yield from (f"    {line}" for line in found)


def _lines(operation: op.Operation) -> Iterator[str]:
    match operation:
        case op.Update(_, statements):
            yield from map(" = ".join, statements)
        case op.Learn():
            yield from map(" = ".join, operation.all_statements)
        case op.Integrate(_, derivatives, method):
            yield from (f"d {key} / dt = {slope}  ({method})" for key, slope in derivatives)
        case op.Send(_, source, weights, target, adds):
            yield f"{target}[j] {'+' * adds}= Σ {source}[i] * {weights}"
        case op.Reduce(kind, sources, target):
            yield f"{target} = {kind}({', '.join(sources)})"
        case op.Rank(source, k, targets):
            yield f"{', '.join(targets)} = {', '.join(RANKINGS)} of {source}, for {k} winners"
        case op.Draw(kind, _, _, target, _, sigma):
            yield f"{target} = random {kind}" + (f" * {sigma}" if sigma else "")
        case op.Delay(source, target, _, _, steps, fills):
            yield f"{target} = {source}, " + ("as if always" if fills else f"{steps} steps ago")
        case op.Emit(event):
            yield f"emit {event}"
        case op.Loop(body, count, limit, goes_on):
            yield f"for {count} = 1 to {limit}, while {goes_on}:"
            yield from _block(body)
        case op.When(body, value, least):
            yield f"if {value} >= {least}:"
            yield from _block(body)
