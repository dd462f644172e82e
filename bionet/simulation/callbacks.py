"""The functions that a user has registered with `Simulation.on`."""

from collections import defaultdict
from functools import partial

from bionet.errors import BionetError
from bionet.scheduler.events import TRIAL_EVENTS, Callback, Event


class Callbacks:
    def __init__(self) -> None:
        self.by_event: dict[str, list[Callback]] = defaultdict(list)
        self.intervene = False
        """Whether some callback may schedule events within the phase under way."""
        self.in_trial = False
        """Whether a callback is running in the middle of a trial."""

    def within_trials(self) -> dict[str, list[Callback]]:
        """The callbacks that an engine calls, each wrapped so that it sets `in_trial`."""
        return {
            name: [partial(self._call, callback) for callback in self.by_event[name]]
            for name in TRIAL_EVENTS
        }

    def check_between_trials(self, method: str) -> None:
        if self.in_trial:
            raise BionetError(
                f"{method} cannot run inside a trial, whose state it would overwrite. Call it from "
                "an epoch_ended callback, or schedule an event."
            )

    def _call(self, callback: Callback, event: Event) -> None:
        self.in_trial = True
        try:
            callback(event)
        finally:
            self.in_trial = False
