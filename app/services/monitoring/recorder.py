"""Gathers one process's traffic in memory, and stores it in the background."""

import logging
import threading
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from time import thread_time

import pyarrow as pa

from app.db import monitors, traffic
from app.db.models import ModelRecord
from app.db.repository import now
from app.errors import CoveyError
from app.ids import new_id
from app.ml.monitoring.histograms import Baseline, Histograms
from app.monitoring import kept_files
from app.monitoring.observations import Observation, Tally, Traffic, try_summarise
from app.services.backend import Backend
from app.services.monitoring import alerts
from app.serving.cache import LoadedModel
from app.settings import MEGABYTE

log = logging.getLogger(__name__)

FLUSH_S = 1
# With many busy models, flushes get rarer, to take at most a tenth of a core.
_PAUSE_PER_FLUSH, _LONGEST_PAUSE_S = 10, 30
# Observations are summarised once they reach either of these.
_MOST_REQUESTS, _MOST_MICROSECONDS = 256, 4_000
# What one workspace's kept rows may take while they cannot be stored.
_MOST_WAITING_BYTES = 512 * MEGABYTE


@dataclass
class _Pending:
    """One version's traffic since it was last stored."""

    model: ModelRecord
    # A shadow is not loaded in this process, so its baseline is sent with its counts.
    basis: Histograms | Baseline
    first_at: datetime = field(default_factory=now)
    observations: list[Observation] = field(default_factory=list)
    microseconds: float = 0
    tally: Tally | None = None
    kept: list[pa.Table] = field(default_factory=list)
    kept_bytes: int = 0
    # A commit that seemed to fail may have held, so a retry looks for these first.
    counts_id: str = field(default_factory=partial(new_id, "counts"))
    folder: str | None = None

    def add(self, new: Traffic) -> None:
        self.tally = new.tally if self.tally is None else self.tally + new.tally
        if new.kept is not None:
            self.kept.append(new.kept)
            self.kept_bytes += new.kept.nbytes


class TrafficRecorder:
    """A request never waits for the database or the store, and never fails by this."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._pending: dict[str, _Pending] = {}
        self._lock = threading.Lock()
        # What is being stored, or has failed to be. Newer traffic waits behind it.
        self._taken: dict[str, _Pending] = {}
        self._busy: set[str] = set()
        self._freed = threading.Condition(self._lock)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="traffic", daemon=True)
        self._thread.start()
        self.dropped_rows = 0

    def observe(self, loaded: LoadedModel, seen: Observation) -> None:
        """Small requests are summarised together, by the one that fills the batch."""
        with self._lock:
            pending = self._pending_of(loaded.record, loaded.histograms)
            pending.basis = loaded.histograms
            waiting = pending.observations
            waiting.append(seen)
            pending.microseconds += len(seen.values) * loaded.row_cost
            if (
                len(waiting) < _MOST_REQUESTS
                and pending.microseconds < _MOST_MICROSECONDS
            ):
                return
            pending.observations, pending.microseconds = [], 0
        self.add(
            loaded.record, loaded.histograms, try_summarise(loaded.histograms, waiting)
        )

    def add(
        self, model: ModelRecord, basis: Histograms | Baseline, new: Traffic | None
    ) -> None:
        if new is None:
            return
        with self._lock:
            self.dropped_rows += new.dropped_rows
            if new.kept and self._waiting_bytes(model.workspace) > _MOST_WAITING_BYTES:
                self.dropped_rows += len(new.kept)
                new = Traffic(new.tally, None)
            self._pending_of(model, basis).add(new)

    def flush(self, name: tuple[str, str] | None = None) -> None:
        """Store all traffic, or one workspace's name's. What fails is tried again."""
        with self._lock:
            ids = [
                id
                for id, each in (self._pending | self._taken).items()
                if name in (None, (each.model.workspace, each.model.name))
            ]
        for model_id in ids:
            with self._freed:
                self._freed.wait_for(partial(self._busy.isdisjoint, [model_id]))
                self._busy.add(model_id)
            try:
                self._flush_version(model_id)
            except (CoveyError, OSError) as error:
                log.warning("Traffic is waiting to be stored: %s", error)
            except Exception:
                log.exception("Could not store traffic")
                with self._lock:
                    self._taken.pop(model_id, None)
            finally:
                with self._freed:
                    self._busy.remove(model_id)
                    self._freed.notify_all()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_LONGEST_PAUSE_S)

    def _pending_of(self, model: ModelRecord, basis: Histograms | Baseline) -> _Pending:
        if (pending := self._pending.get(model.id)) is None:
            pending = self._pending[model.id] = _Pending(model, basis)
        return pending

    def _waiting_bytes(self, workspace: str) -> int:
        each = (*self._pending.values(), *self._taken.values())
        return sum(p.kept_bytes for p in each if p.model.workspace == workspace)

    def _flush_version(self, model_id: str) -> None:
        if failed := self._taken.get(model_id):
            self._store(failed)
        with self._lock:
            self._taken.pop(model_id, None)
            if (pending := self._pending.pop(model_id, None)) is None:
                return
            self._taken[model_id] = pending
        self._store(pending)
        with self._lock:
            del self._taken[model_id]

    def _store(self, pending: _Pending) -> None:
        database, model = self._backend.database, pending.model
        if isinstance(baseline := pending.basis, Histograms):
            waiting, pending.observations = pending.observations, []
            if waiting and (new := try_summarise(baseline, waiting)):
                pending.add(new)
            baseline = baseline.baseline
        database.require_room()
        if (tally := pending.tally) is not None:
            with database.writing(model.workspace) as connection:
                if version := monitors.version(connection, model.id):
                    first_at, id = pending.first_at, pending.counts_id
                    alerts.add_counts(
                        connection, version, tally, baseline, first_at, id
                    )
            pending.tally = None
        if pending.kept:
            self._store_kept(pending)

    def _store_kept(self, pending: _Pending) -> None:
        backend, model = self._backend, pending.model
        if pending.folder is not None:
            with backend.database.reading() as connection:
                if traffic.are_listed(connection, [pending.folder]):
                    return
        pending.folder = folder = new_id("files")
        with backend.store.scratch.folder() as staging:
            written = kept_files.write(staging, "predictions", pending.kept)
            backend.publish(staging, folder)
        file = traffic.new_file(
            folder, model.workspace, model.id, written, pending.first_at
        )
        with backend.database.writing(model.workspace) as connection:
            if monitors.version(connection, model.id):
                traffic.add_file(connection, file)

    def _run(self) -> None:
        pause_s, is_last = float(FLUSH_S), False
        while not is_last:
            is_last = self._closed.wait(pause_s)
            started = thread_time()
            self.flush()
            pause_s = _PAUSE_PER_FLUSH * (thread_time() - started)
            pause_s = min(max(FLUSH_S, pause_s), _LONGEST_PAUSE_S)
