"""Merges counts and kept files into ever longer periods, and deletes expired files.

Every HTTP process does this. Each step checks under the workspace's lock that no other
has come first.
"""

import logging
import random
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import batched

from app.db import traffic
from app.db.repository import now
from app.db.traffic import File, Part
from app.errors import CoveyError
from app.ids import new_id
from app.monitoring import counts, kept_files
from app.services.backend import Backend
from app.settings import MEGABYTE

log = logging.getLogger(__name__)

_MINUTE, _HOUR, _DAY = 60, 3_600, 86_400
# In seconds: a period's length, and the age at which parts are merged into it.
_COUNT_SPANS = {_MINUTE: 2 * _MINUTE, _HOUR: _DAY, _DAY: 35 * _DAY}
_FILE_SPANS = {_MINUTE: _MINUTE, _HOUR: 2 * _MINUTE, _DAY: _HOUR}
_LARGE_FILE_BYTES = 64 * MEGABYTE
_FILES_AT_ONCE = 500
_PAUSE_S = 10


class Compactor:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._database = backend, backend.database
        self._closed = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="compaction", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def expire(self) -> None:
        with self._database.reading() as connection:
            expired = traffic.expired_files(connection)
        by_version = defaultdict(list)
        for file in expired:
            by_version[file.workspace, file.model_id].append(file)
        for (workspace, _), files in by_version.items():
            for some in batched(files, _FILES_AT_ONCE, strict=False):
                with self._database.writing(workspace) as connection:
                    if traffic.are_free(connection, some):
                        traffic.delete_files(connection, [file.id for file in some])

    def merge(self, time: datetime) -> None:
        """Merge what is old enough at this time."""
        for span_s, age_s in _COUNT_SPANS.items():
            with self._database.reading() as connection:
                before = _period_start(time.timestamp() - age_s, span_s)
                parts = traffic.counts_to_merge(connection, span_s, before)
            for group in _by_period(parts, span_s):
                self._merge_counts(group, span_s)
        for span_s, age_s in _FILE_SPANS.items():
            with self._database.reading() as connection:
                before = _period_start(time.timestamp() - age_s, span_s)
                files = traffic.files_to_merge(connection, span_s, before)
            for kind in kept_files.SCHEMAS:
                for period in _by_period([f for f in files if f.kind == kind], span_s):
                    for run in _up_to_a_large_file(period):
                        self._merge_files(run, span_s)

    def _merge_counts(self, parts: list[Part], span_s: int) -> None:
        with self._database.writing(parts[0].workspace) as connection:
            if stored := traffic.take_counts(connection, parts):
                merged = _merged(parts, new_id("counts"), span_s)
                total = counts.encode(counts.total(stored))
                traffic.add_counts(connection, merged, total)

    def _merge_files(self, files: list[File], span_s: int) -> None:
        store, first = self._backend.store, files[0]
        if len(files) == 1:
            return self._leave_unmerged(files, span_s)
        self._database.require_room()
        ids, folder = [file.id for file in files], new_id("files")
        with store.scratch.folder() as staging:
            reader = kept_files.Reader(store)
            written = kept_files.write(staging, first.kind, reader.read(ids))
            if unreadable := [file for file in files if file.id in reader.unreadable]:
                return self._leave_unmerged(unreadable, span_s)
            self._backend.publish(staging, folder)
        merged = replace(_merged(files, folder, span_s), size_bytes=written.size_bytes)
        with self._database.writing(first.workspace) as connection:
            if is_first := traffic.are_free(connection, files):
                traffic.delete_files(connection, ids)
                traffic.add_file(connection, merged)
        if not is_first:
            self._backend.discard(folder)
        return None

    def _leave_unmerged(self, files: list[File], span_s: int) -> None:
        with self._database.writing(files[0].workspace) as connection:
            for file in files:
                traffic.set_span(connection, file, span_s)

    def _run(self) -> None:
        # At random times, so that processes seldom do the same work.
        while not self._closed.wait(_PAUSE_S * random.uniform(0.5, 1.5)):
            try:
                self.expire()
                self.merge(now())
            except (CoveyError, OSError) as error:
                log.warning("Could not merge or expire traffic: %s", error)
            except Exception:
                log.exception("Could not merge or expire traffic")


def _period_start(epoch_s: float, span_s: int) -> datetime:
    return datetime.fromtimestamp(epoch_s // span_s * span_s, UTC)


def _by_period[P: Part](parts: Sequence[P], span_s: int) -> list[list[P]]:
    groups = defaultdict(list)
    for part in parts:
        start = _period_start(part.first_at.timestamp(), span_s)
        groups[part.model_id, start].append(part)
    return list(groups.values())


def _up_to_a_large_file(files: list[File]) -> Iterator[list[File]]:
    run: list[File] = []
    size = 0
    for file in files:
        size += file.size_bytes
        if run and (size > _LARGE_FILE_BYTES or len(run) == _FILES_AT_ONCE):
            yield run
            run, size = [], file.size_bytes
        run.append(file)
    yield run


def _merged[P: Part](parts: list[P], id: str, span_s: int) -> P:
    """`parts` start with the oldest."""
    last_at = max(part.last_at for part in parts)
    rows = sum(part.rows for part in parts)
    return replace(parts[0], id=id, last_at=last_at, span_s=span_s, rows=rows)
