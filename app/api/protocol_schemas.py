"""The bodies of the Open Inference Protocol, and of MLflow's scoring server."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from app.api.schemas import Row
from app.spec.values import Items, Label

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
OutputName = Literal["predict", "predict_proba", "quantile_values"]
NonNegative = Annotated[int, Field(ge=0)]


class ProtocolError(BaseModel):
    error: str = Field(description="The cause, and the way out.")


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ServerLive(BaseModel):
    live: bool


class ServerReady(ServerLive):
    ready: bool


class ModelReady(BaseModel):
    name: str
    ready: bool


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class _Parameters(BaseModel, extra="allow"):
    """Parameters that are meant for other servers are ignored."""


class InputParameters(_Parameters):
    binary_data_size: NonNegative | None = None


class OutputParameters(_Parameters):
    binary_data: bool | None = None


class InferParameters(_Parameters):
    binary_data_output: bool = False


class InputTensor(BaseModel):
    name: str
    shape: Items[NonNegative] = Field(min_length=1, max_length=2)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: list[Any] | None = Field(default=None, description="Flat, or a list a row.")


class RequestedOutput(BaseModel):
    name: OutputName
    parameters: OutputParameters | None = None


class InferRequest(BaseModel):
    """One input for each column, or one matrix whose columns are the features."""

    id: str | None = None
    parameters: InferParameters | None = None
    inputs: Items[InputTensor] = Field(
        min_length=1,
        examples=[[{"name": "age", "shape": [1], "datatype": "FP64", "data": [39]}]],
    )
    outputs: Items[RequestedOutput] | None = Field(default=None, max_length=2)


class OutputTensor(TensorMetadata):
    parameters: dict[str, Any] = Field(
        default_factory=dict,
        description="For `predict_proba`, `classes`: its columns, as JSON text. "
        "For `quantile_values`, `quantiles` likewise.",
    )
    data: list[Label] = Field(default_factory=list)


class InferResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, Any] = Field(
        description="`model_id`, and any `warnings` as JSON text."
    )
    outputs: list[OutputTensor]


class DataframeSplit(BaseModel):
    columns: list[str] | None = Field(
        default=None, description="By default the model's `features`, in their order."
    )
    data: list[list[Any]]


class InvocationRequest(BaseModel):
    """Exactly one of these. `inputs` and `instances` are two names for one thing."""

    dataframe_split: DataframeSplit | None = None
    dataframe_records: list[Row] | None = Field(
        default=None, examples=[[{"age": 39, "plan": "pro"}]]
    )
    inputs: list[Any] | Row | None = Field(
        default=None,
        description="Records, a list of values for each column, or lists of values "
        "in the order of the model's `features`.",
    )
    instances: list[Any] | Row | None = None


class Invocation(BaseModel):
    predictions: list[Label]
