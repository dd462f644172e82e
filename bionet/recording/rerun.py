"""The command that makes a recording's results again."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bionet.recording.base import Reader
from bionet.recording.store import recording_path
from bionet.shell import command_line

if TYPE_CHECKING:
    from bionet.recording.sources import Sources

Options = Mapping[str, Sequence[object] | None]
"""The values of each option, such as {"--set": ["learning.rate=1"]}. None is left out."""
Origin = dict[str, Any]


def command_origin(kind: str, topology: str, sources: "Sources", options: Options) -> Origin:
    """What a recording's origin holds of the `bionet run` or `bionet sweep` that starts it."""
    from bionet.topology import bundled_topologies

    is_file = topology not in bundled_topologies()
    name = str(Path(topology).expanduser().absolute()) if is_file else topology
    rerun: dict[str, Any] = {"topology": name, "modified": _modified(name) if is_file else None}
    rerun["options"] = _data_options(sources.describe())
    if weights := options.get("--weights"):
        path = str(recording_path(str(weights[0])).absolute())
        options, rerun["weights_modified"] = {**options, "--weights": [path]}, _modified(path)
    return {"topology": topology, **_with(kind, rerun, options)}


def resumed_origin(recorded: Any, sources: "Sources", epochs: int | None = None) -> Origin:
    """The origin of a run or sweep that goes on, with data that may have moved, to `epochs`."""
    origin: Origin = recorded.origin
    described = sources.describe()
    if "rerun" not in origin:
        return origin | described
    changes = _data_options({k: v for k, v in described.items() if v != origin[k]})
    if epochs is not None:
        ends = origin["rerun"]["options"].get("--until", [recorded.last_epoch])
        # An end that was reached counts: it was tested, and the stopping rule may have held there.
        has_ended = recorded.checkpoint()["run_status"] or recorded.epoch >= recorded.last_epoch
        changes["--until"] = [*(ends if has_ended else ends[:-1]), epochs]
    return origin | described | _with(recorded.attrs["kind"], origin["rerun"], changes)


def rerun_command(recorded: Reader) -> str | None:
    """`origin["command"]`, with the recording in place of a graph or weights file that changed."""
    if (rerun := recorded.origin.get("rerun")) is None:
        return recorded.origin.get("command")
    changes: Options = {}
    if rerun["modified"] not in (None, _modified(rerun["topology"])):
        rerun, changes = {**rerun, "topology": recorded.path.absolute()}, {"--set": None}
    # An unfinished recording has no time of change, and its weights may have moved on since.
    weights, modified = rerun["options"].get("--weights"), rerun.get("weights_modified")
    if weights and (not modified or modified != _modified(weights[0])):
        changes = {**changes, "--weights": [recorded.path.absolute()], "--weights-epoch": [0]}
    return str(_with(recorded.attrs["kind"], rerun, changes)["command"])


def _with(kind: str, rerun: Mapping[str, Any], changes: Options) -> Origin:
    options = {name: values for name, values in (rerun["options"] | changes).items() if values}
    words = [word for name, values in options.items() for value in values for word in (name, value)]
    command = command_line(["bionet", kind, rerun["topology"], *words])
    return {"command": command, "rerun": {**rerun, "options": options}}


def _data_options(sources: Mapping[str, Any]) -> dict[str, Any]:
    return {f"--{k.replace('_', '-')}": [v] for k, v in sources.items() if isinstance(v, str)}


def _modified(path: str) -> int:
    try:
        return Path(path).stat().st_mtime_ns
    except OSError:
        return 0
