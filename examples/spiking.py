"""A trained network, exported to Brian2, reaches its fixed point and drives spiking neurons."""

from pathlib import Path

import brian2 as b2
import matplotlib.pyplot as plt

import bionet

PATTERN = [0, 0, 1, 0]


def main(folder=Path("recordings")):
    sim = bionet.Simulation(bionet.read_topology("encoder"), seed=1, engine="compiled")
    sim.train()
    expected = sim.settle({"input": PATTERN})["output"]

    network = sim.to_brian2()
    network["input"].act = PATTERN
    numpy = {"codeobj_class": b2.NumpyCodeObject}  # so that no compiler is needed
    model = "dv/dt = (drive - v) / (10 * ms) : 1\ndrive : 1"
    cells = b2.NeuronGroup(4, model, "euler", threshold="v > 1", reset="v = 0", **numpy)
    link = b2.Synapses(network["output"], cells, "drive_post = 2 * act_pre : 1 (summed)", **numpy)
    link.connect(i=range(4), j=range(4))
    rates = b2.StateMonitor(network["output"], "act", record=True, **numpy)
    spikes = b2.SpikeMonitor(cells, **numpy)
    network.add(cells, link, rates, spikes)
    network.run(200 * b2.ms, namespace={})

    figure, (top, bottom) = plt.subplots(2, sharex=True, layout="constrained")
    top.plot(rates.t / b2.ms, rates.act.T)
    top.plot([200] * 4, expected, "k<", label="sim.settle")
    top.set(ylabel="Output activity", title="The exported network and its spiking readers")
    top.legend()
    bottom.plot(spikes.t / b2.ms, spikes.i[:], "k|")
    bottom.set(xlabel="Time (ms)", ylabel="Spiking neuron", yticks=range(4), ylim=(-0.5, 3.5))
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "spiking.png")
    return expected, network["output"].act[:], spikes.count[:]


if __name__ == "__main__":
    print("settled {}, in Brian2 {}, spikes {}".format(*main()))
