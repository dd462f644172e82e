"""A run's scores and its counts of unsettled phases, as the cells of tables."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from bionet.analysis.reports.page import Block, Table, Text
from bionet.measures.score_names import (
    TITLES,
    accuracy_advice,
    score_text,
    suited_measures,
    table_measures,
)
from bionet.recording import Recording

Scores = Mapping[str, Any]


def score_table(
    header: list[str], rows: Sequence[tuple[Sequence[object], Scores]], splits: Collection[Scores]
) -> list[Block]:
    """A table in which each row has its own labels, and then the scores that suit these splits."""
    keys, advice = table_measures(splits), accuracy_advice(splits)
    cells = [[*own, *(score_text(key, x.get(key)) for key in keys)] for own, x in rows]
    table = Table("", [*header, *(TITLES[key] for key in keys)], cells, left=len(header))
    return [table, *[Text(advice, "note")] * bool(advice)] if rows else []


def curve_measures(runs: Collection[Recording]) -> list[str]:
    """The measures to plot: those that suit the targets of any of these runs, and the error."""
    splits = (split for run in runs for split in latest_scores(run).values())
    wanted = {key for split in splits for key in (*suited_measures(split), "rmse")}
    return [key for key in TITLES if key in wanted]


def last_tested(run: Recording) -> dict[str, Any]:
    """The last row of `Recording.epochs` that has scores."""
    epochs = run.epochs
    tested = epochs[epochs.filter(like="_rmse").notna().any(axis=1)]
    return dict((tested.tail(1).to_dict("records") or [{}])[0])


def latest_scores(run: Recording) -> dict[str, Scores]:
    """Each split's scores, from the result or else from the last epoch that was tested."""
    if not run.network["readouts"]:
        return {}
    if run.result:
        return {name: run.result[name] for name in run.splits}
    found: dict[str, Any] = {name: {} for name in run.splits}
    tested = last_tested(run)
    if tested.get("epoch", 0) <= run.training_data[-1]["epoch"]:
        # These are the scores of data that an event has since replaced.
        tested = {name: value for name, value in tested.items() if not name.startswith("train_")}
    for column, value in tested.items():
        name, _, layer = column.partition(".")
        split, _, measure = name.partition("_")
        if (scores := found.get(split)) is not None:
            if measure.startswith("backward_"):
                scores = scores.setdefault("backward", {})
            if layer:
                scores = scores.setdefault("layers", {}).setdefault(layer, {})
            scores[measure.removeprefix("backward_")] = value
    return found


def score_parts(scores: Scores) -> Iterator[tuple[str, Scores]]:
    """A split's own scores under an empty title, then those of its layers and directions."""
    for way, own in {"": scores, "backward": scores.get("backward")}.items():
        if own is not None:
            yield way, own
            layers = own.get("layers", {})
            for name in layers if len(layers) > 1 else ():
                yield f"{way} layer {name}".lstrip(), layers[name]
        if not way and "baseline" in scores:
            yield "constant output", scores["baseline"]


def unsettled_in_training(run: Recording) -> str:
    count, trials = (int(run.store.read(f"checkpoint/run_{x}")) for x in ("unsettled", "trials"))
    return f"{count:,} of {trials * len(run.phases):,}"


def unsettled_in_test(run: Recording, scores: Mapping[str, Scores], split: str) -> str:
    if (count := scores.get(split, {}).get("unsettled")) is None:
        return "–"
    return f"{int(count):,} of {run.splits[split]['patterns'] * run.plan.scored_phases:,}"
