"""Messages and progress bars. They go to stderr, so that stdout holds results alone."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

log = logging.getLogger("kechat")
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_SECONDS_BETWEEN_LINES = 20


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(record.getMessage())


log.addHandler(_Handler())
log.setLevel(logging.INFO)
log.propagate = False


@contextmanager
def progress_bar(title: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1, detail="")`. Without a terminal, it logs a line now and then."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        console=stderr,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=120,
        disable=not (stderr.is_terminal and log.isEnabledFor(logging.INFO)),
    )
    task = bar.add_task(title, total=total, completed=done, detail="")
    last_line = time.monotonic()

    def advance(amount: int = 1, detail: str = "") -> None:
        nonlocal last_line
        bar.update(task, advance=amount, detail=detail)
        if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line, state = time.monotonic(), bar.tasks[0]
            minutes, seconds = divmod(int(state.time_remaining or 0), 60)
            left = "" if state.time_remaining is None else f"{minutes}:{seconds:02} left"
            log.info("%s %d/%d  %s  %s", title, state.completed, total, left, detail)

    if not bar.disable:
        bar.start()
    try:
        yield advance
    finally:
        if not bar.disable:
            bar.stop()
