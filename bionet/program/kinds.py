"""The start of a trial finds its kind, and sets the variables that depend on that."""

from collections.abc import Callable, Iterator
from itertools import accumulate

import numpy as np

from bionet.plan import Plan
from bionet.plan.structure import TrialKind
from bionet.program.namespace import SINGLE, Namespace
from bionet.program.operations import Draw, Operation
from bionet.program.structure import KIND, MATCHED_KIND, SHOWS_TARGET, Variable


class KindVariables:
    def __init__(self, plan: Plan, variables: dict[str, Variable]) -> None:
        self.plan, self.space = plan, Namespace(variables, "trial", "trial", {"": SINGLE})
        self.reported = {KIND, MATCHED_KIND, SHOWS_TARGET} if plan.kinds else set()
        self._formulas: dict[str, str] = {}
        if plan.kinds:
            for name in ("kind", "matched_kind"):
                self.space.add(name, SINGLE, "trial")
            self.by_kind("shows_target", lambda kind: kind.shows_target)

    def by_kind(self, name: str, value_of: Callable[[TrialKind], float]) -> str:
        """The key of a variable that has this value in each kind of trial."""
        if name not in self.space.own:
            terms = [
                f"int({KIND} == {number})"
                + ("" if value == 1 else f" * {self.space.constant(f'{name}_{number}', value)}")
                for number, value in enumerate(map(value_of, self.plan.kinds))
                if value
            ]
            self._formulas[self.space.add(name, SINGLE, "trial")] = " + ".join(terms) or "0"
        return self.space.own[name]

    def rate(self) -> list[str]:
        """The factor on a trial's changes, if some kind has one."""
        if all(kind.rate == 1 for kind in self.plan.kinds):
            return []
        return [self.by_kind("rate", lambda kind: kind.rate)]

    def trial_start(self) -> Iterator[Operation]:
        if self.plan.kinds:
            yield from self._choose()
            for key, text in self._formulas.items():
                yield from self.space.assign(key, text)

    def _choose(self) -> Iterator[Operation]:
        """The kind that the labels match, or else in training one by chance, or else the usual."""
        space, kinds = self.space, dict(enumerate(self.plan.kinds))
        usual = next(number for number, kind in kinds.items() if kind.is_usual)
        yield from space.assign(KIND, str(usual))
        if chances := {number: kind.chance for number, kind in kinds.items() if kind.chance}:
            drawn = space.add("drawn", SINGLE, "temporary")
            yield Draw("uniform", "trial", (len(self.plan.phases) + 1,), drawn, np.arange(1))
            for number, total in reversed(
                [*zip(chances, accumulate(chances.values()), strict=True)]
            ):
                bound = space.constant(f"bound_{number}", round(total, 9))
                yield from space.assign(
                    KIND, f"where(learning * int({drawn} <= {bound}), {number}, {KIND})"
                )
        yield from space.assign(KIND, f"where({MATCHED_KIND} < 0, {KIND}, {MATCHED_KIND})")
        # A test never shows a scored layer its own target.
        instead = 0 if kinds[usual].shows_target else usual
        for number in (n for n, kind in kinds.items() if kind.shows_target and not kind.chance):
            is_refused = f"(1 - learning) * int({KIND} == {number})"
            yield from space.assign(KIND, f"where({is_refused}, {instead}, {KIND})")
