"""A plain NumPy interpreter of a Program that no pass has changed, with no code of the engines.

Each variable is an array: units row by row, and synapses in the shape of their wiring's blocks.
"""

import ast
import math
from functools import cache, reduce

import numpy as np

from bionet import streams
from bionet.model.formula import FUNCTIONS
from bionet.plan.kinds import matched_kinds
from bionet.plan.variables import learned_variables
from bionet.program import lower
from bionet.scheduler.interventions import Interventions


class _ForArrays(ast.NodeTransformer):
    """`x[i]` becomes the name `x__i`, and `and`, `or` and `not` become NumPy's functions."""

    def visit_Subscript(self, node):
        return ast.Name(f"{node.value.id}__{node.slice.id}")

    def visit_BoolOp(self, node):
        both = ast.Name("logical_and" if isinstance(node.op, ast.And) else "logical_or")
        return reduce(lambda *pair: ast.Call(both, list(pair), []), map(self.visit, node.values))

    def visit_UnaryOp(self, node):
        if isinstance(node.op, ast.Not):
            return ast.Call(ast.Name("logical_not"), [self.visit(node.operand)], [])
        return self.generic_visit(node)


@cache
def compiled(formula):
    return compile(ast.unparse(_ForArrays().visit(ast.parse(formula))), formula, "eval")


grid = cache(np.linspace)


def interpolate(table, low, high, x):
    return np.interp(x, grid(low, high, len(table)), table)


BUILT_IN = {
    **FUNCTIONS,
    **{name: getattr(np, name) for name in ("logical_and", "logical_or", "logical_not")},
    "interpolate": interpolate,
    "ms": 0.001,
}
REDUCTIONS = {
    "sum": np.sum,
    "mean": lambda x: x.mean() if x.size else 0,
    "max": lambda x: x.max(initial=-np.inf),
    "max_abs": lambda x: np.abs(x).max(initial=0),
    "count": np.count_nonzero,
}


@cache
def pool_of(layer):
    """Each unit's pool."""
    return np.argsort(layer.pool_units.ravel()) // layer.pool_size


def drawn(key, *path):
    """Draw on a key by each number in turn. They are arrays, whose overflow is silent."""
    return reduce(streams.draw, map(np.atleast_1d, path), key)


def normal(key, numbers):
    """Box and Muller's transform of two draws."""
    first, second = (streams.unit_interval(streams.draw(key, 2 * numbers + n)) for n in (0, 1))
    return np.sqrt(-2 * np.log(first)) * np.cos(2 * np.pi * second)


def shuffled(key, count):
    """Fisher and Yates's shuffle from the inside out. A draw serves up to 20 bits of choices."""
    order, fraction, spent = [0], streams.unit_interval(key).item(), 1
    for i in range(1, count):
        if spent * (i + 1) > 2**20:
            fraction, spent = streams.unit_interval(drawn(key, i)).item(), 1
        spent *= i + 1
        chosen = min(int(fraction * (i + 1)), i)
        fraction = fraction * (i + 1) - chosen
        order.append(i)
        order[i], order[chosen] = order[chosen], i
    return order


class Interpreter:
    """Runs operations. `keys` has the present trial's, epoch's and update's random streams."""

    def __init__(self, program):
        self.program, self.variables, self.keys = program, program.variables, {}
        self.values = {key: np.full(x.shape, x.value, float) for key, x in self.variables.items()}

    def run(self, operations):
        for operation in operations:
            getattr(self, type(operation).__name__.lower())(operation)

    def number(self, key):
        return self.values[key].item()

    def evaluate(self, formula, target):
        """The formula, for each value of the target."""
        code, wanted, names = compiled(formula), self.variables[target], {}
        for name in set(code.co_names) - BUILT_IN.keys():
            key, _, side = name.partition("__")
            variable, value = self.variables[key], self.values[key]
            if variable.scope == "pool" and wanted.scope != "pool":
                value = value[pool_of(variable.of)]
            if side == "i":
                value = value[wanted.of.wiring.senders][:, :, None]
            elif side == "j":
                value = value[wanted.of.wiring.receivers][:, None, :]
            names[name] = value
        with np.errstate(all="ignore"):  # `where` works out both of its choices
            return eval(code, BUILT_IN, names)

    def update(self, update):
        for key, formula in update.statements:
            self.values[key][...] = self.evaluate(formula, key)

    def learn(self, learn):
        for key, formula in learn.statements:
            self.values[key][...] = self.evaluate(formula, key)
            self.values[key][learn.projection.wiring.holes] = 0

    def integrate(self, step):
        dt, moved = self.number(step.dt), {}
        for key, derivative in step.derivatives:
            now, slope = self.values[key], self.evaluate(derivative, key) + 0
            span = dt
            if step.method == "exponential_euler":
                # The derivative is linear in its own variable, so two values give its rate.
                self.values[key] = now + 1
                rate = self.evaluate(derivative, key) - slope
                self.values[key], span = now, np.expm1(rate * dt) / rate
            moved[key] = now + span * slope
        self.values |= moved

    def send(self, send):
        wiring, total = send.projection.wiring, self.values[send.target]
        signals = self.values[send.source][wiring.senders]
        total[:] = 0
        np.add.at(total, wiring.receivers, (signals[..., None] * self.values[send.weights]).sum(1))

    def groups(self, source, target, alive, side=None):
        """The source's values that belong to each value of the target."""
        values, of = self.values[source], self.variables[source].of
        counts = self.values[alive] != 0 if alive else np.ones(values.shape, bool)
        owners = 0
        if self.variables[source].scope == "synapse":
            counts &= of.wiring.connected
            sides = {"i": of.wiring.senders[:, :, None], "j": of.wiring.receivers[:, None, :]}
            owners = sides.get(side, 0)
        elif self.variables[target].scope == "pool":
            owners = pool_of(of)
        return [values[counts & (owners == n)] for n in range(self.values[target].size)]

    def reduce(self, each):
        groups = (self.groups(key, each.target, each.alive, each.side) for key in each.sources)
        for n, parts in enumerate(zip(*groups, strict=True)):
            self.values[each.target][n] = REDUCTIONS[each.kind](np.concatenate(parts))

    def rank(self, rank):
        for n, values in enumerate(self.groups(rank.source, rank.targets[0], rank.alive)):
            parts = np.split(np.sort(values)[::-1], [int(self.values[rank.k][n])])
            top, rest = (part if part.size else np.zeros(1) for part in parts)
            found = top[-1], rest[0], top.mean(), rest.mean()
            for key, value in zip(rank.targets, found, strict=True):
                self.values[key][n] = value

    def draw(self, draw):
        path = (int(self.number(x)) - 1 if isinstance(x, str) else x for x in draw.path)
        key = drawn(self.keys[draw.stream], *path)
        if draw.kind == "order":
            values = np.argsort(shuffled(key, draw.total))[draw.numbers]
        elif draw.kind == "uniform":
            values = streams.unit_interval(streams.draw(key, draw.numbers))
        else:
            values = normal(key, draw.numbers) * (self.values[draw.sigma] if draw.sigma else 1)
        self.values[draw.target][...] = values

    def delay(self, delay):
        line = self.values[delay.line].reshape(delay.steps + 1, -1)
        line[1:] = self.values[delay.source] if delay.fills else line[:-1].copy()
        line[0] = self.values[delay.source]
        self.values[delay.target][:] = line[-1]

    def loop(self, loop):
        for count in range(1, int(self.number(loop.limit)) + 1):
            self.values[loop.count][:] = count
            self.run(loop.body)
            if not self.number(loop.goes_on):
                break

    def when(self, when):
        if self.number(when.value) >= self.number(when.least):
            self.run(when.body)

    def emit(self, emit):
        """Nothing listens."""


class Network(Interpreter):
    """Trials, batches and epochs, with the patterns in their given order.

    `timed` lists what happens within each trial, as (phase, step, change). A change is an event,
    or the plan whose constants then apply.
    """

    def __init__(self, plan, weights, interventions=None, timed=()):
        super().__init__(lower(plan))
        self.plan, self.timed, self.epoch, self.updates = plan, timed, 0, 0
        self.lasting = self.interventions = interventions or Interventions()
        for key, values in weights.items():
            self.values[f"{key}_w"][...] = values
        for p in plan.projections:
            names = {
                "effective": self.values[f"{p.key}_w"] / self.values.get(f"{p.key}_topography", 1)
            }
            self.values[f"{p.key}_w"][...] = eval(p.synapse.inverse, names)
        self.impose()

    def weights(self):
        """The effective weights, lesioned or not, the biases and the learned variables."""
        formulas = {p.key: p.synapse.effective for p in self.plan.projections}
        formulas |= {bias.key: "w" for bias in self.plan.biases}
        return {
            key: eval(text, {"w": self.values[f"{key}_w"]})
            * self.values.get(f"{key}_topography", 1)
            for key, text in formulas.items()
        } | {key: self.number(key) for key in learned_variables(self.plan)}

    def set(self, **values):
        for key, value in values.items():
            self.values[key][...] = value

    def stream(self, name, *path):
        return drawn(streams.keys(self.plan.seed, self.plan.replicate, name), *path)

    def impose(self):
        for layer in self.plan.layers if self.plan.intervention_level else ():
            own = self.interventions.of(layer)
            hold = np.where(own.alive, own.hold, 1)  # a lesioned unit is clamped at zero
            constants = {
                "imposed": ~np.isnan(hold),
                "imposed_hold": np.nan_to_num(hold),
                "imposed_held": own.held * own.alive,
                "alive": own.alive,
                "extra": own.extra,
                "noise": np.where(np.isnan(own.noise), layer.noise, own.noise),
                **({"inhibition_k": layer.winners(own.alive)} if layer.k else {}),
            }
            self.set(**{f"{layer.key}_{name}": value for name, value in constants.items()})
        for p in self.plan.projections:
            if f"{p.key}_alive" in self.values:
                self.values[f"{p.key}_alive"][...] = self.interventions.alive.get(p.key, 1)
        self.run(self.program.refresh)

    def take_constants(self, program):
        self.set(**{key: x.value for key, x in program.variables.items() if x.lasts == "constant"})

    def emit(self, emit):
        changes = [(step, change) for phase, step, change in self.timed if phase == emit.phase]
        if changes and emit.event == "phase_settled":
            self.interventions = self.lasting
            self.take_constants(self.program)
            self.impose()
            return
        now = 0 if emit.event == "phase_started" else self.number(f"phase{emit.phase}_steps")
        for step, change in changes:
            awaited = self.values[f"phase{emit.phase}_awaited"]
            awaited[:] = np.maximum(awaited, step)
            if step == now:
                if isinstance(change, type(self.plan)):
                    self.take_constants(lower(change))
                else:
                    self.interventions = self.interventions.after(self.plan, change)
                self.impose()
                self.run(self.program.phases[emit.phase].intervention)

    def trial(self, patterns, number, learning, phases=None):
        """Returns each phase's `activity` by layer, and its `steps`, `settled` and so on."""
        program, sequence = self.program, patterns.labels.get("sequence", np.zeros(len(patterns)))
        continues = number > 0 and sequence[number] == sequence[number - 1]
        if learning and "sequence" not in patterns.labels and not self.plan.contexts:
            continues |= any(layer.unit.is_continuous for layer in self.plan.layers)
        self.set(learning=learning, training=learning, continues=continues)
        self.keys["trial"] = self.stream("dynamics", self.epoch, 0, 2 * number + (not learning))
        for layer in self.plan.visible:
            self.values[f"{layer.key}_pattern"][:] = patterns.arrays[layer.name][number]
        if self.plan.kinds:
            self.set(trial_matched_kind=matched_kinds(self.plan, patterns)[number])
        self.run(program.trial_start)
        found = {}
        for phase in self.plan.phases[:phases]:
            self.run(program.phases[phase.index].operations)
            figures = ("steps", "unsettled", "residual", "response")
            found[phase.name] = {x: self.number(f"phase{phase.index}_{x}") for x in figures}
            found[phase.name]["activity"] = {
                layer.name: self.values[program.activity(layer, phase.index)].copy()
                for layer in self.plan.layers
            }
        self.run(program.trial_end)
        return found

    def test(self, patterns, phases=None):
        """The trials, and the RMSE of the first readout. Training's memory is left as it was."""
        lasting = (key for key, x in self.variables.items() if x.lasts in ("sequence", "run"))
        kept, trials, errors = {key: self.values[key].copy() for key in lasting}, [], []
        for number in range(len(patterns)):
            trials.append(self.trial(patterns, number, False, phases))
            for readout in self.plan.readouts[:1]:
                answers = trials[-1][readout.phase.name]["activity"]
                errors += [
                    answers[x.name] - self.values[f"{x.key}_pattern"] for x in readout.layers
                ]
        self.values |= kept
        return trials, math.sqrt(np.mean(np.concatenate(errors) ** 2)) if errors else 1

    def train(self, patterns):
        """One epoch, and the test that follows it. Returns the training trials."""
        training, count, trials = self.plan.settings.training, len(patterns), []
        self.keys["epoch"] = self.stream("dropout", self.epoch)
        self.run(self.program.epoch_start)
        size = count if training.batch == "all" else training.batch
        for batch in np.split(np.arange(count), range(size, count, size)):
            self.set(share=1 / len(batch) if training.batch_reduce == "mean" else 1)
            self.find_in_schedule(self.epoch + batch[0] / count)
            self.run(self.program.batch_start)
            for number in batch:
                trials.append(self.trial(patterns, number, True))
                self.run(self.program.learning)
            self.update_weights()
        if self.plan.settings.learning.follow_error:
            self.set(last_error=self.test(patterns, self.plan.scored_phases)[1])
        self.epoch += 1
        return trials

    def find_in_schedule(self, epoch):
        if schedule := self.plan.settings.learning.schedule:
            epochs, factors = schedule.epochs, schedule.factors
            passed = sum(each <= epoch for each in epochs)
            if passed in (0, len(epochs)):
                factor = factors[-1] if passed else 1 if schedule.shape == "steps" else factors[0]
                self.set(before=factor, after=factor, progress=0)
            else:
                progress = (epoch - epochs[passed - 1]) / (epochs[passed] - epochs[passed - 1])
                self.set(before=factors[passed - 1], after=factors[passed], progress=progress)

    def update_weights(self):
        """Windows that share their weights all take the sum of their changes."""
        keys = [f"{p.key}_change" for p in self.plan.projections if p.wiring.shared]
        shared = [self.values[key] for key in keys if key in self.values]
        for change in shared:
            change[:] = change.sum(0)
        self.keys["update"] = self.stream("noise", self.updates)
        self.run(self.program.update)
        self.updates += 1
        for change in shared:
            change[1:] = 0  # so that what momentum leaves is counted once
