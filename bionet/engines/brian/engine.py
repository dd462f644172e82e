"""The Brian2 engine: units live in NeuronGroups, and Brian2 integrates their equations.

Each system of differential equations is a NeuronGroup whose variables are views of the engine's
memory. Brian2's state updater gives the statements of a step, our target compiles them, and the
table calls that code and moves Brian2's clock. All other operations are the compiled engine's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bionet.engines.brian import private
from bionet.engines.compiled.engine import CompiledEngine
from bionet.engines.compiled.linking import Linker
from bionet.engines.compiled.memory import Layout
from bionet.engines.compiled.table import InPython, Row, Rows
from bionet.engines.integration import System, functions, import_brian2
from bionet.plan import Plan
from bionet.program import Program, lower
from bionet.program.operations import Integrate
from bionet.program.passes import optimise

FOR_ONE_STATE = ("separate_phases", "hold_trials")
"""A group holds one state, which every phase and every trial works in."""


@dataclass(frozen=True)
class _Group:
    group: Any
    keys: dict[str, str]
    """The engine's variable for each of the group's."""


class _BrianLinker(Linker):
    def __init__(self, layout: Layout, announce: Any, target: Any) -> None:
        super().__init__(layout, announce)
        self.target = target
        self.clocks: dict[float, Any] = {}
        self.groups: dict[tuple[Any, ...], _Group] = {}

    def _clock(self, dt: str) -> Any:
        brian2, seconds = import_brian2(), float(self.variables[dt].value)
        if seconds not in self.clocks:
            self.clocks[seconds] = brian2.Clock(seconds * brian2.second, name="bionet_clock*")
        return self.clocks[seconds]

    def passing(self, dt: str) -> Rows:
        addresses = (array.ctypes.data for array in private.clock_arrays(self._clock(dt)))
        arguments = dict(zip(("steps", "time", "dt"), addresses, strict=True))
        return [self.kernel("walking.advance_clock", **arguments)]

    def integrate(self, operation: Integrate) -> Row | InPython:
        system = System.of(operation)
        key = operation.derivatives, operation.method, self._clock(operation.dt).name
        if key not in self.groups:
            self.groups[key] = self._group(operation, system)
        group = self.groups[key].group
        if self.target:
            return InPython(lambda _: np.errstate(all="ignore")(group.state_updater.run)())
        code = group.state_updater.codeobj
        addresses = [self.layout[system.keys[name]] for name in code.operands]
        return Row(code.function, [len(group), 1, 0, *addresses])

    def _group(self, operation: Integrate, system: System) -> _Group:
        from bionet.engines.brian.target import CompiledCodeObject, Group

        keys = {name: key for name, key in system.keys.items() if name != "dt"}
        declarations = []
        for name, key in keys.items():
            variable = self.variables[key]
            flags = ["shared"] * (variable.scope == "single") + ["constant"] * (
                variable.lasts == "constant"
            )
            line = f"{name} : {'second' if variable.is_time else 1}"
            declarations += [f"{line} ({', '.join(flags)})" if flags else line] * (
                key not in operation.writes
            )
        group = Group(
            self.layout.size(operation.derivatives[0][0]),
            "\n".join([system.equations, *declarations]),
            method=operation.method,
            clock=self._clock(operation.dt),
            dtype=self.layout.dtype.type,
            namespace=functions(),
            codeobj_class=self.target or CompiledCodeObject,
            name="bionet_units*",
        )
        if not self.target:
            private.prepared_updater(group)
        return _Group(group, keys)


class BrianEngine(CompiledEngine):
    target: Any = None
    """One of Brian2's own classes of code object, to use in place of ours. It is far slower."""

    def __init__(self, source: Plan | Program, shares: CompiledEngine | None = None) -> None:
        super().__init__(source, shares)
        for each in self._brian.groups.values():
            for name, key in each.keys.items():
                private.use_array(each.group, name, self.memory[key])
            if self.target:
                private.prepared_updater(each.group)

    def _program(self, plan: Plan) -> Program:
        return optimise(lower(plan), (*self.without, *FOR_ONE_STATE))

    def _linker(self, layout: Layout) -> Linker:
        self._brian = _BrianLinker(layout, self._listeners.announce, self.target)
        return self._brian

    def _can_share_tests(self) -> bool:
        return False  # other threads would need groups and clocks of their own

    @property
    def groups(self) -> list[Any]:
        """The NeuronGroups. Their variables are called x0, x1 and so on."""
        return [each.group for each in self._brian.groups.values()]
