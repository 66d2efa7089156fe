"""Stores counts, and raises `model.drifted` and `model.degraded`.

The caller holds the workspace's lock, so only one replica can open an episode.
"""

from datetime import datetime, timedelta

from app.db import events, monitors, traffic
from app.db.database import Connection
from app.db.monitors import ModelLabel
from app.db.repository import now
from app.ml.monitoring.histograms import Baseline
from app.ml.monitoring.live_drift import judge
from app.monitoring import counts
from app.monitoring.degradation import Verdict
from app.monitoring.episodes import Window
from app.monitoring.observations import Tally


def add_counts(
    connection: Connection,
    model: ModelLabel,
    tally: Tally,
    baseline: Baseline,
    first_at: datetime,
    id: str,
) -> None:
    """Repeating this with the same `id` adds nothing."""
    if traffic.has_counts(connection, id):
        return
    time = now()
    part = traffic.Part(
        id=id,
        workspace=model.workspace,
        model_id=model.id,
        first_at=first_at,
        last_at=time,
        rows=tally.rows,
    )
    traffic.add_counts(connection, part, counts.encode(tally.counts))

    def latest(wanted: int) -> Window:
        rows, stored = traffic.latest_counts(connection, model.id, wanted)
        return Window(rows, judge(baseline, counts.total(stored)))

    state = monitors.alert_state(connection, model.id)
    days_rows = traffic.rows_since(connection, model.id, time - timedelta(days=1))
    if window := state.check_drift(tally.rows, days_rows, latest, time):
        data = {
            "rows": window.rows,
            "columns": window.drifted_columns,
            "prediction": window.drift.prediction.drifted,
        }
        data |= model.event_data
        events.add(connection, model.workspace, None, "model.drifted", data)
    monitors.set_alert_state(connection, model.id, state)


def add_verdict(connection: Connection, model: ModelLabel, verdict: Verdict) -> None:
    state = monitors.alert_state(connection, model.id)
    if verdict.degradation and not state.degraded:
        data = {"outcomes": verdict.outcomes, **verdict.degradation.model_dump()}
        data |= model.event_data
        events.add(connection, model.workspace, None, "model.degraded", data)
    if verdict.degradation or verdict.has_recovered:
        state.degraded = verdict.degradation is not None
    monitors.set_alert_state(connection, model.id, state)
