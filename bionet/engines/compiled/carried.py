"""What the phases of one trial leave for the next, such as a context layer's copy.

Training, tests and trials by hand do not disturb each other's.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from bionet.engines.compiled.memory import Memory


class Carried:
    def __init__(self, memory: Memory) -> None:
        self.memory, program = memory, memory.layout.program
        phases = (each for phase in program.phases for each in phase.operations)
        written = {
            x for each in (*program.trial_start, *phases, *program.trial_end) for x in each.writes
        }
        self.in_sequence, self.in_run = (
            sorted(key for key in written if program.variables[key].lasts == lasts)
            for lasts in ("sequence", "run")
        )
        self.count_by_hand = 0
        self.forget()

    def __bool__(self) -> bool:
        return bool(self.in_sequence or self.in_run)

    def forget(self) -> None:
        """The next trial by hand starts a new sequence."""
        layout = self.memory.layout
        starts = {key: layout.program.variables[key].value for key in self.in_sequence}
        self.by_hand = {key: layout.pack(key, x).astype(layout.dtype) for key, x in starts.items()}

    @contextmanager
    def in_a_test(self) -> Iterator[None]:
        """Put everything back afterwards, apart from the sequence of trials by hand."""
        keys = [*self.in_run, *(() if self.memory.control.by_hand else self.in_sequence)]
        before = {key: self.memory[key].copy() for key in keys}
        try:
            yield
        finally:
            for key, values in before.items():
                self.memory[key][:] = values

    @contextmanager
    def in_a_trial_by_hand(self) -> Iterator[None]:
        """Each such trial has fresh noise, and follows on from the one before."""
        self.count_by_hand += 1
        self.memory.control.by_hand = self.count_by_hand
        self._exchange()
        try:
            yield
        finally:
            self.memory.control.by_hand = 0
            self._exchange()

    def _exchange(self) -> None:
        for key, values in self.by_hand.items():
            values[:], self.memory[key][:] = self.memory[key].copy(), values.copy()
