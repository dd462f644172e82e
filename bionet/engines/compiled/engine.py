"""The compiled engine: one network, whose epochs run without Python."""

import os
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Patterns
from bionet.engines.compiled import threads
from bionet.engines.compiled.base import LoadedProgram
from bionet.engines.compiled.carried import Carried
from bionet.engines.compiled.interventions import imposed
from bionet.engines.compiled.linking import Linker
from bionet.engines.compiled.listening import Listeners
from bionet.engines.compiled.memory import NETWORK, Layout
from bionet.engines.compiled.presenting import sequence_bounds
from bionet.engines.compiled.reading import Reader
from bionet.engines.compiled.record_buffer import IN_TESTS, IN_TRAINING
from bionet.engines.compiled.schedule import Schedule
from bionet.engines.compiled.table import InPython, InWorkspace, Rows, Table
from bionet.engines.compiled.trial_rows import TrialRows
from bionet.engines.integration import as_updates
from bionet.errors import TopologyError
from bionet.measures.trials import Activity, State, Trials, by_layer
from bionet.plan import Plan, Weights
from bionet.plan.kinds import UNMATCHED
from bionet.plan.variables import NamedVariable, learned_variables
from bionet.program import Program, lower
from bionet.program.passes import optimise
from bionet.program.structure import phase_key, weight_keys
from bionet.scheduler.events import AFTER_TRIALS, Callback, Event
from bionet.scheduler.interfaces import Checkpoint, Chunk, Steps
from bionet.scheduler.interventions import Interventions
from bionet.scheduler.stopping import TRAINING, Goal


class CompiledEngine(LoadedProgram):
    """Implements `scheduler.interfaces.Engine`. With `shares`, it uses that engine's weights."""

    cores = threads.available_cores()
    """How many its tests and batches may use."""

    def __init__(self, source: Plan | Program, shares: "CompiledEngine | None" = None) -> None:
        program = source if isinstance(source, Program) else self._program(source)
        plan, layout = program.plan, Layout(program, 1, shares.layout if shares else None)
        self._listeners = Listeners()
        schedule = Schedule(TrialRows(self._linker(layout)))
        super().__init__(schedule, shares.memory if shares else None)
        self._reader: Reader = Reader(self.memory, shares._reader if shares else None)
        self._listeners.reader = self._reader
        self._carried, self._learned = Carried(self.memory), learned_variables(plan)
        for name, keys in self._stream_keys(plan.replicate).items():
            getattr(self.control, name)[0] = keys[0]
        derived = {key for each in self.program.refresh for key in each.writes}
        self._refreshes_first = bool(shares and derived - layout.borrowed)
        """Whether it has effective weights that the weights' owner does not keep up to date."""
        lasting = (
            x for x, each in self.program.variables.items() if each.lasts in ("sequence", "run")
        )
        self._saved = [key for key in lasting if key in layout.fields and key not in derived]
        self._tables: dict[Hashable, Table] = {}
        self._tuned, self._constants = plan, {plan: _constants(self.program)}
        self.interventions = Interventions()

    def _program(self, plan: Plan) -> Program:
        return optimise(as_updates(lower(plan)), self.without)

    def _linker(self, layout: Layout) -> Linker:
        return Linker(layout, self._listeners.announce)

    def _table(self, key: Hashable, rows: Callable[[], Rows]) -> Table:
        """The table for this key and the present listeners, made when it is first needed."""
        if (key := (key, self._listeners.events)) not in self._tables:
            self._tables[key] = Table(rows(), self.memory, self._listeners.events)
        return self._tables[key]

    def _refresh(self) -> None:
        if self.program.refresh:
            self._table("refresh", lambda: self.trial.routines["refresh"])()

    def replan(self, plan: Plan) -> None:
        """Go on under other settings, with the same weights. Between trials only."""
        state, labelled = self.checkpoint(), self.labelled
        if plan.optimiser[0] is not self.plan.optimiser[0]:  # it may leave momentum in the change
            for key in weight_keys(plan):
                state.pop(f"{key}_change", None)
        type(self).__init__(self, plan)
        self.restore(state)
        self.labelled = labelled

    def retune(self, plan: Plan) -> None:
        """Take on another plan's values, such as gains and time constants, even within a phase."""
        if plan not in self._constants:
            other = self._program(plan)
            ours, theirs = (
                ([*each.operations()], [phase.dt for phase in each.plan.phases])
                for each in (self.program, other)
            )
            if ours != theirs:
                raise TopologyError(
                    "within a phase, an event can set numbers such as gains, but not dt, and it "
                    "cannot switch a part of a model on or off. For that, start the parameter "
                    "at a tiny value in place of 0, or set it between trials."
                )
            self._constants[plan] = _constants(other)
        old, self._tuned = self._constants[self._tuned], plan
        # A rate that is changed within a phase is put back before any learning.
        for key, value in self._constants[plan].items():
            if not np.array_equal(value, old[key]):
                self.memory.write(key, value)
        self._impose(self.interventions, Interventions({}, self.interventions.alive))
        self._intervene()

    def impose(self, interventions: Interventions, phase: str | None = None) -> None:
        """Put interventions in force from the next phase on or, given its name, in this one."""
        self._impose(interventions, self.interventions)
        if phase is not None:
            self._intervene()

    def _impose(self, now: Interventions, before: Interventions) -> None:
        for key, values in imposed(self._tuned, now, before):
            self.memory.write(key, values)
        if now.alive is not before.alive:
            self._refresh()
        self.interventions = now

    def _intervene(self) -> None:
        """Let the phase that a listener has interrupted take in what has changed."""
        if where := self._listeners.interrupted:
            rows = [InWorkspace(where[1], self.trial.interventions[where[0]])]
            self._table(where, lambda: rows)()

    def await_steps(self, steps: Sequence[int]) -> None:
        """The phase under way is not settled until after these steps.

        If nobody else listens to steps, the table comes back to Python only at these.
        """
        listeners = self._listeners
        assert listeners.interrupted is not None
        phase, slot = listeners.interrupted
        self.memory.view(phase_key(phase, "awaited"), slot)[0] = max(steps, default=0)
        if len(listeners.callbacks["step_ended"]) == 1:
            following = min((step for step in steps if step > listeners.step), default=np.inf)
            self.memory.view(phase_key(phase, "pause"), slot)[0] = following

    def interrupt(self) -> None:
        """Come back from training once the batch under way is done."""
        self.control.interrupted = 1

    def listen(self, listeners: Mapping[str, Sequence[Callback]]) -> None:
        """Come back to Python for these events, and for no others."""
        self._listeners.listen(listeners)

    @property
    def trials_in_chunk(self) -> int:
        return int(self.control.trained)

    @property
    def epoch(self) -> int:
        return int(self.control.epoch[0])

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        self.control.epoch[0] = epoch

    @property
    def unsettled_in_epoch(self) -> int:
        """Training phases that did not settle, in the epoch under way."""
        return int(self.memory["tally"][:-2:2].sum())

    @property
    def is_finite(self) -> bool:
        values = self.memory.buffers[NETWORK].view(self.plan.dtype)
        with np.errstate(all="ignore"):
            return bool(np.isfinite(np.square(values).sum()))

    def activity(self, layer: str) -> NDArray[Any]:
        """A layer's activity at the end of the last phase that settled in the last trial."""
        run, found = self.plan.phases[: max(self.control.phases_run, 1)], self.plan.layer(layer)
        key = self.program.activity(found, max(x.index for x in run if not x.formulas))
        return self.memory.read(key, max(self.control.trials - 1, 0)).reshape(found.shape)

    def lasting(self, variable: NamedVariable) -> NDArray[Any]:
        return self._reader.lasting(variable)

    def variable(self, *names: Hashable) -> NDArray[Any]:
        return self._reader.by_name(*names)

    def weights(self) -> Weights:
        found = self._as_effective(
            {x: self.memory.read(x) for x in weight_keys(self.plan).values()}
        )
        return found | {key: self.lasting(each) for key, each in self._learned.items()}

    def living_weights(self) -> Weights:
        """The weights and biases, with zero for each lesioned connection."""
        weights, alive = self.weights(), self.interventions.alive
        return weights | {key: weights[key] * x.astype(self.plan.dtype) for key, x in alive.items()}

    def set_weights(self, weights: Weights) -> None:
        """Replace some or all of the weights, biases and learned variables."""
        for key, each in self._learned.items():
            if key in weights:
                self.memory.write(self.program.names[each.owner][each.name], weights[key])
        weights = {key: values for key, values in weights.items() if key not in self._learned}
        for key, values in self._as_learned(weights).items():
            self.memory.write(key, values)
        self._refresh()
        if (slot := self._listeners.slot) is not None:  # the trial under way has used the old ones
            self._table(("sent_once", slot), lambda: [InWorkspace(slot, self.trial.sent_once)])()

    def checkpoint(self) -> Checkpoint:
        control, carried = self.control, self._carried
        counts = {"epoch": self.epoch, "updates": control.updates[0], "position": control.position}
        state = {name: np.array([count]) for name, count in counts.items()}
        state |= {
            "by_hand": np.array([carried.count_by_hand]),
            "tally": self.memory["tally"].copy(),
        }
        state |= {f"{key}_by_hand": values.copy() for key, values in carried.by_hand.items()}
        return state | {key: self.memory.read(key) for key in self._saved}

    def restore(self, checkpoint: Checkpoint) -> None:
        """Load a checkpoint. A variable that it lacks, as after a change of rule, is left alone."""
        for key in checkpoint.keys() & {*self._saved}:
            if np.shape(checkpoint[key]) == self.program.variables[key].shape:
                self.memory.write(key, checkpoint[key])
        control, carried = self.control, self._carried
        for key, values in carried.by_hand.items():
            values[:] = checkpoint.get(f"{key}_by_hand", values)
        counts = (checkpoint[name].item() for name in ("epoch", "updates", "position", "by_hand"))
        control.epoch[0], control.updates[0], control.position, carried.count_by_hand = counts
        tally, control.prepared = self.memory["tally"], 0
        tally[:] = np.pad(checkpoint["tally"], (0, 1))[: len(tally)]  # 0.1.0 kept one count fewer
        self._refresh()

    def restart_epoch(self) -> None:
        """Forget the place within an epoch that was cut short."""
        self.control.position = self.control.prepared = self.memory["tally"][:] = 0

    def forget(self) -> None:
        """The next trial by hand starts a new sequence."""
        self._carried.forget()

    def train(
        self,
        patterns: Patterns,
        trials: int,
        until: int,
        last_epoch: int,
        goal: Goal,
        wanted: NDArray[np.intp] | None = None,
        scored: Patterns | None = None,
    ) -> Chunk:
        self._present(scored or patterns)
        self._aim(patterns, until, last_epoch, goal)
        self._listeners.originals = patterns.originals
        control, memory, scores = self.control, self.memory, self.trial.score_count
        if not 0 <= control.position < len(patterns):
            self.restart_epoch()
        control.status[0], control.trials_left = TRAINING, trials
        control.epochs_left = epochs = max(until - self.epoch, 1)
        control.logged = control.recording = control.interrupted = control.stopped = 0
        log = memory.attach("log", np.empty((epochs, 1 + scores + len(memory["tally"]))))
        if wanted is not None:
            most = min(len(wanted), trials + min(control.batch, len(patterns)))
            self.record.start(memory, len(patterns), wanted, most * epochs, IN_TRAINING)
        try:
            # The table may hold a pool of threads, which a forked process does not inherit.
            self._table(("train", self.cores, os.getpid()), self._training)()
        finally:
            control.trained = 0
            self._end_test()
        log = log[: control.logged]
        return Chunk(
            trials=trials - control.trials_left,
            position=int(control.position),
            status=control.status[0],
            tested=(log[:, 0] > 0) & bool(self.plan.readouts),
            totals=log[:, 1 : 1 + scores],
            unsettled=log[:, 1 + scores : -2 : 2],
            steps=log[:, 2 + scores : -2 : 2],
            accurate=log[:, -2],
            left_out=log[:, -1],
            recorded=None if wanted is None else self._recorded(len(self.plan.phases)),
        )

    def _training(self) -> Rows:
        phases, alone = self.plan.scored_phases, bool(self._listeners.events)
        test, engine = self.schedule.test(phases, alone), weakref.proxy(self)
        if self._carried or self.layout.network_size > threads.LEAST_WEIGHTS:
            test = [InPython(lambda _: engine._test(0, engine.control.test_count, phases))]
        shared = {} if alone else threads.shared_batch(self.schedule, self.memory, self.cores)
        return self.schedule.epochs(test, alone, **shared)

    def _test(self, first: int, last: int, phases: int) -> None:
        """Leave the totals over these patterns in the field `scores`."""
        alone = bool(self._listeners.events)
        table = self._table(("test", phases), lambda: self.schedule.test(phases, alone))
        is_long = (last - first) * self.layout.network_size >= threads.LEAST_WORK
        if self._refreshes_first:
            self._refresh()
        try:
            with self._carried.in_a_test():
                if is_long and self._can_share_tests():
                    threads.test_in_pieces(table, self.cores, first, last)
                else:
                    threads.test(table, first, last)
        finally:
            self._end_test()

    def _can_share_tests(self) -> bool:
        """Whether a test may run on several threads."""
        return not (self._listeners.events or self.plan.is_sequential)

    def _end_test(self) -> None:
        """Go back to training mode and let listeners clean up, even after an error in a trial."""
        self.control.testing, self.memory["learning"][0], self.memory["training"][0] = 0, 1, 1
        for callback in self._listeners.callbacks.get(AFTER_TRIALS, ()):
            callback(Event(AFTER_TRIALS, self.epoch, self.activity, self.variable))

    def _recorded(self, phases: int) -> Trials:
        records, patterns = self.record.end(self.memory)
        return self.record.trials(records[..., 0], patterns, phases)

    def test(self, patterns: Patterns) -> NDArray[np.float64]:
        self._present(patterns)
        self.control.recording = 0
        self._test(0, len(patterns), self.plan.scored_phases)
        return self.memory["scores"].copy()

    def probe(
        self, patterns: Patterns, wanted: NDArray[np.intp] | None = None, phases: int | None = None
    ) -> Trials:
        """Run the first `phases` phases, or all, on the `wanted` patterns, or on all."""
        self._present(patterns)
        phases = phases or len(self.plan.phases)
        chosen = np.arange(len(patterns))[... if wanted is None else wanted]
        self.record.start(self.memory, len(patterns), chosen, len(chosen), IN_TESTS)
        runs = np.split(chosen, np.flatnonzero(np.diff(chosen) != 1) + 1)
        spans = [(run[0], run[-1] + 1) for run in runs if len(run)]
        if spans and self.plan.is_sequential:
            starts = np.zeros(1, int) if self._carried.in_run else sequence_bounds(patterns)
            spans = [(starts[starts <= chosen.min()].max(), chosen.max() + 1)]
        # Where a trial goes on from the last, that must have run for as long as a test does.
        least = self.plan.scored_phases * self.plan.is_sequential
        for first, last in spans:
            self._test(first, last, max(phases, least))
        return self._recorded(phases)

    @contextmanager
    def tracing(
        self, wanted: bool = True, variables: Sequence[NamedVariable] = ()
    ) -> Iterator[Steps]:
        """Collect each step that is taken meanwhile."""
        steps: Steps = []

        def note(event: Event) -> None:
            values: dict[Any, Any] = {layer.name: event[layer.name] for layer in self.plan.layers}
            phase, slot = self._listeners.interrupted or (0, 0)
            values |= {x: self._reader.at_event(x, event.name, phase, slot) for x in variables}
            steps.append((event, values))

        with self._listeners.also("step_ended", note if wanted else None):
            yield steps

    def settle(self, pattern: Patterns, start: Mapping[str, Any], trace: bool) -> State:
        """The first phase, from rest or from these activities."""
        phase, places = self.plan.phases[0], self.program.phases[0].places

        def begin(_: Event) -> None:
            for layer in (x for x in phase.free if x.name in start):
                values = self.layout.pack(f"{layer.key}_pattern", np.ravel(start[layer.name]))
                for key in {f"{layer.key}_{name}" for name in ("act", layer.unit.output)}:
                    np.copyto(self.memory[places.get(key, key)], values, where=~np.isnan(values))
            self._intervene()

        self._present(pattern)
        self._presenter.set_kinds(0)  # the caller has chosen the clamps, which are the graph's
        self.control.recording = 0
        starting = self._listeners.also("phase_started", begin if start else None)
        variables = self._reader.of_layers
        with starting, self.tracing(trace, variables) as steps, self._carried.in_a_trial_by_hand():
            self._test(0, 1, phases=1)
        state = self._reader.state(phase)
        if not trace:
            return state
        layers = {name: np.array([values[name] for _, values in steps]) for name in state}
        traced = {x: np.array([values[x] for _, values in steps]) for x in variables}
        return replace(state, trace=Activity(layers, variables=by_layer(traced)))

    def learn(self, pattern: Patterns, kind: int = UNMATCHED) -> dict[str, State]:
        """One trial, outside any epoch. It gives the state at the end of each phase."""
        self._present(pattern)
        self._presenter.set_kinds(kind)
        control, memory, phases = self.control, self.memory, len(self.plan.phases)
        control.testing, control.batch_size, control.phases_run = 1, 0, phases
        memory["training"][0], memory["share"][0] = 0, 1
        try:
            with self._carried.in_a_trial_by_hand():
                threads.test(self._table("learn", self.schedule.trial_by_hand), 0, 1)
        finally:
            self._end_test()
        return {phase.name: self._reader.state(phase) for phase in self.plan.phases}


def _constants(program: Program) -> dict[str, Any]:
    return {key: x.value for key, x in program.variables.items() if x.lasts == "constant"}
