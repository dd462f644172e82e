"""Hold back Ctrl+C and SIGTERM until a run is between two chunks."""

import signal
import threading
from typing import Any, Self


class DeferredSignals:
    """A first signal waits for `deliver` or the end of the block. A second one acts at once.

    Either way it goes to the handler that the caller had, which is then in place again.
    """

    def __init__(self) -> None:
        self.pending: int | None = None
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        self._hold()
        return self

    def __exit__(self, *error: object) -> None:
        self._release()

    def deliver(self) -> None:
        """Pass a held signal to the caller's handler. This returns only if that handler does."""
        self._release()
        self._hold()

    def _hold(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._note)

    def _note(self, number: int, frame: object) -> None:
        impatient, self.pending = self.pending is not None, number
        if impatient:
            self.deliver()

    def _release(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())
        if (number := self.pending) is not None:
            self.pending = None
            signal.raise_signal(number)
