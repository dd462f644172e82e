"""Random networks give what the NumPy interpreter gives, whichever way an engine runs them.

BIONET_TEST_SEEDS=100:400 tries those seeds in place of the first few.
"""

import os
from functools import cache

import numpy as np
import pytest
from engines.random_networks import EPOCHS, random_case
from interpreter import Network
from networks import chain

from bionet import Simulation
from bionet.engines.compiled import threads
from bionet.engines.compiled.base import LoadedProgram
from bionet.engines.compiled.engine import CompiledEngine
from bionet.engines.compiled.ensemble import Ensemble, fits_lanes
from bionet.engines.compiled.memory import COMMON, SLACK, WORKSPACE, Layout, Memory
from bionet.plan import InterventionLevel, build_plan, initial_weights
from bionet.plan.changes import changed_graph
from bionet.plan.events import level_for, phase_and_step
from bionet.program.passes import PASSES
from bionet.scheduler.interventions import Interventions
from bionet.scheduler.stopping import Goal
from bionet.topology import with_settings
from bionet.topology.validation import read_event


def seeds(count):
    return pytest.mark.parametrize(
        "seed", range(*map(int, os.environ.get("BIONET_TEST_SEEDS", f"0:{count}").split(":")))
    )


def precision_for(seed):
    return "float32" if seed % 2 else "float64"


def on_engine(case, engine="compiled"):
    return case.outcome(case.simulation(engine))


@cache
def interpreted(seed, error=0.0):
    """As `Case.outcome`. An `error` is put on each weight first, in proportion to it."""
    case = random_case(seed)
    actions = [read_event({"at": {"epoch": 0}, **action}) for action in case.actions]
    events = [read_event(event) for event in case.graph.graph.get("events", ())]
    level = max(map(level_for, actions + events), default=InterventionLevel.NONE)
    plan = build_plan(case.graph, seed, intervention_level=level)
    interventions, timed = Interventions(), []
    for action in actions:
        interventions = interventions.after(plan, action)
    for event in events:
        phase, step = phase_and_step(plan, event, ())
        if event.set:
            event = build_plan(
                changed_graph(case.graph, plan, event), seed, intervention_level=level
            )
        timed.append((phase.index, step, event))
    weights = {key: values[0] * (1 - error) for key, values in initial_weights(plan, 0).items()}
    network = Network(plan, weights, interventions, timed)
    with np.errstate(all="ignore"):
        trained = [trial for _ in range(EPOCHS) for trial in network.train(case.patterns)]
        found = {("weights", key): values for key, values in network.weights().items()}
        parts = {"training": trained, "test": network.test(case.patterns)[0]}
    for part, trials in parts.items():
        for phase in plan.phases:
            ends, where = [trial[phase.name] for trial in trials], (part, phase.name)
            found[*where, "steps"] = [end["steps"] for end in ends]
            found[*where, "settled"] = [not end["unsettled"] for end in ends]
            found[*where, "response_time"] = [end["response"] * phase.dt or np.nan for end in ends]
            for layer in plan.layers:
                found[*where, "activity", layer.name] = [x["activity"][layer.name] for x in ends]
    return found


def differing(ours, theirs, tolerance=0.0):
    """The names of the arrays that differ. Only a response that never came may be NaN."""
    assert ours.keys() == theirs.keys()
    return [
        name
        for name, values in ours.items()
        if np.shape(values) != np.shape(theirs[name])
        or not np.allclose(values, theirs[name], tolerance, tolerance, "response_time" in name)
    ]


def assert_agree(seed, ours, theirs):
    """To rounding. A network that overflows or amplifies rounding errors can show nothing."""
    found = differing(ours, theirs, 1e-9)
    if found and differing(interpreted(seed), interpreted(seed, error=1e-14), 1e-10):
        pytest.skip("the interpreter's own results depend on rounding")
    assert not found


def skip_if_diverged(outcome):
    if differing(outcome, outcome):
        pytest.skip("the network overflows")


def test_nearly_all_the_networks_stay_finite_so_few_are_skipped():
    assert sum(bool(differing(interpreted(seed), interpreted(seed))) for seed in range(24)) <= 2


@seeds(24)
def test_an_engine_agrees_with_the_interpreter(seed, engine):
    assert_agree(seed, on_engine(random_case(seed), engine), interpreted(seed))


@seeds(6)
def test_no_pass_changes_a_bit(seed, monkeypatch):
    """Those that add in another order are off throughout."""
    case = random_case(seed, precision_for(seed))
    shares = any(p.wiring.shared for p in build_plan(case.graph, seed).projections)
    inexact = ["send_changes", *["hold_trials"] * shares]
    monkeypatch.setattr(LoadedProgram, "without", inexact)
    skip_if_diverged(optimised := on_engine(case))
    for names in (*([name] for name in PASSES), list(PASSES)):
        monkeypatch.setattr(LoadedProgram, "without", [*inexact, *names])
        assert not differing(on_engine(case), optimised), names


@seeds(6)
@pytest.mark.parametrize("without", [["send_changes"], ["hold_trials"], list(PASSES)])
def test_an_engine_agrees_without_passes(seed, engine, without, monkeypatch):
    monkeypatch.setattr(LoadedProgram, "without", without)
    assert_agree(seed, on_engine(random_case(seed), engine), interpreted(seed))


@seeds(6)
def test_a_network_gets_the_same_bits_alone_as_in_a_lane(seed, guards):
    case = random_case(seed, precision_for(seed), plain=True)
    graph = with_settings(case.graph, {"training.shuffle": seed % 3 > 0})
    plan = build_plan(graph, seed)
    assert fits_lanes(plan)
    ensemble = Ensemble(plan)
    replicates = np.arange(ensemble.layout.lanes + 3)  # so that some wait for a lane
    networks = ensemble.start(replicates, initial_weights(plan, replicates))
    ensemble.train(networks, case.patterns, EPOCHS, EPOCHS, Goal())
    weights, trials = ensemble.weights(networks), ensemble.probe(networks, case.patterns)
    assert guards.are_whole()
    for replicate in (0, 5, replicates[-1]):
        skip_if_diverged(alone := case.outcome(Simulation(graph, seed, "compiled", replicate)))
        in_lane = {("weights", key): values[replicate] for key, values in weights.items()}
        for phase, layers in trials.activity.items():
            in_lane["test", phase, "steps"] = trials.steps[phase][replicate]
            for name, activity in layers.items():
                rows = activity[replicate].reshape(len(case.patterns), -1)
                in_lane["test", phase, "activity", name] = rows
        assert not differing(in_lane, {name: alone[name] for name in in_lane})


class Guards:
    """Bytes after every array that kernels write, which must keep their value."""

    SIZE = 256
    VALUE = 0x41  # finite and not small at either precision, so reading it would show too
    ATTACHED = ("buffer", "buffered_patterns", "log", "order", "sequence_order")

    def __init__(self):
        self.cells = []

    def add(self, cells):
        cells[:] = self.VALUE
        self.cells.append(cells)

    def add_to_memory(self, memory, regions):
        layout = memory.layout
        for region, offset in (gap for gap in layout.gaps if gap.region in regions):
            for slot in range(layout.program.held_trials if region == WORKSPACE else 1):
                self.add(memory.buffers[region][offset + slot * layout.stride :][: self.SIZE])
        for region in regions:
            self.add(memory.buffers[region][-SLACK:])

    def guarded_copy(self, array):
        room = np.concatenate([array.ravel().view(np.uint8), np.empty(self.SIZE, np.uint8)])
        self.add(room[array.nbytes :])
        return room[: array.nbytes].view(array.dtype).reshape(array.shape)

    def are_whole(self):
        return bool((np.concatenate(self.cells) == self.VALUE).all())


@pytest.fixture
def guards(monkeypatch):
    found, init, attach = Guards(), Memory.__init__, Memory.attach

    def init_with_guards(memory, layout, shares=None):
        init(memory, layout, shares)
        found.add_to_memory(memory, (WORKSPACE, COMMON) if shares else memory.buffers)

    def attach_with_guard(memory, name, array, dtype=None):
        array = np.ascontiguousarray(array, dtype)
        return attach(
            memory, name, found.guarded_copy(array) if name in found.ATTACHED else array, dtype
        )

    monkeypatch.setattr(Layout, "gap", Guards.SIZE)
    monkeypatch.setattr(Memory, "__init__", init_with_guards)
    monkeypatch.setattr(Memory, "attach", attach_with_guard)
    return found


@seeds(12)
def test_no_kernel_writes_out_of_bounds_or_depends_on_what_lies_there(seed, request):
    case = random_case(seed, precision_for(seed))
    plain = on_engine(case)
    guards = request.getfixturevalue("guards")
    guarded = on_engine(case)
    assert guards.are_whole()
    skip_if_diverged(plain)
    assert not differing(guarded, plain)


@seeds(12)
def test_threads_change_no_bit_and_stay_in_bounds(seed, guards, monkeypatch):
    case, outcomes = random_case(seed, precision_for(seed)), []
    for least in ("LEAST_WEIGHTS", "LEAST_WORK", "LEAST_BATCH_WORK"):
        monkeypatch.setattr(threads, least, 0)
    for cores in (1, 3):
        monkeypatch.setattr(CompiledEngine, "cores", cores)
        outcomes.append(on_engine(case))
    assert guards.are_whole()
    skip_if_diverged(outcomes[0])
    assert not differing(*outcomes)


def test_the_guards_show_an_array_that_is_too_short(guards, monkeypatch):
    add = Layout.add

    def add_too_little(layout, name, count, *more, **named):
        return add(layout, name, count // 2 if name == "p0_sum" else count, *more, **named)

    monkeypatch.setattr(Layout, "add", add_too_little)
    monkeypatch.setattr(LoadedProgram, "without", list(PASSES))
    Simulation(chain(2, 32), 0, "compiled").settle({"input": [1, 1]})
    assert not guards.are_whole()
