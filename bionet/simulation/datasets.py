"""A simulation's data: where they came from, what was fitted to them, and reading them again."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from bionet.data import Dataset, DataSource, load_data
from bionet.data.checks import unit_names
from bionet.data.scaling import Scale, fit_scale, scale_kinds
from bionet.errors import DataError
from bionet.plan import Layer
from bionet.recording import Recording
from bionet.recording.sources import Sources
from bionet.scheduler.event_runner import EventRunner
from bionet.simulation.conversion import Conversion
from bionet.simulation.engines import Engines
from bionet.simulation.interventions import EventManager


@dataclass(frozen=True)
class DataHistory:
    """What a network remembers of the data that it last trained on."""

    sources: Sources
    fitted: Mapping[str, Any] | None = None
    """The classes and scales that the weights were learned with. See `Dataset.fitted`."""
    trained_on: Dataset | str | None = None
    """The data themselves, or their fingerprint."""
    splits: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The `source` and the number of `patterns` of each split."""

    @classmethod
    def of(cls, recorded: Recording) -> "DataHistory":
        fingerprint = recorded.attrs["data_fingerprint"] or None
        return cls(Sources.of(recorded), recorded.fitted or None, fingerprint, recorded.splits)

    @property
    def fingerprint(self) -> str | None:
        known = self.trained_on
        return known.fingerprint if isinstance(known, Dataset) else known


class Datasets:
    """Loads data for one network, so that they mean what they meant in its training."""

    def __init__(self, engines: Engines, events: EventManager) -> None:
        self._engines, self._events = engines, events
        self.history = DataHistory(Sources(engines.plan.settings.data.source))
        self._completed: tuple[DataHistory, Mapping[str, Any] | None] | None = None

    def note_training(self, sources: Sources, dataset: Dataset) -> None:
        self.history = DataHistory(sources, dataset.fitted, dataset, _described(dataset))

    def note_recording(self, recorded: Recording) -> None:
        self.history = DataHistory.of(recorded)

    def note_first_row(self, first_row: str) -> None:
        fitted = {**(self.history.fitted or {}), "first_row": first_row}
        self.history = replace(self.history, fitted=fitted)

    def keep_scales(self) -> None:
        """Fix the scales that are in use, since the weights have now learned with them."""
        if "scale" not in (self.history.fitted or {}):
            self.history = replace(self.history, fitted=self.fitted_with_scales())

    def event_runner(self) -> EventRunner:
        """A runner for the network's events, which reads the data that they name from here."""
        return EventRunner(self._events, lambda data, whole: self.load(data, whole=whole))

    def load(
        self,
        data: DataSource | None = None,
        test_data: DataSource | None = None,
        *,
        whole: bool = False,
    ) -> Dataset:
        """See `Simulation.load_data`."""
        plan, is_recalled = self._engines.plan, data is None
        if is_recalled:
            data, test_data = self.history.sources.recall(test_data=test_data)
        fitted = (self.fitted_with_scales() if whole else None) or self.history.fitted
        settings, layers = plan.settings.data, plan.visible
        dataset = load_data(
            data, settings, layers, plan.seed, test=test_data, fitted=fitted, whole=whole
        )
        self._engines.main.labelled = dataset.classes
        return self.event_runner().switched(dataset) if is_recalled and not whole else dataset

    def own(self) -> Dataset:
        """See `Simulation.own_data`."""
        dataset = self.load()
        now, then = _held_out(_described(dataset)), _held_out(self.history.splits)
        if self.history.trained_on is not None and now != then:
            raise DataError(
                f"the data now hold out {now or 'nothing'}, but training held out "
                f"{then or 'nothing'}, so a test split might have been trained on. Name "
                "data to score them whole."
            )
        return dataset

    def as_in_training(self, data: DataSource) -> Dataset | None:
        """The splits of the last training, if it was on these data."""
        history = self.history
        is_named_alike = Sources(data).describe()["data"] == history.sources.describe()["data"]
        if history.trained_on is None or not is_named_alike:
            return None
        with suppress(DataError):  # new data may lack what a split names
            dataset = self.load(*history.sources.recall(data))
            if dataset.fingerprint == history.fingerprint:
                return dataset
        return None

    def conversion(self, as_activity: bool = False) -> Conversion:
        """See `Simulation.conversion`."""
        plan = self._engines.plan
        if as_activity:
            return Conversion(plan, fitted=self.history.fitted or {})
        if (fitted := self.fitted_with_scales()) is None:
            raise DataError(
                "data.scale: minmax takes its ranges from the training data, and there are none "
                "yet. Train first, or give the graph a data.source."
            )
        scales = {x.name: scale for x in plan.layers if (scale := Scale.of(fitted, x.name))}
        return Conversion(plan, scales, plan.settings.data.normalise, fitted)

    def fitted_with_scales(self) -> Mapping[str, Any] | None:
        """What was fitted in training, or None if the scales cannot be known yet.

        Before any training, the scales are those that the graph's own data would give.
        """
        history = self.history
        if "scale" in (history.fitted or {}):
            return history.fitted
        if self._completed is None or self._completed[0] is not history:
            self._completed = history, self._with_untrained_scales(history.fitted or {})
        return self._completed[1]

    def _with_untrained_scales(self, fitted: Mapping[str, Any]) -> dict[str, Any] | None:
        plan, known = self._engines.plan, fitted.get("ranges", {})
        settings, layers = plan.settings.data, plan.visible
        kinds = {k: v for k, v in scale_kinds(settings, layers).items() if k not in known}
        if "minmax" not in kinds.values():
            scales = {name: fit_scale(kind) for name, kind in kinds.items()} | known
        elif settings.source is None:
            return None
        else:
            scales = load_data(None, settings, layers, plan.seed, fitted=fitted).fitted["scale"]
        return {key: value for key, value in fitted.items() if key != "ranges"} | {"scale": scales}

    def inherit(self, recorded: Recording, loaded: Collection[str]) -> list[str]:
        """Read data as a recording did, for the layers that have `loaded` weights from it.

        They take its classes, columns and `minmax` ranges, unless the graph says otherwise, which
        the returned notes report. Data are split with its seed, so that no pattern that its
        weights have learned from lands in a test split.
        """
        plan, own, notes = self._engines.plan, self.history.fitted or {}, []
        settings, before = plan.settings.data, recorded.plan.settings.data
        theirs = recorded.fitted | {"columns": recorded.fitted.get("columns", {}) | before.columns}
        fitted: dict[str, Any] = {"classes": {}, "columns": {}, "ranges": {}}
        for layer in plan.visible:
            origin = own
            if layer.name in loaded:
                origin = theirs
                if changed := self._changed_setting(layer, recorded):
                    origin = {}
                    notes.append(f"The weights of {layer.name} were learned with other {changed}")
                if "ink" in origin and layer.role == "input":
                    fitted["ink"] = origin["ink"]
            scales = origin.get("ranges", {}) | origin.get("scale", {})
            found = {**origin, "ranges": {k: v for k, v in scales.items() if v["clip"]}}
            for key in ("classes", "columns", "ranges"):
                if value := found.get(key, {}).get(layer.name):
                    fitted[key][layer.name] = value
        if row := recorded.plan.settings.first_row or {**own, **theirs}.get("first_row"):
            fitted["first_row"] = row
        seed = theirs.get("seed", recorded.seed) if before.seed is None else before.seed
        if settings.seed is None and seed != plan.seed:
            fitted["seed"] = seed
        elif settings.seed not in (None, seed):
            notes.append(f"The file's data were split with seed {seed}, not this data.seed")
        history, sources = DataHistory.of(recorded), self.history.sources
        if sources.data is not None:
            is_same = sources.describe() == history.sources.describe()
            history = replace(history if is_same else self.history, sources=sources)
        self.history = replace(history, fitted=fitted)
        return notes

    def _changed_setting(self, layer: Layer, recorded: Recording) -> str | None:
        """A data setting under which a layer's units stand for other things than they did."""
        plan, before = self._engines.plan, recorded.plan
        settings, earlier = plan.settings.data, before.settings.data
        if (old := {x.name: x for x in before.visible}.get(layer.name)) is None:
            return None
        if (old.size, old.nodes) != (layer.size, layer.nodes):
            return "nodes"
        kinds = scale_kinds(settings, plan.visible), scale_kinds(earlier, before.visible)
        if kinds[0].get(layer.name) != kinds[1].get(layer.name):
            return "data.scale"
        if layer.role == "input" and settings.normalise != earlier.normalise:
            return "data.normalise"
        names, old_names = (
            unit_names(layer, settings, {}),
            unit_names(old, earlier, recorded.fitted),
        )
        if names and old_names and list(names) != list(old_names):
            return "data.columns" if layer.name in settings.columns else "data.classes"
        return None


def _described(data: Dataset) -> dict[str, dict[str, Any]]:
    return {name: {"source": x.source, "patterns": len(x)} for name, x in data.splits.items()}


def _held_out(splits: Mapping[str, Mapping[str, Any]]) -> dict[str, int]:
    return {name: split["patterns"] for name, split in splits.items() if name != "train"}
