"""Choosing between one thread and all of them for a booster's rounds, by timing both.

A round is thousands of tiny parallel steps. On idle cores threads speed it up, but when
another process holds a core, every step waits for the thread that has none.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# A round over fewer cells than this is over before a second thread can help.
_CELLS_FOR_THREADS = 30_000
# The slower way is tried again once that would cost this share of the time since.
_TRIAL_SHARE = 0.02


class ThreadTuner:
    def __init__(self, threads: int, cells: int) -> None:
        self.most = min(threads, 1 + cells // _CELLS_FOR_THREADS)
        self._seconds = {self.most: 0.0, 1: 0.0}  # what a round takes, by its threads
        self._since_trial = 0.0

    @contextmanager
    def timing(self, idle: int) -> Iterator[int]:
        """Yields the threads for one round."""
        if self.most == 1 or idle < self.most:
            yield 1
            return
        threads, slower = sorted(self._seconds, key=self._seconds.__getitem__)
        extra = self._seconds[slower] - self._seconds[threads]
        trial = self._since_trial * _TRIAL_SHARE > extra > 0
        if trial:
            threads, self._since_trial = slower, 0.0
        started = time.perf_counter()
        yield threads
        seconds = time.perf_counter() - started
        earlier = 0.0 if trial else self._seconds[threads]
        self._seconds[threads] = 0.7 * earlier + 0.3 * seconds if earlier else seconds
        self._since_trial += seconds
