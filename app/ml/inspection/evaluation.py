"""A model on new data: its metrics, its lead over another model, and drift."""

import numpy as np
from pydantic import TypeAdapter

from app.errors import Notice
from app.ml.arrays import Floats, Floats2D
from app.ml.context import Context
from app.ml.inspection.labelled_rows import LabelledRows
from app.ml.inspection.results import Comparison, EvaluationResult
from app.ml.metrics.scoring import bootstrap, estimate
from app.ml.monitoring.drift import measure_drift
from app.ml.plan.model import Model
from app.ml.recipe.options import Metric
from app.ml.recipe.summary import Metrics
from app.ml.validation.out_of_fold import predict

_METRICS: TypeAdapter[Metrics] = TypeAdapter(Metrics)
# Where training rows repeat one another this much, new rows repeat them by chance.
_MOST_REPEATED = 0.01
_NOTABLY_SEEN = 0.1

Resamples = dict[Metric, Floats]


def evaluate(
    model: Model,
    rows: LabelledRows,
    rival: tuple[str, Model, LabelledRows] | None,
    context: Context,
) -> EvaluationResult:
    """`rival` is another model's id, that model, and the same rows as it reads them."""
    scorable, warnings = rows.scorable(), rows.warnings + _seen_rows(model, rows.values)
    metrics = comparison = None
    if len(scorable.targets):
        own = _resample(model, scorable, context.part(0, 0.5), context.seed)
        metrics = _estimates(own)
        if rival is not None:
            model_id, other, its_rows = rival
            its = _resample(
                other, its_rows.scorable(), context.part(1, 0.5), context.seed
            )
            comparison = Comparison(
                model_id=model_id,
                metrics=_estimates(its),
                differences=_estimates({name: own[name] - its[name] for name in own}),
            )
            warnings += _seen_rows(other, its_rows.values, "the other model's")
    return EvaluationResult(
        kind="evaluation",
        rows=len(rows.values),
        scored_rows=len(scorable.targets),
        metrics=metrics,
        comparison=comparison,
        drift=measure_drift(model, rows.values),
        warnings=warnings,
    )


def _resample(
    model: Model, rows: LabelledRows, context: Context, seed: int
) -> Resamples:
    """Under one seed two models meet the same resamples, which pairs them."""
    outputs = predict(model.plan, model.encoder.batch(rows.values), context)
    return bootstrap(rows.scored(model, outputs), seed)


def _estimates(resamples: Resamples) -> Metrics:
    estimates = {name: estimate(values) for name, values in resamples.items()}
    return _METRICS.validate_python(estimates)


def _seen_rows(model: Model, values: Floats2D, whose: str = "the") -> list[Notice]:
    """A warning if the dataset holds the training rows, as a grown file does."""
    assert model.evidence is not None
    kept = model.evidence.rows.values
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
