"""An LRU cache of loaded models, within a budget of bytes."""

import threading
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from time import monotonic

from app.db.models import ModelRecord
from app.ml.monitoring.histograms import Histograms
from app.ml.plan.model import Model
from app.serving.scoring import answer_bytes, load_model
from app.storage.artifacts import Artifact
from app.storage.store import Store

# Each loaded model holds a file open, and many systems allow a process only 1,024.
_MAX_MODELS = 512
_BYTES_PER_MICROSECOND = 1_000


@dataclass(slots=True)
class LoadedModel:
    record: ModelRecord
    model: Model
    histograms: Histograms
    used_at: float
    # Roughly, for one row: its answer's bytes, and the microseconds to make that.
    row_bytes: int = field(init=False)
    row_cost: float = field(init=False)

    def __post_init__(self) -> None:
        self.row_bytes, sets_bytes = answer_bytes(self.model)
        writing = (self.row_bytes + sets_bytes) / _BYTES_PER_MICROSECOND
        self.row_cost = self.model.cost + writing


def load_in_child(store: Store, record: ModelRecord) -> LoadedModel:
    """For a short-lived process, which keeps only its last few models."""
    return LoadedModel(record, *_load_recent(store, record.artifact), monotonic())


def _load(store: Store, artifact: Artifact) -> tuple[Model, Histograms]:
    model = load_model(store, artifact)
    return model, Histograms(model)


_load_recent = lru_cache(maxsize=4)(_load)


class ModelCache:
    """Evicts the least recently used. A hit takes no lock; a load stalls no other."""

    def __init__(self, store: Store, budget_bytes: int) -> None:
        self._store = store
        self._budget = budget_bytes
        self._loaded: dict[str, LoadedModel] = {}
        self._loading: dict[str, Future[LoadedModel]] = {}
        self._lock = threading.Lock()
        self._loaders = ThreadPoolExecutor(8, thread_name_prefix="load")
        self.loads = 0
        self.evictions = 0

    def get(self, model_id: str) -> LoadedModel | None:
        loaded = self._loaded.get(model_id)
        if loaded is not None:
            loaded.used_at = monotonic()
        return loaded

    def load(self, record: ModelRecord) -> Future[LoadedModel]:
        """Load a model on a thread. Concurrent calls for one model share a future."""
        with self._lock:
            if record.id not in self._loading:
                self._loading[record.id] = self._loaders.submit(self._load, record)
            return self._loading[record.id]

    def ids(self) -> set[str]:
        return set(self._loaded)

    def size_bytes(self) -> int:
        return sum(m.record.artifact.size_bytes for m in list(self._loaded.values()))

    def drop(self, model_ids: Collection[str]) -> None:
        with self._lock:
            for model_id in model_ids:
                self._loaded.pop(model_id, None)

    def close(self) -> None:
        self._loaders.shutdown(wait=False, cancel_futures=True)

    def _load(self, record: ModelRecord) -> LoadedModel:
        try:
            loaded = LoadedModel(
                record, *_load(self._store, record.artifact), monotonic()
            )
            with self._lock:
                self._evict_for(record.artifact.size_bytes)
                self._loaded[record.id] = loaded
                self.loads += 1
            return loaded
        finally:
            with self._lock:
                del self._loading[record.id]

    def _evict_for(self, needed: int) -> None:
        """Evict until `needed` bytes fit. A model over the budget is served alone."""
        excess = self.size_bytes() + needed - self._budget
        for oldest in sorted(self._loaded.values(), key=lambda m: m.used_at):
            if excess <= 0 and len(self._loaded) < _MAX_MODELS:
                break
            del self._loaded[oldest.record.id]
            excess -= oldest.record.artifact.size_bytes
            self.evictions += 1
