"""The connection to a server, from which everything else is reached."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self, Unpack, cast

from covey import datasets, schemas
from covey.address import find_key, find_url
from covey.datasets import Dataset, Rows
from covey.errors import CoveyError, warn
from covey.files import is_file
from covey.jobs import Job
from covey.models import Model
from covey.progress import is_watched
from covey.resources import paged
from covey.routes import Routes
from covey.transport import Transport


class Training(schemas.TrainingOptions, total=False):
    """A job's fields, and in `options` how to read the rows."""

    name: str | None
    from_model: Model | str | None
    time_limit_s: float | None
    options: schemas.ReadOptions | None


class Client:
    """By default `url` is COVEY_URL and `key` is COVEY_API_KEY, or else the local ones.

    `timeout` is how many seconds the server may be silent, and `retry_for` how long a
    request is tried again. `progress` is by default shown in terminals and notebooks.
    `api` has a method for every route. Threads may share a client.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 330,
        retry_for: float = 60,
        progress: bool | None = None,
    ) -> None:
        address = find_url(url)
        transport = Transport(
            address,
            find_key(key, address),
            timeout=timeout,
            retry_for=retry_for,
            shows_progress=is_watched() if progress is None else progress,
        )
        self.api = api = Routes(transport)
        # Each takes its route's filters, and fetches pages as its items are taken.
        self.datasets = paged(api.list_datasets, partial(Dataset, api))
        self.jobs = paged(api.list_jobs, partial(Job, api))
        self.models = paged(api.list_models, partial(Model, api))
        self.events = paged(api.list_events, _same)
        self.keys = paged(api.list_keys, _same)
        self.webhooks = paged(api.list_webhooks, _same)
        self.deliveries = paged(api.list_deliveries, _same)

    def __repr__(self) -> str:
        return f"<Client of {self.api.transport.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.api.transport.close()

    def dataset(self, id: str) -> Dataset:
        return Dataset(self.api, self.api.get_dataset(id))

    def job(self, id: str) -> Job:
        return Job(self.api, self.api.get_job(id))

    def model(self, ref: str) -> Model:
        """By id, `name@3`, `name@latest`, `name@ALIAS`, or `name` for production."""
        return Model(self.api, self.api.get_model(ref), ref)

    def upload(
        self,
        rows: Rows,
        name: str | None = None,
        *,
        options: schemas.ReadOptions | None = None,
    ) -> Dataset:
        """Store a table or a file. `options` say how to read it."""
        return datasets.upload(self.api, rows, name, options)

    def sample(self, name: str) -> Dataset:
        """Store one of scikit-learn's tables. Its column to predict is `target`."""
        return Dataset(self.api, self.api.add_sample_dataset(cast("Any", name)))

    def train(
        self,
        rows: Rows | Dataset,
        target: str | None = None,
        /,
        **fields: Unpack[Training],
    ) -> Model:
        """Upload the rows, train, and wait for the model. Ctrl-C cancels the job."""
        job = self.submit(rows, target, **fields)
        told = job.warnings
        job.wait(cancel_on_interrupt=True)
        assert job.model_id is not None
        model = self.model(job.model_id)
        warn(model.warnings, told)
        return model

    def submit(
        self,
        rows: Rows | Dataset,
        target: str | None = None,
        /,
        **fields: Unpack[Training],
    ) -> Job:
        """As `train`, without waiting."""
        options = fields.pop("options", None)
        request = _request({"target": target, **fields})
        if isinstance(rows, Dataset):
            if options:
                raise TypeError("`options` are for an upload. Use `dataset.reread`.")
            return self._create_job(rows, request)
        if is_file(rows):
            dataset = self.upload(rows, options=options)
        else:
            rows = self._with_labels(rows, request)
            dataset = self.upload(rows, request.get("name"), options=options)
        try:
            return self._create_job(dataset, request)
        except CoveyError, TypeError:
            # Or each mistake would leave a copy. It stays if a job has it after all.
            datasets.discard(self.api, dataset.id)
            raise

    def _create_job(self, dataset: Dataset, request: dict[str, Any]) -> Job:
        body = cast("schemas.JobRequest", request | {"dataset_id": dataset.id})
        job = Job(self.api, self.api.create_job(body))
        warn(job.warnings)
        return job

    def _with_labels(self, rows: Rows, request: dict[str, Any]) -> Rows:
        from covey import tables

        table, _ = tables.to_arrow(rows)
        known = request
        if earlier := request.get("from_model"):
            known = dict(self.api.get_model(earlier)) | request
        if known.get("task") != "regression" and not known.get("objective"):
            table, is_categorical = tables.with_labels(table, known.get("target") or "")
            if is_categorical:
                request["task"] = "classification"
        return cast("Rows", table)


def _request(fields: dict[str, Any]) -> dict[str, Any]:
    """A DataFrame's columns may be named by numbers, and are sent as text."""
    if (target := fields.pop("target")) is not None:
        fields["target"] = str(target)
    for name in ("features", "exclude", "quantities"):
        if isinstance(fields.get(name), Iterable) and not isinstance(fields[name], str):
            fields[name] = [str(column) for column in fields[name]]
    if isinstance(fields.get("from_model"), Model):
        fields["from_model"] = fields["from_model"].id
    return fields


def _same[Item](item: Item) -> Item:
    return item
