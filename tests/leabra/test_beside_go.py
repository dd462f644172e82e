"""Random networks beside emergent's own Leabra, in every cycle of 20 training trials.

Go works in float32, and these networks can magnify its rounding: a unit sends, or does not, by a
threshold, and some layers oscillate. So each network is run twice. Left free, the two must agree
until rounding parts them. Put back on Go's state after each cycle, they must agree throughout,
which shows that nothing but rounding can.

BIONET_TEST_SEEDS=100:400 tries those seeds in place of the first few.
"""

import os

import numpy as np
import pytest
from leabra.random_leabra import random_leabra

from bionet import Simulation
from bionet.topology import with_settings

TOLERANCE = 1e-4
STATE = {
    "act": "Act", "act_unadapted": "ActLrn", "g_e": "Ge", "g_synaptic": "GiSyn", "g_k": "Gk",
    "V": "Vm", "avg_instant": "AvgSS", "avg_short": "AvgS", "avg_medium": "AvgM",
    "avg_long": "AvgL", "g_i": "Gi", "current": "Inet", "hebbian_rate": "AvgLLrn",
}  # fmt: skip
SEEDS = range(*map(int, os.environ.get("BIONET_TEST_SEEDS", "0:6").split(":")))


class SideBySide:
    """Runs one case in both, and notes each cycle's largest difference and tipped thresholds."""

    def __init__(self, seed, engine, go, puts_back, fault=None):
        case, self.puts_back = random_leabra(seed), puts_back
        self.sim = sim = Simulation(with_settings(case.graph, fault or {}), seed, engine)
        self.differences, self.tips, self.alive = [], [], {}
        with go(Simulation(case.graph, seed, "compiled").plan, sim.engine.weights()) as theirs:
            for layer in sim.plan.layers:
                units = case.lesions.get(layer.name, [])
                self.alive[layer.name] = ~np.isin(np.arange(layer.size), units)
            for name, units in case.lesions.items():
                sim.do(lesion={"layer": name, "units": units})
                theirs.lesion(name, units)
            sim.on("step_ended", self.compare)
            for pattern in case.patterns:
                self.theirs, self.cycle = theirs.trial(pattern, [*STATE.values(), "ActSent"]), 0
                sim.learn(pattern)
            weights = theirs.weights()
        ours = {p: p.wiring.to_matrix(sim.engine.weights()[p.key]) for p in sim.plan.projections}
        self.of_weights = max(np.abs(x - weights[p.key]).max() for p, x in ours.items())

    def compare(self, event):
        largest = 0
        for layer in self.sim.engine.plan.layers:
            ours = {name: event.variable(layer.name, name).ravel() for name in (*STATE, "sent")}
            theirs = {name: self.theirs[layer.name, x][self.cycle] for name, x in STATE.items()}
            # Go sends at the start of the next cycle.
            sent = self.theirs[layer.name, "ActSent"]
            theirs["sent"] = sent[self.cycle + 1] if self.cycle < 99 else ours["sent"]
            counts = self.alive[layer.name] & ~self.is_tipped(layer, ours, theirs, sent[self.cycle])
            compared = ours if self.puts_back else ["act"]
            largest = max(
                largest, *(np.abs(ours[x] - theirs[x])[counts].max(initial=0) for x in compared)
            )
            for name in ours if self.puts_back else ():
                values = np.where(self.alive[layer.name], theirs[name], ours[name])
                if name not in ("g_i", "current"):
                    self.sim.engine.memory.write(self.sim.engine.program.names[layer][name], values)
        self.differences.append(largest)
        self.cycle += 1

    def is_tipped(self, layer, ours, theirs, last_sent):
        """The units for which two nearly equal values lie on either side of a threshold."""
        thresholds = [
            ("V", lambda v: v, layer.parameters["theta"]),
            ("act", lambda act: act, layer.parameters["send_above"]),
            ("act", lambda act: np.abs(act - last_sent), layer.parameters["send_change"]),
        ]
        tipped = np.zeros(layer.size, bool)
        for name, measure, threshold in thresholds:
            here, there = (measure(each[name]) - threshold for each in (ours, theirs))
            tipped |= (here * there < 1e-13) & (np.abs(here - there) < TOLERANCE)
        tipped &= (
            np.abs(ours["sent"] - theirs["sent"]) + np.abs(ours["act"] - theirs["act"]) > TOLERANCE
        )
        # This one decides how the unit works out its next activity.
        here, there = (each["act"] - layer.parameters["onset"] for each in (ours, theirs))
        tipped |= (here * there < 0) & (np.abs(here - there) < TOLERANCE)
        if (tipped & self.alive[layer.name]).any():
            self.tips.append(len(self.differences))
        return tipped


@pytest.mark.parametrize("seed", SEEDS)
def test_from_the_same_state_every_cycle_and_the_weights_agree(seed, engine, go):
    run = SideBySide(seed, engine, go, puts_back=True)
    assert len(run.differences) == 2000
    assert max(run.differences) < TOLERANCE
    assert run.of_weights < TOLERANCE
    assert len(run.tips) <= 10


def test_left_free_they_agree_unless_rounding_parts_them(go):
    whole = 0
    for seed in SEEDS:
        run = SideBySide(seed, "compiled", go, puts_back=False)
        if max(run.differences) < TOLERANCE:
            assert run.of_weights < TOLERANCE
            whole += 1
        else:
            # Without a tipped threshold, the difference has grown from rounding, and not jumped.
            parted = np.argmax(np.array(run.differences) >= TOLERANCE)
            assert (
                min(run.tips, default=np.inf) <= parted or run.differences[parted] < 10 * TOLERANCE
            )
    assert whole >= len(SEEDS) / 4


@pytest.mark.parametrize(
    "fault",
    [
        {"nodes.Out.params.gbar_i": 1},
        {"nodes.Out.params.send_change": 0.0035},
        {"edges.Hid0.Out.rate": 0.1},
    ],
)
def test_the_comparison_notices_a_wrong_parameter(fault, go):
    run = SideBySide(1, "compiled", go, puts_back=True, fault=fault)
    assert max(*run.differences, run.of_weights) > TOLERANCE
