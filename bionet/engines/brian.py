"""The Brian2 engine: units live in NeuronGroups, and Brian2 integrates their equations.

`Network.run` takes a tenth of a second to start, far longer than a phase. So each group is
prepared once, and the generated loops then call its state updater for every step. The groups'
variables are views of the engine's memory, so nothing is copied between Brian2 and the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

from bionet.engines.compiled import CompiledEngine
from bionet.engines.generator import integration_calls
from bionet.engines.populations import Integrator
from bionet.engines.statements import abstract_code, import_brian2
from bionet.model import formula
from bionet.model.units import Curve, is_time
from bionet.plan import Plan


class BrianEngine(CompiledEngine):
    def __init__(self, plan: Plan, shares: CompiledEngine | None = None) -> None:
        self.groups: dict[tuple[Integrator, float, int, int], Any] = {}
        super().__init__(plan, shares)

    def _replacements(self) -> dict[str, Callable[..., Any]]:
        updaters: dict[str, dict[tuple[int, int], Callable[[], None]]] = {}
        for integrator, phase, start, stop in integration_calls(self.layout):
            key = integrator, self.plan.phases[phase].dt, start, stop
            if key not in self.groups:
                self.groups[key] = self._group(*key)
            step = partial(self.groups[key].state_updater.codeobj.run_block, "run")
            updaters.setdefault(integrator.name, {})[phase, start] = step
        return {name: _dispatcher(steps) for name, steps in updaters.items()}

    def listen(self, listeners: Any) -> None:
        super().listen(listeners)
        # exp overflows on its way to a logistic unit's 0; divergence is caught elsewhere.
        for name in ("advance", "test", "learn_one"):
            setattr(self.code, name, np.errstate(all="ignore")(getattr(self.code, name)))

    def _group(self, integrator: Integrator, dt: float, start: int, stop: int) -> Any:
        brian2 = import_brian2()
        population, stage = integrator.population, integrator.stage
        unit = population.unit
        integrated = [name for name, _ in stage.derivatives]
        used = {n for name, source in stage.assignments for n in (name, *formula.names(source))}
        in_equations = {n for _, source in stage.derivatives for n in formula.names(source)}
        kept = sorted(used & {*population.stored, *unit.parameters})
        declarations = [
            f"{name} : {'second' if name in unit.parameters and is_time(name) else 1}"
            for name in sorted({*kept, *in_equations} - {*integrated, "ms"})
        ]
        group = brian2.NeuronGroup(
            stop - start,
            "\n".join([stage.equations, *declarations]),
            method=lambda equations, variables, method_options=None: abstract_code(
                stage, integrator.method, equations, variables
            ),
            dt=dt * brian2.ms,
            dtype=self.plan.dtype.type,
            namespace={
                name: as_function(curve, self.memory[f"{population.key}_{name}"][:-1])
                for name, curve in unit.curves.items()
            },
            codeobj_class=brian2.NumpyCodeObject,
            name="bionet_units*",
        )
        for name in kept:
            array = self.memory[f"{population.key}_{name}"][start:stop]
            group.variables[name].device.arrays[group.variables[name]] = array
        # Brian2 compares float32 values with 1e50, and collects all the process's garbage.
        with np.errstate(over="ignore"), mock.patch("brian2.core.network.gc"):
            brian2.Network(group).run(0 * brian2.ms, namespace={})
        # A float64 dt would turn every float32 array that it meets into float64.
        namespace = group.state_updater.codeobj.namespace
        clock = brian2.NumpyCodeObject.generator_class.get_array_name(group.variables["dt"])
        namespace[clock] = group.clock.variables["dt"].get_value().astype(self.plan.dtype)
        return group


def _dispatcher(steps: dict[tuple[int, int], Callable[[], None]]) -> Callable[..., None]:
    return lambda memory, phase, start, stop: steps[phase, start]()


def as_function(curve: Curve, samples: Any) -> Any:
    interpolate = partial(np.interp, xp=curve.grid, fp=samples.astype(float))
    function = import_brian2().Function(lambda x: interpolate(x), arg_units=[1], return_unit=1)
    function.implementations.add_implementation("numpy", lambda x: interpolate(x))
    return function
