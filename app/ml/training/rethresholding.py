"""A trained model under another threshold, measured on the rows that it has kept."""

from dataclasses import replace

import numpy as np

from app.errors import InvalidInputError, Notice
from app.ml.context import Context
from app.ml.inspection.held_out_charts import held_out_charts
from app.ml.metrics.estimates import (
    Estimate,
    Metrics,
    bootstrap_metrics,
    estimates_of,
)
from app.ml.metrics.registry import THRESHOLD_METRICS
from app.ml.metrics.scored import Scored
from app.ml.plan.diagnostics import HeldOut, StagedErrors, TrainingDiagnostics
from app.ml.plan.model import Model
from app.ml.recipe.summary import Summary
from app.ml.recipe.threshold import Threshold
from app.ml.validation.thresholds import WARNING_CODES, choose_threshold

_SAMPLED = "threshold_on_sample"


def rethreshold(
    model: Model, summary: Summary, asked: Threshold
) -> tuple[Model, Summary]:
    """For two classes. Without held-out rows, `asked` must be a number."""
    summary = summary.model_copy()
    summary.options = summary.options.model_copy(update={"threshold": asked})
    stale = (*WARNING_CODES, _SAMPLED)
    summary.warnings = [each for each in summary.warnings if each.code not in stale]
    diagnostics = model.diagnostics
    if diagnostics is None or (kept := diagnostics.held_out) is None:
        assert isinstance(asked, float)
        summary.threshold = asked
        return replace(model, threshold=asked), summary

    if (
        kept.weights is None
        and summary.options.weight
        and np.ptp(diagnostics.rows.weights)
    ):
        raise InvalidInputError(
            "weights_not_kept",
            "An earlier release stored this model without its held-out rows' weights. "
            "Train it again with 'from_model' and this 'threshold'.",
        )
    # With training's seeds, the same rows give the same folds and the same intervals.
    context = Context.local().seeded(summary.seed).part(2)
    seed = context.part(1).part(0).seed
    weights = np.ones(len(kept.targets)) if kept.weights is None else kept.weights
    summary.threshold, held_out, warnings = choose_threshold(
        asked, model.scored(kept.targets, kept.outputs, weights), context.rng()
    )
    diagnostics = replace(
        diagnostics,
        held_out=_with_choices(kept, held_out, model),
        fold_errors=_without_error_rates(diagnostics.fold_errors),
    )
    model = replace(model, threshold=summary.threshold, diagnostics=diagnostics)
    fitted = estimates_of(bootstrap_metrics(_training_rows(model, diagnostics), seed))
    summary.warnings += [*warnings, *_sample_warnings(summary, len(kept.targets))]
    summary.metrics = _updated(summary.metrics, _measure(held_out, summary, seed))
    summary.train_metrics = _updated(summary.train_metrics, dict(fitted))
    # The shuffled rows' predictions were not kept.
    undefined = dict.fromkeys(
        THRESHOLD_METRICS, Estimate(value=None, low=None, high=None)
    )
    summary.shuffled_metrics = _updated(summary.shuffled_metrics, undefined)
    return model, summary


def _updated(metrics: Metrics | None, measured: dict[str, Estimate]) -> Metrics | None:
    """The metrics of probabilities stay as they are: they may have had more rows."""
    update = {name: measured[name] for name in THRESHOLD_METRICS}
    return metrics and metrics.model_copy(update=update)


def _measure(held_out: Scored, summary: Summary, seed: int) -> dict[str, Estimate]:
    measured = dict(estimates_of(bootstrap_metrics(held_out, seed)))
    validation = summary.validation
    if not (validation.group or validation.time or validation.inferred):
        return measured
    share = len(held_out.targets) / max(validation.rows, len(held_out.targets))
    factor = _widening(dict(summary.metrics or ()), measured, share)
    return {name: _widened(measured[name], factor) for name in THRESHOLD_METRICS}


def _widening(
    by_group: dict[str, Estimate], by_row: dict[str, Estimate], share: float
) -> float:
    """The root of the design effect (Kish 1965), since rows' groups were not kept.

    Training resampled groups or periods, so its intervals show what dependence costs:
    take the worst among the metrics that have no threshold. Keeping only `share` of the
    rows adds the variance of that draw.
    """
    ratios = [
        _width(by_group[name]) / _width(estimate)
        for name, estimate in by_row.items()
        if name not in THRESHOLD_METRICS and _width(estimate)
    ]
    return max(1, float(np.sqrt(max(ratios, default=0) ** 2 + 1 - share)))


def _width(estimate: Estimate) -> float:
    return (estimate.high or 0) - (estimate.low or 0)


def _widened(estimate: Estimate, factor: float) -> Estimate:
    value, low, high = estimate.value, estimate.low, estimate.high
    if value is None or low is None or high is None:
        return estimate
    low, high = value - factor * (value - low), value + factor * (high - value)
    return Estimate(value=value, low=max(low, 0), high=min(high, 1))


def _training_rows(model: Model, diagnostics: TrainingDiagnostics) -> Scored:
    rows = diagnostics.rows
    outputs = model.predict(rows.values, diagnostics.texts)
    return model.scored(rows.targets, outputs, rows.weights)


def _with_choices(kept: HeldOut, scored: Scored, model: Model) -> HeldOut:
    """Of the charts that were drawn from all rows, only the matrix is drawn again."""
    chosen = replace(kept, chosen=scored.chosen, charts=None)
    if kept.charts is None:
        return chosen
    charts, sampled = (
        held_out_charts(each, model.classes, model.positive) for each in (kept, chosen)
    )
    charts.confusion_matrix = sampled.confusion_matrix
    charts.out_of_sample_rows = sampled.out_of_sample_rows  # It is the matrix's total.
    return replace(chosen, charts=charts.model_dump_json())


def _without_error_rates(errors: StagedErrors | None) -> StagedErrors | None:
    """The folds' members are gone, so only the log loss still holds."""
    if errors is None:
        return None
    by_size = errors.by_size.copy()
    by_size[:, 0] = np.nan
    return StagedErrors(errors.sizes, by_size, np.full_like(errors.by_member, np.nan))


def _sample_warnings(summary: Summary, rows: int) -> list[Notice]:
    if rows >= summary.validation.rows:
        return []
    message = (
        f"The model kept {rows:,} of its {summary.validation.rows:,} held-out rows. "
        "Accuracy, balanced accuracy, F1, the confusion matrix and any tuning come "
        "from those. To use all rows, train it again with this 'threshold'."
    )
    return [Notice(code=_SAMPLED, message=message)]
