"""All that a fit knows of the outside: a map, threads, a seed, progress and cancel."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

import numpy as np

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_WORD = (1 << 64) - 1


def _mix(seed: int, key: int) -> int:
    """A seed for child `key` that is unrelated to its parent's and its siblings'."""
    word = (seed * 0x9E3779B97F4A7C15 + key + 1) & _WORD
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        word = (word ^ word >> shift) * multiplier & _WORD
    return (word ^ word >> 31) >> 1


class _Job:
    """What every part of one job shares."""

    def __init__(self, threads: int, on_progress: Callable[[float, str], None]) -> None:
        self.threads = threads
        self.spare_threads = threading.Semaphore(threads - 1)
        self.on_progress = on_progress
        self.lock = threading.Lock()
        self.stage = "starting"
        self.failure: BaseException | None = None


class Context:
    """One part of a job, with a seed that follows from its path, and a share of work.

    Nothing that is fitted depends on the number of threads: seeds come from paths,
    and `map` returns its results in order.
    """

    def __init__(
        self, job: _Job, seed: int, parent: "Context | None" = None, share: float = 1.0
    ) -> None:
        self.seed = seed
        self._job, self._parent, self._share = job, parent, share
        self._done = 0.0

    @classmethod
    def local(
        cls,
        threads: int = 1,
        on_progress: Callable[[float, str], None] = lambda fraction, stage: None,
    ) -> "Context":
        """`on_progress` is called often, from any thread, and may raise to cancel."""
        return cls(_Job(threads, on_progress), seed=0)

    @property
    def threads(self) -> int:
        """The whole job's budget."""
        return self._job.threads

    def seeded(self, seed: int) -> "Context":
        """All of this part's work, under another seed."""
        return Context(self._job, _mix(seed, 0), self)

    def part(self, key: int, share: float = 0.0) -> "Context":
        """The child named `key`, which stands for `share` of this part's work."""
        return Context(self._job, _mix(self.seed, key), self, share)

    def rng(self) -> np.random.Generator:
        """A new generator, which starts from the same state at every call."""
        return np.random.default_rng(self.seed)

    def begin(self, stage: str) -> None:
        self._job.stage = stage
        self.advance(0.0)

    def advance(self, fraction: float) -> None:
        """Count this much more of this part as done. Raises if the job is over."""
        job, part = self._job, self
        if job.failure is not None:
            raise job.failure
        with job.lock:
            while True:
                fraction = min(fraction, 1.0 - part._done)
                part._done += fraction
                if part._parent is None:
                    break
                fraction, part = fraction * part._share, part._parent
        job.on_progress(part._done, job.stage)

    def finish(self) -> None:
        self.advance(1.0)

    def map(
        self,
        function: Callable[[_Item, "Context"], _Result],
        items: Sequence[_Item],
        costs: Sequence[float] | None = None,
    ) -> list[_Result]:
        """Call `function` on each item, with `part(i)`, on whatever threads are idle.

        The items are all of this part's work, divided by their `costs`.
        """
        costs = costs or [1.0] * len(items)
        total = sum(costs)
        parts = [self.part(i, cost / total) for i, cost in enumerate(costs)]
        # The dearest go first, so that no long item is left to run alone at the end.
        order = sorted(range(len(items)), key=lambda i: -costs[i])
        return _Mapping(self._job, function, items, parts, order).run()

    @contextmanager
    def idle_threads(self) -> Iterator[int]:
        """Take every idle thread, for a library that runs its own; yields the count."""
        taken = 0
        while self._job.spare_threads.acquire(blocking=False):
            taken += 1
        try:
            yield 1 + taken
        finally:
            for _ in range(taken):
                self._job.spare_threads.release()


class _Mapping(Generic[_Item, _Result]):
    """One call of `map`. Maps nest, and each takes on threads as others let go."""

    def __init__(
        self,
        job: _Job,
        function: Callable[[_Item, Context], _Result],
        items: Sequence[_Item],
        parts: list[Context],
        order: list[int],
    ) -> None:
        self._job, self._function, self._items, self._parts = (
            job,
            function,
            items,
            parts,
        )
        self._waiting = order[::-1]
        self._results: dict[int, _Result] = {}
        self._helpers: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._working = 1

    def run(self) -> list[_Result]:
        self._work()
        for helper in self._helpers:
            helper.join()
        if self._job.failure is not None:
            raise self._job.failure
        return [self._results[i] for i in range(len(self._items))]

    def _work(self) -> None:
        try:
            while (i := self._next()) is not None:
                self._results[i] = self._function(self._items[i], self._parts[i])
                self._parts[i].finish()
        except BaseException as error:
            self._job.failure = self._job.failure or error
        with self._lock:
            self._working -= 1
            # The last to finish leaves its place in the budget to the caller.
            if self._working:
                self._job.spare_threads.release()

    def _next(self) -> int | None:
        with self._lock:
            if not self._waiting or self._job.failure is not None:
                return None
            i = self._waiting.pop()
            if self._waiting and self._job.spare_threads.acquire(blocking=False):
                self._working += 1
                self._helpers.append(threading.Thread(target=self._work, daemon=True))
                self._helpers[-1].start()
            return i
