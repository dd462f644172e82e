"""Search a graph's settings with Optuna, a sweep at a time, and confirm the best on fresh seeds."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, cast

import networkx as nx
import numpy as np

from bionet import streams
from bionet.data import DataSource, load_data
from bionet.errors import BionetError, TopologyError, check_count, suggest
from bionet.experiments.design import Settings, check_size, make_cells, parse_values
from bionet.experiments.sweeps import sweep
from bionet.measures import intervals
from bionet.measures.intervals import Estimate
from bionet.measures.scores import SUITED_MEASURE, readout_kind
from bionet.model.optimisers import OPTIMISERS
from bionet.plan import build_plan, check_learnable
from bionet.recording.sweep import SweepRecording
from bionet.simulation import choose_seed
from bionet.topology import read_topology, with_settings
from bionet.topology.data_paths import absolute_source
from bionet.topology.schema import MEASURES
from bionet.topology.validation import validate

if TYPE_CHECKING:
    import pandas as pd

ROUND = 4
"""Settings tried in one sweep. It is fixed, so that a seed gives one search on any machine."""

Progress = Callable[[int, Settings, float], None]
"""A function that is called with the number of tries, the best settings and their score."""


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. Quote `confirmed`: the best of many `searched` scores is partly luck."""

    graph: nx.DiGraph
    settings: Settings
    measure: str
    searched: float
    confirmed: Estimate
    start: Estimate
    """The score of the untuned graph, on the same fresh seeds as `confirmed`."""
    gain: Estimate
    """The paired difference between `confirmed` and `start`."""
    confirmation: SweepRecording
    """The sweep on fresh seeds. Cell 0 is the untuned graph, and cell 1 the best."""
    tried: "pd.DataFrame"
    """A row for each try: its settings, and its `score` or why it was `refused`."""
    seed: int

    @property
    def baseline(self) -> float | None:
        """What the best constant output scores by the measure, unless that is `success`."""
        split, _, measure = self.measure.partition("_")
        scores = self.confirmation.summary()["cells"][1].get(split, {})
        return cast(float | None, scores.get("baseline", {}).get(measure))

    def summary(self) -> dict[str, Any]:
        """What `bionet tune --json` prints."""
        return {
            **{key: getattr(self, key) for key in ("seed", "settings", "measure", "searched")},
            **{key: getattr(self, key)._asdict() for key in ("confirmed", "start", "gain")},
            "baseline": self.baseline,
            "confirmation": {
                "seed": self.confirmation.seed,
                "cells": self.confirmation.summary()["cells"],
            },
            "tried": self.tried.to_dict("records"),
        }


def tune(
    graph: nx.DiGraph | str | PathLike[str],
    search: Mapping[str, str | Sequence[Any]] | None = None,
    *,
    tries: int = 60,
    replicates: int | None = None,
    confirm: int | None = None,
    measure: str | None = None,
    seconds: float | None = None,
    data: DataSource | None = None,
    seed: int | None = None,
    scheduler: Any = None,
    cores: int | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Find the best settings within some ranges, without looking at test or novel splits.

    Parameters
    ----------
    graph
        A graph, the path of a graph file, or a bundled name.
    search
        For each setting, `"log:A:B"`, `"lin:A:B"`, `"int:A:B"` or a list of choices.
    tries, seconds
        The search ends after so many settings, or with the round in which the time runs out.
    replicates, confirm
        Networks for each try, and for the confirmation. By default 100 and 1,000 for `success`, and
        2 and 5 for other measures.
    measure
        `success`, or a score of the training or validation split, such as `validation_rmse`.
    scheduler, cores
        As in `sweep`.

    Returns
    -------
    Tuning
        The best settings and their graph, with scores on fresh seeds.

    Examples
    --------
    >>> bionet.tune("encoder", {"learning.rate": "log:0.1:10"}, tries=20).graph
    """
    import pandas as pd

    graph = graph if isinstance(graph, nx.Graph) else read_topology(graph)
    seed, started = choose_seed(seed), time.monotonic()
    check_count("tries", tries)
    with _optuna() as optuna:
        space = {k: _range(graph, k, v) for k, v in (search or _default_search(graph)).items()}
        graph, measure = _prepared(graph, data, seed, measure)
        usual = (100, 1000) if measure == "success" else (2, 5)
        replicates = usual[0] if replicates is None else replicates
        confirm = usual[1] if confirm is None else confirm
        check_count("confirm", confirm)
        check_size(2, confirm)
        run = partial(sweep, graph, data=data, scheduler=scheduler, cores=cores)
        search_seed, fresh_seed = streams.generator(seed, "data", "tune").integers(2**31, size=2)
        sampler = optuna.samplers.TPESampler(
            seed=int(search_seed), n_startup_trials=min(16, tries // 3 + 1), constant_liar=True
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        rows: list[dict[str, Any]] = []
        best: tuple[float, Settings, float] = (-math.inf, {}, math.nan)
        while len(rows) < tries:
            asked = [study.ask() for _ in range(min(ROUND, tries - len(rows)))]
            cells = [{key: draw(trial) for key, draw in space.items()} for trial in asked]
            outcomes = _try(partial(run, replicates, seed=seed), graph, cells, measure)
            for trial, cell, (merit, score, refusal) in zip(asked, cells, outcomes, strict=True):
                study.tell(trial, merit)
                rows.append({**cell, "score": score, "refused": refusal})
                best = max(best, (merit, cell, score), key=lambda each: each[0])
            if len(rows) >= min(tries, 3 * ROUND) and all(row["refused"] for row in rows):
                raise TopologyError(rows[0]["refused"])
            if progress:
                progress(len(rows), *best[1:])
            if seconds is not None and time.monotonic() - started > seconds:
                break
    _, settings, searched = best
    if not settings:
        raise BionetError("no setting gave a score: networks diverged. Try lower learning rates.")
    confirmation = run(confirm, cells=[{}, settings], seed=int(fresh_seed))
    before, after = confirmation.column(measure).reshape(2, -1)
    tuned = with_settings(graph, settings)
    if isinstance(data, str | PathLike):
        tuned = with_settings(tuned, {"data.source": absolute_source(data)})
    found = _estimate(after), _estimate(before), intervals.paired_difference(before, after)
    return Tuning(
        tuned, settings, measure, searched, *found, confirmation, pd.DataFrame(rows), seed
    )


def _default_search(graph: nx.DiGraph) -> dict[str, str]:
    """From a hundredth of the optimiser's usual learning rate to a thousand times it."""
    usual = OPTIMISERS[validate(graph).experiment.learning.optimiser.kind].usual_rate or 0.1
    return {"learning.rate": f"log:{usual / 100:g}:{usual * 1000:g}"}


@contextmanager
def _optuna() -> Iterator[Any]:
    try:
        import optuna
    except ImportError:
        raise BionetError("tuning needs Optuna. Install bionet with its `tune` extra.") from None
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)


def parse_range(text: str) -> tuple[str, Any]:
    """Split `K=log:A:B` or `K=V1,V2` into a key and what `tune` takes for it."""
    key, _, values = (part.strip() for part in text.partition("="))
    if values.startswith(("log:", "lin:", "int:")):
        return key, values
    return parse_values(text)


def _range(graph: nx.DiGraph, key: str, given: Any) -> Callable[[Any], Any]:
    """A function by which an Optuna trial draws this setting."""
    if key == "data.seed" or key.startswith("data.split"):
        raise BionetError(f"{key} cannot be searched: the search would pick the easiest patterns")
    if isinstance(given, str):
        kind, *ends = given.split(":")
        try:
            low, high = map(int if kind == "int" else float, ends)
        except ValueError:
            low = high = math.nan
        if kind not in ("log", "lin", "int") or not 0 < high - low < math.inf:
            raise BionetError(
                f"{key}: expected log:FROM:TO, lin:FROM:TO or int:FROM:TO, rising, such as "
                f"log:0.01:10, or a list of choices; not {given!r}"
            )
        if kind == "log" and low <= 0:
            raise BionetError(f"{key}: a log range starts above 0, not at {low:g}")
        values = [low, high]
    elif isinstance(given, list | np.ndarray | range) and len(given) > 1:
        kind, values = "choice", [cell[key] for cell in make_cells(None, {key: given}, 1)]
    else:
        raise BionetError(
            f"{key}: give a range such as log:0.01:10, or a list of choices, not {given!r}"
        )
    for value in values:
        with_settings(graph, {key: value})

    def draw(trial: Any) -> Any:
        if kind == "choice":  # by place, since a choice may be a list or a mapping
            return values[trial.suggest_categorical(key, range(len(values)))]
        if kind == "int":
            return trial.suggest_int(key, low, high)
        value = trial.suggest_float(key, low, high, log=kind == "log")
        short = float(f"{value:.3g}")  # what is tried is what the file will say
        return short if low <= short <= high and high - low > abs(value) / 10 else value

    return draw


def _prepared(
    graph: nx.DiGraph, data: DataSource | None, seed: int, measure: str | None
) -> tuple[nx.DiGraph, str]:
    """The graph with its split pinned, and the measure to go by."""
    check_learnable(plan := build_plan(graph, seed))
    if not plan.readouts:
        raise BionetError("this network has no output layer, so there is no score to tune it by")
    loaded = load_data(data, plan.settings.data, plan.visible, seed)
    if len(loaded.splits) > 1 and plan.settings.data.seed is None:
        # Under another seed, patterns that chose the settings would turn up in the test split.
        graph = with_settings(graph, {"data.seed": seed})
    if measure is None and "validation" in loaded.splits:
        kind = readout_kind(plan, loaded.splits["validation"], loaded.classes)
        measure = f"validation_{SUITED_MEASURE[kind]}"
    elif measure is None and len(loaded.splits) > 1:
        raise BionetError(
            "the data have no validation split, and held-out tests may not choose settings. Make "
            "one with data.split.validation=0.2, or name a training measure, such as success."
        )
    splits = [name for name in ("train", "validation") if name in loaded.splits]
    known = ["success", *(f"{split}_{name}" for split in splits for name in MEASURES)]
    if (measure := measure or "success") not in known:
        raise BionetError(
            f"cannot tune by {measure!r}: only success and scores of the {' and '.join(splits)} "
            f"split may choose settings. {suggest(measure, known)}"
        )
    return graph, measure


def _try(
    run: Callable[..., SweepRecording], graph: nx.DiGraph, cells: Sequence[Settings], measure: str
) -> list[tuple[float, float, str]]:
    """Each cell's merit and score, or why its settings do not go together."""
    outcomes, valid = {}, []
    for place, cell in enumerate(cells):
        try:
            check_learnable(build_plan(with_settings(graph, cell)))
            valid.append(place)
        except TopologyError as error:
            outcomes[place] = -math.inf, math.nan, str(error)
    if valid:
        with run(cells=[cells[place] for place in valid]) as result:
            scores = result.column(measure).reshape(len(valid), -1).mean(axis=1)
            merits = scores * (-1 if measure.endswith(("rmse", "sse")) else 1)
            merits += _tie_break(result, measure).reshape(len(valid), -1).mean(axis=1)
        for place, merit, score in zip(valid, merits.tolist(), scores.tolist(), strict=True):
            outcomes[place] = merit if math.isfinite(merit) else -math.inf, score, ""
    return [outcomes[place] for place in range(len(cells))]


def _tie_break(result: SweepRecording, measure: str) -> Any:
    """A bonus that breaks ties, and is worth less than one more success or pattern right.

    Equal success then goes to the faster setting, and equal accuracy to the smaller error.
    """
    if measure != "success":
        return -1e-9 * _error(result, measure.partition("_")[0])
    speed = 1 / np.log(math.e + result.column("epochs"))
    error = np.nan_to_num(_error(result, "train"), nan=1).clip(0, 1)
    return np.where(result.column("success"), speed, -error) / (2 * result.replicate_count)


def _error(result: SweepRecording, split: str) -> Any:
    """The rmse, in units in which a constant output's is at most 0.5, whatever the data's are."""
    constant = max(splits[split]["baseline"]["rmse"] for splits in result.scored)
    return result.column(f"{split}_rmse") / max(1, 2 * constant)


def _estimate(values: Any) -> Estimate:
    if values.dtype == bool:
        return intervals.proportion(int(values.sum()), len(values))
    return intervals.mean(values)
