"""Finds the old models, datasets and jobs that nothing needs."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, select

from app.db.aliases import ROLLBACKS
from app.db.jobs import UNFINISHED
from app.db.models import IS_LATEST
from app.db.tables import (
    alias_history,
    aliases,
    datasets,
    job_inputs,
    jobs,
    models,
    traffic_counts,
    traffic_files,
    trials,
)

type Query = Select[*tuple[Any, ...]]


@dataclass(frozen=True)
class Unneeded:
    """Queries for a workspace's rows from before `cutoff`, oldest first.

    Datasets and jobs are judged as if the models in `going` were already deleted.
    """

    workspace: str
    cutoff: datetime
    keep_latest: bool
    going: Collection[str] = ()

    def models(self) -> Query:
        needed = [
            select(aliases.c.model_id).filter_by(workspace=self.workspace),
            select(trials.c.model_id).filter_by(workspace=self.workspace),
            ROLLBACKS.where(alias_history.c.workspace == self.workspace),
            self._inputs(),
            # Callers may name a version by its number, or as `latest`.
            select(traffic_counts.c.model_id)
            .filter_by(workspace=self.workspace)
            .where(traffic_counts.c.last_at >= self.cutoff),
            # Its kept rows and outcomes are there for the next training.
            select(traffic_files.c.model_id).filter_by(workspace=self.workspace),
        ]
        query = select(*models.c["id", "name", "version"])
        if self.keep_latest:
            query = query.where(~IS_LATEST)
        return self._old(query, models.c.created_at, *needed)

    def datasets(self) -> Query:
        """A model's training dataset is what its analyses read by default."""
        query = select(*datasets.c["id", "name"])
        trained_on = self._of_kept_models(models.c.dataset_id)
        return self._old(query, datasets.c.created_at, trained_on, self._inputs())

    def jobs(self) -> Query:
        """A model's training job has the request, and the search for `from_model`."""
        made_kept_models = select(jobs.c.id).where(
            jobs.c.kind == "train",
            jobs.c.model_id.in_(self._of_kept_models(models.c.id)),
        )
        query = select(*jobs.c["id", "kind", "status"])
        return self._old(query, jobs.c.finished_at, made_kept_models.correlate(None))

    def _old(
        self, query: Query, time: ColumnElement[datetime], *needed: Query
    ) -> Query:
        id = query.selected_columns.id
        query = query.filter_by(workspace=self.workspace).where(time < self.cutoff)
        return query.where(*(id.not_in(each) for each in needed)).order_by(id)

    def _inputs(self) -> Query:
        unfinished = (jobs.c.workspace == self.workspace, jobs.c.status.in_(UNFINISHED))
        return select(job_inputs.c.input_id).join(jobs).where(*unfinished)

    def _of_kept_models(self, column: ColumnElement[str]) -> Query:
        kept = (models.c.workspace == self.workspace, models.c.id.not_in(self.going))
        return select(column).where(*kept)


def first(
    connection: Connection, query: Query, limit: int
) -> list[Row[*tuple[Any, ...]]]:
    return list(connection.execute(query.limit(limit)))


def among(connection: Connection, query: Query, ids: Collection[str]) -> set[str]:
    """Those of `ids` that the query still finds."""
    return set(connection.scalars(query.where(query.selected_columns.id.in_(ids))))
