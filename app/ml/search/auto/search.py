"""The `auto` spec: spends a time budget on a portfolio, then combines what helps."""

import time
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from app.errors import Notice
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.recipe.summary import ValidationUsed
from app.ml.search.auto.assembly import Selection, assemble, select
from app.ml.search.auto.feature_search import rank_features
from app.ml.search.auto.fit_candidate import CandidateResult, fit_candidate
from app.ml.search.auto.folds import SearchFolds
from app.ml.search.auto.portfolio import Portfolio
from app.ml.search.auto.refitting import QuickRefit
from app.ml.search.auto.scheduler import FEWEST_ROUNDS, Scheduler
from app.ml.search.record import Entrant, SearchRecord
from app.ml.search.result import FitResult

_MOST_FITS = 8
_FOLDS = 8
_FEATURE_SEARCH = 1000  # its part of the context, past those of the candidates
# Enough held-out rows to select by; a larger table has more folds, so fits see more.
_SCORED_ROWS, _SCORED_OF_A_CLASS = 40_000, 50
# How many rounds of the main booster a fold must be able to afford before another fold
# is a better use of the time. One that cannot afford `FEWEST_ROUNDS` gets fewer rows.
_ROUNDS_PER_FOLD = 3_000
_TEXT_MARGIN = 2  # so that scoring texts takes at most half of the time
# On a small table, a second shuffle of the folds steadies both the choices and the bag.
_MOST_ROWS_TO_REPEAT, _ROUNDS_TO_REPEAT = 2_000, 30_000
# Assembling, measuring and saving take about this long, plus this share of the budget.
_RESERVE_S, _RESERVE = 0.3, 0.03
_SHARE_OF_LATER_FIT, _MOST_LATER_SHARE = 0.04, 0.12
# Fitting features cannot be cut short, and on a busy machine can take the whole budget.
# The candidates then still get this share of it: a late model beats a useless one.
_LEAST_SHARE_OF_CANDIDATES = 0.25


def find_best(
    sample: Sample,
    validation: ValidationUsed,
    seconds: float,
    context: Context,
    *,
    fixed_folds: bool,
    group_is_feature: bool = False,
    later_fits: int = 0,
    reserve: bool = True,
) -> FitResult:
    """`fixed_folds` says that the user asked for `validation.folds`.

    The result's `refit` suits `later_fits` calls. If `reserve`, time is kept for them.
    """
    deadline = time.monotonic() + seconds * (1 - _RESERVE) - _RESERVE_S
    later_s = seconds * min(_SHARE_OF_LATER_FIT * later_fits, _MOST_LATER_SHARE)
    later_s = later_s if reserve else 0.0
    folds = _search_folds(
        sample, validation, seconds, context, fixed_folds, group_is_feature
    )
    features = rank_features(folds, seconds - later_s, context.part(_FEATURE_SEARCH))
    portfolio = Portfolio(sample, folds.training_rows, folds.kept_fits, features)
    soonest = time.monotonic() + seconds * _LEAST_SHARE_OF_CANDIDATES
    until = max(deadline - later_s, soonest)
    scheduler = Scheduler(folds, until, context, portfolio.candidates())
    results: list[CandidateResult] = []
    while budgets := scheduler.next_budgets():
        part = context.part(len(results) + 1, scheduler.progress_of(budgets))
        new = part.distribute(partial(fit_candidate, folds), budgets)
        results += new
        so_far = select(folds, results, range(len(folds.tests)))
        scheduler.record(new, so_far.loss, [results[i] for i in so_far.members])
    folds.samples.clear()
    scores = validation.method != "none"
    selection, out_of_fold = assemble(folds, results, context, scores=scores)
    record = SearchRecord(
        metric=sample.table.metric.name,
        leaderboard=_leaderboard(folds, results, selection),
        ended_by=scheduler.ended_by,
    )
    used = validation.model_copy(update={"folds": folds.count or validation.folds})
    left = max(deadline - time.monotonic(), later_s)
    turns = ceil(len(folds.tests) / context.threads)
    later_turns = max(ceil(later_fits / context.threads), 1)
    refit = QuickRefit.of(folds, results, selection, left * turns / later_turns)
    notices = _notices(folds)
    return FitResult(
        selection.spec, out_of_fold, used, record, notices, refit, refit.speed_up
    )


def _search_folds(
    sample: Sample,
    validation: ValidationUsed,
    seconds: float,
    context: Context,
    fixed_folds: bool,
    group_is_feature: bool,
) -> SearchFolds:
    rng, rows = context.rng(), len(sample)
    portfolio = Portfolio(sample, rows)
    per_round = portfolio.main_booster().seconds_per_step
    rounds = max(seconds, 0.1) * context.threads / per_round
    text_rounds = _TEXT_MARGIN * portfolio.text_seconds / per_round
    if sample.table.times is not None or validation.method == "holdout":
        method = "holdout" if validation.method == "holdout" else "kfold"
        asked = validation.model_copy(update={"method": method})
        folds = SearchFolds.of_refits(sample, asked, rng)
    elif group_is_feature:
        folds = SearchFolds.of_groups(sample, validation, rng)
    elif fixed_folds:
        folds = SearchFolds.of_bags(sample, validation.folds, validation.folds, rng)
    else:
        at_once = min(context.threads, _MOST_FITS)
        fits = int(
            np.clip(
                rounds / (_ROUNDS_PER_FOLD + text_rounds) // at_once * at_once,
                max(at_once, 2),
                _MOST_FITS,
            )
        )
        count = _fold_count(sample, fits)
        is_small = rows <= _MOST_ROWS_TO_REPEAT and not sample.table.batch.documents
        if is_small and fits == count and rounds >= _ROUNDS_TO_REPEAT * 2 * fits:
            fits *= 2
        folds = SearchFolds.of_bags(sample, count, fits, rng)
    fits = len(folds.tests) + (not folds.count)
    share = max(rounds / fits / (FEWEST_ROUNDS + text_rounds), 5_000 / rows)
    return replace(folds, row_share=min(float(f"{share:.2g}"), 1.0))


def _fold_count(sample: Sample, fits: int) -> int:
    """As many as leave enough scored rows, of every class that has some to spare."""
    count = np.clip(len(sample) * fits // _SCORED_ROWS, _FOLDS, 100)
    counts = np.bincount(sample.labels) if sample.table.classes else np.zeros(0)
    rarest = counts[counts >= _FOLDS // 2].min(initial=len(sample))
    by_class = max(rarest * fits // _SCORED_OF_A_CLASS, min(rarest, _FOLDS))
    return max(int(min(count, by_class)), fits)


def _notices(folds: SearchFolds) -> list[Notice]:
    if folds.row_share == 1:
        return []
    message = (
        f"The time budget let each member learn from only {folds.row_share:.0%} of "
        "its rows ('max_samples' in the spec). Raise 'time_budget_s' to use them all."
    )
    return [Notice(code="rows_sampled", message=message)]


def _leaderboard(
    folds: SearchFolds, results: list[CandidateResult], selection: Selection
) -> list[Entrant]:
    metric, positions = folds.sample.table.metric, np.concatenate(folds.tests)
    entrants = []
    for result, weight in sorted(
        zip(results, selection.weights, strict=True), key=lambda pair: pair[0].loss
    ):
        value = metric.score(folds.scored(positions, np.concatenate(result.outputs)))
        entrants.append(
            Entrant(
                name=result.name,
                spec=folds.member(result.spec),
                score=value if np.isfinite(value) else None,
                weight=weight,
                fit_seconds=result.seconds,
            )
        )
    return entrants
