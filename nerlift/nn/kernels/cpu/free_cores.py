"""How many cores this process really gets.

OpenMP's threads wait for each other by spinning. Where other programs take some of the cores, each of the
many waits in a step lasts a whole turn of the scheduler, and one thread would be several times as fast.
"""

import sys
import time

if sys.platform != "win32":
    from resource import RUSAGE_SELF, getrusage

_SECONDS_BETWEEN_LOOKS, _SECONDS_HELD_BACK = 0.25, 10.0
# A quiet machine pushes a thread off its core a few times a second, and a busy one hundreds of times.
_MOST_PUSHES_A_SECOND = 60


def _reading() -> tuple[float, float, int]:
    pushes = 0 if sys.platform == "win32" else getrusage(RUSAGE_SELF).ru_nivcsw
    return time.monotonic(), time.process_time(), pushes


class FreeCores:
    def __init__(self) -> None:
        self._last, self._limit, self._held_until = _reading(), sys.maxsize, 0.0

    def of(self, wanted: int) -> int:
        """Return the threads to use now. After a while it tries them all again."""
        if wanted > 1 and time.monotonic() - self._last[0] > _SECONDS_BETWEEN_LOOKS:
            before, self._last = self._last, _reading()
            seconds, work, pushes = (now - then for now, then in zip(self._last, before, strict=True))
            threads = min(wanted, self._limit)
            if threads > 1 and pushes > _MOST_PUSHES_A_SECOND * seconds * threads:
                self._limit = max(1, min(threads - 1, round(work / seconds)))
                self._held_until = self._last[0] + _SECONDS_HELD_BACK
            elif self._last[0] > self._held_until:
                self._limit = sys.maxsize
        return min(wanted, self._limit)
