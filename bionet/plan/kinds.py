"""Kinds of trial, which give layers other roles or scale the learning rate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.names import plain_name
from bionet.data.patterns import Patterns
from bionet.data.samples import label_key
from bionet.errors import BionetError, DataError, suggest
from bionet.model.protocols import Settle
from bionet.plan.structure import Layer, Phase, Plan, TrialKind
from bionet.topology.origin import Key
from bionet.topology.schema import TrialSettings

UNMATCHED = -1
"""In place of a kind, for a pattern that no `where` matches."""
_HERE = "training", "trials"


def build_kinds(plan: Plan) -> tuple[TrialKind, ...]:
    """First a kind with the graph's own roles, and then those that are listed, if any are."""
    listed = plan.settings.training.trials
    if not listed:
        return ()
    general = [place for place, each in enumerate(listed) if not (each.where or each.chance)]
    for place in general[1:]:
        problem = "only one kind can apply to all trials. Give this a `where`, or chance: equal."
        raise plan.origin.error((*_HERE, place), problem)
    base = listed[general[0]] if general else TrialSettings()
    kinds = [TrialKind("", {}, plan.phases, is_usual=not general)]
    for place, (each, chance) in enumerate(zip(listed, _chances(plan), strict=True)):
        if (name := each.name or str(place)) in (kind.name for kind in kinds):
            raise plan.origin.error((*_HERE, place), f"another kind is called {name!r} too")
        for layer, role in each.roles.items():
            _check_role(plan, layer, role, (*_HERE, place, "roles", layer))
        roles = {plan.layer(layer): role for layer, role in (base.roles | each.roles).items()}
        phases = tuple(_with_roles(plan, phase, roles) for phase in plan.phases)
        rate = next((x.rate for x in (each, base) if x.rate is not None), 1.0)
        shows_target = _shows_target(plan, phases)
        kinds.append(
            TrialKind(name, roles, phases, rate, each.where, chance, place in general, shows_target)
        )
    return tuple(kinds)


def _chances(plan: Plan) -> list[float]:
    """Those that are `equal` share what the others leave."""
    given = [each.chance or 0.0 for each in plan.settings.training.trials]
    total, equals = sum(x for x in given if x != "equal"), given.count("equal")
    if total > 1 + (-1e-9 if equals else 1e-9):
        problem = "which leaves nothing for those that are equal" if equals else "and not at most 1"
        raise plan.origin.error(_HERE, f"the chances add up to {total:g}, {problem}. Lower them.")
    return [(1 - total) / equals if x == "equal" else x for x in given]


def _check_role(plan: Plan, name: str, role: str, key: Key) -> None:
    layers = {layer.name: layer for layer in plan.layers}
    if name not in layers:
        raise plan.origin.error(key, f"there is no layer {name!r}. {suggest(name, layers)}")
    layer = layers[name]
    if role == layer.role:
        return
    if layer.role not in ("input", "output"):
        problem = f"the data have no patterns for a {layer.role} layer, so its role cannot change."
        raise plan.origin.error(key, f"{problem} Give the node role: input or output.")
    for phase in (phase for phase in plan.phases if phase.formulas):
        problem = f"the {phase.name} phase is one pass, in which roles cannot change by trial"
        raise plan.origin.error(key, f"{problem}. Use a protocol whose phases settle.")
    if role == "input" and layer.teacher:
        raise plan.origin.error(key, "a layer with a teacher has no pattern of its own to show")
    if role == "output" and not any(p.receiver is layer for p in plan.projections):
        problem = f"nothing reaches {name}, so it cannot be an output. Give its edges feedback."
        raise plan.origin.error(key, problem)


def _with_roles(plan: Plan, phase: Phase, roles: Mapping[Layer, str]) -> Phase:
    if not isinstance(described := plan.protocol.phases[phase.name], Settle):
        return phase
    clamped = (*described.clamp, "context")
    return replace(phase, held=tuple(x for x in phase.free if roles.get(x, x.role) in clamped))


def _shows_target(plan: Plan, phases: Sequence[Phase]) -> bool:
    """Whether these phases clamp a scored layer where the graph's own do not, before it answers."""
    return any(
        layer in phase.held and layer not in plan.phases[phase.index].held
        for readout in plan.readouts
        for layer in readout.layers
        for phase in phases[: readout.phase.index + 1]
    )


def kinds_in_training(plan: Plan) -> list[TrialKind]:
    """Those that a training trial may be of."""
    is_covered = sum(kind.chance for kind in plan.kinds) > 1 - 1e-9
    return [x for x in plan.kinds if x.where or x.chance or (x.is_usual and not is_covered)]


def kind_number(plan: Plan, kind: str | int | None) -> int:
    """The place in `Plan.kinds` of the kind with this name, or with this position in the list."""
    if kind is None:
        return UNMATCHED
    numbers = {each.name: number for number, each in enumerate(plan.kinds) if number}
    if type(kind) is int and 0 <= kind < len(numbers):
        return kind + 1
    if not isinstance(kind, str) or kind not in numbers:
        raise BionetError(f"training.trials has no kind {kind!r}. {suggest(kind, numbers)}")
    return numbers[kind]


def matched_kinds(plan: Plan, patterns: Patterns) -> NDArray[np.intp]:
    """For each pattern, the first kind whose `where` matches its labels, or `UNMATCHED`."""
    labels = {label_key(name): values for name, values in patterns.labels.items()}
    found = np.full(len(patterns), UNMATCHED)
    for number, kind in enumerate(plan.kinds):
        if kind.where and all(label_key(name) in labels for name in kind.where):
            tests = [_matches(labels[label_key(name)], x) for name, x in kind.where.items()]
            found[np.all(tests, axis=0) & (found == UNMATCHED)] = number
    return found


def _matches(label: NDArray[Any], globs: Iterable[str]) -> NDArray[np.bool_]:
    values, which = np.unique(np.asarray(label).astype(str), return_inverse=True)
    wanted = [plain_name(glob) for glob in globs]
    names = map(plain_name, values)
    return np.array([any(x == y or fnmatchcase(x, y) for y in wanted) for x in names])[which]


def check_matched(plan: Plan, trained: Sequence[Patterns], tested: Sequence[Patterns]) -> None:
    """Refuse a `where` whose label some training patterns lack, or that no pattern falls under."""
    if not any(kind.where for kind in plan.kinds):
        return
    found = {int(x) for each in (*trained, *tested) for x in np.unique(matched_kinds(plan, each))}
    for number, kind in enumerate(plan.kinds):
        key, seen = f"training.trials.{number - 1}.where", []
        for name in kind.where:
            for patterns in trained:
                labels = {label_key(known): values for known, values in patterns.labels.items()}
                if label_key(name) not in labels:
                    advice = suggest(name, patterns.labels)
                    raise DataError(f"{patterns.source}: {key} needs the label {name!r}. {advice}")
            values = dict.fromkeys(map(str, labels[label_key(name)]))
            seen.append(f"{name} has: {', '.join(values):.200}.")
        if kind.where and number not in found:
            raise DataError(
                f"{patterns.source}: {key} matches no pattern that an earlier kind has not taken. "
                + " ".join(seen)
            )
