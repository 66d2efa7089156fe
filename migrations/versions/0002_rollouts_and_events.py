"""Descriptions and tags, jobs' requests, trials, aliases' history, events, webhooks."""

import json
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ALIAS = ("workspace", "name", "alias")


def upgrade() -> None:
    for table in ("datasets", "models"):
        for name, default in (("description", ""), ("tags", "[]")):
            column = sa.Column(name, sa.Text, nullable=False, server_default=default)
            op.add_column(table, column)
    op.add_column("jobs", sa.Column("key_name", sa.Text))
    op.add_column("job_orders", sa.Column("request", sa.Text))
    _name_jobs_models()
    _create_rollouts()
    _create_events()
    _create_webhooks()


def _name_jobs_models() -> None:
    op.add_column("jobs", sa.Column("model_name", sa.Text))
    op.execute(
        "UPDATE jobs SET model_name ="
        " (SELECT name FROM models WHERE models.id = jobs.model_id)"
    )
    # A training job that has no model has the name in its payload.
    connection = op.get_bind()
    unnamed = sa.text("SELECT id FROM jobs WHERE kind = 'train' AND model_name IS NULL")
    payload = sa.text("SELECT document FROM job_orders WHERE job_id = :id")
    update = sa.text("UPDATE jobs SET model_name = :name WHERE id = :id")
    for id in connection.scalars(unnamed).all():
        with suppress(ValueError, LookupError, TypeError):
            name = json.loads(connection.scalar(payload, {"id": id}))["name"]
            connection.execute(update, {"id": id, "name": name})
    columns = ["workspace", "model_name", "id"]
    op.create_index("ix_jobs_workspace_model_name_id", "jobs", columns)


def _create_rollouts() -> None:
    op.create_table(
        "trials",
        *_texts(*ALIAS, "model_id"),
        sa.Column("share", sa.Double),
        sa.PrimaryKeyConstraint(*ALIAS, name="pk_trials"),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], "fk_trials_model_id"),
    )
    op.create_index("ix_trials_model_id", "trials", ["model_id"])
    op.create_table(
        "alias_history",
        *_texts(*ALIAS, "model_id"),
        sa.Column("position", sa.Integer, nullable=False, autoincrement=False),
        sa.PrimaryKeyConstraint(*ALIAS, "position", name="pk_alias_history"),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], "fk_alias_history_model_id", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_alias_history_model_id", "alias_history", ["model_id"])


def _create_events() -> None:
    op.create_table(
        "events",
        *_texts("id", "workspace", "type", "data"),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("key_name", sa.Text),
        sa.Column("model_name", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    _index("events", "workspace", "id")
    _index("events", "workspace", "model_name", "id")
    _index("events", "workspace", "type", "id")


def _create_webhooks() -> None:
    op.create_table(
        "webhooks",
        *_texts("id", "workspace", "url", "secret"),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("types", sa.Text),
        sa.Column("token", sa.Text),
        sa.Column("lease_ends", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
    )
    _index("webhooks", "workspace", "id")
    op.create_table(
        "deliveries",
        *_texts("id", "workspace", "webhook_id", "event_id", "event_type", "status"),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due", sa.Double),
        sa.Column("last_attempt_at", sa.DateTime(timezone=True)),
        sa.Column("last_status_code", sa.Integer),
        sa.Column("last_error", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_deliveries"),
        sa.ForeignKeyConstraint(
            ["webhook_id"],
            ["webhooks.id"],
            "fk_deliveries_webhook_id",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["event_id"], ["events.id"], "fk_deliveries_event_id", ondelete="CASCADE"
        ),
    )
    _index("deliveries", "event_id")
    _index("deliveries", "webhook_id", "id")
    _index("deliveries", "webhook_id", "due")
    _index("deliveries", "status", "created_at")


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(["ix", table, *columns]), table, list(columns))


def _texts(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]
