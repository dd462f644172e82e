"""What `run` shows of the tests that a graph schedules, and of its response times."""

from typing import TYPE_CHECKING

from bionet.cli.output import percent, print_table, say

if TYPE_CHECKING:
    from bionet.data import Patterns
    from bionet.recording import Recording
    from bionet.scheduler.events import Event
    from bionet.simulation import Simulation

MOST_ROWS = 25


def print_tests(recorded: "Recording") -> None:
    """The scores of each scheduled test, for epochs spread over the run."""
    log = recorded.events
    if log.empty or (tests := log[log["action"] == "test"].dropna(subset="pattern_success")).empty:
        return
    scores = tests["pattern_success"].map(percent) + tests["rmse"].map(" ({:.3f})".format)
    found = tests.assign(scores=scores).pivot_table("scores", "epoch", "name", "last", sort=False)
    stride = -(-len(found) // MOST_ROWS)
    shown = found.iloc[(len(found) - 1) % stride :: stride]
    say("\nPatterns right, and the rmse, in the scheduled tests:")
    print_table(["epoch", *shown.columns], shown.fillna("-").itertuples(), left=0)


def print_response_times(simulation: "Simulation", train: "Patterns") -> None:
    """If the graph gives a threshold: for the last scheduled test's patterns, or else for these."""
    plan = simulation.plan
    if "response_threshold" not in plan.settings.settling.model_fields_set or not plan.readouts:
        return
    patterns, readout = train, plan.readouts[0]
    layer, threshold = readout.layers[0], plan.settings.settling.response_threshold
    if sources := [x.test.data for x in plan.settings.events if x.test and x.test.data]:
        *_, patterns = simulation.load_data(sources[-1], whole=True).splits.values()
    if len(patterns) > MOST_ROWS or layer.name not in patterns.arrays:
        return
    wanted = patterns.arrays[layer.name].reshape(len(patterns), -1) > layer.unit.midpoint
    times: dict[int | None, str] = {}

    def note(event: "Event") -> None:
        passed = event[layer.name].ravel()[wanted[event.pattern]] >= threshold
        if event.phase == readout.phase.name and passed.size and passed.all():
            times.setdefault(event.pattern, f"{event.time:g}")

    simulation.on("step_ended", note)
    simulation.predict(patterns, layers=[layer.name], as_activity=True)
    labels = {x: patterns.labels[x] for x in ("group", "name") if x in patterns.labels}
    rows = [
        [row, *(each[row] for each in labels.values()), times.get(row, "never")]
        for row in range(len(patterns))
    ]
    say(f"\nWhen the right units of {layer.name} reach {threshold:g}:")
    print_table(["pattern", *labels, "ms"], rows, left=1 + len(labels))
