"""Drop the statements whose results nothing reads, and the variables that nothing names."""

from dataclasses import dataclass, replace
from typing import Any

from bionet.program.operations import (
    Emit,
    Learn,
    Loop,
    Operation,
    Operations,
    Update,
    When,
    keys_in,
)
from bionet.program.structure import WITHIN_TRIAL, Program


def drop_unread(program: Program) -> Program:
    variables = program.variables
    lasting = {key for key, each in variables.items() if each.lasts not in WITHIN_TRIAL}
    results = {key for phase in program.phases for key in phase.results.values()}
    wanted = {*program.reported, *(() if program.in_lanes else results)}
    live, routines, phases = wanted, dict[str, Any](), []
    for name in ("update", "learning_together", "learning", "trial_end"):
        routines[name], live = _Pruner(lasting).pruned(getattr(program, name), live | wanted)
    for phase in reversed(program.phases):
        shown = {phase.places.get(key, key) for key in phase.results}
        shown |= {key for each in phase.intervention for key in each.reads}
        operations, live = _Pruner(lasting, shown).pruned(phase.operations, live | wanted)
        phases.append(replace(phase, operations=operations))
    routines["trial_start"], _ = _Pruner(lasting).pruned(program.trial_start, live | wanted)
    program = replace(program, phases=tuple(reversed(phases)), **routines)

    named = wanted | {key for key in lasting if variables[key].scope != "synapse"}
    for each in program.operations():
        named |= each.reads | each.writes - getattr(each, "scratch", frozenset())
    return replace(program, unused=frozenset(variables.keys() - named))


@dataclass
class _Pruner:
    lasting: set[str]
    shown: set[str] | frozenset[str] = frozenset()
    """What a listener may read."""

    def pruned(self, operations: Operations, live: set[str]) -> tuple[Operations, set[str]]:
        """The operations that matter if `live` is read afterwards, and what is live before them."""
        kept: list[Operation] = []
        for each in reversed(operations):
            if isinstance(each, Emit):
                live = live | self.shown
            elif isinstance(each, Loop):
                live = live | replace(each, body=()).reads
                while not (found := self.pruned(each.body, live))[1] <= live:
                    live = live | found[1]
                each, live = replace(each, body=found[0]), found[1]
            elif isinstance(each, When):
                body, before = self.pruned(each.body, live)
                if not body:
                    continue
                each, live = replace(each, body=body), live | before | {each.value, each.least}
            elif each.writes & live or each.writes & self.lasting:
                each = self._trimmed(each, (each.writes & live) | (each.writes & self.lasting))
                live = live - each.writes | each.reads
            else:
                continue
            kept.append(each)
        return tuple(reversed(kept)), live

    @staticmethod
    def _trimmed(operation: Operation, stored: set[str]) -> Operation:
        if isinstance(operation, Update):
            kept, live = [], stored
            for key, formula in reversed(operation.statements):
                if key in live:
                    kept.append((key, formula))
                    live = live - {key} | {*keys_in(formula)}
            operation = replace(operation, statements=tuple(reversed(kept)))
        if isinstance(operation, Update | Learn):
            return replace(operation, scratch=frozenset(operation.writes - stored))
        return operation
