"""A run's scores and its counts of unsettled phases, as the cells of tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bionet.analysis.reports.page import number, percent
from bionet.plan import Phase
from bionet.recording import Recording

Scores = Mapping[str, Any]

SCORES = ["accuracy", "patterns right", "bits right", "rmse"]


def score_cells(scores: Scores) -> list[str]:
    shares = [percent(scores.get(key)) for key in ("accuracy", "pattern_success", "bit_success")]
    return [*shares, number(scores.get("rmse"), ".4f")]


def last_tested(run: Recording) -> dict[str, Any]:
    """The last row of `Recording.epochs` that has scores."""
    epochs = run.epochs
    tested = epochs[epochs.filter(like="_rmse").notna().any(axis=1)]
    return dict((tested.tail(1).to_dict("records") or [{}])[0])


def latest_scores(run: Recording) -> dict[str, Scores]:
    """Of each split, from the result or else from the last epoch that was tested."""
    if not run.network["readouts"]:
        return {}
    if run.result:
        return {name: run.result[name] for name in run.splits}
    found: dict[str, Any] = {name: {} for name in run.splits}
    for column, value in last_tested(run).items():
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


def unsettled_words(count: int, trials: int, phases: Sequence[Phase]) -> str:
    """Such as `3 of 800`. A pass, such as backpropagation's, does not settle and is not counted."""
    return f"{count:,} of {trials * sum(not phase.formulas for phase in phases):,}"


def unsettled_in_training(run: Recording) -> str:
    count, trials = (int(run.store.read(f"checkpoint/run_{x}")) for x in ("unsettled", "trials"))
    return unsettled_words(count, trials, run.plan.phases)


def unsettled_in_test(run: Recording, scores: Mapping[str, Scores], split: str) -> str:
    if (count := scores.get(split, {}).get("unsettled")) is None:
        return "–"
    phases = run.plan.phases[: run.plan.scored_phases]
    return unsettled_words(int(count), run.splits[split]["patterns"], phases)
