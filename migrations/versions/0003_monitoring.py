"""Monitors' settings, counts of traffic, kept files, and the state of alerts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "monitors",
        *_required(workspace=sa.Text, name=sa.Text),
        sa.Column("id_column", sa.Text),
        *_required(keep_rows=sa.Double, keep_days=sa.Double),
        sa.PrimaryKeyConstraint("workspace", "name", name="pk_monitors"),
    )
    _create_traffic("traffic_counts", counts=sa.Text)
    _create_traffic("traffic_files", kind=sa.Text, size_bytes=sa.BigInteger)
    op.create_table(
        "alert_states",
        *_required(model_id=sa.Text, state=sa.Text, updated_at=MOMENT),
        sa.PrimaryKeyConstraint("model_id", name="pk_alert_states"),
        _of_a_model("alert_states"),
    )


def _create_traffic(table: str, **own_columns: Any) -> None:
    op.create_table(
        table,
        *_required(id=sa.Text, workspace=sa.Text, model_id=sa.Text),
        *_required(first_at=MOMENT, last_at=MOMENT, span_s=sa.Integer),
        *_required(rows=sa.BigInteger, **own_columns),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        _of_a_model(table),
    )
    for column in ("model_id", "span_s"):
        op.create_index(f"ix_{table}_{column}_first_at", table, [column, "first_at"])


def _of_a_model(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["model_id"], ["models.id"], f"fk_{table}_model_id", ondelete="CASCADE"
    )


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]
