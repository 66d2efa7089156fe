"""Aliases: where each points, where it pointed before, and what it has on trial.

Whoever changes one holds its workspace's lock. Each change advances the catalog, and
writes its event.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, and_, func, select

from app.db import catalog, events
from app.db.tables import alias_history, aliases, models, trials

DEFAULT_ALIAS = "production"
LATEST = "latest"
_MOVES_KEPT = 100

TrialEnd = Literal["promoted", "replaced", "rolled_back", "removed"]


class AliasKey(NamedTuple):
    workspace: str
    name: str
    alias: str

    def __str__(self) -> str:
        return f"{self.name}@{self.alias}"


@dataclass(frozen=True)
class Trial:
    """A second version that an alias is trying out."""

    model_id: str
    # The share of requests that it answers. None is the shadow, where it scores all.
    share: float | None


@dataclass(frozen=True)
class AliasRecord:
    alias: str
    version: int
    rollback_version: int | None


def same_alias(one: FromClause, other: FromClause) -> ColumnElement[bool]:
    return and_(*(one.c[name] == other.c[name] for name in AliasKey._fields))


# For each alias, the entry of its history that a rollback would return to. Deleted
# versions have left the history, which can leave the current one on top.
_latest = (
    select(*aliases.c[AliasKey._fields], func.max(alias_history.c.position).label("at"))
    .join(alias_history, same_alias(aliases, alias_history))
    .where(alias_history.c.model_id != aliases.c.model_id)
    .group_by(*aliases.c[AliasKey._fields])
    .subquery()
)
ROLLBACKS = select(alias_history.c.model_id).join(
    _latest,
    same_alias(_latest, alias_history) & (_latest.c.at == alias_history.c.position),
)


def split_ref(ref: str) -> tuple[str, str]:
    """The name and what follows its `@`. A bare name means production."""
    name, at, suffix = ref.partition("@")
    return name, suffix if at else DEFAULT_ALIAS


def trial_of(connection: Connection, workspace: str, ref: str) -> Trial | None:
    """None for an id, a version and `latest`, since no name or alias is like them."""
    return _trial(connection, AliasKey(workspace, *split_ref(ref)))


def holder(connection: Connection, key: AliasKey) -> str | None:
    """The id of the model that the alias points at."""
    query = select(aliases.c.model_id).filter_by(**key._asdict())
    model_id: str | None = connection.scalar(query)
    return model_id


def of_name(connection: Connection, workspace: str, name: str) -> list[str]:
    query = select(aliases.c.alias).filter_by(workspace=workspace, name=name)
    return sorted(connection.scalars(query))


def records(connection: Connection, workspace: str, name: str) -> list[AliasRecord]:
    """The name's aliases, in their order."""
    history, earlier = alias_history.c, models.alias()
    rollbacks = (
        ROLLBACKS.add_columns(history.alias)
        .where(history.workspace == workspace, history.name == name)
        .subquery()
    )
    query = (
        select(aliases.c.alias, models.c.version, earlier.c.version)
        .join_from(aliases, models, models.c.id == aliases.c.model_id)
        .outerjoin(rollbacks, rollbacks.c.alias == aliases.c.alias)
        .outerjoin(earlier, earlier.c.id == rollbacks.c.model_id)
        .where(aliases.c.workspace == workspace, aliases.c.name == name)
    )
    return [AliasRecord(*row) for row in sorted(connection.execute(query))]


def move(
    connection: Connection, key: AliasKey, model_id: str, key_name: str, *, forced: bool
) -> None:
    """Send all of the alias's requests to this model."""
    if trial := _trial(connection, key):
        reason: TrialEnd = "promoted" if trial.model_id == model_id else "replaced"
        end_trial(connection, key, key_name, reason)
    if (earlier := holder(connection, key)) == model_id:
        return
    if earlier is not None:
        _remember(connection, key, earlier)
    _point(connection, key, model_id, key_name, forced=forced)


def roll_back(connection: Connection, key: AliasKey, key_name: str) -> bool:
    """Undo the trial, or else the last move. False if there is neither."""
    if end_trial(connection, key, key_name, "rolled_back"):
        return True
    history = alias_history.c
    this = [history[name] == value for name, value in key._asdict().items()]
    query = ROLLBACKS.add_columns(history.position).where(*this)
    if (earlier := connection.execute(query).first()) is None:
        return False
    undone = history.position >= earlier.position
    connection.execute(alias_history.delete().where(*this, undone))
    _point(connection, key, earlier.model_id, key_name, rollback=True)
    return True


def remove(connection: Connection, key: AliasKey, key_name: str) -> None:
    end_trial(connection, key, key_name, "removed")
    connection.execute(alias_history.delete().filter_by(**key._asdict()))
    _point(connection, key, None, key_name)


def start_trial(
    connection: Connection, key: AliasKey, trial: Trial, key_name: str, *, forced: bool
) -> None:
    if _trial(connection, key) == trial:
        return
    end_trial(connection, key, key_name, "replaced")
    connection.execute(trials.insert(), key._asdict() | vars(trial))
    data = _about(connection, trial) | {"forced": forced}
    _record(connection, key, key_name, "trial.started", data)


def end_trial(
    connection: Connection, key: AliasKey, key_name: str, reason: TrialEnd
) -> bool:
    """False if none is running."""
    if (trial := _trial(connection, key)) is None:
        return False
    connection.execute(trials.delete().filter_by(**key._asdict()))
    data = _about(connection, trial) | {"reason": reason}
    _record(connection, key, key_name, "trial.ended", data)
    return True


def _trial(connection: Connection, key: AliasKey) -> Trial | None:
    query = select(trials.c.model_id, trials.c.share).filter_by(**key._asdict())
    row = connection.execute(query).first()
    return None if row is None else Trial(*row)


def _remember(connection: Connection, key: AliasKey, model_id: str) -> None:
    position, this = alias_history.c.position, key._asdict()
    last = connection.scalar(select(func.max(position)).filter_by(**this)) or 0
    entry = this | {"position": last + 1, "model_id": model_id}
    connection.execute(alias_history.insert(), entry)
    too_old = position <= last + 1 - _MOVES_KEPT
    connection.execute(alias_history.delete().filter_by(**this).where(too_old))


def _point(
    connection: Connection,
    key: AliasKey,
    model_id: str | None,
    key_name: str,
    *,
    forced: bool = False,
    rollback: bool = False,
) -> None:
    data = {
        "from_version": _version(connection, holder(connection, key)),
        "to_version": _version(connection, model_id),
        "rollback": rollback,
        "forced": forced,
    }
    connection.execute(aliases.delete().filter_by(**key._asdict()))
    if model_id is not None:
        connection.execute(aliases.insert(), key._asdict() | {"model_id": model_id})
    _record(connection, key, key_name, "alias.moved", data)


def _version(connection: Connection, model_id: str | None) -> int | None:
    version: int | None = connection.scalar(
        select(models.c.version).filter_by(id=model_id)
    )
    return version


def _about(connection: Connection, trial: Trial) -> dict[str, Any]:
    version = _version(connection, trial.model_id)
    return {"version": version, "share": trial.share, "shadow": trial.share is None}


def _record(
    connection: Connection,
    key: AliasKey,
    key_name: str,
    type: events.EventType,
    data: dict[str, Any],
) -> None:
    catalog.advance(connection)
    about = {"model": key.name, "alias": key.alias}
    events.add(connection, key.workspace, key_name, type, about | data)
