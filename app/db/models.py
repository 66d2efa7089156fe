"""Models, their versions and aliases, and the refs that name them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, func, select

from app.db import catalog, folders
from app.db.aliases import split_ref
from app.db.repository import Page, PageRequest, Record, Repository, now
from app.db.tables import aliases, model_names, models
from app.errors import NotFoundError
from app.ids import MODEL_ID_PATTERN
from app.jobs.contracts.payloads import NewModel
from app.ml.recipe.summary import Summary
from app.storage.artifacts import Artifact

LATEST = "latest"
_VERSIONS_LISTED = 20


@dataclass(frozen=True, kw_only=True)
class ModelRecord(Record):
    name: str
    version: int
    dataset_id: str
    artifact: Artifact
    summary: Summary
    aliases: list[str] = field(default_factory=list)


_repository = Repository(models, ModelRecord, "model")
require = _repository.require
exists = _repository.exists
_NEXT_VERSION = (
    model_names.update()
    .where(model_names.c.workspace == bindparam("of"))
    .where(model_names.c.name == bindparam("named"))
    .values(last_version=model_names.c.last_version + 1)
    .returning(model_names.c.last_version)
)
_ALIASES_OF = (
    select(aliases.c.model_id, aliases.c.alias)
    .where(aliases.c.model_id.in_(bindparam("ids", expanding=True)))
    .order_by(aliases.c.alias)
)


def add(connection: Connection, workspace: str, dataset_id: str, new: NewModel) -> None:
    """Register the next version of a name. The caller holds the workspace's lock."""
    version = connection.scalar(_NEXT_VERSION, {"of": workspace, "named": new.name})
    if version is None:
        version = 1
        first = {"workspace": workspace, "name": new.name, "last_version": version}
        connection.execute(model_names.insert(), first)
    model = ModelRecord(
        workspace=workspace,
        created_at=now(),
        version=version,
        dataset_id=dataset_id,
        **vars(new),
    )
    _repository.add(connection, model)
    folders.mark_owned(connection, new.artifact.folder)
    catalog.advance(connection)


def get(connection: Connection, workspace: str, ref: str) -> ModelRecord:
    """The model that `ref` names: an id, name@3, name@latest, name@ALIAS or a name."""
    if re.fullmatch(MODEL_ID_PATTERN, ref):
        model = _repository.get(connection, workspace, ref)
    else:
        model = _by_name(connection, workspace, *split_ref(ref))
    _fill_aliases(connection, [model])
    return model


def page(
    connection: Connection,
    workspace: str,
    request: PageRequest,
    *,
    name: str | None,
    dataset_id: str | None,
) -> Page[ModelRecord]:
    found = _repository.page(
        connection, request, workspace=workspace, name=name, dataset_id=dataset_id
    )
    _fill_aliases(connection, found.items)
    return found


def versions(
    connection: Connection, workspace: str, name: str, limit: int
) -> list[int]:
    """Newest first. Unlike a page, this reads none of the models' documents."""
    query = select(models.c.version).filter_by(workspace=workspace, name=name)
    return list(
        connection.scalars(query.order_by(models.c.version.desc()).limit(limit))
    )


def existing(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(connection.scalars(select(models.c.id).where(models.c.id.in_(ids))))


def delete(connection: Connection, model: ModelRecord) -> None:
    _repository.delete(connection, model)
    folders.mark_orphaned(connection, model.artifact.folder)
    catalog.advance(connection)


def set_alias(connection: Connection, model: ModelRecord, alias: str) -> None:
    remove_alias(connection, model, alias)
    values = {"workspace": model.workspace, "name": model.name, "alias": alias}
    connection.execute(aliases.insert(), values | {"model_id": model.id})


def remove_alias(connection: Connection, model: ModelRecord, alias: str) -> None:
    where = {"workspace": model.workspace, "name": model.name, "alias": alias}
    connection.execute(aliases.delete().filter_by(**where))
    catalog.advance(connection)


def _by_name(
    connection: Connection, workspace: str, name: str, tag: str
) -> ModelRecord:
    named = (models.c.workspace == workspace, models.c.name == name)
    if tag == LATEST:
        newest = select(func.max(models.c.version)).where(*named).correlate(None)
        which = models.c.version == newest.scalar_subquery()
    elif re.fullmatch("[0-9]{1,9}", tag):
        which = models.c.version == int(tag)
    else:
        aliased = select(aliases.c.model_id).filter_by(
            workspace=workspace, name=name, alias=tag
        )
        which = models.c.id == aliased.scalar_subquery()
    if model := _repository.first(connection, *named, which):
        return model

    listed = versions(connection, workspace, name, _VERSIONS_LISTED)
    if not listed:
        raise NotFoundError("model_not_found", f"There is no model '{name}'.")
    raise NotFoundError(
        "model_not_found",
        f"There is no '{name}@{tag}'. The newest versions of '{name}' are "
        f"{', '.join(map(str, listed))}. Ask for one as '{name}@{listed[0]}' or "
        f"'{name}@latest', or give it an alias.",
    )


def _fill_aliases(connection: Connection, found: list[ModelRecord]) -> None:
    by_id = {model.id: model for model in found}
    for model_id, alias in connection.execute(_ALIASES_OF, {"ids": list(by_id)}):
        by_id[model_id].aliases.append(alias)
