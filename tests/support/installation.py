"""The services on a real database and store, in this process and without HTTP."""

import json
import pkgutil
import shutil
from contextlib import contextmanager

from app.db import folders, jobs, models, tables
from app.db.repository import PageRequest
from app.ids import new_id
from app.jobs.contracts.payloads import NewModel
from app.jobs.tasks.context import TaskContext
from app.services.attempts import Attempts
from app.services.backend import Backend
from app.services.datasets import Datasets, Upload
from app.services.job_requests import JobRequest, PackedJobRequest
from app.services.keys import KeyRequest, Keys
from app.services.models import Models
from app.services.rollouts import AliasRequest, Rollouts
from app.services.submissions import Submissions
from app.settings import Settings
from app.storage.datasets import ORIGINAL
from app.tabular.options import ReadOptions
from tests.support.steps import TREE, UNVALIDATED, customers

WORKSPACE = "shop"
EVERYTHING = PageRequest(limit=1000)


class Installation:
    """Keywords are settings. Two that share a folder stand for two processes."""

    def __init__(self, **settings):
        self.backend = Backend.open(Settings(**settings))
        self.settings = self.backend.settings
        self.database, self.store = self.backend.database, self.backend.store
        self.attempts = Attempts(self.backend)
        self.datasets = Datasets(self.backend)
        self.keys = Keys(self.backend)
        self.models = Models(self.backend)
        self.submissions = Submissions(self.backend, self.isolate, "tests")
        self.rollouts = Rollouts(self.backend, WORKSPACE, "tests")
        self._customers = {}

    def close(self):
        self.backend.close()

    def isolate(self, function, *arguments):
        """What a server runs in a child process."""
        return function(self.store, *arguments)

    def upload(self, text=None, workspace=WORKSPACE, idempotent=None, **options):
        with self.store.scratch.folder() as draft:
            (draft / ORIGINAL).write_text(customers() if text is None else text)
            upload = Upload(draft, "customers.csv", None, ReadOptions(**options))
            return self.datasets.add(workspace, upload, idempotent, self.isolate)

    def rows(self, dataset, offset, limit):
        found = dataset.workspace, dataset.id, offset, limit
        return json.loads(self.datasets.rows_json(*found, self.isolate))["rows"]

    def customers(self, workspace=WORKSPACE):
        """The dataset that jobs read unless they name another."""
        if workspace not in self._customers:
            self._customers[workspace] = self.upload(workspace=workspace)
        return self._customers[workspace]

    def submit(self, workspace=WORKSPACE, idempotent=None, **fields):
        """Queue the training of a small tree."""
        usual = {"target": "churned", "spec": TREE, "name": "churn", **UNVALIDATED}
        if "dataset_id" not in fields:
            fields["dataset_id"] = self.customers(workspace).id
        request = PackedJobRequest.of(JobRequest.model_validate(usual | fields))
        return self.submissions.train(workspace, request, idempotent)

    def job(self, job):
        """The job as it stands now."""
        with self.database.reading() as connection:
            return jobs.get(connection, job.workspace, job.id)

    def cancel(self, job):
        with self.database.writing() as connection:
            jobs.cancel(connection, job, "tests")

    def perform(self, payload, folder):
        """Run a task as a worker process would, and give its outcome."""
        context = TaskContext(self.store, folder, 1, lambda fraction, stage: None)
        payload = payload.decode()
        return pkgutil.resolve_name(payload.task)(payload, context)

    def run(self, job):
        """Take the job, which must be the next in the queue, to its end."""
        attempt, payload = self.attempts.claim()
        assert attempt.job_id == job.id
        self.attempts.finish(attempt, self.perform(payload, attempt.token))
        return self.job(job)

    def train(self, workspace=WORKSPACE, **fields):
        job = self.run(self.submit(workspace, **fields))
        return self.models.get(workspace, job.model_id)

    def copies(self, model, count):
        """Further versions like this one, without the time that training takes."""
        objects, ids = self.settings.data_dir / "objects", []
        with self.database.writing(model.workspace) as connection:
            for _ in range(count):
                artifact = model.artifact.model_copy(update={"folder": new_id("files")})
                shutil.copytree(
                    objects / model.artifact.folder, objects / artifact.folder
                )
                folders.reserve(connection, artifact.folder, 60)
                ids.append(new_id("mdl"))
                new = NewModel(ids[-1], model.name, artifact, model.summary)
                models.add(connection, model.workspace, model.dataset_id, new)
        return [self.models.get(model.workspace, id) for id in ids]

    def events(self, workspace=WORKSPACE):
        """Oldest first."""
        query = tables.events.select().filter_by(workspace=workspace).order_by("id")
        with self.database.reading() as connection:
            return connection.execute(query).all()

    def set_alias(self, ref, alias="production", workspace=WORKSPACE, **fields):
        rollouts = Rollouts(self.backend, workspace, "tests")
        return rollouts.set_alias(ref, alias, AliasRequest(**fields), self.isolate)

    def new_key(self, role="write", workspace=WORKSPACE):
        """A key's record and its secret."""
        return self.keys.create(workspace, KeyRequest(name="test", role=role), None)

    def folders(self):
        """The names of the folders in the store."""
        return {path.name for path in self.settings.data_dir.glob("objects/*")}

    def execute(self, statement):
        with self.database.writing() as connection:
            connection.exec_driver_sql(statement)

    def expire_leases(self):
        self.execute("UPDATE jobs SET lease_ends = 0")

    @contextmanager
    def database_outage(self, *tables):
        """On SQLite, queries of these tables fail as if the database were away."""
        for table in tables:
            self.execute(f"ALTER TABLE {table} RENAME TO away_{table}")
        try:
            yield
        finally:
            for table in tables:
                self.execute(f"ALTER TABLE away_{table} RENAME TO {table}")

    @contextmanager
    def store_outage(self):
        objects = self.settings.data_dir / "objects"
        away = objects.rename(objects.with_name("away"))
        try:
            yield
        finally:
            away.rename(objects)
