"""A recorded run, as labelled arrays and tables.

pandas, xarray and networkx are loaded on first use, so that `bionet show` starts quickly.
"""

from collections.abc import Collection
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from bionet.errors import RecordingError, choose_edge
from bionet.notebook import ShownInNotebook
from bionet.recording import variables
from bionet.recording.base import Reader
from bionet.recording.names import bias_name, escape, place_of, projection_name, unit_dims
from bionet.recording.selection import select_trials, trial_columns

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    import xarray as xr

    from bionet.plan import Plan


class Snapshot(NamedTuple):
    number: int
    epoch: int
    trial: int


Epoch = int | Literal["last", "best"] | Snapshot | None


class Recording(Reader, ShownInNotebook):
    """A run, up to its last checkpoint. Arrays stay on the disk until they are asked for.

    Attributes
    ----------
    status
        `finished`, `diverged`, `running` or `interrupted`, or `saved` for the file of a network
        that `Simulation.save` wrote, which has one set of weights and no epochs or trials.
    result
        What `bionet run --json` printed, or None if the run has not come to a result.
    layers
        The `shape`, `pools`, `role` and `range` of each layer, from the inputs upward.
    splits
        The `source` and the number of `patterns` of each split, when the run ended.
    training_data
        The same for each training split in turn, with the `data` `event` that put it in, if one
        did, and the `epoch` that had ended by then.
    classes
        The name of each unit, for the output layers whose targets are class labels.
    origin
        Where the topology and the data came from, and the `command` that reruns it, if any.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        super().__init__(path, "run", ("network", "data", "replicate", "engine"))
        store = self.store
        self.replicate = int(self.attrs["replicate"])
        self.engine: str = self.attrs["engine"]
        self.network: dict[str, Any] = store.document("network")
        self.result: dict[str, Any] | None = store.document("result")
        if self.result:
            self.result["recording"] = str(self.path)
        self.layers: dict[str, dict[str, Any]] = self.network["layers"]
        self.phases: list[str] = self.network["phases"]
        data = store.document("data")
        self.splits: dict[str, dict[str, Any]] = data["splits"]
        self.training_data: list[dict[str, Any]] = data.get("training_data", [])
        if "training_data" not in data:
            self._find_training_data()
        self.classes: dict[str, list[str]] = data["classes"]
        self.fitted: dict[str, Any] = data["fitted"]
        self.epoch = int(store.read("checkpoint/epoch")[0])
        """How many epochs have ended."""
        self.last_epoch = int(store.read("checkpoint/run_last_epoch"))
        """The epoch at which the run was to end, unless it stopped early."""
        self.best_epoch = int(store.read("best/epoch")) if "best" in store else None

    def _find_training_data(self) -> None:
        """Work out `training_data` for format 1, which describes only the first and the last."""
        first = self.splits["train"]
        tables = [{"event": None, "epoch": self.weight_epochs[0], **first}]
        for row in (row for row in self.actions() if row["action"] == "data"):
            unknown = {"source": f"the data of event {row['event']}", "patterns": None}
            tables.append({"event": row["event"], "epoch": row["epoch"], **unknown})
        if self.result:
            self.splits["train"] = {key: self.result["train"][key] for key in first}
            tables[-1] |= self.splits["train"]
        elif len(tables) > 1:
            first["source"] += f", until {tables[-1]['source']} replaced them"
        self.training_data = tables

    def __repr__(self) -> str:
        return f"<Recording {self.path}: {self.status}, epoch {self.epoch}, seed {self.seed}>"

    def summary(self) -> dict[str, Any]:
        """What `bionet show --json` prints: the result, or as much as is known so far."""
        store = self.store
        rows = store.shape("epochs/epoch")[0] if "epochs" in store else 0
        latest = self.table("epochs", [rows - 1]) if rows else {}
        if rows and self.training_data[-1]["epoch"] >= latest["epoch"].item():
            # These scores are of data that an event has since replaced.
            latest = {k: v for k, v in latest.items() if not k.startswith(("train_", "online_"))}
        return {
            "recording": str(self.path),
            "kind": "run",
            "status": self.status,
            "seed": self.seed,
            "replicate": self.replicate,
            "engine": self.engine,
            "epochs": self.epoch,
            "unsettled": int(store.read("checkpoint/run_unsettled")),
            **self.splits,
            **(self.result or {}),
            "latest": {name: values.item() for name, values in latest.items()},
            "recorded_trials": store.shape("trials/epoch")[0] if "trials" in store else 0,
            "training_data": self.training_data,
            "weight_epochs": self.weight_epochs,
            **{key: getattr(self, key) for key in ("network", "origin", "versions")},
        }

    @property
    def graph(self) -> "nx.DiGraph":
        """A copy of the topology, as it was before any event changed it."""
        from bionet.topology import from_node_link

        return from_node_link(self.store.document("topology"))

    @cached_property
    def plan(self) -> "Plan":
        from bionet.plan import build_plan

        return build_plan(self.graph, self.seed, self.replicate)

    @cached_property
    def units(self) -> dict[str, tuple[str, int]]:
        """In a graph of single units, each node's group and its place there."""
        groups = {name: layer.get("nodes", ()) for name, layer in self.layers.items()}
        return {x: (name, k) for name in groups for k, x in enumerate(groups[name]) if x != name}

    def table(self, group: str, rows: Collection[int] | None = None) -> dict[str, NDArray[Any]]:
        """The columns of a group such as `epochs`, whole or in some rows."""
        names = {f"{group}/{name}": unquote(name) for name in self.store.names(group)}
        found = self.store.read_many(names, None if rows is None else np.array(rows))
        return {column: found[name] for name, column in names.items()}

    @property
    def epochs(self) -> "pd.DataFrame":
        """A row of measures for each epoch. Those of an epoch that was not tested are NaN."""
        import pandas as pd

        return pd.DataFrame(self.table("epochs") or {"epoch": np.zeros(0, int)})

    @property
    def trials(self) -> "pd.DataFrame":
        """A row for each recorded trial: its epoch, split, pattern, labels, and how it settled."""
        return self.select()

    @property
    def events(self) -> "pd.DataFrame":
        """A row for each time that a scheduled event fired, with the scores of a `test`."""
        import pandas as pd

        return pd.DataFrame(self.table("events"))

    def actions(self) -> list[dict[str, Any]]:
        """The `row`, `epoch`, `trial`, `event` and `action` of the `events` between trials."""
        if "events" not in self.store:
            return []
        rows = np.flatnonzero(np.isnan(self.store.read("events/time")))
        names = ("epoch", "trial", "event", "action")
        columns = [rows, *(self.store.read(f"events/{name}", rows) for name in names)]
        found = zip(*(column.tolist() for column in columns), strict=True)
        return [dict(zip(("row", *names), row, strict=True)) for row in found]

    def traces(self, layer: str, variable: str | None = None) -> "xr.DataArray":
        """A layer's activity after each `step` of the trials that `record.traces` asked for.

        With a `variable` that `record.variables` asked for, it is that in place of the activity.
        """
        import xarray as xr

        if node := self.units.get(str(layer)):
            found = self.traces(node[0], variable)
            return found.isel(unit=node[1], missing_dims="ignore").rename(variable or str(layer))
        own = escape(self.known("layer", layer, self.layers))
        if (name := f"traces/activity/{own}") not in self.store:
            raise RecordingError(f"{self.path} has no traces. A finished run keeps record.traces.")
        if variable and (name := f"traces/variables/{own}/{escape(variable)}") not in self.store:
            raise RecordingError(
                f"{self.path} has no traces of {layer}.{variable}. Add it to `record.variables`."
            )
        columns = ("split", "pattern", "phase", "time")
        coords = {key: ("step", self.store.read(f"traces/{key}")) for key in columns}
        dims = ("step", *variables.dims_of(self, name))
        return xr.DataArray(self.store.read(name), coords, dims, variable or layer)

    def select(self, **selection: Any) -> "pd.DataFrame":
        """Some rows of `trials`. It takes the same selection as `activity`."""
        import pandas as pd

        rows = select_trials(self, **selection)
        return pd.DataFrame(trial_columns(self, rows), pd.Index(rows, name="trial"))

    def activity(self, layer: str, phase: str | None = None, **selection: Any) -> "xr.DataArray":
        """A layer's activity at the end of a phase, in each recorded trial. It is read lazily.

        Parameters
        ----------
        phase
            Without it, `phase` is the first dimension. Then come `trial`, and `unit` or `row` and
            `column`. Each trial has the coordinates `epoch`, `split`, `pattern` and `learning`,
            and its pattern's labels.
        epoch, split, pattern, classes
            One value or several. The epoch can be `"last"`.
        learning
            True for trials that changed the weights, False for tests.
        where
            The same for any other column of `trials`, such as `{"writer": [1, 2]}`.
        """
        if node := self.units.get(str(layer)):
            return self.activity(node[0], phase, **selection).isel(unit=node[1]).rename(str(layer))
        layer = self.known("layer", layer, self.layers)
        return self._by_trial("phases", layer, "", phase, selection).rename(layer)

    def variable(self, *names: str, name: str | None = None, **selection: Any) -> "xr.DataArray":
        """A variable that `record.variables` asked for.

        Parameters
        ----------
        *names
            A layer and the variable's name, which gives it as `activity` does. Or a sender, a
            receiver and the name, which gives it in each `epoch` whose weights are kept.
        name
            The edge's, where several join these layers.
        **selection
            For a layer, `phase` and all that `activity` chooses by. For a projection, `epoch`.
        """
        names = tuple(map(str, names))
        if len(names) == 2 and (node := self.units.get(names[0])):
            found = self.variable(node[0], names[1], **selection)
            return found.isel(unit=node[1], missing_dims="ignore")
        if len(names) == 3:
            names = (*self._edge(names[0], names[1], name), names[2])
        elif name is not None:
            raise RecordingError(
                "name chooses an edge, so give a sender, a receiver and a variable"
            )
        variables.check_recorded(self, names)
        if len(names) > 2:
            for key in selection.keys() - {"epoch"}:
                raise RecordingError(f"a projection's variable is chosen by epoch, not by {key}")
            return variables.of_projection(self, names[:-1], names[-1], **selection)
        phase, path = selection.pop("phase", None), f"/{escape(names[1])}"
        return self._by_trial("variables", names[0], path, phase, selection).rename(names[1])

    def _by_trial(
        self, group: str, layer: str, ending: str, phase: str | None, selection: dict[str, Any]
    ) -> "xr.DataArray":
        from bionet.recording.lazy import lazy_rows

        phases = self.phases if phase is None else [self.known("phase", phase, self.phases)]
        if "trials" not in self.store:
            raise RecordingError(f"{self.path} holds no trials. `record.trials` says what is kept.")
        names = [f"{group}/{escape(each)}/{escape(layer)}{ending}" for each in phases]
        rows, shape = select_trials(self, **selection), self.store.shape(names[0])[1:]
        units = dict(zip(variables.dims_of(self, names[0]), map(np.arange, shape), strict=True))
        columns = trial_columns(self, rows, settling=False)
        coords = {name: ("trial", values) for name, values in columns.items()}
        if (nodes := self.layers[layer].get("nodes")) and "unit" in units:
            coords["node"] = ("unit", np.array(nodes))
        axes = {"phase": phases, "trial": rows, **units}
        found = lazy_rows(self.store, names, rows, list(axes), {**coords, **axes}, layer)
        return found if phase is None else found.isel(phase=0)

    def answers(
        self, split: str = "train", layer: str | None = None, *, as_activity: bool = False
    ) -> "xr.Dataset":
        """A scored layer's `answer` and `target` for every pattern, under the last weights.

        They are in the data's units or, with `as_activity`, as stored. `target_class` is the one
        unit that the target has on, or -1. The layer is by default the first output.
        """
        import xarray as xr

        from bionet.data.scaling import Scale

        if self.status == "saved":
            raise RecordingError(f"{self.path} is a saved network, and holds no answers")
        split = self.known("split", split, self.splits)
        scored = [name for x in self.network["readouts"].values() for name in x["layers"]]
        layer = self.known("scored layer", layer or next(iter(scored), ""), scored)
        if (name := f"answers/{escape(split)}/{escape(layer)}") not in self.store:
            why = "they are too many" if self.result else "the run has not finished"
            raise RecordingError(
                f"{self.path} lacks the answers of {layer} to {split}, as {why}. "
                "Simulation.from_recording(...).predict() works them out."
            )
        answer, target = self.store.read(name), self.store.read(f"{name}:target")
        if not as_activity and (scale := Scale.of(self.fitted, layer)):
            answer, target = (scale.to_data(x).astype(x.dtype) for x in (answer, target))
        dims = ("pattern", *unit_dims(answer.shape[1:]))
        variables = {
            "answer": (dims, answer),
            "target": (dims, target),
            "target_class": ("pattern", self.store.read(f"{name}:class")),
        }
        coords: dict[str, Any] = dict(zip(dims, map(np.arange, answer.shape), strict=True))
        if layer in self.classes and "unit" in dims:
            coords["class"] = ("unit", self.classes[layer])
        return xr.Dataset(variables, coords, {"split": split, "layer": layer})

    @cached_property
    def weight_epochs(self) -> list[int]:
        """The sampled epochs, whose weights are kept. Epoch 0 is before training."""
        return list(self.store.read("weights/epoch").tolist())

    def weights(
        self, sender: str, receiver: str, epoch: Epoch = None, name: str | None = None
    ) -> NDArray[Any]:
        """Effective weights, senders × receivers, with 0 where a connection is absent or lesioned.

        They are the last, those of one of `weight_epochs`, or the `"best"` on the validation split.
        `name` is the edge's, where several join these layers.
        """
        if str(sender) in self.units or str(receiver) in self.units:
            (a, i), (b, j) = (self.units.get(str(x), (str(x), 0)) for x in (sender, receiver))
            blocks, senders, receivers = self.blocks(a, b, epoch, name)
            if not len(found := blocks[(senders == i) & (receivers == j)]):
                raise RecordingError(f"{self.path} has no edge {sender} -> {receiver}")
            return found[0, 0]  # type: ignore[no-any-return]
        blocks, senders, receivers = self.blocks(sender, receiver, epoch, name)
        shape = [np.prod(self.layers[str(end)]["shape"]) for end in (sender, receiver)]
        matrix = np.zeros(shape, blocks.dtype)
        matrix[senders[:, :, None], receivers[:, None, :]] = blocks
        return matrix

    def blocks(
        self, sender: str, receiver: str, epoch: Epoch = None, name: str | None = None
    ) -> tuple[NDArray[Any], ...]:
        """The same weights as `weights`, as blocks without the zeros.

        It returns `w, senders, receivers`, where `w[b, i, j]` joins `senders[b, i]` to
        `receivers[b, j]`.
        """
        name = projection_name(*self._edge(sender, receiver, name))
        if self.attrs["format_version"] == 1:
            from bionet.recording.weights import without_lesioned

            values = without_lesioned(self, name, epoch)
        else:
            values = self.stored_weights(name, epoch)
        if values.ndim == 2:
            return values[None], *(np.arange(size)[None] for size in values.shape)
        return values, *(self.store.read(f"wiring/{name}:{x}") for x in ("senders", "receivers"))

    def _edge(self, sender: str, receiver: str, name: str | None) -> tuple[str, ...]:
        """The `place_of` the projection that is meant."""
        ends = tuple(self.known("layer", end, self.layers) for end in (sender, receiver))
        incoming = [p for p in self.network["projections"] if p["receiver"] == ends[1]]
        if not (found := [p for p in incoming if p["sender"] == ends[0]]):
            sources = ", ".join(dict.fromkeys(p["sender"] for p in incoming))
            raise RecordingError(
                f"there is no projection {sender} -> {receiver}. "
                f"{receiver} has input from {sources or 'nothing'}."
            )
        return place_of(
            found[choose_edge(name, [p.get("name") for p in found], ends, RecordingError)]
        )

    def bias(self, layer: str, direction: str = "forward", epoch: Epoch = None) -> NDArray[Any]:
        """A layer's biases, row by row. Two-way protocols also have `feedback` ones."""
        if node := self.units.get(str(layer)):
            return self.bias(node[0], direction, epoch)[node[1]]  # type: ignore[no-any-return]
        name = bias_name(self.known("layer", layer, self.layers), direction)
        if f"weights/{name}" not in self.store:
            raise RecordingError(f"layer {layer} has no {direction} bias")
        return self.stored_weights(name, epoch)

    def stored_weights(self, name: str, epoch: Epoch) -> NDArray[Any]:
        """One array of the group `weights`, at one epoch."""
        group, row = self.place_of(epoch)
        if row is None:
            return self.store.read(f"{group}/{name}")
        return np.asarray(self.store.read(f"{group}/{name}", [row])[0])

    def place_of(self, epoch: Epoch) -> tuple[str, int | None]:
        """The group that holds these weights, and their row if it has several."""
        number = self.epoch_number(epoch)
        if isinstance(epoch, Snapshot):
            return "snapshots", epoch.number
        if epoch in (None, "last") and "latest" in self.store:
            return "latest", None
        if epoch == "best" or number not in self.weight_epochs:
            return "best", None
        # An event that ends a run can leave a second entry for its last epoch.
        return "weights", int(np.searchsorted(self.weight_epochs, number, side="right")) - 1

    @property
    def snapshots(self) -> list[Snapshot]:
        """The snapshots that events took.

        Give one as the `epoch` of `weights` or `from_recording`.
        """
        if "snapshots" not in self.store:
            return []
        moments = (self.store.read(f"snapshots/{key}").tolist() for key in ("epoch", "trial"))
        return [Snapshot(n, *moment) for n, moment in enumerate(zip(*moments, strict=True))]

    def epoch_number(self, epoch: Epoch) -> int:
        """The number of the epoch that is meant. It is an error if its weights were not kept."""
        if isinstance(epoch, Snapshot):
            return epoch.epoch
        if epoch in (None, "last"):
            return self.epoch
        if epoch == "best" and self.best_epoch is None:
            raise RecordingError(f"{self.path} has no best weights: they need a validation split")
        number = self.best_epoch if epoch == "best" else epoch
        if number is None or number not in (*self.weight_epochs, self.best_epoch):
            kept = ", ".join(map(str, self.weight_epochs[-24:]))
            raise RecordingError(
                f"{self.path} lacks the weights of epoch {epoch!r}. It has "
                f"{'..., ' * (len(self.weight_epochs) > 24)}{kept}; `record.every` keeps more."
            )
        return int(number)

    def tidy(self, table: str, **selection: Any) -> "pd.DataFrame":
        """One of the tables, with a row for each value.

        They are `epochs`, `trials`, `activity`, `variables`, `weights`, `biases`, `learning`,
        `answers` and `events`.

        Choose by `layer`, `phase`, and whatever `activity` chooses by.
        """
        import pandas as pd

        from bionet.recording.tidy import tidy

        parts = list(tidy(self, table, **selection))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def checkpoint(self) -> dict[str, NDArray[Any]]:
        """The engine's and the scheduler's state, which only the same version can go on from."""
        return self.table("checkpoint")
