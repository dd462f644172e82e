"""Change a network's weights: by one trial, by a run, or by resuming a recorded run."""

from collections.abc import Mapping
from contextlib import nullcontext
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bionet.data import Dataset, as_pattern
from bionet.data.scaling import warn_of_clipping
from bionet.errors import BionetError, DataError, DivergenceError, check_count
from bionet.measures.trials import State
from bionet.plan import initial_weights
from bionet.plan.kinds import kind_number
from bionet.recording import Recording
from bionet.recording.parts import Parts, refuse_existing
from bionet.recording.sources import Sources
from bionet.recording.weights import engine_weights
from bionet.recording.writer import RunWriter
from bionet.scheduler.run import Progress, Run
from bionet.simulation.inference import public_state
from bionet.simulation.nodes import by_group
from bionet.simulation.result import Result, summarise

if TYPE_CHECKING:
    from bionet.simulation.simulation import Simulation


def learn(
    sim: "Simulation", pattern: Mapping[Any, ArrayLike], as_activity: bool, kind: str | int | None
) -> dict[str, State]:
    """See `Simulation.learn`."""
    plan, datasets = sim.plan, sim.datasets
    if sim.event_manager.queue.next_stop("trial", sim.epoch) < np.inf:
        raise BionetError("events count the trials of `train`, not of `learn`. Use `do`.")
    given = {str(name): x for name, x in by_group(plan, pattern, None).items()}
    conversion = datasets.conversion(as_activity)
    # As in `train`, a target may lie beyond the range that its scale was fitted on.
    fitted = [name for name, scale in conversion.scales.items() if scale.clip]
    targets = [name for name in fitted if plan.layer(name).role == "output"]
    activity = conversion.to_activity(given, "the pattern", unclipped=targets)
    states = sim.engine.learn(as_pattern(activity, plan.visible, targets), kind_number(plan, kind))
    sim.has_initial_weights = False
    if conversion.scales:
        datasets.keep_scales()
    if not sim.engine.is_finite:
        raise DivergenceError("weights stopped being finite. Lower the learning rate.")
    return {name: public_state(state, conversion) for name, state in states.items()}


def train(
    sim: "Simulation",
    given: Sources,
    record: str | PathLike[str] | None,
    overwrite: bool,
    epochs: int | None,
    progress: Progress | None,
    origin: Mapping[str, Any],
) -> Result:
    """See `Simulation.train`."""
    datasets, events = sim.datasets, sim.event_manager
    if epochs is not None:
        check_count("epochs", epochs, 0)
    if record is not None and not overwrite:
        refuse_existing(record)
    sources = datasets.history.sources.recall(*given) if given.data is None else given
    dataset = datasets.load(*sources)
    warn_of_clipping(dataset.splits["train"].clipped, dataset.splits["train"].source)
    last = sim.epoch + (sim.plan.settings.training.epochs if epochs is None else epochs)
    if given.data is not None:
        events.queue.switched = None
    callbacks = events.callbacks.by_event
    run = Run(sim.engine, dataset, last, None, callbacks, progress, datasets.event_runner())
    origin = {"fresh_weights": sim.has_initial_weights, **sources.describe(), **origin}
    with nullcontext() if record is None else Parts.create(record, "run", overwrite) as parts:
        if sim.has_initial_weights and sim.plan.settings.training.candidates > 1:
            _select_candidate(sim, dataset)
        sim.has_initial_weights = False
        datasets.note_training(sources, dataset)
        sim.engine.restart_epoch()
        if parts is None:
            run.go()
            return summarise(run, sim.engine_name)
        writer = RunWriter(parts, sim.plan, dataset)
        writer.describe(sim.engines.initial_graph, sim.engine_name, origin)
        return _run_recorded(run, writer)


def resume(
    sim: "Simulation",
    parts: Parts,
    recording: Recording,
    sources: Sources,
    epochs: int | None,
    progress: Progress | None,
) -> Result:
    """Train from a recording's last checkpoint, if these are the data that it was trained on."""
    data = sim.datasets.load(*sources)
    if data.fingerprint != recording.attrs["data_fingerprint"]:
        found = "; ".join(f"{k}: {len(v)} from {v.source}" for k, v in data.splits.items())
        raise DataError(
            f"the data have changed since {recording.path} was recorded ({found}). Name the "
            "same data with --data and --test-data, or start a new run."
        )
    engine, events = sim.engine, sim.datasets.event_runner()
    run = Run(engine, data, recording.epoch, progress=progress, event_runner=events)
    run.restore(recording.checkpoint(), epochs)
    if recording.best_epoch is not None:
        run.best_weights = engine_weights(engine.plan, recording, "best")
    return _run_recorded(run, RunWriter(parts, engine.plan, data, recording))


def _run_recorded(run: Run, writer: RunWriter) -> Result:
    """Finish a run and its recording. If it is interrupted, the recording stays in its parts."""
    run.recorder, path = writer, writer.parts.path
    try:
        run.go()
    except DivergenceError as error:
        writer.finish("diverged", run.checkpoint())
        raise DivergenceError(f"{error} The recording is kept: {path}") from None
    result = summarise(run, writer.parts.attrs["engine"], path)
    writer.finish("finished", run.checkpoint(), result)
    return result


def _select_candidate(sim: "Simulation", data: Dataset) -> None:
    from bionet.engines.compiled.candidates import best_candidates

    chosen = best_candidates(sim.plan, data.splits["train"], [sim.replicate])
    weights = initial_weights(sim.plan, sim.replicate, chosen)
    sim.engine.set_weights({key: value[0] for key, value in weights.items()})
