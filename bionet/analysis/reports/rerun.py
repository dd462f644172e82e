"""How to make a recording again."""

from collections.abc import Mapping
from typing import Any

from bionet.analysis.reports.events import RunEvent, events_of
from bionet.analysis.reports.page import Block, Text
from bionet.recording import Recording
from bionet.recording.rerun import rerun_command
from bionet.recording.sweep import SweepRecording
from bionet.scheduler.event_queue import written


def rerun_run(run: Recording) -> list[Block]:
    blocks = _rerun(run, _run_command(run), _run_code(run))
    is_loaded = "--weights" in run.origin.get("rerun", {}).get("options", {})
    if not run.origin.get("fresh_weights", True) and not is_loaded:
        problem = "The weights were trained or set before this run. A rerun needs the same steps."
        blocks.insert(0, Text(problem, "warning"))
    return blocks


def rerun_sweep(sweep: SweepRecording) -> list[Block]:
    arguments = ["old.graph()", "old.replicate_count", "cells=old.settings", f"seed={sweep.seed}"]
    arguments += _data_arguments(sweep.origin)
    arguments += ['timeline=old.design["timeline"]'] * bool(sweep.design.get("timeline"))
    opening = f"old = bionet.open_recording({str(sweep.path)!r})"
    return _rerun(sweep, rerun_command(sweep), [opening, f"bionet.sweep({', '.join(arguments)})"])


def _rerun(
    recorded: Recording | SweepRecording, command: str | None, python: list[str]
) -> list[Block]:
    """The recorded command, or else Python that does the same."""
    versions = ", ".join(f"{name} {version}" for name, version in recorded.versions.items())
    return [
        Text(command or "\n".join(["import bionet", "", *python]), "code"),
        Text(
            f"Made with {versions}. A rerun is the same bit for bit on the same engine, machine "
            "and versions.",
            "note",
        ),
    ]


def _run_command(run: Recording) -> str | None:
    """A run's command, with `--until` added if the run was extended and the command lacks it."""
    command = rerun_command(run)
    if command is None or "--until" in run.origin.get("rerun", {}).get("options", {}):
        return command
    until = f" --until {run.last_epoch}"
    if not run.store.read("checkpoint/run_may_stop"):
        return command + 2 * until  # the second goes on past the stopping rule
    return command + until * (run.last_epoch != run.plan.settings.training.epochs)


def _run_code(run: Recording) -> list[str]:
    first, data = run.weight_epochs[0], _data_arguments(run.origin)
    lines = [
        f"graph = bionet.open_recording({str(run.path)!r}).graph",
        f"sim = bionet.Simulation(graph, {run.seed}, {run.engine!r}, {run.replicate})",
        *(_event_code(each, first) for each in events_of(run) if each.from_python),
    ]
    arguments = ", ".join([*data, f"epochs={run.last_epoch - first}"])
    if run.store.read("checkpoint/run_may_stop"):
        return [*lines, f"sim.train({arguments})"]
    return [
        *lines,
        f"sim.train({arguments}, record='rerun.h5')",
        "# The run was extended past its stopping rule.",
        f"bionet.resume({', '.join([repr('rerun.h5'), *data, f'epochs={run.last_epoch}'])})",
    ]


def _event_code(event: RunEvent, first_epoch: int) -> str:
    keys = written(event.event)
    if is_done := event.number is None and keys["at"]["epoch"] <= first_epoch:
        del keys["at"]
    arguments = ", ".join(f"{key}={value!r}" for key, value in keys.items())
    return f"sim.{'do' if is_done else 'schedule'}({arguments})"


def _data_arguments(origin: Mapping[str, Any]) -> list[str]:
    given = {key: origin.get(key) for key in ("data", "test_data")}
    return [f"{k}={v!r}" if isinstance(v, str) else f"{k}=your_{k}" for k, v in given.items() if v]
