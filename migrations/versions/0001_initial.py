"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_keys_and_datasets()
    _create_models()
    _create_jobs()
    _create_bookkeeping()


def _create_keys_and_datasets() -> None:
    _table(
        "keys",
        ["id"],
        *_owned(),
        *_texts("name", "role", "digest"),
        sa.Column("revoked_at", MOMENT),
        sa.UniqueConstraint("digest", name="uq_keys_digest"),
    )
    _table("datasets", ["id"], *_owned(), *_texts("name", "files"))
    _index("datasets", "workspace", "id")


def _create_models() -> None:
    _table(
        "models",
        ["id"],
        *_owned(),
        *_texts("name", "dataset_id", "artifact", "summary"),
        sa.Column("version", sa.Integer, nullable=False),
        sa.UniqueConstraint(
            "workspace", "name", "version", name="uq_models_workspace_name_version"
        ),
    )
    _index("models", "workspace", "id")
    _table(
        "model_names",
        ["workspace", "name"],
        *_texts("workspace", "name"),
        sa.Column("last_version", sa.Integer, nullable=False),
    )
    _table(
        "aliases",
        ["workspace", "name", "alias"],
        *_texts("workspace", "name", "alias", "model_id"),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], "fk_aliases_model_id"),
    )
    _index("aliases", "model_id")


def _create_jobs() -> None:
    _table(
        "jobs",
        ["id"],
        *_owned(),
        *_texts("kind", "status", "stage", "warnings"),
        *_texts("dataset_id", "model_id", "target", "task", nullable=True),
        *_texts("result", "error", "token", nullable=True),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("time_limit_s", sa.Double),
        sa.Column("started_at", MOMENT),
        sa.Column("finished_at", MOMENT),
        sa.Column("lease_ends", sa.Double),
    )
    _index("jobs", "workspace", "id")
    _index("jobs", "workspace", "started_at")
    _index("jobs", "status", "workspace")
    for name, key, column in (
        ("job_orders", ["job_id"], "document"),
        ("job_inputs", ["job_id", "input_id"], "input_id"),
    ):
        job = sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], f"fk_{name}_job_id", ondelete="CASCADE"
        )
        _table(name, key, *_texts("job_id", column), job)
    _index("job_inputs", "input_id")


def _create_bookkeeping() -> None:
    _table(
        "receipts",
        ["workspace", "idempotency_key"],
        *_texts("workspace", "idempotency_key", "fingerprint", "created_id"),
        sa.Column("created_at", MOMENT, nullable=False),
    )
    _index("receipts", "created_at")
    _table(
        "loose_folders",
        ["folder"],
        *_texts("folder"),
        sa.Column("sweep_after", MOMENT, nullable=False),
    )
    op.create_table("catalog", sa.Column("revision", sa.BigInteger, nullable=False))
    op.execute("INSERT INTO catalog (revision) VALUES (0)")


def _table(name: str, key: list[str], *parts: sa.schema.SchemaItem) -> None:
    op.create_table(name, *parts, sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"))


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(["ix", table, *columns]), table, list(columns))


def _texts(*names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, nullable=nullable) for name in names]


def _owned() -> list[sa.Column[Any]]:
    return [*_texts("id", "workspace"), sa.Column("created_at", MOMENT, nullable=False)]
