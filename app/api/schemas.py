"""The bodies of responses, and of the requests that FastAPI does not parse itself."""

import json
from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import Depends, Query
from pydantic import BaseModel, Field

from app.db.datasets import DatasetRecord
from app.db.descriptions import Search
from app.db.jobs import JobRecord, JobStatus
from app.db.keys import Role
from app.db.models import ModelRecord
from app.db.repository import PageRequest
from app.errors import Notice
from app.jobs.contracts.messages import Failure
from app.jobs.contracts.payloads import JobKind, JobResult
from app.limits import MAX_NAME_LENGTH, MAX_PAGE_ITEMS, MAX_TAGS
from app.ml.recipe.summary import Summary
from app.ml.task import Task
from app.services.names import DisplayName
from app.spec.values import Label
from app.tabular.columns import Column
from app.tabular.options import ReadOptions

Row = dict[str, Any]


async def _page_request(
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_ITEMS)] = 100,
    cursor: Annotated[
        str | None, Query(description="The `next_cursor` of the page before.")
    ] = None,
) -> PageRequest:
    return PageRequest(limit, cursor)


Paging = Annotated[PageRequest, Depends(_page_request)]


async def _search(
    q: Annotated[
        str | None,
        Query(max_length=MAX_NAME_LENGTH, description="Part of a name, in any case."),
    ] = None,
    tag: Annotated[
        list[DisplayName] | None,
        Query(max_length=MAX_TAGS, description="If repeated, all must be there."),
    ] = None,
) -> Search:
    return Search(q, tag or ())


Searching = Annotated[Search, Depends(_search)]


class Listing(BaseModel):
    next_cursor: str | None = Field(description="Null on the last page.")


class Dataset(BaseModel):
    id: str
    name: str
    description: str
    tags: list[str]
    rows: int
    columns: list[Column]
    options: ReadOptions = Field(description="How the file was read.")
    warnings: list[Notice]
    created_at: datetime

    @classmethod
    def of(cls, record: DatasetRecord) -> Self:
        return cls(**vars(record.files.profile), **vars(record))


class DatasetList(Listing):
    items: list[Dataset]


class DatasetRows(BaseModel):
    rows: list[Row]


class Job(BaseModel):
    id: str
    kind: JobKind
    status: JobStatus
    progress: float = Field(description="From 0 to 1.")
    stage: str
    attempts: int
    dataset_id: str | None = Field(description="The dataset that the job reads.")
    dataset_name: str | None = Field(description="Null once that dataset is deleted.")
    model_id: str | None = Field(description="The model that it trained, or uses.")
    model_name: str | None = Field(description="Known before the model is trained.")
    model_version: int | None = Field(
        description="Null until the model is trained, and once it is deleted."
    )
    against_id: str | None = Field(
        description="The model that an evaluation compares with, unless it is deleted."
    )
    against_name: str | None
    against_version: int | None
    target: str | None
    task: Task | None
    request: dict[str, Any] | None = Field(
        description="The body that was posted. Null for a job of an earlier release."
    )
    warnings: list[Notice] = Field(description="What was noticed on submission.")
    result: JobResult | None
    error: Failure | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, record: JobRecord) -> Self:
        request = record.request and json.loads(record.request)
        return cls(**vars(record) | {"request": request})

    @classmethod
    def json_of(cls, record: JobRecord) -> str:
        """The request may be megabytes, so it is copied in without being parsed."""
        job = cls(**vars(record) | {"request": None})
        rest = job.model_dump_json(exclude={"request"}).removesuffix("}")
        return f'{rest},"request":{record.request or "null"}}}'


class JobList(Listing):
    items: list[Job]


class AliasTrial(BaseModel):
    """A version that an alias is trying out beside its own."""

    alias: str
    model_id: str
    version: int
    share: float | None = Field(description="Of requests. Null in the shadow.")
    shadow: bool


class Model(Summary):
    """One trained version of a name."""

    id: str
    name: str
    version: int
    description: str
    tags: list[str]
    aliases: list[str]
    trials: list[AliasTrial] = Field(
        description="Those of its aliases, and those in which it is being tried."
    )
    dataset_id: str
    size_bytes: int
    created_at: datetime

    @classmethod
    def of(cls, record: ModelRecord) -> Self:
        size = record.artifact.size_bytes
        trials = [AliasTrial(**vars(t), shadow=t.share is None) for t in record.trials]
        fields = vars(record) | {"trials": trials, "size_bytes": size}
        return cls(**vars(record.summary), **fields)


class ModelList(Listing):
    items: list[Model]


class CurrentKey(BaseModel):
    name: str
    role: Role
    workspace: str


class Key(CurrentKey):
    id: str
    created_at: datetime


class NewKey(Key):
    key: str | None = Field(
        description="The secret, shown only this once: a replayed request gets null."
    )


class AliasState(BaseModel):
    alias: str
    version: int = Field(description="The version that it points at.")
    rollback_version: int | None = Field(
        description="Where a rollback would take it, once any trial has ended."
    )


class AliasList(Listing):
    items: list[AliasState]


class KeyList(Listing):
    items: list[Key]


class Health(BaseModel):
    status: str


class PredictRequest(BaseModel, extra="forbid"):
    """Either `rows`, or `columns` with `data`. Null is a missing value."""

    rows: list[Row] = Field(
        default_factory=list, examples=[[{"age": 39, "plan": "pro"}]]
    )
    columns: list[str] = Field(default_factory=list)
    data: list[list[Any]] = Field(default_factory=list)


class Prediction(BaseModel):
    """A regression has none of the fields about classes."""

    model_id: str
    version: int
    predictions: list[Label]
    classes: list[Label] = Field(default_factory=list)
    probabilities: list[list[float]] = Field(
        default_factory=list, description="For each row, in the order of `classes`."
    )
    positive_class: Label | None = None
    threshold: float | None = None
    quantiles: list[float] = Field(
        default_factory=list,
        description="A quantile model's levels. `predictions` has the nearest to 0.5.",
    )
    quantile_values: list[list[float]] = Field(
        default_factory=list, description="For each row, in the order of `quantiles`."
    )
    lower: list[float] = Field(
        default_factory=list, description="With `interval`, for a regression."
    )
    upper: list[float] = Field(default_factory=list)
    sets: list[list[Label]] = Field(
        default_factory=list, description="With `interval`: each row's likely labels."
    )
    warnings: list[Notice]
