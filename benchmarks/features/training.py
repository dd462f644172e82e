"""An epoch of training and its test, with the default recording, under each model and option."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx

import bionet
from benchmarks.features.inputs import Case, Feature, network, patterns, saved, saved_patterns
from benchmarks.problem import Arrays

HIDDEN = ("low", "high")
UPPER_EDGES = ("edges.low.high", "edges.high.output")
SWEEPS = {"settling": None, "settling.method": "iterate", "settling.tolerance": 1e-3}
TWO_WAY = {**SWEEPS, **{f"{e}.feedback": "free" for e in ("edges.input.low", *UPPER_EDGES)}}
WINDOWS = {
    "nodes.low.pools": [2, 3],
    "edges.input.low.connect": {"window": [12, 10], "stride": [6, 6]},
}
ADAPTING = """
dv/dt = (net - v - fatigue) / tau_v : 1
dfatigue/dt = (act - fatigue) / tau_fatigue : 1
act = 1 / (1 + exp(-v)) : 1
"""


def hidden(key: str, value: Any) -> dict[str, Any]:
    return {f"nodes.{name}.{key}": value for name in HIDDEN}


def point_neurons(inhibition: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "node_defaults": {"unit": "point_neuron", "inhibition": inhibition},
        **{f"{edge}.feedback": "free" for edge in UPPER_EDGES},
        "settling": None,
        "learning": {"rule": "chl", "hebb": 0.01},
    }


def with_context() -> nx.DiGraph:
    graph = network()
    graph.add_node("context", shape=45, role="context", copies="high")
    graph.add_edge("context", "high")
    return graph


def with_lateral() -> nx.DiGraph:
    graph = network()
    graph.add_edge("low", "low", gain=0.3)
    return graph


def with_copy() -> nx.DiGraph:
    graph = network()
    graph.add_node("copy", shape=graph.nodes["input"]["shape"])
    graph.remove_edge("input", "low")
    graph.add_edge("input", "copy", connect="one_to_one")
    graph.add_edge("copy", "low", feedback="tied")
    return graph


def recirculating() -> nx.DiGraph:
    graph = network({**TWO_WAY, "learning.protocol": "two_phase"})
    graph.remove_nodes_from(["high", "output"])
    return bionet.with_settings(graph, {"learning.protocol": "recirculation"})


def single_units() -> nx.DiGraph:
    """A small world of 900 units, with as many inputs and outputs as the layered network."""
    graph = nx.watts_strogatz_graph(900, 12, 0.2, seed=1)
    roles = dict.fromkeys(range(0, 792, 2), "input") | dict.fromkeys(range(1, 700, 100), "output")
    nx.set_node_attributes(graph, roles, "role")
    graph.graph |= {**network().graph, "edge_defaults": {}, "learning": {"rule": "chl"}}
    return graph


def trains(
    build: Callable[[], nx.DiGraph] | Mapping[str, Any], usual: int, engine: str = "compiled"
) -> Feature:
    def prepare(folder: Path, count: int) -> Case:
        graph = build() if callable(build) else network(build)
        arrays: Arrays = patterns(count)
        if "output" not in dict(graph.nodes(data="role")).values():
            del arrays["output"]
        data, record = saved_patterns(arrays, folder), folder / "run.h5"
        options = ["--data", data, "--engine", engine, "--seed", 1, "-o", record, "--overwrite"]
        return Case(
            partial(bionet.Simulation(graph, 1, engine).train, data, record=record, overwrite=True),
            ["run", saved(graph, folder), *options],
        )

    return Feature(prepare, usual)


def sweeps(graph: Callable[[], nx.DiGraph], usual: int, count: int | None = None) -> Feature:
    def prepare(folder: Path, replicates: int) -> Case:
        data = count and saved_patterns(patterns(count), folder)
        options = [
            "--replicates",
            replicates,
            "--seed",
            1,
            "-o",
            folder / "sweep.h5",
            "--overwrite",
        ]
        return Case(
            lambda: bionet.sweep(graph(), replicates, data=data, seed=1).close(),
            ["sweep", saved(graph(), folder), *options, *(["--data", data] if data else [])],
        )

    return Feature(prepare, usual, "networks")


def encoder() -> nx.DiGraph:
    sizes = {"nodes.input.shape": 7, "nodes.hidden.shape": 3, "nodes.output.shape": 7}
    return bionet.with_settings(bionet.read_topology("encoder"), sizes)


LESION = {"every": {"trials": 40}, "lesion": {"layer": "low", "fraction": 0.2}}
PULSE = {"at": {"time": 10}, "input": {"layer": "low", "value": 0.5}}
OWN_MODEL = {
    "nodes.low.unit": {"equations": ADAPTING, "range": [0, 1]},
    "nodes.low.params": {"tau_v": 4, "tau_fatigue": 9},
    "edges.input.low.rule": {"change": "post_plus * (pre_plus - post_plus * w)"},
}

FEATURES = {
    "Logistic units": trains({}, 2000),
    "The same on Brian2": trains({}, 200, "brian2"),
    "In `float64`": trains({"precision": "float64"}, 2000),
    "`tanh` units": trains(hidden("unit", "tanh"), 2000),
    "`rectified` units": trains(hidden("unit", "rectified"), 2000),
    "Point neurons, k winners": trains(point_neurons({"kind": "kwta", "fraction": 0.2}), 1000),
    "Point neurons, `fffb`": trains(point_neurons({"kind": "fffb"}), 1000),
    "Own unit and rule": trains(OWN_MODEL, 1000),
    "`iterate`": trains(SWEEPS, 2000),
    **{
        f"`{name}`": trains({**TWO_WAY, "learning.protocol": name}, 2000)
        for name in ("bal", "bigenerec", "ubal")
    },
    "`centred`": trains({"learning.protocol": "centred"}, 2000),
    "`backprop`": trains({**SWEEPS, "learning.protocol": "backprop"}, 2000),
    "`recirculation`": trains(recirculating, 2000),
    "Windows": trains(WINDOWS, 2000),
    "Shared windows": trains({**WINDOWS, "edges.input.low.connect.shared": True}, 2000),
    "Random wiring": trains({"edge_defaults.connect": {"probability": 0.3}}, 2000),
    "One to one": trains(with_copy, 500),
    "Lateral": trains(with_lateral, 2000),
    "Batches of 20": trains({"training.batch": 20}, 2000),
    "Momentum and dropout": trains({"learning.momentum": 0.5, **hidden("dropout", 0.2)}, 2000),
    "Image transforms": trains({"data.transforms": {"rotation": 0.2, "elastic": 1}}, 2000),
    "An event every 40 trials": trains({"events": [LESION]}, 2000),
    "An event within each phase": trains({"events": [PULSE]}, 200),
    "Delays and noise": trains(
        {"settling": {"tolerance": None, "steps": 25}, "edges.low.high.delay": 5}
        | hidden("noise", 0.1),
        500,
    ),
    "Asynchronous": trains({"settling.order": "asynchronous"}, 100),
    "A context layer": trains(with_context, 2000),
    "900 single units": trains(single_units, 500),
    "Every trial recorded": trains({"record.trials": "all"}, 2000),
    "Sweep in lanes": sweeps(encoder, 2000),
    "Sweep, a network to a core": sweeps(network, 4, count=300),
}
