"""Operations as a page that a scientist can read."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from itertools import groupby

from bionet.program import operations as op

WIDTH = 100
_INDENT = "    "
_LEGEND = """\
# A statement runs once for each value of its variable: each unit, pool or synapse.
# x[i] is the sender's x and x[j] the receiver's. x@minus is x at the end of the phase minus."""


def as_text(sections: Mapping[str, op.Operations], labels: Mapping[str, str]) -> str:
    """`sections` are operations by their title, and `labels` says what to call each variable."""
    parts = [
        "\n".join([f"{title}:", *map(_wrapped, _block(operations, labels))])
        for title, operations in sections.items()
        if operations
    ]
    return "\n\n".join([_LEGEND, *parts])


def _wrapped(line: str) -> str:
    indent = line.removesuffix(line.lstrip()) + 2 * _INDENT
    return textwrap.fill(
        line, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _block(operations: op.Operations, labels: Mapping[str, str]) -> list[str]:
    """Neighbouring statements of one owner stand under its name, and leave that name out."""
    found = []
    for owner, group in groupby(operations, lambda each: _owner(each, labels)):
        short = {key: label.removeprefix(f"{owner}.") for key, label in labels.items()}
        lines = _joined([line for each in group for line in _lines(each, short)])
        if owner and len(lines) > 1:
            found += [f"{owner}:", *(_INDENT + line for line in lines)]
        else:
            found += [f"{owner}: {line}" if owner else line for line in lines]
    return [_INDENT + line for line in found]


def _owner(operation: op.Operation, labels: Mapping[str, str]) -> str:
    """The layer, projection or phase whose variable an operation writes."""
    if isinstance(operation, op.Block | op.Emit):
        return ""
    return labels[min(operation.writes)].partition("@")[0].rpartition(".")[0]


def _joined(lines: list[str]) -> list[str]:
    """Neighbouring variables that are set to zero share a line."""
    found: list[str] = []
    for line in lines:
        if found and all(re.fullmatch(r"(\S+ = )+0", each) for each in (found[-1], line)):
            line = found.pop().removesuffix("0") + line
        found.append(line)
    return found


def _lines(operation: op.Operation, labels: Mapping[str, str]) -> Iterator[str]:
    match operation.renamed(labels):
        case op.Update(_, statements):
            yield from map(" = ".join, statements)
        case op.Learn(all_statements=statements, largest=largest):
            yield from map(" = ".join, statements)
            yield from (f"{target}[i] = max_abs({source})" for target, source in largest)
        case op.Integrate(_, derivatives, method):
            yield from (f"d({name})/dt = {slope}  # {method}" for name, slope in derivatives)
        case op.Send(_, source, weights, target, adds):
            yield f"{target}[j] {'+' * adds}= Σ {source}[i] * {weights}"
        case op.Reduce(kind, sources, target):
            yield f"{target} = {kind}({', '.join(sources)})"
        case op.Rank(source, k, targets):
            yield f"{', '.join(targets)} = rank({source}, {k})"
        case op.Draw(kind, _, _, target, _, sigma):
            yield f"{target} = random_{kind}()" + (f" * {sigma}" if sigma else "")
        case op.Delay(source, target, _, _, steps, fills):
            yield f"{target} = {source}, " + (
                "in every past step" if fills else f"{steps} steps ago"
            )
        case op.Emit(event):
            yield f"emit {event}"
        case op.Loop(_, count, limit, goes_on):
            yield f"for {count} = 1 to {limit}" + (":" if goes_on == "1" else f", while {goes_on}:")
        case op.When(_, value, least):
            yield f"if {least} <= {value}:"
    if isinstance(operation, op.Block):
        yield from _block(operation.body, labels)
