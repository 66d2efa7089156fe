"""Splitting a spec's loss into bias and variance, by refitting on bootstrap samples."""

from functools import partial

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Floats2D
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.data.splits import at_most, holdout
from app.ml.fitting import fit
from app.ml.inspection.requests import BiasVarianceRequest
from app.ml.inspection.results import BiasVarianceResult, Decomposition
from app.ml.loading import TrainingData
from app.ml.metrics.decisions import choose_classes
from app.ml.validation.out_of_fold import predict
from app.spec.bags import as_bagging
from app.spec.learners import TreeSpec
from app.spec.node import Node
from app.spec.values import rows_of

_MOST_SCORED_ROWS = 10_000
_LARGEST_ERROR = 1e150


def bias_variance(
    spec: Node,
    data: TrainingData,
    threshold: float | None,
    request: BiasVarianceRequest,
    context: Context,
) -> BiasVarianceResult:
    """Every spec meets the same bootstrap samples and the same held-out rows."""
    rng, whole = context.rng(), data.sample
    sample = whole.at(at_most(request.max_rows, np.arange(len(whole)), rng))
    if (split := holdout(sample, request.test_size, rng)) is None:
        detail = "No rows can be held out: there are too few rows, groups or times."
        raise InvalidInputError("too_few_rows", detail)
    test = sample.at(at_most(_MOST_SCORED_ROWS, split.test, rng))
    members = spec.listed_members()
    specs = [spec, *(members or base_learners(spec, len(split.train)))]
    context.begin("fitting")
    refit = partial(_refit, specs, sample.at(split.train), test, threshold)
    answers = np.array(context.distribute(refit, range(request.n_resamples)))
    split_up = _zero_one if whole.table.classes else _squared
    weights, parts = data.row_weights[test.rows], []
    for place, each in enumerate(specs):
        by_row = split_up(answers[:, place], test.targets)
        bias, variance, loss = np.average(by_row, axis=1, weights=weights)
        part = {"spec": each, "bias": bias, "variance": variance, "loss": loss}
        parts.append(Decomposition.model_validate(part))
    return BiasVarianceResult(
        kind="bias_variance",
        loss="zero_one" if whole.table.classes else "squared",
        rows=len(test),
        ensemble=parts[0],
        base_learner=min(parts[1:] or parts, key=lambda part: part.loss),
        members=parts[1:] if members else [],
    )


def base_learners(spec: Node, rows: int) -> list[Node]:
    """What a bag or a booster repeats; nothing for a lone learner."""
    if not spec.is_booster:
        return [member for _, member in (as_bagging(spec) or spec).members()]
    given = dict(spec)
    depths = [given["max_depth"], (given.get("max_leaf_nodes") or 1).bit_length() - 1]
    tree = TreeSpec(
        type="tree",
        max_depth=min(filter(None, depths), default=None),
        min_samples_leaf=rows_of(given.get("min_samples_leaf", 1), rows),
        min_samples_split=max(rows_of(given.get("min_samples_split", 2), rows), 2),
    )
    return [tree]


def _refit(
    specs: list[Node],
    train: Sample,
    test: Sample,
    threshold: float | None,
    number: int,
    context: Context,
) -> list[Floats]:
    """Each spec's number or class for each test row, from one bootstrap sample."""
    drawn, table, answers = _bootstrap(train, context.rng()), train.table, []
    fits = [spec.fits() for spec in specs]
    for place, spec in enumerate(specs):
        plan = fit(spec, drawn, context.part(place, fits[place] / sum(fits)))
        outputs = predict(plan, test.batch(), context.part(place))
        chosen = choose_classes(outputs, table.positive, threshold)
        answers.append(chosen.astype(float) if table.classes else outputs[:, 0])
    return answers


def _bootstrap(sample: Sample, rng: np.random.Generator) -> Sample:
    """Rows drawn with replacement; or whole groups, if there are groups."""
    groups = sample.table.groups
    units = sample.rows if groups is None else groups[sample.rows]
    distinct, unit = np.unique(units, return_inverse=True)
    drawn = rng.integers(len(distinct), size=len(distinct))
    counts = np.bincount(drawn, minlength=len(distinct))[unit]
    return sample.drawn(np.flatnonzero(counts), counts[counts > 0])


def _squared(answers: Floats2D, targets: Floats) -> Floats2D:
    """Each row's bias, variance and loss. `answers` is refits by rows."""
    errors = answers - targets
    if (
        size := np.abs(errors).max()
    ) and not 1 / _LARGEST_ERROR < size < _LARGEST_ERROR:
        detail = f"Errors of {size:.0e} cannot be squared. Change the target's unit."
        raise InvalidInputError("invalid_target", detail, ("target",))
    return np.array([errors.mean(0) ** 2, errors.var(0), (errors**2).mean(0)])


def _zero_one(answers: Floats2D, targets: Floats) -> Floats2D:
    """The same for classes, where the commonest answer stands in for the mean."""
    main = np.array([np.bincount(row).argmax() for row in answers.T.astype(np.int64)])
    return np.array(
        [main != targets, (answers != main).mean(0), (answers != targets).mean(0)]
    )
