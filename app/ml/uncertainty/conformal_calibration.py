"""Split conformal calibration on held-out predictions, with a fitted error scale."""

from dataclasses import replace

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import NUMERIC, Batch
from app.ml.data.binning import binned
from app.ml.data.sample import Sample, Table
from app.ml.data.splits import at_most, holdout
from app.ml.fitting import fit
from app.ml.metrics.regression import RootMeanSquaredError
from app.ml.plan.diagnostics import Conformal, ErrorScale, Tails
from app.ml.plan.node import Plan
from app.ml.uncertainty.tail_cutoffs import period_count
from app.spec.learners import RandomForestSpec

_MOST_SCORES = 10_000
# With fewer, all rows go to calibration, and every interval is as wide as the next.
_FEWEST_ROWS_TO_SHARE = 200
_MOST_FITTED_ROWS = 4_000
_MOST_CELLS = 200_000
# Of the mean error. No row is taken to be certain.
_FLOOR = 0.05
_FEWEST_ZEROS = 5
# A leaf must be large to tell a chance of 5% from none.
_FEWEST_ROWS_OF_ZERO_LEAF = 40


def calibrate(scored: Sample, outputs: Floats2D, context: Context) -> Conformal:
    """`outputs` are for the rows of `scored`, by fits that never saw them."""
    rng, everyone = context.rng(), np.arange(len(scored))
    kept = at_most(_MOST_SCORES, everyone, context.part(2).rng())
    if scored.table.classes:
        scores = 1 - outputs[everyone, scored.labels]
        return Conformal(_sorted(scores[kept], scored.at(kept)), None)
    errors = np.abs(scored.targets - outputs[:, 0])
    split = holdout(scored, 0.5, rng) if len(scored) >= _FEWEST_ROWS_TO_SHARE else None
    # Groups and times can divide unevenly, and calibration needs its rows the more.
    if not split or len(split.test) < len(scored) / 4 or not errors[split.train].any():
        return Conformal(_sorted(errors[kept], scored.at(kept)), None)
    most = max(_MOST_CELLS // len(scored.features), 1000)
    fitted = at_most(min(most, _MOST_FITTED_ROWS), split.train, rng)
    rows, exponent = scored.at(fitted), (scored.table.objective.tweedie_power or 0) / 2
    sizes = errors[fitted] / outputs[fitted, 0] ** exponent
    sizes /= sizes.mean() or 1.0
    batch, leaf = _inputs(rows, outputs[fitted], context), max(len(rows) // 150, 10)
    plan = _fit_forest(rows, batch, sizes, leaf, context.part(1))
    error_scale, zero_plan = ErrorScale(batch.binning, plan, _FLOOR, exponent), None
    is_zero = rows.targets == 0
    if scored.targets.min() == 0 and is_zero.sum() >= _FEWEST_ZEROS:
        leaf = _FEWEST_ROWS_OF_ZERO_LEAF
        zero_plan = _fit_forest(rows, batch, is_zero * 1.0, leaf, context.part(3))
    rest = at_most(min(most, _MOST_SCORES), split.test, rng)
    return _with_tails(scored.at(rest), outputs[rest], error_scale, zero_plan)


def _time_order(rows: Sample) -> Ints:
    if rows.table.times is None:
        return np.arange(len(rows))
    return np.argsort(rows.times, kind="stable")


def _with_tails(
    rows: Sample, outputs: Floats2D, error_scale: ErrorScale, zero_plan: Plan | None
) -> Conformal:
    order, features = _time_order(rows), rows.batch().values
    scores = (rows.targets - outputs[:, 0]) / error_scale.predict(outputs, features)
    tails = Tails(scores[order], rows.table.times is not None)
    if zero_plan is not None:
        chances = zero_plan.predict(error_scale.batch(outputs, features))[order, 0]
        tails = replace(
            tails,
            zero_plan=zero_plan,
            zero_chances=chances,
            predictions=outputs[order, 0],
        )
    return Conformal(_sorted(np.abs(scores), rows), error_scale, tails)


def _sorted(scores: Floats, rows: Sample) -> Floats:
    """Ascending. With a time, each quantile is the largest that any period has.

    Periods differ more than rows do, and the next one may be as hard as the hardest.
    """
    periods = period_count(len(scores))
    if rows.table.times is None or periods < 2:
        return np.sort(scores)
    in_order = scores[_time_order(rows)]
    places = np.arange(len(scores))
    quantiles = [
        np.sort(period)[places * len(period) // len(scores)]
        for period in np.array_split(in_order, periods)
    ]
    largest: Floats = np.max(quantiles, axis=0)
    return largest


def _inputs(rows: Sample, outputs: Floats2D, context: Context) -> Batch:
    """The model's outputs, then its features."""
    levels = np.append([NUMERIC] * outputs.shape[1], rows.table.batch.binning.levels)
    return binned(np.hstack([outputs, rows.batch().values]), levels, context.part(0))


def _fit_forest(
    rows: Sample, inputs: Batch, targets: Floats, leaf: int, context: Context
) -> Plan:
    levels = inputs.binning.levels
    first = len(levels) - len(rows.table.batch.binning.levels)
    table = Table(
        inputs,
        targets,
        classes=0,
        metric=RootMeanSquaredError(),
        fixed_levels=tuple(first + feature for feature in rows.table.fixed_levels),
    )
    spec = RandomForestSpec(
        type="random_forest", n_estimators=12, min_samples_leaf=leaf, max_features=0.5
    )
    features = np.flatnonzero(levels)  # A free text has no levels.
    sample = replace(Sample.whole(table, np.ones(len(rows))), features=features)
    return fit(spec, sample, context)
