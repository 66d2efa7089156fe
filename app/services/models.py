"""Finding, describing and deleting models."""

from dataclasses import dataclass

from app.db import aliases, jobs, models
from app.db.database import Connection
from app.db.descriptions import ANYTHING, Search
from app.db.models import ModelRecord
from app.db.repository import Page, PageRequest
from app.errors import ConflictError, NotFoundError
from app.limits import MAX_PAGE_ITEMS
from app.services.backend import Backend
from app.services.descriptions import DescriptionRequest


@dataclass(frozen=True)
class Models:
    backend: Backend

    def get(self, workspace: str, ref: str) -> ModelRecord:
        with self.backend.database.reading() as connection:
            return models.get(connection, workspace, ref)

    def page(
        self,
        workspace: str,
        request: PageRequest,
        *,
        name: str | None,
        dataset_id: str | None,
        alias: str | None = None,
        search: Search = ANYTHING,
    ) -> Page[ModelRecord]:
        with self.backend.database.reading() as connection:
            return models.page(
                connection,
                workspace,
                request,
                name=name,
                dataset_id=dataset_id,
                alias=alias,
                search=search,
            )

    def versions(self, workspace: str, name: str) -> list[int]:
        """The newest, first."""
        with self.backend.database.reading() as connection:
            return models.versions(connection, workspace, name, MAX_PAGE_ITEMS)

    def describe(
        self, workspace: str, ref: str, request: DescriptionRequest
    ) -> ModelRecord:
        with self.backend.database.writing(workspace) as connection:
            model = models.get(connection, workspace, ref)
            self.backend.database.require_room()
            models.update(connection, model.id, request.changes())
            return models.get(connection, workspace, model.id)

    def delete(self, workspace: str, ref: str, key_name: str) -> None:
        with self.backend.database.writing(workspace) as connection:
            model = models.get(connection, workspace, ref)
            if model.aliases:
                raise ConflictError(
                    "model_has_alias",
                    f"This model is '{model.name}@{model.aliases[0]}'. Move or delete "
                    "its aliases first.",
                )
            if model.trials:
                alias = f"{model.name}@{model.trials[0].alias}"
                detail = f"This model is on trial for '{alias}'. Roll that back first."
                raise ConflictError("model_on_trial", detail)
            jobs.require_not_in_use(connection, model.id, "model")
            models.delete(connection, model, key_name)
        self.backend.discard(model.artifact.folder)
        self.backend.sweep()  # Its kept predictions.

    def delete_name(self, workspace: str, name: str, key_name: str) -> None:
        """Delete every version, or none if the name has an alias or a job needs one."""

        def deletable(connection: Connection, ids: list[str]) -> set[str]:
            if found := aliases.of_name(connection, workspace, name):
                detail = f"'{name}@{found[0]}' exists. Delete the name's aliases first."
                raise ConflictError("model_has_alias", detail)
            jobs.require_name_not_in_use(connection, workspace, name)
            return models.existing(connection, ids)

        def delete(connection: Connection, id: str) -> None:
            models.delete(connection, models.get(connection, workspace, id), key_name)

        with self.backend.database.reading() as connection:
            ids = models.ids_of_name(connection, workspace, name)
        if not ids:
            raise NotFoundError("model_not_found", f"There is no model '{name}'.")
        self.backend.delete_in_batches(workspace, ids, deletable, delete)
        self.backend.sweep()
