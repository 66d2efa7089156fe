"""Each kind of model under each objective, against the truth and against peers."""

import lightgbm
import numpy as np
import pytest
from scipy import stats
from sklearn import linear_model
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

from app.ml.inspection.report import build_report
from app.ml.objectives.registry import OBJECTIVES
from app.ml.objectives.regression import Pinball
from tests.support.onnx_sessions import assert_agrees, disturbed
from tests.support.policies import LEVELS, POWERS, policies
from tests.support.samples import (
    fitted,
    outputs_for,
    recipe_for,
    sample_of,
    scores,
    trained,
)
from tests.support.tables import stored, values_of

BOOSTER = {"type": "gradient_boosting", "n_estimators": 60, "min_samples_leaf": 30}
XGBOOST = {"type": "xgboost", "n_estimators": 60, "max_depth": 2}
LINEAR = {"type": "linear"}
FOR_ANY = {
    "booster": BOOSTER,
    "stopped booster": BOOSTER | {"early_stopping_rounds": 5},
    "xgboost": XGBOOST,
    "linear": LINEAR,
    "mlp": {"type": "mlp", "hidden_layer_sizes": [32], "max_iter": 60},
    "bag": {"type": "bagging", "estimator": LINEAR, "n_estimators": 3},
    "voting": {"type": "voting", "estimators": [BOOSTER, LINEAR]},
    "stack": {"type": "stacking", "estimators": [BOOSTER, LINEAR], "cv": 2},
    "tune": {"type": "tune", "estimator": LINEAR, "n_trials": 2},
}
FOR_MEANS = {
    "forest": {"type": "random_forest", "n_estimators": 80, "min_samples_leaf": 30},
    "knn": {"type": "knn", "n_neighbors": 40},
}
HOLDOUT = {"validation": {"method": "holdout"}}


def assert_exported_and_reported(result, columns, metric):
    model = result.model
    assert_agrees(model, disturbed(model, values_of(model, columns)[:100]))
    report = build_report("m", model, result.summary.spec)
    assert report.error_metric == metric
    assert {each.column for each in report.importances} == {"age", "power", "region"}
    for curve in report.error_curves:
        measured = getattr(result.summary.metrics, metric).value
        if curve.out_of_sample:
            assert curve.out_of_sample[-1] == pytest.approx(measured, rel=0.1)
        trained_on = getattr(result.summary.train_metrics, metric).value
        assert curve.training[-1] == pytest.approx(trained_on, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("objective", POWERS)
@pytest.mark.parametrize("name", FOR_ANY | FOR_MEANS)
def test_a_log_link_gives_positive_means_in_proportion_to_exposure(name, objective):
    columns, _ = policies(objective, 3000, exposed=True)
    options = {"objective": objective, "exposure": "years"}
    options |= {} if name == "forest" else HOLDOUT
    result = stored(columns, (FOR_ANY | FOR_MEANS)[name], **options)
    new, means = policies(objective, 5000, seed=1, exposed=True)
    found = scores(result.model, new)[:, 0]
    least, own = (
        mean_tweedie_deviance(new["y"], each, power=POWERS[objective])
        for each in (means, found)
    )
    assert own < 1.08 * least
    assert result.summary.metrics.deviance.value == pytest.approx(own, rel=0.15)
    total = scores(result.model, columns).sum()
    assert total == pytest.approx(columns["y"].sum(), rel=0.06)
    tripled = scores(result.model, new | {"years": 3 * new["years"]})[:, 0]
    np.testing.assert_allclose(tripled, 3 * found)
    assert_exported_and_reported(result, new, "deviance")


@pytest.mark.slow
@pytest.mark.parametrize("levels", [[0.8], LEVELS], ids=str)
@pytest.mark.parametrize("name", FOR_ANY)
def test_quantiles_hold_their_share_of_new_rows(name, levels):
    columns, _ = policies("gamma", 3000)
    options = {"objective": "quantile", "quantiles": levels, **HOLDOUT}
    result = stored(columns, FOR_ANY[name], **options)
    new, means = policies("gamma", 5000, seed=1)
    found = result.model.quantile_values(scores(result.model, new))
    assert (np.diff(found) >= 0).all()
    assert (new["y"][:, None] <= found).mean(axis=0) == pytest.approx(levels, abs=0.035)
    true = stats.gamma.ppf(levels, 2, scale=means[:, None] / 2)
    least, own = (
        np.mean(
            [
                mean_pinball_loss(new["y"], each[:, j], alpha=q)
                for j, q in enumerate(levels)
            ]
        )
        for each in (true, found)
    )
    # The true quantiles are curved, which a straight line cannot follow.
    assert own < (1.2 if name in ("linear", "bag", "tune") else 1.12) * least
    assert result.summary.metrics.pinball.value == pytest.approx(own, rel=0.15)
    assert_exported_and_reported(result, new, "pinball")


@pytest.mark.parametrize("name", ["booster", "xgboost", "linear", "mlp"])
def test_absolute_error_gives_the_median_despite_outliers(name):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=1000)
    y = 5 * x + rng.normal(size=1000) + 50 * (rng.random(1000) < 0.05)
    sample = sample_of(x[:, None], y, 0, chosen_objective=OBJECTIVES["absolute_error"])
    spec = FOR_ANY[name] | ({"loss": "absolute_error"} if name == "booster" else {})
    found = outputs_for(fitted(spec, sample), sample, [[0], [1]])[:, 0]
    assert found == pytest.approx([np.median(y[x == 0]), np.median(y[x == 1])], abs=0.3)


def numbers(objective, rows, seed=0):
    columns, _ = policies(objective, rows, seed, exposed=True)
    values = np.column_stack([columns[name] for name in ("age", "power", "years")])
    return values, columns["y"]


@pytest.mark.parametrize("objective", POWERS)
def test_a_linear_model_with_exposure_is_scikit_learns_glm_of_rates(objective):
    (values, y), power = numbers(objective, 500), POWERS[objective]
    sample = sample_of(values, y, 0, chosen_objective=OBJECTIVES[objective], exposure=2)
    found = outputs_for(fitted(LINEAR | {"alpha": 0}, sample), sample, values)[:, 0]
    inputs, years = values[:, :2], values[:, 2]
    peer = linear_model.TweedieRegressor(power=power, link="log", alpha=0, tol=1e-8)
    peer.fit(inputs, y / years, years ** (2 - power))
    np.testing.assert_allclose(found, peer.predict(inputs) * years, rtol=1e-3)


@pytest.mark.parametrize("level", [0.05, 0.5, 0.9])
def test_a_linear_quantile_is_as_good_as_scikit_learns_exact_one(level):
    values, y = numbers("gamma", 300)
    sample = sample_of(values, y, 0, chosen_objective=Pinball([level]))
    found = outputs_for(fitted(LINEAR | {"alpha": 0}, sample), sample, values)[:, 0]
    peer = linear_model.QuantileRegressor(quantile=level, alpha=0).fit(values, y)
    least = mean_pinball_loss(y, peer.predict(values), alpha=level)
    assert mean_pinball_loss(y, found, alpha=level) < 1.002 * least


@pytest.mark.slow
@pytest.mark.parametrize("objective", POWERS)
def test_the_booster_is_as_good_as_lightgbm_and_has_the_right_total(objective):
    (values, y), (new, truth) = numbers(objective, 5000), numbers(objective, 20_000, 1)
    sample = sample_of(values, y, 0, chosen_objective=OBJECTIVES[objective])
    plan = fitted(BOOSTER | {"loss": objective}, sample)
    settings = {"objective": objective, "max_depth": 3, "min_data_in_leaf": 30}
    settings |= {"verbose": -1, "num_threads": 1}
    peer = lightgbm.train(settings, lightgbm.Dataset(values, y), 60)
    own, theirs = (
        mean_tweedie_deviance(truth, each, power=POWERS[objective])
        for each in (outputs_for(plan, sample, new)[:, 0], peer.predict(new))
    )
    assert own < 1.01 * theirs
    assert outputs_for(plan, sample, values).sum() == pytest.approx(y.sum(), rel=1e-6)


@pytest.mark.parametrize("kind", ["tree", "knn", "random_forest"])
def test_rows_among_zeros_still_get_a_positive_mean(kind):
    x = np.arange(60.0)[:, None]
    sample = sample_of(x, x[:, 0] > 58, 0, chosen_objective=OBJECTIVES["poisson"])
    assert outputs_for(fitted({"type": kind}, sample), sample, x).min() > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["booster", "xgboost", "linear", "mlp", "forest"])
def test_the_units_of_target_and_exposure_change_nothing(name):
    columns, _ = policies("tweedie", 600, exposed=True)
    other = columns | {"y": columns["y"] * 2.0**40, "years": columns["years"] * 1024}
    options = {"objective": "tweedie", "exposure": "years", **HOLDOUT}
    spec = (FOR_ANY | FOR_MEANS)[name]
    first, second = (
        scores(trained(c, spec=spec, **options).model, c) for c in (columns, other)
    )
    np.testing.assert_allclose(second / 2.0**40, first, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"objective": "poisson", "exposure": "years"},
        {"objective": "quantile", "quantiles": LEVELS},
    ],
    ids=["poisson", "quantile"],
)
def test_a_falling_trend_is_followed_and_stays_positive(options):
    rng, day = np.random.default_rng(0), np.arange(1500.0)
    years = rng.uniform(0.8, 1.2, 1500)
    columns = {"day": day, "years": years, "y": rng.poisson(years * (400 - day / 5))}
    result = stored(columns, BOOSTER, validation={"time": "day"}, **options)
    assert result.summary.trend == "day"
    later = {"day": [1499.0, 1650.0, 1e5], "years": [1.0] * 3}
    found = scores(result.model, later)[:, 0]
    assert found[1] == pytest.approx(70, rel=0.2)
    assert found[2] > 0 or "quantiles" in options
    assert_agrees(result.model, values_of(result.model, later))
    assert build_report("m", result.model, result.summary.spec).error_curves


@pytest.mark.slow
@pytest.mark.parametrize("method", ["oob", "holdout"])
@pytest.mark.parametrize("objective", ["poisson", "quantile"])
def test_out_of_core_bagging_keeps_the_objective(objective, method):
    is_poisson = objective == "poisson"
    columns, means = policies(
        "poisson" if is_poisson else "gamma", 60_000, exposed=True
    )
    if is_poisson:
        columns["years"][::10] = means[::10] = 0
    bag = {"type": "bagging", "n_estimators": 4, "max_samples": 2000}
    tree = {"type": "tree", "min_samples_leaf": 50}
    options = {"exposure": "years"} if is_poisson else {"quantiles": LEVELS}
    options |= {"objective": objective, "validation": {"method": method}}
    options["spec"] = bag | {"estimator": tree if is_poisson else BOOSTER}
    assert recipe_for(columns, 50 * 2**20, **options).rows_in_memory
    result = trained(columns, memory=50 * 2**20, **options)
    found = scores(result.model, columns)
    if is_poisson:
        assert found.sum() == pytest.approx(means.sum(), rel=0.05)
        assert np.corrcoef(found[:, 0], means)[0, 1] > 0.93
        assert result.summary.metrics.deviance.value < 1.2
    else:
        below = (columns["y"][:, None] <= found[:, 1:]).mean(axis=0)
        assert below == pytest.approx(LEVELS, abs=0.03)
