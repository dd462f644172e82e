"""Backward masking: noise replaces a letter after a delay, and the outputs race to a threshold."""

from pathlib import Path

import numpy as np
import pandas as pd
from letters import trained

import bionet


def main(folder=Path("recordings")):
    recording, rows = trained(folder), {}
    test = bionet.Simulation.from_recording(recording).load_data().splits["test"].arrays
    random = np.random.default_rng(1)
    chosen = random.choice(len(test["input"]), 48, replace=False)
    mask = 1.0 * (random.random(66 * 66) < test["input"].mean())  # as much ink as a letter
    for delay in (0, 10, 20, 30, 40, 60, 80):
        sim = bionet.Simulation.from_recording(recording)
        sim.schedule(at={"phase": "minus", "time": delay}, clamp={"layer": "input", "value": mask})
        right, times = [], []
        for image, target in zip(test["input"][chosen], test["output"][chosen], strict=True):
            state = sim.settle({"input": image}, trace=True)
            output = state.trace["output"]
            # The answer is the first output to reach the threshold or, failing that, the nearest.
            answer = output[output.max(axis=1).clip(max=0.5).argmax()].argmax()
            right.append(target[answer] == 1)
            times.append(state.response_time)
        rows[delay] = {
            "accuracy": np.mean(right),
            "responses": np.isfinite(times).mean(),
            "response time": pd.Series(times)[right].mean(),
        }
    table = pd.DataFrame(rows).T
    top, bottom = table.plot(
        subplots=[("accuracy", "responses")], marker="o", xlabel="Delay before the mask (ms)"
    )
    top.set(ylabel="Share of trials", ylim=(0, 1.05), title="Backward masking")
    bottom.set(ylabel="Right responses' time (ms)")
    top.figure.savefig(folder / "masking.png")
    return table


if __name__ == "__main__":
    print(main())
