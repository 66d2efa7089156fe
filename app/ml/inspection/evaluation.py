"""A model on new data: its metrics, its lead over another model, and drift."""

import numpy as np

from app.errors import Notice
from app.ml.arrays import Floats2D
from app.ml.context import Context
from app.ml.inspection.labelled_rows import LabelledRows
from app.ml.inspection.results import Comparison, EvaluationResult
from app.ml.metrics.estimates import bootstrap_metrics, estimates_of, paired_differences
from app.ml.metrics.scored import Scored
from app.ml.monitoring.drift import measure_drift
from app.ml.plan.clipping import clipped
from app.ml.plan.model import Model
from app.ml.validation.out_of_fold import predict

# Where training rows repeat one another this much, new rows repeat them by chance.
_MOST_REPEATED = 0.01
_NOTABLY_SEEN = 0.1


def evaluate(
    model: Model,
    rows: LabelledRows,
    other_model: tuple[str, Model, LabelledRows] | None,
    context: Context,
) -> EvaluationResult:
    """`other_model` is an id, that model, and the same rows as it reads them."""
    scorable, warnings = rows.scorable(), rows.warnings + _seen_rows(model, rows.values)
    metrics = comparison = None
    if len(scorable.targets):
        own = _scored(model, scorable, context.part(0, 0.5))
        if other_model is None:
            metrics = estimates_of(bootstrap_metrics(own, context.seed))
        else:
            model_id, other, its_rows = other_model
            its = _scored(other, its_rows.scorable(), context.part(1, 0.5))
            metrics, theirs, differences = paired_differences(own, its, context.seed)
            comparison = Comparison(
                model_id=model_id, metrics=theirs, differences=differences
            )
            warnings += _seen_rows(other, its_rows.values, "the other model's")
    return EvaluationResult(
        kind="evaluation",
        rows=len(rows.values),
        scored_rows=len(scorable.targets),
        metrics=metrics,
        comparison=comparison,
        drift=measure_drift(model, rows.values, rows.texts),
        warnings=warnings,
    )


def _scored(model: Model, rows: LabelledRows, context: Context) -> Scored:
    outputs = predict(model.plan, model.batch(rows.values, rows.texts), context)
    return rows.scored(model, clipped(outputs, model.bounds))


def _seen_rows(model: Model, values: Floats2D, whose: str = "the") -> list[Notice]:
    """A warning if the dataset holds the training rows, as a grown file does."""
    assert model.diagnostics is not None
    kept = model.diagnostics.rows.values
    distinct = set(_keys(kept))
    if len(distinct) < (1 - _MOST_REPEATED) * len(kept):
        return []
    share = len(distinct.intersection(_keys(values))) / len(distinct)
    if share < _NOTABLY_SEEN:
        return []
    message = (
        f"About {share:.0%} of {whose} training rows are in this dataset too. A model "
        "scores better on rows that it was fitted on than it will on new ones."
    )
    return [Notice(code="seen_rows", message=message)]


def _keys(values: Floats2D) -> list[bytes]:
    return [row.tobytes() for row in np.where(np.isnan(values), np.inf, values)]
