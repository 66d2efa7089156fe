"""The scheduler of `auto`, on a clock that the test moves."""

from dataclasses import dataclass

import numpy as np
import pytest

from app.ml.context import Context
from app.ml.search.auto.fit_candidate import CandidateResult
from app.ml.search.auto.folds import SearchFolds
from app.ml.search.auto.portfolio import Portfolio
from app.ml.search.auto.scheduler import Scheduler
from tests.support.samples import mixed

SAMPLE = mixed("binary", 5000)
CANDIDATES = Portfolio(SAMPLE, 4000).candidates()
GUESSES = {c.name: c.seconds_per_step for c in CANDIDATES}


@dataclass
class Search:
    """Runs no fit. Each candidate takes the time that the test says."""

    seconds: float
    threads: int = 1
    now: float = 0.0

    def __post_init__(self):
        folds = SearchFolds.of_bags(SAMPLE, 5, 2, np.random.default_rng(0))
        context = Context.local(self.threads)
        self.scheduler = Scheduler(
            folds, self.seconds, context, CANDIDATES, lambda: self.now
        )

    def finish(self, budget, seconds, loss, steps=100, slowness=1.0, timed_out=False):
        self.now += seconds
        spec, pace = budget.spec.with_steps(steps), 2 * GUESSES[budget.name] * slowness
        result = CandidateResult(
            budget.name, spec, None, [], [], loss, seconds, pace, timed_out
        )
        self.scheduler.record([result], loss, [result])

    def run(self, loss_of, share=1.0, **options):
        budgets = []
        while batch := self.scheduler.next_budgets():
            (budget,) = batch
            budgets.append(budget)
            self.finish(
                budget, share * budget.seconds, loss_of(len(budgets)), **options
            )
        return budgets


def test_with_ample_time_every_candidate_runs_once_and_the_main_booster_first():
    names = [b.name for b in Search(3600).run(lambda n: 1 / n, share=1e-4)]
    assert names[0] == "boosting"
    assert sorted(names) == sorted(GUESSES)


@pytest.mark.parametrize("seconds", [0.5, 2, 10])
def test_candidates_that_use_their_whole_budgets_end_by_the_deadline(seconds):
    search = Search(seconds)
    budgets = search.run(lambda n: 1 / n, timed_out=True)
    assert len(budgets) > 1
    assert 0.8 * seconds < search.now <= seconds * (1 + 1e-9)
    assert search.scheduler.ended_by == "time"


def test_it_ends_once_eight_candidates_in_a_row_gain_nothing():
    search = Search(3600)
    assert len(search.run(lambda n: max(3 - n, 1), share=1e-4)) == 10
    assert search.scheduler.ended_by == "no_gain"


def test_with_no_time_left_one_booster_still_runs():
    (budget,) = Search(-1).run(lambda n: 1)
    assert budget.spec.is_booster


def test_less_time_means_a_higher_learning_rate():
    seconds = (GUESSES["boosting"] * rounds for rounds in (1000, 1_000_000))
    short, long = (Search(s).scheduler.next_budgets()[0].spec for s in seconds)
    assert short.learning_rate > 2 * long.learning_rate


def test_a_type_that_proves_too_slow_is_not_tried_again():
    search = Search(100)
    search.finish(search.scheduler.next_budgets()[0], 1, 2, slowness=1e5)
    later = {budget.spec.type for budget in search.run(lambda n: 1 / n, share=1e-4)}
    assert "gradient_boosting" not in later
    assert "mlp" in later


def test_spare_threads_run_candidates_side_by_side():
    assert len(Search(60, threads=6).scheduler.next_budgets()) == 3
