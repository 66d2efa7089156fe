"""Making a model's next version from its fit, with another threshold."""

from dataclasses import dataclass

import orjson
from pydantic import Field

from app.db import folders, jobs, models
from app.db.database import Connection
from app.db.idempotency import IdempotentRequest
from app.db.models import ModelRecord
from app.errors import InvalidInputError, NotFoundError
from app.ids import new_id
from app.isolation.pool import Isolate
from app.jobs.contracts.payloads import NewModel
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.summary import Summary
from app.ml.recipe.threshold import Threshold
from app.ml.serialization.codec import pack_in_parts
from app.services.backend import Backend
from app.serving.scoring import load_model
from app.spec.base import Strict
from app.storage.artifacts import save_artifact
from app.storage.store import Store

# How long a folder stays reserved beyond the time limit of the process that writes it.
_COMMIT_S = 60


class VersionRequest(Strict):
    threshold: Threshold = Field(
        description="As in a job: a probability, or what to tune it for."
    )


@dataclass(frozen=True)
class Versions:
    backend: Backend

    def replay(
        self, workspace: str, idempotent: IdempotentRequest | None
    ) -> ModelRecord | None:
        return self.backend.replay(workspace, idempotent, models.get)

    def add(
        self,
        source: ModelRecord,
        request: VersionRequest,
        idempotent: IdempotentRequest | None,
        isolate: Isolate,
    ) -> ModelRecord:
        _check_threshold(source.summary, request.threshold)
        backend, workspace, folder = self.backend, source.workspace, new_id("files")
        with backend.database.writing() as connection:
            backend.database.require_room()
            seconds = backend.settings.request_time_limit_s + _COMMIT_S
            folders.reserve(connection, folder, seconds)
            payload = jobs.training_payload(connection, workspace, source.id)
        try:
            new = isolate(_write, source, payload, request.threshold, folder)
        except Exception:
            backend.discard(folder)
            raise

        def register(connection: Connection) -> ModelRecord:
            # Or a name that has just been deleted would come back.
            models.require(connection, workspace, source.id)
            models.add(connection, workspace, source.dataset_id, new)
            return models.get(connection, workspace, new.id)

        try:
            model = backend.create_once(workspace, idempotent, models.get, register)
        except NotFoundError:  # After any other error it may have been committed.
            backend.discard(folder)
            raise
        if model.id != new.id:
            backend.discard(folder)
        return model


def _check_threshold(summary: Summary, asked: Threshold) -> None:
    if summary.threshold is None:
        classes = summary.classes
        found = f"has {len(classes)}" if classes else "predicts a quantity"
        detail = f"Only a model of two classes has a threshold, and this one {found}."
        raise InvalidInputError("invalid_option", detail, ("threshold",))
    if summary.metrics is None and not isinstance(asked, float):
        detail = (
            "This 'threshold' is tuned on validation's predictions, and this model "
            "was not validated. Give a number, or train it again with validation."
        )
        raise InvalidInputError("invalid_option", detail, ("threshold",))


def _write(
    store: Store,
    source: ModelRecord,
    payload: str | None,
    threshold: Threshold,
    folder: str,
) -> NewModel:
    # Imported late: SciPy's optimisers would slow the start of every server.
    from app.ml.training.rethresholding import rethreshold

    model = load_model(store, source.artifact)
    model, summary = rethreshold(model, source.summary, threshold)
    if payload is not None:
        # Earlier releases kept a search's settings only with its job, and this version
        # has no job.
        posted = TrainingOptions(spec=orjson.loads(payload)["recipe"]["spec"])
        summary.options.spec = posted.spec
    artifact = save_artifact(store, folder, pack_in_parts(model))
    return NewModel(new_id("mdl"), source.name, artifact, summary)
