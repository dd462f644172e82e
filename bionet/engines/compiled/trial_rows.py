"""The rows of one trial: present its pattern, run its phases, and score and record the answer."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from bionet.engines.compiled.linking import Linker
from bionet.engines.compiled.memory import COMMON, Address
from bionet.engines.compiled.record_buffer import IN_TESTS, IN_TRAINING, TrialRecord
from bionet.engines.compiled.records import SCORING
from bionet.engines.compiled.table import SLOT, InPython, Row, Rows, SideBySide, Word
from bionet.measures.scores import TOTALS
from bionet.plan import Layer, Readout
from bionet.program.operations import Learn, Send
from bionet.program.structure import MATCHED_KIND, ROUTINES, SHOWS_TARGET, phase_key


class TrialRows:
    """Builds the rows. It adds its fields to the Layout at once, before memory is allocated."""

    def __init__(self, linker: Linker) -> None:
        self.kernel, self.announce, layout = linker.kernel, linker.announce, linker.layout
        self.layout, self.program, self.plan = layout, layout.program, layout.program.plan
        routines = (name for name in ROUTINES if name != "learning_together")
        self.routines = {name: linker.rows(getattr(self.program, name)) for name in routines}
        self.phases = [linker.rows(phase.operations) for phase in self.program.phases]
        self.interventions = [linker.rows(phase.intervention) for phase in self.program.phases]
        weighed = (x for x in self.program.trial_start if isinstance(x, Send | Learn))
        self.sent_once = linker.rows(tuple(weighed))
        """The sums that are worked out at a trial's start, for all its phases."""
        self.record = TrialRecord(layout)
        self.score_count = len(self.plan.scored) * len(TOTALS) + 1
        # An epoch's end looks at the first totals, even if nothing is scored.
        spare = 8 * layout.lanes * len(TOTALS)
        layout.add("scores", self.score_count * layout.lanes, np.float64, COMMON, spare)
        # Over an epoch's training trials: each phase's unsettled count and steps, then the hits,
        # and then the trials that were shown their answer.
        layout.add("tally", (2 * len(self.phases) + 2) * layout.lanes, np.float64, COMMON)
        layout.add("chosen", 1, np.int64)
        layout.add_reals("non_finite", 1, COMMON)
        self.fetched = {layer.key: f"{layer.key}_pattern" for layer in self.plan.visible}
        """The variable that gets a row of each table of patterns."""
        self.fetched |= {"kind": MATCHED_KIND} if self.plan.kinds else {}
        for table in self.fetched:
            for use in ("train", "test"):
                layout.add(f"{table}.{use}", 1, np.int64, COMMON)
        for layer in filter(self.plan.is_scored, self.plan.layers):
            layout.add(f"{layer.key}.scoring", 1, SCORING, COMMON)
            layout.add_reals(f"{layer.key}.span", layer.size, COMMON)
            layout.add_reals(f"{layer.key}.scores", len(TOTALS))

    def total(self, name: str, place: int) -> Address:
        """One of the `scores` or of the `tally`."""
        return self.layout.fields[name].address.plus(8 * self.layout.lanes * place)

    def present(self, use: str) -> Rows:
        choose = self.kernel("trials.choose", slot=SLOT, key="trial_key")
        return [choose, *self.fetch("trials.fetch", use)]

    def fetch(self, kernel: str, use: str, **arguments: Any) -> Iterator[Row]:
        for table, target in self.fetched.items():
            ends = {"table": f"{table}.{use}", "target": target}
            yield self.kernel(kernel, size=self.layout.size(target), **ends, **arguments)

    def side_by_side(self, branches: Sequence[Rows], trials: Word, first: int) -> SideBySide:
        row = self.kernel("sending.side_by_side", trials=trials, first=first, most=len(branches))
        return SideBySide(row, branches)

    def settle(self, phases: int, may_pair: bool = False, started: Rows = ()) -> Rows:
        """A trial's first `phases` phases, with what comes before and after them."""
        rows: list[Any] = [row for phase in self.phases[:phases] for row in phase]
        if may_pair and self.program.pairs_phases and self.program.held_trials > 1:
            rows = [self.side_by_side(self.phases, self.layout.fixed([2], np.int64), 0)]
        elif self.layout.lanes > 1 and self.program.pairs_phases and phases == 2:
            # Neither phase waits for the other, so the processor can overlap their rows.
            rows = [row for pair in zip_longest(*self.phases) for row in pair if row]
        for phase in (phase for phase in self.plan.phases[:phases] if not phase.formulas):
            for layer in (layer for layer in phase.free if layer.range[1] > 1e300):
                values = self.program.activity(layer, phase.index)
                rows.append(self.kernel("trials.check_finite", values=values, size=layer.size))
        return [*self.routines["trial_start"], *started, *rows, *self.routines["trial_end"]]

    def in_training(self, may_pair: bool = False, use: str = "train") -> Rows:
        started = InPython(partial(self.announce, "trial_started", 0), "trial_started")
        return [*self.present(use), *self.settle(len(self.phases), may_pair, [started])]

    def learning(self) -> Rows:
        ended = InPython(partial(self.announce, "trial_ended", len(self.phases) - 1), "trial_ended")
        return [ended, *self.routines["learning"]]

    def scoring(self, kernel: str, readout: Readout, layer: Layer, **arguments: Any) -> Row:
        names = {"span": f"{layer.key}.span", "scoring": f"{layer.key}.scoring", **arguments}
        act, target = self.program.activity(layer, readout.phase.index), f"{layer.key}_pattern"
        return self.kernel(kernel, act=act, target=target, size=layer.size, **names)

    def _score(self, readout: Readout) -> Iterator[Row]:
        for layer in readout.layers:
            yield self.scoring("trials.score", readout, layer, found=f"{layer.key}.scores")

    def tally(self, totals: str, figures: Sequence[tuple[int, int, str]]) -> Iterator[Row]:
        """Add figures of the phases that take steps: a total's position, a phase, and a name."""
        words: list[Word | str] = []
        for place, phase, name in figures:
            if not (self.plan.phases[phase].exact or self.plan.phases[phase].formulas):
                words += [place, phase_key(phase, name)]
        if words:
            yield self.kernel("trials.tally", words, totals=totals, count=len(words) // 2)

    def _record(self, mode: int) -> Row:
        keys = self.record.spans
        words: list[Any] = [word for key in keys for word in (key, self.layout.size(key))]
        sizes = {"width": self.record.size, "count": len(keys)}
        return self.kernel("trials.record", words, mode=mode, **sizes)

    def after_test(self, phases: int) -> Iterator[Row]:
        last = self.score_count - 1
        yield from self.tally("scores", [(last, phase, "unsettled") for phase in range(phases)])
        for place, (readout, only) in enumerate(self.plan.scored):
            if readout.phase.index < phases:
                yield from () if only else self._score(readout)
                layers = [only] if only else readout.layers
                words = [f"{x.key}.{name}" for x in layers for name in ("scores", "scoring")]
                totals = self.total("scores", place * len(TOTALS))
                yield self.kernel("trials.add_scores", words, totals=totals, layers=len(layers))
        yield self._record(IN_TESTS)

    def after_training(self) -> Iterator[Row]:
        count, answers = len(self.phases), []
        names = ("unsettled", "steps") * count
        yield from self.tally("tally", [(k, k // 2, name) for k, name in enumerate(names)])
        for readout in self.plan.readouts[:1]:
            yield from self._score(readout)
            answers = [f"{layer.key}.scores" for layer in readout.layers]
        accurate, left_out = (self.total("tally", 2 * count + k) for k in (0, 1))
        if answers and any(kind.shows_target for kind in self.plan.kinds):
            yield self.kernel(
                "trials.leave_out", shown=SHOWS_TARGET, total=left_out, found=answers[0]
            )
        yield self.kernel("trials.count_trial", answers, accurate=accurate, layers=len(answers))
        yield self._record(IN_TRAINING)
