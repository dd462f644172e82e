"""Tell listeners of the events at which a table comes back to Python."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from bionet.engines.compiled.reading import Reader
from bionet.plan.variables import find_variable
from bionet.program.structure import phase_key
from bionet.scheduler.events import TRIAL_EVENTS, Callback, Event


class Listeners:
    reader: Reader
    """It is given once the memory has been laid out."""

    def __init__(self) -> None:
        self.interrupted: tuple[int, int] | None = None
        """The phase and the workspace, while a listener has interrupted a phase."""
        self.slot: int | None = None
        """The workspace, while a listener has interrupted a trial at any moment."""
        self.step = 0
        self.originals: NDArray[Any] | None = None
        """Those of the patterns that are being trained on."""
        self.listen({})

    def listen(self, callbacks: Mapping[str, Sequence[Callback]]) -> None:
        self.callbacks = callbacks
        self.events = tuple(name for name in TRIAL_EVENTS if callbacks.get(name))

    @contextmanager
    def also(self, name: str, callback: Callback | None) -> Iterator[None]:
        """One more listener, if there is one, which is told first."""
        callbacks = self.callbacks
        if callback:
            self.listen({**callbacks, name: [callback, *callbacks.get(name, ())]})
        try:
            yield
        finally:
            if callback:
                self.listen(callbacks)

    def announce(self, name: str, index: int, slot: int) -> None:
        memory, program = self.reader.memory, self.reader.program
        phase = program.plan.phases[index]
        has_stepped = not (name.endswith("started") or phase.formulas)
        self.step = int(memory.view(phase_key(index, "steps"), slot)[0]) if has_stepped else 0

        def activity(layer_name: str) -> NDArray[Any]:
            layer = program.plan.layer(layer_name)
            if name == "trial_started":
                key = f"{layer.key}_pattern"
            elif name in ("phase_settled", "trial_ended") or phase.formulas:
                key = program.activity(layer, index)
            else:
                key = program.phases[index].places.get(f"{layer.key}_act", f"{layer.key}_act")
            return memory.read(key, slot).reshape(layer.shape)

        def variable(*names: Hashable) -> NDArray[Any]:
            if len(names) != 2:
                return self.reader.by_name(*names)
            return self.reader.at_event(find_variable(program.plan, names), name, index, slot)

        pattern = memory.view("chosen", slot)[0]
        if self.originals is not None and not memory.control.testing:
            pattern = self.originals[pattern]
        event = Event(
            name,
            epoch=memory.control.epoch[0] + 1,
            activity=activity,
            variable=variable,
            learning=bool(memory["learning"][0]),
            pattern=int(pattern),
            phase=None if name.startswith("trial") else phase.name,
            step=self.step,
            time=self.step * phase.dt,
        )
        self.interrupted = (index, slot) if name in ("phase_started", "step_ended") else None
        self.slot = slot
        try:
            for callback in self.callbacks[name]:
                callback(event)
        finally:
            self.interrupted = self.slot = None
