"""What a Program holds."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bionet.plan import Layer, Plan, Projection
from bionet.plan.variables import NamedVariable
from bionet.program.operations import Operation, Operations, walk
from bionet.program.printing import as_text

Scope = Literal["synapse", "unit", "pool", "single", "table"]
Lifetime = Literal["temporary", "step", "phase", "trial", "sequence", "epoch", "run", "constant"]
WITHIN_TRIAL = ("temporary", "step", "phase", "trial")

SCHEDULE = ("before", "after", "progress")
"""Before each batch, an engine finds the schedule's factors on either side, and the way gone."""
FROM_ENGINE = (*SCHEDULE, "share", "learning", "training", "continues", "last_error")
"""The variables that an engine sets.

`share` is a trial's share of its batch. `learning` is 0 in a test, `training` is 1 within an epoch,
and `continues` is 0 in the first trial of a sequence. `last_error` is the RMSE of the last test.
An engine also writes each visible layer's `pattern`.
"""
MATCHED_KIND, KIND, SHOWS_TARGET = "trial_matched_kind", "trial_kind", "trial_shows_target"
"""In a plan with kinds of trial, an engine writes the first as it does a pattern. It reads which
kind the trial then was, and whether that kind clamped a scored layer before its answer."""


@dataclass(frozen=True, eq=False)
class Variable:
    label: str
    """What people call it."""
    scope: Scope
    lasts: Lifetime
    of: Layer | Projection | None = None
    """Whose units, pools or synapses it has a value for."""
    value: Any = 0.0
    """What it holds at first. Units are listed row by row, and synapses as `Wiring` has them."""
    is_time: bool = False
    """It is in seconds."""
    sparsity: Literal["", "often_zero", "seldom_changes"] = ""
    """A hint for the passes. It changes no result."""

    @property
    def shape(self) -> tuple[int, ...]:
        if isinstance(self.of, Projection):
            return self.of.wiring.shape
        if self.of is None:
            return np.shape(self.value) or (1,)
        return (self.of.size if self.scope == "unit" else self.of.pool_count,)


@dataclass(frozen=True, eq=False)
class PhaseProgram:
    operations: Operations
    intervention: Operations
    """What must run again when an event has changed something within the phase."""
    places: Mapping[str, str]
    """While the phase runs, the variable that stands in for each of these."""
    results: Mapping[str, str]
    """The variable that keeps what each of these held at the end of the phase."""


ROUTINES = (
    "refresh", "epoch_start", "batch_start", "trial_start", "trial_end", "learning",
    "learning_together", "update",
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A trial is `trial_start`, the phases and `trial_end`, and in training also `learning`."""

    plan: Plan
    variables: Mapping[str, Variable]
    names: Mapping[Layer | Projection, Mapping[str, str]]
    """The key of each variable that a layer's or a projection's mechanisms declare, by its name."""
    refresh: Operations
    """Works out what follows from the weights, after they were set from outside."""
    epoch_start: Operations
    batch_start: Operations
    trial_start: Operations
    phases: tuple[PhaseProgram, ...]
    trial_end: Operations
    learning: Operations
    update: Operations
    """After each batch."""
    reported: frozenset[str]
    """What an engine or a caller reads after a trial, besides the phases' results."""
    in_lanes: bool = False
    """It is for an ensemble of small networks, of whose results only the `reported` are read."""
    unused: frozenset[str] = frozenset()
    """Variables that need no memory."""
    learning_together: Operations = ()
    """Runs once for all the trials that are held, after `learning` has run for each."""
    held_trials: int = 1
    """How many trials may be under way at once, each with its own short-lived variables."""
    pairs_phases: bool = False
    """Its two phases may run side by side."""

    def __repr__(self) -> str:
        phases = zip(self.plan.phases, self.phases, strict=True)
        sections = {
            "At the start of an epoch": self.epoch_start,
            "At the start of a batch": self.batch_start,
            "At the start of a trial": self.trial_start,
            **{f"Phase {phase.name}": lowered.operations for phase, lowered in phases},
            "At the end of a trial": self.trial_end,
            "After each training trial": self.learning,
            "For the trials that are held, together": self.learning_together,
            "After each batch": self.update,
        }
        return as_text(sections, {key: each.label for key, each in self.variables.items()})

    def operations(self) -> Iterator[Operation]:
        """Every one, in no particular order."""
        for name in ROUTINES:
            yield from walk(getattr(self, name))
        for phase in self.phases:
            yield from walk((*phase.operations, *phase.intervention))

    def changed(self, change: Callable[[Operations], Iterable[Operation]]) -> "Program":
        """The same change, made to each routine."""
        phases = tuple(
            replace(x, operations=(*change(x.operations),), intervention=(*change(x.intervention),))
            for x in self.phases
        )
        routines: Any = {name: tuple(change(getattr(self, name))) for name in ROUTINES}
        return replace(self, phases=phases, **routines)

    def result(self, variable: NamedVariable, phase: int) -> str | None:
        """The variable that keeps a layer's in a phase, if the phase works that out."""
        results = self.phases[phase].results
        if variable.name == "act" and self.plan.phases[phase].formulas:
            return self.activity(variable.layer, phase)
        return results.get(self.names[variable.owner][variable.name])

    def activity(self, layer: Layer, phase: int) -> str:
        """The variable that keeps a layer's activity in a phase."""
        return self.phases[phase].results[f"{layer.key}_{layer.unit.outcome}"]


PHASE_FIGURES = ("steps", "unsettled", "residual", "response", "awaited", "pause")
"""What each phase counts. A listener may set the last two: the step before which the phase cannot
settle, and the step before which the listener need not be told of steps."""


def phase_key(phase: int, name: str) -> str:
    return f"phase{phase}_{name}"


def weight_keys(plan: Plan) -> dict[str, str]:
    """The variable that learns, for each key of `plan.Weights`."""
    owners = [p.key for p in plan.projections] + [bias.key for bias in plan.biases]
    return {key: f"{key}_w" for key in owners}
