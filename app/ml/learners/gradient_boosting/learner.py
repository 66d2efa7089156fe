"""The `gradient_boosting` spec, by our own kernel."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from app.ml.arrays import Floats2D
from app.ml.context import Context
from app.ml.kernels.boosting.grower import boost
from app.ml.kernels.boosting.losses import GIVEN
from app.ml.kernels.fork_join import IDLE, SPACING, STOPPED
from app.ml.kernels.tree_traversal import FIRST_VALUE, OUTPUT, ROOT
from app.ml.learners.base import Setup
from app.ml.learners.boosting import Booster
from app.ml.learners.gradient_boosting.allocation import new_fit, settings_for
from app.ml.learners.gradient_boosting.layout import lay_out
from app.ml.learners.thread_tuning import ThreadTuner
from app.ml.objectives.base import Objective
from app.ml.objectives.registry import OBJECTIVES
from app.ml.plan.forest import Forest
from app.spec.learners import GradientBoostingSpec

# One call of the kernel grows about this many additions' worth of trees: a few
# milliseconds. Progress, cancellation and the choice of threads come between calls.
_ADDITIONS_PER_CALL = 10_000_000
_ADDITIONS_PER_THREAD = 150_000  # in one tree, for a further thread to be worth trying
_NO_TREES = (np.empty(0, np.int64), np.empty((0, 1)), np.empty((0, 2), np.int64))


class GradientBoosting(Booster[GradientBoostingSpec]):
    def __init__(self, setup: Setup[GradientBoostingSpec]) -> None:
        super().__init__(setup)
        sample, targets = self.sample, self.targets
        settings = settings_for(
            self.spec, self.objective, sample, len(targets.outputs), self.context.seed
        )
        leaves, scores = settings.max_leaves, len(targets.outputs)
        # Each level of a tree fills histograms with about a third of the rows.
        filled = settings.subsample * len(sample) * (1 + np.log2(leaves) / 3)
        table = lay_out(sample, self.is_set, filled / leaves)
        self._trees_per_round = 1 if settings.has_vector_leaves else scores
        # A bin of a node costs about 4 additions, and a row's score about 10.
        per_tree = filled * len(table.columns) + 4 * leaves * len(table.codes)
        per_round = self._trees_per_round * per_tree + 10 * scores * len(sample)
        self._rounds_per_call = 1 + int(_ADDITIONS_PER_CALL / per_round)
        most = 1 + int(per_round / self._trees_per_round / _ADDITIONS_PER_THREAD)
        self._tuner = ThreadTuner(min(self.context.threads, most))
        baseline = self.objective.baseline(targets.values, sample.weights)
        self._fit = new_fit(
            settings, table, targets.values, sample.weights, baseline, self._tuner.most
        )
        self._bias = targets.decode(baseline[None])[0]
        self._grown: list[Forest] = []  # one for each call of the kernel
        self._scored = 0  # how many of those `_scores` includes
        self._scores: Floats2D = self._bias[None]

    @property
    def objective(self) -> Objective:
        assert self.spec.loss is not None, "the spec is not resolved"
        if self.spec.loss == (of_job := self.sample.table.objective).name:
            return of_job
        return OBJECTIVES[self.spec.loss].configured(dict(self.spec))

    def step(self, context: Context) -> None:
        self.take_steps(1, context)

    def take_steps(self, steps: int, context: Context, share: float = 0.0) -> None:
        for done in range(0, steps, self._rounds_per_call):
            rounds = min(self._rounds_per_call, steps - done)
            with (
                context.idle_threads(self._tuner.most) as idle,
                self._tuner.timing(idle, rounds) as threads,
                self._helpers(threads),
            ):
                self._add_rounds(rounds)
            self._rounds += rounds
            context.advance(share * rounds / steps)

    @contextmanager
    def _helpers(self, threads: int) -> Iterator[None]:
        """Have further threads wait inside the kernel, for parts of its tasks."""
        signals = self._fit.signals[::SPACING]
        self._fit.tree["parts"], signals[:] = threads, IDLE
        with ThreadPoolExecutor(threads) as pool:
            try:
                helpers = [pool.submit(self._help, n) for n in range(1, threads)]
                yield
            finally:
                signals[:] = STOPPED
        for helper in helpers:
            helper.result()

    def _help(self, thread: int) -> None:
        try:
            boost(self._fit, thread, *_NO_TREES)
        finally:  # If it fails, the leader must not wait for it.
            self._fit.signals[thread * SPACING] = STOPPED

    def _add_rounds(self, rounds: int) -> None:
        rows = self._fit.rows
        if self._fit.settings.loss != GIVEN:
            self._grow(rounds)
            return
        for _ in range(rounds):
            gradients, hessians = self.objective.gradients(rows.targets, rows.scores.T)
            rows.given[::2], rows.given[1::2] = gradients.T, hessians.T
            self._grow(1)

    def _grow(self, rounds: int) -> None:
        fit, outputs = self._fit, self.targets.outputs
        trees, features = rounds * self._trees_per_round, fit.table.features
        set_words = int((features["set_words"] * features["is_set"]).max())
        width = len(outputs) // self._trees_per_round
        values = np.empty((trees * fit.settings.max_leaves, width))
        words = np.empty(len(values) * (2 + set_words), np.int64)
        starts = np.zeros((trees + 1, 2), np.int64)
        if not boost(fit, 0, words, values, starts):
            raise self._divergence()
        word_count, leaves = starts[-1]
        self._refuse_divergence(values[:leaves])
        index = np.zeros((trees, 3), np.int64)
        index[:, ROOT], index[:, FIRST_VALUE] = starts[:-1].T
        if width == 1:
            index[:, OUTPUT] = np.tile(outputs, rounds)
            values = values[:leaves] * self.targets.scale
        else:  # The sample may lack some classes.
            found, values = values[:leaves], np.zeros((leaves, len(self._bias)))
            values[:, outputs] = found
        self._grown.append(
            Forest(
                words[:word_count].copy(),
                index,
                np.ones(trees),
                values,
                np.zeros_like(self._bias),
                has_sets=bool(word_count > 2 * leaves - trees),
            )
        )

    def _training_scores(self) -> Floats2D:
        return self._fit.rows.scores.T

    def _validation_scores(self) -> Floats2D:
        """Only the trees that are new since the last call are run."""
        assert self.validation is not None
        if new := self._grown[self._scored :]:
            forest = Forest.sum_of(new, np.ones(len(new))) if new[1:] else new[0]
            self._scores = self._scores + forest.predict(self.validation)
            self._scored = len(self._grown)
        return self._scores

    def _forest(self, rounds: int) -> Forest:
        trees = np.cumsum([len(forest.index) for forest in self._grown])
        calls = int(np.searchsorted(trees, rounds * self._trees_per_round)) + 1
        forest = Forest.sum_of(self._grown[:calls], np.ones(calls))
        return replace(forest, bias=self._bias)
