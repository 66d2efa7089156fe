"""Choosing between one thread and all of them for a booster's rounds, by timing both.

A round is many tiny parallel steps. On idle cores threads speed it up, but not when
another process holds a core, or when the cores share no cache and the table is small.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# The slower way is tried again once that would cost this share of the time since.
_TRIAL_SHARE = 0.02


class ThreadTuner:
    def __init__(self, most: int) -> None:
        self.most = most
        self._seconds = {self.most: 0.0, 1: 0.0}  # what a round takes, by its threads
        self._since_trial = 0.0

    @contextmanager
    def timing(self, idle: int, rounds: int = 1) -> Iterator[int]:
        """Yields the threads for these rounds."""
        if self.most == 1 or idle < self.most:
            yield idle
            return
        threads, slower = sorted(self._seconds, key=self._seconds.__getitem__)
        extra = self._seconds[slower] - self._seconds[threads]
        trial = self._since_trial * _TRIAL_SHARE > extra * rounds > 0
        if trial:
            threads, self._since_trial = slower, 0.0
        started = time.perf_counter()
        yield threads
        seconds = (time.perf_counter() - started) / rounds
        earlier = 0.0 if trial else self._seconds[threads]
        self._seconds[threads] = 0.7 * earlier + 0.3 * seconds if earlier else seconds
        self._since_trial += seconds * rounds
