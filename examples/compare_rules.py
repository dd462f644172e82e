"""Every supervised rule on the same four tasks, as the Markdown table of docs/best-results.md.

    python examples/compare_rules.py --mnist FOLDER --letters FOLDER

Each rule's rate is chosen from one grid, on other seeds, digits or letters than those scored.
"""

import argparse
import time
from dataclasses import replace

import bionet
from bionet import intervals
from bionet.data import Patterns, load_data
from bionet.data.loading import list_writers
from bionet.plan import build_plan

FULL = {"edges.hidden.output.feedback_gain": 1, "settling.tolerance": 0.001}
TWO_WAY = FULL | {"edges.input.hidden.feedback": "free", "edges.hidden.output.feedback": "free"}
RULES = {
    "GeneRec": {},
    "GeneRec, feedback gain 1": FULL,
    "Midpoint": {"learning.rule": "midpoint"},
    "Symmetric": {"learning.rule": "symmetric"},
    "CHL": {"learning.rule": "chl"},
    "CHL, fixed random feedback": {"learning.rule": "chl", "edges.hidden.output.feedback": "fixed"},
    "Nudged": {"learning.protocol": "nudged"},
    "Centred": {"learning.protocol": "centred"},
    "BAL": TWO_WAY | {"learning.protocol": "bal"},
    "BAL, λh = 0.0002": TWO_WAY | {"learning.protocol": "bal", "nodes.hidden.rate": 0.0002},
    "BiGeneRec": TWO_WAY | {"learning.protocol": "bigenerec"},
    "UBAL": TWO_WAY | {"learning.protocol": "ubal"},
    "Backpropagation": FULL | {"learning.protocol": "backprop"},
}
SMALL_RATES, IMAGE_RATES = [0.1, 0.3, 1, 3, 10, 30, 100], [0.003, 0.01, 0.03, 0.1, 0.3, 1]


def network(sizes, sigma, settings):
    shapes = zip(("input", "hidden", "output"), sizes, strict=True)
    common = {
        **{f"nodes.{name}.shape": shape for name, shape in shapes},
        "precision": "float32",
        "edge_defaults.init.sigma": sigma,
        "edges.hidden.output.feedback_gain": 0.1,
        "settling.method": "iterate",
        "settling.max_steps": 20,
        "learning.rule": None,
    }
    return bionet.with_settings(bionet.read_topology("encoder"), common | settings)


def small_task(source, sizes, settings):
    graph = network(sizes, 0.5, settings | {"data.source": source, "training.epochs": 1000})
    tried = bionet.sweep(graph, 16, {"learning.rate": SMALL_RATES}, seed=100, cores=1).cells
    best = tried.sort_values(["failures", "capped_mean_epochs"]).iloc[0]["learning.rate"]
    start = time.process_time()
    cell = bionet.sweep(graph, 200, {"learning.rate": [best]}, seed=1, cores=1).cells.iloc[0]
    success = f"{100 * cell.success_rate:.1f} ({100 * cell.low:.1f}–{100 * cell.high:.1f})"
    median = f"{cell.median_epochs:g}" if cell.successes else "-"
    return [f"{best:g}", success, median, f"{time.process_time() - start:.1f}"]


def image_network(settings):
    one_pass = {"training": {"epochs": 1, "stop": "never"}, "data": None}
    one_pass["learning.schedule"] = {"epochs": [0, 1], "factors": [1, 0], "shape": "linear"}
    return network(([28, 28], 100, 10), 0.1, one_pass | settings)


def image_task(choosing, scored, settings):
    """Each of `choosing` and `scored` is a list of data sets whose `test` split is measured."""

    def accuracy(rate, data, seed):
        graph = image_network(settings | {"learning.rate": rate})
        result = bionet.Simulation(graph, seed, "compiled").train(data)
        return 100 * result.splits["test"]["accuracy"]

    best = max(IMAGE_RATES, key=lambda rate: sum(accuracy(rate, x, 100) for x in choosing))
    start = time.process_time()
    found = intervals.mean([accuracy(best, data, seed) for seed, data in enumerate(scored, 1)])
    seconds = (time.process_time() - start) / len(scored)
    interval = f"{max(found.low, 0):.1f}–{min(found.high, 100):.1f}"
    return [f"{best:g}", f"{found.value:.1f} ({interval})", f"{seconds:.1f}"]


def load(source, settings):
    plan = build_plan(image_network({"data": settings}))
    return load_data(source, plan.settings.data, plan.visible, 1)


def digits(source):
    """One pass over 10,000 digits. Another 3,000 training digits choose the rate."""
    data = load(source, {})

    def part(start, stop):
        return Patterns({k: v[start:stop] for k, v in data.splits["train"].arrays.items()}, source)

    tests = part(10_000, 13_000), data.splits["test"]
    choosing, scored = (replace(data, splits={"train": part(0, 10_000), "test": x}) for x in tests)
    return [choosing], [scored] * 3


def letters(source):
    """One pass over 30 distorted copies of the other writers' A to J. K to T choose the rate."""

    def fold(classes, novel):
        transforms = {"shift": 1, "rotation": 0.2, "scale": 0.1, "elastic": 1, "copies": 30}
        settings = {"classes": list(classes), "normalise": True, "transforms": transforms}
        data = load(source, settings | {"split": {"by": "writer", "test": novel}})
        return replace(data, splits={**data.splits, "train": data.fresh(0)}, fresh=None)

    writers = list_writers(source)
    return [fold("KLMNOPQRST", writers[:4])], [fold("ABCDEFGHIJ", [x]) for x in writers[:11]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mnist", required=True, help="an IDX folder, or mnist to download it")
    parser.add_argument("--letters", required=True, help="<class>/<writer>_<n>.png, or uji")
    parser.add_argument("--rule", action="append", choices=RULES, help="by default, all")
    given = parser.parse_args()
    images = digits(given.mnist), letters(given.letters)
    header = ["Rule"]
    for task in ("Encoder", "CBVA"):
        header += ["λ", f"{task} solved, %", "Epochs", "s"]
    header += ["λ", "MNIST, %", "s", "λ", "Letters, %", "s"]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for name in given.rule or RULES:
        row = [name, *small_task("encoder", (4, 2, 4), RULES[name])]
        row += small_task("cbva", (16, 3, 16), RULES[name])
        for choosing, scored in images:
            row += image_task(choosing, scored, RULES[name])
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
