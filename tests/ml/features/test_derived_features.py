"""Target statistics, crosses, arithmetic and group ratios help, and cannot leak."""

import numpy as np
import pytest
from sklearn.metrics import r2_score, root_mean_squared_error

from app.ml.features.fitting import fit_transforms
from app.spec.derived_features import DerivedFeatures
from benchmarks.dated_tables import hourly_demand
from tests.support.interactions import interactions
from tests.support.onnx_sessions import assert_agrees_on
from tests.support.samples import predicted, sample_of, scores, trained
from tests.support.specs import spec_of
from tests.support.tables import stored

ALL = {"target_statistics": True, "crosses": 5, "arithmetic": 5, "group_ratios": 3}
STUMPS = {"type": "gradient_boosting", "max_depth": 1, "n_estimators": 150}
READERS = [
    "tree",
    "linear",
    "mlp",
    "knn",
    "random_forest",
    "gradient_boosting",
    "xgboost",
]


@pytest.mark.parametrize("effect", ALL)
def test_each_kind_shows_a_booster_what_it_would_miss(effect):
    new, found = interactions(effect, seed=1), []
    for derived in (None, {effect: ALL[effect]}):
        result = stored(interactions(effect), STUMPS | {"derived_features": derived})
        found.append(r2_score(new["y"], scores(result.model, new)[:, 0]))
        assert result.summary.metrics.r2.value == pytest.approx(found[-1], abs=0.06)
    assert found[1] > max(found[0] + 0.25, 0.7)


def test_a_forecast_holds_when_the_day_of_the_year_starts_again():
    table = hourly_demand(months=15, seed=1).rename(columns={"demand": "y"})
    past, march = table[:-730].to_dict("list"), table[-730:].to_dict("list")
    booster = {"type": "gradient_boosting", "n_estimators": 80, "learning_rate": 0.2}
    booster |= {"max_depth": None, "max_leaf_nodes": 5, "max_features": 0.3}
    errors = []
    for derived in (None, {"arithmetic": 12, "group_ratios": 6}):
        spec = booster | {"derived_features": derived}
        model = trained(past, spec=spec, validation={"time": "at"}).model
        errors.append(root_mean_squared_error(march["y"], scores(model, march)[:, 0]))
    assert errors[1] < 1.05 * errors[0]


@pytest.mark.parametrize("name", READERS)
def test_every_learner_takes_them_and_exports_them(name):
    columns = interactions("crosses", 1500)
    columns["y"] += interactions("arithmetic", 1500)["y"] + 2 * (columns["x"] > 3)
    spec = spec_of(name, derived_features=ALL)
    model = stored(columns, spec, validation={"method": "none"}).model
    assert len(model.plan.pipeline.transforms) > 2
    new = interactions("crosses", 200, seed=1)
    new["a"][:3], new["many"][2:5] = ["new", None, "new"], ["new", None, "new"]
    new["x"][4:9], new["z"][6:11] = [0, np.nan, 0, -1e300, 1], [0, 1e300, 0, np.nan, -2]
    assert_agrees_on(model, new)


def test_group_ratios_are_exported():
    spec = STUMPS | {"derived_features": {"group_ratios": 3}}
    new = interactions("group_ratios", 200, seed=1)
    new["a"][:2], new["size"][1:3] = ["new", None], [np.nan, 0]
    assert_agrees_on(stored(interactions("group_ratios"), spec).model, new)


@pytest.mark.parametrize("name", ["random_forest", "gradient_boosting", "linear"])
def test_noise_scores_as_noise(name):
    spec = spec_of(name, derived_features=ALL)
    spec |= {"n_estimators": 80} if name == "random_forest" else {}
    summary = trained(interactions("nothing", 1500), spec=spec).summary
    assert summary.validation.method == "kfold"
    assert summary.metrics.r2.value < 0.01


def test_an_unseen_level_is_scored_as_a_rare_one():
    rng = np.random.default_rng(0)
    levels = np.where(rng.random(3000) < 0.05, 0, rng.integers(1, 300, 3000))
    columns = {
        "c": [f"c{n}" for n in levels],
        "y": (levels == 0) * 100 + rng.normal(size=3000),
    }
    for name in READERS:
        spec = spec_of(name, derived_features=ALL)
        model = trained(columns, spec=spec, validation={"method": "none"}).model
        assert abs(predicted(model, [{"c": "new"}])[0, 0]) < 10, name


def test_an_unseen_cross_of_common_levels_gets_about_the_mean():
    a, b = np.divmod(np.random.default_rng(0).permutation(9000) % 9, 3)
    columns = {"a": [f"a{n}" for n in a], "b": [f"b{n}" for n in b]}
    columns["y"] = (a == b) + np.random.default_rng(1).normal(size=9000)
    spec = {"type": "linear", "derived_features": {"crosses": 1}}
    model = trained(columns, spec=spec, validation={"infer": False}).model
    assert predicted(model, [{"a": "new", "b": "b0"}]) == pytest.approx(1 / 3, abs=0.15)


def test_tune_searches_them():
    space = {"derived_features.crosses": {"choices": [0, 3]}}
    spec = {"type": "tune", "estimator": STUMPS, "space": space, "n_trials": 4}
    assert (
        trained(interactions("crosses", 1500), spec=spec).summary.spec.derived.crosses
        == 3
    )


@pytest.mark.slow
def test_statistics_of_small_levels_leave_a_linear_models_total_right():
    rng = np.random.default_rng(0)
    effects = rng.normal(scale=0.4, size=1500)

    def claims(rows):
        zone = (1500 * rng.random(rows) ** 2).astype(int)
        counts = rng.poisson(0.5 * np.exp(effects[zone]))
        return {"zone": [f"z{n}" for n in zone], "y": rng.gamma(counts, 10.0)}

    spec = {"type": "linear", "derived_features": {"target_statistics": True}}
    columns = claims(6000)
    model = trained(columns, spec=spec, objective="tweedie").model
    predicted_mean = scores(model, claims(20_000)).mean()
    assert predicted_mean == pytest.approx(columns["y"].mean(), rel=0.03)


def statistics(levels, targets, **options):
    """The training rows' means and counts."""
    sample = sample_of(levels[:, None], targets, 0, [levels.max() + 1], **options)
    features = fit_transforms(sample, "codes", DerivedFeatures(target_statistics=True))
    means, log_counts = features.sample.batch().values[:, 1:].T
    return means, np.expm1(log_counts)


def test_a_count_leaves_its_own_row_out():
    levels = np.random.default_rng(0).integers(50, size=300)
    _, counts = statistics(levels, np.arange(300.0))
    is_right = np.isclose(counts, np.bincount(levels)[levels] - 1, atol=1e-5)
    assert is_right.mean() >= 0.95  # The rest stand in for unseen levels.
    assert not counts[~is_right].any()


def test_a_row_learns_nothing_from_its_own_group():
    levels = np.arange(600) // 6
    means, counts = statistics(levels, levels * 1.0, groups=levels)
    assert not means.any()
    assert not counts.any()


@pytest.mark.parametrize("grouped", [False, True])
def test_a_row_learns_only_from_earlier_times(grouped):
    rng = np.random.default_rng(0)
    levels, targets = rng.integers(20, size=1000), rng.normal(size=1000)
    roles = {
        "times": np.arange(1000.0),
        "groups": np.arange(1000) % 50 if grouped else None,
    }
    # A shuffle keeps the mean and the spread, by which the targets are standardised.
    later_shuffled = np.append(targets[:500], rng.permutation(targets[500:]))
    before, after = (
        statistics(levels, t, **roles)[0] for t in (targets, later_shuffled)
    )
    np.testing.assert_allclose(before[:500], after[:500], atol=1e-6)
    assert not np.allclose(before[600:], after[600:], atol=1e-3)


def test_weights_count_in_a_mean():
    rows = np.arange(2000)
    levels, is_heavy = rows // 100, rows % 2 == 0
    targets = np.where(is_heavy, 1.0, -1.0) * np.where(levels < 10, 1, -1)
    means, _ = statistics(levels, targets, weights=np.where(is_heavy, 1.9, 0.1))
    assert means[levels < 10].mean() > 0.5 > -0.5 > means[levels >= 10].mean()


def test_nothing_is_derived_from_a_monotone_feature():
    columns = interactions("arithmetic")
    spec = STUMPS | {"derived_features": ALL}
    model = trained(columns, spec=spec, monotone={"x": 1}).model
    row = {name: f"{name}0" for name in ("a", "b", "c", "many")} | {"z": 3}
    outputs = predicted(model, [row | {"x": x} for x in np.linspace(1, 5, 50).tolist()])
    assert np.diff(outputs[:, 0]).min() >= 0
