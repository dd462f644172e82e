"""A graph, checked and frozen into the arrays, formulas and plain values that engines run."""

from bionet.plan.build import build_plan
from bionet.plan.learnability import check_learnable
from bionet.plan.structure import (
    Bias,
    InterventionLevel,
    Layer,
    Learning,
    Phase,
    Plan,
    Projection,
    Readout,
)
from bionet.plan.weights import Weights, initial_weights

__all__ = [
    "Bias",
    "InterventionLevel",
    "Layer",
    "Learning",
    "Phase",
    "Plan",
    "Projection",
    "Readout",
    "Weights",
    "build_plan",
    "check_learnable",
    "initial_weights",
]
