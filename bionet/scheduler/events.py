"""The moments of a run that can be listened to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

RUN_EVENTS = ("run_started", "epoch_ended", "run_ended")
TRIAL_EVENTS = ("trial_started", "phase_started", "step_ended", "phase_settled", "trial_ended")
AFTER_TRIALS = "after_trials"
"""An engine has stopped running trials, perhaps within a phase if an error was raised.

It is for cleaning up, and users cannot listen to it.
"""


@dataclass(frozen=True)
class Event:
    """What a callback is told. `event["hidden"]` is a layer's activity at that moment."""

    name: str
    epoch: int
    """The epoch under way, counted from 1, or the one that has just ended."""
    activity: Callable[[str], NDArray[Any]] = field(repr=False)
    variable: Callable[..., NDArray[Any]] = field(repr=False)
    """As `Simulation.variable`. Within a trial, it gives any variable of a layer too."""
    measures: Mapping[str, float] = field(default_factory=dict)
    """The row of `Recording.epochs`, when an epoch has ended."""
    learning: bool = False
    """Whether this trial changes the weights; phases also run in tests."""
    pattern: int | None = None
    phase: str | None = None
    step: int = 0
    time: float = 0.0
    """Milliseconds since the phase started."""

    def __getitem__(self, layer: str) -> NDArray[Any]:
        return self.activity(layer)


Callback = Callable[[Event], object]
