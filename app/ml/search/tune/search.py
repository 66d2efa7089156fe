"""The `tune` spec: Optuna proposes parameters, and folds score and prune them."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import optuna
from optuna.trial import TrialState

from app.errors import InvalidInputError
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.data.splits import Split, folds
from app.ml.fitting import fit
from app.ml.recipe.summary import ValidationUsed
from app.ml.search.record import SearchRecord, Trial, TrialEnd
from app.ml.search.result import FitResult
from app.ml.validation.methods import require_scores, splits_for
from app.ml.validation.out_of_fold import OutOfFold, out_of_fold, predict
from app.spec.node import Shape
from app.spec.nodes import AnyNode
from app.spec.search import TuneSpec
from app.spec.space_checks import SpaceChecker
from app.spec.spaces import Value, parameters, with_values

optuna.logging.set_verbosity(optuna.logging.ERROR)

_FOLDS = 5
# Folds are scored in turn until they hold this many rows.
_ENOUGH_SCORED_ROWS = 20_000
_FEWEST_AT_ONCE = 4


def find_parameters(
    spec: TuneSpec,
    shape: Shape,
    sample: Sample,
    validation: ValidationUsed,
    seconds: float,
    context: Context,
    later_fits: int = 0,
) -> FitResult:
    """The rows behind the metrics take no part in the search that they measure.

    Time is left for `later_fits` more fits of the best spec.
    """
    ends = time.monotonic() + seconds
    splits = splits_for(sample, validation, context.rng())
    # A holdout or forward folds measure the very spec that is kept.
    if len(splits) == 1 or (splits and sample.table.times is not None):
        turns = -(-(1 + len(splits) + later_fits) // context.threads)
        search = _Study(spec, shape, sample.at(splits[0].train), turns)
        best, record = search.run(ends, context.part(100, 0.9))
        result = out_of_fold(fit, best, sample, splits, context, staged=True)
        return FitResult(best, result, validation, record)
    share, scored = 1 / (len(splits) + 1), []
    for number, split in enumerate(splits):
        part, now = context.part(100 + number, share), time.monotonic()
        own_end = now + (ends - now) / (len(splits) + 1 - number)
        best, _ = _Study(spec, shape, sample.at(split.train)).run(own_end, part)
        plan = fit(best, sample.at(split.train), part)
        scored.append((split.test, predict(plan, sample.at(split.test).batch(), part)))
    search = _Study(spec, shape, sample, 1 + -(-later_fits // context.threads))
    best, record = search.run(ends, context.part(99, 0.9 * share))
    result = out_of_fold(fit, best, sample, [], context)
    result = OutOfFold.of(result.plan, scored) if scored else result
    return FitResult(best, require_scores(result, validation), validation, record)


@dataclass(frozen=True)
class _FoldResult:
    """Of one trial on one fold."""

    state: TrialEnd
    seconds: float
    loss: float = np.nan
    score: float = np.nan
    error: str | None = None


@dataclass
class _RunningTrial:
    trial: optuna.Trial
    values: dict[str, Value]
    spec: AnyNode | None
    losses: list[float]
    scores: list[float]
    seconds: float = 0.0
    state: TrialEnd = "complete"
    error: str | None = None

    def add(self, result: _FoldResult) -> None:
        self.seconds += result.seconds
        self.state, self.error = result.state, result.error
        if result.state == "complete":
            step = len(self.losses)
            self.losses.append(result.loss)
            self.scores.append(result.score)
            # The pruner judges a trial by its lowest report, so reports must fall.
            self.trial.report(float(np.mean(self.losses)) / 2**step, step)


class _Study:
    def __init__(
        self, spec: TuneSpec, shape: Shape, sample: Sample, refits: int = 1
    ) -> None:
        """`refits` is how many fits, one after another, will follow the search."""
        self._refits = refits
        self._spec, self._shape, self._sample = spec, shape, sample
        self._space = spec.space or {}
        checker = SpaceChecker(spec.estimator.resolved(shape), shape)
        self._whole = {
            path: checker.takes_whole_numbers(path, d.low)
            for path, d in self._space.items()
            if d.low is not None
        }
        self._attempts: list[_RunningTrial] = []

    def run(self, ends: float, context: Context) -> tuple[AnyNode, SearchRecord]:
        splits, wanted = self._splits(context), self._spec.n_trials
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=8, seed=context.seed % 2**32, constant_liar=True
        )
        study = optuna.create_study(
            sampler=sampler, pruner=optuna.pruners.MedianPruner()
        )
        self._enqueue_given(study)
        while (count := len(self._attempts)) < wanted:
            left = ends - self._refit_seconds() - time.monotonic()
            if count and left <= 0:
                break
            # Not by the cores, so that without a time budget they change nothing.
            size = min(max(wanted // 10, _FEWEST_AT_ONCE), wanted - count)
            batch = [self._propose(study.ask()) for _ in range(size)]
            self._attempts += batch
            self._score(batch, splits, ends, context.part(count, size / wanted))
            for attempt in batch:
                complete = attempt.state == "complete"
                value = float(np.mean(attempt.losses)) if complete else None
                state = (
                    TrialState.PRUNED if attempt.state == "pruned" else TrialState.FAIL
                )
                study.tell(attempt.trial, value, None if complete else state)
        return self._best(), self._record()

    def _splits(self, context: Context) -> list[Split]:
        splits = folds(self._sample, _FOLDS, context.rng())[::-1]  # The latest first.
        if not splits:
            detail = (
                "There are too few rows, groups or times to compare settings on. "
                "Train 'estimator' as it is."
            )
            raise InvalidInputError("too_few_rows", detail, ("spec",))
        enough = -(-_ENOUGH_SCORED_ROWS // len(splits[0].test))
        return splits[: max(enough, 2)]

    def _enqueue_given(self, study: optuna.Study) -> None:
        """The first trial is the spec as it was given, as far as the space allows."""
        given: dict[str, float] = {}
        for path, node, name in parameters(self._spec.estimator):
            value, dimension = getattr(node, name), self._space.get(path)
            if dimension and dimension.holds(value):
                choices = dimension.choices
                given[path] = choices.index(value) if choices else value
        study.enqueue_trial(given)

    def _propose(self, trial: optuna.Trial) -> _RunningTrial:
        values: dict[str, Value] = {}
        for path, d in self._space.items():
            if d.choices is not None:  # By place, since Optuna cannot choose a list.
                place = trial.suggest_categorical(path, range(len(d.choices)))
                values[path] = d.choices[place]
                continue
            assert d.low is not None
            assert d.high is not None
            if self._whole[path]:
                values[path] = trial.suggest_int(
                    path, int(d.low), int(d.high), log=d.log
                )
            else:
                values[path] = trial.suggest_float(path, d.low, d.high, log=d.log)
        try:
            spec = with_values(self._spec.estimator, values, self._shape)
        except InvalidInputError as error:
            return _RunningTrial(trial, values, None, [], [], 0, "failed", error.detail)
        return _RunningTrial(trial, values, spec, [], [])

    def _score(
        self,
        batch: list[_RunningTrial],
        splits: list[Split],
        ends: float,
        context: Context,
    ) -> None:
        for step, split in enumerate(splits):
            running = [attempt for attempt in batch if attempt.state == "complete"]
            left = ends - self._refit_seconds() - time.monotonic()
            specs = [attempt.spec for attempt in running if attempt.spec]
            run_trial = partial(_run_trial, self._sample, split, time.time() + left)
            results = context.part(step, 1 / len(splits)).distribute(run_trial, specs)
            for attempt, result in zip(running, results, strict=True):
                attempt.add(result)
                unfinished = attempt.state == "complete" and step + 1 < len(splits)
                if unfinished and attempt.trial.should_prune():
                    attempt.state = "pruned"

    def _best_so_far(self) -> _RunningTrial | None:
        """The best of those that were scored on the most folds."""
        scored = [attempt for attempt in self._attempts if attempt.losses]
        return min(scored, key=lambda a: (-len(a.losses), sum(a.losses)), default=None)

    def _refit_seconds(self) -> float:
        """What the final fits will take, on more rows than a fold has."""
        best = self._best_so_far()
        return 2 * self._refits * best.seconds / len(best.losses) if best else 0.0

    def _best(self) -> AnyNode:
        if (best := self._best_so_far()) and best.spec:
            return best.spec
        for attempt in self._attempts:
            if attempt.spec and attempt.state == "out_of_time":
                return attempt.spec
        detail = f"Every trial failed. The first: {self._attempts[0].error}"
        raise InvalidInputError("all_trials_failed", detail, ("spec", "space"))

    def _record(self) -> SearchRecord:
        trials = [
            Trial(
                number=number,
                parameters=attempt.values,
                state=attempt.state,
                error=attempt.error,
                score=_mean(attempt.scores),
                fit_seconds=attempt.seconds,
            )
            for number, attempt in enumerate(self._attempts)
        ]
        all_tried = len(trials) == self._spec.n_trials
        ended_by: Literal["trials", "time"] = "trials" if all_tried else "time"
        metric = self._sample.table.metric.name
        return SearchRecord(metric=metric, trials=trials, ended_by=ended_by)


def _mean(scores: list[float]) -> float | None:
    defined = [value for value in scores if np.isfinite(value)]
    return float(np.mean(defined)) if defined else None


class _OutOfTimeError(Exception):
    pass


def _run_trial(
    sample: Sample, split: Split, ends: float, spec: AnyNode, context: Context
) -> _FoldResult:
    """Fit and score one fold, unless the clock passes `ends` first."""

    def check(fraction: float, stage: str) -> None:
        context.advance(0.0)
        if time.time() > ends:
            raise _OutOfTimeError

    # A job of its own, since an error in any part of a job ends all of it.
    own, started = Context.local(1, check).seeded(sample.table.seed), time.monotonic()
    test, table = sample.at(split.test), sample.table
    try:
        outputs = predict(fit(spec, sample.at(split.train), own), test.batch(), own)
    except _OutOfTimeError:
        return _FoldResult("out_of_time", time.monotonic() - started)
    except InvalidInputError as error:
        return _FoldResult("failed", time.monotonic() - started, error=error.detail)
    scored = test.scored(outputs)
    loss, value = table.metric.search_loss(scored), table.metric.score(scored)
    return _FoldResult("complete", time.monotonic() - started, loss, value)
