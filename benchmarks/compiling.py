"""How long people wait for the compiler. Each figure is from a new process, with a new cache."""

import os
import subprocess
import sys
import tempfile

PROLOGUE = """
import time
started = time.perf_counter()
import bionet

def timed(label, work, start=None):
    start = start or time.perf_counter()
    work()
    print(f"{label}: {time.perf_counter() - start:.2f} s", flush=True)

def first_trial(name, settings={}):
    sim = bionet.Simulation(bionet.with_settings(bionet.read_topology(name), settings), 1)
    sim.learn({layer.name: [0.5] * layer.size for layer in sim.plan.visible})

def sweep(name, sizes, replicates):
    graph = bionet.with_settings(bionet.read_topology(name), {"training.epochs": 50})
    bionet.sweep(graph, replicates, vary={"nodes.hidden.shape": sizes}, seed=1).close()
"""

SCRIPTS = (
    """
timed("The first trial of letters on a machine", lambda: first_trial("letters"), started)
timed("The same with other sizes", lambda: first_trial("letters", {"nodes.v4.shape": [9, 11]}))
rule = {"change": "pre_plus * post_plus**2 - pre_minus * post_minus**2"}
timed("The same with a new rule", lambda: first_trial("letters", {"learning.rule": rule}))
""",
    """
timed("The first trial of encoder on a machine", lambda: first_trial("encoder"), started)
unit = {"equations": "dact/dt = (net / (1 + abs(net)) - act) / tau"}
settings = {"nodes.hidden.unit": unit, "nodes.hidden.params": {"tau": 5}}
timed("The same with a new unit", lambda: first_trial("encoder", settings))
for kind, sizes, replicates in (("in lanes", range(3, 12), 100), ("alone", range(200, 290, 10), 2)):
    first, *others = sizes
    timed(f"The first sweep {kind}", lambda: sweep("encoder", [first], replicates))
    for which in ("new", "repeated"):
        timed(f"Eight {which} hidden sizes {kind}", lambda: sweep("encoder", others, replicates))
""",
)


def main() -> None:
    for script in SCRIPTS:
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "BIONET_CACHE": cache}
            subprocess.run([sys.executable, "-c", PROLOGUE + script], env=environment, check=True)


if __name__ == "__main__":
    main()
