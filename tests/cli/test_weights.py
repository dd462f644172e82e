"""`bionet run --weights`, and the commands that read a saved network."""

import numpy as np
import pytest

import bionet

RUN = "run encoder --engine compiled --set training.stop=never"


def last_weights(path, epoch=None):
    with bionet.Recording(path) as run:
        return run.weights("input", "hidden", epoch)


def test_a_run_from_loaded_weights_resumes_and_reruns(cli, tmp_path):
    cli(f"{RUN} --seed 7 --until 5 -o first.h5")
    assert cli(f"{RUN} --weights first.h5 --until 2 -o second.h5 --json")["seed"] == 7
    np.testing.assert_equal(last_weights("second.h5", 0), last_weights("first.h5"))
    for name, source in (("with", "first.h5"), ("without", "second.h5 --weights-epoch 0")):
        command = cli("show second.h5").split("Rerun with: bionet ")[1]
        assert source.split()[0] in command and source.split()[-1] in command
        cli(f"{command} -o {name}.h5")
        np.testing.assert_equal(last_weights(f"{name}.h5"), last_weights("second.h5"))
        (tmp_path / "first.h5").unlink(missing_ok=True)
        cli(f"resume second.h5 --epochs {3 if name == 'with' else 4}")


def test_what_was_left_out_is_printed(cli, capsys):
    bionet.Simulation("encoder", 1, "compiled").save("net.h5")
    with pytest.raises(SystemExit):
        bionet.cli.main(f"{RUN} --weights net.h5 --until 1 --set nodes.hidden.shape=3".split())
    assert "Not loaded: input -> hidden (hidden has 3 units, not 2)" in capsys.readouterr().err
    assert "goes with --weights" in cli(f"{RUN} --weights-epoch 1", 2)


@pytest.mark.parametrize("epochs", [None, 2])
def test_commands_read_a_saved_network(cli, epochs):
    sim = bionet.Simulation("encoder", 1, "compiled")
    if epochs:
        sim.train(epochs=epochs)
    sim.save("net.h5")
    assert f"the network after {epochs or 0} epochs" in cli("show net.h5")
    assert cli("show net.h5 --json")["status"] == "saved"
    assert cli("test net.h5 --json")["train"]["sse"] == sim.test()["train"]["sse"]
    cli("export net.h5 weights -o weights.csv")
    assert "no run to report" in cli("report net.h5 -o page.html", 2)
