"""Which analyses a run's report shows, and what it says of each."""

from typing import Any

import numpy as np

from bionet.analysis import (
    backward,
    fields,
    geometry,
    gradient,
    performance,
    settling,
    units,
    weights,
)
from bionet.analysis.reports.page import (
    Block,
    Sections,
    Text,
    attempt,
)
from bionet.analysis.reports.viewer import viewer
from bionet.analysis.sources import Data, Responses, data_of_run, recorded_patterns, responses
from bionet.data import Patterns
from bionet.errors import BionetError, DataError, RecordingError
from bionet.plan import Layer, Plan
from bionet.recording import Recording

MOST_PATTERNS, MOST_UNITS = 800, 144
"""Bounds on what a report settles and draws, so that it is quick for any network."""


def analyses(run: Recording, data: Data) -> Sections:
    """The report's sections of analyses, with each one that applies to this network."""
    plan, sections = run.plan, Sections()
    epoch = _last_finite_epoch(run)
    if data is not None and not isinstance(data, Patterns):
        data = data_of_run(run, data, _kept(run, epoch))
    first = next((x for x in plan.layers if x.role == "hidden"), None)
    is_graded = bool(run.result and run.result["train"].get("score") == "rmse" and not run.classes)
    has_classes = any(x.role == "output" for x in plan.layers) and not is_graded
    if has_classes and (run.result or epoch == run.epoch):
        given = {} if run.result else {"data": data, "most": MOST_PATTERNS}
        plots = [attempt("", performance.plot_confusion, run, x, **given) for x in run.splits]
        sections["Confusion"] = [x for i, x in enumerate(plots) if x not in plots[:i]]
    if "trials" in run.store:
        sections["A trial, step by step"] = [_viewer(run, epoch, data)]
        sections["Settling"] = _settling(run, epoch)
    if first:
        try:
            found, source = _responses(run, data, epoch)
        except BionetError as error:
            if data is not None:
                raise
            sections["Hidden units"] = [Text(f"Not shown: {error}", "note")]
        else:
            sections["Hidden units"] = [source, *_units(found, first)]
            sections["Hidden geometry"] = _geometry(run, found)
    sections["Weights"] = _weights(run, epoch)
    if plan.readouts:
        sections["Error signals"] = _error_signals(run)
    return sections


def _viewer(run: Recording, epoch: int, data: Data) -> Block:
    try:
        return viewer(run, epoch, data)
    except BionetError as error:
        return Text(f"Not shown: {error}", "note")


def _last_finite_epoch(run: Recording) -> int:
    return run.weight_epochs[-2:][0] if run.status == "diverged" else run.epoch


def _kept(run: Recording, epoch: int) -> int | None:
    return None if epoch == run.epoch else epoch


def _responses(run: Recording, data: Data, epoch: int) -> tuple[Responses, Text]:
    why = ""
    try:
        found = responses(run, data, epoch=_kept(run, epoch), most=MOST_PATTERNS)
    except (DataError, RecordingError) as error:
        if data is not None or "trials" not in run.store:
            raise
        sample = recorded_patterns(run, most=MOST_PATTERNS, epoch=_kept(run, epoch))
        found = responses(run, sample, epoch=_kept(run, epoch))
        why = (
            f" They are those that the recording holds, because the data are not at hand ({error})"
        )
    count, total = len(found.patterns), run.splits["train"]["patterns"]
    part = "all" if count == total else f"{count:,} of the"
    words = f"From {part} {total:,} training patterns, with the weights of epoch {epoch:,}."
    return found, Text(words + why, "warning" if why and count < total else "note")


def _settling(run: Recording, epoch: int) -> list[Block]:
    kept, limit = _kept(run, epoch), "A phase is unsettled if it still moves at its last step."
    blocks = [
        attempt("A line for each unit.", settling.plot_settling_traces, run, x.name, epoch=kept)
        for x in [x for x in run.plan.phases[0].free if x not in run.plan.phases[0].held][-2:]
    ]
    blocks.append(attempt(limit, settling.plot_settling_times, run))
    if run.summary()["unsettled"] and run.epoch:
        blocks.append(attempt("", settling.plot_unsettled_phases, run))
    return blocks


def _pool(layer: Layer) -> int | None:
    """The pool to show: the middle one, where a centred stimulus falls."""
    return (
        None
        if layer.pool_count == 1
        else layer.pools[0] // 2 * layer.pools[1] + layer.pools[1] // 2
    )


def _units(found: Responses, first: Layer) -> list[Block]:
    sparse = (
        "A unit is active above a tenth of its range, and dead if it never is. Sparseness is 100 % "
        "when a pattern excites one unit (population) or a unit answers one pattern (lifetime)."
    )
    sparse += " Lesioned units are left out." * any(x.any() for x in found.lesioned.values())
    blocks = [
        attempt(sparse, units.plot_sparseness, found),
        attempt("At 1, a unit answers one class alone.", units.plot_selectivity, found, first.name),
    ]
    if units.dead_units(found, first.name).any() or found.lesioned[first.name].any():
        blocks.append(attempt("", units.plot_dead_units, found, first.name))
    shown = attempt("", fields.plot_fields, found, first.name, _pool(first), most_units=MOST_UNITS)
    return [*blocks, shown]


def _geometry(run: Recording, found: Responses) -> list[Block]:
    last = [x for x in run.plan.layers if x.role == "hidden"][-1]
    paths = "Each line is a pattern, at the epochs whose weights are kept."
    blocks = [attempt(paths, geometry.plot_hidden_paths, run, last.name, most_epochs=40)]
    if last.size > 2:
        blocks.append(attempt("", geometry.plot_principal_components, found, last.name))
    if 2 < len(np.unique(found.classes)) <= 60:
        blocks.append(attempt("", geometry.plot_similarity, found, last.name))
        blocks.append(attempt("", geometry.plot_clusters, found, last.name))
    return blocks


def _shown_projections(plan: Plan) -> list[Any]:
    """The projections whose weights are drawn: the first and the last."""
    ahead = [p for p in plan.projections if p.direction == "forward" and p.wiring.count > 1]
    return list(dict.fromkeys(ahead[:1] + ahead[-1:]))


def _weights(run: Recording, epoch: int) -> list[Block]:
    plan, kept = run.plan, _kept(run, epoch)
    blocks = [
        attempt(
            "The weights that each unit receives.",
            weights.plot_weight_sheets,
            *(run, p.sender.name, p.receiver.name, _pool(p.receiver)),
            epoch=kept,
            name=p.name,
            most_units=MOST_UNITS,
        )
        for p in _shown_projections(plan)
    ]
    if any(p.direction == "feedback" and not p.tied for p in plan.projections):
        caption = "At 1, feedback is the transpose of the forward weights."
        blocks.append(attempt(caption, weights.plot_weight_symmetry, run))
    # Under any other protocol this would compile a network of its own.
    if backward.reaches_input(plan) and plan.protocol.backward_answer:
        plot = backward.plot_backward_images
        blocks.append(attempt("Backward images.", plot, run, epoch=kept, most_units=MOST_UNITS))
    return blocks


def _error_signals(run: Recording) -> list[Block]:
    angle = (
        "Between each rule's update and the true gradient of the settled network's error. "
        "Below 90°, a small update lowers the error."
    )
    return [
        attempt("The signal that each layer learns from.", settling.plot_phase_differences, run),
        attempt(angle, gradient.plot_gradient_angles, run, most=16, most_epochs=12),
    ]
