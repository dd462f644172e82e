"""Accuracy falls as more of V4 is removed, and recovers with retraining."""

from pathlib import Path

import numpy as np
import pandas as pd
from letters import trained

import bionet


def main(folder=Path("recordings")):
    recording, random = trained(folder), np.random.default_rng(1)
    splits = bionet.Simulation.from_recording(recording).load_data().splits

    def some(split, count):
        chosen = random.choice(len(splits[split]), count, replace=False)
        return {layer: values[chosen] for layer, values in splits[split].arrays.items()}

    train, test, rows = some("train", 400), some("test", 160), []
    # Which units go matters much, so each size of lesion is drawn several times.
    for seed in range(4):
        for fraction in (0, 0.5, 0.75, 0.9):
            sim = bionet.Simulation.from_recording(recording)
            sim.do(lesion={"layer": "v4", "fraction": fraction, "seed": seed})
            lesioned = sim.test(test)["test"]["accuracy"]
            retrained = sim.train(train, test_data=test, epochs=1)["test"]["accuracy"]
            rows.append((fraction, lesioned, retrained))
    columns = ["Share of V4 removed", "after the lesion", "after 400 more trials"]
    table = pd.DataFrame(rows, columns=columns).groupby(columns[0]).mean()
    axes = table.plot(marker="o", ylim=(0, 1.03), title="Lesions of V4 (means of four)")
    axes.set(ylabel="Accuracy on shifted copies of the training images")
    axes.figure.savefig(folder / "lesion.png")
    return table


if __name__ == "__main__":
    print(main())
