"""What can be done with the recording of a run that kept every trial of one epoch."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import bionet
from benchmarks.features.inputs import Case, Feature, network, patterns, saved_patterns
from bionet import analysis


def of_run(act: Callable[[Path], object], command: Sequence[str] = (), writes: str = "") -> Feature:
    def prepare(folder: Path, count: int) -> Case:
        sim = bionet.Simulation(network({"record.trials": "all"}), 1, "compiled")
        sim.train(saved_patterns(patterns(count), folder), record=(run := folder / "run.h5"))
        output = ["-o", folder / writes, "--overwrite"] if writes else []
        return Case(partial(act, run), command and [command[0], run, *command[1:], *output])

    return Feature(prepare, 1000)


def each(*analyses: Callable[[Path], object]) -> Feature:
    return of_run(lambda run: [analyse(run) for analyse in analyses])


def tested(run: Path) -> Any:
    with bionet.open_recording(run) as recording:
        sim = bionet.Simulation.from_recording(recording)
    return sim.test(run.with_name("patterns.npz"))


def activity(run: Path) -> Any:
    with bionet.open_recording(run) as recording:
        return recording.activity("high", "minus").values


FEATURES = {
    "Test a recording": of_run(tested, ["test"]),
    "Read or export activity": of_run(
        activity, ["export", "activity", "--layer", "high", "--phase", "minus"], "high.csv"
    ),
    "Curves and confusion": each(analysis.learning_curves, analysis.confusion),
    "Settling": each(analysis.phase_differences, analysis.settling_times, analysis.settling_traces),
    "Fields": each(
        partial(analysis.receptive_fields, layer="low"),
        partial(analysis.projective_fields, layer="low"),
    ),
    "Units": each(
        partial(analysis.selectivity, layer="low"),
        partial(analysis.dead_units, layer="low"),
        analysis.sparseness,
    ),
    "Geometry": each(
        analysis.principal_components, analysis.similarity, analysis.clusters, analysis.hidden_paths
    ),
    "Weights and gradient": each(analysis.weight_symmetry, analysis.gradient_angles),
    "Report": of_run(
        lambda run: analysis.report(run, run.with_suffix(".html"), overwrite=True),
        ["report"],
        "run.html",
    ),
}
