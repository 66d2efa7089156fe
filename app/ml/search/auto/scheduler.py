"""Which candidate of `auto` goes next, for how long, and at what learning rate."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from app.ml.context import Context
from app.ml.search.auto.fit_candidate import CandidateBudget, CandidateResult
from app.ml.search.auto.folds import SearchFolds
from app.ml.search.auto.portfolio import Candidate

# A booster is best when its learning rate times its rounds reaches a total that depends
# on the data. This is the guess until the main booster has shown it.
_USUAL_TOTAL_RATE = 25.0
_SLOWEST_RATE, _FASTEST_RATE = 0.02, 0.2
# At the fastest rate, a booster with fewer rounds stops far short of the targets.
FEWEST_ROUNDS = 20
# A lower rate than this many rounds allow gains little, and is slower to serve.
_AMPLE_ROUNDS = 1_200
# The share of the remaining time that one candidate may take, unless it is the last.
_MOST_SHARE = 0.6
# The search ends once this many candidates in a row have together gained so little.
_PATIENCE, _NO_GAIN = 8, 3e-4
_REFIT_COST = 1.3  # of a fit on all rows, relative to a fold's


class Scheduler:
    """`deadline` is in the seconds of `clock`."""

    def __init__(
        self,
        folds: SearchFolds,
        deadline: float,
        context: Context,
        candidates: Sequence[Candidate],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._folds, self._deadline, self._clock = folds, deadline, clock
        fits = len(folds.tests)
        threads = 1 if context.is_remote else context.threads
        self._at_once = context.width if context.is_remote else max(threads // fits, 1)
        self._fits_per_thread = -(-fits // threads)
        # What a refit on all rows costs, relative to a candidate's fold fits.
        self._refit_share = 0.0 if folds.count else _REFIT_COST / self._fits_per_thread
        # Measured over guessed seconds, by type of spec.
        self._slowness: dict[str, float] = defaultdict(lambda: 1.0)
        self._total_rate = _USUAL_TOTAL_RATE
        self._started: dict[str, Candidate] = {}
        self._ensemble_losses: list[float] = []
        self._best_loss = np.inf
        self._refit_seconds = 0.0
        self._progress = 0.0
        self.ended_by: Literal["time", "no_gain"] = "no_gain"
        # While time is ample, cost hardly counts.
        ample = max(self._seconds_left(), 0) / 20
        self._waiting = sorted(
            candidates, key=lambda c: (self._least_seconds(c) + ample) / c.priority
        )

    def next_budgets(self) -> list[CandidateBudget]:
        """The candidates to run side by side next; none once the search is over."""
        earlier = self._ensemble_losses[:-_PATIENCE]
        if earlier and self._ensemble_losses[-1] >= earlier[-1] * (1 - _NO_GAIN):
            self.ended_by = "no_gain"
            return []
        left = self._seconds_left()
        fitting = [c for c in self._waiting if self._least_seconds(c) <= left]
        if len(fitting) < len(self._waiting):
            self.ended_by = "time"
        chosen = fitting[: self._at_once]
        if not self._started and not chosen:
            chosen = [next(c for c in self._waiting if c.spec.is_booster)]
        # Time is shared with as many of the others as it can serve well.
        needs = np.cumsum([2 * self._least_seconds(c) for c in fitting]) / self._at_once
        sharing = fitting[: np.searchsorted(needs, left)] or chosen
        priorities = sum(c.priority for c in sharing) / self._at_once
        self._waiting = [c for c in self._waiting if c not in chosen]
        self._started |= {c.name: c for c in chosen}
        if len(sharing) <= self._at_once:
            return [self._budget(c, 1.0, left) for c in chosen]
        return [
            self._budget(c, min(1.3 * c.priority / priorities, _MOST_SHARE), left)
            for c in chosen
        ]

    def progress_of(self, budgets: list[CandidateBudget]) -> float:
        """The share of the whole search that these stand for."""
        part = min(budgets[0].seconds / max(self._seconds_left(), 1e-3), 1)
        share = 0.8 * part * (1 - self._progress)
        self._progress += share
        return share

    def record(
        self,
        results: list[CandidateResult],
        ensemble_loss: float,
        chosen: list[CandidateResult],
    ) -> None:
        """Correct the guesses at cost and learning rate by what `results` measured."""
        self._refit_seconds = self._refit_share * sum(c.refit_seconds for c in chosen)
        for result in results:
            candidate, spec = self._started[result.name], result.spec
            stepwise = candidate.fewest_steps > 1
            measured = result.seconds_per_step if stepwise else result.seconds
            guessed = candidate.seconds_per_step * self._fits_per_thread
            self._slowness[spec.type] = measured / guessed
            if candidate.is_main_booster:
                self._total_rate = dict(spec)["learning_rate"] * spec.steps
                if result.timed_out:
                    self._total_rate = max(2 * self._total_rate, _USUAL_TOTAL_RATE)
            if result.timed_out:
                self.ended_by = "time"
            self._best_loss = min(self._best_loss, result.loss)
            self._ensemble_losses.append(ensemble_loss)

    def _seconds_left(self) -> float:
        left = self._deadline - self._clock() - self._refit_seconds
        return left / (1 + self._refit_share)

    def _least_seconds(self, candidate: Candidate) -> float:
        slowness = self._slowness[candidate.spec.type]
        return candidate.least_seconds * self._fits_per_thread * slowness

    def _budget(
        self, candidate: Candidate, share: float, left: float
    ) -> CandidateBudget:
        spec, least = candidate.spec, self._least_seconds(candidate)
        left = max(left, 1e-3)
        seconds = min(max(share * left, least), left)
        if spec.is_booster:
            rounds = seconds / least * candidate.fewest_steps
            rounds = min(rounds, _AMPLE_ROUNDS, spec.steps)
            total_rate = 1.2 * self._total_rate * candidate.relative_total_rate
            rate = np.clip(total_rate / rounds, _SLOWEST_RATE, _FASTEST_RATE)
            spec = spec.model_copy(update={"learning_rate": float(f"{rate:.2g}")})
        kept_fits = len(self._folds.tests) if self._folds.count else 0
        return CandidateBudget(
            candidate.name,
            spec,
            seconds,
            max(seconds, _MOST_SHARE * left),
            self._best_loss,
            candidate.conversion_seconds_per_step * kept_fits,
            FEWEST_ROUNDS if spec.is_booster else 1,
        )
