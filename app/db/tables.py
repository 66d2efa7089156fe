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

from app.db.columns import Document, Moment, Words
from app.errors import Notice
from app.jobs.contracts.messages import Failure
from app.jobs.contracts.payloads import JobResult
from app.ml.recipe.summary import Summary
from app.storage.artifacts import Artifact
from app.storage.datasets import DatasetFiles

# SQLite can alter only those constraints that have names.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _owned() -> list[Column[Any]]:
    return [
        Column("id", Words, primary_key=True),
        Column("workspace", Words, nullable=False),
        Column("created_at", Moment, nullable=False),
    ]


def _document(name: str, kind: Any, *, nullable: bool = False) -> Column[Any]:
    return Column(name, Document(TypeAdapter(kind)), nullable=nullable)


keys = Table(
    "keys",
    metadata,
    *_owned(),
    Column("name", Words, nullable=False),
    Column("role", Words, nullable=False),
    Column("digest", Words, nullable=False, unique=True),
    Column("revoked_at", Moment),
)

datasets = Table(
    "datasets",
    metadata,
    *_owned(),
    Column("name", Words, nullable=False),
    _document("files", DatasetFiles),
    Index(None, "workspace", "id"),
)

models = Table(
    "models",
    metadata,
    *_owned(),
    Column("name", Words, nullable=False),
    Column("version", Integer, nullable=False),
    # No foreign key: a model outlives its dataset.
    Column("dataset_id", Words, nullable=False),
    _document("artifact", Artifact),
    _document("summary", Summary),
    UniqueConstraint("workspace", "name", "version"),
    Index(None, "workspace", "id"),
)

# Outlives the models, so that no version is ever used twice.
model_names = Table(
    "model_names",
    metadata,
    Column("workspace", Words, primary_key=True),
    Column("name", Words, primary_key=True),
    Column("last_version", Integer, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("workspace", Words, primary_key=True),
    Column("name", Words, primary_key=True),
    Column("alias", Words, primary_key=True),
    Column("model_id", Words, ForeignKey("models.id"), nullable=False, index=True),
)

jobs = Table(
    "jobs",
    metadata,
    *_owned(),
    Column("kind", Words, nullable=False),
    Column("status", Words, nullable=False),
    Column("progress", Double, nullable=False),
    Column("stage", Words, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("dataset_id", Words),
    Column("model_id", Words),
    Column("target", Words),
    Column("task", Words),
    Column("time_limit_s", Double),
    _document("warnings", list[Notice]),
    _document("result", JobResult, nullable=True),
    _document("error", Failure, nullable=True),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    # The last attempt's token, and its lease's end in epoch seconds.
    Column("token", Words),
    Column("lease_ends", Double),
    Index(None, "workspace", "id"),
    Index(None, "workspace", "started_at"),
    Index(None, "status", "workspace"),
)

# Apart from `jobs`, whose rows are rewritten at every heartbeat.
job_orders = Table(
    "job_orders",
    metadata,
    Column(
        "job_id", Words, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("document", Text, nullable=False),
)

# The datasets and models that a job reads.
job_inputs = Table(
    "job_inputs",
    metadata,
    Column(
        "job_id", Words, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("input_id", Words, primary_key=True, index=True),
)

receipts = Table(
    "receipts",
    metadata,
    Column("workspace", Words, primary_key=True),
    Column("idempotency_key", Words, primary_key=True),
    Column("fingerprint", Words, nullable=False),
    Column("created_id", Words, nullable=False),
    Column("created_at", Moment, nullable=False, index=True),
)

# Stored folders that no dataset or model owns: not yet, or no longer.
loose_folders = Table(
    "loose_folders",
    metadata,
    Column("folder", Words, primary_key=True),
    Column("sweep_after", Moment, nullable=False),
)

# One row, which counts the changes that make cached keys and model refs stale.
catalog = Table("catalog", metadata, Column("revision", BigInteger, nullable=False))
