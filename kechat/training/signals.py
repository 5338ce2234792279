"""Turning Ctrl-C and SIGTERM into a request to stop after the current step."""

import signal
import threading
from types import FrameType
from typing import Any

from kechat.progress import log


class StopRequest:
    """While this is entered, the first signal is only noted. A second Ctrl-C stops at once."""

    def __init__(self, *, alone: bool) -> None:
        """Unless `alone`, a second Ctrl-C may only be a launcher passing the first one on."""
        self._alone = alone
        self.signal = 0
        self._before: dict[signal.Signals, Any] = {}

    def __enter__(self) -> "StopRequest":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._before[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.signal == number == signal.SIGINT and self._alone:
            raise KeyboardInterrupt
        if not self.signal:
            log.info("Stopping after this step, to save.")
        self.signal = self.signal or number


def stop_as_signalled(number: int) -> BaseException:
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
