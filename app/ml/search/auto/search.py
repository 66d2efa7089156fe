"""The `auto` spec: spends a time budget on a portfolio, then combines what helps."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from app.errors import Notice
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.metrics.scoring import score
from app.ml.recipe.summary import ValidationUsed
from app.ml.search.auto.assembly import Choice, assemble, choose
from app.ml.search.auto.fit_candidate import CandidateResult, fit_candidate
from app.ml.search.auto.folds import Folds
from app.ml.search.auto.portfolio import Portfolio
from app.ml.search.auto.scheduler import Scheduler
from app.ml.search.record import Entrant, SearchRecord
from app.ml.search.result import FitResult

_MOST_FITS = 8
_FOLDS = 8
# Enough held-out rows to choose by; a larger table has more folds, so fits see more.
_SCORED_ROWS, _SCORED_OF_A_CLASS = 40_000, 50
# How many rounds of the main booster a fold must be able to afford before another fold
# is a better use of the time, and before it is better off with fewer rows.
_ROUNDS_PER_FOLD, _FEWEST_ROUNDS = 3_000, 20
# Assembling, measuring and saving take about this long, plus this share of the budget.
_RESERVE_S, _RESERVE = 0.3, 0.03


def find_best(
    sample: Sample,
    validation: ValidationUsed,
    seconds: float,
    context: Context,
    *,
    fixed_folds: bool,
) -> FitResult:
    """`fixed_folds` says that the user asked for `validation.folds`."""
    deadline = time.monotonic() + seconds * (1 - _RESERVE) - _RESERVE_S
    arena = _arena(sample, validation, seconds, context, fixed_folds)
    schedule = Scheduler(arena, deadline, context)
    finishes: list[CandidateResult] = []
    while entries := schedule.next_entries():
        wave = context.part(len(finishes) + 1, schedule.progress_of(entries))
        new = wave.distribute(partial(fit_candidate, arena), entries)
        finishes += new
        schedule.learn(new, choose(arena, finishes, range(len(arena.tests))).loss)
    scores = validation.method != "none"
    choice, unseen = assemble(arena, finishes, context, scores=scores)
    record = SearchRecord(
        metric=sample.table.metric,
        leaderboard=_leaderboard(arena, finishes, choice),
        ended_by=schedule.ended_by,
    )
    used = validation.model_copy(update={"folds": arena.folds or validation.folds})
    return FitResult(choice.spec, unseen, used, record, _notices(arena))


def _arena(
    sample: Sample,
    validation: ValidationUsed,
    seconds: float,
    context: Context,
    fixed_folds: bool,
) -> Folds:
    rng, rows = context.rng(), len(sample)
    per_round = Portfolio(sample, rows).main_booster().seconds_per_round
    rounds = max(seconds, 0.1) * context.threads / per_round
    if sample.table.times is not None or validation.method == "holdout":
        method = "kfold" if validation.method == "kfold" else "holdout"
        asked = validation.model_copy(update={"method": method})
        arena = Folds.of_refits(sample, asked, rng)
    elif fixed_folds:
        arena = Folds.of_bags(sample, validation.folds, validation.folds, rng)
    else:
        lanes = min(context.threads, _MOST_FITS)
        fits = int(
            np.clip(
                rounds / _ROUNDS_PER_FOLD // lanes * lanes, max(lanes, 2), _MOST_FITS
            )
        )
        arena = Folds.of_bags(sample, _folds(sample, fits), fits, rng)
    fits = len(arena.tests) + (not arena.folds)
    share = max(rounds / fits / _FEWEST_ROUNDS, 5_000 / rows)
    return replace(arena, row_share=min(float(f"{share:.2g}"), 1.0))


def _folds(sample: Sample, fits: int) -> int:
    """As many as leave enough scored rows, of every class that has some to spare."""
    folds = np.clip(len(sample) * fits // _SCORED_ROWS, _FOLDS, 100)
    counts = np.bincount(sample.labels) if sample.table.classes else np.zeros(0)
    rarest = counts[counts >= _FOLDS // 2].min(initial=len(sample))
    by_class = max(rarest * fits // _SCORED_OF_A_CLASS, min(rarest, _FOLDS))
    return max(int(min(folds, by_class)), fits)


def _notices(arena: Folds) -> list[Notice]:
    if arena.row_share == 1:
        return []
    message = (
        f"The time budget let each member learn from only {arena.row_share:.0%} of its "
        "rows ('max_samples' in the spec). Raise 'time_budget_s' to use them all."
    )
    return [Notice(code="rows_sampled", message=message)]


def _leaderboard(
    arena: Folds, finishes: list[CandidateResult], choice: Choice
) -> list[Entrant]:
    metric, positions = arena.sample.table.metric, np.concatenate(arena.tests)
    entrants = []
    for finish, weight in sorted(
        zip(finishes, choice.weights, strict=True), key=lambda pair: pair[0].loss
    ):
        value = score(metric, arena.scored(positions, np.concatenate(finish.outputs)))
        entrants.append(
            Entrant(
                name=finish.name,
                spec=arena.member(finish.spec),
                score=value if np.isfinite(value) else None,
                weight=weight,
                fit_seconds=finish.seconds,
            )
        )
    return entrants
