"""Building a model's report from its training diagnostics, when it is asked for."""

import numpy as np

from app.ml.arrays import Floats
from app.ml.features.unseen_levels import Imputed
from app.ml.inspection import staged_errors
from app.ml.inspection.held_out_charts import held_out_charts
from app.ml.inspection.report_schema import (
    ErrorCurve,
    ErrorMetric,
    HeldOutCharts,
    Importance,
    MemberScore,
    Report,
)
from app.ml.inspection.sensitivity import column_sensitivity, member_sensitivity
from app.ml.plan.combining import Stack
from app.ml.plan.diagnostics import StagedErrors, TrainingDiagnostics
from app.ml.plan.members import Ensemble
from app.ml.plan.model import Model
from app.ml.search.record import SearchRecord
from app.spec.bags import as_bagging
from app.spec.node import Node

_MOST_IMPORTANCES = 200
# What one pass over the training rows may take, and the outputs that it may give.
_MICROSECONDS = 500_000
_MOST_CELLS = 200_000
_FEWEST_ROWS = 100


def build_report(model_id: str, model: Model, spec: Node) -> Report:
    diagnostics = model.diagnostics
    assert diagnostics is not None
    held_out, search = diagnostics.held_out, diagnostics.search
    charts = HeldOutCharts()
    if held_out is not None:
        charts = held_out_charts(held_out, model.classes, model.positive)
    ensemble = Ensemble.of(spec, model.plan)
    members, curves = (
        _members_and_curves(model, diagnostics, ensemble) if ensemble else ([], [])
    )
    shares = column_sensitivity(model, diagnostics.rows.values, diagnostics.texts)
    return Report(
        model_id=model_id,
        task="classification" if model.classes else "regression",
        error_metric=_error_metrics(model)[0],
        members=members,
        error_curves=curves,
        importances=[
            Importance(column=model.fields[j].name, importance=shares[j])
            for j in np.argsort(-shares, kind="stable")[:_MOST_IMPORTANCES]
        ],
        search=SearchRecord.model_validate_json(search) if search else None,
        **dict(charts),
    )


def _members_and_curves(
    model: Model, diagnostics: TrainingDiagnostics, ensemble: Ensemble
) -> tuple[list[MemberScore], list[ErrorCurve]]:
    kept, width = diagnostics.rows, model.output_count
    most = max(int(min(_MICROSECONDS / model.cost, _MOST_CELLS / width)), _FEWEST_ROWS)
    rows = np.random.default_rng(0).permutation(len(kept.targets))[:most]
    batch = model.batch(kept.values[rows], diagnostics.texts)
    outputs = np.empty((len(rows), width))
    truth = model.scored(kept.targets[rows], outputs, kept.weights[rows])
    fitted = staged_errors.in_training(ensemble, ensemble.inputs(batch), truth)
    held_out = diagnostics.fold_errors
    if kept.drawn is not None:
        never_drew = np.unpackbits(kept.drawn, axis=1)[:, rows] == 0
        scored = (
            kept.leave_one_out.apply(batch) if kept.leave_one_out else Imputed(batch)
        )
        held_out = staged_errors.out_of_bag(ensemble, scored, truth, never_drew)
    if isinstance(ensemble.core, Stack):
        weights = member_sensitivity(ensemble.core, batch)
    else:
        weights = ensemble.weights / ensemble.weights.sum()
    members = _members(ensemble.spec, weights, fitted, held_out)
    return members, _curves(model, fitted, held_out)


def _members(
    spec: Node, weights: Floats, fitted: StagedErrors, held_out: StagedErrors | None
) -> list[MemberScore]:
    count = len(fitted.by_member)
    specs = (
        spec.listed_members()
        or [member for _, member in (as_bagging(spec) or spec).members()] * count
    )
    held_out_errors = _listed(held_out.by_member) if held_out else []
    return [
        MemberScore(
            position=position,
            type=dict(specs[position])["type"],
            weight=weights[position],
            training_error=error,
            out_of_sample_error=held_out_errors[position] if held_out_errors else None,
        )
        for position, error in enumerate(_listed(fitted.by_member))
    ]


def _curves(
    model: Model, fitted: StagedErrors, held_out: StagedErrors | None
) -> list[ErrorCurve]:
    if not len(fitted.sizes):
        return []
    return [
        ErrorCurve(
            metric=metric,
            sizes=fitted.sizes.tolist(),
            training=_listed(fitted.by_size[:, place]),
            out_of_sample=_listed(held_out.by_size[:, place]) if held_out else None,
        )
        for place, metric in enumerate(_error_metrics(model))
    ]


def _error_metrics(model: Model) -> tuple[ErrorMetric, ...]:
    if model.classes:
        return "error_rate", "log_loss"
    return (staged_errors.regression_error(model.tweedie_power, model.quantiles),)


def _listed(errors: Floats) -> list[float | None]:
    return [error if np.isfinite(error) else None for error in errors.tolist()]
