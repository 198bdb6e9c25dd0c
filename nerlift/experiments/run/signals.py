"""Requests to stop, held back until the run has saved itself."""

import signal
import threading
from typing import Any, Self


class HeldSignals:
    """Notes Ctrl-C, SIGTERM and submitit's warning of a requeue. A second Ctrl-C is not held."""

    def __init__(self) -> None:
        self.received = 0
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self.received and error_type is None:
            self.pass_on(self.received)

    def hold(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        numbers = [signal.SIGINT, signal.SIGTERM]
        if hasattr(signal, "SIGUSR2") and callable(signal.getsignal(signal.SIGUSR2)):
            numbers.append(signal.SIGUSR2)
        for number in numbers:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                self._handlers[number] = signal.signal(number, self._note)

    def _note(self, number: int, _: object) -> None:
        if number == self.received == signal.SIGINT:
            exit_on(number)
        self.received = number

    def pass_on(self, number: int) -> None:
        """Exit, unless a launcher has its own handler: submitit lets SIGTERM pass, to requeue at SIGUSR2."""
        if self.received == number:
            self.received = 0
        handler = self._handlers.get(number)
        if not callable(handler) or handler is signal.default_int_handler:
            handler = exit_on
        handler(number, None)


def exit_on(number: int, _: object = None) -> None:
    """Unwind, with the status that a shell gives a process which that signal ended."""
    raise SystemExit(128 + number)
