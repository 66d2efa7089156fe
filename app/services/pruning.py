"""Deleting the old models, datasets and jobs that nothing needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from pydantic import BaseModel, Field

from app.db import datasets, jobs, models, pruning
from app.db.database import Connection
from app.db.jobs import JobStatus
from app.db.pruning import Unneeded
from app.db.repository import now
from app.jobs.contracts.payloads import JobKind
from app.limits import MAX_PRUNED
from app.services.backend import Backend
from app.spec.base import Strict


class PruneRequest(Strict):
    older_than_days: float = Field(
        ge=0, le=36_500, strict=True, description="A job's age counts from its end."
    )
    dry_run: bool = Field(default=True, description="List them, and delete nothing.")
    keep_latest: bool = Field(
        default=False,
        description="Also keep each name's newest version, which is `name@latest`.",
    )


class PrunedModel(BaseModel):
    id: str
    name: str
    version: int


class PrunedDataset(BaseModel):
    id: str
    name: str


class PrunedJob(BaseModel):
    id: str
    kind: JobKind
    status: JobStatus


class Pruned(BaseModel):
    """What was deleted, or in a dry run would be. The oldest come first."""

    dry_run: bool
    models: list[PrunedModel]
    datasets: list[PrunedDataset]
    jobs: list[PrunedJob]
    more: bool = Field(description="Whether the limit left some for another call.")


@dataclass(frozen=True)
class Pruning:
    backend: Backend
    workspace: str
    key_name: str

    def prune(self, request: PruneRequest) -> Pruned:
        cutoff = now() - timedelta(days=request.older_than_days)
        unneeded = Unneeded(self.workspace, cutoff, request.keep_latest)
        found = self._find(unneeded, request.dry_run)
        if not request.dry_run:
            # Models go first, since they hold on to their datasets and jobs.
            found.models = self._delete(found.models, unneeded.models(), self._model)
            found.datasets = self._delete(
                found.datasets, unneeded.datasets(), self._dataset
            )
            found.jobs = self._delete(found.jobs, unneeded.jobs(), jobs.delete)
            self.backend.sweep()
        return found

    def _find(self, unneeded: Unneeded, dry_run: bool) -> Pruned:
        with self.backend.database.reading() as connection:
            first = partial(pruning.first, connection, limit=MAX_PRUNED + 1)
            rows = {"models": first(unneeded.models())}
            going = [row.id for row in rows["models"][:MAX_PRUNED]]
            unneeded = replace(unneeded, going=going)
            rows["datasets"] = first(unneeded.datasets())
            rows["jobs"] = first(unneeded.jobs())
        more = any(len(each) > MAX_PRUNED for each in rows.values())
        listed = {kind: each[:MAX_PRUNED] for kind, each in rows.items()}
        return Pruned.model_validate(
            {"dry_run": dry_run, "more": more, **listed}, from_attributes=True
        )

    def _delete[T: PrunedModel | PrunedDataset | PrunedJob](
        self,
        found: list[T],
        query: pruning.Query,
        delete: Callable[[Connection, str], None],
    ) -> list[T]:
        """Those that were deleted. Any that has come to be needed meanwhile stays."""
        deleted = self.backend.delete_in_batches(
            self.workspace,
            [each.id for each in found],
            lambda connection, ids: pruning.among(connection, query, ids),
            delete,
        )
        return [each for each in found if each.id in deleted]

    def _model(self, connection: Connection, id: str) -> None:
        model = models.get(connection, self.workspace, id)
        models.delete(connection, model, self.key_name)

    def _dataset(self, connection: Connection, id: str) -> None:
        dataset = datasets.get(connection, self.workspace, id)
        datasets.delete(connection, dataset, self.key_name)
