"""Collecting a model's diagnostics as training ends: small samples, and little work."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from app.ml.arrays import Floats, Ints
from app.ml.context import Context
from app.ml.data.splits import at_most
from app.ml.inspection.held_out_charts import held_out_charts
from app.ml.inspection.staged_errors import across_folds
from app.ml.loading import TrainingData
from app.ml.metrics.scored import Scored
from app.ml.plan.diagnostics import (
    Distributions,
    HeldOut,
    StagedErrors,
    TrainingDiagnostics,
    TrainingRows,
)
from app.ml.plan.members import Ensemble
from app.ml.search.record import SearchRecord
from app.ml.uncertainty.conformal_calibration import calibrate
from app.ml.validation.out_of_bag import never_drew
from app.ml.validation.out_of_fold import OutOfFold
from app.spec.node import Node
from app.spec.values import Label
from app.tabular.columns import Column
from app.tabular.fields import Field
from app.tabular.rows.texts import texts_in


def collect_diagnostics(
    data: TrainingData,
    out_of_fold: OutOfFold,
    held_out: Scored,
    context: Context,
    *,
    spec: Node,
    target: Column,
    threshold: float | None,
    classes: Sequence[Label] | None,
    search: SearchRecord | None = None,
) -> TrainingDiagnostics:
    """`held_out` holds `out_of_fold`'s outputs as the metrics took them."""
    rng, sample, columns = context.rng(), data.sample, len(data.fields)
    counted = at_most(_rows(100_000, columns, 500, 10_000), sample.rows, rng)
    typical = _typical(
        _rows(8_000, columns, 16, 128),
        sample.table.targets[counted],
        data.row_weights[counted],
    )
    validated = len(out_of_fold.positions) > 0
    # A free text takes the room of many numbers.
    width = columns + sum(map(len, islice(data.texts.values(), 100))) // 800
    kept = _rows(60_000 if validated else 15_000, width, 32, 4_000)
    background = sample.table.batch.take(counted[typical]).values[:, :columns].copy()
    rows = _training_rows(data, at_most(kept, counted, rng), out_of_fold)
    texts = texts_in(np.vstack([background, rows.values]), data.texts)
    kind = "category" if target.holds_strings else target.type
    scored = sample.at(out_of_fold.positions)
    return TrainingDiagnostics(
        Field(name=target.name, type=kind, spelling=target.spelling),
        background,
        rows,
        _distributions(data, counted),
        _held_out(held_out, classes, rng) if validated else None,
        calibrate(scored, out_of_fold.outputs, context.part(0)) if validated else None,
        _fold_errors(data, spec, out_of_fold, threshold),
        None if search is None else search.model_dump_json(),
        tuple(texts.values()),
    )


def _rows(cells: int, width: int, fewest: int, most: int) -> int:
    return min(max(cells // width, fewest), most)


def _typical(count: int, targets: Floats, weights: Floats) -> Ints:
    """Rows at even steps through the targets, so that they stand for the whole."""
    count, order = min(count, len(targets)), np.argsort(targets, kind="stable")
    reached = weights[order].cumsum()
    steps = (np.arange(count) + 0.5) / count * reached[-1]
    return np.asarray(order[np.searchsorted(reached, steps)])


def _training_rows(
    data: TrainingData, rows: Ints, out_of_fold: OutOfFold
) -> TrainingRows:
    table, drawn = data.sample.table, None
    if out_of_fold.drawn:
        drawn = np.packbits(
            ~np.array(list(never_drew(out_of_fold.drawn, rows))), axis=1
        )
    values = table.batch.take(rows).values[:, : len(data.fields)]
    return TrainingRows(
        np.ascontiguousarray(values),
        table.targets[rows],
        data.row_weights[rows],
        drawn,
        out_of_fold.leave_one_out,
    )


def _distributions(data: TrainingData, rows: Ints) -> Distributions:
    batch, columns = data.sample.table.batch.take(rows), len(data.fields)
    values = np.asfortranarray(batch.values[:, :columns])  # to reduce long columns
    bins = batch.binning.bins[:columns]
    places = batch.codes[:, :columns] + (bins.cumsum() - bins)
    return Distributions(
        np.bincount(places.ravel(), minlength=bins.sum()).astype(np.uint16),
        np.fmin.reduce(values),
        np.fmax.reduce(values),
    )


def _held_out(
    scored: Scored, classes: Sequence[Label] | None, rng: np.random.Generator
) -> HeldOut:
    count, width = scored.outputs.shape
    kept = at_most(_rows(60_000, width, 500, 10_000), np.arange(count), rng)
    if len(kept) == count:
        return _as_held_out(scored, None)
    # Charts of a sample would differ from the metrics, so they are drawn now.
    charts = held_out_charts(_as_held_out(scored, None), classes, scored.positive)
    return _as_held_out(scored.at(kept), charts.model_dump_json())


def _as_held_out(scored: Scored, charts: str | None) -> HeldOut:
    chosen = scored.chosen if scored.task == "classification" else None
    weights = None if (scored.weights == 1).all() else scored.weights
    return HeldOut(scored.targets, scored.outputs, chosen, weights, charts)


def _fold_errors(
    data: TrainingData, spec: Node, out_of_fold: OutOfFold, threshold: float | None
) -> StagedErrors | None:
    if not out_of_fold.staged or not (ensemble := Ensemble.of(spec, out_of_fold.plan)):
        return None
    positions, folds = zip(*out_of_fold.staged, strict=True)
    table, rows = data.sample.table, np.concatenate(positions)
    outputs = out_of_fold.outputs[np.searchsorted(out_of_fold.positions, rows)]
    truth = table.scored(rows, outputs, data.row_weights[rows])
    return across_folds(ensemble.sizes, folds, replace(truth, threshold=threshold))
