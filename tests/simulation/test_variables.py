"""Reading and recording any variable."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networks import chain, graph_of, logistic

import bionet
from bionet.recording.export import write_csv

RANDOM = np.random.default_rng(3)
DATA = {"input": RANDOM.random((5, 4)), "output": RANDOM.random((5, 2))}
X, T = DATA["input"][0], DATA["output"][0]
TRIAL = {"input": X, "output": T}
UNIT = bionet.Unit(
    "dv/dt = (net - v) / tau\nact = 1 / (1 + exp(-v))\noutcome = 2 * act",
    params={"tau": 2},
    range=(0, 1),
    variables={
        "top": {"per": "pool", "update": "max(v)"},
        "trials": {"per": "layer", "lasts": "run", "at": "trial_end", "update": "trials + 1"},
    },
)
ASKED = [
    *("h1.v", "h1.top", "h1.trials", "output.net"),
    *("input -> h1.theta", "input->h1.moment1", "h1->output.moment2", "h1->output.warmup1"),
]


def network(**record):
    graph = chain(
        4,
        [2, 4],
        2,
        edge={"feedback": "tied"},
        first={"rule": "bcm", "connect": {"window": [1, 2]}},
        learning={"optimiser": "adam"},
        training={"stop": "never", "shuffle": False},
        record=record,
    )
    graph.nodes["h1"].update(unit=UNIT, pools=2)
    return graph


def tops(v):
    return np.stack([v[..., :2].max(axis=(-1, -2)), v[..., 2:].max(axis=(-1, -2))], axis=-1)


def test_a_state_and_its_trace_have_every_variable(engine):
    sim = bionet.Simulation(network(), 1, engine)
    state = pickle.loads(pickle.dumps(sim.settle({"input": X}, trace=True)))
    net = X @ sim.weights("input", "h1") + state["output"] @ sim.weights("output", "h1")
    assert state.variable("h1", "net") == pytest.approx(net.reshape(2, 4), abs=1e-4)
    for found in (state, state.trace):
        v = found.variable("h1", "v")
        assert logistic(v) == pytest.approx(found["h1"])
        assert (found.variable("h1", "top") == tops(v)).all()
        assert (found.variable("h1", "outcome") == 2 * found["h1"]).all()
    first = (X @ sim.weights("input", "h1")).reshape(2, 4) / 2
    assert len(v) == state.steps and v[0] == pytest.approx(first)
    with pytest.raises(
        bionet.TopologyError, match=r"h1 has no variable 'tpo'\. Did you mean 'top'"
    ):
        state.variable("h1", "tpo")


def test_a_variable_with_one_of_our_names_is_not_taken_for_ours():
    graph = network()
    graph.nodes["h1"]["dropout"] = 0.5
    state = bionet.Simulation(graph, 1, "compiled").settle({"input": X})
    assert state["h1"] == pytest.approx(0.5 * logistic(state.variable("h1", "v")))


def test_what_a_clamped_layer_or_a_pass_did_not_work_out_is_nan(engine):
    sim, seen = bionet.Simulation(network(), 1, engine), {}
    for name in ("trial_started", "step_ended", "phase_settled", "trial_ended"):
        sim.on(name, lambda e: seen.update({(e.name, e.phase): e.variable("output", "net")}))
    phases = sim.learn(TRIAL)
    minus = phases["minus"].variable("output", "net")
    assert logistic(minus) == pytest.approx(phases["minus"]["output"], abs=1e-4)
    assert np.isnan(phases["plus"].variable("output", "net")).all()
    assert (phases["plus"].variable("output", "act") == T).all()
    assert len(seen) == 6
    for (_, phase), values in seen.items():
        assert (values == minus).all() if phase == "minus" else np.isnan(values).all()
    backprop = bionet.Simulation(chain(4, 3, 2, learning={"protocol": "backprop"}), 1, engine)
    error = backprop.learn(TRIAL)["error"]
    assert np.isnan(error.variable("h1", "net")).all()
    assert (error.variable("h1", "act") == error["h1"]).all()


def test_a_simulation_gives_what_lasts(engine):
    sim, seen = bionet.Simulation(network(), 1, engine), []
    sim.on("phase_settled", lambda event: seen.append(event.variable("input", "h1", "theta")))
    phases = sim.learn(TRIAL)
    theta = 0.1 + (phases["plus"]["h1"] ** 2 - 0.1) / 50
    change = np.outer(phases["minus"]["h1"], T - phases["minus"]["output"])
    assert sim.variable("input", "h1", "theta") == pytest.approx(theta)
    assert sim.variable("h1", "output", "moment1") == pytest.approx(0.1 * change)
    sim.settle({"output": T, "input": X})  # on an engine that shares the weights
    assert (seen[0] == 0.1).all() and seen[-1] == pytest.approx(theta)
    sim.on("epoch_ended", lambda event: seen.append(event.variable("h1", "trials")))
    sim.train(DATA, epochs=2)
    assert sim.variable("h1", "trials") == 11  # tests do not count
    assert [x for x in seen if not x.ndim] == [6, 11]
    with pytest.raises(bionet.TopologyError, match=r"h1\.v lasts only for a phase"):
        sim.variable("h1", "v")
    with pytest.raises(bionet.TopologyError, match=r"input -> h1 has no variable 'teta'\. Did you"):
        sim.variable("input", "h1", "teta")


def test_the_program_prints_in_the_graphs_names():
    text = str(bionet.Simulation(network(), 1, "compiled").program)
    assert "theta" in text and "top" in text and "moment1" in text and "Phase minus" in text


def test_single_units_are_read_by_their_names(tmp_path):
    graph = nx.DiGraph([("a", "b", {"weight": 2}), ("a", "c", {"weight": 3})])
    graph.nodes["a"]["role"] = "input"
    graph.graph.update(learning={"rule": "none"}, record={"variables": ["hidden.net"], "traces": 1})
    sim, seen = bionet.Simulation(graph, 1, "compiled"), []
    sim.on("phase_settled", lambda event: seen.append(event.variable("c", "net")))
    state = sim.settle({"a": 1}, trace=True)
    assert state.variable("c", "net") == seen[0] == 3
    assert state.variable("hidden", "net").tolist() == [2, 3]
    assert state.trace.variable("b", "net").tolist() == [2] * state.steps
    sim.train({"a": [1]}, epochs=1, record=tmp_path / "run.h5")
    with bionet.open_recording(tmp_path / "run.h5") as recorded:
        assert (recorded.variable("c", "net") == 3).all() and (
            recorded.traces("b", "net") == 2
        ).all()


@pytest.mark.parametrize("batch", [1, 2])
def test_a_recording_keeps_what_callbacks_see(engine, batch, tmp_path):
    graph = bionet.with_settings(network(variables=ASKED, traces=1), {"training.batch": batch})
    bionet.Simulation(graph, 1, engine).train(DATA, epochs=2, record=tmp_path / "run.h5")
    sim, seen = bionet.Simulation(graph, 1, engine), []
    sim.on(
        "phase_settled",
        lambda e: e.learning and e.phase == "plus" and seen.append(e.variable("h1", "v")),
    )
    sim.train(DATA, epochs=2)
    with bionet.open_recording(tmp_path / "run.h5") as recorded:
        v = recorded.variable("h1", "v", phase="plus", learning=True)
        assert v.dims == ("trial", "row", "column") and (v.values == seen).all()
        top = recorded.variable("h1", "top", learning=True).sel(phase="plus")
        assert top.dims == ("trial", "pool") and (top.values == tops(v.values)).all()
        counts = recorded.variable("h1", "trials", phase="minus", learning=True)
        assert counts.values.tolist() == list(range(10))
        net = recorded.variable("output", "net")
        assert net.sel(phase="plus").isnull().all() and net.sel(phase="minus").notnull().all()
        traced = recorded.traces("h1", "v").values
        assert logistic(traced) == pytest.approx(recorded.traces("h1").values)

        theta = recorded.variable("input", "h1", "theta")
        assert theta["epoch"].values.tolist() == [0, 1, 2] and (theta[0] == 0.1).all()
        assert (theta[-1].values == sim.variable("input", "h1", "theta").ravel()).all()
        moment = recorded.variable("h1", "output", "moment2", epoch="last")
        assert (moment[0].values == sim.variable("h1", "output", "moment2")).all()

        learned = recorded.tidy("learning").query("variable == 'moment1'")
        units = learned["sending_unit"].to_numpy(int), learned["receiving_unit"].to_numpy(int)
        assert len(learned) == 16
        assert (learned["value"] == sim.variable("input", "h1", "moment1")[units]).all()
        rows = recorded.tidy("variables", layer="h1", phase="plus", learning=True)
        assert (rows.query("variable == 'v'")["value"] == np.ravel(seen)).all()
        with pytest.raises(bionet.RecordingError, match=r"does not hold h1\.net"):
            recorded.variable("h1", "net")


def test_a_resumed_run_records_and_exports_the_same(tmp_path):
    graph = network(variables=ASKED, every=1)
    graph.graph["events"] = [{"at": {"epoch": 3}, "freeze": ["input", "h1"]}]
    for name, epochs in {"whole": 4, "resumed": 2}.items():
        bionet.Simulation(graph, 1, "compiled").train(DATA, epochs=epochs, record=tmp_path / name)
    bionet.resume(tmp_path / "resumed", DATA, epochs=4)
    tables = []
    for name in ("whole", "resumed"):
        with bionet.open_recording(tmp_path / name) as recorded:
            assert recorded.variable("input", "h1", "theta")["epoch"].values.tolist() == [
                0,
                1,
                2,
                3,
            ]
            write_csv([recorded.tidy("learning", epoch=[1, 3])], tmp_path / f"{name}.csv")
            trained = recorded.tidy("variables", learning=True).drop(columns="trial")
            tables.append((trained, pd.read_csv(tmp_path / f"{name}.csv")))
    for whole, resumed in zip(*tables, strict=True):
        assert whole.equals(resumed) and whole["value"].any()
    theta = whole.query("variable == 'theta' and epoch == 3")
    assert theta["sending_unit"].isna().all() and theta["receiving_unit"].tolist() == [*range(8)]


def test_a_sweep_in_lanes_takes_a_graph_that_records_variables():
    graph = chain(4, 2, record={"variables": ["output.net"]}, training={"epochs": 2})
    assert bionet.sweep(graph, 3, data=DATA, seed=1, cores=1).column("train_rmse").all()


def test_an_unknown_variable_is_refused_before_the_run():
    with pytest.raises(bionet.TopologyError, match=r"record.variables.1: .*Did you mean 'h1.top'"):
        bionet.Simulation(network(variables=["h1.v", "h1.tops"]))


def test_the_variables_of_inhibition_belong_to_its_layer():
    inhibition = {
        "statements": "hold = mean(g_e)\ng_i = hold",
        "variables": {"hold": {}},
    }
    nodes = {"input": {"shape": 4, "role": "input"}, "cells": {"shape": 3, "unit": "point_neuron"}}
    nodes["cells"]["inhibition"] = inhibition
    sim = bionet.Simulation(graph_of(nodes, [("input", "cells", {})]), 1, "compiled")
    sim.do(lesion={"layer": "cells", "units": [0]})  # which gives the units a `hold` of ours
    state = sim.settle({"input": X})
    assert state.variable("cells", "hold") == pytest.approx(
        [state.variable("cells", "g_e")[1:].mean()]
    )


def test_variables_are_traced_in_every_split(tmp_path):
    sim = bionet.Simulation(network(variables=["h1.v"], traces=1), 1, "compiled")
    sim.train(DATA, test_data=DATA, epochs=1, record=tmp_path / "run.h5")
    with bionet.open_recording(tmp_path / "run.h5") as recorded:
        traced = recorded.traces("h1", "v")
        assert {*traced["split"].values} == {"train", "test"}
        assert logistic(traced.values) == pytest.approx(recorded.traces("h1").values)
