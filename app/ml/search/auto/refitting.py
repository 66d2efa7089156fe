"""Fitting `auto`'s ensemble on other rows, to score it there in the time that is left.

Every shortcut here makes the ensemble worse, and so its score cautious.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.fitting import fit
from app.ml.plan.node import Plan
from app.ml.search.auto.assembly import Selection
from app.ml.search.auto.fit_candidate import CandidateResult
from app.ml.search.auto.folds import SearchFolds
from app.spec.node import Node
from app.spec.nodes import AnyNode, BaggingSpec

_FASTEST_RATE = 0.25
_FEWEST_ROWS = 5_000


@dataclass(frozen=True)
class QuickRefit:
    """A `Fit` for the selection's spec, with one fit in place of each bag of folds."""

    folds: SearchFolds
    selection: Selection
    members: list[BaggingSpec]
    speed_up: float

    @classmethod
    def of(
        cls,
        folds: SearchFolds,
        results: Sequence[CandidateResult],
        selection: Selection,
        seconds: float,
    ) -> QuickRefit:
        """`seconds` is the time for as many fits as there are folds."""
        chosen = [results[i] for i in selection.members]
        speed_up = sum(each.refit_seconds for each in chosen) / max(seconds, 1e-3)
        members = [_quicker(each.spec, max(speed_up, 1), folds) for each in chosen]
        return cls(folds, selection, members, speed_up)

    def __call__(self, spec: Node, sample: Sample, context: Context) -> Plan:
        plans = context.map(lambda bag, part: fit(bag, sample, part), self.members)
        return self.selection.plan(plans, self.folds)


def _quicker(spec: AnyNode, speed_up: float, folds: SearchFolds) -> BaggingSpec:
    """A booster takes fewer and larger steps. If that is not enough, rows are drawn."""
    if spec.is_booster:
        rate = dict(spec)["learning_rate"]
        steps = ceil(spec.steps / max(min(speed_up, _FASTEST_RATE / rate), 1))
        saved = spec.steps / steps
        spec = spec.with_steps(steps).model_copy(update={"learning_rate": rate * saved})
        speed_up /= saved
    least = min(_FEWEST_ROWS / len(folds.sample), folds.row_share)
    share = max(folds.row_share / speed_up, least)
    single = {"n_estimators": 1, "folds": None, "max_samples": min(share, 1.0)}
    return folds.bag(spec).model_copy(update=single)
