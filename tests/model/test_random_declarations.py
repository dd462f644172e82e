"""Random declarations are refused when the graph is checked, or else run as the interpreter does.

They are put into the random networks of the engines' tests. BIONET_TEST_SEEDS chooses others.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
from engines import test_random_networks as networks
from engines.random_networks import random_case

import bionet
from bionet.model.mechanism import REDUCTIONS
from bionet.model.own.declarations import WRITABLE
from bionet.plan import build_plan
from bionet.plan.changes import check_change


class Drawing:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def formula(self, names):
        """It stays small, so that rounding errors do too."""
        a, b, c = (self.pick(*names) for _ in range(3))
        reduced = f"{self.pick(*REDUCTIONS[:-1])}({self.pick(b, f'{b} * {c}')})"
        choices = a, f"{a} - {b}", f"{a} + {reduced}", reduced, f"where({a} > 0.3, {b}, cos({c}))"
        return f"tanh({self.pick(*choices)}) / 2"

    def layer_variable(self, names):
        return {
            "per": self.pick("unit", "unit", "pool", "layer"),
            "lasts": self.pick(*WRITABLE["step"]),
            "at": self.pick(*WRITABLE),
            "start": self.pick(0, 0.2),
            "update": self.formula(names),
        }

    def unit(self):
        names = ["x", "y", "act", "net", "side", "error", "share", "g_i"]
        slope = f"(net + side + x - y - g_i - {self.pick('act', 'v')}) / tau"
        moving = f"dv/dt = {slope}\nact = tanh(v + {self.formula(['v', 'x', 'side'])})"
        still = f"act = tanh(net - g_i + {self.formula(['x', 'y', 'side'])})"
        equations = self.pick(moving, still, f"dact/dt = {slope.replace(' v)', ' act)')}")
        unit = {
            "equations": f"{equations}\nerror = act - side\ng_theta = net",
            "params": {"tau": 5, "share": 0.5},
            "inputs": ["side"],
            "variables": {name: self.layer_variable(names) for name in "xy"},
        }
        return {"unit": unit, "params": None, "inhibition": None}

    def inhibition(self):
        names = ["z", "act", "net", "gain"]
        own = {
            "statements": f"level = {self.formula(names)}\ng_i = level + {self.formula(names)}",
            "variables": {"z": self.layer_variable(names)},
            "params": {"gain": 0.5},
        }
        return {"inhibition": own}

    def built_in_inhibition(self):
        return {"inhibition": self.pick("fffb", {"kind": "kwta", "k": 1})}

    def rule(self):
        names = ["a", "b", "w", "pre_plus", "post_minus", "post_plus"]
        names += [self.pick("pre_net", "post_net", "pre_x", "post_y", "post_error", "w", "w")]
        scopes = "sender", "receiver", "synapse", "projection"
        variables = {
            name: {"per": self.pick(*scopes), "start": 0.1, "update": self.formula(names)}
            for name in "ab"
        }
        change = f"post_plus * {self.pick(*names)} + a * b"
        return {"rule": {"change": change, "bias": self.pick("0", "a"), "variables": variables}}

    def signals(self):
        prefix = self.pick("", "feedback_")
        carried = self.pick("error", "x", "y", "net", "g_e")
        return self.pick({f"{prefix}carries": carried}, {f"{prefix}into": "side"})


@cache
def with_declarations(seed):
    case, drawing = random_case(seed), Drawing(seed)
    graph = case.graph.copy()
    nodes, edges = [*graph.nodes.values()], [x for _, _, x in graph.edges(data=True)]
    if "shape" not in nodes[0]:
        return case
    draws = [(nodes, drawing.unit)] * 3 + [(nodes, drawing.inhibition), (edges, drawing.rule)] * 2
    draws += [(nodes, drawing.built_in_inhibition)] * (seed % 2) + [(edges, drawing.signals)] * 3
    for parts, draw in draws:
        for _ in range(40):
            before = dict(part := drawing.pick(*parts))
            part |= draw()
            with suppress(bionet.TopologyError):
                plan = build_plan(graph, seed)
                for event in plan.settings.events:
                    check_change(graph, plan, event, ())
                break
            part.clear()
            part |= before
    return replace(case, graph=graph)


@networks.seeds(4)
def test_declarations_that_are_accepted_run_as_the_interpreter_does(seed, engine, monkeypatch):
    monkeypatch.setattr(networks, "random_case", with_declarations)
    monkeypatch.setattr(networks, "interpreted", networks.interpreted.__wrapped__)
    ours = networks.on_engine(with_declarations(seed), engine)
    networks.assert_agree(seed, ours, networks.interpreted(seed))
