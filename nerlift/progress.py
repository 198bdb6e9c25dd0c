"""Progress of long work on standard error: a bar on a terminal, and now and then a line elsewhere."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from rich import progress
from rich.console import Console

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 20.0

Reach = Callable[[float], None]


@contextmanager
def showing_progress(work: str, total: float | None = None, done: float = 0) -> Iterator[Reach]:
    """Yield a function that takes how much of `total` is done. With no total, the time so far is shown."""
    if not log.isEnabledFor(logging.INFO):
        yield lambda reached: None
        return
    console = Console(stderr=True)
    with _bar(console, work, total, done) if console.is_terminal else _lines(work, total, done) as reach:
        yield reach


@contextmanager
def _bar(console: Console, work: str, total: float | None, done: float) -> Iterator[Reach]:
    clock = progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn()
    columns = progress.BarColumn(), progress.TaskProgressColumn(), clock
    with progress.Progress(
        work, *columns, console=console, transient=True, refresh_per_second=2, speed_estimate_period=300
    ) as bar:
        task = bar.add_task("", total=total, completed=int(done))
        yield lambda reached: bar.update(task, completed=reached)


@contextmanager
def _lines(work: str, total: float | None, done: float) -> Iterator[Reach]:
    """A thread writes them, since one step of the work may take minutes."""
    started, ended, latest = time.monotonic(), Event(), [done]

    def write() -> None:
        while not ended.wait(SECONDS_BETWEEN_LINES):
            seconds, reached = time.monotonic() - started, latest[0]
            line = f"{work}: {_clock(seconds)} so far"
            if total and done < reached < total:
                left = seconds * (total - reached) / (reached - done)
                line = f"{work}: {reached / total:.0%}, about {_clock(left)} left"
            # Not `log.info`, which the work may have silenced for its own details.
            log.handle(log.makeRecord(log.name, logging.INFO, __file__, 0, line, (), None))

    Thread(target=write, daemon=True).start()
    try:
        yield lambda reached: latest.__setitem__(0, reached)
    finally:
        ended.set()


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))
