"""Watch Leabra networks cycle by cycle."""

from collections import defaultdict

import numpy as np


class Cycles:
    """`learn` runs a trial, and gives each variable as cycles × units, by layer and name."""

    def __init__(self, sim, *variables):
        self.sim, self.rows = sim, defaultdict(list)
        wanted = [(layer.name, name) for layer in sim.plan.layers for name in variables]

        def note(event):
            for key in wanted:
                self.rows[key].append(np.ravel(event.variable(*key)))

        sim.on("step_ended", note)

    def learn(self, pattern, **options):
        self.rows.clear()
        self.sim.learn(pattern, **options)
        return {key: np.array(rows) for key, rows in self.rows.items()}
