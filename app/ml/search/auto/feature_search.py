"""Which derived features `auto`'s candidates get, by quick boosters on a few folds."""

from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from app.ml.context import Context
from app.ml.features.arithmetic import quantities
from app.ml.features.target_statistics import discrete_features
from app.ml.search.auto.fit_candidate import CandidateBudget, fit_candidate
from app.ml.search.auto.folds import SearchFolds
from app.ml.search.auto.portfolio import Portfolio
from app.spec.derived_features import DerivedFeatures

# None stands for the table's own columns.
type Ranking = list[DerivedFeatures | None]

_SHARE_OF_TIME = 0.15
_CROSSES, _ARITHMETIC, _GROUP_RATIOS = 24, 12, 6
# Every fit's features stay in memory, so a large table gets fewer.
_USUAL_COLUMNS, _MOST_CELLS = 80, 25_000_000
_SCORED_ROWS, _FEWEST_ROWS = 8_000, 5_000
_ROUNDS, _RATE = 200, 0.15
# Choosing and fitting the features takes about as long as this many rounds.
_ROUNDS_OF_FITTING = 400
# Derived features cost time and room, so they must cut the loss by this share.
_MUST_GAIN, _MOST_MUST_GAIN = 0.002, 0.03
# Periods differ more than rows do, so a small gain in a few says little of the next.
_MUST_GAIN_IN_TIME = 0.05
# A set that is this much worse than the best has nothing to add to an ensemble.
_STILL_USEFUL = 0.02


def rank_features(folds: SearchFolds, seconds: float, context: Context) -> Ranking:
    """The sets that are worth using, best first. `seconds` is the whole search's."""
    kinds = _kinds(folds)
    seconds *= _SHARE_OF_TIME
    if not kinds or not (few := _affordable(folds, seconds, context)):
        return [None]
    losses = _losses(few, [None, *kinds], seconds, context)
    # They help a sample more than they help all rows, and time is then short as well.
    must_gain = _MUST_GAIN * (folds.row_share / few.row_share) ** 2
    losses[None] *= 1 - min(must_gain, _MOST_MUST_GAIN)
    if folds.sample.table.times is not None:
        losses[None] *= 1 - _MUST_GAIN_IN_TIME
    if len(kinds) > 1 and max(losses[kind] for kind in kinds) < losses[None]:
        both = {k: v for kind in kinds for k, v in kind.model_dump().items() if v}
        losses = {DerivedFeatures(**both): min(losses.values())} | losses
    ranked = sorted(losses, key=losses.__getitem__)
    return [e for e in ranked if losses[e] <= losses[ranked[0]] * (1 + _STILL_USEFUL)]


def _kinds(folds: SearchFolds) -> list[DerivedFeatures]:
    """Statistics of levels, and arithmetic, if the table has columns for them."""
    sample, kinds = folds.sample, []
    cells = _USUAL_COLUMNS * len(folds.tests) * len(sample) * folds.row_share
    crosses, arithmetic, group_ratios = (
        ceil(most * min(_MOST_CELLS / cells, 1))
        for most in (_CROSSES, _ARITHMETIC, _GROUP_RATIOS)
    )
    if len(discrete_features(sample)):
        kinds.append(DerivedFeatures(target_statistics=True, crosses=crosses))
    if len(quantities(sample)) or sample.table.batch.documents:
        kinds.append(DerivedFeatures(arithmetic=arithmetic, group_ratios=group_ratios))
    return kinds


def _affordable(
    folds: SearchFolds, seconds: float, context: Context
) -> SearchFolds | None:
    """As many of the folds, and of their rows, as are needed and can be had in time."""
    portfolio, threads = Portfolio(folds.sample, folds.training_rows), context.threads
    one_fit = portfolio.main_booster().seconds_per_step * (
        3 * _ROUNDS + _ROUNDS_OF_FITTING
    )
    fits = seconds * threads / (one_fit + portfolio.text_seconds)
    needed = ceil(_SCORED_ROWS / np.mean([len(test) for test in folds.tests]))
    count = int(np.clip(min(needed, fits), 2, len(folds.tests)))
    # A sample can only show a large gain, and for that half as many rows will do.
    share = 1.0 if fits >= count else fits / count / 2
    if share < 1 and share * folds.training_rows < _FEWEST_ROWS:
        return None
    # Of forward folds, the latest are the most like the model.
    kept = slice(-count, None) if folds.is_nested else slice(count)
    return replace(
        folds,
        tests=folds.tests[kept],
        trains=folds.trains[kept],
        row_share=folds.row_share * share,
    )


def _losses(
    folds: SearchFolds, choices: Ranking, seconds: float, context: Context
) -> dict[DerivedFeatures | None, float]:
    booster = Portfolio(folds.sample, folds.training_rows).main_booster().spec
    booster = booster.with_steps(_ROUNDS).model_copy(update={"learning_rate": _RATE})
    # Equal rounds make a fair test, so the limit only guards against a bad guess.
    seconds = max(seconds, 0.1)
    budgets = [
        CandidateBudget(
            "",
            booster.model_copy(update={"derived_features": each}),
            seconds,
            seconds,
            0,
            0,
        )
        for each in choices
    ]
    run = partial(fit_candidate, folds)
    if context.is_remote:
        results = context.distribute(run, budgets)
    else:  # In turn, so that each finds the text scores that the first has fitted.
        results = [run(budget, context.part(0)) for budget in budgets]
    return {each: result.loss for each, result in zip(choices, results, strict=True)}
