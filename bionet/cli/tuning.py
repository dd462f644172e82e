"""`tune`."""

import json as json_text
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bionet.cli import options
from bionet.cli.options import app
from bionet.cli.output import (
    counted,
    on_interrupt,
    print_json,
    print_table,
    progress_bar,
    say,
    warn,
)
from bionet.cli.sweeps import Cores, Scheduler
from bionet.errors import BionetError
from bionet.measures.score_names import score_text
from bionet.shell import command_line
from bionet.writing import check_free

if TYPE_CHECKING:
    from bionet.experiments.tuning import Tuning


def _count(help: str) -> Any:
    return typer.Option(metavar="N", min=1, help=help)


@app.command()
def tune(
    topology: options.Topology,
    search: Annotated[
        list[str] | None,
        typer.Option(metavar="K=log:A:B", help="Or lin, int, or K=V1,V2. By default, the rate."),
    ] = None,
    tries: Annotated[int, _count("Settings to try.")] = 60,
    seconds: Annotated[int | None, _count("Stop searching after about so long.")] = None,
    replicates: Annotated[int | None, _count("Networks for each try.")] = None,
    confirm: Annotated[int | None, _count("Networks on fresh seeds, for the best.")] = None,
    measure: Annotated[
        str | None, typer.Option(metavar="M", help="success, validation_accuracy, ...")
    ] = None,
    data: options.Data = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    scheduler: Scheduler = None,
    cores: Cores = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Search for the best settings, confirm them on fresh seeds, and write their graph file."""
    from bionet.topology import write_topology

    settings, data = options.with_course_folder(topology, settings, data)
    graph = options.load_graph(topology, settings)
    path = output or Path(f"{Path(topology).stem}-tuned.yaml")
    check_free(path, overwrite)
    with tempfile.TemporaryDirectory() as folder:  # a wrong suffix is found before the search
        write_topology(graph, Path(folder, path.name))

    from bionet.experiments import tuning
    from bionet.simulation import choose_seed

    ranges = dict(map(tuning.parse_range, search or ()))
    if len(ranges) < len(search or ()):
        raise BionetError("--search names a setting twice. Give it one range.")
    (warn if json else say)(f"{topology}: seed {(seed := choose_seed(seed))}")
    best: dict[str, Any] = {}

    def give_best() -> None:
        if best:
            warn(f"Stopped. The best so far: {_as_options(best)}")

    try:
        with on_interrupt(give_best), progress_bar("tries", tries) as advance:

            def note(done: int, found: Mapping[str, Any], score: float) -> None:
                best.update(found)
                advance(done, f"best {score:.4g}" + ", confirming it" * (done == tries))

            result = tuning.tune(
                graph,
                ranges,
                tries=tries,
                replicates=replicates,
                confirm=confirm,
                measure=measure,
                seconds=seconds,
                data=data,
                seed=seed,
                scheduler=scheduler,
                cores=cores,
                progress=note,
            )
        write_topology(result.graph, path, overwrite)
    except BionetError:
        give_best()
        raise
    if json:
        print_json({"output": str(path), **result.summary()})
    else:
        _print_tuning(result)
        say(f"Wrote {path}")


def _as_options(settings: Mapping[str, Any]) -> str:
    written = {k: v if isinstance(v, str) else json_text.dumps(v) for k, v in settings.items()}
    return command_line(word for k, v in written.items() for word in ("--set", f"{k}={v}"))


def _print_tuning(result: "Tuning") -> None:
    show = partial(score_text, result.measure)
    refusals = [text for text in result.tried["refused"] if text]
    say(f"Best of {counted(len(result.tried), 'setting')}: {_as_options(result.settings)}")
    if refusals:
        say(f"Refused: {counted(len(refusals), 'setting')}. The first: {refusals[0]}")
    say(f"Its {result.measure} in the search was {show(result.searched)}, which is partly luck.")
    say()
    rows = {"untuned": result.start, "tuned": result.confirmed, "paired difference": result.gain}
    fresh = counted(result.confirmation.replicate_count, "fresh network")
    texts = [[name, show(x.value), f"{show(x.low)} to {show(x.high)}"] for name, x in rows.items()]
    if (baseline := result.baseline) is not None:
        texts.append(["constant output", show(baseline), ""])
    print_table([f"on {fresh}", result.measure, "95 %"], texts)
    say()
    if not (
        result.gain.high < 0 if result.measure.endswith(("rmse", "sse")) else result.gain.low > 0
    ):
        say(f"The tuned settings' {result.measure} is not clearly better than the untuned ones'.")
    if result.measure == "success":
        before, after = result.confirmation.cells["median_epochs"].fillna("-")
        say(f"Median epochs of the successes: {before} untuned, {after} tuned.")
