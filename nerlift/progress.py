"""Progress of long work on standard error: a bar on a terminal, and now and then a line elsewhere."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30


@contextmanager
def showing_progress(work: str, total: float, done: float = 0) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes how much of `total` is done."""
    console = Console(stderr=True)
    started = last_line = time.monotonic()

    def write_line(reached: float) -> None:
        nonlocal last_line
        if (now := time.monotonic()) - last_line >= SECONDS_BETWEEN_LINES and done < reached < total:
            last_line, left = now, (now - started) * (total - reached) / (reached - done)
            log.info(
                "%s: %.0f%%, about %.0f:%02.0f left", work, 100 * reached / total, *divmod(int(left), 60)
            )

    if not (console.is_terminal and log.isEnabledFor(logging.INFO)):
        yield write_line
        return
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    with progress.Progress(
        work, *columns, console=console, transient=True, refresh_per_second=2, speed_estimate_period=300
    ) as bar:
        task = bar.add_task("", total=total, completed=int(done))
        yield lambda reached: bar.update(task, completed=reached)
