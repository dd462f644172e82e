"""A study's tables: measured figures beside published ones, each with a verdict."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bionet.errors import BionetError
from bionet.experiments.studies.description import Table
from bionet.experiments.studies.regression import regress
from bionet.experiments.studies.results import (
    EPOCHS_TO,
    Measured,
    departure,
    finite_mean,
    is_percent,
)
from bionet.measures import intervals
from bionet.measures.intervals import Estimate

Names = Mapping[str, str]
Rows = Sequence[Measured]


@dataclass
class Made:
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    """The reason for each row that does not reproduce."""

    def verdict(
        self, row: Measured, pairs: Mapping[str, tuple[Estimate, Estimate | None]], why: bool = True
    ) -> str:
        """Whether the measured figures agree with the published."""
        found = {name: departure(ours, theirs) for name, (ours, theirs) in pairs.items() if theirs}
        if not found:
            return ""
        if not row.comparable or all(way is None for way in found.values()):
            return "not judged"
        if not (gaps := [f"{name} {way}".strip() for name, way in found.items() if way]):
            return "yes"
        if why:
            self.reasons[row.label] = row.row.reason or "The reason is not known."
        return f"no: {', '.join(gaps)}"


def title_of(measure: str, names: Names) -> str:
    return names.get(measure, measure.replace("_", " ")) + ", %" * is_percent(measure)


def _number(value: float | None, form: str = ",.2f") -> str:
    return "-" if value is None or math.isnan(value) else format(value, form)


def _range(found: Estimate, form: str = ",.2f") -> str:
    """An estimate's interval as text. Equal values have none, since their spread is unknown."""
    return f"{found.low:{form}} to {found.high:{form}}" if found.low < found.high else "-"


def _rates(row: Measured, names: Names, cell: int | None = None) -> str:
    """The forward projections' rates, from the input up; or a cell's varied settings."""
    if cell is not None:
        return ", ".join(f"{names.get(k, k)} {_setting(v)}" for k, v in row.grid[cell].items())
    if any(key.endswith("rate") for key in row.grid[0]):
        return f"{len(row.cells)} cells"
    forward = [p.learning for p in row.plan.projections if p.direction == "forward" and p.learning]
    return ", ".join(f"{learning.rate:g}" for learning in forward)


def _setting(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _outcomes(table: Table, rows: Rows, names: Names) -> Made:
    best = table.kind == "best"
    made = Made(["row", "best cell" if best else "rates", "cap", "solved", "success, %", "95 %"])
    made.header += ["published", "mean epochs", "95 %", "published", "median", "reproduces"]
    for row in rows:
        cell = row.best_cell() if best else None
        success, epochs = row.estimate("success", cell), row.estimate("epochs", cell)
        solved = row.solving_epochs(cell)
        count = row.sweep.replicate_count * (1 if best else len(row.cells))
        judged = ("success", "epochs") if row.full_size else ("success",)
        pairs = {x: (row.estimate(x, cell), row.published_estimate(x, cell)) for x in judged}
        made.rows.append(
            [
                *(row.label, _rates(row, names, cell), f"{row.cap:,}"),
                f"{len(solved):,} of {count:,}",
                *(_number(success.value), _range(success), _number(row.published("success"), "g")),
                *(_number(epochs.value, ",.1f"), _range(epochs, ",.1f")),
                _number(row.published("epochs"), ",.0f"),
                _number(float(np.median(solved)) if len(solved) else None, ",g"),
                made.verdict(row, pairs),
            ]
        )
    made.notes.append(
        "Epochs are those of the networks that succeeded. Success has Wilson's interval, or over "
        "several cells a t interval across replicates. A row reproduces if its gap from the "
        "published figure is within the sampling error of both."
    )
    if best:
        made.notes.append("The best of many cells owes part of its lead to chance.")
    return made


def _scores(table: Table, rows: Rows, names: Names) -> Made:
    made = Made(["row", "rates", "networks", "epochs run"])
    for measure in table.measures:
        made.header += [title_of(measure, names), "95 %", "published"]
    made.header.append("reproduces")
    for row in rows:
        epochs = row.column("epochs")
        line = [row.label, _rates(row, names), f"{epochs.size:,}", f"{epochs.mean():,.1f}"]
        pairs = {}
        for measure in table.measures:
            found = row.estimate(measure)
            line += [_number(found.value), _range(found), _number(row.published(measure))]
            pairs[names.get(measure, measure)] = found, row.published_estimate(measure)
        made.rows.append([*line, made.verdict(row, pairs)])
    return made


def _paired(table: Table, rows: Rows, names: Names) -> Made:
    first, *others = rows
    made = Made([f"difference from {first.label}", "measure", "mean", "95 % (paired t)"])
    made.header += ["lower in", "higher in", "published", "reproduces"]
    for row in others:
        if row.grid != first.grid or row.sweep.replicate_count != first.sweep.replicate_count:
            raise BionetError(f"to be paired, {row.label} needs the grid and size of {first.label}")
        for measure in table.measures:
            gaps = row.samples(measure) - first.samples(measure)
            found = intervals.mean(gaps := gaps[np.isfinite(gaps)])
            theirs = _published_difference(first, row, measure)
            made.rows.append(
                [
                    *(row.label, title_of(measure, names)),
                    *(_number(found.value, "+,.2f"), _range(found, "+,.2f")),
                    *(f"{side.sum():,} of {len(gaps):,}" for side in (gaps < 0, gaps > 0)),
                    _number(theirs.value if theirs else None, "+,.2f"),
                    made.verdict(row, {"": (found, theirs)}),
                ]
            )
    if any(map(EPOCHS_TO.fullmatch, table.measures)):
        cap = max(row.cap for row in rows)
        made.notes.append(f"A network that never got to the training error counts as {cap + 1}.")
    return made


def _published_difference(first: Measured, second: Measured, measure: str) -> Estimate | None:
    if not all(measure in row.row.published for row in (first, second)):
        return None
    before, after = (np.array(row.row.published[measure]) for row in (first, second))
    if len(before) == len(after) > 1:
        return intervals.paired_difference(before, after)
    gap = float(after.mean() - before.mean())
    return Estimate(gap, gap, gap, "published")


def _writers(table: Table, rows: Rows, names: Names) -> Made:
    if not rows[0].writers or any(row.writers != rows[0].writers for row in rows):
        raise BionetError("this table needs sweeps over the same `writers`")
    columns = [(measure, row) for measure in table.measures for row in rows]
    made = Made(["novel writer", *(f"{title_of(m, names)}: {row.label}" for m, row in columns)])
    values = np.array([row.samples(measure) for measure, row in columns])
    lines = [*zip(rows[0].writers, values.T, strict=True)]
    lines += [("mean", finite_mean(values, 1)), ("median", np.median(values, axis=1))]
    figures = [row.row.published.get(measure, []) for measure, row in columns]
    for run in range(max(map(len, figures))):
        line = np.array([each[run] if run < len(each) else np.nan for each in figures])
        lines.append((f"published run {run + 1}", line))
    forms = [".2f" if is_percent(measure) else ".3g" for measure, _ in columns]
    made.rows = [[name, *map(_number, line, forms)] for name, line in lines]
    return made


def _units(table: Table, rows: Rows, names: Names) -> Made:
    from bionet import analysis

    made = Made(["row", "layer", "units", "dead", "median selectivity of the others"])
    for row in rows:
        with row.recording() as recorded:
            found = analysis.responses(recorded, row.data)
        for layer in (x for x in row.plan.layers if x.role == "hidden"):
            live = analysis.selectivity(found, layer.name).dropna("unit").values
            dead = int(analysis.dead_units(found, layer.name).sum())
            median = _number(float(np.median(live)) if len(live) else None)
            made.rows.append([row.label, layer.name, f"{layer.size:,}", f"{dead:,}", median])
    return made


def _regression(table: Table, rows: Rows, names: Names) -> Made:
    found, spreads, explained = regress(rows, table.measures)
    made = Made(["predictor", "coefficient", "95 %", "effect of one SD", "published", "reproduces"])
    for name, ours in found.items():
        figure = float(np.mean(table.published[name])) if name in table.published else None
        theirs = None if figure is None else Estimate(figure, figure, figure, "published")
        made.rows.append(
            [
                *(names.get(name, name), _number(ours.value, "+.3f"), _range(ours, "+.3f")),
                _number(ours.value * spreads.get(name, math.nan), "+.4f"),
                _number(figure, "+.3f"),
                made.verdict(rows[0], {"": (ours, theirs)}, why=False),
            ]
        )
    count = sum(row.column("success").size for row in rows)
    made.notes.append(
        f"The regression is over {count:,} networks, and explains {100 * explained:.1f} % of the "
        "variance. Its intervals allow for rows that share their replicates."
    )
    return made


_MAKERS: dict[str, Callable[[Table, Rows, Names], Made]] = {
    "outcomes": _outcomes,
    "best": _outcomes,
    "scores": _scores,
    "paired": _paired,
    "writers": _writers,
    "units": _units,
    "regression": _regression,
}


def make_table(table: Table, rows: Rows, names: Names) -> Made:
    made = _MAKERS[table.kind](table, rows, names)
    # A column with nothing to show is left out.
    kept = [
        place
        for place, title in enumerate(made.header)
        if title not in ("published", "reproduces", "95 %")
        or any(line[place] not in ("", "-") for line in made.rows)
    ]
    header, *lines = ([line[place] for place in kept] for line in (made.header, *made.rows))
    return Made(header, lines, made.notes, made.reasons)
