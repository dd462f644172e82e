"""emergent's own Leabra (github.com/emer/leabra, v2 at commit 79e931d), as a peer and a reference.

`BIONET_GO_LEABRA` names a program built on that library. It reads one JSON command on each line,
and answers each with one line. `Go` below uses all the commands that it must know.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bionet.plan import Layer, Plan, Projection

PROGRAM = os.environ.get("BIONET_GO_LEABRA")
TYPES = {"input": "Input", "hidden": "Super", "output": "Target"}

OF_UNITS = {
    "tau": "Act.Dt.VmTau", "tau_g": "Act.Dt.GTau", "V_start": "Act.Init.Vm",
    "decay": "Act.Init.Decay", "gbar_e": "Act.Gbar.E", "gbar_i": "Act.Gbar.I", "g_l": "Act.Gbar.L",
    "E_e": "Act.Erev.E", "E_l": "Act.Erev.L", "E_i": "Act.Erev.I", "E_k": "Act.Erev.K",
    "theta": "Act.XX1.Thr", "gain": "Act.XX1.Gain", "smoothing": "Act.XX1.NVar",
    "onset": "Act.XX1.VmActThr", "send_above": "Act.OptThresh.Send",
    "send_change": "Act.OptThresh.Delta", "clamp_max": "Act.Clamp.Range.Max",
    "soft_clamp": "Act.Clamp.Gain", "clamp_share": "Act.Clamp.AvgGain", "adaptation": "Act.Gbar.K",
    "adaptation_rate": "Act.KNa.Rate", "fast_rise": "Act.KNa.Fast.Rise",
    "fast_max": "Act.KNa.Fast.Max", "tau_fast": "Act.KNa.Fast.Tau",
    "middle_rise": "Act.KNa.Med.Rise", "middle_max": "Act.KNa.Med.Max",
    "tau_middle": "Act.KNa.Med.Tau", "slow_rise": "Act.KNa.Slow.Rise",
    "slow_max": "Act.KNa.Slow.Max", "tau_slow": "Act.KNa.Slow.Tau",
    "expected_activity": "Inhib.ActAvg.Init", "activity_factor": "Inhib.ActAvg.Adjust",
    "activity_trials": "Inhib.ActAvg.Tau", "avg_start": "Learn.ActAvg.Init",
    "tau_instant": "Learn.ActAvg.SSTau", "tau_short": "Learn.ActAvg.STau",
    "tau_medium": "Learn.ActAvg.MTau", "medium_share": "Learn.ActAvg.LrnM",
    "long_start": "Learn.AvgL.Init", "long_gain": "Learn.AvgL.Gain", "long_min": "Learn.AvgL.Min",
    "long_trials": "Learn.AvgL.Tau", "hebbian_min": "Learn.AvgL.LrnMin",
    "hebbian_max": "Learn.AvgL.LrnMax", "modulation_min": "Learn.AvgL.ModMin",
    "correlation_trials": "Learn.CosDiff.Tau",
}  # fmt: skip
OF_FFFB = {
    "gain": "Gi", "forward_gain": "FF", "feedback_gain": "FB", "offset": "FF0", "lag": "FBTau",
    "peak_share": "MaxVsAvg",
}  # fmt: skip
OF_RULES = {
    "error": "XCal.MLrn", "hebbian": "XCal.LLrn", "reversal": "XCal.DRev",
    "least_activity": "XCal.DThr", "least_sender": "XCal.LrnThr", "norm_trials": "Norm.DecayTau",
    "norm_min": "Norm.NormMin", "norm_rate": "Norm.LrComp", "momentum_rate": "Momentum.LrComp",
    "balance_above": "WtBal.AvgThr", "balance_low": "WtBal.LoThr",
    "balance_low_gain": "WtBal.LoGain", "balance_high": "WtBal.HiThr",
    "balance_high_gain": "WtBal.HiGain",
}  # fmt: skip


def _of_layer(layer: Layer) -> dict[str, Any]:
    unit, fffb = layer.parameters, layer.inhibition_parameters
    found = {theirs: unit[ours] for ours, theirs in OF_UNITS.items()}
    found |= {
        "Act.Clamp.Hard": not unit["soft_clamp"],
        "Act.Clamp.Avg": bool(unit["clamp_share"]),
        "Act.KNa.On": bool(unit["adaptation"]),
        "Inhib.ActAvg.Fixed": bool(unit["fixed_activity"]),
        "Inhib.ActAvg.UseFirst": unit["first_trials"] == 2,
        "Learn.AvgL.ErrMod": bool(unit["error_modulated"]),
    }
    for prefix, level in {"": "Layer", "pool_": "Pool", "self_": "Self"}.items():
        found[f"Inhib.{level}.On"] = bool(fffb.get(f"{prefix}gain"))
        names = {"gain": "Gi", "lag": "Tau"} if level == "Self" else OF_FFFB
        found |= {f"Inhib.{level}.{x}": fffb[prefix + ours] for ours, x in names.items() if fffb}
    return {f"Layer.{name}": value for name, value in found.items()}


def _of_path(p: Projection) -> dict[str, Any]:
    found: dict[str, Any] = {"Learn": p.learning is not None}
    if p.learning:
        rule = {
            name: p.learning.parameters.get(ours)
            for name, ours in p.learning.rule.written_as.items()
        }
        found |= {theirs: rule[ours] for ours, theirs in OF_RULES.items()}
        found |= {
            "Lrate": p.learning.rate,
            "XCal.SetLLrn": not rule["adaptive"],
            "Norm.On": bool(rule["normalise"]),
            "Momentum.On": bool(rule["momentum"]),
            "Momentum.MTau": 1 / (1 - (rule["momentum"] or 0)),
            "WtBal.On": bool(rule["balance"]),
            "WtSig.SoftBound": bool(rule["soft_bound"]),
            "WtSig.Gain": p.synapse.parameters["contrast"],
            "WtSig.Off": p.synapse.parameters["offset"],
        }
    scales = {"Path.WtScale.Rel": p.gain, "Path.WtScale.Abs": p.absolute_gain}
    return scales | {f"Path.Learn.{name}": value for name, value in found.items()}


def _numbers(layer: Layer) -> Any:
    """Go's number for each of our units. It counts pool by pool."""
    return np.argsort(layer.pool_units.ravel())


class Go:
    """The network of a Plan, in Go. Patterns and results have their units in our order."""

    def __init__(self, plan: Plan, weights: Mapping[str, Any]) -> None:
        assert PROGRAM, "set BIONET_GO_LEABRA"
        self.plan, self.layers = plan, sorted(plan.layers, key=lambda layer: layer.place)
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([PROGRAM], **pipes)
        self.connections = {p: p.wiring.connections(weights[p.key]) for p in plan.projections}
        self.ask(
            "build",
            Layers=[self._layer(layer) for layer in self.layers],
            Paths=[self._path(p) for p in plan.projections],
        )
        sheet = {f"#{layer.name}": _of_layer(layer) for layer in self.layers}
        # A later entry wins, so paths that are alone come after those that are selected by type.
        paths = sorted(plan.projections, key=lambda p: self._selector(p).startswith("#"))
        for p in paths:
            assert self._selector(p) not in sheet, "only one pair of layers may have two paths"
            sheet[self._selector(p)] = _of_path(p)
        texts = {k: {x: str(v).lower() for x, v in values.items()} for k, values in sheet.items()}
        self.ask("params", Params=[{"Sel": key, "Values": each} for key, each in texts.items()])
        self.reset()

    def __enter__(self) -> "Go":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def ask(self, command: str, **fields: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        line = json.dumps({"Op": command, **fields}, default=lambda array: array.tolist())
        print(line, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def _layer(self, layer: Layer) -> dict[str, Any]:
        sheet = np.array((1, *layer.shape)[-2:])
        shape = [*layer.pools, *(sheet // layer.pools)] if layer.pool_count > 1 else sheet
        return {"Name": layer.name, "Type": TYPES[layer.role], "Shape": np.array(shape)}

    def _selector(self, p: Projection) -> str:
        """Two paths between one pair of layers have one name, so an inhibitory one goes by type."""
        if len(p.beside(self.plan.projections)) == 1:
            return f"#{p.sender.name}To{p.receiver.name}"
        return ".InhibPath" if p.into == "g_i" else ".LateralPath"

    def _path(self, p: Projection) -> dict[str, Any]:
        kind = {"#": "Inhib" if p.into == "g_i" else "Forward"}.get(self._selector(p)[0])
        path = {
            "From": p.sender.name,
            "To": p.receiver.name,
            "Type": kind or self._selector(p)[1:-4],
        }
        if p.wiring.shape == (1, p.sender.size, p.receiver.size):
            return path
        senders, receivers, _ = self.connections[p]
        pairs = _numbers(p.sender)[senders], _numbers(p.receiver)[receivers]
        return {**path, "Pairs": np.column_stack(pairs)}

    def reset(self) -> None:
        """Start afresh from the first weights."""
        self.ask("init", Seed=1)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "start.wts")).write_text(self._weight_file)
            self.ask("open", File=str(path))

    @cached_property
    def _weight_file(self) -> str:
        """With all their digits."""

        def rows(p: Projection) -> Iterable[dict[str, Any]]:
            senders, receivers, values = self.connections[p]
            for unit in np.unique(receivers):
                own = np.flatnonzero(receivers == unit)
                listed = {"Si": _numbers(p.sender)[senders[own]], "Wt": values[own]}
                yield {"Ri": _numbers(p.receiver)[unit], "N": len(own), **listed}

        layers = [
            {
                "Layer": layer.name,
                "Paths": [
                    {"From": p.sender.name, "Rs": [*rows(p)]}
                    for p in self.plan.projections
                    if p.receiver is layer
                ],
            }
            for layer in self.layers
        ]
        return json.dumps({"Layers": layers}, default=lambda array: array.tolist())

    def _pattern(self, pattern: Mapping[str, Any]) -> dict[str, Any]:
        order = {layer.name: layer.pool_units.ravel() for layer in self.layers}
        return {name: np.ravel(values)[order[name]] * 1.0 for name, values in pattern.items()}

    def lesion(self, name: str, units: Sequence[int]) -> None:
        self.ask("lesion", Layer=name, Units=_numbers(self.plan.layer(name))[list(units)])

    def trial(
        self, pattern: Mapping[str, Any], variables: Sequence[str], learn: bool = True
    ) -> dict[tuple[str, str], Any]:
        """Cycles × units, by layer and by emergent's name for the variable."""
        wanted = [(layer, name) for layer in self.layers for name in variables]
        found = self.ask(
            "trial",
            Patterns=[self._pattern(pattern)],
            Record=[f"{layer.name}.{name}" for layer, name in wanted],
            Learn=learn,
            Quarters=[25] * 4,
            CourseOrder=any(layer.parameters["late_clamp"] for layer in self.layers),
        )
        return {
            (x.name, name): np.array(found[f"{x.name}.{name}"])[:, _numbers(x)]
            for x, name in wanted
        }

    def weights(self) -> dict[str, Any]:
        """Senders × receivers, by the key of each projection."""
        paths = [p for x in self.layers for p in self.plan.projections if p.receiver is x]
        found = {}
        for p, path in zip(paths, self.ask("weights"), strict=True):
            senders, receivers, values = np.array(path["Rows"]).T
            ends = (
                x.pool_units.ravel()[k.astype(int)]
                for x, k in ((p.sender, senders), (p.receiver, receivers))
            )
            found[p.key] = np.zeros(p.wiring.matrix_shape)
            found[p.key][tuple(ends)] = values
        return found

    def seconds_a_trial(self, patterns: Iterable[Mapping[str, Any]], trials: int) -> float:
        """Of training, timed inside Go."""
        listed = [self._pattern(pattern) for pattern in patterns]
        return self.ask("time", Patterns=listed, Trials=trials, Learn=True, Quarters=[25] * 4)  # type: ignore[no-any-return]
