"""With rare levels, scores come true, and an unseen level is scored as a rare one."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import r2_score

from app.ml.plan.combining import Blend
from tests.support import specs
from tests.support.samples import predicted, scores, trained
from tests.support.specs import TYPES, spec_of

STOPPED = {"type": "gradient_boosting", "early_stopping_rounds": 5}
FOREST = {"type": "random_forest", "n_estimators": 80, "min_samples_leaf": 3}
SPECS = specs.SPECS | {
    # If members drew one feature of the two, each fit would be a different model.
    "bagging": spec_of("bagging", max_features=1.0),
    "large forest": FOREST,
    "early stopping": STOPPED,
    "bag of boosters": {"type": "bagging", "estimator": STOPPED, "n_estimators": 4},
    "bag over folds": {"type": "bagging", "folds": 4, "estimator": spec_of("tree")},
    "stack on bags": {"type": "stacking", "estimators": [FOREST], "cv": 3},
    "stack with features": spec_of(
        "stacking", passthrough=True, final_estimator=STOPPED
    ),
    "tune": {"type": "tune", "estimator": {"type": "tree"}, "n_trials": 6},
    "auto": {"type": "auto", "time_budget_s": 2},
}
VALIDATIONS = {
    "kfold": {"method": "kfold"},
    "holdout": {"method": "holdout", "test_size": 0.3},
    "group": {"method": "kfold", "group": "row"},
    "time": {"method": "holdout", "time": "row", "test_size": 0.3},
    "oob": {"method": "oob"},
}
# With few members, out-of-bag scores are those of a far smaller ensemble.
OUT_OF_BAG = {
    "bagging": {"n_estimators": 80},
    "random_forest": {"n_estimators": 80},
    "extra_trees": {"n_estimators": 80, "bootstrap": True},
    "large forest": {},
    "bag of boosters": {"max_samples": 0.5, "n_estimators": 12},
    "bag over folds": {"n_estimators": 40},
}
CASES = [
    pytest.param(
        spec | OUT_OF_BAG[name] if method == "oob" else spec,
        method,
        id=f"{name}-{method}",
        marks=[]
        if method in ("holdout", "oob") and name in TYPES
        else pytest.mark.slow,
    )
    for name, spec in SPECS.items()
    for method in VALIDATIONS
    if method != "oob" or name in OUT_OF_BAG
]


def postcodes(rows, seed, levels=60_000):
    """Thousands of rare codes, whose alphabetical order tells most of the target.

    Few recur, so a fit on part of the rows is about as good as one on all.
    """
    rng = np.random.default_rng(seed)
    place, x = rng.integers(levels, size=rows), rng.normal(size=rows)
    y = 6 * place / levels + x + rng.normal(scale=0.5, size=rows)
    return {"code": [f"P{p:06}" for p in place], "x": x, "row": np.arange(rows), "y": y}


def renamed(columns):
    codes = sorted(set(columns["code"]))
    names = dict(zip(codes, np.random.default_rng(0).permutation(codes), strict=True))
    return columns | {"code": [str(names[code]) for code in columns["code"]]}


def assert_comes_true(result, new):
    reported = result.summary.metrics.r2
    true = r2_score(new["y"], scores(result.model, new)[:, 0])
    # Four standard errors. Reading the codes' order would add 0.5 or more.
    assert reported.value == pytest.approx(true, abs=reported.high - reported.low)


@pytest.mark.parametrize(("spec", "method"), CASES)
def test_reported_scores_come_true_whatever_the_levels_are_called(spec, method):
    columns = postcodes(3000, 0)
    options = {
        "spec": spec,
        "features": ["code", "x"],
        "validation": VALIDATIONS[method],
    }
    result, again = (trained(c, **options) for c in (columns, renamed(columns)))
    assert_comes_true(result, postcodes(10_000, 1))
    ours, theirs = result.summary.metrics.r2, again.summary.metrics.r2
    if spec["type"] == "auto":  # What it tries depends on the clock.
        assert ours.low < theirs.value < ours.high
    else:
        assert ours == theirs


@pytest.mark.slow
@pytest.mark.parametrize("method", VALIDATIONS)
@pytest.mark.parametrize(
    "member", [{"type": "tree", "max_depth": 8}, {"type": "linear"}]
)
def test_out_of_core_scores_come_true_whatever_the_levels_are_called(member, method):
    columns = postcodes(40_000, 0, levels=4_000)
    spec = {"type": "bagging", "estimator": member, "max_samples": 800}
    options = {
        "spec": spec,
        "features": ["code", "x"],
        "validation": VALIDATIONS[method],
    }
    result, again = (
        trained(c, memory=16 * 2**20, **options) for c in (columns, renamed(columns))
    )
    assert result.summary.validation.rows < 2000  # of the pilot sample alone
    assert_comes_true(result, postcodes(10_000, 1, levels=4_000))
    assert result.summary.metrics == again.summary.metrics


@pytest.mark.slow
@pytest.mark.parametrize("method", ["oob", "kfold"])
def test_a_level_with_two_rows_does_not_vouch_for_itself(method):
    """Levels with one row are pooled, so a held-out row of a pair is as good as new."""
    rng = np.random.default_rng(0)
    effects = rng.normal(size=4000)

    def table(rows):
        level = rng.integers(4000, size=rows)
        y = effects[level] + rng.normal(scale=0.3, size=rows)
        return {"code": [f"c{n}" for n in level], "y": y}

    validation = {"method": method, "folds": 20}
    spec = FOREST | {"min_samples_leaf": 1}
    result = trained(table(5000), spec=spec, features=["code"], validation=validation)
    assert result.summary.metrics.r2.low > 0.1
    assert_comes_true(result, table(20_000))


def shops(levels, common_share, common_target, rare_target):
    """One common shop, and many of like size that all have another target."""
    rng = np.random.default_rng(0)
    shop = np.where(rng.random(6000) < common_share, 0, rng.integers(1, levels, 6000))
    y = np.where(shop == 0, common_target, rare_target) + rng.normal(size=6000)
    return {"shop": [f"s{n}" for n in shop], "x": rng.normal(size=6000), "y": y}


@pytest.mark.parametrize("name", [*TYPES, pytest.param("auto", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("levels", "common_share"),
    [(300, 0.05), (20, 0.7), pytest.param(3000, 0.6, marks=pytest.mark.slow)],
)
def test_an_unseen_or_missing_level_gets_what_rare_ones_get(name, levels, common_share):
    columns = shops(levels, common_share, common_target=100, rare_target=0)
    model = trained(columns, spec=SPECS[name], validation={"method": "none"}).model
    rare = sorted(set(columns["shop"]) - {"s0"})
    asked = ["s0", "never seen", None, *rare]
    common, unseen, missing, *known = predicted(
        model, [{"shop": shop, "x": 0} for shop in asked]
    )[:, 0]
    assert common - np.mean(known) > 20
    assert unseen == missing
    # From the rare levels' own target to what they get, which may lean to the common.
    margin = 0.1 * (common - np.mean(known))
    assert -margin < unseen < np.mean(known) + margin


@pytest.mark.parametrize("name", TYPES)
def test_a_missing_level_that_training_has_is_learnt_apart_from_unseen_ones(name):
    columns = shops(40, 0.3, common_target=100, rare_target=0)
    columns["shop"] = [None if shop == "s0" else shop for shop in columns["shop"]]
    model = trained(columns, spec=SPECS[name], validation={"method": "none"}).model
    rows = [{"shop": shop, "x": 0} for shop in (None, "never seen", "s1")]
    missing, unseen, rare = predicted(model, rows)[:, 0]
    assert missing - rare > 20
    assert abs(unseen - rare) < 0.1 * (missing - rare)


@pytest.mark.parametrize("name", [*TYPES, pytest.param("auto", marks=pytest.mark.slow)])
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("levels", "common_rows"), [(100, 1000), (5, 0)])
def test_where_rare_levels_disagree_an_unseen_one_gets_their_mean(
    name, task, levels, common_rows
):
    """Three in five of the rare levels are all 1, and the others all 0."""
    shop = np.append(np.arange(800) % levels, [-1] * common_rows)
    columns = {"shop": [f"s{n}" for n in shop], "y": ((shop >= 0) & (shop % 5 < 3)) * 1}
    options = {"task": task, "validation": {"method": "none"}}
    model = trained(columns, spec=SPECS[name], **options).model
    if name == "stacking":  # Its meta-model may sharpen the members' mean.
        members = model.plan.members
        model = replace(model, plan=Blend(members, np.full(len(members), 0.5), False))
    rows = [{"shop": "never seen"}] + [{"shop": f"s{n}"} for n in range(levels)]
    unseen, *rare = predicted(model, rows)[:, -1]
    # Five neighbours give a share in fifths.
    margin = 0.45 if name == "knn" else 0.15
    assert unseen == pytest.approx(np.mean(rare), abs=margin)
