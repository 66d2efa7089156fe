"""Queues the job that makes a dataset of a name's kept rows."""

from pydantic import Field

from app.db import jobs, models, monitors
from app.db.database import Connection
from app.db.idempotency import IdempotentRequest
from app.db.jobs import JobRecord
from app.errors import ConflictError
from app.jobs.contracts.payloads import EncodedPayload, KeptVersion, TrafficPayload
from app.limits import MAX_NAME_LENGTH
from app.ml.inspection.requests import TimeLimit
from app.monitoring.keeping import other_columns
from app.monitoring.report_schema import Moment
from app.services.monitoring.kept import Kept
from app.services.names import DisplayName
from app.services.submissions import Submissions
from app.settings import MEGABYTE
from app.spec.base import Strict


class TrafficRequest(Strict):
    name: DisplayName | None = Field(
        default=None, description="The resulting dataset's name."
    )
    since: Moment | None = Field(
        default=None, description="Leave out the rows that were scored before this."
    )
    with_outcomes_only: bool = Field(
        default=False, description="Leave out the rows whose outcome is not known."
    )
    time_limit_s: TimeLimit = None


def submit_traffic_job(
    submissions: Submissions,
    workspace: str,
    ref: str,
    request: TrafficRequest,
    idempotent: IdempotentRequest | None,
) -> JobRecord:
    backend = submissions.backend

    def add(connection: Connection) -> JobRecord:
        """Under the workspace's lock, so no file is merged away once it is listed."""
        model = models.get(connection, workspace, ref)
        kept = Kept.of(connection, model, since=request.since)
        if not (versions := kept.versions):
            raise ConflictError(
                "no_kept_rows",
                f"No rows of '{model.name}' are kept. Set 'keep_rows' with PUT "
                "on its monitor, and try again once it has made predictions.",
            )
        payload = TrafficPayload(
            name=request.name or f"{model.name}-traffic"[-MAX_NAME_LENGTH:],
            artifact=model.artifact,
            target=model.summary.target,
            id_column=monitors.settings(connection, workspace, model.name).id_column,
            other_columns=other_columns(model.summary),
            versions=[
                KeptVersion(
                    artifact=version.artifact,
                    predictions=kept.folders_of(version, "predictions"),
                    outcomes=kept.folders_of(version, "outcomes"),
                )
                for version in versions
            ],
            since=request.since,
            with_outcomes_only=request.with_outcomes_only,
            max_bytes=backend.settings.max_upload_mb * MEGABYTE,
        )
        uses, limit = [model, *versions], request.time_limit_s
        return submissions.add_job(
            connection, EncodedPayload.of(payload), None, uses, time_limit_s=limit
        )

    return backend.create_once(workspace, idempotent, jobs.get, add)
