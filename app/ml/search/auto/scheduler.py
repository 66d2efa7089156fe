"""Which candidate of `auto` goes next, for how long, and at what learning rate."""

import time
from collections import defaultdict
from typing import Literal

import numpy as np

from app.ml.context import Context
from app.ml.search.auto.fit_candidate import CandidateResult, Entry
from app.ml.search.auto.folds import Folds
from app.ml.search.auto.portfolio import Candidate, Portfolio
from app.spec.learners import Boosts

# A booster needs its rate times its rounds to reach a total that depends on the data.
_USUAL_TRAVEL = 25.0
_SLOWEST_RATE, _FASTEST_RATE = 0.02, 0.2
# A lower rate than this many rounds allow gains little, and is slower to serve.
_AMPLE_ROUNDS = 1_200
# Of the time that is left.
_MOST_OVERTIME = 0.6
# The search ends once this many candidates in a row have together gained so little.
_PATIENCE, _NO_GAIN = 6, 3e-4


class Scheduler:
    def __init__(self, arena: Folds, deadline: float, context: Context) -> None:
        self._arena, self._deadline = arena, deadline
        fits = len(arena.tests)
        threads = 1 if context.is_remote else context.threads
        self._at_once = context.width if context.is_remote else max(threads // fits, 1)
        self._turns = -(-fits // threads)
        rows = len(arena.sample) * (1 - 1 / (arena.folds or 5)) * arena.row_share
        candidates = Portfolio(arena.sample, max(int(rows), 2)).candidates()
        # Measured over guessed seconds, by type of spec.
        self._slowness: dict[str, float] = defaultdict(lambda: 1.0)
        self._travel = _USUAL_TRAVEL
        self._started: dict[str, Candidate] = {}
        self._losses: list[float] = []
        self._best = np.inf
        self._refit_seconds = 0.0
        self._progress = 0.0
        self.ended_by: Literal["time", "no_gain"] = "no_gain"
        # While time is ample, cost hardly counts.
        ample = max(self._seconds_left(), 0) / 20
        self._waiting = sorted(
            candidates, key=lambda c: (self._least_seconds(c) + ample) / c.promise
        )

    def next_entries(self) -> list[Entry]:
        """The candidates to run side by side next; none once the search is over."""
        earlier = self._losses[:-_PATIENCE]
        if earlier and self._losses[-1] >= earlier[-1] * (1 - _NO_GAIN):
            self.ended_by = "no_gain"
            return []
        left = self._seconds_left()
        fitting = [c for c in self._waiting if self._least_seconds(c) <= left]
        if len(fitting) < len(self._waiting):
            self.ended_by = "time"
        chosen = fitting[: self._at_once]
        if not self._started and not chosen:
            chosen = [next(c for c in self._waiting if isinstance(c.spec, Boosts))]
        # Time is shared with as many of the others as it can serve well.
        needs = np.cumsum([2 * self._least_seconds(c) for c in fitting]) / self._at_once
        sharing = fitting[: np.searchsorted(needs, left)] or chosen
        claims = sum(c.promise for c in sharing) / self._at_once
        self._waiting = [c for c in self._waiting if c not in chosen]
        self._started |= {c.name: c for c in chosen}
        alone = len(sharing) <= self._at_once
        shares = [1.0 if alone else min(1.3 * c.promise / claims, 0.6) for c in chosen]
        return [self._entry(c, s, left) for c, s in zip(chosen, shares, strict=True)]

    def progress_of(self, entries: list[Entry]) -> float:
        """The share of the whole search that these stand for."""
        part = min(entries[0].seconds / max(self._seconds_left(), 1e-3), 1)
        share = 0.8 * part * (1 - self._progress)
        self._progress += share
        return share

    def learn(self, finishes: list[CandidateResult], ensemble_loss: float) -> None:
        for finish in finishes:
            spec, guess = finish.spec, self._started[finish.name].seconds_per_round
            if self._started[finish.name].fewest_rounds > 1:
                self._slowness[spec.type] = (
                    finish.seconds_per_round / self._turns / guess
                )
            else:
                self._slowness[spec.type] = finish.seconds / self._turns / guess
            if self._started[finish.name].leads:
                travel = dict(spec)["learning_rate"] * dict(spec)["n_estimators"]
                self._travel = (
                    max(2 * travel, _USUAL_TRAVEL) if finish.cut_short else travel
                )
            if finish.cut_short:
                self.ended_by = "time"
            self._refit_seconds += finish.seconds * self._refit_share
            self._best = min(self._best, finish.loss)
            self._losses.append(ensemble_loss)

    @property
    def _refit_share(self) -> float:
        """What fitting a candidate again on all rows costs, relative to its race."""
        return 0.0 if self._arena.folds else 1.3 / self._turns

    def _seconds_left(self) -> float:
        left = self._deadline - time.monotonic() - self._refit_seconds
        return left / (1 + self._refit_share)

    def _least_seconds(self, candidate: Candidate) -> float:
        slowness = self._slowness[candidate.spec.type]
        return candidate.least_seconds * self._turns * slowness

    def _entry(self, candidate: Candidate, share: float, left: float) -> Entry:
        spec, least = candidate.spec, self._least_seconds(candidate)
        left = max(left, 1e-3)
        seconds = min(max(share * left, least), left)
        if isinstance(spec, Boosts):
            rounds = min(seconds / least * candidate.fewest_rounds, _AMPLE_ROUNDS)
            travel = 1.2 * self._travel * candidate.travel
            rate = np.clip(travel / rounds, _SLOWEST_RATE, _FASTEST_RATE)
            spec = spec.model_copy(update={"learning_rate": float(f"{rate:.2g}")})
        most = max(seconds, _MOST_OVERTIME * left)
        kept = len(self._arena.tests) if self._arena.folds else 0
        keeping = candidate.seconds_to_keep_round * kept
        return Entry(candidate.name, spec, seconds, most, self._best, keeping)
