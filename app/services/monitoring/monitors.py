"""Setting and reading a model's monitor."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

import pyarrow as pa

from app.db import models, monitors, traffic
from app.db.models import ModelRecord
from app.db.monitors import ModelLabel
from app.db.repository import now
from app.errors import InvalidInputError
from app.isolation.pool import Isolate
from app.ml.plan.model import Model
from app.monitoring import report
from app.monitoring.counts import StoredCounts
from app.monitoring.episodes import AlertState
from app.monitoring.keeping import MonitorSettings
from app.monitoring.kept_files import Reader
from app.monitoring.report import TimeRange
from app.monitoring.report_schema import Monitor, OtherVersion
from app.services.backend import Backend
from app.services.monitoring.kept import Kept, read_consistently
from app.serving.cache import load_in_child
from app.storage.store import Store

_OTHER_VERSIONS = 10
# How long a version stays in the Prometheus metrics after its last traffic.
_ACTIVE = timedelta(days=1)


@dataclass(frozen=True)
class _Sources:
    model: ModelRecord
    settings: MonitorSettings
    state: AlertState
    counts: list[StoredCounts]
    kept: Kept  # Its versions are the others.
    rows: dict[str, int]  # by version


@dataclass(frozen=True)
class Monitors:
    backend: Backend

    def set(self, workspace: str, ref: str, settings: MonitorSettings) -> None:
        with self.backend.database.writing(workspace) as connection:
            model = models.get(connection, workspace, ref)
            if settings.id_column == model.summary.target:
                detail = (
                    f"'{settings.id_column}' is the target, so it cannot be the id."
                )
                raise InvalidInputError("invalid_request", detail, ("id_column",))
            monitors.set_settings(connection, workspace, model.name, settings)

    def report_json(
        self, workspace: str, ref: str, times: TimeRange, isolate: Isolate
    ) -> bytes:
        return read_consistently(
            self.backend.database,
            lambda: isolate(_report, self._sources(workspace, ref, times), times),
        )

    def alert_states(
        self, workspace: str | None
    ) -> list[tuple[ModelLabel, AlertState]]:
        """Of the versions that are in use: in one workspace, or in all."""
        with self.backend.database.reading() as connection:
            return monitors.alert_states_since(connection, now() - _ACTIVE, workspace)

    def _sources(self, workspace: str, ref: str, times: TimeRange) -> _Sources:
        since, until = times.since, times.until
        with self.backend.database.reading() as connection:
            model = models.get(connection, workspace, ref)
            rows = traffic.rows_by_version(
                connection, workspace, model.name, since, until
            )
            others = islice((id for id in rows if id != model.id), _OTHER_VERSIONS)
            return _Sources(
                model,
                monitors.settings(connection, workspace, model.name),
                monitors.alert_state(connection, model.id),
                traffic.counts_between(connection, model.id, since, until),
                Kept.of(connection, model, others, since),
                rows,
            )


def _report(
    store: Store, sources: _Sources, times: TimeRange
) -> tuple[bytes, set[str]]:
    reader = Reader(store)

    def load(record: ModelRecord) -> tuple[Model, pa.Table]:
        folders = sources.kept.folders_of(record, "outcomes")
        known = report.outcomes_in(reader, folders, times)
        return load_in_child(store, record).model, known

    model, known = load(sources.model)
    histograms, versions = load_in_child(store, sources.model).histograms, []
    for record in sources.kept.versions:
        other = load(record)
        versions.append(
            OtherVersion(
                model_id=record.id,
                version=record.version,
                rows=sources.rows[record.id],
                **dict(report.accuracy(*other)),
                **report.pair(model, known, *other),
            )
        )
    monitor = Monitor(
        model_id=sources.model.id,
        version=sources.model.version,
        drifting=sources.state.drifted_at is not None,
        degraded=sources.state.degraded,
        settings=sources.settings,
        versions=versions,
        warnings=reader.warnings,
        **vars(times),
        **report.totals_and_periods(
            model, histograms, sources.counts, known, times.step
        ),
    )
    return monitor.model_dump_json().encode(), reader.unreadable
