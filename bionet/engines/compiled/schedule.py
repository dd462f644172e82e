"""The rows of trials, batches, tests and epochs, around those of a Program's own routines."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from bionet.engines.compiled.formula_rows import learn_row
from bionet.engines.compiled.linking import Linker
from bionet.engines.compiled.memory import COMMON, NETWORK, Address
from bionet.engines.compiled.records import SCORING, VECTOR_BYTES
from bionet.engines.compiled.table import SLOT, Branch, InPython, InWorkspace, Row, Rows, SideBySide
from bionet.measures.scores import TOTALS
from bionet.plan import Layer, Readout
from bionet.plan.variables import recorded_of_layers
from bionet.program.operations import Draw, Learn
from bionet.program.structure import ROUTINES, SCHEDULE, phase_key

IN_TRAINING, IN_TESTS = 1, 2
"""Which trials go to the record buffer."""


class Schedule:
    """Making one gives the Layout all its fields. Its methods add none."""

    def __init__(self, linker: Linker) -> None:
        self.linker, self.kernel, layout = linker, linker.kernel, linker.layout
        self.layout, self.program, self.plan = layout, layout.program, layout.program.plan
        plan, self.control, self.lanes = self.plan, layout.control, layout.lanes
        self.held = self.program.held_trials
        self.routines = {
            x: linker.rows(getattr(self.program, x)) for x in ROUTINES if x != "learning_together"
        }
        self.phases = [linker.rows(phase.operations) for phase in self.program.phases]
        self.interventions = [linker.rows(phase.intervention) for phase in self.program.phases]
        self.learning_together = self.learning_share(0, 1)
        self.score_count = len(plan.scored) * len(TOTALS) + 1
        # An epoch's end looks at the totals even if nothing is scored.
        self.scores = layout.add(
            "scores",
            self.score_count * self.lanes,
            np.float64,
            COMMON,
            8 * self.lanes * len(TOTALS),
        )
        self.tally = self._totals("tally", 2 * len(plan.phases) + 1)
        """Over an epoch's training trials: each phase's unsettled count and steps, then the hits."""
        self.non_finite = linker.reals("non_finite", 1, COMMON)
        self.chosen = layout.add("chosen", 1, np.int64)
        self.shuffling = {
            "keys": layout.add("shuffle_keys", self.lanes, np.uint64),
            **linker.shuffling(),
        }
        for layer in plan.visible:
            for use in ("train", "test"):
                layout.add(f"{layer.key}.{use}", 1, np.int64, COMMON)
        for layer in (layer for layer in plan.layers if plan.is_scored(layer)):
            layout.add(f"{layer.key}.scoring", 1, SCORING, COMMON)
            linker.reals(f"{layer.key}.span", layer.size, COMMON)
            linker.reals(f"{layer.key}.scores", len(TOTALS))
        figures = (
            phase_key(phase.index, name)
            for phase in plan.phases
            for name in ("steps", "unsettled", "residual", "response")
        )
        results = (
            self.program.activity(x, phase.index) for phase in plan.phases for x in plan.layers
        )
        self.variables = recorded_of_layers(plan) if self.lanes == 1 else []
        asked = (self.program.result(x, each.index) for each in plan.phases for x in self.variables)
        keys = dict.fromkeys([*figures, *results, *filter(None, asked)])
        self.recorded = [key for key in keys if key in layout.fields]
        """The variables of a trial record, in order."""

    def _totals(self, name: str, count: int) -> Address:
        return self.layout.add(name, count * self.lanes, np.float64, COMMON)

    def total(self, totals: Address, place: int) -> Address:
        return totals.plus(8 * self.lanes * place)

    def learning_share(self, share: int, shares: int) -> Rows:
        """One thread's part of the learning of all the trials that are held."""
        trials = (
            self.layout.in_control("trials") if self.plan.settings.training.batch != 1 else None
        )
        together = (x for x in self.program.learning_together if isinstance(x, Learn))
        return [learn_row(self.layout, each, trials, share, shares) for each in together]

    def present(self, use: str) -> Rows:
        layout, kernel = self.layout, self.kernel
        rows = [
            kernel(
                "trials.choose",
                control=self.control,
                slot=SLOT,
                chosen=self.chosen,
                key=self.linker.trial_key,
                continues=layout["continues"],
            )
        ]
        return [
            *rows,
            *(
                kernel("trials.fetch", chosen=self.chosen, **self.pattern_of(x, use))
                for x in self.plan.visible
            ),
        ]

    def pattern_of(self, layer: Layer, use: str) -> dict[str, Any]:
        return {
            "table": self.layout[f"{layer.key}.{use}"],
            "target": self.layout[f"{layer.key}_pattern"],
            "size": layer.size,
        }

    def settle(self, phases: int, alone: bool = True) -> Rows:
        """A trial's first `phases` phases. Unless `alone`, they may be paired."""
        rows = [row for phase in self.phases[:phases] for row in phase]
        if not alone and self.program.pairs_phases and phases == 2 and self.held > 1:
            rows = [self._side_by_side(self.phases, self.layout.fixed([2], np.int64), 0)]
        checks = [
            self.kernel(
                "trials.check_finite",
                values=self.layout[self.program.activity(x, phase.index)],
                size=x.size,
                flag=self.non_finite,
            )
            for phase in self.plan.phases[:phases]
            for x in phase.free
            if x.range[1] > 1e300 and not phase.formulas
        ]
        return [*self.routines["trial_start"], *rows, *checks, *self.routines["trial_end"]]

    def _side_by_side(self, branches: Sequence[Rows], trials: Any, first: int) -> SideBySide:
        return SideBySide(
            self.kernel(
                "sending.side_by_side", trials=trials, first=first, like=0, most=len(branches)
            ),
            branches,
        )

    def together(self, trial: Rows, slots: range) -> Rows:
        branches = [[InWorkspace(slot, trial)] for slot in slots]
        return [self._side_by_side(branches, self.layout.in_control("trials"), slots.start)]

    def _in_turn(self, rows: Rows, held: int) -> Rows:
        """The same rows for each of the trials that are held."""
        later: Rows = []
        for slot in reversed(range(1, held)):
            is_held = self.kernel("trials.is_held", control=self.control, slot=slot)
            later = [Branch("if", is_held, [InWorkspace(slot, rows), *later])]
        return [*rows, *later]

    def scoring_of(self, readout: Readout, layer: Layer) -> dict[str, Any]:
        layout, act = self.layout, self.program.activity(layer, readout.phase.index)
        names = {
            "act": act,
            "target": f"{layer.key}_pattern",
            "span": f"{layer.key}.span",
            "scoring": f"{layer.key}.scoring",
        }
        return {"size": layer.size, **{name: layout[key] for name, key in names.items()}}

    def _score(self, readout: Readout) -> list[Row]:
        return [
            self.kernel(
                "trials.score", found=self.layout[f"{x.key}.scores"], **self.scoring_of(readout, x)
            )
            for x in readout.layers
        ]

    def _tally(self, totals: Address, added: Sequence[tuple[int, int, str]]) -> list[Row]:
        """Add figures of the phases that take steps: a total's position, a phase, and a name."""
        phases = self.plan.phases
        pairs = [
            (place, self.layout[phase_key(k, name)])
            for place, k, name in added
            if not (phases[k].exact or phases[k].formulas)
        ]
        words = [word for pair in pairs for word in pair]
        return [self.kernel("trials.tally", words, like=0, totals=totals, count=len(pairs))] * bool(
            pairs
        )

    def _record(self, mode: int) -> Row:
        words = [
            word for key in self.recorded for word in (self.layout[key], self.layout.size(key))
        ]
        return self.kernel(
            "trials.record",
            words,
            control=self.control,
            mode=mode,
            chosen=self.chosen,
            like=0,
            width=self.record_size,
            count=len(self.recorded),
        )

    @property
    def record_size(self) -> int:
        """With room for the rest of the last vector, since another thread may write what follows."""
        return sum(map(self.layout.size, self.recorded)) + VECTOR_BYTES // 4 * (self.lanes == 1)

    def _end_test_trial(self, phases: int) -> Iterator[Row]:
        yield from self._tally(
            self.scores, [(self.score_count - 1, k, "unsettled") for k in range(phases)]
        )
        for readout in (x for x in self.plan.readouts if x.phase.index < phases):
            yield from self._score(readout)
            for place, (scored, only) in enumerate(self.plan.scored):
                layers = [only] if only else readout.layers
                words = [
                    self.layout[f"{x.key}.{name}"] for x in layers for name in ("scores", "scoring")
                ]
                totals = self.total(self.scores, place * len(TOTALS))
                yield from [
                    self.kernel(
                        "trials.add_scores", words, totals=totals, like=0, layers=len(layers)
                    )
                ] * (scored is readout)
        yield self._record(IN_TESTS)

    def as_test(self, rows: Rows, phases: int) -> Rows:
        modes = {
            "control": self.control,
            "learning": self.layout["learning"],
            "training": self.layout["training"],
        }
        begin = self.kernel(
            "epochs.begin_test", scores=self.scores, size=self.score_count, phases=phases, **modes
        )
        return [begin, *rows, self.kernel("epochs.end_test", **modes)]

    def test(self, phases: int, alone: bool) -> Rows:
        """Score the patterns from the control's `first` to its `last`, with learning off."""
        trial, ending = (
            [*self.present("test"), *self.settle(phases)],
            [*self._end_test_trial(phases)],
        )
        if alone or self.held == 1:
            rows = self._in_turn([*trial, *ending], self.held)
        else:
            rows = [*self.together(trial, range(self.held)), *self._in_turn(ending, self.held)]
        more = self.kernel("epochs.hold_next", control=self.control, held=self.held)
        return self.as_test([Branch("repeat", more, rows)], phases)

    def training_trial(self, alone: bool = True, use: str = "train") -> Rows:
        started = InPython(partial(self.linker.announce, "trial_started", 0), "trial_started")
        first, settling = len(self.routines["trial_start"]), self.settle(len(self.phases), alone)
        return [*self.present(use), *settling[:first], started, *settling[first:]]

    def _end_training_trial(self) -> Iterator[Row]:
        figures = enumerate(("unsettled", "steps"))
        yield from self._tally(
            self.tally,
            [(2 * k + place, k, name) for place, name in figures for k in range(len(self.phases))],
        )
        answers = [
            self.layout[f"{x.key}.scores"]
            for readout in self.plan.readouts[:1]
            for x in readout.layers
        ]
        yield from self._score(self.plan.readouts[0]) if answers else ()
        accurate = self.total(self.tally, 2 * len(self.phases))
        yield self.kernel(
            "trials.count_trial",
            answers,
            control=self.control,
            accurate=accurate,
            like=0,
            layers=len(answers),
        )
        yield self._record(IN_TRAINING)

    def _learning(self) -> Rows:
        ended = InPython(
            partial(self.linker.announce, "trial_ended", len(self.phases) - 1), "trial_ended"
        )
        return [ended, *self.routines["learning"]]

    def _batch_start(self) -> Rows:
        rows, schedule = self.routines["batch_start"], self.plan.settings.learning.schedule
        if schedule is None:
            return rows
        # Steps start from a factor of 1, and other shapes from their first.
        knots = [
            (-1, 1 if schedule.shape == "steps" else schedule.factors[0]),
            *zip(schedule.epochs, schedule.factors, strict=True),
        ]
        places = {name: self.layout[name] for name in SCHEDULE}
        found = self.kernel(
            "epochs.find_in_schedule",
            control=self.control,
            knots=self.layout.fixed(knots, float),
            count=len(knots),
            **places,
        )
        return [found, *rows]

    def _update(self) -> Rows:
        is_random = any(isinstance(each, Draw) for each in self.program.update)
        counting = (
            [self.kernel("timing.count_update", control=self.control, like=0)] if is_random else []
        )
        return [*self.routines["update"], *counting]

    def trial_by_hand(self) -> Rows:
        """One training trial on the first test pattern, as a batch of its own."""
        rows = [*self.training_trial(use="test"), *self._learning(), *self.learning_together]
        return [*self._batch_start(), *rows, *self._update()]

    def epochs(
        self, test: Rows, alone: bool, trials: Rows | None = None, learning: Rows | None = None
    ) -> Rows:
        """Train, and test after each epoch, until the trials run out or some network stops.

        Threads give their own rows for the `trials` that are held, and for their `learning`.
        """
        kernel, control, layout, batch = (
            self.kernel,
            self.control,
            self.layout,
            self.plan.settings.training.batch,
        )
        held = self.held if batch == "all" else min(batch, self.held)
        ending = [*self._end_training_trial(), *self._learning()]
        if alone or held == 1:
            rows = self._in_turn([*self.training_trial(alone), *ending], held)
        else:
            rows = [
                *(trials or self.together(self.training_trial(), range(held))),
                *self._in_turn(ending, held),
            ]
        rows = [*rows, *(learning or self.learning_together)]
        if batch != held:
            rows = [Branch("repeat", kernel("epochs.hold_next", control=control, held=held), rows)]
        answers = sum(layer.size for readout in self.plan.readouts[:1] for layer in readout.layers)
        epoch_end = [
            Branch(
                "if", kernel("epochs.is_test_due", control=control, like=0, held=self.held), test
            ),
            kernel(
                "trials.check_finite",
                values=Address(NETWORK, 0),
                size=layout.network_size,
                flag=self.non_finite,
            ),
            *self._log(),
            kernel(
                "epochs.end_epoch",
                control=control,
                non_finite=self.non_finite,
                busy=self.linker.busy,
                scores=self.scores,
                last_error=layout["last_error"],
                answers=answers,
            ),
        ]
        batch_rows = [
            Branch(
                "if",
                kernel("epochs.prepare_epoch", control=control, **self.shuffling),
                self.routines["epoch_start"],
            ),
            *self._batch_start(),
            *rows,
            *self._update(),
            Branch(
                "if",
                kernel("epochs.end_batch", control=control, phases=len(self.phases)),
                epoch_end,
            ),
        ]
        return [
            Branch(
                "while",
                kernel("epochs.begin_batch", control=control, held=held, share=layout["share"]),
                batch_rows,
            )
        ]

    def _log(self) -> Rows:
        sizes = {"size": self.score_count, "tally_size": 2 * len(self.phases) + 1}
        return [
            self.kernel(
                "epochs.log_epoch",
                control=self.control,
                scores=self.scores,
                tally=self.tally,
                **sizes,
            )
        ]
