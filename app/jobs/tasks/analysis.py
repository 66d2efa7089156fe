"""Runs one analysis of a stored model on a stored dataset."""

from functools import partial

import numpy as np
import pyarrow as pa

from app.errors import InvalidInputError, Notice
from app.jobs.contracts.payloads import AnalysisOrder, Outcome
from app.jobs.tasks.context import Workbench
from app.limits import MAX_PREDICT_CELLS
from app.ml.context import Context
from app.ml.inspection import permutation_importance, requests
from app.ml.inspection.bias_variance import bias_variance
from app.ml.inspection.evaluation import evaluate
from app.ml.inspection.labelled_rows import Labelled, read_targets, target_field
from app.ml.inspection.partial_dependence import partial_dependence
from app.ml.inspection.results import AnalysisResult
from app.ml.kernels.compiling import Floats, Floats2D, Ints
from app.ml.loading import prepare
from app.ml.plan.model import Model
from app.ml.recipe.resolving import Recipe
from app.ml.validation.splits import at_most
from app.serving.scoring import distinct_warnings, load_model
from app.storage.datasets import TABLE
from app.tabular.rows.reader import RowReader


def run(order: AnalysisOrder, bench: Workbench) -> Outcome:
    model = load_model(bench.store, order.artifact)
    if order.recipe is not None:
        return Outcome(_by_refitting(order, order.recipe, model, bench))
    return Outcome(_by_predicting(order, model, bench))


def _by_refitting(
    order: AnalysisOrder, recipe: Recipe, model: Model, bench: Workbench
) -> AnalysisResult:
    request = order.request
    with bench.open(order.dataset.table) as table:
        context = bench.context().seeded(request.seed)
        context.begin("reading")
        prepared = context.part(0, 0.05).everywhere(partial(prepare, recipe, table))
        spec, rest = recipe.spec, context.part(1, 0.95)
        if isinstance(request, requests.BiasVarianceRequest):
            return bias_variance(spec, prepared, model.threshold, request, rest)
        assert isinstance(request, requests.PermutationImportanceRequest)
        return permutation_importance.by_refitting(
            model, spec, prepared, order.metric, request, rest
        )


def _by_predicting(
    order: AnalysisOrder, model: Model, bench: Workbench
) -> AnalysisResult:
    request = order.request
    context = Context.local(bench.threads, bench.report).seeded(request.seed)
    context.begin("reading")
    others = {id: load_model(bench.store, at) for id, at in order.against.items()}
    widths = (
        max(len(m.fields), len(m.classes or ())) for m in [model, *others.values()]
    )
    most = min(request.max_rows, MAX_PREDICT_CELLS // max(widths))
    positions = at_most(most, np.arange(order.dataset.profile.rows), context.rng())
    read = partial(_read, order, bench, positions)
    rows = read(model)
    rival = next(((id, other, read(other)) for id, other in others.items()), None)
    context.begin("predicting")
    if isinstance(request, requests.PartialDependenceRequest):
        return partial_dependence(model, rows, request, context)
    if isinstance(request, requests.PermutationImportanceRequest):
        return permutation_importance.on_new_rows(
            model, rows, order.metric, request, context
        )
    return evaluate(model, rows, rival, context)


def _read(
    order: AnalysisOrder, bench: Workbench, positions: Ints, model: Model
) -> Labelled:
    """These rows of the uploaded file, by the model's own column types."""
    target = target_field(model)
    fields = (*model.fields, target) if order.reads_target else model.fields
    values, warnings = _values(order, bench, positions, RowReader(fields))
    targets = np.full(len(values), np.nan)
    if order.reads_target:
        targets, unknown = read_targets(model, values[:, -1])
        warnings = [w for w in warnings if w.column != target.name] + unknown
    features = np.ascontiguousarray(values[:, : len(model.fields)])
    return Labelled(features, targets, *_roles(order, bench, positions), warnings)


def _values(
    order: AnalysisOrder, bench: Workbench, positions: Ints, reader: RowReader
) -> tuple[Floats2D, list[Notice]]:
    dataset, parts, start = order.dataset, [], 0
    warnings: list[Notice] = []
    with dataset.original(bench.store) as original:
        for rows in reader.from_file(
            original,
            dataset.filename or TABLE,
            dataset.profile.options,
            max_bytes=order.max_bytes,
        ):
            bench.report(0, "reading")
            first, end = np.searchsorted(positions, [start, start + len(rows.values)])
            parts.append(rows.values[positions[first:end] - start])
            warnings = distinct_warnings([*warnings, *rows.warnings])
            start += len(rows.values)
    return np.concatenate(parts), warnings


def _roles(
    order: AnalysisOrder, bench: Workbench, positions: Ints
) -> tuple[Floats, Ints | None]:
    """The rows' weights and groups."""
    weights, groups = np.ones(len(positions)), None
    with order.dataset.table(bench.store) as table:
        if order.weight is not None:
            cells = table.read([order.weight])[0].take(positions)
            weights = cells.cast(pa.float64(), safe=False).to_numpy()
            if not weights.any():
                detail = f"'{order.weight}' is 0 in every row drawn; raise 'max_rows'."
                raise InvalidInputError("too_few_rows", detail)
        if order.group is not None:
            cells = table.read([order.group])[0].take(positions).cast(pa.string())
            groups = np.unique(cells.fill_null("").to_numpy(), return_inverse=True)[1]
    return weights / weights.max(), groups
