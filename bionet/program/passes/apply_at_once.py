"""Where a whole batch is at hand, add its change to the weights without storing it first."""

from dataclasses import replace

from bionet.program.operations import Learn, Operation, Update, commute
from bionet.program.structure import Program


def apply_at_once(program: Program) -> Program:
    batch = program.plan.settings.training.batch
    if batch == "all" or batch > program.held_trials:
        return program
    learning = [*program.learning, *program.learning_together]
    variables, update = dict(program.variables), list[Operation]()
    for applying in program.update:
        cleared = [key for key, value in getattr(applying, "statements", ()) if value == "0"]
        adding = [place for place, each in enumerate(learning) if each.writes & {*cleared}]
        place = adding[0] if len(adding) == 1 else None
        # This works only if one operation gives the whole change, for all the batch's trials.
        if (
            place is None
            or not _is_plain(applying)
            or (batch > 1 and place < len(program.learning))
            or not all(commute(applying, each) for each in (*learning[place + 1 :], *update))
        ):
            update.append(applying)
            continue
        assert isinstance(applying, Update | Learn)
        (key,), first = cleared, learning[place]
        variables[key] = replace(variables[key], lasts="temporary")
        after = tuple(each for each in applying.statements if each[0] != key)
        if isinstance(first, Learn):
            learning[place] = replace(first, before=((key, "0"),), after=after)
        elif isinstance(first, Update):
            learning[place] = replace(first, statements=((key, "0"), *first.statements, *after))
    alone = len(program.learning)
    return replace(
        program,
        variables=variables,
        learning=tuple(learning[:alone]),
        learning_together=tuple(learning[alone:]),
        update=tuple(update),
    )


def _is_plain(operation: Operation) -> bool:
    """Whether it only adds the change. Shared weights must first gather one from each window."""
    if isinstance(operation, Learn):
        return operation.only_applies_change and not operation.projection.wiring.shared
    return isinstance(operation, Update)
