"""The bodies that ask for a training job or a batch prediction."""

import pickle
from dataclasses import dataclass
from typing import Self

from pydantic import Field, GetCoreSchemaHandler, field_validator
from pydantic_core import core_schema, to_json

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


@dataclass(frozen=True)
class PackedJobRequest:
    """A checked `JobRequest` as bytes, for the API's process, which only passes it on.

    As objects, a spec of thousands of nodes would hold that process's GIL.
    """

    dataset_id: str
    from_model: str | None
    json: bytes
    pickled: bytes  # Unlike the JSON, it tells defaults from what was given.

    @classmethod
    def of(cls, request: JobRequest) -> Self:
        encoded = to_json(request), pickle.dumps(request)
        return cls(request.dataset_id, request.from_model, *encoded)

    def unpack(self) -> JobRequest:
        request: JobRequest = pickle.loads(self.pickled)
        return request

    @classmethod
    def __get_pydantic_core_schema__(
        cls, _: type, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        """As a request's body, it is a `JobRequest` that is packed once checked."""
        return core_schema.no_info_wrap_validator_function(
            lambda body, check: body if isinstance(body, cls) else cls.of(check(body)),
            handler.generate_schema(JobRequest),
        )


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
