"""What the commands say of a Leabra network."""

from pathlib import Path

GRAPH = """
node_defaults: {unit: leabra, shape: 4}
nodes: {input: {role: input}, hidden: {}, output: {role: output}}
edges:
  - {source: input, target: hidden, absolute_gain: 2, phases: {plus: {gain: 0.5}}}
  - {source: hidden, target: output, feedback: free}
data: {source: encoder}
"""


def test_check_and_the_report_show_absolute_gains_and_gains_by_phase(cli):
    Path("net.yaml").write_text(GRAPH)
    assert "xcal  1 × 2; plus: 0.5 × 2" in cli("check net.yaml")
    first = cli("check net.yaml --json")["projections"][0]
    assert (first["absolute_gain"], first["phases"]["plus"]["gain"]) == (2, 0.5)
    cli("run net.yaml --engine compiled --seed 1 --until 1 --set record.trials=none -o run.h5")
    cli("report run.h5")
    assert "1 × 2; plus: 0.5 × 2" in Path("run.html").read_text(encoding="utf-8")


def test_phases_of_a_set_length_get_no_advice_about_max_steps(cli):
    Path("net.yaml").write_text(GRAPH)
    said = cli(
        "run net.yaml --engine compiled --seed 1 --until 1 --set node_defaults.params.tau=30"
    )
    assert "set time was up (75 steps of minus, 25 steps of plus)" in said
    assert "max_steps" not in said


def test_check_refuses_a_kind_of_trial_that_the_data_lack(cli):
    Path("net.yaml").write_text(GRAPH + "training: {trials: [{where: {colour: red}, rate: 0}]}")
    assert "needs the label 'colour'" in cli("check net.yaml --data encoder", 2)
