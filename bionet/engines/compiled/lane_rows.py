"""An ensemble's own rows: a pattern for each lane, a queue, and a short stop test."""

from collections.abc import Iterator

import numpy as np

from bionet.engines.compiled.linking import Linker
from bionet.engines.compiled.memory import COMMON, CONTROL_ADDRESS, NETWORK, Address
from bionet.engines.compiled.schedule import Schedule
from bionet.engines.compiled.table import Branch, Row, Rows
from bionet.engines.compiled.trial_rows import TrialRows
from bionet.measures.scores import TOTALS


class _LaneTrialRows(TrialRows):
    def present(self, use: str) -> Rows:
        if use == "test":
            return super().present(use)
        order, first = map(self.layout.in_control, ("order", "first"))
        return [*self.fetch("trials.fetch_by_lane", use, rows=order, place=first)]

    def after_training(self) -> Iterator[Row]:
        return self.tally("tally", [(0, phase, "unsettled") for phase in range(len(self.phases))])


class LaneSchedule(Schedule):
    def __init__(self, linker: Linker) -> None:
        super().__init__(_LaneTrialRows(linker))
        layout = self.layout
        layout.add_reals("occupied", 1)
        layout.add("last_failed", layout.lanes, np.float64)
        layout.add("choices_address", 1, np.int64, COMMON)
        network = {"network": Address(NETWORK, 0), "size": layout.network_size}
        self._queue = {"progress": CONTROL_ADDRESS, **network}

    def _until_an_error(self) -> Rows:
        """Find which networks are solved. No other scores of an epoch are kept.

        To show that a network is not solved takes one wrong answer. So each starts with the pattern
        that it last got wrong, and goes on only while it is right.
        """
        trial, readout, zero = self.trial, self.plan.readouts[0], self.layout.fixed([0], np.int64)
        rows = [
            *trial.fetch("trials.fetch_by_lane", "test", rows="choices_address", place=zero),
            *trial.settle(readout.phase.index + 1),
            *(trial.scoring("trials.keep_if_right", readout, layer) for layer in readout.layers),
        ]
        right = trial.total("scores", TOTALS.index("right"))
        loop = Branch("repeat", self.kernel("queue.is_any_right", right=right), rows)
        return self.as_test([self.kernel("queue.begin_stop_test"), loop], 0)

    def train_queue(self, needs_all_scores: bool) -> Rows:
        phases = self.plan.readouts[0].phase.index + 1 if self.plan.readouts else 0
        test = self.test(phases, alone=True) if needs_all_scores else self._until_an_error()
        error = self.trial.total("scores", TOTALS.index("activity_sse"))
        refill = self.kernel("queue.refill", unsettled="tally", squared_error=error, **self._queue)
        return [Branch("while", refill, self.epochs(test, alone=True))]

    def test_queue(self, phases: int) -> Rows:
        log = self.kernel("queue.log_test", size=self.trial.score_count)
        load = self.kernel("queue.load_for_test", **self._queue)
        return [Branch("while", load, [*self.test(phases, alone=True), log])]
