"""Split conformal calibration on held-out predictions, with a fitted error scale."""

from dataclasses import replace

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.context import Context
from app.ml.data.batch import NUMERIC
from app.ml.data.binning import binned
from app.ml.data.sample import Sample, Table
from app.ml.data.splits import at_most, holdout
from app.ml.fitting import fit
from app.ml.metrics.regression import RootMeanSquaredError
from app.ml.plan.diagnostics import Conformal, ErrorScale
from app.spec.learners import RandomForestSpec

_MOST_SCORES = 10_000
# With fewer, all rows go to calibration, and every interval is as wide as the next.
_FEWEST_ROWS_TO_SHARE = 200
_MOST_FITTED_ROWS = 4_000
_MOST_CELLS = 200_000
# Of the mean error. No row is taken to be certain.
_FLOOR = 0.05
_MOST_PERIODS, _FEWEST_ROWS_OF_PERIOD = 4, 200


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
    error_scale = _fit_error_scale(
        scored.at(fitted), outputs[fitted], errors[fitted], context
    )
    rest = at_most(min(most, _MOST_SCORES), split.test, rng)
    expected = error_scale.predict(outputs[rest], scored.at(rest).batch().values)
    return Conformal(_sorted(errors[rest] / expected, scored.at(rest)), error_scale)


def _sorted(scores: Floats, rows: Sample) -> Floats:
    """Ascending. With a time, each quantile is the largest that any period has.

    Periods differ more than rows do, and the next one may be as hard as the hardest.
    """
    periods = min(len(scores) // _FEWEST_ROWS_OF_PERIOD, _MOST_PERIODS)
    if rows.table.times is None or periods < 2:
        return np.sort(scores)
    in_order = scores[np.argsort(rows.times, kind="stable")]
    places = np.arange(len(scores))
    quantiles = [
        np.sort(period)[places * len(period) // len(scores)]
        for period in np.array_split(in_order, periods)
    ]
    largest: Floats = np.max(quantiles, axis=0)
    return largest


def _fit_error_scale(
    rows: Sample, outputs: Floats2D, errors: Floats, context: Context
) -> ErrorScale:
    levels = np.append(NUMERIC, rows.table.batch.binning.levels)
    batch = binned(np.hstack([outputs, rows.batch().values]), levels, context.part(0))
    table = Table(
        batch,
        errors / (errors.mean() or 1.0),
        classes=0,
        metric=RootMeanSquaredError(),
        fixed_levels=tuple(1 + feature for feature in rows.table.fixed_levels),
    )
    spec = RandomForestSpec(
        type="random_forest",
        n_estimators=12,
        min_samples_leaf=max(len(rows) // 150, 10),
        max_features=0.5,
    )
    features = np.flatnonzero(levels)  # A free text has no levels.
    sample = replace(Sample.whole(table, np.ones(len(rows))), features=features)
    plan = fit(spec, sample, context.part(1))
    return ErrorScale(batch.binning, plan, _FLOOR)
