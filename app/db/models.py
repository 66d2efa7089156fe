"""Models, their versions, and the refs that name them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import BindParameter, Connection, bindparam, func, select

from app.db import catalog, events, folders, monitors, traffic
from app.db.aliases import LATEST, Trial, same_alias, split_ref
from app.db.descriptions import ANYTHING, DescribedRecord, Search
from app.db.repository import Page, PageRequest, Repository, now
from app.db.tables import aliases, model_names, models, trials
from app.errors import NotFoundError
from app.ids import MODEL_ID_PATTERN
from app.jobs.contracts.payloads import NewModel
from app.ml.recipe.summary import Summary
from app.storage.artifacts import Artifact

_VERSIONS_LISTED = 20


@dataclass(frozen=True)
class AliasTrial(Trial):
    alias: str
    version: int


@dataclass(frozen=True, kw_only=True)
class ModelRecord(DescribedRecord):
    version: int
    dataset_id: str
    artifact: Artifact
    summary: Summary
    aliases: list[str] = field(default_factory=list)
    # Those of its aliases, and those in which it is the version on trial.
    trials: list[AliasTrial] = field(default_factory=list)


_repository = Repository(models, ModelRecord, "model")
require = _repository.require
exists = _repository.exists
update = _repository.update
_NEXT_VERSION = (
    model_names.update()
    .where(model_names.c.workspace == bindparam("of"))
    .where(model_names.c.name == bindparam("named"))
    .values(last_version=model_names.c.last_version + 1)
    .returning(model_names.c.last_version)
)
_newer = models.alias("newer")
IS_LATEST = ~(
    select(_newer.c.id)
    .filter_by(workspace=models.c.workspace, name=models.c.name)
    .where(_newer.c.version > models.c.version)
    .exists()
)
_IDS: BindParameter[list[str]] = bindparam("ids", expanding=True)
_ALIASES_OF = (
    select(aliases.c.model_id, aliases.c.alias)
    .where(aliases.c.model_id.in_(_IDS))
    .order_by(aliases.c.alias)
)
_TRIALS_OF = (
    select(
        aliases.c.model_id, *trials.c["model_id", "share", "alias"], models.c.version
    )
    .join_from(trials, aliases, same_alias(trials, aliases))
    .join(models, models.c.id == trials.c.model_id)
    .where(aliases.c.model_id.in_(_IDS) | trials.c.model_id.in_(_IDS))
    .order_by(trials.c.alias)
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


def find(connection: Connection, workspace: str, ref: str) -> ModelRecord | None:
    try:
        return get(connection, workspace, ref)
    except NotFoundError:
        return None


def page(
    connection: Connection,
    workspace: str,
    request: PageRequest,
    *,
    name: str | None,
    dataset_id: str | None,
    alias: str | None = None,
    search: Search = ANYTHING,
) -> Page[ModelRecord]:
    where = search.conditions(models)
    if alias == LATEST:
        where.append(IS_LATEST)
    elif alias is not None:
        aliased = select(aliases.c.model_id).filter_by(workspace=workspace, alias=alias)
        where.append(models.c.id.in_(aliased))
    found = _repository.page(
        connection,
        request,
        *where,
        workspace=workspace,
        name=name,
        dataset_id=dataset_id,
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


def ids_of_name(connection: Connection, workspace: str, name: str) -> list[str]:
    """Oldest first."""
    query = select(models.c.id).filter_by(workspace=workspace, name=name)
    return list(connection.scalars(query.order_by(models.c.version)))


def existing(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(connection.scalars(select(models.c.id).where(models.c.id.in_(ids))))


def delete(connection: Connection, model: ModelRecord, key_name: str) -> None:
    """The one way in which a model is deleted."""
    traffic.delete_files_of(connection, model.id)
    _repository.delete(connection, model)
    monitors.forget_if_unused(connection, model.workspace, model.name)
    folders.mark_orphaned(connection, model.artifact.folder)
    catalog.advance(connection)
    data = {"model": model.name, "version": model.version, "model_id": model.id}
    events.add(connection, model.workspace, key_name, "model.deleted", data)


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
    ids = {"ids": list(by_id)}
    for model_id, alias in connection.execute(_ALIASES_OF, ids):
        by_id[model_id].aliases.append(alias)
    for holder_id, *values in connection.execute(_TRIALS_OF, ids):
        trial = AliasTrial(*values)
        for model_id in by_id.keys() & {holder_id, trial.model_id}:
            by_id[model_id].trials.append(trial)
