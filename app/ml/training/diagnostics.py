"""Gathering a model's evidence as its training ends: small samples, and little work."""

import numpy as np

from app.ml.arrays import Floats, Ints
from app.ml.context import Context
from app.ml.inspection.staged_errors import across_folds
from app.ml.loading import TrainingData
from app.ml.metrics.scoring import Scored
from app.ml.monitoring.drift import count_codes
from app.ml.plan.diagnostics import (
    Distributions,
    HeldOut,
    StagedErrors,
    TrainingDiagnostics,
    TrainingRows,
)
from app.ml.plan.members import Ensemble
from app.ml.plan.model import choose_classes
from app.ml.search.record import SearchRecord
from app.ml.uncertainty.conformal_calibration import calibrate
from app.ml.validation.out_of_fold import OutOfFold
from app.ml.validation.splits import at_most
from app.spec.node import Node
from app.tabular.columns import Column
from app.tabular.fields import Field


def gather(
    data: TrainingData,
    unseen: OutOfFold,
    held_out: Scored,
    context: Context,
    *,
    spec: Node,
    target: Column,
    threshold: float | None,
    search: SearchRecord | None = None,
) -> TrainingDiagnostics:
    """`held_out` holds `unseen`'s outputs as the metrics took them."""
    rng, sample, columns = context.rng(), data.sample, len(data.fields)
    counted = at_most(_rows(100_000, columns, 500, 10_000), sample.rows, rng)
    typical = _typical(
        _rows(8_000, columns, 16, 128),
        sample.table.targets[counted],
        data.row_weights[counted],
    )
    validated = len(unseen.positions) > 0
    kept = _rows(60_000 if validated else 15_000, columns, 32, 4_000)
    scored = sample.at(unseen.positions)
    return TrainingDiagnostics(
        Field(name=target.name, type=target.type, spelling=target.spelling),
        sample.table.batch.take(counted[typical]).values[:, :columns].copy(),
        _training_rows(data, at_most(kept, counted, rng), unseen),
        _distributions(data, counted),
        _held_out(held_out, rng) if validated else None,
        calibrate(scored, unseen.outputs, context.part(0)) if validated else None,
        _fold_errors(data, spec, unseen, threshold),
        None if search is None else search.model_dump_json(),
    )


def _rows(cells: int, width: int, fewest: int, most: int) -> int:
    return min(max(cells // width, fewest), most)


def _typical(count: int, targets: Floats, weights: Floats) -> Ints:
    """Rows at even steps through the targets, so that they stand for the whole."""
    count, order = min(count, len(targets)), np.argsort(targets, kind="stable")
    reached = weights[order].cumsum()
    steps = (np.arange(count) + 0.5) / count * reached[-1]
    return np.asarray(order[np.searchsorted(reached, steps)])


def _training_rows(data: TrainingData, rows: Ints, unseen: OutOfFold) -> TrainingRows:
    table, drawn = data.sample.table, None
    if unseen.drawn:
        byte, bit = rows >> 3, (128 >> (rows & 7)).astype(np.uint8)
        drawn = np.packbits(np.array([bits[byte] for bits in unseen.drawn]) & bit, 1)
    values = table.batch.take(rows).values[:, : len(data.fields)]
    return TrainingRows(
        np.ascontiguousarray(values),
        table.targets[rows],
        data.row_weights[rows],
        drawn,
    )


def _distributions(data: TrainingData, rows: Ints) -> Distributions:
    batch, columns = data.sample.table.batch.take(rows), len(data.fields)
    values = batch.values[:, :columns]
    return Distributions(
        count_codes(batch, columns).astype(np.uint16),
        np.fmin.reduce(values),
        np.fmax.reduce(values),
    )


def _held_out(scored: Scored, rng: np.random.Generator) -> HeldOut:
    count, width = scored.outputs.shape
    kept = scored.at(at_most(_rows(60_000, width, 500, 10_000), np.arange(count), rng))
    chosen = choose_classes(kept.outputs, kept.positive, kept.threshold)
    return HeldOut(kept.targets, kept.outputs, chosen if width > 1 else None)


def _fold_errors(
    data: TrainingData, spec: Node, unseen: OutOfFold, threshold: float | None
) -> StagedErrors | None:
    if not unseen.staged_outputs_by_fold or not (
        ensemble := Ensemble.of(spec, unseen.plan)
    ):
        return None
    positions, folds = zip(*unseen.staged_outputs_by_fold, strict=True)
    table, rows = data.sample.table, np.concatenate(positions)
    outputs = unseen.outputs[np.searchsorted(unseen.positions, rows)]
    weights = data.row_weights[rows]
    truth = Scored(table.targets[rows], outputs, weights, table.positive, threshold)
    return across_folds(ensemble.sizes, folds, truth)
