"""Tuned thresholds, judged on the population that their rows were drawn from."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, ndtri

from app.ml.metrics.scored import Scored
from app.ml.recipe.threshold import Costs, MinPrecision, MinRecall
from app.ml.validation.thresholds import choose_threshold
from tests.support.samples import scores, table_for, trained

SIGNAL = ndtri((np.arange(100_000) + 0.5) / 100_000)
CHANCE = expit(3 * SIGNAL - 7.4)  # of a positive: 1.7% on average
# They rank rows alike, and neither is calibrated.
BALANCED = expit(3 * SIGNAL - 3.4)
VOTES = np.round(expit(2 * SIGNAL - 5.5), 2)
each_score = pytest.mark.parametrize("stated", [BALANCED, VOTES], ids=["high", "tied"])
COSTS = Costs(false_positive_cost=1, false_negative_cost=50)


def scored(stated, truth, weights=None):
    weights = np.ones(len(truth)) if weights is None else weights
    return Scored(truth * 1.0, np.column_stack([1 - stated, stated]), weights, 1)


def choose(rule, rows):
    return choose_threshold(rule, rows, np.random.default_rng(0))


def samples(stated, chance=CHANCE, count=60, rows=3000):
    """By default each has about 50 positives."""
    rng = np.random.default_rng(0)
    for drawn in rng.integers(len(stated), size=(count, rows)):
        yield scored(stated[drawn], rng.random(rows) < chance[drawn])


def cost(called, chance=CHANCE):
    return np.where(called, 1 - chance, 50 * chance).mean()


@each_score
def test_fifty_positives_give_nearly_the_lowest_cost(stated):
    lowest = min(cost(stated >= each) for each in np.unique(stated[::200]))
    paid = [cost(stated >= choose(COSTS, rows).threshold) for rows in samples(stated)]
    assert np.mean(paid) < 1.04 * lowest


def test_costs_follow_the_rows_where_no_smooth_curve_fits_them():
    chance = np.where(SIGNAL > 2.2, 0.95, 0.01)
    for rows in samples(BALANCED, chance, count=3, rows=50_000):
        called = choose(COSTS, rows).threshold <= BALANCED
        assert cost(called, chance) < 1.03 * cost(SIGNAL > 2.2, chance)


@pytest.mark.parametrize(("missed", "share"), [(2, 0), (5000, 1)])
def test_a_useless_score_calls_no_row_or_every_row_by_the_costs(missed, share):
    costs = Costs(false_positive_cost=1, false_negative_cost=missed)
    rows = next(samples(BALANCED, np.full(len(SIGNAL), 0.02)))
    called = choose(costs, rows).threshold <= BALANCED
    assert called.mean() == pytest.approx(share, abs=0.005)


@each_score
def test_a_least_recall_holds_on_average(stated):
    found = [choose(MinRecall(min_recall=0.8), rows) for rows in samples(stated)]
    recalls = [CHANCE[stated >= each.threshold].sum() / CHANCE.sum() for each in found]
    assert 0.795 < np.mean(recalls) < 0.85


@each_score
@pytest.mark.parametrize("least", [0.5, 0.7])
def test_a_least_precision_holds_on_average(stated, least):
    found = [choose(MinPrecision(min_precision=least), r) for r in samples(stated)]
    precisions = np.array([CHANCE[stated >= each.threshold].mean() for each in found])
    assert least <= precisions.mean() < least + 0.1
    assert least <= precisions[[not each.warnings for each in found]].mean()


def test_a_precision_out_of_reach_gives_a_warning_and_about_the_best():
    chance = CHANCE.clip(max=0.3)
    rows = next(samples(BALANCED, chance, rows=20_000))
    found = choose(MinPrecision(min_precision=0.9), rows)
    (warning,) = found.warnings
    assert warning.code == "precision_not_reached"
    assert f"is {rows.targets[rows.outputs[:, 1] >= found.threshold].mean():.2f}" in (
        warning.message
    )
    assert chance[found.threshold <= BALANCED].mean() > 0.25


def test_a_recall_that_few_positives_cannot_show_gives_a_warning():
    stated = np.arange(100) / 100
    found = choose(MinRecall(min_recall=0.99), scored(stated, stated > 0.905))
    assert [warning.code for warning in found.warnings] == ["recall_not_reached"]
    assert found.threshold == pytest.approx(0.905)


def test_a_recall_that_needs_every_row_gives_a_warning():
    stated = np.repeat([0, 0.7], [90, 10])
    found = choose(MinRecall(min_recall=0.8), scored(stated, np.arange(100) >= 80))
    assert [warning.code for warning in found.warnings] == ["every_row_positive"]


@pytest.mark.parametrize(
    "rule", [COSTS, MinPrecision(min_precision=0.6), MinRecall(min_recall=0.6)]
)
def test_classes_that_lie_apart_are_parted(rule):
    stated = np.append(np.linspace(0, 0.1, 950), np.linspace(0.9, 1, 50))
    assert 0.1 < choose(rule, scored(stated, stated > 0.5)).threshold < 0.9


@pytest.mark.parametrize(
    "rule", [COSTS, MinPrecision(min_precision=0.6), MinRecall(min_recall=0.6)]
)
def test_weights_count_as_copies_of_rows(rule):
    rows = next(samples(BALANCED, rows=50_000))
    is_heavy = (rows.targets == 1) & (rows.outputs[:, 1] < 0.98)
    copies = np.where(is_heavy, 4, 1)
    plain, weighted, copied = (
        choose(rule, each).threshold
        for each in (
            rows,
            replace(rows, weights=copies / copies.mean()),
            rows.at(np.repeat(np.arange(len(copies)), copies)),
        )
    )
    assert abs(weighted - copied) < abs(plain - copied) / 4


def test_a_rows_own_label_has_no_say_in_the_threshold_that_it_is_measured_by():
    rows, rule = next(samples(BALANCED)), MinRecall(min_recall=0.97)
    lowest = rows.outputs[:, 1].argmin()
    changed = replace(rows, targets=rows.targets.copy())
    changed.targets[lowest] = 1
    before, after = (choose(rule, each).held_out.threshold for each in (rows, changed))
    assert after[lowest] == before[lowest]
    assert (after != before).any()


def test_a_tuned_threshold_makes_the_labels_and_helps_its_metric():
    columns = table_for("regression", 3000)
    columns["y"] = columns["y"] > 2.5
    usual, tuned = (
        trained(columns, spec={"type": "linear"}, threshold=threshold)
        for threshold in (None, "balanced_accuracy")
    )
    assert tuned.summary.threshold == tuned.model.threshold < 0.3
    shares = scores(tuned.model, columns)
    assert (
        tuned.model.decide(shares) == (shares[:, 1] >= tuned.model.threshold).tolist()
    )
    gain = [result.summary.metrics.balanced_accuracy for result in (usual, tuned)]
    assert gain[1].low > gain[0].high
