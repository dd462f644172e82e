"""The rows of batches, tests and epochs, around those of trials."""

import numpy as np

from bionet.engines.compiled.formula_rows import learn_row
from bionet.engines.compiled.memory import NETWORK, Address
from bionet.engines.compiled.table import Branch, InWorkspace, Rows
from bionet.engines.compiled.trial_rows import TrialRows
from bionet.program.operations import Draw, Learn


class Schedule:
    """Builds the rows. Trials that are held together run side by side, unless they go `alone`.

    Then each ends before the next begins, as listeners expect.
    """

    def __init__(self, trial: TrialRows) -> None:
        self.trial, self.kernel, self.layout = trial, trial.kernel, trial.layout
        self.program, self.plan = trial.program, trial.plan
        self.batch, self.held = self.plan.settings.training.batch, self.program.held_trials
        self.held_in_training = self.held if self.batch == "all" else min(self.batch, self.held)
        self.learning_together = self.learning_share(0, 1)

    def learning_share(self, share: int, shares: int) -> Rows:
        """One thread's part of the learning of all the trials that are held."""
        trials = None if self.batch == 1 else self.layout.in_control("trials")
        together = (x for x in self.program.learning_together if isinstance(x, Learn))
        return [learn_row(self.layout, each, trials, share, shares) for each in together]

    def together(self, rows: Rows, slots: range) -> Rows:
        """The same rows for each of these trials that is held, side by side."""
        branches = [[InWorkspace(slot, rows)] for slot in slots]
        return [self.trial.side_by_side(branches, self.layout.in_control("trials"), slots.start)]

    def _in_turn(self, rows: Rows, held: int) -> Rows:
        later: Rows = []
        for slot in reversed(range(1, held)):
            is_held = self.kernel("trials.is_held", slot=slot)
            later = [Branch("if", is_held, [InWorkspace(slot, rows), *later])]
        return [*rows, *later]

    def as_test(self, rows: Rows, phases: int) -> Rows:
        begin = self.kernel("epochs.begin_test", size=self.trial.score_count, phases=phases)
        return [begin, *rows, self.kernel("epochs.end_test")]

    def test(self, phases: int, alone: bool) -> Rows:
        """Score the patterns from the control's `first` to its `last`, with learning off."""
        trial = [*self.trial.present("test"), *self.trial.settle(phases)]
        ending, held = [*self.trial.after_test(phases)], self.held
        if alone or held == 1:
            rows = self._in_turn([*trial, *ending], held)
        else:
            rows = [*self.together(trial, range(held)), *self._in_turn(ending, held)]
        has_more = self.kernel("epochs.hold_next", held=held)
        return self.as_test([Branch("repeat", has_more, rows)], phases)

    def _as_batch(self, rows: Rows) -> Rows:
        routines, first, last = self.trial.routines, [], []
        if schedule := self.plan.settings.learning.schedule:
            # Steps start from a factor of 1, and other shapes from their first.
            epochs, factors = schedule.epochs, schedule.factors
            knots = [[-1, *epochs], [1 if schedule.shape == "steps" else factors[0], *factors]]
            pairs = self.layout.fixed(np.transpose(knots), float)
            first = [self.kernel("epochs.find_in_schedule", knots=pairs, count=len(epochs) + 1)]
        if any(isinstance(each, Draw) for each in self.program.update):
            last = [self.kernel("timing.count_update")]
        return [*first, *routines["batch_start"], *rows, *routines["update"], *last]

    def trial_by_hand(self) -> Rows:
        """One training trial on the first test pattern, as a batch of its own."""
        rows = [*self.trial.in_training(use="test"), *self.trial.learning()]
        return self._as_batch([*rows, *self.learning_together])

    def epochs(self, test: Rows, alone: bool, trials: Rows = (), learning: Rows = ()) -> Rows:
        """Train, and test after each epoch, until the trials run out or some network stops.

        Threads give their own rows for the `trials` that are held, and for their `learning`.
        """
        kernel, trial, held = self.kernel, self.trial, self.held_in_training
        ending = [*trial.after_training(), *trial.learning()]
        if alone or held == 1:
            rows = self._in_turn([*trial.in_training(may_pair=not alone), *ending], held)
        else:
            trials = trials or self.together(trial.in_training(), range(held))
            rows = [*trials, *self._in_turn(ending, held)]
        rows = [*rows, *(learning or self.learning_together)]
        if self.batch != held:
            rows = [Branch("repeat", kernel("epochs.hold_next", held=held), rows)]
        batch = [
            Branch("if", kernel("epochs.prepare_epoch"), trial.routines["epoch_start"]),
            *self._as_batch(rows),
            Branch("if", kernel("epochs.end_batch", phases=len(trial.phases)), self._end(test)),
        ]
        return [Branch("while", kernel("epochs.begin_batch", held=held), batch)]

    def _end(self, test: Rows) -> Rows:
        kernel, layout = self.kernel, self.layout
        answers = sum(layer.size for readout in self.plan.readouts[:1] for layer in readout.layers)
        sizes = {"size": self.trial.score_count, "tally_size": layout.fields["tally"].size}
        return [
            Branch("if", kernel("epochs.is_test_due", held=self.held), test),
            kernel("trials.check_finite", values=Address(NETWORK, 0), size=layout.network_size),
            *([kernel("epochs.log_epoch", **sizes)] if layout.lanes == 1 else ()),
            kernel("epochs.end_epoch", answers=answers),
        ]
