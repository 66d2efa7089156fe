"""What a fit is given to run with: a seed, threads or a cluster, and progress."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from app.ml.thread_map import ThreadMap

_WORD = (1 << 64) - 1
# Enough work units to even out unequal ones, and few enough to be cheap to send.
_UNITS_PER_THREAD = 4
_POLL_S = 0.1


def _mix(seed: int, key: int) -> int:
    """A seed for child `key` that is unrelated to its parent's and its siblings'."""
    word = (seed * 0x9E3779B97F4A7C15 + key + 1) & _WORD
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        word = (word ^ word >> shift) * multiplier & _WORD
    return (word ^ word >> 31) >> 1


@dataclass(frozen=True)
class WorkUnit:
    """Some items of one `distribute`, which another machine works through in turn."""

    seed: int
    items: dict[int, Any]  # by their places in the whole
    costs: list[float]

    def run(
        self, function: Callable[[Any, Context], Any], report: Callable[[float], None]
    ) -> dict[int, Any]:
        whole = Context(
            _JobState(1, lambda fraction, stage: report(fraction)), self.seed
        )
        results, total = {}, sum(self.costs)
        for (i, item), cost in zip(self.items.items(), self.costs, strict=True):
            part = whole.part(i, cost / (total or 1))
            results[i] = function(item, part)
            part.finish()
        return results


class Cluster(Protocol):
    """Other machines, which run a job's work units."""

    @property
    def threads(self) -> int: ...

    def share(self, value: object, make: Callable[[], object]) -> None:
        """From now on `value` is not sent: each worker calls `make` once instead."""

    def start(
        self,
        function: Callable[[Any, Context], Any],
        units: Sequence[tuple[WorkUnit, Callable[[float], None]]],
    ) -> list[Future[dict[int, Any]]]:
        """Each unit comes with a listener, for every further fraction that is done."""


class _JobState:
    """What every part of one job shares."""

    def __init__(
        self,
        threads: int,
        on_progress: Callable[[float, str], None],
        cluster: Cluster | None = None,
    ) -> None:
        self.threads = threads
        self.cluster = cluster
        self.spare_threads = threading.Semaphore(threads - 1)
        self.on_progress = on_progress
        self.lock = threading.Lock()
        self.stage = "starting"
        self.failure: BaseException | None = None


class Context:
    """One part of a job, with a seed that follows from its path, and a share of work.

    Nothing that is fitted depends on the number of threads or machines: seeds come
    from paths, and `map` and `distribute` return their results in order.
    """

    def __init__(
        self,
        job: _JobState,
        seed: int,
        parent: Context | None = None,
        share: float = 1.0,
    ) -> None:
        self.seed = seed
        self._job, self._parent, self._share = job, parent, share
        self._done = 0.0
        # How much of the cluster this part should fill; its siblings fill the rest.
        self._cluster_share: float = parent._cluster_share if parent else 1.0

    @classmethod
    def local(
        cls,
        threads: int = 1,
        on_progress: Callable[[float, str], None] = lambda fraction, stage: None,
        cluster: Cluster | None = None,
    ) -> Context:
        """`on_progress` is called often, from any thread, and may raise to cancel."""
        return cls(_JobState(threads, on_progress, cluster), seed=0)

    @property
    def threads(self) -> int:
        """The whole job's budget."""
        return self._job.threads

    @property
    def width(self) -> int:
        """How many items of a `distribute` can run at once."""
        return (self._job.cluster or self._job).threads

    @property
    def is_remote(self) -> bool:
        """Whether `distribute` sends its items away, where each has one thread."""
        return self._job.cluster is not None

    def seeded(self, seed: int) -> Context:
        """All of this part's work, under another seed."""
        return self.at(_mix(seed, 0))

    def at(self, seed: int) -> Context:
        """All of this part's work, with the very seed that another part has."""
        return Context(self._job, seed, self)

    def part(self, key: int, share: float = 0.0) -> Context:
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
        if self._job.failure is not None:
            raise self._job.failure
        self._job.on_progress(self._count(fraction), self._job.stage)

    def finish(self) -> None:
        self.advance(1.0)

    def map[Item, Result](
        self,
        function: Callable[[Item, Context], Result],
        items: Sequence[Item],
        costs: Sequence[float] | None = None,
    ) -> list[Result]:
        """Call `function` on each item, with `part(i)`, on whatever threads are idle.

        The items are all of this part's work, divided by their `costs`.
        """
        parts, order = self._divide(len(items), costs)
        spare = self._job.spare_threads
        call = partial(_run_item, function, items, parts)
        results = ThreadMap(self._job, call, order, spare).run()
        return [results[i] for i in range(len(items))]

    def distribute[Item, Result](
        self,
        function: Callable[[Item, Context], Result],
        items: Sequence[Item],
        costs: Sequence[float] | None = None,
        divides: Callable[[Item], bool] = lambda item: False,
    ) -> list[Result]:
        """`map`, for work that is worth sending to a cluster if the job has one.

        The function, items and results must pickle, and the function must change
        nothing that it is given. An item that `divides` calls `distribute` itself.
        While there are too few items to fill the cluster, it stays here to do so.
        """
        cluster = self._job.cluster
        if cluster is None or len(items) < 2:
            return self.map(function, items, costs)
        parts, order = self._divide(len(items), costs)
        wanted = max(
            round(_UNITS_PER_THREAD * cluster.threads * self._cluster_share), 1
        )
        kept = [i for i in order if len(items) < wanted and divides(items[i])]
        sent = [i for i in order if i not in kept]
        groups = [sent[k::wanted] for k in range(min(wanted, len(sent)))]
        futures = cluster.start(
            function, [self._work_unit(items, parts, g) for g in groups]
        )
        for i in kept:
            parts[i]._cluster_share *= parts[i]._share
        # These mostly wait for work units, so each has a thread outside the budget.
        spare = threading.Semaphore(len(kept))
        call = partial(_run_item, function, items, parts)
        results = ThreadMap(self._job, call, kept, spare).run()
        results |= self._gather(futures)
        return [results[i] for i in range(len(items))]

    def replicate[Result](self, make: Callable[[Context], Result]) -> Result:
        """`make(self)`, for a value too large to send: each worker makes its own."""
        value = make(self)
        if self._job.cluster is not None:
            self._job.cluster.share(value, partial(_make_again, make, self.seed))
        return value

    @contextmanager
    def idle_threads(self, most: int) -> Iterator[int]:
        """For code that runs its own threads: this one, and any that are idle."""
        taken = 0
        while taken + 1 < most and self._job.spare_threads.acquire(blocking=False):
            taken += 1
        try:
            yield taken + 1
        finally:
            for _ in range(taken):
                self._job.spare_threads.release()

    def _count(self, fraction: float) -> float:
        """Pass progress up to the whole job, and give how much of that is done."""
        part = self
        with self._job.lock:
            while True:
                fraction = min(fraction, 1.0 - part._done)
                part._done += fraction
                if part._parent is None:
                    return part._done
                fraction, part = fraction * part._share, part._parent

    def _divide(
        self, count: int, costs: Sequence[float] | None
    ) -> tuple[list[Context], list[int]]:
        """A part for each item, and the order to take them in."""
        costs = costs or [1.0] * count
        total = sum(costs)
        parts = [self.part(i, cost / total) for i, cost in enumerate(costs)]
        # The costliest go first, so that no long item is left to run alone at the end.
        return parts, sorted(range(count), key=lambda i: -costs[i])

    def _work_unit(
        self, items: Sequence[Any], parts: list[Context], group: list[int]
    ) -> tuple[WorkUnit, Callable[[float], Any]]:
        shares = [parts[i]._share for i in group]
        unit = WorkUnit(self.seed, {i: items[i] for i in group}, shares)
        return unit, self.part(0, sum(shares))._count

    def _gather(self, futures: list[Future[dict[int, Any]]]) -> dict[int, Any]:
        results: dict[int, Any] = {}
        waiting = set(futures)
        while waiting:
            done, waiting = wait(waiting, _POLL_S, FIRST_EXCEPTION)
            for future in done:
                results |= future.result()
            self.advance(0.0)
        return results


def _run_item[Item, Result](
    function: Callable[[Item, Context], Result],
    items: Sequence[Item],
    parts: Sequence[Context],
    i: int,
) -> Result:
    result = function(items[i], parts[i])
    parts[i].finish()
    return result


def _make_again[Result](make: Callable[[Context], Result], seed: int) -> Result:
    return make(Context(_JobState(1, lambda fraction, stage: None), seed))
