"""How simulations and recordings appear in Jupyter."""

from bionet.analysis.drawing import plot_network
from bionet.analysis.performance import plot_learning_curves
from bionet.analysis.reports.page import Image, Text, attempt, counted, fragment
from bionet.analysis.reports.run import result_blocks
from bionet.recording import Recording
from bionet.simulation import Simulation


def html(shown: Simulation | Recording) -> str:
    return simulation_html(shown) if isinstance(shown, Simulation) else recording_html(shown)


def simulation_html(simulation: Simulation) -> str:
    plan = simulation.plan
    words = (
        f"Simulation: {counted(sum(x.size for x in plan.layers), 'unit')} and "
        f"{counted(plan.weight_count, 'weight')}; protocol {plan.protocol_name}, seed "
        f"{simulation.seed}, {simulation.engine_name} engine, epoch {simulation.epoch:,}."
    )
    return fragment([Text(words), Image.of(plot_network(simulation))])


def recording_html(recording: Recording) -> str:
    if recording.status == "saved":
        words = f"{recording.path.name}: a network saved at epoch {recording.epoch:,}."
        return fragment([Text(words), Image.of(plot_network(recording))])
    blocks = result_blocks(recording)
    if recording.network["readouts"]:
        blocks.append(attempt("", plot_learning_curves, recording))
    return fragment(blocks)
