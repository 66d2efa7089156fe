"""Drawing up a model's report from its evidence, when it is asked for."""

import numpy as np

from app.ml.arrays import Floats
from app.ml.inspection import held_out_charts, staged_errors
from app.ml.inspection.report_schema import (
    ErrorCurve,
    ErrorMetric,
    Importance,
    MemberScore,
    Report,
)
from app.ml.inspection.sensitivity import column_sensitivity, member_sensitivity
from app.ml.metrics.scoring import Scored
from app.ml.plan.combining import Stack
from app.ml.plan.diagnostics import StagedErrors, TrainingDiagnostics
from app.ml.plan.members import Ensemble, listed_members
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
    evidence = model.evidence
    assert evidence is not None
    held_out, search = evidence.held_out, evidence.search
    classes = held_out if model.classes else None
    numbers = None if model.classes else held_out
    ensemble = Ensemble.of(spec, model.plan)
    members, curves = _parts(model, evidence, ensemble) if ensemble else ([], [])
    shares = column_sensitivity(model, evidence.rows.values)
    return Report(
        model_id=model_id,
        task="classification" if model.classes else "regression",
        out_of_sample_rows=len(held_out.targets) if held_out else 0,
        members=members,
        error_curves=curves,
        importances=[
            Importance(column=model.fields[j].name, importance=shares[j])
            for j in np.argsort(-shares, kind="stable")[:_MOST_IMPORTANCES]
        ],
        search=SearchRecord.model_validate_json(search) if search else None,
        confusion_matrix=classes and held_out_charts.confusion_matrix(model, classes),
        roc=held_out_charts.roc_curves(model, classes) if classes else [],
        calibration=classes and held_out_charts.calibration_curve(model, classes),
        residuals=numbers and held_out_charts.residuals(numbers),
    )


def _parts(
    model: Model, evidence: TrainingDiagnostics, ensemble: Ensemble
) -> tuple[list[MemberScore], list[ErrorCurve]]:
    kept, width = evidence.rows, len(model.classes) if model.classes else 1
    most = max(int(min(_MICROSECONDS / model.cost, _MOST_CELLS / width)), _FEWEST_ROWS)
    rows = np.random.default_rng(0).permutation(len(kept.targets))[:most]
    batch = model.encoder.batch(kept.values[rows])
    truth = Scored(
        kept.targets[rows],
        np.empty((len(rows), width)),
        kept.weights[rows],
        model.positive,
        model.threshold,
    )
    fitted, unseen = (
        staged_errors.in_training(ensemble, batch, truth),
        evidence.fold_errors,
    )
    if kept.drawn is not None:
        never_drew = np.unpackbits(kept.drawn, axis=1)[:, rows] == 0
        unseen = staged_errors.out_of_bag(ensemble, batch, truth, never_drew)
    if isinstance(ensemble.core, Stack):
        weights = member_sensitivity(ensemble.core, batch)
    else:
        weights = ensemble.weights / ensemble.weights.sum()
    return _members(ensemble.spec, weights, fitted, unseen), _curves(fitted, unseen)


def _members(
    spec: Node, weights: Floats, fitted: StagedErrors, unseen: StagedErrors | None
) -> list[MemberScore]:
    count = len(fitted.by_member)
    specs = (
        listed_members(spec)
        or [member for _, member in (as_bagging(spec) or spec).members()] * count
    )
    unseen_errors = _listed(unseen.by_member) if unseen else []
    return [
        MemberScore(
            position=position,
            type=dict(specs[position])["type"],
            weight=weights[position],
            training_error=error,
            out_of_sample_error=unseen_errors[position] if unseen_errors else None,
        )
        for position, error in enumerate(_listed(fitted.by_member))
    ]


def _curves(fitted: StagedErrors, unseen: StagedErrors | None) -> list[ErrorCurve]:
    if not len(fitted.sizes):
        return []
    metrics: tuple[ErrorMetric, ...] = (
        ("rmse",) if fitted.by_size.shape[1] == 1 else ("error_rate", "log_loss")
    )
    return [
        ErrorCurve(
            metric=metric,
            sizes=fitted.sizes.tolist(),
            training=_listed(fitted.by_size[:, place]),
            out_of_sample=_listed(unseen.by_size[:, place]) if unseen else None,
        )
        for place, metric in enumerate(metrics)
    ]


def _listed(errors: Floats) -> list[float | None]:
    return [error if np.isfinite(error) else None for error in errors.tolist()]
