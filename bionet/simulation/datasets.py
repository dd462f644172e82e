"""A simulation's data: where they came from, what was fitted to them, and reading them again."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from bionet.data import Dataset, DataSource, load_data
from bionet.data.scaling import Scale, fit_scale, scale_kinds
from bionet.errors import DataError
from bionet.recording import Recording
from bionet.recording.sources import Sources
from bionet.scheduler.event_runner import EventRunner
from bionet.simulation.conversion import Conversion
from bionet.simulation.engines import Engines
from bionet.simulation.interventions import EventManager


class Datasets:
    """Loads data for one network, and remembers those of its last training."""

    def __init__(self, engines: Engines, events: EventManager) -> None:
        self._engines, self._events = engines, events
        self.sources = Sources(engines.plan.settings.data.source)
        self.fitted: Mapping[str, Any] | None = None
        """The classes and scales that the weights were learned with."""
        self.trained_on: Dataset | str | None = None
        """The data of the last training or, if it was read from a recording, their fingerprint."""
        self.held_out: dict[str, int] = {}
        """The size of each split that the last training did not learn from."""

    def note_training(self, sources: Sources, dataset: Dataset) -> None:
        self.sources, self.fitted = sources, dataset.fitted
        self.trained_on, self.held_out = dataset, _held_out(dataset)

    def note_recording(self, recorded: Recording) -> None:
        self.sources, self.fitted = Sources.of(recorded), recorded.fitted
        self.trained_on = recorded.attrs["data_fingerprint"]
        self.held_out = {k: v["patterns"] for k, v in recorded.splits.items() if k != "train"}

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
            data, test_data = self.sources.recall(test_data=test_data)
        fitted = self.fitted or (self.untrained_scales if whole else None)
        settings, layers = plan.settings.data, plan.visible
        dataset = load_data(
            data, settings, layers, plan.seed, test=test_data, fitted=fitted, whole=whole
        )
        self._engines.main.labelled = dataset.classes
        return self.event_runner().switched(dataset) if is_recalled and not whole else dataset

    def own(self) -> Dataset:
        """See `Simulation.own_data`."""
        dataset = self.load()
        if self.trained_on is not None and (now := _held_out(dataset)) != self.held_out:
            raise DataError(
                f"the data now hold out {now or 'nothing'}, but training held out "
                f"{self.held_out or 'nothing'}, so a test split might have been trained on. Name "
                "data to score them whole."
            )
        return dataset

    def as_in_training(self, data: DataSource) -> Dataset | None:
        """The splits of the last training, if it was on these data."""
        known = self.trained_on
        if known is None or Sources(data).describe()["data"] != self.sources.describe()["data"]:
            return None
        with suppress(DataError):  # new data may lack what a split names
            dataset = self.load(*self.sources.recall(data))
            if dataset.fingerprint == (known if isinstance(known, str) else known.fingerprint):
                return dataset
        return None

    def conversion(self, as_activity: bool = False) -> Conversion:
        """See `Simulation.conversion`."""
        plan = self._engines.plan
        if as_activity:
            return Conversion(plan, fitted=self.fitted or {})
        fitted = self.fitted or self.untrained_scales
        if fitted is None:
            raise DataError(
                "data.scale: minmax takes its ranges from the training data, and there are none "
                "yet. Train first, or give the graph a data.source."
            )
        scales = {x.name: scale for x in plan.layers if (scale := Scale.of(fitted, x.name))}
        return Conversion(plan, scales, plan.settings.data.normalise, fitted)

    @cached_property
    def untrained_scales(self) -> dict[str, Any] | None:
        """The scales that training on the graph's own data would fit, if they can be known."""
        plan = self._engines.plan
        settings, layers = plan.settings.data, plan.visible
        kinds = scale_kinds(settings, layers)
        if "minmax" not in kinds.values():
            return {"scale": {name: fit_scale(kind) for name, kind in kinds.items()}}
        if settings.source is None:
            return None
        return {"scale": load_data(None, settings, layers, plan.seed).fitted["scale"]}


def _held_out(data: Dataset) -> dict[str, int]:
    return {name: len(split) for name, split in data.splits.items() if name != "train"}
