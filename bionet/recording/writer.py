"""What a single run writes in its recording."""

import platform
import time
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from bionet.data import Dataset, Patterns
from bionet.errors import DivergenceError
from bionet.plan import Plan, Weights
from bionet.recording.names import escape, to_json
from bionet.recording.parts import Parts
from bionet.recording.weights import layer_dims, stored_weights, stored_wiring
from bionet.result import Result, summarise
from bionet.scheduler.interfaces import Checkpoint
from bionet.scheduler.run import Run
from bionet.scheduler.trials import Trials
from bionet.topology import to_node_link

CHECKPOINT_SECONDS = 8.0
LIBRARIES = ("bionet", "brian2", "numpy", "numba", "h5py", "networkx")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}


class RunWriter:
    """Implements `scheduler.interfaces.Recorder`."""

    def __init__(self, parts: Parts, plan: Plan, data: Dataset) -> None:
        self.parts, self.plan, self.data = parts, plan, data
        self._saved = time.monotonic()
        splits = data.splits.values()
        self._labels = {
            name: all(name in s.labels and s.labels[name].dtype.kind in "iu" for s in splits)
            for split in splits
            for name in split.labels
        }
        """Whether each label is a whole number in every split. Any other is kept as text."""
        # A run that goes on has yet to come to these again.
        parts.drop("result")
        parts.drop("answers")
        parts.drop("traces")

    def describe(self, graph: nx.DiGraph, engine: str, origin: Mapping[str, Any]) -> None:
        """Write what does not change in the course of a run."""
        parts, plan, data = self.parts, self.plan, self.data
        parts.attrs |= {
            "seed": plan.seed,
            "replicate": plan.replicate,
            "engine": engine,
            "versions": to_json(versions()),
            "data_fingerprint": data.fingerprint,
        }
        parts.put_document("topology", to_node_link(graph, fill_defaults=True))
        parts.put_document("network", describe_network(plan))
        splits = {k: {"source": v.source, "patterns": len(v)} for k, v in data.splits.items()}
        parts.put_document(
            "data", {"splits": splits, "classes": data.classes, "fitted": data.fitted}
        )
        parts.put_document("origin", origin)
        for name, units, dims in stored_wiring(plan):
            parts.append(f"wiring/{name}", units, dims)

    def add_epochs(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self.parts.append_table("epochs", {escape(k): v for k, v in columns.items()}, "epoch")

    def add_trials(
        self, trials: Trials, patterns: Patterns, epoch: int, split: str, learning: bool
    ) -> None:
        count = len(trials)
        columns = {
            "epoch": np.full(count, epoch),
            "split": np.full(count, split),
            "pattern": trials.patterns,
            "learning": np.full(count, learning),
        }
        for phase in self.plan.phases:
            name = escape(phase.name)
            columns[f"{name}_steps"] = trials.steps[phase.name]
            columns[f"{name}_settled"] = trials.settled[phase.name]
            columns[f"{name}_residual"] = trials.residual[phase.name]
            columns[f"{name}_settling_time"] = trials.settling_time[phase.name]
            columns[f"{name}_response_time"] = trials.response_time[phase.name]
            for layer in self.plan.layers:
                activity, dims = trials.activity[phase.name][layer.name], layer_dims(layer)
                self.parts.append(f"phases/{name}/{escape(layer.name)}", activity, ["trial", *dims])
        self.parts.append_table("trials", columns, "trial")
        self.parts.append_table("labels", self._labels_of(patterns, trials.patterns), "trial")

    def _labels_of(self, patterns: Patterns, chosen: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The columns are those of the run's first data, whatever an event has switched to."""
        columns = {}
        for name, whole in self._labels.items():
            label = patterns.labels.get(name)
            if label is None or (whole and label.dtype.kind not in "iu"):
                label = np.full(len(patterns), -1 if whole else "")
            columns[escape(name)] = label[chosen].astype(np.int64 if whole else str)
        return columns

    def add_weights(self, weights: Weights, epoch: int) -> None:
        self.parts.append("weights/epoch", [epoch], ["epoch"])
        for name, values, dims in stored_weights(self.plan, weights):
            self.parts.append(f"weights/{name}", values[None], ["epoch", *dims])

    def add_snapshot(self, weights: Weights, epoch: int, trial: int) -> None:
        self.parts.append_table("snapshots", {"epoch": [epoch], "trial": [trial]}, "snapshot")
        for name, values, dims in stored_weights(self.plan, weights):
            self.parts.append(f"snapshots/{name}", values[None], ["snapshot", *dims])

    def add_events(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self.parts.append_table("events", columns, "entry")

    def set_traces(self, columns: Mapping[str, Any], activity: Mapping[str, NDArray[Any]]) -> None:
        for name, values in columns.items():
            self.parts.put(f"traces/{name}", values, ["step"])
        for layer in self.plan.layers:
            dims = ["step", *layer_dims(layer)]
            self.parts.put(f"traces/activity/{escape(layer.name)}", activity[layer.name], dims)

    def set_best_weights(self, weights: Weights, epoch: int) -> None:
        self._put_weights("best", weights, epoch)

    def _put_weights(self, group: str, weights: Weights, epoch: int) -> None:
        self.parts.put(f"{group}/epoch", epoch, [])
        for name, values, dims in stored_weights(self.plan, weights):
            self.parts.put(f"{group}/{name}", values, dims)

    def set_answers(
        self, split: str, patterns: Patterns, answers: Mapping[str, NDArray[Any]]
    ) -> None:
        group = f"answers/{escape(split)}"
        along = f"{escape(split)}:pattern"
        for name, answer in answers.items():
            layer, place = self.plan.layer(name), f"{group}/{escape(name)}"
            target = patterns.arrays[name].astype(self.plan.dtype)
            on = target > layer.unit.midpoint
            alone = np.where(on.sum(axis=1) == 1, on.argmax(axis=1), -1)
            dims = [along, *layer_dims(layer)]
            self.parts.put(place, answer, dims)
            self.parts.put(f"{place}:target", target.reshape(answer.shape), dims)
            self.parts.put(f"{place}:class", alone.astype("i4"), [along])

    @property
    def wants_checkpoint(self) -> bool:
        return time.monotonic() - self._saved > CHECKPOINT_SECONDS

    def add_checkpoint(self, checkpoint: Checkpoint, weights: Weights) -> None:
        self._put_weights("latest", weights, int(checkpoint["epoch"][0]))
        self._put_checkpoint(checkpoint)
        self.parts.commit()
        self._saved = time.monotonic()

    def _put_checkpoint(self, checkpoint: Checkpoint) -> None:
        for name, values in checkpoint.items():
            self.parts.put(f"checkpoint/{name}", values)

    def record(self, run: Run) -> Result:
        """See a run through, and merge the parts. One that is interrupted stays in its parts."""
        run.recorder = self
        try:
            run.go()
        except DivergenceError as error:
            self._finish(run, "diverged")
            raise DivergenceError(f"{error} The recording is kept: {self.parts.path}") from None
        result = summarise(run, self.parts.attrs["engine"], self.parts.path)
        self.parts.put_document("result", result)
        self._finish(run, "finished")
        return result

    def _finish(self, run: Run, status: str) -> None:
        self.parts.drop("latest")
        self._put_checkpoint(run.checkpoint())
        self.parts.finish(status)


def describe_network(plan: Plan) -> dict[str, Any]:
    """What a reader needs to know of a plan, so that it need not build one."""
    return {
        "name": plan.settings.name,
        "description": plan.settings.description,
        "protocol": plan.protocol_name,
        "precision": plan.settings.precision,
        "weights": plan.weight_count,
        "layers": {
            x.name: {"shape": x.shape, "pools": x.pools, "role": x.role, "range": x.range}
            | ({"nodes": list(map(str, x.nodes))} if x.nodes else {})
            for x in plan.layers
        },
        "projections": [
            {
                "sender": p.sender.name,
                "receiver": p.receiver.name,
                "direction": p.direction,
                "tied": p.tied,
                "weights": p.wiring.count,
            }
            for p in plan.projections
        ],
        "phases": [phase.name for phase in plan.phases],
        "readouts": {
            r.name: {"phase": r.phase.name, "layers": [x.name for x in r.layers]}
            for r in plan.readouts
        },
    }
