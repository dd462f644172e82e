"""`run` and `resume`."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bionet.cli import options
from bionet.cli.options import app
from bionet.cli.output import interruptible, print_json, print_result, progress_bar, say, warn
from bionet.cli.sweeps import Cores, Scheduler, network_bar, print_sweep
from bionet.errors import BionetError

if TYPE_CHECKING:
    from bionet.result import Result
    from bionet.scheduler.run import Progress


@app.command()
def run(
    topology: options.Topology,
    data: options.Data = None,
    test_data: options.TestData = None,
    engine: options.Engine = "brian2",
    seed: options.Seed = None,
    replicate: Annotated[
        int,
        typer.Option(metavar="K", min=0, max=2**31, help="Be this replicate of a sweep's seed."),
    ] = 0,
    settings: options.Settings = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a network and record it, by default under recordings/."""
    from bionet.data import load_data
    from bionet.plan import build_plan, check_learnable
    from bionet.recording.parts import refuse_existing
    from bionet.recording.resuming import Sources
    from bionet.simulation import Simulation, choose_seed

    # What can be refused is refused before anything is compiled.
    options.check_ending(output, "HDF5")
    graph, seed = options.load_graph(topology, settings), choose_seed(seed)
    check_learnable(plan := build_plan(graph, seed, replicate))
    if output is not None and not overwrite:
        refuse_existing(output)
    dataset = load_data(data, plan.settings.data, plan.visible, seed, test=test_data)
    given = {"--data": data, "--test-data": test_data, "--replicate": replicate or None}
    pairs = [*given.items(), *(("--set", each) for each in settings or ())]
    words = [str(word) for pair in pairs if pair[1] is not None for word in pair]
    command = shlex.join(
        ["bionet", "run", topology, *words, "--engine", engine, "--seed", str(seed)]
    )
    origin = {"topology": topology, "settings": settings or [], "command": command}
    origin |= Sources(plan.settings.data.source).recall(data, test_data).describe()

    (warn if json else say)(f"{topology}: seed {seed}, {engine} engine")
    path = output or options.fresh_recording(topology)
    with interruptible(path), _epoch_bar(plan.settings.training.epochs) as progress:
        result = Simulation(graph, seed, engine, replicate).train(
            dataset,
            record=path,
            overwrite=overwrite and output is not None,
            progress=progress,
            origin=origin,
        )
    _report(result, json)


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
    with interruptible(path), _epoch_bar(epochs or recorded.last_epoch) as progress:
        result = simulation.resume(
            path, data, test_data=test_data, epochs=epochs, progress=progress
        )
    _report(result, json)


@contextmanager
def _epoch_bar(total: int) -> Iterator["Progress"]:
    with progress_bar("epoch", total) as advance:

        def show(done: float, measures: Mapping[str, Any]) -> None:
            names = ("train_accuracy", "validation_accuracy", "test_accuracy")
            tested = [name for name in names if measures.get(name, -1) >= 0]
            advance(done, ", ".join(f"{x.split('_')[0]} {measures[x]:.1%}" for x in tested))

        advance(0, "preparing")
        yield show


def _report(result: "Result", json: bool) -> None:
    if json:
        print_json(result)
    else:
        print_result(result)
        say(f"Recording: {result.recording}")
