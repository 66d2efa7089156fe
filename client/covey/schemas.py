"""The API's bodies. `make openapi` writes this file from openapi.json."""

from typing import Any, Literal, NotRequired, TypedDict

from covey.files import File


class AdaBoostSpec(TypedDict):
    type: Literal["adaboost"]
    estimator: NotRequired[Spec | None]
    n_estimators: NotRequired[int]
    learning_rate: NotRequired[float]
    loss: NotRequired[Literal["linear", "square", "exponential"]]


class AliasList(TypedDict):
    next_cursor: str | None
    items: list[AliasState]


class AliasRequest(TypedDict, total=False):
    share: float | None
    shadow: bool
    force: bool


class AliasState(TypedDict):
    alias: str
    version: int
    rollback_version: int | None


class AliasTrial(TypedDict):
    alias: str
    model_id: str
    version: int
    share: float | None
    shadow: bool


type AnalysisRequest = (
    EvaluationRequest
    | BiasVarianceRequest
    | PermutationImportanceRequest
    | PartialDependenceRequest
)


class AutoSpec(TypedDict):
    type: Literal["auto"]
    time_budget_s: NotRequired[float]


class BaggingSpec(TypedDict):
    type: Literal["bagging"]
    estimator: NotRequired[Spec]
    n_estimators: NotRequired[int]
    max_samples: NotRequired[float | None]
    max_features: NotRequired[float]
    bootstrap: NotRequired[bool]
    bootstrap_features: NotRequired[bool]
    voting: NotRequired[Literal["soft", "hard"]]
    folds: NotRequired[int | None]


class BatchPredictionRequest(TypedDict):
    dataset_id: str
    keep: NotRequired[list[str] | None]
    name: NotRequired[str | None]
    interval: NotRequired[float | None]
    time_limit_s: NotRequired[float | None]


class BatchPredictionResult(TypedDict):
    kind: Literal["batch_prediction"]
    dataset_id: str
    rows: int
    warnings: list[Notice]


class BiasVarianceRequest(TypedDict):
    dataset_id: NotRequired[str | None]
    seed: NotRequired[int]
    time_limit_s: NotRequired[float | None]
    type: Literal["bias_variance"]
    n_resamples: NotRequired[int]
    test_size: NotRequired[float]
    max_rows: NotRequired[int]


class BiasVarianceResult(TypedDict):
    kind: Literal["bias_variance"]
    loss: Literal["squared", "zero_one"]
    rows: int
    ensemble: Decomposition
    base_learner: Decomposition
    members: list[Decomposition]


class BootstrapEstimate(TypedDict):
    estimate: float
    resampled_mean: float
    standard_error: float
    low: float
    high: float
    rows: int
    resample_rows: int


class BootstrapRequest(TypedDict):
    column: str
    statistic: NotRequired[Literal["mean", "median", "std"]]
    n_resamples: NotRequired[int]
    max_samples: NotRequired[float | None]
    confidence: NotRequired[float]
    seed: NotRequired[int]


class Bounds(TypedDict, total=False):
    low: float | None
    high: float | None


class CalibrationCurve(TypedDict):
    label: bool | int | float | str | None
    predicted: list[float]
    observed: list[float]
    counts: list[int]


class ClassificationMetrics(TypedDict):
    accuracy: Estimate
    balanced_accuracy: Estimate
    f1: Estimate
    log_loss: Estimate
    roc_auc: Estimate
    average_precision: Estimate
    brier: Estimate


class Column(TypedDict):
    name: str
    type: Literal["integer", "number", "boolean", "category", "text", "datetime"]
    missing: NotRequired[int]
    distinct: NotRequired[int]
    spelling: NotRequired[Spelling]
    min: NotRequired[int | float | str | None]
    max: NotRequired[int | float | str | None]
    mean: NotRequired[float | None]
    std: NotRequired[float | None]
    top: NotRequired[list[TopValue]]


class ColumnDrift(TypedDict):
    column: str
    psi: float
    p_value: float
    drifted: bool
    missing: float
    training_missing: float
    unseen: float


class ColumnImportance(TypedDict):
    column: str
    importance: float
    std: float


class Comparison(TypedDict):
    model_id: str
    metrics: ClassificationMetrics | RegressionMetrics
    differences: ClassificationMetrics | RegressionMetrics


class ConfusionMatrix(TypedDict):
    labels: list[bool | int | float | str]
    counts: list[list[int | float]]


class Costs(TypedDict):
    false_positive_cost: float
    false_negative_cost: float


class CurrentKey(TypedDict):
    name: str
    role: Literal["predict", "read", "write", "admin"]
    workspace: str


class DataframeSplit(TypedDict):
    columns: NotRequired[list[str] | None]
    data: list[list[Any]]


class Dataset(TypedDict):
    id: str
    name: str
    description: str
    tags: list[str]
    rows: int
    columns: list[Column]
    options: ReadOptions
    warnings: list[Notice]
    created_at: str


class DatasetAttributes:
    id: str
    name: str
    description: str
    tags: list[str]
    rows: int
    columns: list[Column]
    options: ReadOptions
    warnings: list[Notice]
    created_at: str


class DatasetList(TypedDict):
    next_cursor: str | None
    items: list[Dataset]


class DatasetRequest(TypedDict, total=False):
    options: ReadOptions
    name: str | None


class DatasetRows(TypedDict):
    rows: list[dict[str, Any]]


class DatasetUpload(TypedDict):
    file: File
    name: NotRequired[str]
    options: NotRequired[str]


class Decomposition(TypedDict):
    spec: Spec
    bias: float
    variance: float
    loss: float


class Delivery(TypedDict):
    id: str
    event_id: str
    event_type: Literal[
        "job.succeeded",
        "job.failed",
        "job.cancelled",
        "alias.moved",
        "trial.started",
        "trial.ended",
        "model.drifted",
        "model.degraded",
        "model.deleted",
        "dataset.deleted",
        "key.created",
        "key.revoked",
    ]
    status: Literal["pending", "succeeded", "failed"]
    attempts: int
    last_attempt_at: str | None
    last_status_code: int | None
    last_error: str | None
    next_attempt_at: str | None
    created_at: str


class DeliveryList(TypedDict):
    next_cursor: str | None
    items: list[Delivery]


class Dependence(TypedDict):
    column: str
    values: list[bool | int | float | str]
    means: list[list[float]]


class DerivedFeatures(TypedDict, total=False):
    target_statistics: bool
    crosses: int
    arithmetic: int
    group_ratios: int


class DescriptionRequest(TypedDict, total=False):
    description: str | None
    tags: list[str] | None


class Dimension(TypedDict, total=False):
    low: float | None
    high: float | None
    log: bool
    choices: list[bool | int | float | str | list[int] | list[float] | None] | None


class Entrant(TypedDict):
    name: str
    spec: Spec
    score: float | None
    weight: float
    fit_seconds: float


class ErrorCurve(TypedDict):
    metric: Literal["error_rate", "log_loss", "rmse", "deviance", "pinball"]
    sizes: list[int]
    training: list[float | None]
    out_of_sample: list[float | None] | None


class Estimate(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class EvaluationRequest(TypedDict):
    dataset_id: str
    seed: NotRequired[int]
    time_limit_s: NotRequired[float | None]
    type: Literal["evaluation"]
    against: NotRequired[str | None]
    max_rows: NotRequired[int]


class EvaluationResult(TypedDict):
    kind: Literal["evaluation"]
    rows: int
    scored_rows: int
    metrics: ClassificationMetrics | RegressionMetrics | None
    comparison: Comparison | None
    drift: list[ColumnDrift]
    warnings: list[Notice]


class Event(TypedDict):
    id: str
    type: Literal[
        "job.succeeded",
        "job.failed",
        "job.cancelled",
        "alias.moved",
        "trial.started",
        "trial.ended",
        "model.drifted",
        "model.degraded",
        "model.deleted",
        "dataset.deleted",
        "key.created",
        "key.revoked",
    ]
    key_name: str | None
    data: dict[str, Any]
    created_at: str


class EventList(TypedDict):
    next_cursor: str | None
    items: list[Event]


class Explanation(TypedDict):
    model_id: str
    version: int
    features: list[str]
    predictions: list[bool | int | float | str]
    base_values: list[float]
    contributions: list[list[float]]
    warnings: list[Notice]


class ExtraTreesSpec(TypedDict):
    derived_features: NotRequired[DerivedFeatures | None]
    max_features: NotRequired[float | Literal["sqrt", "log2", "auto"] | None]
    max_depth: NotRequired[int | None]
    min_samples_split: NotRequired[float]
    min_samples_leaf: NotRequired[float]
    n_estimators: NotRequired[int]
    max_samples: NotRequired[float | None]
    bootstrap: NotRequired[bool]
    voting: NotRequired[Literal["soft", "hard"]]
    type: Literal["extra_trees"]


class Failure(TypedDict):
    code: str
    message: str


class Fault(TypedDict):
    loc: list[str | int]
    msg: str


class GradientBoostingSpec(TypedDict):
    derived_features: NotRequired[DerivedFeatures | None]
    max_features: NotRequired[float | Literal["sqrt", "log2", "auto"] | None]
    n_estimators: NotRequired[int]
    subsample: NotRequired[float]
    early_stopping_rounds: NotRequired[int | None]
    validation_fraction: NotRequired[float]
    max_set_levels: NotRequired[int | None]
    type: Literal["gradient_boosting"]
    learning_rate: NotRequired[float]
    max_depth: NotRequired[int | None]
    max_leaf_nodes: NotRequired[int | None]
    min_samples_split: NotRequired[float]
    min_samples_leaf: NotRequired[float]
    l2_regularization: NotRequired[float]
    n_iter_no_change: NotRequired[int | None]
    sampling_method: NotRequired[Literal["uniform", "gradient_based"]]
    splitter: NotRequired[Literal["best", "random"]]
    random_strength: NotRequired[float]
    multi_strategy: NotRequired[Literal["one_output_per_tree", "multi_output_tree"]]
    loss: NotRequired[
        Literal[
            "log_loss",
            "squared_error",
            "absolute_error",
            "poisson",
            "gamma",
            "tweedie",
            "quantile",
        ]
        | None
    ]
    quantile: NotRequired[float | None]


class Health(TypedDict):
    status: str


class Importance(TypedDict):
    column: str
    importance: float


class InferParameters(TypedDict, total=False):
    binary_data_output: bool


class InferRequest(TypedDict):
    id: NotRequired[str | None]
    parameters: NotRequired[InferParameters | None]
    inputs: list[InputTensor]
    outputs: NotRequired[list[RequestedOutput] | None]


class InferResponse(TypedDict):
    model_name: str
    model_version: str
    id: NotRequired[str | None]
    parameters: dict[str, Any]
    outputs: list[OutputTensor]


class Inferred(TypedDict):
    kind: Literal["time", "group", "duplicates"]
    column: str | None


class InputParameters(TypedDict, total=False):
    binary_data_size: int | None


class InputTensor(TypedDict):
    name: str
    shape: list[int]
    datatype: Literal[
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
    parameters: NotRequired[InputParameters | None]
    data: NotRequired[list[Any] | None]


class Invocation(TypedDict):
    predictions: list[bool | int | float | str]


class InvocationRequest(TypedDict, total=False):
    dataframe_split: DataframeSplit | None
    dataframe_records: list[dict[str, Any]] | None
    inputs: list[Any] | dict[str, Any] | None
    instances: list[Any] | dict[str, Any] | None


class Job(TypedDict):
    id: str
    kind: Literal[
        "train",
        "batch_prediction",
        "traffic",
        "evaluation",
        "bias_variance",
        "permutation_importance",
        "partial_dependence",
    ]
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    stage: str
    attempts: int
    dataset_id: str | None
    dataset_name: str | None
    model_id: str | None
    model_name: str | None
    model_version: int | None
    against_id: str | None
    against_name: str | None
    against_version: int | None
    target: str | None
    task: Literal["classification", "regression"] | None
    request: dict[str, Any] | None
    warnings: list[Notice]
    result: JobResult | None
    error: Failure | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class JobAttributes:
    id: str
    kind: Literal[
        "train",
        "batch_prediction",
        "traffic",
        "evaluation",
        "bias_variance",
        "permutation_importance",
        "partial_dependence",
    ]
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    stage: str
    attempts: int
    dataset_id: str | None
    dataset_name: str | None
    model_id: str | None
    model_name: str | None
    model_version: int | None
    against_id: str | None
    against_name: str | None
    against_version: int | None
    target: str | None
    task: Literal["classification", "regression"] | None
    request: dict[str, Any] | None
    warnings: list[Notice]
    result: JobResult | None
    error: Failure | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class JobList(TypedDict):
    next_cursor: str | None
    items: list[Job]


class JobRequest(TypedDict):
    target: NotRequired[str | None]
    spec: NotRequired[RootSpec | None]
    task: NotRequired[Literal["classification", "regression"] | None]
    features: NotRequired[list[str] | None]
    exclude: NotRequired[list[str] | None]
    quantities: NotRequired[list[str] | None]
    weight: NotRequired[str | None]
    class_weight: NotRequired[Literal["balanced"] | dict[str, float] | None]
    objective: NotRequired[
        Literal[
            "squared_error", "absolute_error", "poisson", "gamma", "tweedie", "quantile"
        ]
        | None
    ]
    tweedie_power: NotRequired[float | None]
    quantiles: NotRequired[list[float] | None]
    exposure: NotRequired[str | None]
    validation: NotRequired[Validation | None]
    metric: NotRequired[
        Literal[
            "accuracy",
            "balanced_accuracy",
            "f1",
            "log_loss",
            "roc_auc",
            "average_precision",
            "brier",
            "rmse",
            "mae",
            "r2",
            "deviance",
            "pinball",
        ]
        | None
    ]
    positive_class: NotRequired[bool | int | float | str | None]
    threshold: NotRequired[
        float
        | Literal["accuracy", "balanced_accuracy", "f1"]
        | Costs
        | MinPrecision
        | MinRecall
        | None
    ]
    bounds: NotRequired[Bounds | None]
    monotone: NotRequired[dict[str, Literal[-1, 0, 1]] | None]
    trend: NotRequired[bool | None]
    seed: NotRequired[int | None]
    dataset_id: str
    from_model: NotRequired[str | None]
    name: NotRequired[str | None]
    time_limit_s: NotRequired[float | None]


type JobResult = (
    TrainResult
    | BatchPredictionResult
    | TrafficResult
    | EvaluationResult
    | BiasVarianceResult
    | PermutationImportanceResult
    | PartialDependenceResult
)


class Key(TypedDict):
    name: str
    role: Literal["predict", "read", "write", "admin"]
    workspace: str
    id: str
    created_at: str


class KeyList(TypedDict):
    next_cursor: str | None
    items: list[Key]


class KeyRequest(TypedDict):
    name: str
    role: Literal["predict", "read", "write", "admin"]
    workspace: NotRequired[str | None]


class KnnSpec(TypedDict):
    derived_features: NotRequired[DerivedFeatures | None]
    type: Literal["knn"]
    n_neighbors: NotRequired[int]
    weights: NotRequired[Literal["uniform", "distance"]]


class LinearSpec(TypedDict):
    derived_features: NotRequired[DerivedFeatures | None]
    type: Literal["linear"]
    alpha: NotRequired[float]
    degree: NotRequired[int]


class LiveColumnDrift(TypedDict):
    name: str
    drift: float | None
    drifted: bool
    missing_share: float | None
    unseen_share: float | None
    training_missing_share: float


class MemberScore(TypedDict):
    position: int
    type: str
    weight: float
    training_error: float | None
    out_of_sample_error: float | None


class MinPrecision(TypedDict):
    min_precision: float


class MinRecall(TypedDict):
    min_recall: float


class MlpSpec(TypedDict):
    derived_features: NotRequired[DerivedFeatures | None]
    type: Literal["mlp"]
    hidden_layer_sizes: NotRequired[list[int] | int]
    alpha: NotRequired[float]
    max_iter: NotRequired[int]
    learning_rate_init: NotRequired[float]
    batch_size: NotRequired[int]
    tol: NotRequired[float]
    n_iter_no_change: NotRequired[int]
    average: NotRequired[bool]


class Model(TypedDict):
    target: str
    task: Literal["classification", "regression"]
    classes: list[bool | int | float | str] | None
    positive_class: bool | int | float | str | None
    threshold: float | None
    objective: NotRequired[
        Literal[
            "squared_error", "absolute_error", "poisson", "gamma", "tweedie", "quantile"
        ]
        | None
    ]
    tweedie_power: NotRequired[float | None]
    quantiles: NotRequired[list[float] | None]
    exposure: NotRequired[str | None]
    bounds: NotRequired[Bounds | None]
    trend: NotRequired[str | None]
    features: list[str]
    codes: NotRequired[list[str]]
    spec: Spec
    seed: int
    validation: ValidationUsed
    metrics: ClassificationMetrics | RegressionMetrics | None
    shuffled_metrics: NotRequired[ClassificationMetrics | RegressionMetrics | None]
    train_metrics: ClassificationMetrics | RegressionMetrics | None
    warnings: list[Notice]
    fit_seconds: float
    options: TrainingOptions
    id: str
    name: str
    version: int
    description: str
    tags: list[str]
    aliases: list[str]
    trials: list[AliasTrial]
    dataset_id: str
    size_bytes: int
    created_at: str


class ModelAttributes:
    target: str
    task: Literal["classification", "regression"]
    classes: list[bool | int | float | str] | None
    positive_class: bool | int | float | str | None
    threshold: float | None
    objective: (
        Literal[
            "squared_error", "absolute_error", "poisson", "gamma", "tweedie", "quantile"
        ]
        | None
    )
    tweedie_power: float | None
    quantiles: list[float] | None
    exposure: str | None
    bounds: Bounds | None
    trend: str | None
    features: list[str]
    codes: list[str]
    spec: Spec
    seed: int
    validation: ValidationUsed
    metrics: ClassificationMetrics | RegressionMetrics | None
    shuffled_metrics: ClassificationMetrics | RegressionMetrics | None
    train_metrics: ClassificationMetrics | RegressionMetrics | None
    warnings: list[Notice]
    fit_seconds: float
    options: TrainingOptions
    id: str
    name: str
    version: int
    description: str
    tags: list[str]
    aliases: list[str]
    trials: list[AliasTrial]
    dataset_id: str
    size_bytes: int
    created_at: str


class ModelList(TypedDict):
    next_cursor: str | None
    items: list[Model]


class ModelMetadata(TypedDict):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(TypedDict):
    name: str
    ready: bool


class Monitor(TypedDict):
    columns: list[LiveColumnDrift]
    prediction: PredictionDrift
    outcomes: int
    metrics: ClassificationMetrics | RegressionMetrics | None
    model_id: str
    version: int
    since: str
    until: str
    step: Literal["minute", "hour", "day", "week", "month"]
    rows: int
    drifting: bool
    degraded: bool
    settings: MonitorSettings
    periods: list[Period]
    versions: list[OtherVersion]
    warnings: list[Notice]


class MonitorSettings(TypedDict, total=False):
    id_column: str | None
    keep_rows: float
    keep_days: float


class NewKey(TypedDict):
    name: str
    role: Literal["predict", "read", "write", "admin"]
    workspace: str
    id: str
    created_at: str
    key: str | None


class NewWebhook(TypedDict):
    id: str
    url: str
    types: (
        list[
            Literal[
                "job.succeeded",
                "job.failed",
                "job.cancelled",
                "alias.moved",
                "trial.started",
                "trial.ended",
                "model.drifted",
                "model.degraded",
                "model.deleted",
                "dataset.deleted",
                "key.created",
                "key.revoked",
            ]
        ]
        | None
    )
    created_at: str
    secret: str


class Notice(TypedDict):
    code: str
    message: str
    column: NotRequired[str | None]


class OtherVersion(TypedDict):
    outcomes: int
    metrics: ClassificationMetrics | RegressionMetrics | None
    model_id: str
    version: int
    rows: int
    paired: int
    differences: ClassificationMetrics | RegressionMetrics | None


class OutcomesReceipt(TypedDict):
    matched: int
    unmatched: int
    unmatched_ids: list[str]
    warnings: list[Notice]


class OutputParameters(TypedDict, total=False):
    binary_data: bool | None


class OutputTensor(TypedDict):
    name: str
    datatype: Literal[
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
    shape: list[int]
    parameters: NotRequired[dict[str, Any]]
    data: NotRequired[list[bool | int | float | str]]


class PartialDependenceRequest(TypedDict):
    dataset_id: NotRequired[str | None]
    seed: NotRequired[int]
    time_limit_s: NotRequired[float | None]
    type: Literal["partial_dependence"]
    columns: NotRequired[list[str] | None]
    grid_resolution: NotRequired[int]
    max_rows: NotRequired[int]


class PartialDependenceResult(TypedDict):
    kind: Literal["partial_dependence"]
    rows: int
    classes: list[bool | int | float | str] | None
    curves: list[Dependence]
    warnings: list[Notice]


class Period(TypedDict):
    columns: list[LiveColumnDrift]
    prediction: PredictionDrift
    outcomes: int
    metrics: ClassificationMetrics | RegressionMetrics | None
    start: str
    rows: int


class PermutationImportanceRequest(TypedDict):
    dataset_id: NotRequired[str | None]
    seed: NotRequired[int]
    time_limit_s: NotRequired[float | None]
    type: Literal["permutation_importance"]
    metric: NotRequired[
        Literal[
            "accuracy",
            "balanced_accuracy",
            "f1",
            "log_loss",
            "roc_auc",
            "average_precision",
            "brier",
            "rmse",
            "mae",
            "r2",
            "deviance",
            "pinball",
        ]
        | None
    ]
    n_repeats: NotRequired[int]
    max_rows: NotRequired[int]


class PermutationImportanceResult(TypedDict):
    kind: Literal["permutation_importance"]
    metric: Literal[
        "accuracy",
        "balanced_accuracy",
        "f1",
        "log_loss",
        "roc_auc",
        "average_precision",
        "brier",
        "rmse",
        "mae",
        "r2",
        "deviance",
        "pinball",
    ]
    baseline: float
    rows: int
    refitted: bool
    importances: list[ColumnImportance]
    warnings: list[Notice]


class PrecisionRecallCurve(TypedDict):
    label: bool | int | float | str
    average_precision: float
    prevalence: float
    precision: list[float]
    recall: list[float]
    thresholds: list[float]


class PredictRequest(TypedDict, total=False):
    rows: list[dict[str, Any]]
    columns: list[str]
    data: list[list[Any]]


class Prediction(TypedDict):
    model_id: str
    version: int
    predictions: list[bool | int | float | str]
    classes: NotRequired[list[bool | int | float | str]]
    probabilities: NotRequired[list[list[float]]]
    positive_class: NotRequired[bool | int | float | str | None]
    threshold: NotRequired[float | None]
    quantiles: NotRequired[list[float]]
    quantile_values: NotRequired[list[list[float]]]
    lower: NotRequired[list[float]]
    upper: NotRequired[list[float]]
    sets: NotRequired[list[list[bool | int | float | str]]]
    warnings: list[Notice]


class PredictionDrift(TypedDict):
    drift: float | None
    drifted: bool
    mean: float | None
    training_mean: float | None


class Problem(TypedDict):
    status: int
    title: str
    detail: str
    code: str
    errors: NotRequired[list[Fault]]


class ProtocolError(TypedDict):
    error: str


class PruneRequest(TypedDict):
    older_than_days: float
    dry_run: NotRequired[bool]
    keep_latest: NotRequired[bool]


class Pruned(TypedDict):
    dry_run: bool
    models: list[PrunedModel]
    datasets: list[PrunedDataset]
    jobs: list[PrunedJob]
    more: bool


class PrunedDataset(TypedDict):
    id: str
    name: str


class PrunedJob(TypedDict):
    id: str
    kind: Literal[
        "train",
        "batch_prediction",
        "traffic",
        "evaluation",
        "bias_variance",
        "permutation_importance",
        "partial_dependence",
    ]
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]


class PrunedModel(TypedDict):
    id: str
    name: str
    version: int


class RandomForestSpec(TypedDict):
    derived_features: NotRequired[DerivedFeatures | None]
    max_features: NotRequired[float | Literal["sqrt", "log2", "auto"] | None]
    max_depth: NotRequired[int | None]
    min_samples_split: NotRequired[float]
    min_samples_leaf: NotRequired[float]
    n_estimators: NotRequired[int]
    max_samples: NotRequired[float | None]
    bootstrap: NotRequired[bool]
    voting: NotRequired[Literal["soft", "hard"]]
    type: Literal["random_forest"]


class ReadOptions(TypedDict, total=False):
    delimiter: str | None
    quote: Literal['"', "'", "none"] | None
    escape: Literal["double", "backslash"] | None
    unquoted_missing: bool | None
    decimal: Literal[".", ","] | None
    thousands: Literal[",", ".", " ", "'"] | None
    encoding: str | None
    header: bool | None
    header_rows: int | None
    skip_rows: int | None
    skip_footer: int | None
    sheet: str | int | None
    day_first: bool | None
    latest_year: int | None
    missing: list[str]
    not_missing: list[str]
    case_sensitive: list[str]
    types: dict[
        str, Literal["integer", "number", "boolean", "category", "text", "datetime"]
    ]
    like: str | None


class RegressionMetrics(TypedDict):
    rmse: Estimate
    mae: Estimate
    r2: Estimate
    deviance: Estimate
    pinball: Estimate


class Report(TypedDict):
    model_id: str
    task: Literal["classification", "regression"]
    error_metric: Literal["error_rate", "log_loss", "rmse", "deviance", "pinball"]
    out_of_sample_rows: int
    members: list[MemberScore]
    error_curves: list[ErrorCurve]
    importances: list[Importance]
    search: SearchRecord | None
    confusion_matrix: ConfusionMatrix | None
    roc: list[RocCurve]
    precision_recall: list[PrecisionRecallCurve]
    calibration: CalibrationCurve | None
    residuals: Residuals | None


class RequestedOutput(TypedDict):
    name: Literal["predict", "predict_proba", "quantile_values"]
    parameters: NotRequired[OutputParameters | None]


class Residuals(TypedDict):
    predicted: list[float]
    residuals: list[float]
    bin_edges: list[float]
    bin_counts: list[int]


class RocCurve(TypedDict):
    label: bool | int | float | str
    auc: float
    false_positive_rate: list[float]
    true_positive_rate: list[float]
    thresholds: list[float | None]


type RootSpec = (
    TreeSpec
    | LinearSpec
    | MlpSpec
    | KnnSpec
    | BaggingSpec
    | RandomForestSpec
    | ExtraTreesSpec
    | AdaBoostSpec
    | GradientBoostingSpec
    | XGBoostSpec
    | VotingSpec
    | StackingSpec
    | AutoSpec
    | TuneSpec
)


class SearchRecord(TypedDict):
    metric: Literal[
        "accuracy",
        "balanced_accuracy",
        "f1",
        "log_loss",
        "roc_auc",
        "average_precision",
        "brier",
        "rmse",
        "mae",
        "r2",
        "deviance",
        "pinball",
    ]
    leaderboard: NotRequired[list[Entrant]]
    trials: NotRequired[list[Trial]]
    ended_by: Literal["time", "trials", "no_gain"]


class ServerLive(TypedDict):
    live: bool


class ServerMetadata(TypedDict):
    name: str
    version: str
    extensions: list[str]


class ServerReady(TypedDict):
    live: bool
    ready: bool


type Spec = (
    TreeSpec
    | LinearSpec
    | MlpSpec
    | KnnSpec
    | BaggingSpec
    | RandomForestSpec
    | ExtraTreesSpec
    | AdaBoostSpec
    | GradientBoostingSpec
    | XGBoostSpec
    | VotingSpec
    | StackingSpec
)


class Spelling(TypedDict, total=False):
    decimal: Literal[".", ","] | None
    thousands: str | None
    unit: str | None
    day_first: bool | None
    latest_year: int | None
    duration: bool
    missing: list[str]
    ignore_case: bool


class StackingSpec(TypedDict):
    type: Literal["stacking"]
    estimators: list[Spec]
    final_estimator: NotRequired[Spec]
    cv: NotRequired[int]
    passthrough: NotRequired[bool]


class TensorMetadata(TypedDict):
    name: str
    datatype: Literal[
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
    shape: list[int]


class TopValue(TypedDict):
    value: bool | int | float | str
    count: int


class TrafficRequest(TypedDict, total=False):
    name: str | None
    since: str | None
    with_outcomes_only: bool
    time_limit_s: float | None


class TrafficResult(TypedDict):
    kind: Literal["traffic"]
    dataset_id: str
    rows: int
    outcomes: int
    warnings: list[Notice]


class TrainResult(TypedDict):
    kind: Literal["train"]
    model_id: str


class TrainingOptions(TypedDict, total=False):
    target: str | None
    spec: RootSpec | None
    task: Literal["classification", "regression"] | None
    features: list[str] | None
    exclude: list[str] | None
    quantities: list[str] | None
    weight: str | None
    class_weight: Literal["balanced"] | dict[str, float] | None
    objective: (
        Literal[
            "squared_error", "absolute_error", "poisson", "gamma", "tweedie", "quantile"
        ]
        | None
    )
    tweedie_power: float | None
    quantiles: list[float] | None
    exposure: str | None
    validation: Validation | None
    metric: (
        Literal[
            "accuracy",
            "balanced_accuracy",
            "f1",
            "log_loss",
            "roc_auc",
            "average_precision",
            "brier",
            "rmse",
            "mae",
            "r2",
            "deviance",
            "pinball",
        ]
        | None
    )
    positive_class: bool | int | float | str | None
    threshold: (
        float
        | Literal["accuracy", "balanced_accuracy", "f1"]
        | Costs
        | MinPrecision
        | MinRecall
        | None
    )
    bounds: Bounds | None
    monotone: dict[str, Literal[-1, 0, 1]] | None
    trend: bool | None
    seed: int | None


class TreeSpec(TypedDict):
    derived_features: NotRequired[DerivedFeatures | None]
    max_features: NotRequired[float | Literal["sqrt", "log2", "auto"] | None]
    max_depth: NotRequired[int | None]
    min_samples_split: NotRequired[float]
    min_samples_leaf: NotRequired[float]
    type: Literal["tree"]
    splitter: NotRequired[Literal["best", "random"]]


class Trial(TypedDict):
    number: int
    parameters: dict[str, bool | int | float | str | list[int] | list[float] | None]
    state: Literal["complete", "pruned", "out_of_time", "failed"]
    error: NotRequired[str | None]
    score: float | None
    fit_seconds: float


class TuneSpec(TypedDict):
    type: Literal["tune"]
    estimator: Spec
    space: NotRequired[dict[str, Dimension] | None]
    n_trials: NotRequired[int]
    time_budget_s: NotRequired[float | None]


class Validation(TypedDict, total=False):
    method: Literal["auto", "oob", "kfold", "holdout", "none"]
    folds: int
    test_size: float
    group: str | None
    time: str | None
    infer: bool


class ValidationUsed(TypedDict):
    method: Literal["oob", "kfold", "holdout", "none"]
    folds: NotRequired[int]
    test_size: NotRequired[float]
    group: NotRequired[str | None]
    time: NotRequired[str | None]
    infer: NotRequired[bool]
    inferred: NotRequired[list[Inferred]]
    rows: NotRequired[int]


class VersionRequest(TypedDict):
    threshold: (
        float
        | Literal["accuracy", "balanced_accuracy", "f1"]
        | Costs
        | MinPrecision
        | MinRecall
    )


class VotingSpec(TypedDict):
    type: Literal["voting"]
    estimators: list[Spec]
    weights: NotRequired[list[float] | None]
    voting: NotRequired[Literal["soft", "hard"]]
    temperature: NotRequired[float]


class Webhook(TypedDict):
    id: str
    url: str
    types: (
        list[
            Literal[
                "job.succeeded",
                "job.failed",
                "job.cancelled",
                "alias.moved",
                "trial.started",
                "trial.ended",
                "model.drifted",
                "model.degraded",
                "model.deleted",
                "dataset.deleted",
                "key.created",
                "key.revoked",
            ]
        ]
        | None
    )
    created_at: str


class WebhookList(TypedDict):
    next_cursor: str | None
    items: list[Webhook]


class WebhookRequest(TypedDict):
    url: str
    types: NotRequired[
        list[
            Literal[
                "job.succeeded",
                "job.failed",
                "job.cancelled",
                "alias.moved",
                "trial.started",
                "trial.ended",
                "model.drifted",
                "model.degraded",
                "model.deleted",
                "dataset.deleted",
                "key.created",
                "key.revoked",
            ]
        ]
        | None
    ]


class XGBoostSpec(TypedDict):
    derived_features: NotRequired[DerivedFeatures | None]
    n_estimators: NotRequired[int]
    subsample: NotRequired[float]
    early_stopping_rounds: NotRequired[int | None]
    validation_fraction: NotRequired[float]
    max_set_levels: NotRequired[int | None]
    type: Literal["xgboost"]
    learning_rate: NotRequired[float]
    max_depth: NotRequired[int]
    min_child_weight: NotRequired[float]
    colsample_bytree: NotRequired[float]
    reg_alpha: NotRequired[float]
    reg_lambda: NotRequired[float]
    gamma: NotRequired[float]
