"""What differs between runs: anything in their recordings that can change a result."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

from bionet.analysis.reports.events import action_words, events_of, trigger_words
from bionet.analysis.reports.page import Block, Text, first_rows
from bionet.recording import Recording
from bionet.scheduler.event_queue import written
from bionet.topology.edges import named_edges

LONGEST = 160
"""The most characters of a value that are shown."""


def differences(runs: Mapping[str, Recording]) -> list[Block]:
    facts = [_circumstances(run) | _events(run) | _settings(run) for run in runs.values()]
    rows = [
        [key, *map(_shortened, values)]
        for key in dict.fromkeys(key for each in facts for key in each)
        if len(set(map(repr, values := [each.get(key, "–") for each in facts]))) > 1
    ]
    if not rows:
        same = "settings, seeds, data, starting weights, events, epochs, engines and versions"
        return [Text(f"Their {same} are the same.")]
    return [first_rows(["", *runs], rows, left=1 + len(runs))]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def _shortened(value: Any) -> str:
    """Cut a long value and add a checksum, since two may differ only in the part that is cut."""
    if len(text := str(value)) <= LONGEST:
        return text
    return f"{text[:LONGEST]}… (checksum {_digest(ascii(value).encode())})"


def _circumstances(run: Recording) -> dict[str, Any]:
    first, may_stop = run.weight_epochs[0], run.store.read("checkpoint/run_may_stop")
    found = {
        "seed": run.seed,
        "replicate": run.replicate,
        "engine": run.engine,
        "starting weights": _starting_weights(run),
        "epochs before this run": f"{first:,}",
        "epochs at most": f"{run.last_epoch:,}",
        "epochs trained": f"{run.epoch:,}",
        "resumed past the stopping rule": "no" if may_stop else "yes",
        "status": run.status,
    }
    for name, split in run.splits.items():
        found[f"{name} patterns"] = f"{split['patterns']:,} from {split['source']}"
    found["checksum of the data"] = run.attrs["data_fingerprint"][:8]
    return found | {f"version of {name}": version for name, version in run.versions.items()}


def _starting_weights(run: Recording) -> str:
    if run.origin.get("fresh_weights", True):
        return "as the graph and the seed give them"
    names = sorted(name for name in run.store.names("weights") if name != "epoch")
    arrays = (run.store.read(f"weights/{name}", [0]) for name in names)
    return f"trained or set before (checksum {_digest(b''.join(x.tobytes() for x in arrays))})"


def _events(run: Recording) -> dict[str, str]:
    found, done = {}, 0
    for each in events_of(run):
        words = f"{trigger_words(each.event)}, {action_words(each.event)}"
        if each.fingerprint:
            words += f" (checksum {each.fingerprint[:8]})"
        elif " more]" in words:
            words += f" (checksum {_digest(ascii(written(each.event)).encode())})"
        done += each.number is None
        found[f"action {done} of `do`" if each.number is None else f"event {each.number}"] = words
    return found


def _flat(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flat(f"{prefix}.{key}" if prefix else key, item)
    else:
        yield prefix, value


def _settings(run: Recording) -> dict[str, Any]:
    """A run's settings, under the names that `--set` takes."""
    graph = run.graph
    edges = {
        ".".join([a, b, *[str(name)] * bool(name)]): edge for a, b, name, edge in named_edges(graph)
    }
    parts: dict[str, Any] = {"nodes": dict(graph.nodes), "edges": edges}
    # A node or an edge may have no settings of its own.
    present = {f"{kind}.{name}": "present" for kind in parts for name in parts[kind]}
    own = run.store.document("topology")["graph"]
    own = {key: value for key, value in own.items() if key not in ("description", "events")}
    return dict(_flat("", own)) | present | dict(_flat("", parts))
