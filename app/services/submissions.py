"""Checks each kind of job against its dataset, and queues it."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from app.db import datasets, jobs, models
from app.db.database import Connection
from app.db.datasets import DatasetRecord
from app.db.jobs import JobRecord
from app.db.models import ModelRecord
from app.db.owned import now
from app.db.receipts import Receipt
from app.errors import InvalidInputError, QueueFullError
from app.ids import new_id
from app.limits import MAX_NAME_LENGTH
from app.ml.recipe import resolve
from app.services.backend import Backend
from app.services.names import ModelName, Name, model_name
from app.settings import MEGABYTE
from app.spec.base import Strict, suggest
from app.spec.training import TrainingOptions
from app.work.kinds import BatchPredictionOrder, Order, TrainOrder

TimeLimit = Annotated[
    float | None,
    Field(gt=0, le=1e9, description="The job fails once it has run for this long."),
]


class JobRequest(TrainingOptions):
    """What to train, and on which dataset."""

    dataset_id: str
    from_model: str | None = Field(
        default=None,
        description="A model ref. Every field not given is taken from that model.",
    )
    name: ModelName | None = Field(
        default=None, description="The model's name; by default DATASET-TARGET."
    )
    time_limit_s: TimeLimit = None


class BatchPredictionRequest(Strict):
    dataset_id: str
    keep: list[str] | None = Field(
        default=None, description="The columns to copy to the result; by default all."
    )
    name: Name | None = Field(default=None, description="The resulting dataset's name.")
    time_limit_s: TimeLimit = None


@dataclass(frozen=True)
class Submissions:
    backend: Backend

    def train(
        self, workspace: str, request: JobRequest, receipt: Receipt | None
    ) -> JobRecord:
        if earlier := self.backend.replay(workspace, receipt, jobs.get):
            return earlier
        options, name = TrainingOptions(), request.name
        with self.backend.database.reading() as connection:
            dataset = datasets.get(connection, workspace, request.dataset_id)
            if request.from_model is not None:
                source = models.get(connection, workspace, request.from_model)
                options, name = source.summary.options, name or source.name
        with dataset.files.table(self.backend.store) as table:
            recipe = resolve(options.overlaid(request), table)
        order = TrainOrder(
            name=name or model_name(dataset.name, recipe.target),
            dataset=dataset.files,
            recipe=recipe,
        )
        return self._enqueue(
            order,
            dataset,
            [],
            receipt,
            time_limit_s=request.time_limit_s,
            target=recipe.target,
            task=recipe.task,
            warnings=recipe.warnings,
        )

    def predict_batch(
        self,
        workspace: str,
        ref: str,
        request: BatchPredictionRequest,
        receipt: Receipt | None,
    ) -> JobRecord:
        if earlier := self.backend.replay(workspace, receipt, jobs.get):
            return earlier
        with self.backend.database.reading() as connection:
            model = models.get(connection, workspace, ref)
            dataset = datasets.get(connection, workspace, request.dataset_id)
        names = [column.name for column in dataset.files.profile.columns]
        keep = names if request.keep is None else list(dict.fromkeys(request.keep))
        _require_columns(model.summary.features, names, "dataset_id", "the model needs")
        _require_columns(keep, names, "keep", "'keep' lists")
        order = BatchPredictionOrder(
            name=request.name or f"{dataset.name}-predictions"[-MAX_NAME_LENGTH:],
            dataset=dataset.files,
            artifact=model.artifact,
            keep=keep,
            max_bytes=self.backend.settings.max_upload_mb * MEGABYTE,
        )
        limit = request.time_limit_s
        return self._enqueue(order, dataset, [model], receipt, time_limit_s=limit)

    def _enqueue(
        self,
        order: Order,
        dataset: DatasetRecord,
        uses: list[ModelRecord],
        receipt: Receipt | None,
        **shown: Any,
    ) -> JobRecord:
        """Queue `order`. Its dataset and the models it `uses` stay until it ends."""
        workspace = dataset.workspace
        limit = self.backend.settings.max_queued_jobs

        def add(connection: Connection) -> JobRecord:
            # They may have been deleted while the request was being checked.
            datasets.require(connection, workspace, dataset.id)
            for model in uses:
                models.require(connection, workspace, model.id)
            if jobs.count_queued(connection, workspace) >= limit:
                raise QueueFullError(
                    "queue_full",
                    f"This workspace already has {limit:,} jobs waiting, which is the "
                    "limit (COVEY_MAX_QUEUED_JOBS). Wait for some, or cancel them.",
                )
            job = JobRecord(
                id=new_id("job"),
                workspace=workspace,
                created_at=now(),
                kind=order.kind,
                dataset_id=dataset.id,
                model_id=uses[0].id if uses else None,
                **shown,
            )
            jobs.add(connection, job, order, [dataset.id, *(m.id for m in uses)])
            return job

        return self.backend.create_once(workspace, receipt, jobs.get, add)


def _require_columns(wanted: list[str], names: list[str], field: str, why: str) -> None:
    present = set(names)
    for name in wanted:
        if name not in present:
            raise InvalidInputError(
                "unknown_column",
                f"The dataset has no column '{name}', which {why}. {suggest(name, names)}",
                (field,),
            )
