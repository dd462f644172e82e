"""Hold several trials at once, so that each weight that is fetched serves them all.

They can then settle side by side, and one visit to a synapse adds up all their changes. Windows
that share their weights are visited one after another, so their sum is rounded in another order.
"""

from dataclasses import replace

from bionet.program.operations import Learn, commute
from bionet.program.structure import WITHIN_TRIAL, Program

MOST_TRIALS = 32
IN_TESTS = 8
"""How many a large network holds even if it learns from one at a time."""
LARGE = 8192
"""The weights in a dense projection that make a network large. Fewer stay in cache anyway."""


def hold_trials(program: Program) -> Program:
    plan, batch = program.plan, program.plan.settings.training.batch
    if program.in_lanes or plan.is_sequential or not plan.learns:
        return program
    held = MOST_TRIALS if batch == "all" else min(batch, MOST_TRIALS)
    if any(p.wiring.count >= LARGE and p.wiring.shape[2] > 1 for p in plan.projections):
        held = max(held, IN_TESTS)
    # A Learn can wait for the other trials if nothing but its own trial gives what it reads.
    lasting = {
        key
        for each in program.learning
        for key in each.writes
        if program.variables[key].lasts not in WITHIN_TRIAL
        or program.variables[key].scope == "synapse"
    }
    together = [
        each
        for place, each in enumerate(program.learning)
        if isinstance(each, Learn)
        and all(commute(each, later) for later in program.learning[place + 1 :])
        and not any(
            (each.reads & other.writes | each.writes & other.reads) & lasting
            for other in program.learning[:place]
        )
    ]
    learning = tuple(each for each in program.learning if not any(each is x for x in together))
    return replace(program, held_trials=held, learning=learning, learning_together=tuple(together))
