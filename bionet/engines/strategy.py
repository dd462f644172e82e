"""How a Plan's work is arranged: how weights are stored, what runs together, what is sent when."""

from collections.abc import Collection

from bionet.engines import abreast
from bionet.engines.fields import Fields
from bionet.engines.formulas import update_of
from bionet.engines.mirrors import mirroring, sends_both
from bionet.engines.populations import populate
from bionet.engines.storage import Storage
from bionet.plan import Layer, Phase, Plan, Projection

MOST_SLOTS = 64
"""Trials whose phases are held at once. A larger batch adds up its change in pieces."""


class Strategy(Fields):
    def __init__(self, plan: Plan, lanes: int) -> None:
        super().__init__(plan, lanes)
        batch, learning = plan.settings.training.batch, plan.settings.learning
        self.slots = 1 if batch == 1 else MOST_SLOTS
        self.accumulates = bool(
            batch == "all" or batch > self.slots or learning.momentum or learning.noise
        )
        self.accumulates |= learning.decay > 0 or any(p.wiring.shared for p in plan.projections)
        self.in_place = lanes > 1 and self.slots == 1 and not any(x.dropout for x in plan.layers)
        """Each phase works in its own part of the trial's row, so that nothing is copied."""
        self.populations = populate(plan.layers, self.step)
        # Plans that share weights have other phases, so only the settings may shape the storage.
        settling = plan.settings.settling
        by_sweeps = settling.order == "layered" if settling.order else settling.method == "iterate"
        snug = self.slots == 1 and by_sweeps
        self.storage = {p: Storage(p, lanes, plan.dtype.itemsize, snug) for p in plan.projections}
        self.updates = {p: u for p in plan.projections if plan.learns and (u := update_of(plan, p))}
        self.exchanges = []
        goes_abreast = lanes == 1 and plan.learns and abreast.can_go_abreast(plan)
        in_batches = goes_abreast and self.slots > 1
        for storage in [] if self.slots > 1 or by_sweeps else list(mirroring(plan, self.storage)):
            self.storage[p := storage.projection] = storage
            self.exchanges += [p] * any(sends_both(plan, p, phase) for phase in plan.phases)
        self.twins = (
            goes_abreast and not (in_batches or self.exchanges) and abreast.has_twin_phases(plan)
        )
        """A training trial's two phases settle abreast."""
        self.desks = abreast.MOST_DESKS if in_batches else 1 + self.twins
        self.taught_biases = [bias for bias in plan.biases if plan.learns and bias.learning]
        self.summaries = {
            (layer, name)
            for p, update in self.updates.items()
            for layer, side in ((p.sender, "pre"), (p.receiver, "post"))
            for name in update.reads(side)
            if not name.isdigit()
        }

    def is_exchanged(self, projection: Projection, phase: Phase) -> bool:
        """In this phase it is sent together with the other direction of its edge."""
        return any(
            projection.index in (p.index, p.partner) and sends_both(self.plan, p, phase)
            for p in self.exchanges
        )

    def is_summed_in_place(self, projection: Projection, phase: Phase) -> bool:
        """In lanes a sum is short. Unless a later step needs it again, it is not stored."""
        is_fresh = phase.exact or projection.sender not in phase.clamped
        is_plain = self.storage[projection].whole and projection.synapse.effective == "w"
        return self.lanes > 1 and is_plain and is_fresh and not self.plan.openness

    def is_sent_abreast(self, projection: Projection) -> bool:
        """Its weights are many, or its receivers too few for one sum to keep the core busy."""
        if self.twins:
            is_free = any(projection.sender in phase.free for phase in self.plan.phases)
            return is_free and abreast.is_large(projection)
        storage = self.storage[projection]
        is_narrow = storage.whole and storage.columns <= 2 * storage.register < storage.rows
        return self.desks > 1 and (is_narrow or abreast.is_large(projection))

    def before(self, phase: Phase) -> Phase | None:
        """The phase that has just settled in the same workspace, and left its state there."""
        last = self.plan.phases[phase.index - 1]
        return last if phase.index and not (last.formulas or self.twins) else None

    def is_still_heard(self, projection: Projection, phase: Phase) -> bool:
        """Its sender is clamped, and has just sent the same in the phase before."""
        before = self.before(phase)
        if before is None or self.is_summed_in_place(projection, before):
            return False
        is_clamped = all(projection.sender in each.clamped for each in (before, phase))
        return is_clamped and projection in before.live

    def is_heard_at_first(self, projection: Projection, phase: Phase) -> bool:
        """In the first sweep its sender has not moved since the last sweep of the phase before."""
        before, ends = self.before(phase), (projection.sender, projection.receiver)
        if not before or phase.start != before.index or self.lanes > 1 or before.exact:
            return False
        if self.plan.keeps_time or self.plan.openness or self.storage[projection].lists:
            return False
        orders = [[x for x in each.free if x in ends] for each in (before, phase)]
        is_swept = before.order == phase.order == "layered" and projection in before.live
        is_held = any(layer.unit.holds for layer in ends)
        turns_round = ends[0] is not ends[1] and orders == [[*ends], [*ends[::-1]]]
        return is_swept and turns_round and not is_held

    def sent_once(self, phase: Phase) -> list[Projection]:
        return [
            p
            for p in phase.live
            if p.sender in phase.clamped and not p.delay
            if not (self.is_still_heard(p, phase) or self.is_summed_in_place(p, phase))
        ]

    def sent_each_step(self, phase: Phase, receivers: Collection[Layer]) -> list[Projection]:
        return [
            p
            for p in phase.live
            if p.receiver in receivers and (p.delay or p.sender not in phase.clamped)
            if not (self.is_exchanged(p, phase) or self.is_summed_in_place(p, phase))
        ]

    def is_saved(self, phase: Phase) -> bool:
        """Some phase starts from it, and would not find its state where it was left."""
        first = phase.index + (1 if self.in_place else 2)
        return any(later.start == phase.index for later in self.plan.phases[first:])
