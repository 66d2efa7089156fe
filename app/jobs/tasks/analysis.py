"""Runs one analysis of a stored model on a stored dataset."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from app.errors import InvalidInputError
from app.jobs.contracts.payloads import AnalysisPayload, TaskOutput
from app.jobs.tasks.context import TaskContext
from app.limits import MAX_PREDICT_CELLS
from app.ml.arrays import Floats, Ints
from app.ml.context import Context
from app.ml.data.splits import at_most
from app.ml.inspection import permutation_importance, requests
from app.ml.inspection.bias_variance import bias_variance
from app.ml.inspection.evaluation import evaluate
from app.ml.inspection.labelled_rows import LabelledRows, read_targets, target_field
from app.ml.inspection.partial_dependence import partial_dependence
from app.ml.inspection.results import AnalysisResult
from app.ml.metrics.registry import METRICS
from app.ml.plan.model import Model
from app.ml.recipe.resolving import Recipe
from app.ml.structure.inference import load_with_structure
from app.serving.scoring import distinct_warnings, load_model
from app.tabular.rows.file_rows import read_file
from app.tabular.rows.reader import RowReader, Rows
from app.tabular.rows.texts import texts_in


def run(payload: AnalysisPayload, task: TaskContext) -> TaskOutput:
    model = load_model(task.store, payload.artifact)
    if payload.recipe is not None:
        return TaskOutput(
            _storable(_by_refitting(payload, payload.recipe, model, task))
        )
    return TaskOutput(_storable(_by_predicting(payload, model, task)))


def _storable(result: AnalysisResult) -> AnalysisResult:
    """JSON writes an infinity as null, and the job could then never be read again."""
    try:
        return result.model_validate_json(result.model_dump_json())
    except ValidationError:
        detail = "The result has numbers too large to hold. Change the target's unit."
        raise InvalidInputError("invalid_target", detail) from None


def _by_refitting(
    payload: AnalysisPayload, recipe: Recipe, model: Model, task: TaskContext
) -> AnalysisResult:
    request = payload.request
    with task.open(payload.dataset.table) as table:
        context = task.context().seeded(request.seed)
        context.begin("reading")
        structure = context.part(0, 0.05).replicate(
            partial(load_with_structure, recipe, table)
        )
        data = structure.data_in(structure.reported)
        spec, rest = recipe.spec, context.part(1, 0.95)
        if isinstance(request, requests.BiasVarianceRequest):
            return bias_variance(spec, data, model.threshold, request, rest)
        assert isinstance(request, requests.PermutationImportanceRequest)
        return permutation_importance.by_refitting(
            model, spec, data, METRICS[payload.metric], request, rest
        )


def _by_predicting(
    payload: AnalysisPayload, model: Model, task: TaskContext
) -> AnalysisResult:
    request = payload.request
    context = Context.local(task.threads, task.report).seeded(request.seed)
    context.begin("reading")
    others = {id: load_model(task.store, at) for id, at in payload.against.items()}
    widths = (max(len(m.fields), m.output_count) for m in [model, *others.values()])
    most = min(request.max_rows, MAX_PREDICT_CELLS // max(widths))
    positions = at_most(most, np.arange(payload.dataset.profile.rows), context.rng())
    read = partial(_read, payload, task, positions)
    rows = read(model)
    other_model = next(((id, other, read(other)) for id, other in others.items()), None)
    if other_model is not None:
        # Both are scored on the same rows, though only one may have an exposure.
        model_id, other, its_rows = other_model
        weights = np.minimum(rows.weights, its_rows.weights)
        rows = replace(rows, weights=weights)
        other_model = model_id, other, replace(its_rows, weights=weights)
    context.begin("predicting")
    if isinstance(request, requests.PartialDependenceRequest):
        return partial_dependence(model, rows, request, context)
    if isinstance(request, requests.PermutationImportanceRequest):
        return permutation_importance.on_new_rows(
            model, rows, METRICS[payload.metric], request, context
        )
    return evaluate(model, rows, other_model, context)


def _read(
    payload: AnalysisPayload, task: TaskContext, positions: Ints, model: Model
) -> LabelledRows:
    """These rows of the uploaded file, by the model's own column types."""
    target = target_field(model)
    fields = (*model.fields, target) if payload.reads_target else model.fields
    rows = _rows(payload, task, positions, model, RowReader(fields))
    values, warnings = rows.values, distinct_warnings(rows.warnings)
    targets = np.full(len(values), np.nan)
    if payload.reads_target:
        targets, unknown = read_targets(model, values[:, -1])
        warnings = [
            w for w in warnings if w.column != target.name or w.code == "merged_case"
        ] + unknown
    features = np.ascontiguousarray(values[:, : len(model.fields)])
    weights, groups = _roles(payload, task, positions)
    if model.has_exposure:  # As in training, a row without any is left out.
        weights = weights * (features[:, -1] > 0)
        if not weights.any():
            detail = f"'{model.fields[-1].name}' is 0 in every row that was drawn."
            raise InvalidInputError("too_few_rows", detail)
    return LabelledRows(features, targets, weights, groups, warnings, rows.texts)


def _rows(
    payload: AnalysisPayload,
    task: TaskContext,
    positions: Ints,
    model: Model,
    reader: RowReader,
) -> Rows:
    dataset, parts, start = payload.dataset, [], 0
    with dataset.original(task.store) as original:
        for rows in read_file(
            reader,
            original,
            dataset.original_name,
            dataset.profile.options_as_read,
            model.training_file,
            max_bytes=payload.max_bytes,
        ):
            task.report(0, "reading")
            model.check_exposure(rows.values[:, : len(model.fields)], start)
            first, end = np.searchsorted(positions, [start, start + len(rows.values)])
            values = rows.values[positions[first:end] - start]
            parts.append(Rows(values, rows.warnings, texts_in(values, rows.texts)))
            start += len(rows.values)
    return Rows.joined(parts)


def _roles(
    payload: AnalysisPayload, task: TaskContext, positions: Ints
) -> tuple[Floats, Ints | None]:
    """The rows' weights and groups."""
    weights, groups = np.ones(len(positions)), None
    with payload.dataset.table(task.store) as table:
        if payload.weight is not None:
            cells = table.read([payload.weight])[0].take(positions)
            weights = cells.cast(pa.float64(), safe=False).to_numpy()
            if not weights.any():
                detail = (
                    f"'{payload.weight}' is 0 in every row drawn; raise 'max_rows'."
                )
                raise InvalidInputError("too_few_rows", detail)
        if payload.group is not None:
            cells = table.read([payload.group])[0].take(positions).cast(pa.string())
            groups = np.unique(cells.fill_null("").to_numpy(), return_inverse=True)[1]
    return weights / weights.max(), groups
