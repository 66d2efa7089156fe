"""Checks an analysis against its model and dataset, and builds the job's payload."""

from app.db.datasets import DatasetRecord
from app.db.models import ModelRecord
from app.errors import InvalidInputError, Notice
from app.jobs.contracts.payloads import AnalysisPayload, EncodedPayload
from app.ml.inspection import requests
from app.ml.metrics.registry import MetricName
from app.ml.recipe.columns import check_roles
from app.ml.recipe.objective import choose_metric, objective_of
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.resolving import Recipe, resolve
from app.ml.recipe.summary import Summary
from app.services.dataset_columns import require_columns, stored_names
from app.spec.base import suggest
from app.storage.store import Store

_MOST_DEPENDENCE_POINTS = 200_000


def analysis_payload(
    store: Store,
    request: requests.AnyAnalysis,
    model: ModelRecord,
    against: ModelRecord | None,
    dataset: DatasetRecord,
    max_bytes: int,
    memory_bytes: int,
) -> tuple[EncodedPayload, list[Notice]]:
    """The order, and what is worth knowing before it runs."""
    summary = model.summary
    columns = {column.name: column for column in dataset.files.profile.columns}
    names = stored_names(store, model, dataset)
    require_columns(summary.inputs, names, "dataset_id", "the model needs")
    reads_target = summary.target in names and request.type != "partial_dependence"
    if request.type in ("bias_variance", "permutation_importance") or against:
        require_columns([summary.target], names, "dataset_id", "is the target")
    if isinstance(request, requests.EvaluationRequest):
        _check_evaluation(model, against, dataset)
        if against is not None:
            known = stored_names(store, against, dataset)
            require_columns(
                against.summary.inputs, known, "against", "that model needs"
            )
    elif isinstance(request, requests.PartialDependenceRequest):
        _check_dependence(request, summary)
    elif request.type == "bias_variance" and summary.quantiles:
        detail = (
            "Bias and variance are parts of the squared error, which a quantile does "
            "not aim to lower. Analyse a model with another 'objective'."
        )
        raise InvalidInputError("invalid_request", detail, ("type",))
    refits = request.type == "bias_variance" or (
        request.type == "permutation_importance" and dataset.id == model.dataset_id
    )
    weight, group = summary.options.weight, summary.validation.group
    warnings = []
    if weight in names:
        check_roles(columns, TrainingOptions(weight=names[weight]))
    elif weight is not None:
        message = f"The dataset has no '{weight}', so every row has the same weight."
        warnings.append(Notice(code="no_weights", message=message, column=weight))
    payload = AnalysisPayload(
        kind=request.type,
        request=request,
        dataset=dataset.files,
        artifact=model.artifact,
        against={against.id: against.artifact} if against else {},
        recipe=_recipe(summary, dataset, store, memory_bytes) if refits else None,
        metric=_metric(request, summary),
        reads_target=reads_target,
        weight=names[weight] if weight in names else None,
        group=names[group] if group in names else None,
        max_bytes=max_bytes,
    )
    return EncodedPayload.of(payload), warnings


def _check_evaluation(
    model: ModelRecord, against: ModelRecord | None, dataset: DatasetRecord
) -> None:
    for field, each in (("dataset_id", model), ("against", against)):
        if each is not None and each.dataset_id == dataset.id:
            raise InvalidInputError(
                "training_dataset",
                f"'{each.name}@{each.version}' was trained on this dataset, so its "
                "scores there would flatter it. Use other rows, or see its 'metrics'.",
                (field,),
            )
    if against is None:
        return
    for name in ("target", "task", "positive_class"):
        own, other = getattr(model.summary, name), getattr(against.summary, name)
        if own != other:
            raise InvalidInputError(
                "incomparable_models",
                f"Only like models can be compared: '{name}' is {own!r} for this one "
                f"and {other!r} for the other.",
                ("against",),
            )


def _check_dependence(
    request: requests.PartialDependenceRequest, summary: Summary
) -> None:
    for position, name in enumerate(request.columns or ()):
        if name not in summary.features:
            hint = suggest(name, summary.features)
            detail = f"The model has no feature '{name}'. {hint}"
            raise InvalidInputError("unknown_column", detail, ("columns", position))
    columns = request.columns or summary.features[: requests.DEFAULT_DEPENDENCE_COLUMNS]
    points = len(columns) * request.grid_resolution * len(summary.classes or ())
    if points > _MOST_DEPENDENCE_POINTS:
        raise InvalidInputError(
            "invalid_request",
            f"That makes {points:,} probabilities, and the limit is "
            f"{_MOST_DEPENDENCE_POINTS:,}. Lower 'grid_resolution' or list fewer "
            "columns.",
            ("grid_resolution",),
        )


def _recipe(
    summary: Summary, dataset: DatasetRecord, store: Store, memory_bytes: int
) -> Recipe:
    """The model's own job, with whatever a search chose, on this dataset."""
    options = summary.options.model_copy(update={"spec": summary.spec})
    with dataset.files.table(store) as table:
        recipe = resolve(options, table, memory_bytes)
    if recipe.rows_in_memory is not None:
        raise InvalidInputError(
            "table_too_large",
            "This analysis refits the model many times, so its dataset must fit in a "
            "job's memory (COVEY_JOB_MEMORY_MB). Name a smaller one in 'dataset_id'.",
            ("dataset_id",),
        )
    return recipe


def _metric(request: requests.AnyAnalysis, summary: Summary) -> MetricName:
    asked = dict(request).get("metric")
    objective = objective_of(summary.options, summary.task)
    return choose_metric(asked or summary.options.metric, objective)
