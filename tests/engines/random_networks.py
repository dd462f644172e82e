"""Seeded random networks, with data and interventions, drawn over all that a graph can say.

Each feature is drawn by itself, so a few hundred seeds try most pairs of them.
"""

import itertools
import math
from dataclasses import dataclass

import networkx as nx
import numpy as np

import bionet
from bionet.data import Patterns
from bionet.errors import TopologyError
from bionet.model.plasticity import RULES
from bionet.model.protocols import PROTOCOLS, Pass
from bionet.model.units import UNITS
from bionet.plan import build_plan
from bionet.plan.changes import check_change
from bionet.plan.events import check_event
from bionet.scheduler.stopping import Goal
from bionet.topology.validation import read_event

EPOCHS = 2
SIZES = (1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 130)
"""On both sides of the widths of vectors and tiles."""
RATE_UNITS = [name for name, unit in UNITS.items() if unit.transfer]
OWN_UNITS = [
    {
        "unit": {
            "equations": """
            du/dt = (net - u - strength * fatigue) / tau : 1
            dfatigue/dt = (act - fatigue) / tau_slow : 1
            act = 1 / (1 + exp(-u)) : 1
            """,
            "rest": {"u": -1, "act": 0.25},
            "range": [0, 1],
        },
        "params": {"tau": 3, "tau_slow": 9, "strength": 0.7},
        "is_linear": False,
    },
    {
        "unit": {"equations": "dact/dt = (tanh(net) * (2 - act) - 3 * act) / tau : 1"},
        "params": {"tau": 6},
        "is_linear": True,
    },
]
"""Exponential Euler needs equations that are linear in their own variable."""
WITH_VARIABLES = {
    "equations": """
    dv/dt = (net + 0.5 + mark / 4 - g_i - crowd - v) / tau : 1
    act = 1 / (1 + exp(-v)) : 1
    error = act - tanh(prediction) + habit / 8 : 1
    g_theta = net + 0.5 : 1
    """,
    "params": {"tau": 4},
    "inputs": ["prediction"],
    "variables": {"crowd": {"per": "pool", "update": "crowd + (mean(act) - crowd) * dt / tau"}},
}
MEMORIES = {
    "mark": {"lasts": "sequence", "start": 0.2, "at": "trial_end", "update": "mark / 2 + act"},
    "habit": {"per": "layer", "lasts": "run", "at": "phase_end", "update": "habit / 2 + max(act)"},
}
"""More variables for that unit. Where it goes without them, they are parameters."""
OWN_INHIBITION = {
    "statements": """
    whole = whole + (mean(act) - whole) * dt / tau_whole
    g_i = (whole + next(g_theta, k)) / 3 + (max(act) - act) / 10
    """,
    "variables": {"whole": {"per": "layer", "start": 0.3}},
    "params": {"tau_whole": 4},
    "fraction": 0.3,
}
RULE_WITH_VARIABLES = {
    "change": "trace * (post_plus - post_minus) - w / (1 + length) / 8 + level * usage / 8",
    "variables": {
        "usage": {"per": "sender", "update": "usage / 4 + max_abs(w * post_minus)"},
        "trace": {"per": "synapse", "start": 0.5, "update": "trace / 4 + pre_plus * post_plus"},
        "length": {"per": "receiver", "update": "sqrt(sum(w**2))"},
        "level": {"per": "projection", "update": "tanh(mean(pre_plus) - mean(trace))"},
    },
}
OTHER_RULES = [name for name, rule in RULES.items() if not rule.is_bounded]
LEABRA_RULES = [
    "xcal",
    {"kind": "xcal", "balance": 1, "hebbian": 0.2},
    {"kind": "xcal", "normalise": 0, "momentum": 0, "soft_bound": 0},
    {"kind": "hip_chl", "normalise": 1, "hebbian": 0.1},
    {"kind": "hip_encoder", "balance": 1},
]
LEABRA_OPTIONS = {
    "decay": 0.4, "adaptation": 1, "soft_clamp": 0.8, "clamp_share": 0.5, "late_clamp": 1,
    "g_e_noise": 0.01, "V_noise": 0.01, "act_noise": 0.01, "uniform_noise": 1, "noise_each_step": 1,
}  # fmt: skip
OWN_RULE = {
    "change": "sqrt(abs(pre_minus) + 1) * (post_plus - post_minus) - leak * w * post_plus**2",
    "bias": "leak * (post_plus - post_minus)",
    "params": {"leak": 0.3},
}
OWN_PROTOCOL = {
    "phases": {
        "free": {"clamp": ["input"]},
        "taught": {"clamp": ["input", "output"], "start": "free", "sweep": "down"},
        "mixed": {"formula": "(free + taught) / 2 + 0.1 * net", "hears": "taught"},
    },
    "forward": {"minus": "free", "plus": "mixed"},
}


@dataclass(frozen=True)
class Case:
    seed: int
    graph: nx.Graph
    """Its `events` are those within phases."""
    patterns: Patterns
    actions: list
    """What `Simulation.do` does before training."""

    def simulation(self, engine):
        sim = bionet.Simulation(self.graph, self.seed, engine)
        for action in self.actions:
            sim.do(**action)
        return sim

    def outcome(self, sim):
        """Train, then test: what every trial did, and the weights, as arrays by name."""
        every = np.arange(len(self.patterns))
        trained = sim.engine.train(self.patterns, 10**6, EPOCHS, EPOCHS, Goal(), every).recorded
        found = {("weights", key): values for key, values in sim.engine.weights().items()}
        for part, trials in {"training": trained, "test": sim.engine.probe(self.patterns)}.items():
            for phase, layers in trials.activity.items():
                for figure in ("steps", "settled", "response_time"):
                    found[part, phase, figure] = getattr(trials, figure)[phase]
                for name, activity in layers.items():
                    found[part, phase, "activity", name] = activity.reshape(len(trials), -1)
        return found


def random_case(seed, precision="float64", plain=False):
    """A `plain` one is small and has only what the lanes of an ensemble can run."""
    for attempt in itertools.count():
        try:
            return _Drawing(seed, attempt, plain).case(precision)
        except TopologyError:  # some features do not go together
            continue


def has_variables(node):
    return isinstance(node["unit"], dict) and "variables" in node["unit"]


class _Drawing:
    def __init__(self, seed, attempt, plain):
        self.seed, self.plain = seed, plain
        # The kind of network is the same in each attempt, so that fussy kinds are no rarer.
        self.rng = np.random.default_rng([seed, plain])
        self.protocol = self.pick(*PROTOCOLS, *["two_phase"] * 4, "leabra", OWN_PROTOCOL)
        phases = PROTOCOLS[self.protocol].phases.values() if self.protocol != OWN_PROTOCOL else ()
        needs_transfer = plain or any(isinstance(phase, Pass) for phase in phases)
        self.units = (
            "rate" if needs_transfer else self.pick("rate", "point", "point", "mixed", "mixed")
        )
        self.rules = [*OTHER_RULES, OWN_RULE, *[RULE_WITH_VARIABLES] * (0 if plain else 2)]
        if self.protocol in ("leabra", "hippocampus") and not plain:
            self.units, self.rules = "leabra", ["chl", "cpca", RULE_WITH_VARIABLES, *LEABRA_RULES]
        self.is_timed, self.is_open = (not plain and self.chance(0.35) for _ in range(2))
        self.order = self.pick("synchronous", "layered")
        if self.is_timed and self.chance(0.3) and self.units != "leabra":
            self.order = "asynchronous"
        self.is_small = plain or self.order == "asynchronous"
        self.of_single_units = not plain and self.protocol != "recirculation" and self.chance(0.1)
        self.of_single_units &= self.units != "leabra"
        self.is_large = not self.is_small and self.chance(0.2)
        self.method = self.pick("euler", "exponential_euler", "iterate")
        if self.units in ("point", "leabra") or (self.units, self.method) == ("mixed", "iterate"):
            self.method = "euler"
        self.batch = self.pick(1, 1, 1, 2, 3, "all", *[] if self.is_timed else [33])
        self.rng = np.random.default_rng([seed, plain, attempt + 1])

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def some(self, probability, **settings):
        """Each of the settings with this probability."""
        return {name: value for name, value in settings.items() if self.chance(probability)}

    def case(self, precision):
        graph = self.single_units() if self.of_single_units else self.layers()
        graph.graph |= {"precision": precision, "learning": self.learning()}
        graph.graph |= {"training": self.training(), "settling": self.settling()}
        if any("noise" in node for node in graph.nodes.values()):
            graph.graph["settling"] |= {"steps": graph.graph["settling"].pop("max_steps", 9)}
        graph.graph["settling"]["phases"] = self.starts(build_plan(graph, self.seed))
        plan, actions = build_plan(graph, self.seed), []
        if self.is_open:
            actions = [self.action(plan) for _ in range(self.pick(0, 1, 2, 3))]
            count = self.pick(0, 1, 2) if actions else self.pick(1, 3)
            graph.graph["events"] = [self.event_in_phase(plan) for _ in range(count)]
            for event in [{"at": {"epoch": 0}, **x} for x in actions] + graph.graph["events"]:
                check_event(plan, read_event(event), ())
                check_change(graph, plan, read_event(event), ())
        return Case(self.seed, graph, self.patterns(plan), actions)

    def layers(self):
        graph = nx.DiGraph()
        names = ["input", *(f"h{n}" for n in range(self.pick(0, 1, 1, 1, 2, 3))), "output"]
        if self.protocol == "recirculation":
            names = ["input", "h0"]
        graph.add_node("input", role="input", **self.sheet(), **self.unit())
        for sender, name in itertools.pairwise(names):
            self.add_layer(graph, sender, name, "output" if name == "output" else "hidden")
        if self.chance(0.15):
            graph.add_node("input2", role="input", **self.sheet(), **self.unit())
            graph.add_edge(
                "input2", names[-1], **self.edge(self.listed(graph, "input2", names[-1]))
            )
        if self.chance(0.15) and "output" in names:
            self.add_layer(graph, names[-2], "output2", "output")
        if len(names) > 2 and self.chance(0.3):
            ends = names[0], names[2]
            graph.add_edge(*ends, **self.edge(self.pick("full", self.listed(graph, *ends))))
        for name in (name for name in names[1:] if self.chance(0.25)):
            graph.add_edge(name, name, **self.lateral(graph, name))
        if not self.plain and self.chance(0.2):
            source = self.pick(*names[1:])
            sheet = {key: graph.nodes[source][key] for key in ("shape", "pools")}
            copies = {"layer": source, **self.some(0.3, phase="plus")}
            graph.add_node("context", role="context", copies=copies, **sheet)
            graph.add_edge("context", names[1], **self.edge("full", feedback="none"))
        return self.with_another_edge(graph) if self.chance(0.4) else graph

    def with_another_edge(self, graph):
        """One beside an edge that is there, or in its place, wired by position or by pools."""
        sender, receiver, old = self.pick(*graph.edges.data())
        place = {"start": self.pick(-1, 0, [0, -2]), "wrap": self.chance(0.5)}
        scale = self.some(0.7, scale={"sigma": 0.6, "low": 0.2})
        window = {"window": [self.pick(1, 2), self.pick(2, 3, 9)], "stride": 1, **place}
        connect = self.pick(
            *[window | scale] * 3,
            {"radius": self.pick(1, 3), "step": self.pick(1, 0.5), **place, **scale},
            {"rectangle": [1, 2], **place},
            "pool_to_pool",
            *[] if self.plain else [{"fraction": 0.3}],
        )
        if self.chance(0.3):
            old["connect"] = connect
            return graph
        graph = nx.MultiDiGraph(graph)
        graph.add_edge(sender, receiver, "other", **self.edge(connect, old["feedback"]))
        return graph

    def sheet(self, pools=None):
        """A shape, and a grid of pools that divides it."""
        if pools is None and (self.is_large or self.chance(0.5)):
            sizes = (65, 97, 130) if self.is_large else SIZES[:6] if self.is_small else SIZES
            return {"shape": [1, self.pick(*sizes)], "pools": [1, 1]}
        pools = pools or self.pick([1, 1], [1, 2], [2, 1], [2, 2], [1, 3])
        columns = self.pick(1, 2) if self.is_small else self.pick(1, 2, 3, 4, 5, 8, 9, 17)
        return {"shape": [pools[0] * self.pick(1, 2), pools[1] * columns], "pools": pools}

    def add_layer(self, graph, sender, name, role):
        below, connect = graph.nodes[sender], "full"
        kind = self.pick("full", "full", "full", "windows", "windows", "one_to_one", "listed")
        if kind == "windows" and not self.is_large:
            connect, pools = self.windows(below["shape"])
            sheet = self.sheet(pools)
            connect |= self.some(0.4 * (self.batch == 1 or not self.plain), shared=True)
        elif kind == "one_to_one":
            connect, sheet = kind, {"shape": below["shape"], "pools": [1, 1]}
        else:
            sheet = self.sheet()
        graph.add_node(name, role=role, **sheet, **self.unit(), **self.extras(role))
        node, size = graph.nodes[name], math.prod(sheet["shape"])
        pool_size = size // math.prod(sheet["pools"])
        if node["unit"] == "point_neuron" and pool_size > 1 and self.chance(0.85):
            node["inhibition"] = self.inhibition(pool_size)
        if node["unit"] == "leabra":
            levels = self.some(0.4, pool_gain=1.3, peak_share=0.3, self_gain=0.4, gain=0)
            node["inhibition"] = {"kind": "fffb", "gain": 1.2, "feedback_gain": 0.5, **levels}
        if has_variables(node):
            kwta = {"kind": "kwta_average", "fraction": 0.3}
            node["inhibition"] = self.pick(OWN_INHIBITION, kwta) if pool_size > 1 else "none"
        if self.chance(0.2):
            node["params"] = node.get("params", {}) | {"tau": self.rng.uniform(4, 8, size).tolist()}
        connect = self.listed(graph, sender, name) if kind == "listed" else connect
        edge = self.edge(connect)
        if self.units == "leabra":
            edge |= self.some(0.3, absolute_gain=2, synapse={"contrast": 2.5, "offset": 1.1})
            edge |= self.some(0.3, phases={"minus": {"gain": 0.4, "test_gain": 2}})
        if has_variables(below):
            edge |= self.some(0.6, carries="error")
            edge |= self.some(0.7 * (edge["feedback"] != "none"), feedback_into="prediction")
        graph.add_edge(sender, name, **edge)

    def windows(self, shape):
        """Windows that cover a sheet, often overlapping, and the grid of pools that takes them."""
        axes = []
        for room in shape:
            pools = self.pick(*range(1, min(room, 3) + 1))
            stride = self.pick(*range(1, room // pools + 1))
            axes.append((room - stride * (pools - 1), stride, pools))
        window, stride, pools = map(list, zip(*axes, strict=True))
        return {"window": window, "stride": stride}, pools

    def listed(self, graph, sender, receiver):
        """Connections that are drawn by the plan, or given as pairs."""
        probability = self.pick(0.05, 0.3, 0.8)
        if not self.plain and self.chance(0.5):
            return {"probability": probability}
        sizes = [math.prod(graph.nodes[name]["shape"]) for name in (sender, receiver)]
        chosen = self.rng.random(sizes) < probability
        chosen[0, -1] = True
        return {"pairs": self.rng.permutation(np.argwhere(chosen)).tolist()}

    def lateral(self, graph, name):
        node = graph.nodes[name]
        by_pool = {"window": [a // b for a, b in zip(node["shape"], node["pools"], strict=True)]}
        connect = self.pick("full", "full", by_pool, "one_to_one", self.listed(graph, name, name))
        edge = self.edge(connect, feedback=self.pick("none", "tied")) | {"gain": 0.4}
        return edge | (self.some(0.5, into="g_i") if self.units == "leabra" else {})

    def edge(self, connect, feedback=None):
        feedback = feedback or self.pick("none", "tied", "tied", "free", "free", "fixed")
        edge = {"connect": connect, "feedback": feedback}
        edge |= self.some(0.25, gain=self.pick(0.6, 1.5), feedback_gain=self.pick(0.3, 0.7))
        edge |= self.some(0.1, rule=self.pick(*self.rules, "none"), rate=0.03, hebb=0.2)
        if feedback == "free":
            edge |= self.some(0.3, feedback_init="mirror", feedback_rate=0.02)
        return edge | self.some(0.25 * self.is_timed, delay=self.pick(1, 2, 3))

    def unit(self):
        kind = self.pick("rate", "point", "own", "own") if self.units == "mixed" else self.units
        if kind == "leabra":
            return {"unit": kind, "params": {"gain": 25, **self.some(0.2, **LEABRA_OPTIONS)}}
        if kind == "own" and self.method == "euler" and self.chance(0.5):
            more = self.some(0.3, **MEMORIES)
            params = WITH_VARIABLES["params"] | dict.fromkeys(MEMORIES.keys() - more, 0.1)
            variables = WITH_VARIABLES["variables"] | more
            return {
                "unit": WITH_VARIABLES
                | {"params": dict(sorted(params.items())), "variables": variables}
            }
        if kind == "own":
            own = dict(self.pick(*OWN_UNITS))
            if own.pop("is_linear") or self.method == "euler":
                return own
        if kind == "point" and self.method == "euler":
            return {"unit": "point_neuron"}
        return {"unit": self.pick(*RATE_UNITS, "logistic", "logistic")}

    def extras(self, role):
        bias = self.pick("none", "learned", {"init": {"sigma": 0.2}}, {"init": 0.1, "learn": False})
        return {
            "bias": bias,
            **self.some(0.25 * (role == "hidden"), dropout=0.3),
            **self.some(0.25 * self.is_timed, period=self.pick(2, 3), noise=0.05),
        }

    def inhibition(self, pool_size):
        if (kind := self.pick("kwta", "kwta_average", "fffb")) == "fffb":
            return {"kind": kind, **self.some(0.5, gain=1.2)}
        k = self.pick(1, max(pool_size // 4, 1), pool_size - 1)
        return {"kind": kind, **self.pick({"k": k}, {"fraction": 0.3}), **self.some(0.3, q=0.4)}

    def single_units(self):
        count, directed = self.pick(5, 9, 20), self.chance(0.5)
        graph = nx.gnp_random_graph(count, 0.4, int(self.rng.integers(10**6)), directed)
        units = [self.unit(), self.unit()]
        for node in graph:
            role = "input" if node < 2 else "output" if node >= count - 2 else "hidden"
            graph.nodes[node].update(role=role, **self.pick(*units))
        for sender, receiver, edge in graph.edges(data=True):
            edge |= {"weight": self.rng.uniform(0.1, 0.9) * 5 / count}
            edge |= {"direction": "feedback"} if directed and sender > receiver else {}
        return graph

    def settling(self):
        settling = {"method": self.method, "order": self.order}
        is_slow = self.order == "asynchronous" or self.batch == 33  # in the interpreter
        most = self.pick(3, 6) if is_slow else self.pick(4, 15, 30)
        if self.chance(0.25):
            return settling | {"steps": most}
        settling |= {"max_steps": most, "tolerance": self.pick(0.003, 0.03, 0.2)}
        return settling | self.some(
            0.2, min_steps=3, watch="visible", dt=0.5, response_threshold=0.2
        )

    def starts(self, plan):
        settling = [phase.name for phase in plan.phases if not phase.formulas]
        if self.units == "leabra":
            return {}
        sequential = [] if self.plain else ["previous"]
        return {
            name: {"start": self.pick("rest", *sequential, *settling[:place], *settling[:place])}
            for place, name in enumerate(settling)
            if self.chance(0.3)
        }

    def learning(self):
        schedule = {
            "epochs": self.pick([0, 1], [0.5, 1.25, 1.75]),
            "shape": self.pick("steps", "linear", "cosine"),
        }
        schedule["factors"] = [0.8, 0.3, 1.5][: len(schedule["epochs"])]
        return {
            "protocol": self.protocol,
            "rate": self.pick(0.01, 0.05),
            **self.some(0.6, rule=self.pick(*self.rules)),
            **self.pick({}, {}, {}, {"momentum": 0.6}, {"optimiser": "adam"}),
            **self.some(0.2, hebb=0.1, decay=0.02, noise=0.005, schedule=schedule),
            **self.some(0.15, follow_error=True, compensate=True),
        }

    def training(self):
        reduce = self.pick("mean", "sum")
        return {"batch": self.batch, "batch_reduce": reduce, "shuffle": False, "stop": "never"}

    def action(self, plan, in_phase=False):
        layer = self.pick(*plan.layers)
        where = {"layer": layer.name, **self.pick({}, {"units": [0]}, {"fraction": 0.4})}
        p = self.pick(*plan.projections)
        cut = {"sender": p.sender.name, "layer": p.receiver.name, "name": p.name, "fraction": 0.5}
        others = [{"release": where}, {"restore": where}] if in_phase else []
        return self.pick(
            {"lesion": {"layer": layer.name, "fraction": self.pick(0.2, 0.5, 0.9)}},
            {"lesion": where},
            {"lesion": cut},
            {"clamp": {**where, "value": 0.7, "strength": self.pick(1, 0.4)}},
            {"input": {**where, "value": self.pick(0.3, -0.2)}},
            {"noise": {**where, "sigma": 0.05}},
            *others,
        )

    def event_in_phase(self, plan):
        phase = self.pick(*(phase for phase in plan.phases if not phase.formulas))
        at = {"phase": phase.name, "time": self.pick(0, 1, 2, 5) * phase.dt}
        if self.chance(0.2) and not self.of_single_units:
            ends = self.pick(*plan.projections).ends
            settings = f"edges.{'.'.join(ends)}.gain", f"nodes.{ends[1]}.params.tau"
            return {"at": at, "set": {self.pick(*settings): 3.5}}
        return {"at": at, **self.action(plan, in_phase=True)}

    def patterns(self, plan):
        count = 37 if self.batch == 33 else self.pick(3, 5, *[] if self.is_timed else [11])
        arrays = {}
        for layer in plan.visible:
            shape, is_binary = (count, layer.size), self.chance(0.3)
            values = 1.0 if is_binary else self.rng.random(shape)
            arrays[layer.name] = values * (
                self.rng.random(shape) < self.pick(0.15, 0.5, 1 - is_binary / 2)
            )
        has_sequences = plan.is_sequential and self.chance(0.5)
        return Patterns(
            arrays, "random", {"sequence": np.arange(count) // 2} if has_sequences else {}
        )
