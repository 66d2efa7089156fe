"""Prometheus metrics, counted in plain lists and added up over processes when read.

prometheus_client's multiprocess mode takes a lock and writes to a mapped file for each
count. That is 15 times slower, and would add about 3% to a one-row prediction.
"""

import os
import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import orjson
import psutil
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from app.api.shadows import Shadows
from app.services.monitoring.recorder import TrafficRecorder
from app.serving.cache import ModelCache

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BOUNDS = (1e-4, 2.5e-4, 1e-3, 2.5e-3, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0)
_WRITE_EVERY_S = 1
_HELP = {
    "model_cache_loads": "Models loaded.",
    "model_cache_evictions": "Models evicted from the cache.",
    "model_cache_models": "Models in the cache.",
    "model_cache_bytes": "The size of the models in the cache.",
    "unkept_predictions": "Predictions that were not kept, since none could be stored.",
    "shadow_scored": "Requests that a shadow scored.",
    "shadow_failed": "Requests that a shadow could not score.",
    "shadow_dropped": "Requests that a shadow skipped, since it was too far behind.",
}


@dataclass
class _Snapshot:
    pid: int
    # For each operation and status: the count in each bucket, then the sum of seconds.
    requests: list[tuple[str, int, list[float]]]
    # By their names in `_HELP`.
    counters: dict[str, int]
    gauges: dict[str, int]


class MetricsRecorder:
    """Counts requests. Each process writes its counts to `folder`, to be summed."""

    def __init__(
        self,
        cache: ModelCache,
        traffic: TrafficRecorder,
        shadows: Shadows,
        folder: Path | None,
    ) -> None:
        self._cache, self._traffic, self._shadows = cache, traffic, shadows
        self._folder = folder
        self._requests: dict[tuple[str, int], list[float]] = {}
        self._write_lock = threading.Lock()
        self._closed = threading.Event()
        if folder is not None:
            threading.Thread(target=self._write_periodically, daemon=True).start()

    def count(self, operation: str, status: int, seconds: float) -> None:
        """Call this only on the event loop."""
        histogram = self._requests.get((operation, status))
        if histogram is None:
            histogram = self._requests[operation, status] = [0.0] * (len(_BOUNDS) + 2)
        histogram[bisect_left(_BOUNDS, seconds)] += 1
        histogram[-1] += seconds

    def render(self, jobs: dict[tuple[str, str], int]) -> bytes:
        snapshots = [self._snapshot()]
        if self._folder is not None:
            # Every process answers from the same files, so no counter seems to fall.
            self._write_snapshot(self._folder)
            files = self._folder.glob("*.json")
            snapshots = [_Snapshot(**orjson.loads(f.read_bytes())) for f in files]
        return generate_latest(_Totals(snapshots, jobs))

    def close(self) -> None:
        self._closed.set()

    def _snapshot(self) -> _Snapshot:
        cache = self._cache
        return _Snapshot(
            os.getpid(),
            [
                (*key, histogram.copy())
                for key, histogram in self._requests.copy().items()
            ],
            {
                "model_cache_loads": cache.loads,
                "model_cache_evictions": cache.evictions,
                "unkept_predictions": self._traffic.dropped_rows,
                **{f"shadow_{k}": n for k, n in self._shadows.results.items()},
            },
            {
                "model_cache_models": len(cache.ids()),
                "model_cache_bytes": cache.size_bytes(),
            },
        )

    def _write_snapshot(self, folder: Path) -> None:
        temporary = folder / f"{os.getpid()}.tmp"
        with self._write_lock, suppress(OSError):
            temporary.write_bytes(orjson.dumps(self._snapshot()))
            temporary.replace(temporary.with_suffix(".json"))

    def _write_periodically(self) -> None:
        while self._folder and not self._closed.wait(_WRITE_EVERY_S):
            self._write_snapshot(self._folder)


@dataclass
class _Totals(Collector):
    snapshots: list[_Snapshot]
    jobs: dict[tuple[str, str], int]

    def collect(self) -> Iterator[Metric]:
        yield from self._requests()
        yield from self._counters_and_gauges()
        jobs = GaugeMetricFamily(
            "covey_jobs", "Jobs in the database.", labels=["kind", "status"]
        )
        for labels, count in self.jobs.items():
            jobs.add_metric(labels, count)
        yield jobs
        queued = sum(n for (_, status), n in self.jobs.items() if status == "queued")
        yield GaugeMetricFamily("covey_queue_length", "Jobs waiting to run.", queued)

    def _requests(self) -> Iterator[Metric]:
        totals: dict[tuple[str, str], list[float]] = {}
        for snapshot in self.snapshots:
            for operation, status, histogram in snapshot.requests:
                total = totals.setdefault(
                    (operation, str(status)), [0.0] * len(histogram)
                )
                total[:] = map(sum, zip(total, histogram, strict=True))
        names = ["operation", "status"]
        counts = CounterMetricFamily(
            "covey_requests", "Requests answered.", labels=names
        )
        times = HistogramMetricFamily(
            "covey_request_seconds", "The time to answer a request.", labels=names
        )
        edges = [*map(str, _BOUNDS), "+Inf"]
        for labels, (*buckets, seconds) in totals.items():
            counts.add_metric(labels, sum(buckets))
            cumulative = list(zip(edges, accumulate(buckets), strict=True))
            times.add_metric(labels, cumulative, seconds)
        yield from (counts, times)

    def _counters_and_gauges(self) -> Iterator[Metric]:
        counters: Counter[str] = Counter()
        gauges: Counter[str] = Counter()
        for snapshot in self.snapshots:
            counters.update(snapshot.counters)
            if psutil.pid_exists(snapshot.pid):
                gauges.update(snapshot.gauges)
        for family, values in (
            (CounterMetricFamily, counters),
            (GaugeMetricFamily, gauges),
        ):
            for name, value in values.items():
                yield family(f"covey_{name}", _HELP[name], value)
