"""Each name's monitor settings, and the state of each version's alerts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from app.db import catalog
from app.db.repository import now
from app.db.tables import alert_states, models, monitors
from app.monitoring.episodes import AlertState
from app.monitoring.keeping import MonitorSettings


@dataclass(frozen=True)
class ModelLabel:
    """What names a model, without its documents."""

    id: str
    workspace: str
    name: str
    version: int

    @property
    def event_data(self) -> dict[str, Any]:
        return {"model": self.name, "version": self.version, "model_id": self.id}


_VERSION = models.c["id", "workspace", "name", "version"]


def version(connection: Connection, model_id: str) -> ModelLabel | None:
    row = connection.execute(select(*_VERSION).filter_by(id=model_id)).first()
    return None if row is None else ModelLabel(*row)


def settings(connection: Connection, workspace: str, name: str) -> MonitorSettings:
    query = select(*monitors.c[tuple(MonitorSettings.model_fields)])
    row = connection.execute(query.filter_by(workspace=workspace, name=name)).first()
    return MonitorSettings(**row._asdict()) if row else MonitorSettings()


def set_settings(
    connection: Connection, workspace: str, name: str, new: MonitorSettings
) -> None:
    key = {"workspace": workspace, "name": name}
    connection.execute(monitors.delete().filter_by(**key))
    connection.execute(monitors.insert(), key | new.model_dump())
    catalog.advance(connection)


def forget_if_unused(connection: Connection, workspace: str, name: str) -> None:
    """So that a new model of the same name does not keep rows without being told to."""
    key = {"workspace": workspace, "name": name}
    has_versions = select(models.c.id).filter_by(**key).exists()
    connection.execute(monitors.delete().filter_by(**key).where(~has_versions))


def alert_state(connection: Connection, model_id: str) -> AlertState:
    query = select(alert_states.c.state).filter_by(model_id=model_id)
    return connection.scalar(query) or AlertState()


def set_alert_state(connection: Connection, model_id: str, state: AlertState) -> None:
    """The caller holds the workspace's lock."""
    values = {"state": state, "updated_at": now()}
    update = alert_states.update().filter_by(model_id=model_id)
    if not connection.execute(update, values).rowcount:
        connection.execute(alert_states.insert(), values | {"model_id": model_id})


def alert_states_since(
    connection: Connection, since: datetime, workspace: str | None
) -> list[tuple[ModelLabel, AlertState]]:
    """Of one workspace, or of all."""
    query = select(*_VERSION, alert_states.c.state).join_from(alert_states, models)
    query = query.where(alert_states.c.updated_at >= since)
    if workspace is not None:
        query = query.where(models.c.workspace == workspace)
    return [(ModelLabel(*row[:-1]), row.state) for row in connection.execute(query)]
