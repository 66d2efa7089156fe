"""The bodies that ask for a training job or a batch prediction."""

import hashlib
import pickle
from typing import Any

from pydantic import Field, field_validator
from pydantic_core import to_json

from app.limits import MAX_SPEC_NODES
from app.ml.inspection.requests import TimeLimit
from app.ml.recipe.options import TrainingOptions
from app.services.names import DisplayName, ModelName
from app.spec.base import Strict
from app.spec.search import RootSpec
from app.spec.values import Items


class JobRequest(TrainingOptions):
    """What to train, and on which dataset."""

    dataset_id: str
    from_model: str | None = Field(
        default=None,
        description="A model ref. Every field not given is taken from that model.",
    )
    name: ModelName | None = Field(
        default=None, description="The model's name; by default DATASET-TARGET."
    )
    time_limit_s: TimeLimit = None

    @field_validator("spec")
    @classmethod
    def _check_nodes(cls, spec: RootSpec | None) -> RootSpec | None:
        """Not in `TrainingOptions`, since a stored model may have more."""
        if spec and (count := sum(1 for _ in spec.walk())) > MAX_SPEC_NODES:
            raise ValueError(
                f"It is written as {count:,} specs, and the limit is "
                f"{MAX_SPEC_NODES:,}; 'bagging' repeats a spec without listing it"
            )
        return spec

    def unpacked(self) -> JobRequest:
        return self


class PackedJobRequest(JobRequest):
    """Has its spec only as bytes, for the API's process, which just passes it on.

    As objects, a spec of thousands of nodes would hold that process's GIL.
    """

    pickled: bytes = Field(exclude=True)
    # Stands for the spec in an Idempotency-Key's fingerprint, as a pickle cannot.
    digest: str

    @classmethod
    def of(cls, request: JobRequest) -> PackedJobRequest:
        fields: dict[str, Any] = dict(request) | {
            "spec": None,
            "pickled": pickle.dumps(request),
        }
        digest = hashlib.sha256(to_json(request)).hexdigest()
        return cls.model_construct(**fields, digest=digest)

    def unpacked(self) -> JobRequest:
        request: JobRequest = pickle.loads(self.pickled)
        return request


class BatchPredictionRequest(Strict):
    dataset_id: str
    keep: Items[str] | None = Field(
        default=None, description="The columns to copy to the result; by default all."
    )
    name: DisplayName | None = Field(
        default=None, description="The resulting dataset's name."
    )
    interval: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Adds `lower` and `upper`, or `in_set_LABEL`, that hold the truth "
        "for this share of rows.",
    )
    time_limit_s: TimeLimit = None
