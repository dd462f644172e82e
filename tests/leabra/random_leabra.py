"""Seeded random Leabra networks, with every parameter that emergent also has drawn at random."""

from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np

from bionet.model.leabra.inhibition import FFFB
from bionet.model.leabra.learning import XCAL
from bionet.model.leabra.unit import LEABRA

TRIALS = 20
_AS_THEY_ARE = ("first_trials", "decay", "E_e", "clamp_max", "fixed_activity", "error_modulated")


@dataclass(frozen=True)
class Case:
    graph: nx.DiGraph
    patterns: list[dict]
    lesions: dict[str, list[int]]


def _varied(random, defaults, names, spread=0.2):
    return {name: defaults[name] * random.uniform(1 - spread, 1 + spread) for name in names}


def _unit(random, is_late):
    varied = [k for k, x in LEABRA.parameters.items() if x and k not in _AS_THEY_ARE]
    params = _varied(random, LEABRA.parameters, varied)
    params |= _varied(random, LEABRA.parameters, ["theta", "E_e", "clamp_max"], 0.05)
    soft = random.random() < 0.25
    return params | {
        "gain": random.uniform(20, 110),
        "tau": random.uniform(3, 8),
        "expected_activity": random.uniform(0.1, 0.5),
        "decay": random.choice([1, 1, 0, random.random()]),
        "adaptation": random.uniform(0.5, 1.5) * (random.random() < 0.3),
        "soft_clamp": random.uniform(0.3, 1.2) * soft,
        "clamp_share": random.uniform(0.3, 0.7) * (soft and random.random() < 0.4),
        "fixed_activity": int(random.random() < 0.3),
        "first_trials": 2 if random.random() < 0.8 else params["activity_trials"],
        "error_modulated": int(random.random() < 0.7),
        "late_clamp": int(is_late),
    }


def _inhibition(random, has_pools):
    found = _varied(random, FFFB.parameters, [k for k, x in FFFB.parameters.items() if x])
    pooled = has_pools and random.random() < 0.7
    return found | {
        "kind": "fffb",
        "gain": random.uniform(1.1, 2) * (not pooled or random.random() < 0.7),
        "pool_gain": random.uniform(1.1, 2) * pooled,
        "feedback_gain": random.uniform(0.4, 1),
        "pool_feedback_gain": random.uniform(0.4, 1),
        "peak_share": random.uniform(0, 0.5) * (random.random() < 0.3),
        "pool_peak_share": random.uniform(0, 0.5) * (random.random() < 0.3),
        "self_gain": random.uniform(0.1, 0.5) * (random.random() < 0.3),
    }


def _rule(random):
    flags = ("soft_bound", "normalise", "adaptive", "momentum")
    varied = [k for k, x in XCAL.parameters.items() if x and k not in flags]
    constant = random.random() < 0.3
    return _varied(random, XCAL.parameters, varied) | {
        "kind": "xcal",
        "soft_bound": int(random.random() < 0.8),
        "normalise": int(random.random() < 0.6),
        "momentum": random.uniform(0.5, 0.95) * (random.random() < 0.6),
        "balance": int(random.random() < 0.5),
        "balance_low": random.uniform(0.35, 0.45),
        "balance_high": random.uniform(0.45, 0.55),
        "hebbian": random.uniform(0.05, 0.5) * constant,
        "adaptive": int(not constant),
    }


def _edge(random, **keys):
    edge = {
        "gain": random.uniform(0.5, 1.5),
        "absolute_gain": random.uniform(0.8, 1.5),
        "rule": _rule(random) if random.random() < 0.85 else "none",
        "rate": random.uniform(0.01, 0.08),
    }
    if random.random() < 0.3:
        edge["synapse"] = {"contrast": random.choice([1, 3, 4.5]), "offset": random.uniform(1, 1.3)}
    if random.random() < 0.3:
        edge["connect"] = {"probability": random.uniform(0.4, 0.9)}
    return edge | keys


def random_leabra(seed):
    random = np.random.default_rng(seed)
    names = ["In", *(f"Hid{k}" for k in range(random.integers(1, 3))), "Out"]
    graph, is_late, sizes = nx.DiGraph(), random.random() < 0.3, {}
    for name in map(str, random.permutation(names)):
        pools = random.integers(1, 3, 2)
        shape = pools * random.integers([1, 2], 4)
        graph.add_node(name, unit="leabra", shape=shape.tolist(), pools=pools.tolist())
        node, sizes[name] = graph.nodes[name], shape.prod()
        node["role"] = {"In": "input", "Out": "output"}.get(name, "hidden")
        node["params"] = _unit(random, is_late)
        if name != "In" or node["params"]["soft_clamp"]:
            node["inhibition"] = _inhibition(random, pools.prod() > 1)
    for below, above in pairwise(names):
        back = {"feedback": "free", "feedback_gain": random.uniform(0.1, 0.5)}
        graph.add_edge(below, above, **_edge(random, **({} if below == "In" else back)))
        if random.random() < 0.4:
            inhibitory = {"into": "g_i", "absolute_gain": random.uniform(0.1, 0.4)}
            lateral = inhibitory if random.random() < 0.5 else {"gain": 0.2}
            graph.add_edge(above, above, **_edge(random, **lateral))
    if len(names) == 4 and random.random() < 0.4:
        graph.add_edge("In", "Hid1", **_edge(random, into="g_i", absolute_gain=0.2))

    def pattern(name):
        values = (random.random(sizes[name]) < 0.3) * random.choice([1, 1, 0.7], sizes[name])
        values[random.integers(sizes[name])] = 1
        return values

    patterns = [{name: pattern(name) for name in ("In", "Out")} for _ in range(4)]
    lesioned = [name for name in names if sizes[name] > 3 and random.random() < 0.2]
    lesions = {x: random.choice(sizes[x], sizes[x] // 4, replace=False).tolist() for x in lesioned}
    return Case(graph, [patterns[trial % 4] for trial in range(TRIALS)], lesions)
