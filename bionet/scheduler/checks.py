"""Everything that can be known to be wrong with a run before it is compiled."""

import networkx as nx

from bionet.data import Dataset
from bionet.plan import Plan, check_learnable
from bionet.plan.changes import check_change
from bionet.plan.kinds import check_matched
from bionet.scheduler.event_queue import EventQueue
from bionet.scheduler.stopping import Stopping


def check_run(graph: nx.DiGraph, plan: Plan, data: Dataset | None = None) -> None:
    check_learnable(plan)
    queue = EventQueue()
    for event in plan.settings.events:
        check_change(graph, plan, event, queue.add(event, 0).key)
    queue.check(plan, data, 0, plan.settings.training.epochs)
    if data is not None:
        Stopping(plan, data)
        # The patterns that a `where` asks for may be among those that an event brings.
        if not any(x.data is not None or (x.test and x.test.data) for x in plan.settings.events):
            check_matched(plan, [data.splits["train"]], [*data.splits.values()])
