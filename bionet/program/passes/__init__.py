"""Optimisations. Each takes a Program and gives one that is quicker to run.

Any of them can be left out. They leave every bit of the results as it was, except that
`send_changes`, and `hold_trials` where windows share their weights, add in another order.
"""

from collections.abc import Callable, Collection

from bionet.program.passes.apply_at_once import apply_at_once
from bionet.program.passes.by_receiver import by_receiver
from bionet.program.passes.choose_early import choose_early
from bionet.program.passes.drop_unread import drop_unread
from bionet.program.passes.effective_on_demand import effective_on_demand
from bionet.program.passes.fuse import fuse
from bionet.program.passes.hold_trials import hold_trials
from bionet.program.passes.keep_last_sum import keep_last_sum
from bionet.program.passes.largest_in_passing import largest_in_passing
from bionet.program.passes.send_changes import send_changes
from bionet.program.passes.send_once import send_once
from bionet.program.passes.separate_phases import separate_phases
from bionet.program.passes.skip_silent import skip_silent
from bionet.program.structure import Program

PASSES: dict[str, Callable[[Program], Program]] = {
    each.__name__: each
    for each in (
        choose_early,
        send_once,
        send_changes,
        keep_last_sum,
        effective_on_demand,
        separate_phases,
        fuse,
        largest_in_passing,
        hold_trials,
        apply_at_once,
        skip_silent,
        by_receiver,
        drop_unread,
    )
}
"""In the order in which they run."""


def optimise(program: Program, without: Collection[str] = ()) -> Program:
    for name, change in PASSES.items():
        if name not in without:
            program = change(program)
    return program
