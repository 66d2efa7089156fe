"""Aliases: where each points, where it pointed before, and what it has on trial."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from app.db.tables import trials

DEFAULT_ALIAS = "production"


@dataclass(frozen=True)
class Trial:
    """A second version that an alias is trying out."""

    model_id: str
    # The share of requests that it answers. None is the shadow, where it scores all.
    share: float | None


def split_ref(ref: str) -> tuple[str, str]:
    """The name and what follows its `@`. A bare name means production."""
    name, at, suffix = ref.partition("@")
    return name, suffix if at else DEFAULT_ALIAS


def trial_of(connection: Connection, workspace: str, ref: str) -> Trial | None:
    """None for an id, a version and `latest`, since no name or alias is like them."""
    name, alias = split_ref(ref)
    query = select(trials.c.model_id, trials.c.share)
    query = query.filter_by(workspace=workspace, name=name, alias=alias)
    row = connection.execute(query).first()
    return None if row is None else Trial(*row)
