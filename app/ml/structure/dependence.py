"""Measuring how much a clock or an id has to do with the target."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.ml.arrays import Floats, Ints
from app.ml.context import Context
from app.ml.data.sample import Sample, Table, TrendForm
from app.ml.data.splits import at_most, folds, holdout
from app.ml.fitting import fit
from app.ml.learners.detrending import fit_trend
from app.spec.learners import RandomForestSpec

_MOST_ROWS, _MOST_CELLS = 20_000, 400_000
_LATEST_SHARE = 0.2
_STANDARD_ERRORS = 2
# A wrong trend costs far more than a faint one gains.
_TREND_FOLDS, _TREND_MUST_GAIN = 5, 0.05
# The probe is too coarse to show most of what an adjusted slope gains. It does show the
# harm where a feature carries the trend itself, as last week's target does.
_ADJUSTING_MAY_LOSE = 0.02
# With all features, since a tree that lacks the clock takes the calendar for it.
_PROBE = RandomForestSpec(
    type="random_forest", n_estimators=12, min_samples_leaf=3, max_features=1.0
)


def time_matters(sample: Sample, context: Context) -> bool:
    """Whether the latest rows are easier to predict from rows among them.

    One small forest learns from earlier rows alone. Another has half of the latest
    rows in place of some of those. Both are scored on the other half.
    """
    rng = context.rng()
    sample = _thinned(sample, rng)
    if (split := holdout(sample, _LATEST_SHARE, rng)) is None:
        return False
    groups = sample.table.groups
    units = split.test if groups is None else groups[sample.rows[split.test]]
    is_scored = rng.random(units.max() + 1)[units] < 0.5
    scored, mixed_in = sample.at(split.test[is_scored]), split.test[~is_scored]
    if len(scored) < 2:
        return False
    kept = at_most(max(len(split.train) - len(mixed_in), 1), split.train, rng)
    earlier, mixed = (
        _row_losses(sample.at(rows), scored, context.part(0))
        for rows in (split.train, np.union1d(kept, mixed_in))
    )
    gains = earlier - mixed
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() > _STANDARD_ERRORS * error)


def best_trend(sample: Sample, feature: int, context: Context) -> TrendForm | None:
    """The form with which a small forest does best on forward folds, if any helps.

    It must help in most folds, and in the latest together, since a line also helps in
    the fold that follows a one-off step. Its slope is adjusted unless that does harm.
    """
    rng, forms = context.rng(), []
    # Under a log link, a line that is added could take a prediction below 0.
    if sample.table.objective.tweedie_power is None:
        forms.append(TrendForm(feature, is_factor=False))
    if sample.targets.min() >= 0:
        forms.append(TrendForm(feature, is_factor=True))
    sample = _thinned(sample, rng)
    if not (splits := folds(sample, _TREND_FOLDS, rng)):
        return None

    def losses(form: TrendForm | None) -> Floats:
        rows = replace(sample, table=replace(sample.table, trend=form))
        pairs = ((rows.at(train), rows.at(test)) for train, test in splits)
        return np.array([_row_losses(*pair, context.part(0)).sum() for pair in pairs])

    to_beat, helping = losses(None) * (1 - _TREND_MUST_GAIN), {}
    for form in forms:
        own, adjusted = losses(form), form._replace(is_adjusted=True)
        gains = _gains(own, to_beat)
        if not min(np.median(gains), gains[-2:].sum(), gains.sum()) > 0:
            continue
        if fit_trend(sample, adjusted).slope != fit_trend(sample, form).slope:
            other = losses(adjusted)
            if _gains(other, own * (1 + _ADJUSTING_MAY_LOSE)).sum() > 0:
                helping[adjusted] = _gains(other, to_beat).sum()
                continue
        helping[form] = gains.sum()
    return max(helping, key=helping.__getitem__, default=None)


def _gains(losses: Floats, to_beat: Floats) -> Floats:
    """By fold, and relative, so that one fold's large errors do not decide."""
    return (to_beat - losses) / np.maximum(to_beat + losses, np.finfo(float).tiny)


def _thinned(sample: Sample, rng: np.random.Generator) -> Sample:
    """Few enough rows for the probe, which as a forest cannot fit quantiles."""
    if sample.table.objective.quantiles:
        sample = replace(sample, table=replace(sample.table, chosen_objective=None))
    most = min(_MOST_ROWS, max(_MOST_CELLS // len(sample.features), 2_000))
    return sample.at(at_most(most, np.arange(len(sample)), rng))


def _row_losses(train: Sample, test: Sample, context: Context) -> Floats:
    """Absolute errors, which a few outliers cannot rule; for classes, Brier scores."""
    outputs, table = fit(_PROBE, train, context).predict(test.batch()), test.table
    if not table.classes:
        _, unit = table.tree_targets
        return np.abs(outputs[:, 0] - test.targets) / unit
    is_true = test.labels[:, None] == np.arange(table.classes)
    losses: Floats = ((outputs - is_true) ** 2).sum(axis=1)
    return losses


class Likeness(NamedTuple):
    """How alike the targets of two rows of one group are: 0 as by chance, 1 equal."""

    by_distance: float  # the intraclass correlation
    by_equality: float
    pairs: int  # how many it was measured on

    @property
    def is_beyond_chance(self) -> bool:
        return bool(self.by_distance * np.sqrt(self.pairs) > _STANDARD_ERRORS)


def likeness_within(groups: Ints, table: Table, rng: np.random.Generator) -> Likeness:
    targets, _ = table.tree_targets
    shuffled = rng.permutation(len(groups))
    by_group = shuffled[np.argsort(groups[shuffled], kind="stable")]
    within = np.diff(targets[by_group])[np.diff(groups[by_group]) == 0]
    between = np.diff(targets[shuffled])
    if not len(within) or not between.any():
        return Likeness(0.0, 0.0, 0)
    unequal = (within != 0).mean() / (between != 0).mean()
    apart = unequal if table.classes else (within**2).mean() / (between**2).mean()
    return Likeness(1 - float(apart), 1 - float(unequal), len(within))
