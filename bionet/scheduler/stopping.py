"""The rule that ends training early. It looks only at the training and validation splits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Dataset
from bionet.measures.scores import SUITED_MEASURE, TOTALS, Scores, readout_kind
from bionet.plan import Plan

TRAINING, REACHED, DIVERGED, STALLED, STOPPED = range(5)
"""A network's status. STALLED: its patience ran out. STOPPED: by an event."""
OUTCOMES = ("epochs", "goal", "diverged", "patience", "event")
"""Why a network with each status stopped."""


@dataclass(frozen=True)
class Goal:
    """A range for one of the training split's totals, which ends training. Engines test it."""

    total: int = 0
    low: float = math.inf
    high: float = math.inf


class Stopping:
    """The stopping rule and the best score so far, for any number of networks at once."""

    def __init__(self, plan: Plan, data: Dataset, networks: int = 1) -> None:
        self.rule = rule = plan.settings.training.stop
        validates = "validation" in data.splits
        self.split = rule.split or ("validation" if validates and rule.measure else "train")
        if self.split not in data.splits:
            problem = "the data has no validation split. Make one with data.split."
            raise plan.origin.error(("training", "stop", "split"), problem)
        if rule.measure and not plan.readouts:
            raise plan.origin.error(("training", "stop"), "with no output, nothing is measured")
        kind = readout_kind(plan, data.splits["train"], data.classes) if plan.readouts else "winner"
        self.measure = rule.measure or SUITED_MEASURE[kind]
        self.sign = -1 if self.measure in ("rmse", "sse") else 1
        self.goal = self._goal(plan, len(data.splits["train"]))
        self.best = np.full(networks, -np.inf)
        self.waited = np.zeros(networks, np.int64)

    @property
    def watches(self) -> bool:
        """Whether `update` must see every tested epoch."""
        return bool(self.rule.patience) or self.split != "train"

    def forget(self) -> None:
        self.best[:], self.waited[:] = -np.inf, 0

    def _goal(self, plan: Plan, count: int) -> Goal:
        value = self.rule.value
        if self.rule.when == "solved" and plan.readouts:
            return Goal(TOTALS.index("right"), count, count)
        if value is None or self.split != "train":
            return Goal()
        bits = count * sum(layer.size for layer in plan.readouts[0].layers)
        slack = 1e-6  # the totals are whole numbers, and the value has been rounded
        match self.measure:
            case "rmse" | "sse":
                return Goal(
                    TOTALS.index("sse"), 0, value**2 * bits if self.measure == "rmse" else value
                )
            case "bit_success":
                return Goal(TOTALS.index("wrong_bits"), 0, (1 - value) * bits + slack)
        return Goal(TOTALS.index(self.measure), value * count - slack, count)

    def update(self, scores: Scores, networks: Any = slice(None)) -> NDArray[np.int64]:
        """Take in the watched split's scores after an epoch, and give each network's status."""
        merit = self.sign * np.atleast_1d(scores[self.measure])
        self.waited[networks] = np.where(merit > self.best[networks], 0, self.waited[networks] + 1)
        self.best[networks] = np.fmax(self.best[networks], merit)
        status = np.where(
            self.waited[networks] >= (self.rule.patience or np.inf), STALLED, TRAINING
        )
        if self.rule.value is None:
            return status
        return np.where(merit >= self.sign * self.rule.value, REACHED, status)
