"""The compiled engine: one network, whose epochs run without Python."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Patterns
from bionet.engines.compiled import threads
from bionet.engines.compiled.base import LoadedProgram, sequence_bounds
from bionet.engines.compiled.interventions import imposed
from bionet.engines.compiled.linking import Linker
from bionet.engines.compiled.memory import NETWORK, Layout
from bionet.engines.compiled.schedule import IN_TESTS, IN_TRAINING, Schedule
from bionet.engines.compiled.table import InPython, InWorkspace, Rows, Table
from bionet.engines.integration import as_updates
from bionet.errors import TopologyError
from bionet.measures.trials import Activity, State, Trials, Variables, by_layer
from bionet.plan import Layer, Plan, Projection, Weights
from bionet.plan.variables import NamedVariable, find_variable, of_layer
from bionet.program import Program, lower
from bionet.program.passes import optimise
from bionet.program.structure import phase_key, weight_keys
from bionet.scheduler.events import TRIAL_EVENTS, Callback, Event
from bionet.scheduler.interfaces import Checkpoint, Chunk, Steps
from bionet.scheduler.interventions import Interventions
from bionet.scheduler.stopping import TRAINING, Goal

_COUNTS = ("epoch", "updates")


class CompiledEngine(LoadedProgram):
    """Implements `scheduler.interfaces.Engine`. With `shares`, it uses that engine's weights."""

    cores = threads.available_cores()
    """How many its tests and batches may use."""

    def __init__(self, plan: Plan, shares: "CompiledEngine | None" = None) -> None:
        layout = Layout(self._program(plan), 1, shares.layout if shares else None)
        super().__init__(Schedule(self._linker(layout)), shares.memory if shares else None)
        for name, keys in self._stream_keys(plan.replicate).items():
            self.control[name][0] = keys[0]
        program, variables = self.program, self.program.variables
        derived = {key for each in program.refresh for key in each.writes}
        self._borrows_all = derived <= layout.borrowed or not shares
        lasting = [
            x for x in layout.fields if x in variables and variables[x].lasts in ("sequence", "run")
        ]
        self._saved = [key for key in lasting if key not in derived]
        in_trial = (
            *program.trial_start,
            *program.trial_end,
            *(x for phase in program.phases for x in phase.operations),
        )
        self._memories = [key for key in lasting if any(key in each.writes for each in in_trial)]
        """What the phases of one trial leave for the next. A test puts it back as it was."""
        self._shares = shares
        self._variables = [x for layer in plan.layers for x in of_layer(layer).values()]
        self._before_test: dict[str, NDArray[Any]] = {}
        self._tables: dict[Hashable, Table] = {}
        self._constants: dict[Plan, dict[str, Any]] = {}
        self._tuned, self._by_hand, self._step = plan, 0, 0
        self._moment: tuple[int, int] | None = None
        """The phase and the workspace that a listener has interrupted."""
        self.interventions = Interventions()
        self.forget()
        self.listen({})

    def _program(self, plan: Plan) -> Program:
        return optimise(as_updates(lower(plan)), self.without)

    def _linker(self, layout: Layout) -> Linker:
        return Linker(layout, self._announce)

    def _run(self, key: Hashable, rows: Callable[[], Rows]) -> None:
        """Walk a table, which is made when it is first needed."""
        if (key := (key, self._listened)) not in self._tables:
            self._tables[key] = Table(rows(), self.memory, self._listened)
        self._tables[key]()

    def _refresh(self) -> None:
        if self.program.refresh:
            self._run("refresh", lambda: self.schedule.routines["refresh"])

    def replan(self, plan: Plan) -> None:
        """Go on under other settings, with the same weights. Between trials only."""
        state, labelled, by_hand = self.checkpoint(), self.labelled, self._by_hand
        type(self).__init__(self, plan)
        self.restore(state)
        self.labelled, self._by_hand = labelled, by_hand

    def retune(self, plan: Plan) -> None:
        """Take on another plan's values, such as gains and time constants, even within a phase."""
        for each in {plan, self._tuned} - self._constants.keys():
            program = self._program(each)
            if [*program.operations()] != [*self.program.operations()] or [
                x.dt for x in each.phases
            ] != [x.dt for x in self.plan.phases]:
                raise TopologyError(
                    "within a phase, an event can set numbers such as gains, but not dt"
                )
            self._constants[each] = {
                key: x.value for key, x in program.variables.items() if x.lasts == "constant"
            }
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
        if (moment := self._moment) is not None:
            phase, slot = moment
            self._run(moment, lambda: [InWorkspace(slot, self.schedule.interventions[phase])])

    def await_steps(self, steps: Sequence[int]) -> None:
        """The phase under way is not settled until after these steps.

        If the caller alone listens to steps, it is told only of these.
        """
        assert self._moment is not None
        phase, slot = self._moment
        awaited, pause = (self.memory.view(phase_key(phase, x), slot) for x in ("awaited", "pause"))
        awaited[0] = max(steps, default=0)
        if len(self._listeners["step_ended"]) == 1:
            pause[0] = min((step for step in steps if step > self._step), default=np.inf)

    def interrupt(self) -> None:
        """Come back from training once the batch under way is done."""
        self.control.interrupted = 1

    @property
    def trials_in_chunk(self) -> int:
        return int(self.control.trained)

    def listen(self, listeners: Mapping[str, Sequence[Callback]]) -> None:
        """Come back to Python for these events, and for no others."""
        self._listeners = listeners
        self._listened = tuple(name for name in TRIAL_EVENTS if listeners.get(name))

    def _announce(self, name: str, index: int, slot: int) -> None:
        phase, memory = self.plan.phases[index], self.memory
        is_stepping = not (name.endswith("started") or phase.formulas)
        self._step = int(memory.view(phase_key(index, "steps"), slot)[0]) if is_stepping else 0

        def activity(layer_name: str) -> NDArray[Any]:
            layer = self.plan.layer(layer_name)
            if name == "trial_started":
                return self._shaped(layer, f"{layer.key}_pattern", slot)
            if name in ("phase_settled", "trial_ended") or phase.formulas:
                return self._shaped(layer, self.program.activity(layer, index), slot)
            key = f"{layer.key}_act"
            return self._shaped(layer, self.program.phases[index].places.get(key, key), slot)

        def variable(*names: Hashable) -> NDArray[Any]:
            if len(names) != 2:
                return self.variable(*names)
            found = find_variable(self.plan, names)
            return self._read(found, self._key_at(found, name, index), slot)

        event = Event(
            name,
            epoch=self.epoch + 1,
            activity=activity,
            variable=variable,
            learning=bool(memory["learning"][0]),
            pattern=int(memory.view("chosen", slot)[0]),
            phase=None if name.startswith("trial") else phase.name,
            step=self._step,
            time=self._step * phase.dt,
        )
        self._moment = (index, slot) if name in ("phase_started", "step_ended") else None
        try:
            for callback in self._listeners[name]:
                callback(event)
        finally:
            self._moment = None

    def _key_at(self, variable: NamedVariable, event: str, phase: int) -> str | None:
        """Where a layer's variable is at an event within a trial, if it has a value then."""
        key, lasts = self.program.names[variable.owner][variable.name], variable.declared.lasts
        if event == "trial_started":
            return key if lasts in ("sequence", "run") else None
        if lasts not in ("step", "phase"):
            return key
        result = self.program.result(variable, phase)
        if event in ("phase_settled", "trial_ended") or self.plan.phases[phase].formulas:
            return result
        return result and self.program.phases[phase].places.get(key, key)

    def _read(self, variable: NamedVariable, key: str | None, slot: int = 0) -> NDArray[Any]:
        if key is None:
            return np.full(variable.shape, np.nan, self.plan.dtype)
        return self.memory.read(key, slot).reshape(variable.shape)

    def _results(self, phase: int) -> Variables:
        """Every layer's variables at the end of a phase of a trial by hand, as one trial's."""
        result = self.program.result
        return by_layer({x: self._read(x, result(x, phase))[None] for x in self._variables})

    def lasting(self, variable: NamedVariable) -> NDArray[Any]:
        if variable.declared.lasts != "run":
            raise TopologyError(
                f"{variable.label} lasts only for a {variable.declared.lasts}. Read it from the "
                "state that settle or learn gives, or in a callback within a trial."
            )
        return self._read(variable, self.program.names[variable.owner][variable.name])

    def variable(self, *names: Hashable) -> NDArray[Any]:
        if self._shares:  # this Program has no learning
            return self._shares.variable(*names)
        values = self.lasting(found := find_variable(self.plan, names))
        if found.declared.per == "synapse" and isinstance(found.owner, Projection):
            return found.owner.wiring.to_matrix(values)
        return values

    def _shaped(self, layer: Layer, key: str, slot: int) -> NDArray[Any]:
        return self.memory.read(key, slot).reshape(layer.shape)

    @property
    def epoch(self) -> int:
        return int(self.control.epoch[0])

    def activity(self, layer: str) -> NDArray[Any]:
        """At the end of the last phase that settled in the last trial."""
        run, found = self.plan.phases[: max(self.control.phases_run, 1)], self.plan.layer(layer)
        last = max(phase.index for phase in run if not phase.formulas)
        return self._shaped(
            found, self.program.activity(found, last), max(self.control.trials - 1, 0)
        )

    def weights(self) -> Weights:
        return self._as_effective({x: self.memory.read(x) for x in weight_keys(self.plan).values()})

    def living_weights(self) -> Weights:
        """The same, with zero for each lesioned connection."""
        weights, alive = self.weights(), self.interventions.alive
        return weights | {key: weights[key] * x.astype(self.plan.dtype) for key, x in alive.items()}

    def set_weights(self, weights: Weights) -> None:
        """Replace some or all of the weights and biases."""
        for key, values in self._as_learned(weights).items():
            self.memory.write(key, values)
        self._refresh()

    def checkpoint(self) -> Checkpoint:
        state = {name: self.control[name][:1].copy() for name in _COUNTS}
        state |= {
            "position": np.array([self.control.position]),
            "tally": self.memory["tally"].copy(),
        }
        state |= {f"{key}_by_hand": values.copy() for key, values in self._past_by_hand.items()}
        return state | {key: self.memory.read(key) for key in self._saved}

    def restore(self, checkpoint: Checkpoint) -> None:
        """An event may have changed the settings, and with them what is kept."""
        for key in checkpoint.keys() & {*self._saved}:
            if np.shape(checkpoint[key]) == self.program.variables[key].shape:
                self.memory.write(key, checkpoint[key])
        for key, values in self._past_by_hand.items():
            values[:] = checkpoint.get(f"{key}_by_hand", values)
        for name in _COUNTS:
            self.control[name][:1] = checkpoint[name]
        self.control.position, self.control.prepared = checkpoint["position"][0], 0
        self.memory["tally"][:] = checkpoint["tally"]
        self._refresh()

    @property
    def unsettled_in_epoch(self) -> int:
        """Training phases that did not settle, in the epoch under way."""
        return int(self.memory["tally"][:-1:2].sum())

    def restart_epoch(self) -> None:
        """Forget the place within an epoch that was cut short."""
        self.control.position = self.control.prepared = self.memory["tally"][:] = 0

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
        control, scores, epochs = self.control, self.schedule.score_count, until - self.epoch
        if control.position >= len(patterns):
            self.restart_epoch()
        log = self.memory.attach(
            "log", np.empty((max(epochs, 1), 1 + scores + len(self.memory["tally"]))), float
        )
        control.logged = control.recording = control.interrupted = control.stopped = 0
        control.status[0], control.epochs_left, control.trials_left = TRAINING, epochs, trials
        if wanted is not None:
            most = min(len(wanted), trials + min(control.batch, len(patterns)))
            self._start_recording(
                len(patterns), np.unique(wanted), most * max(epochs, 1), IN_TRAINING
            )
        try:
            self._run(("train", self.cores), self._training)
        finally:
            control.trained = 0
            self._end_test()
        log = log[: control.logged]
        return Chunk(
            trials=int(trials - control.trials_left),
            status=int(control.status[0]),
            tested=(log[:, 0] > 0) & bool(self.plan.readouts),
            totals=log[:, 1 : 1 + scores],
            unsettled=log[:, 1 + scores : -1 : 2],
            steps=log[:, 2 + scores :: 2],
            accurate=log[:, -1],
            recorded=None if wanted is None else self._recorded(len(self.plan.phases)),
        )

    def _training(self) -> Rows:
        phases, alone = self.plan.scored_phases, bool(self._listened)
        test: Rows = self.schedule.test(phases, alone)
        if self._memories or self.layout.network_size > threads.LEAST_WEIGHTS:
            test = [InPython(lambda _: self._test(0, self.control.test_count, phases))]
        shared = {} if alone else threads.shared_batch(self.schedule, self.memory, self.cores)
        return self.schedule.epochs(test, alone, **shared)

    def _test(self, first: int, last: int, phases: int) -> None:
        """Leave the totals over these patterns in the field `scores`."""
        alone = bool(self._listened)
        rows = lambda: self.schedule.test(phases, alone)  # noqa: E731
        if not self._borrows_all:
            self._refresh()
        self._before_test = {
            key: self.memory[key].copy()
            for key in self._memories
            if not self.control.by_hand or key not in self._past_by_hand
        }
        try:
            if (
                not self._can_share_tests()
                or (last - first) * self.layout.network_size < threads.LEAST_WORK
            ):
                threads.hold_test(self.memory, first, last)
                self._run(("test", phases), rows)
            else:
                threads.test_in_pieces(rows(), self.memory, self.cores, first, last)
        finally:
            self._end_test()

    def _can_share_tests(self) -> bool:
        """Whether a test may run on several threads, and still give the same bits as on one."""
        return not (self._listened or self.plan.is_sequential)

    def _end_test(self) -> None:
        """A listener may have raised an error in the middle."""
        self.control.testing, self.memory["learning"][0], self.memory["training"][0] = 0, 1, 1
        while self._before_test:
            key, values = self._before_test.popitem()
            self.memory[key][:] = values

    def _recorded(self, phases: int) -> Trials:
        records, patterns = self._end_recording()
        return self._trials(records[..., 0], patterns, phases)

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
        phases, count = phases or len(self.plan.phases), len(patterns)
        wanted = None if wanted is None else np.unique(wanted)
        self._start_recording(count, wanted, count if wanted is None else len(wanted), IN_TESTS)
        spans = [(0, count)] if wanted is None else _runs(wanted)
        if wanted is not None and len(wanted) and self.plan.is_sequential:
            bounds = sequence_bounds(patterns)
            lasts_for_run = any(key not in self._past_by_hand for key in self._memories)
            spans = [(0 if lasts_for_run else bounds[bounds <= min(wanted)].max(), max(wanted) + 1)]
        for first, last in spans:
            self._test(first, last, phases)
        return self._recorded(phases)

    @contextmanager
    def _also(self, name: str, callback: Callback | None) -> Iterator[None]:
        listeners = self._listeners
        if callback:
            self.listen({**listeners, name: [callback, *listeners.get(name, ())]})
        try:
            yield
        finally:
            if callback:
                self.listen(listeners)

    @contextmanager
    def tracing(
        self, wanted: bool = True, variables: Sequence[NamedVariable] = ()
    ) -> Iterator[Steps]:
        """Collect each step that is taken meanwhile."""
        steps: Steps = []

        def note(event: Event) -> None:
            values: dict[Any, Any] = {layer.name: event[layer.name] for layer in self.plan.layers}
            phase, slot = self._moment or (0, 0)
            for each in variables:
                values[each] = self._read(each, self._key_at(each, event.name, phase), slot)
            steps.append((event, values))

        with self._also("step_ended", note if wanted else None):
            yield steps

    @contextmanager
    def _trial_by_hand(self) -> Iterator[None]:
        """Each such trial has fresh noise, and follows on from the one before."""

        def exchange_pasts() -> None:
            for key, values in self._past_by_hand.items():
                values[:], self.memory[key][:] = self.memory[key].copy(), values.copy()

        self._by_hand += 1
        self.control.by_hand = self._by_hand
        exchange_pasts()
        try:
            yield
        finally:
            self.control.by_hand = 0
            exchange_pasts()

    def forget(self) -> None:
        """The next trial by hand starts a new sequence."""
        variables = {key: self.program.variables[key] for key in self._memories}
        self._past_by_hand = {
            key: self.layout.pack(key, x.value).astype(self.plan.dtype)
            for key, x in variables.items()
            if x.lasts == "sequence"
        }

    def settle(self, pattern: Patterns, start: Mapping[str, Any], trace: bool) -> State:
        """The first phase, from rest or from these activities."""
        phase, places = self.plan.phases[0], self.program.phases[0].places

        def begin(_: Event) -> None:
            for layer in (x for x in phase.free if x.name in start):
                values = self.layout.pack(f"{layer.key}_pattern", np.ravel(start[layer.name]))
                for key in {f"{layer.key}_{name}" for name in ("act", layer.unit.output)}:
                    np.copyto(self.memory[places.get(key, key)], values, where=~np.isnan(values))
            self._intervene()

        starting = self._also("phase_started", begin if start else None)
        with starting, self.tracing(trace, self._variables) as steps, self._trial_by_hand():
            trials = self.probe(pattern, phases=1)
        state = replace(trials, variables={phase.name: self._results(0)}).state(phase.name)
        if not trace:
            return state
        layers = {name: np.array([values[name] for _, values in steps]) for name in state}
        variables = {x: np.array([values[x] for _, values in steps]) for x in self._variables}
        return replace(state, trace=Activity(layers, variables=by_layer(variables)))

    def learn(self, pattern: Patterns) -> Trials:
        """One trial, outside any epoch."""
        self._present(pattern)
        control, memory, phases = self.control, self.memory, len(self.plan.phases)
        threads.hold_test(memory, 0, 1)
        control.testing, control.batch_size, control.phases_run = 1, 0, phases
        memory["training"][0], memory["share"][0] = 0, 1
        try:
            with self._trial_by_hand():
                self._run("learn", self.schedule.trial_by_hand)
        finally:
            self._end_test()
        record = np.concatenate([memory[key] for key in self.schedule.recorded])
        trials = self._trials(record[None], np.zeros(1, np.int64), phases)
        return replace(trials, variables={x.name: self._results(x.index) for x in self.plan.phases})

    @property
    def is_finite(self) -> bool:
        values = self.memory.buffers[NETWORK].view(self.plan.dtype)
        with np.errstate(all="ignore"):
            return bool(np.isfinite(values @ values))


def _runs(patterns: NDArray[np.intp]) -> list[tuple[int, int]]:
    """Where each run of consecutive patterns starts and stops."""
    runs = np.split(patterns, np.flatnonzero(np.diff(patterns) != 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
