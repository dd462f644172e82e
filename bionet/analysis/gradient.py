"""How near a local rule comes to the gradient of the settled network's error.

At the fixed point a = f(η), the error's derivative δ by each net input solves the linear system
δ = f′(η) (∂E/∂a + Σ gain · W δ), and ∂E/∂w = gain · a_sender · δ_receiver (Almeida 1987, Pineda
1987). This is exact, whatever the feedback.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bionet.analysis.canvas import GREY, axes, curves, finish
from bionet.analysis.samples import Sample, take
from bionet.analysis.sources import (
    Array,
    Data,
    Network,
    network_of,
    opened,
    some_patterns,
    through_training,
)
from bionet.data import Patterns
from bionet.errors import BionetError
from bionet.measures.trials import Trials
from bionet.model import formula
from bionet.model.units import UNITS
from bionet.plan import Layer, Phase, Plan, Projection, Readout, Weights
from bionet.recording.reader import Epoch
from bionet.simulation import Simulation

TOLERANCE, MOST_STEPS = 1e-8, 2000


class NoGradientError(BionetError):
    """The network does not reach a fixed point, or interventions move it from its own."""


def check_differentiable(plan: Plan) -> None:
    """Refuse a network whose settled error has no gradient that can be worked out."""
    reasons = ["it has no outputs to be wrong"] * (not plan.readouts)
    for readout in plan.readouts:
        if readout.phase.formulas:
            reasons.append(f"it answers in the {readout.phase.name} phase, which does not settle")
        for p in (p for p in readout.phase.live if not p.is_plain):
            reasons.append(f"{p.title} does not carry activity into the net input")
        for layer in _settling(readout.phase):
            if layer.unit.transfer is None or layer.unit.slope is None:
                reasons.append(
                    f"the units of {layer.name} have no differentiable transfer function"
                )
            if layer.inhibition or layer.dropout:
                reasons.append(f"{layer.name} has {'dropout' if layer.dropout else 'inhibition'}")
    reasons += [f"{x.name} changes its role by trial" for x in plan.layers if x.changes_role]
    for p in plan.projections:
        if any(each.in_tests != each.gain for each in p.phase_gains.values()):
            reasons.append(f"{p.title} has another gain in tests than in training")
    if reasons:
        raise BionetError(f"the true gradient does not apply to this network: {reasons[0]}")


def _settling(phase: Phase) -> list[Layer]:
    return [layer for layer in phase.free if layer not in phase.held]


def _matrix(projection: Projection, gain: float, blocks: Array) -> Any:
    from scipy.sparse import coo_array

    wiring = projection.wiring
    if blocks.size > 0.05 * np.prod(wiring.matrix_shape):
        return gain * wiring.to_matrix(blocks.astype(float))
    ends = np.broadcast_arrays(wiring.senders[:, :, None], wiring.receivers[:, None, :])
    entries = gain * blocks.astype(float).ravel(), (ends[0].ravel(), ends[1].ravel())
    return coo_array(entries, wiring.matrix_shape).tocsr()


def _transfer(layer: Layer, net: Array) -> Array:
    return np.asarray(formula.evaluate(str(layer.unit.transfer), {**layer.parameters, "net": net}))


def _gradients(
    readout: Readout, weights: Weights, trials: Trials, patterns: Patterns
) -> dict[Projection, Array]:
    """The gradient of one readout's error by each live projection, summed over the patterns."""
    from scipy.sparse.linalg import LinearOperator, gmres

    phase, count = readout.phase, len(patterns)
    free = _settling(phase)
    act = {
        x: trials.activity[phase.name][x.name].reshape(count, -1).astype(float)
        for x in (*phase.given, *free)
    }
    gains = {p: phase.gain_of(p) for p in phase.live if p.receiver in free}
    matrices = {p: _matrix(p, gain, weights[p.key]) for p, gain in gains.items()}
    loops = {p: matrix for p, matrix in matrices.items() if p.sender in free}
    fixed = {x: np.zeros_like(act[x]) for x in free}
    for bias in (b for b in phase.biases if b.layer in fixed):
        fixed[bias.layer] += weights[bias.key]
    for p in (p for p in matrices if p not in loops):
        fixed[p.receiver] += act[p.sender] @ matrices[p]

    # Training stops near the fixed point. The derivative needs the point itself.
    net = {}
    for _ in range(MOST_STEPS):
        residual = 0.0
        for x in free:
            net[x] = fixed[x] + sum(act[p.sender] @ m for p, m in loops.items() if p.receiver is x)
            gap = _transfer(x, net[x]) - act[x]
            act[x], residual = act[x] + 0.7 * gap, np.maximum(residual, np.abs(gap).max())
        if residual < TOLERANCE:
            break
    else:
        raise NoGradientError(f"the {phase.name} phase does not settle, so it has no gradient")

    slope = {x: (_transfer(x, n + 1e-5) - _transfer(x, n - 1e-5)) / 2e-5 for x, n in net.items()}
    direct = {x: np.zeros_like(act[x]) for x in free}
    for x in readout.layers:
        error = act[x] - formula.evaluate(x.unit.clamp, {"pattern": patterns.arrays[x.name]})
        # The logistic's slope cancels against the cross-entropy's derivative.
        direct[x] = error if x.unit.transfer == UNITS["logistic"].transfer else slope[x] * error
    starts = np.cumsum([x.size for x in free])[:-1]

    def by_layer(vector: Array) -> dict[Layer, Array]:
        return dict(zip(free, np.split(vector.reshape(count, -1), starts, 1), strict=True))

    def system(vector: Array) -> Array:
        delta, result = by_layer(vector), vector.astype(float)
        rows = by_layer(result)
        for p, matrix in loops.items():
            rows[p.sender] -= slope[p.sender] * (delta[p.receiver] @ matrix.T)
        return result

    given = np.hstack([direct[x] for x in free]).ravel()
    operator = LinearOperator((given.size, given.size), system, dtype=float)
    solution, failed = gmres(operator, given, rtol=1e-9, restart=40, maxiter=25)
    if failed:
        raise NoGradientError(f"the {phase.name} phase is too near instability for a gradient")
    delta, found = by_layer(solution), {}
    for p in matrices:
        pre, post = act[p.sender][:, p.wiring.senders], delta[p.receiver][:, p.wiring.receivers]
        found[p] = gains[p] * pre.transpose(1, 2, 0) @ post.transpose(1, 0, 2)
    return found


def _update(plan: Plan, projection: Projection, weights: Weights, trials: Trials) -> Array:
    """A projection's weight change under its rule, summed over the trials, at a rate of 1.

    It is NaN if the rule reads variables, since those depend on what came before these trials.
    """
    learning, wiring = projection.learning, projection.wiring
    assert learning is not None
    change = projection.synapse.change(learning.rule, mixed=learning.hebb > 0)
    phases = {str(phase.index): phase.name for phase in plan.phases}
    phases |= {"minus": plan.phases[learning.minus].name, "plus": plan.phases[learning.plus].name}
    values: dict[str, Any] = {**learning.parameters, "hebb": learning.hebb}
    values["w"] = weights[projection.key]
    activities = (f"{side}_{name}" for side in ("pre", "post") for name in phases)
    if not {*formula.names(change)} <= {*values, *activities}:
        return np.full(wiring.shape, np.nan)
    total = np.zeros(wiring.shape)
    for trial in range(len(trials)):
        for name, phase in phases.items():
            pre, post = (
                trials.activity[phase][x.name][trial].ravel().astype(float)
                for x in (projection.sender, projection.receiver)
            )
            values[f"pre_{name}"] = pre[wiring.senders][:, :, None]
            values[f"post_{name}"] = post[wiring.receivers][:, None, :]
        total += formula.evaluate(change, values)
    return total


def _by_matrix(plan: Plan, parts: Iterable[tuple[Projection, Array]]) -> dict[Projection, Array]:
    """Sum the values of the projections that share a matrix. A tied pair goes under its first."""
    totals: dict[Projection, Array] = {}
    for projection, blocks in parts:
        if projection.tied and projection.mirrors and projection.partner is not None:
            projection, blocks = plan.projections[projection.partner], blocks.swapaxes(1, 2)
        totals[projection] = totals.get(projection, 0) + blocks
        totals[projection][projection.wiring.holes] = 0
    return totals


def _true_gradient(
    network: Simulation, weights: Weights, trials: Trials, patterns: Patterns
) -> dict[Projection, Array]:
    engine, event_manager = network.engine, network.event_manager
    if not engine.interventions.is_untouched or event_manager.queue.within_phases(network.epoch):
        raise NoGradientError(
            "the true gradient does not allow for lesions, clamps, added input or events in a phase"
        )
    plan = network.plan
    parts = (_gradients(readout, weights, trials, patterns) for readout in plan.readouts)
    return _by_matrix(plan, (pair for part in parts for pair in part.items()))


def _scored_patterns(
    source: Any, data: Data, split: str | None, most: int, epoch: Epoch = None
) -> Sample:
    check_differentiable(source.plan)
    patterns = some_patterns(source, data, split, most, epoch)
    if missing := [x.name for x in source.plan.visible if x.name not in patterns.arrays]:
        raise BionetError(f"{patterns.source}: a gradient needs values for {missing[0]}")
    return take(patterns, np.unique(patterns.rows, return_index=True)[1])  # as they are run


def true_gradient(
    source: Network,
    data: Data = None,
    split: str | None = "train",
    *,
    epoch: Epoch = None,
    most: int = 32,
) -> dict[tuple[str, ...], Array]:
    """The derivative of the settled network's error by each matrix, as senders × receivers.

    The error is the cross-entropy for logistic outputs and half the squared error for others,
    summed over `most` patterns, and over both directions under a two-way protocol.

    Parameters
    ----------
    source
        A recording, its path, or a simulation.
    data, split
        As in `responses`.
    epoch
        Whose weights, as in `responses`.

    Examples
    --------
    >>> analysis.true_gradient("run.h5")
    """
    source = opened(source)
    network = network_of(source, epoch)
    patterns = _scored_patterns(source, data, split, most, epoch)
    trials = network.engine.probe(patterns.whole, patterns.rows)
    found = _true_gradient(network, network.engine.weights(), trials, patterns)
    return {p.place: p.wiring.to_matrix(v) for p, v in found.items()}


def gradient_angles(
    source: Network,
    data: Data = None,
    split: str | None = "train",
    *,
    most: int = 32,
    most_epochs: int | None = None,
) -> pd.DataFrame:
    """Degrees between each projection's update and steepest descent, by sampled epoch.

    Both are summed over the same `most` patterns. Below 90° a small update lowers the error. It
    is NaN where either is zero, the network is lesioned or does not settle, or the rule reads
    variables. The update is the rule's, before any momentum or Adam. See `true_gradient`.

    Parameters
    ----------
    source
        A recording, its path, or a simulation.
    data, split
        As in `responses`.
    most_epochs
        Use no more than this many of the sampled epochs.

    Examples
    --------
    >>> analysis.gradient_angles("run.h5")
    """
    source = opened(source)
    patterns, rows = _scored_patterns(source, data, split, most), {}
    networks = (
        [network_of(source)]
        if isinstance(source, Simulation)
        else through_training(source, most_epochs)
    )
    for network in networks:
        plan, weights = network.plan, network.engine.weights()
        trials = network.engine.probe(patterns.whole, patterns.rows)
        # Only the rates of a tied pair's two directions bear on the angle.
        parts = [
            (p, (p.learning.rate or not p.tied) * _update(plan, p, weights, trials))
            for p in plan.projections
            if p.learning
        ]
        try:
            gradients = _true_gradient(network, weights, trials, patterns)
        except NoGradientError:
            gradients = {}
        rows[network.epoch] = {
            p.title: _angle(update, -gradients.get(p, np.zeros_like(update)))
            for p, update in _by_matrix(plan, parts).items()
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis(index="epoch", columns="projection")


def _angle(one: Array, other: Array) -> float:
    if not (lengths := np.linalg.norm(one) * np.linalg.norm(other)) > 0:
        return np.nan
    return float(np.degrees(np.arccos(np.clip(np.vdot(one, other) / lengths, -1, 1))))


def plot_gradient_angles(
    source: Network, *args: Any, ax: Axes | None = None, **options: Any
) -> Figure:
    """The `gradient_angles`, whose arguments it takes, through training."""
    table, ax = gradient_angles(source, *args, **options), axes(ax)
    curves(ax, table, ("no progress", ax.axhline(90, color=GREY, linestyle=":", linewidth=1.2)))
    ax.set_ylim(-3, np.nanmax([90, *table.max()]) + 8)
    ax.yaxis.set_major_formatter("{x:.0f}°")
    return finish(ax, "", "epoch", "angle from steepest descent")
