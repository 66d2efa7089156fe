"""A parallel map that can nest, since all maps of a job share one budget of threads."""

import threading
from collections.abc import Callable
from typing import Protocol


class HasFailure(Protocol):
    """The first error in any of a job's maps, which stops them all."""

    failure: BaseException | None


class ThreadMap[Result]:
    """Calls `call(i)` for each i in `order`, on as many threads as are spare."""

    def __init__(
        self,
        job: HasFailure,
        call: Callable[[int], Result],
        order: list[int],
        spare_threads: threading.Semaphore,
    ) -> None:
        self._job, self._call = job, call
        self._spare_threads = spare_threads
        self._waiting = order[::-1]
        self._results: dict[int, Result] = {}
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._working = 1

    def run(self) -> dict[int, Result]:
        self._work()
        for thread in self._threads:
            thread.join()
        if self._job.failure is not None:
            raise self._job.failure
        return self._results

    def _work(self) -> None:
        try:
            while (i := self._next()) is not None:
                self._results[i] = self._call(i)
        except BaseException as error:
            self._job.failure = self._job.failure or error
        with self._lock:
            self._working -= 1
            # The last to finish leaves its place in the budget to the caller.
            if self._working:
                self._spare_threads.release()

    def _next(self) -> int | None:
        with self._lock:
            if not self._waiting or self._job.failure is not None:
                return None
            i = self._waiting.pop()
            if self._waiting and self._spare_threads.acquire(blocking=False):
                self._working += 1
                self._threads.append(threading.Thread(target=self._work, daemon=True))
                self._threads[-1].start()
            return i
