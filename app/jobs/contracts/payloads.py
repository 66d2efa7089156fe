"""The kinds of job: for each, the payload that a worker gets and its result.

To add a kind: declare both here and join them to the unions below, write the task that
the payload names, and submit the payload from a service.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, Field, TypeAdapter

from app.errors import Notice
from app.ml.inspection.requests import AnalysisRequest
from app.ml.inspection.results import AnalysisResult
from app.ml.metrics.registry import MetricName
from app.ml.monitoring.histograms import Baseline
from app.ml.recipe.resolving import Recipe
from app.ml.recipe.summary import Summary
from app.monitoring.keeping import ColumnRole, Keeping
from app.monitoring.kept_files import NewFile
from app.monitoring.observations import Tally
from app.storage.artifacts import Artifact
from app.storage.datasets import DatasetFiles


class TrainPayload(BaseModel):
    task: ClassVar[str] = "app.jobs.tasks.train:run"
    kind: Literal["train"] = "train"
    name: str
    dataset: DatasetFiles
    recipe: Recipe


class TrainResult(BaseModel):
    kind: Literal["train"]
    model_id: str


class BatchPredictionPayload(BaseModel):
    task: ClassVar[str] = "app.jobs.tasks.batch_prediction:run"
    kind: Literal["batch_prediction"] = "batch_prediction"
    name: str
    dataset: DatasetFiles
    artifact: Artifact
    keep: list[str]
    # The dataset's names for the model's columns, where those differ.
    renamed: dict[str, str] = {}
    max_bytes: int
    interval: float | None = None
    keeping: Keeping | None = None


class BatchPredictionResult(BaseModel):
    kind: Literal["batch_prediction"]
    dataset_id: str = Field(description="The kept columns and the predictions.")
    rows: int
    warnings: list[Notice]


class KeptVersion(BaseModel):
    """A model, and the folders of its kept files."""

    artifact: Artifact
    predictions: list[str]
    outcomes: list[str]


class TrafficPayload(BaseModel):
    task: ClassVar[str] = "app.jobs.tasks.traffic:run"
    kind: Literal["traffic"] = "traffic"
    name: str
    artifact: Artifact  # of the version whose inputs are the dataset's columns
    target: str
    id_column: str | None
    other_columns: dict[str, ColumnRole]
    versions: list[KeptVersion]
    since: datetime | None
    with_outcomes_only: bool
    max_bytes: int


class TrafficResult(BaseModel):
    kind: Literal["traffic"]
    dataset_id: str = Field(description="The kept rows, with the target where known.")
    rows: int
    outcomes: int = Field(description="The rows that have their outcome.")
    warnings: list[Notice]


AnalysisKind = Literal[
    "evaluation", "bias_variance", "permutation_importance", "partial_dependence"
]


class AnalysisPayload(BaseModel):
    task: ClassVar[str] = "app.jobs.tasks.analysis:run"
    kind: AnalysisKind
    request: AnalysisRequest
    dataset: DatasetFiles
    artifact: Artifact
    against: dict[str, Artifact]  # the model to compare with, if any, by its id
    recipe: Recipe | None  # if the analysis refits the spec
    metric: MetricName
    reads_target: bool
    # The model's weight and group columns, if this dataset has them.
    weight: str | None
    group: str | None
    max_bytes: int


JobKind = Literal["train", "batch_prediction", "traffic", AnalysisKind]
JobPayload = Annotated[
    TrainPayload | BatchPredictionPayload | TrafficPayload | AnalysisPayload,
    Field(discriminator="kind"),
]
type JobResult = Annotated[
    TrainResult | BatchPredictionResult | TrafficResult | AnalysisResult,
    Field(discriminator="kind"),
]


_PAYLOADS: TypeAdapter[JobPayload] = TypeAdapter(JobPayload)


@dataclass(frozen=True)
class EncodedPayload:
    """A payload as JSON, which is how it passes through the server's own process.

    As objects, a spec of thousands of nodes would hold that process's GIL.
    """

    kind: JobKind
    document: str

    @classmethod
    def of(cls, payload: JobPayload) -> EncodedPayload:
        return cls(payload.kind, payload.model_dump_json())

    def decode(self) -> JobPayload:
        return _PAYLOADS.validate_json(self.document)


@dataclass(frozen=True)
class NewModel:
    id: str
    name: str
    artifact: Artifact
    summary: Summary


@dataclass(frozen=True)
class NewDataset:
    id: str
    name: str
    files: DatasetFiles


@dataclass(frozen=True)
class BatchTraffic:
    """What a batch prediction adds to its model's monitor."""

    tally: Tally
    baseline: Baseline
    kept: NewFile | None  # in the task's `kept_folder`


@dataclass(frozen=True)
class TaskOutput:
    """A task's result, and what it stored, to be registered as the job ends."""

    result: JobResult
    product: NewModel | NewDataset | None = None
    traffic: BatchTraffic | None = None
