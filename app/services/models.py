"""Finding and deleting models, and moving their aliases."""

from dataclasses import dataclass

from app.db import jobs, models
from app.db.models import ModelRecord
from app.db.repository import Page, PageRequest
from app.errors import ConflictError, NotFoundError
from app.limits import MAX_PAGE_ITEMS
from app.services.backend import Backend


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
    ) -> Page[ModelRecord]:
        with self.backend.database.reading() as connection:
            return models.page(
                connection, workspace, request, name=name, dataset_id=dataset_id
            )

    def versions(self, workspace: str, name: str) -> list[int]:
        """The newest, first."""
        with self.backend.database.reading() as connection:
            return models.versions(connection, workspace, name, MAX_PAGE_ITEMS)

    def delete(self, workspace: str, ref: str) -> None:
        with self.backend.database.writing(workspace) as connection:
            model = models.get(connection, workspace, ref)
            if model.aliases:
                raise ConflictError(
                    "model_has_alias",
                    f"This model is '{model.name}@{model.aliases[0]}'. Move or delete "
                    "its aliases first.",
                )
            jobs.require_not_in_use(connection, model.id, "model")
            models.delete(connection, model)
        self.backend.discard(model.artifact.folder)

    def set_alias(self, workspace: str, ref: str, alias: str) -> ModelRecord:
        with self.backend.database.writing(workspace) as connection:
            model = models.get(connection, workspace, ref)
            models.set_alias(connection, model, alias)
            return models.get(connection, workspace, model.id)

    def remove_alias(self, workspace: str, ref: str, alias: str) -> None:
        with self.backend.database.writing(workspace) as connection:
            model = models.get(connection, workspace, ref)
            if alias not in model.aliases:
                detail = f"'{model.name}@{model.version}' has no alias '{alias}'."
                raise NotFoundError("alias_not_found", detail)
            models.remove_alias(connection, model, alias)
