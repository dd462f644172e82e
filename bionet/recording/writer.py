"""What a single run writes in its recording."""

import platform
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any
from urllib.parse import unquote

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from bionet.data import Dataset, Patterns
from bionet.measures.splits import describe_splits
from bionet.measures.trials import Trials
from bionet.plan import Plan, Projection, Weights
from bionet.plan.variables import NamedVariable, recorded_of_layers
from bionet.recording.names import escape, projection_name, to_json
from bionet.recording.parts import Parts
from bionet.recording.reader import Recording
from bionet.recording.weights import layer_dims, living, stored_weights, stored_wiring
from bionet.scheduler.interfaces import Checkpoint, SavedWeights
from bionet.scheduler.sampling import sequence_positions
from bionet.topology import to_node_link

CHECKPOINT_SECONDS = 8.0
LIBRARIES = ("bionet", "brian2", "numpy", "numba", "h5py", "networkx")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}


class RunWriter:
    """Writes what a run hands to it. It implements `scheduler.interfaces.Recorder`.

    For a resumed run, `recorded` is the recording so far.
    """

    def __init__(
        self, parts: Parts, plan: Plan, data: Dataset, recorded: Recording | None = None
    ) -> None:
        self.parts, self.plan, self.data = parts, plan, data
        self._saved = time.monotonic()
        self._labels: dict[str, bool] | None = None
        """Whether each label is a whole number in all the data. Any other is kept as text."""
        self._keeps_positions = plan.is_sequential
        self._training_data = list(recorded.training_data) if recorded else []
        self._rows = dict.fromkeys(("weights", "snapshots", "events"), 0)
        if recorded:
            store = recorded.store
            self._rows |= {x: store.shape(f"{x}/epoch")[0] for x in self._rows if x in store}
            if "trials" in store:
                self._keeps_positions = "trials/sequence_position" in store
                types = {unquote(x): store.dtype(f"labels/{x}") for x in store.names("labels")}
                self._labels = {name: dtype.kind == "i" for name, dtype in types.items()}
        # A resumed run writes these again when it ends.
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
        parts.put_document("origin", origin)
        for name, units, dims in stored_wiring(plan):
            parts.append(f"wiring/{name}", units, dims)

    def begin(
        self, train: Patterns, event: int | None, epoch: int, others: Iterable[Patterns]
    ) -> None:
        if not self._training_data:
            self.add_training_data(train, event, epoch)
        if self._labels is None:
            splits = [*self.data.splits.values(), *others]
            self._labels = {
                name: all(name in s.labels and s.labels[name].dtype.kind in "iu" for s in splits)
                for split in splits
                for name in split.labels
            }

    def add_training_data(self, train: Patterns, event: int | None, epoch: int) -> None:
        data = self.data
        present = replace(data, splits={**data.splits, "train": train})
        scoring = describe_splits(self.plan, present, {name: {} for name in present.splits})
        splits = {k: {key: v[key] for key in ("source", "patterns")} for k, v in scoring.items()}
        self._training_data.append({"event": event, "epoch": epoch, **splits["train"]})
        described = {"splits": splits, "classes": data.classes, "fitted": data.fitted}
        described["scoring"] = scoring
        self.parts.put_document("data", described | {"training_data": self._training_data})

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
        if trials.kinds is not None:
            columns["trial_kind"] = np.array([kind.name for kind in self.plan.kinds])[trials.kinds]
        if self._keeps_positions:
            columns["sequence_position"] = sequence_positions(patterns)[trials.patterns]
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
            for each in recorded_of_layers(self.plan):
                values = trials.variables[phase.name][each.layer.name][each.name]
                self.parts.append(
                    f"variables/{name}/{_path(each)}", values, ["trial", *_dims(each)]
                )
        self.parts.append_table("trials", columns, "trial")
        self.parts.append_table("labels", self._labels_of(patterns, trials.patterns), "trial")

    def _labels_of(self, patterns: Patterns, chosen: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The chosen patterns' labels, with a column for each label in any of the run's data."""
        columns = {}
        for name, whole in (self._labels or {}).items():
            label = patterns.labels.get(name)
            if label is None or (whole and label.dtype.kind not in "iu"):
                label = np.full(len(patterns), -1 if whole else "")
            columns[escape(name)] = label[chosen].astype(np.int64 if whole else str)
        return columns

    def add_weights(self, saved: SavedWeights) -> None:
        self._append_weights("weights", "epoch", saved)

    def add_learned(self, variable: NamedVariable, values: NDArray[Any], epoch: int) -> None:
        """It has epochs of its own, since an event can freeze its projection or start its rule."""
        name, dims = f"learning/{_path(variable)}", _dims(variable)
        if variable.declared.per == "synapse" and isinstance(p := variable.owner, Projection):
            _, values, dims = next(stored_weights(self.plan, {p.key: values}))
        along = f"{projection_name(*variable.place)}:{escape(variable.name)}:epoch"
        if variable.declared.per in ("sender", "receiver"):  # row by row, as biases are
            values = values.ravel()
            dims = [f"{escape(variable.layer.name)}:{variable.declared.per}"]
        self.parts.append(name, values[None], [along, *dims])
        self.parts.append(f"{name}:epoch", [epoch], [along])

    def add_snapshot(self, saved: SavedWeights) -> None:
        self.parts.append("snapshots/trial", [saved.trial], ["snapshot"])
        self._append_weights("snapshots", "snapshot", saved)

    def _append_weights(self, group: str, along: str, saved: SavedWeights) -> None:
        parts = self.parts
        parts.append_table(group, {k: [v] for k, v in self._moment(saved).items()}, along)
        for name, values, dims in stored_weights(self.plan, living(saved.weights, saved.alive)):
            parts.append(f"{group}/{name}", values[None], [along, *dims])
        for name, values, dims in stored_weights(self.plan, _with_lesions(saved)):
            own = f"{name}:lesioned_{along}"
            parts.append(f"unlesioned/{group}/{name}", values[None], [own, *dims])
            parts.append(f"unlesioned/{group}/{name}:row", [self._rows[group]], [own])
        self._rows[group] += 1

    def _moment(self, saved: SavedWeights) -> dict[str, int]:
        return {
            "epoch": saved.epoch,
            "trials_done": saved.trial,
            "events_done": self._rows["events"],
        }

    def add_events(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self.parts.append_table("events", columns, "entry")
        self._rows["events"] += len(columns["epoch"])

    def set_traces(self, columns: Mapping[str, Any], activity: Mapping[Any, NDArray[Any]]) -> None:
        for name, values in columns.items():
            self.parts.put(f"traces/{name}", values, ["step"])
        for layer in self.plan.layers:
            dims = ["step", *layer_dims(layer)]
            self.parts.put(f"traces/activity/{escape(layer.name)}", activity[layer.name], dims)
        for each in (each for each in activity if isinstance(each, NamedVariable)):
            dims = ["step", *_dims(each)]
            self.parts.put(f"traces/variables/{_path(each)}", activity[each], dims)

    def set_best_weights(self, saved: SavedWeights) -> None:
        self._put_weights("best", saved)

    def _put_weights(self, group: str, saved: SavedWeights) -> None:
        for name, count in self._moment(saved).items():
            self.parts.put(f"{group}/{name}", count, [])
        for name, values, dims in stored_weights(self.plan, living(saved.weights, saved.alive)):
            self.parts.put(f"{group}/{name}", values, dims)
        self.parts.drop(f"unlesioned/{group}")
        for name, values, dims in stored_weights(self.plan, _with_lesions(saved)):
            self.parts.put(f"unlesioned/{group}/{name}", values, dims)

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

    def add_checkpoint(self, checkpoint: Checkpoint, saved: SavedWeights) -> None:
        self._put_weights("latest", saved)
        self._put_checkpoint(checkpoint)
        self.parts.commit()
        self._saved = time.monotonic()

    def _put_checkpoint(self, checkpoint: Checkpoint) -> None:
        for name, values in checkpoint.items():
            self.parts.put(f"checkpoint/{name}", values)

    def finish(
        self, status: str, checkpoint: Checkpoint, result: Mapping[str, Any] | None = None
    ) -> None:
        """Write the last checkpoint and the result, and merge the parts into one file."""
        if result is not None:
            self.parts.put_document("result", result)
        self.parts.drop("latest")
        self.parts.drop("unlesioned/latest")
        self._put_checkpoint(checkpoint)
        self.parts.finish(status)


def _path(variable: NamedVariable) -> str:
    place = variable.place
    return f"{projection_name(*place) if place[1:] else escape(*place)}/{escape(variable.name)}"


def _dims(variable: NamedVariable) -> list[str]:
    if variable.declared.per.endswith("pool"):
        return [f"{escape(variable.layer.name)}:pool"]
    return layer_dims(variable.layer) if variable.shape else []


def _with_lesions(saved: SavedWeights) -> Weights:
    return {key: saved.weights[key] for key, alive in saved.alive.items() if not alive.all()}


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
                **({"name": p.name} if p.name else {}),
                "direction": p.direction,
                "tied": p.tied,
                "weights": p.wiring.count,
            }
            for p in plan.projections
        ],
        "phases": [phase.name for phase in plan.phases],
        "fixed_steps": {phase.name: phase.max_steps for phase in plan.phases if phase.fixed},
        "readouts": {
            r.name: {"phase": r.phase.name, "layers": [x.name for x in r.layers]}
            for r in plan.readouts
        },
    }
