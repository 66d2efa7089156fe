"""The declared schema. A change here needs a migration in migrations/versions."""

from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

from app.db.columns import JsonDocument, JsonText, SafeText, UtcDateTime
from app.errors import Notice
from app.jobs.contracts.messages import Failure
from app.jobs.contracts.payloads import JobResult
from app.ml.recipe.summary import Summary
from app.monitoring.episodes import AlertState
from app.storage.artifacts import Artifact

# SQLite can alter only those constraints that have names.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _record_columns() -> list[Column[Any]]:
    return [
        Column("id", SafeText, primary_key=True),
        Column("workspace", SafeText, nullable=False),
        Column("created_at", UtcDateTime, nullable=False),
    ]


def _document(name: str, kind: Any, *, nullable: bool = False) -> Column[Any]:
    return Column(name, JsonDocument(TypeAdapter(kind)), nullable=nullable)


def _description_columns() -> list[Column[Any]]:
    tags = JsonDocument(TypeAdapter(list[str]))
    return [
        Column("description", SafeText, nullable=False, server_default=""),
        Column("tags", tags, nullable=False, server_default="[]"),
    ]


def _model_id(*, primary_key: bool = False) -> Column[Any]:
    """For rows that are deleted with their model."""
    owner = ForeignKey("models.id", ondelete="CASCADE")
    return Column("model_id", SafeText, owner, nullable=False, primary_key=primary_key)


keys = Table(
    "keys",
    metadata,
    *_record_columns(),
    Column("name", SafeText, nullable=False),
    Column("role", SafeText, nullable=False),
    Column("digest", SafeText, nullable=False, unique=True),
    Column("revoked_at", UtcDateTime),
)

datasets = Table(
    "datasets",
    metadata,
    *_record_columns(),
    Column("name", SafeText, nullable=False),
    Column("files", JsonText, key="document", nullable=False),
    *_description_columns(),
    Index(None, "workspace", "id"),
)

models = Table(
    "models",
    metadata,
    *_record_columns(),
    Column("name", SafeText, nullable=False),
    Column("version", Integer, nullable=False),
    # No foreign key: a model outlives its dataset.
    Column("dataset_id", SafeText, nullable=False),
    _document("artifact", Artifact),
    _document("summary", Summary),
    *_description_columns(),
    UniqueConstraint("workspace", "name", "version"),
    Index(None, "workspace", "id"),
)

# Outlives the models, so that no version is ever used twice.
model_names = Table(
    "model_names",
    metadata,
    Column("workspace", SafeText, primary_key=True),
    Column("name", SafeText, primary_key=True),
    Column("last_version", Integer, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("workspace", SafeText, primary_key=True),
    Column("name", SafeText, primary_key=True),
    Column("alias", SafeText, primary_key=True),
    Column("model_id", SafeText, ForeignKey("models.id"), nullable=False, index=True),
)

# A second version that an alias is trying out.
trials = Table(
    "trials",
    metadata,
    Column("workspace", SafeText, primary_key=True),
    Column("name", SafeText, primary_key=True),
    Column("alias", SafeText, primary_key=True),
    Column("model_id", SafeText, ForeignKey("models.id"), nullable=False, index=True),
    # The share of requests that it answers. Null in the shadow, where it scores all.
    Column("share", Double),
)

# Where each alias pointed before, for rollbacks. The highest position is the latest.
alias_history = Table(
    "alias_history",
    metadata,
    Column("workspace", SafeText, primary_key=True),
    Column("name", SafeText, primary_key=True),
    Column("alias", SafeText, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    _model_id(),
    Index(None, "model_id"),
)

jobs = Table(
    "jobs",
    metadata,
    *_record_columns(),
    Column("kind", SafeText, nullable=False),
    Column("status", SafeText, nullable=False),
    Column("progress", Double, nullable=False),
    Column("stage", SafeText, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("dataset_id", SafeText),
    Column("model_id", SafeText),
    Column("model_name", SafeText),
    Column("target", SafeText),
    Column("task", SafeText),
    Column("time_limit_s", Double),
    Column("key_name", SafeText),
    _document("warnings", list[Notice]),
    _document("result", JobResult, nullable=True),
    _document("error", Failure, nullable=True),
    Column("started_at", UtcDateTime),
    Column("finished_at", UtcDateTime),
    # The last attempt's token, and its lease's end in epoch seconds.
    Column("token", SafeText),
    Column("lease_ends", Double),
    Index(None, "workspace", "id"),
    Index(None, "workspace", "model_name", "id"),
    Index(None, "workspace", "started_at"),
    Index(None, "status", "workspace"),
)

# Separate from `jobs`, whose rows are rewritten at every heartbeat.
job_payloads = Table(
    "job_orders",
    metadata,
    Column(
        "job_id", SafeText, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("document", Text, nullable=False),
    # The body that was posted, as JSON.
    Column("request", Text),
)

# The datasets and models that a job reads.
job_inputs = Table(
    "job_inputs",
    metadata,
    Column(
        "job_id", SafeText, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("input_id", SafeText, primary_key=True, index=True),
)

events = Table(
    "events",
    metadata,
    *_record_columns(),
    Column("type", SafeText, nullable=False),
    Column("key_name", SafeText),
    Column("model_name", SafeText),
    _document("data", dict[str, Any]),
    Index(None, "workspace", "id"),
    Index(None, "workspace", "model_name", "id"),
    Index(None, "workspace", "type", "id"),
)

webhooks = Table(
    "webhooks",
    metadata,
    *_record_columns(),
    Column("url", SafeText, nullable=False),
    _document("types", list[str], nullable=True),
    # Not a digest, since signing needs the secret itself.
    Column("secret", SafeText, nullable=False),
    # The last attempt's token, and its lease's end in epoch seconds.
    Column("token", SafeText),
    Column("lease_ends", Double, nullable=False),
    Index(None, "workspace", "id"),
)

# The outbox: a row for each event that a webhook is to be sent, or has been.
deliveries = Table(
    "deliveries",
    metadata,
    *_record_columns(),
    Column(
        "webhook_id",
        SafeText,
        ForeignKey("webhooks.id", ondelete="CASCADE"),
        nullable=False,
    ),
    Column(
        "event_id",
        SafeText,
        ForeignKey("events.id", ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    Column("event_type", SafeText, nullable=False),
    Column("status", SafeText, nullable=False),
    Column("attempts", Integer, nullable=False),
    # The next attempt's time in epoch seconds. Null once there will be none.
    Column("due", Double),
    Column("last_attempt_at", UtcDateTime),
    Column("last_status_code", Integer),
    Column("last_error", SafeText),
    Index(None, "webhook_id", "id"),
    Index(None, "webhook_id", "due"),
    Index(None, "status", "created_at"),
)

# What is kept of the predictions of all versions of a name.
monitors = Table(
    "monitors",
    metadata,
    Column("workspace", SafeText, primary_key=True),
    Column("name", SafeText, primary_key=True),
    Column("id_column", SafeText),
    Column("keep_rows", Double, nullable=False),
    Column("keep_days", Double, nullable=False),
)


def _traffic_columns() -> list[Any]:
    """Each process adds rows of its own, which are merged as they age."""
    return [
        Column("id", SafeText, primary_key=True),
        Column("workspace", SafeText, nullable=False),
        _model_id(),
        Column("first_at", UtcDateTime, nullable=False),
        Column("last_at", UtcDateTime, nullable=False),
        # The seconds in the period that it was last merged into. At first 0.
        Column("span_s", Integer, nullable=False),
        Column("rows", BigInteger, nullable=False),
        Index(None, "model_id", "first_at"),
        Index(None, "span_s", "first_at"),
    ]


traffic_counts = Table(
    "traffic_counts",
    metadata,
    *_traffic_columns(),
    Column("counts", Text, nullable=False),
)

# Kept predictions and outcomes. An `id` names a folder in the store.
traffic_files = Table(
    "traffic_files",
    metadata,
    *_traffic_columns(),
    Column("kind", SafeText, nullable=False),
    Column("size_bytes", BigInteger, nullable=False),
)

alert_states = Table(
    "alert_states",
    metadata,
    _model_id(primary_key=True),
    _document("state", AlertState),
    Column("updated_at", UtcDateTime, nullable=False),
)

idempotency_keys = Table(
    "receipts",
    metadata,
    Column("workspace", SafeText, primary_key=True),
    Column("idempotency_key", SafeText, primary_key=True),
    Column("fingerprint", SafeText, nullable=False),
    Column("created_id", SafeText, nullable=False),
    Column("created_at", UtcDateTime, nullable=False, index=True),
)

# Stored folders that no dataset or model owns: not yet, or no longer.
unowned_folders = Table(
    "loose_folders",
    metadata,
    Column("folder", SafeText, primary_key=True),
    Column("sweep_after", UtcDateTime, nullable=False),
)

# One row, which counts the changes that make cached keys and model refs stale.
catalog = Table("catalog", metadata, Column("revision", BigInteger, nullable=False))
