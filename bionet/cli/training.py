"""`run` and `resume`."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bionet.cli import options
from bionet.cli._activity import print_activity, print_last_sequence
from bionet.cli._probes import print_response_times, print_tests
from bionet.cli.options import app
from bionet.cli.output import (
    interruptible,
    latest_scores,
    print_json,
    print_result,
    progress_bar,
    say,
    warn,
)
from bionet.cli.recordings import described_splits
from bionet.cli.sweeps import Cores, Scheduler, network_bar, print_sweep
from bionet.errors import BionetError, PartialLoadWarning

if TYPE_CHECKING:
    from bionet.scheduler.run import Progress
    from bionet.simulation import Result, Simulation


@app.command()
def run(
    topology: options.Topology,
    data: options.Data = None,
    test_data: options.TestData = None,
    engine: options.Engine = "brian2",
    seed: options.Seed = None,
    replicate: Annotated[
        int | None,
        typer.Option(metavar="K", min=0, max=2**31, help="Be this replicate of a sweep's seed."),
    ] = None,
    weights: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Start from a recording's weights, or a .wts file."),
    ] = None,
    weights_epoch: Annotated[
        str | None, typer.Option(metavar="N", help="Which of them: a number, last or best.")
    ] = None,
    settings: options.Settings = None,
    until: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=0, help="The last epoch. Given again, it extends the run."),
    ] = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a network and record it, by default under recordings/."""
    from bionet.data import load_data
    from bionet.data.arrays import USUAL_LABELS
    from bionet.data.samples import label_key
    from bionet.measures.splits import describe_splits
    from bionet.plan import build_plan, check_learnable
    from bionet.recording import Recording
    from bionet.recording.parts import refuse_existing
    from bionet.recording.rerun import command_origin
    from bionet.recording.sources import Sources
    from bionet.recording.wts import is_wts
    from bionet.simulation import Simulation, choose_seed
    from bionet.simulation import resume as extend

    # Check the arguments, the graph and the data first, since compiling takes time.
    options.check_ending(output, "HDF5")
    if weights is not None and not is_wts(weights):
        with Recording(weights) as recorded:
            if seed is None:  # the same seed gives the same random connections
                seed, replicate = (
                    recorded.seed,
                    recorded.replicate if replicate is None else replicate,
                )
    elif weights is None and weights_epoch is not None:
        raise BionetError("--weights-epoch goes with --weights")
    replicate = replicate or 0
    settings, data = options.with_course_folder(topology, settings, data)
    graph, seed = options.load_graph(topology, settings), choose_seed(seed)
    check_learnable(plan := build_plan(graph, seed, replicate))
    if output is not None and not overwrite:
        refuse_existing(output)
    if weights is None and plan.settings.weights is None:
        simulation = None
        dataset = load_data(data, plan.settings.data, plan.visible, seed, test=test_data)
        sources = Sources(plan.settings.data.source).recall(data, test_data)
    else:  # the loaded weights decide how the data are scaled and split
        simulation = Simulation(graph, seed, engine, replicate)
        if weights is not None:
            _load_weights(simulation, weights, weights_epoch or "last")
        sources = simulation.datasets.history.sources.recall(data, test_data)
        dataset = simulation.load_data(*sources)
    last, *extensions = until or [plan.settings.training.epochs]
    given: dict[str, Any] = {"--replicate": replicate and [replicate], "--set": settings}
    given |= {"--engine": [engine], "--seed": [seed], "--until": until and [last]}
    given |= {"--weights": weights and [weights]}
    given |= {"--weights-epoch": weights_epoch and [weights_epoch]}
    origin = command_origin("run", topology, Sources(data, test_data), given)
    origin["settings"] = settings or []
    origin |= sources.describe()

    (warn if json else say)(f"{topology}: seed {seed}, {engine} engine")
    expected = {*USUAL_LABELS, label_key(plan.settings.data.frequency or "")}
    if labels := [x for x in dataset.splits["train"].labels if label_key(x) not in expected]:
        (warn if json else say)(f"Read as labels of the patterns: {', '.join(labels):.200}")
    path = output or options.fresh_recording(topology)
    splits = describe_splits(plan, dataset, {name: {} for name in dataset.splits})
    with interruptible(path), _epoch_bar([last, *extensions][-1], splits) as progress:
        simulation = simulation or Simulation(graph, seed, engine, replicate)
        result = simulation.train(
            dataset,
            record=path,
            overwrite=overwrite and output is not None,
            epochs=last,
            progress=progress,
            origin=origin,
        )
        for epochs in extensions:
            result = extend(path, epochs=epochs, progress=progress)
    _report(result, json)
    if json or plan.units:
        return
    trained = Simulation.from_recording(path) if extensions else simulation
    with Recording(path) as recorded:
        if plan.readouts:
            print_response_times(trained, dataset.splits["train"])
        elif "sequence" in (trials := recorded.select(learning=True)) and len(trials):
            print_last_sequence(recorded, trials, plan)
        else:
            print_activity(trained, dataset.splits["train"])


@app.command()
def resume(
    recording: options.RecordingPath,
    epochs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Go on to this many in all; extends a finished run."),
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="D", help="The same data, if they have moved.")
    ] = None,
    test_data: Annotated[
        str | None, typer.Option(metavar="D", help="The same test data, if they have moved.")
    ] = None,
    scheduler: Scheduler = None,
    cores: Cores = None,
    json: options.Json = False,
) -> None:
    """Go on with a run or a sweep from its last checkpoint."""
    from bionet import simulation
    from bionet.recording import Recording, open_recording

    with open_recording(recording) as recorded:
        path = recorded.path
        splits = described_splits(recorded) if isinstance(recorded, Recording) else {}
    if not isinstance(recorded, Recording):
        from bionet.experiments.sweeps import resume_sweep

        if epochs is not None:
            raise BionetError(f"{path} is a sweep, and --epochs extends only a single run")
        with interruptible(path), network_bar() as bar:
            swept = resume_sweep(
                path, data, test_data=test_data, scheduler=scheduler, cores=cores, progress=bar
            )
        print_sweep(swept, json)
        return
    if scheduler is not None or cores is not None:
        raise BionetError(f"{path} is a single run, and --scheduler and --cores are for sweeps")
    (warn if json else say)(
        f"{path}: seed {recorded.seed}, {recorded.engine} engine, from epoch {recorded.epoch}"
    )
    with interruptible(path), _epoch_bar(epochs or recorded.last_epoch, splits) as progress:
        result = simulation.resume(
            path, data, test_data=test_data, epochs=epochs, progress=progress
        )
    _report(result, json)


def _load_weights(simulation: "Simulation", path: Path, epoch: str) -> None:
    with warnings.catch_warnings(action="ignore", category=PartialLoadWarning):
        notes = simulation.load_weights(path, options.parse_epoch(epoch))
    for note in notes:
        warn(f"{path}: {note}")


@contextmanager
def _epoch_bar(total: int, splits: Mapping[str, Any]) -> Iterator["Progress"]:
    with progress_bar("epoch", total) as advance:

        def show(done: float, measures: Mapping[str, Any]) -> None:
            advance(done, ", ".join(latest_scores(measures, splits)))

        advance(0, "preparing")
        yield show


def _report(result: "Result", json: bool) -> None:
    from bionet.recording import Recording

    if json:
        print_json(result)
    else:
        with Recording(result["recording"]) as recorded:
            print_result(result, recorded.network)
            say(f"Recording: {result.recording}")
            print_tests(recorded)
