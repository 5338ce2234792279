"""What libraries print while the client runs becomes a line of progress, and spoils no screen."""

import io
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STDERR = 2
_DECORATION = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\|[ #0-9\u2588-\u258f]*\||[━╸╺]+")


class ProgressStream(io.TextIOBase):
    """Stands in for `sys.stderr`, and passes on the words of the last line written."""

    encoding = "utf-8"

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self._on_line = on_line

    def write(self, text: str) -> int:
        if lines := _DECORATION.sub(" ", text).strip().splitlines():
            self._on_line(" ".join(lines[-1].split()))
        return len(text)

    def isatty(self) -> bool:
        return True  # or a download would draw no bar

    def fileno(self) -> int:
        # Textual's own stand-in answers -1. A download's bar makes a lock, which under the spawn
        # start method starts a process that is handed this number, and fails on a negative one.
        return _STDERR


@contextmanager
def native_stderr_to(stream: ProgressStream) -> Iterator[None]:
    """Catch what C libraries write to descriptor 2. Textual draws on a copy of the real one."""

    def relay() -> None:
        with os.fdopen(reading, encoding="utf-8", errors="replace") as lines:
            for line in lines:
                stream.write(line)

    reading, writing = os.pipe()
    original = sys.stderr, sys.__stderr__
    with os.fdopen(os.dup(_STDERR), "w", encoding="utf-8", errors="replace") as terminal:
        sys.stderr = sys.__stderr__ = terminal  # type: ignore[misc]
        os.dup2(writing, _STDERR)
        os.close(writing)
        threading.Thread(target=relay, daemon=True).start()
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), _STDERR)
            sys.stderr, sys.__stderr__ = original  # type: ignore[misc]
