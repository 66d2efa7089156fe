"""Checks each kind of job against its dataset, and queues it."""

from dataclasses import dataclass
from typing import Any

from app.db import datasets, jobs, models, monitors
from app.db.database import Connection
from app.db.datasets import DatasetRecord
from app.db.idempotency import IdempotentRequest
from app.db.jobs import JobRecord
from app.db.models import ModelRecord
from app.db.repository import now
from app.errors import NotFoundError, QueueFullError
from app.ids import new_id
from app.isolation.pool import Isolate
from app.jobs.contracts.payloads import (
    BatchPredictionPayload,
    EncodedPayload,
    TrainPayload,
)
from app.limits import MAX_NAME_LENGTH
from app.ml.inspection.requests import AnyAnalysis
from app.ml.recipe.resolving import resolve
from app.ml.uncertainty.conformal_intervals import check_level
from app.monitoring.keeping import Keeping
from app.runtime.resource_limits import ResourceLimits
from app.services.analyses import analysis_payload
from app.services.backend import Backend
from app.services.dataset_columns import require_columns, stored_names
from app.services.job_requests import BatchPredictionRequest, PackedJobRequest
from app.services.names import model_name
from app.services.retraining import retraining_recipe
from app.serving.scoring import load_model
from app.settings import MEGABYTE
from app.storage.artifacts import Artifact
from app.storage.store import Store


@dataclass(frozen=True)
class Submissions:
    """Whatever reads a dataset's or a model's file runs through `isolate`."""

    backend: Backend
    isolate: Isolate
    key_name: str
    posted: str | None = None  # the request's body, as JSON

    def train(
        self,
        workspace: str,
        request: PackedJobRequest,
        idempotent: IdempotentRequest | None,
    ) -> JobRecord:
        if earlier := self.backend.replay(workspace, idempotent, jobs.get):
            return earlier
        source, document = None, None
        with self.backend.database.reading() as connection:
            dataset = datasets.get(connection, workspace, request.dataset_id)
            if request.from_model is not None:
                source = models.get(connection, workspace, request.from_model)
                document = jobs.training_payload(connection, workspace, source.id)
        payload, job_fields = self.isolate(
            _training_job, request, dataset, source, document, self._memory
        )
        return self._enqueue(payload, dataset, [], idempotent, **job_fields)

    def predict_batch(
        self,
        workspace: str,
        ref: str,
        request: BatchPredictionRequest,
        idempotent: IdempotentRequest | None,
    ) -> JobRecord:
        if earlier := self.backend.replay(workspace, idempotent, jobs.get):
            return earlier
        with self.backend.database.reading() as connection:
            model = models.get(connection, workspace, ref)
            dataset = datasets.get(connection, workspace, request.dataset_id)
            monitor = monitors.settings(connection, workspace, model.name)
        if request.interval is not None:
            self.isolate(_check_interval, model.artifact, request.interval)
        names = [column.name for column in dataset.files.profile.columns]
        keep = names if request.keep is None else list(dict.fromkeys(request.keep))
        known = self.isolate(stored_names, model, dataset)
        require_columns(model.summary.inputs, known, "dataset_id", "the model needs")
        require_columns(keep, names, "keep", "'keep' lists")
        payload = BatchPredictionPayload(
            name=request.name or f"{dataset.name}-predictions"[-MAX_NAME_LENGTH:],
            dataset=dataset.files,
            artifact=model.artifact,
            keep=keep,
            renamed={name: stored for name, stored in known.items() if name != stored},
            max_bytes=self.backend.settings.max_upload_mb * MEGABYTE,
            interval=request.interval,
            keeping=Keeping.of(monitor, model.summary),
        )
        encoded, limit = EncodedPayload.of(payload), request.time_limit_s
        return self._enqueue(encoded, dataset, [model], idempotent, time_limit_s=limit)

    def analyse(
        self,
        workspace: str,
        ref: str,
        request: AnyAnalysis,
        idempotent: IdempotentRequest | None,
    ) -> JobRecord:
        if earlier := self.backend.replay(workspace, idempotent, jobs.get):
            return earlier
        with self.backend.database.reading() as connection:
            model, against = models.get(connection, workspace, ref), None
            if request.type == "evaluation" and request.against is not None:
                against = models.get(connection, workspace, request.against)
            dataset = _dataset_to_analyse(connection, model, request.dataset_id)
        max_bytes = self.backend.settings.max_upload_mb * MEGABYTE
        payload, warnings = self.isolate(
            analysis_payload, request, model, against, dataset, max_bytes, self._memory
        )
        return self._enqueue(
            payload,
            dataset,
            [model, against] if against and against.id != model.id else [model],
            idempotent,
            time_limit_s=request.time_limit_s,
            target=model.summary.target,
            task=model.summary.task,
            warnings=warnings,
        )

    @property
    def _memory(self) -> int:
        return ResourceLimits.of(self.backend.settings).memory_bytes

    def _enqueue(
        self,
        payload: EncodedPayload,
        dataset: DatasetRecord,
        uses: list[ModelRecord],
        idempotent: IdempotentRequest | None,
        **job_fields: Any,
    ) -> JobRecord:
        """Queue `payload`. Its dataset and the models it `uses` stay until it ends."""
        workspace = dataset.workspace

        def add(connection: Connection) -> JobRecord:
            # They may have been deleted while the request was being checked.
            datasets.require(connection, workspace, dataset.id)
            for model in uses:
                models.require(connection, workspace, model.id)
            return self.add_job(connection, payload, dataset, uses, **job_fields)

        return self.backend.create_once(workspace, idempotent, jobs.get, add)

    def add_job(
        self,
        connection: Connection,
        payload: EncodedPayload,
        dataset: DatasetRecord | None,
        uses: list[ModelRecord],
        **job_fields: Any,
    ) -> JobRecord:
        """The caller holds the workspace's lock."""
        inputs = [*uses] if dataset is None else [dataset, *uses]
        workspace, limit = inputs[0].workspace, self.backend.settings.max_queued_jobs
        if jobs.count_queued(connection, workspace) >= limit:
            raise QueueFullError(
                "queue_full",
                f"This workspace already has {limit:,} jobs waiting, which is the "
                "limit (COVEY_MAX_QUEUED_JOBS). Wait for some, or cancel them.",
            )
        if uses:
            job_fields |= {"model_id": uses[0].id, "model_name": uses[0].name}
        job = JobRecord(
            id=new_id("job"),
            workspace=workspace,
            created_at=now(),
            kind=payload.kind,
            key_name=self.key_name,
            request=self.posted,
            dataset_id=dataset.id if dataset else None,
            **job_fields,
        )
        jobs.add(connection, job, payload, [each.id for each in inputs])
        return jobs.get(connection, workspace, job.id)


def _training_job(
    store: Store,
    packed: PackedJobRequest,
    dataset: DatasetRecord,
    source: ModelRecord | None,
    source_payload: str | None,
    memory_bytes: int,
) -> tuple[EncodedPayload, dict[str, Any]]:
    """The payload, and the fields of its `JobRecord`."""
    request = packed.unpack()
    with dataset.files.table(store) as table:
        if source is None:
            recipe = resolve(request, table, memory_bytes)
        else:
            recipe = retraining_recipe(
                store, source, source_payload, request, table, memory_bytes
            )
    default = source.name if source else model_name(dataset.name, recipe.target)
    name = request.name or default
    payload = TrainPayload(name=name, dataset=dataset.files, recipe=recipe)
    return EncodedPayload.of(payload), {
        "time_limit_s": request.time_limit_s,
        "model_name": name,
        "target": recipe.target,
        "task": recipe.task,
        "warnings": recipe.warnings,
    }


def _check_interval(store: Store, artifact: Artifact, level: float) -> None:
    check_level(load_model(store, artifact), level)


def _dataset_to_analyse(
    connection: Connection, model: ModelRecord, dataset_id: str | None
) -> DatasetRecord:
    if dataset_id is not None:
        return datasets.get(connection, model.workspace, dataset_id)
    try:
        return datasets.get(connection, model.workspace, model.dataset_id)
    except NotFoundError as error:
        detail = "The model's training dataset is deleted. Name one in 'dataset_id'."
        raise NotFoundError(error.code, detail, ("dataset_id",)) from None
