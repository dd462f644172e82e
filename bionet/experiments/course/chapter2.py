"""Chapter 2: the neuron."""

from collections.abc import Iterator

import numpy as np

from bionet.experiments.course.findings import Course, Finding


def detector(course: Course) -> Iterator[Finding]:
    sim = course.simulation("detector")
    zero = sim.load_data().splits["train"].arrays["Input"][0]
    excitation = sim.settle({"Input": zero}).variable("RecvNeuron", "g_e")
    yield Finding.near("excitation by the 0", 0.3353, excitation, 0.0001, 4)
    for leak, go in {2: [0, 0.01, 0.94, 0], 1.8: [0.34, 0.86, 0.96, 0]}.items():
        sim.do(set={"nodes.RecvNeuron.params.g_l": leak})
        act = sim.predict()["RecvNeuron"].ravel()
        ours = [*act[[3, 5, 8]], np.delete(act, [3, 5, 8]).max()]
        yield Finding.near(f"activity for 3, 5, 8 and the rest, at leak {leak}", go, ours, 0.005, 2)
