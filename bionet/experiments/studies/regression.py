"""The regression of a network's outcome on its features before training (Csiba 2014, eq. 22)."""

from collections.abc import Sequence

import numpy as np

from bionet.errors import BionetError
from bionet.experiments.studies.results import Array, Measured, is_percent
from bionet.measures.intervals import Estimate, Z


def least_squares(predictors: Array, outcome: Array, groups: Array) -> tuple[list[Estimate], float]:
    """The coefficients, then the intercept; and R². Rows of one group need not be independent."""
    design = np.column_stack([predictors, np.ones(len(outcome))])
    if np.linalg.matrix_rank(design) < design.shape[1] or not np.ptp(outcome):
        raise BionetError(
            "the outcome or a predictor is constant, or follows from the others. Leave it out, "
            "or run more networks."
        )
    inverse = np.linalg.inv(design.T @ design)
    coefficients = inverse @ design.T @ outcome
    residuals = outcome - design @ coefficients
    # Liang and Zeger's (1986) sandwich, which also allows for the outcome's uneven variance.
    scores = np.zeros((groups.max() + 1, design.shape[1]))
    np.add.at(scores, groups, design * residuals[:, None])
    halves = Z * np.sqrt(np.diag(inverse @ scores.T @ scores @ inverse))
    found = [
        Estimate(float(value), float(value - half), float(value + half), "cluster-robust")
        for value, half in zip(coefficients, halves, strict=True)
    ]
    return found, float(1 - residuals.var() / outcome.var())


def regress(
    rows: Sequence[Measured], measures: Sequence[str]
) -> tuple[dict[str, Estimate], dict[str, float], float]:
    """Each predictor's coefficient and its standard deviation, and R². Shares are fractions."""
    outcome, *names = measures

    def columns(row: Measured) -> Array:
        found = [row.values(outcome) / (100 if is_percent(outcome) else 1)]
        found += [_predictor(row, name) for name in names]
        found.append(np.arange(row.sweep.replicate_count, dtype=float))
        return np.stack(np.broadcast_arrays(*found), -1).reshape(-1, len(found))

    table = np.concatenate([columns(row) for row in rows])
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) <= len(measures):
        raise BionetError("too few networks have every one of these measures")
    found, explained = least_squares(table[:, 1:-1], table[:, 0], table[:, -1].astype(int))
    spreads = dict(zip(names, table[:, 1:-1].std(axis=0).tolist(), strict=True))
    return dict(zip([*names, "intercept"], found, strict=True)), spreads, explained


def _predictor(row: Measured, name: str) -> Array:
    """A setting that the row or the grid gives, or a measure at epoch 0."""
    settings = [row.sweep.settings[cell] for cell in row.cells]
    if all(isinstance(cell.get(name), int | float) for cell in settings):
        return np.array([[cell[name]] for cell in settings], float)
    epochs, values = row.timeline(name)
    if epochs[0] != 0:
        raise BionetError(f"a regression needs epoch 0 in the `timeline` of {row.label}")
    return np.asarray(values[..., 0] / (100 if is_percent(name) else 1))
