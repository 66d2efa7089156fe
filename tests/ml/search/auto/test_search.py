"""The `auto` spec."""

import json
import time

import numpy as np
import pytest
from sklearn.metrics import r2_score

from app.ml.search.auto.folds import SearchFolds
from app.ml.training import job
from tests.support.interactions import interactions
from tests.support.onnx_sessions import assert_agrees_on
from tests.support.policies import LEVELS, POWERS, policies
from tests.support.samples import CLASSES, recipe_for, scores, table_for, trained

AUTO = {"type": "auto", "time_budget_s": 1.5}
TREE = {"type": "tree"}


def record(result):
    return json.loads(result.model.diagnostics.search)


def test_auto_is_the_default():
    assert recipe_for(table_for("binary")).spec.type == "auto"


@pytest.mark.slow
@pytest.mark.parametrize("task", CLASSES)
@pytest.mark.parametrize("validation", [{}, {"method": "holdout"}, {"time": "a"}])
def test_autos_resolved_spec_trains_the_very_same_model(task, validation):
    columns, new = table_for(task, 1200), table_for(task, seed=1)
    found = trained(columns, 2, spec=AUTO, validation=validation, seed=3)
    assert found.summary.options.spec.model_dump() == AUTO
    spec = json.loads(found.summary.spec.model_dump_json())
    unmeasured = validation | {"method": "none"}
    again = trained(columns, spec=spec, validation=unmeasured, seed=3)
    assert again.model.diagnostics.search is None
    np.testing.assert_allclose(scores(again.model, new), scores(found.model, new))


def test_candidates_get_time_even_if_choosing_features_took_it_all(monkeypatch):
    def overrunning(folds, seconds, context):
        time.sleep(seconds)
        return [None]

    monkeypatch.setattr("app.ml.search.auto.search.rank_features", overrunning)
    found = trained(table_for("regression"), spec=AUTO)
    assert found.summary.metrics.r2.value > 0.4


def test_a_budget_that_reading_used_up_still_gives_a_useful_model(monkeypatch):
    load = job.load_with_structure
    monkeypatch.setattr(
        job, "load_with_structure", lambda *given: time.sleep(1) or load(*given)
    )
    found = trained(table_for("regression"), spec=AUTO | {"time_budget_s": 1})
    assert found.summary.metrics.r2.value > 0.3  # One round gives under 0.1.


def test_auto_beats_a_tree_and_lists_its_candidates():
    columns = table_for("regression")
    found, tree = (trained(columns, 2, spec=spec) for spec in (AUTO, TREE))
    assert found.summary.metrics.rmse.high < tree.summary.metrics.rmse.low
    board = record(found)["leaderboard"]
    assert sum(entrant["weight"] for entrant in board) == pytest.approx(1)
    kept = [entrant for entrant in board if entrant["weight"]]
    assert len(kept) == len(found.summary.spec.estimators)
    assert all(entrant["fit_seconds"] > 0 for entrant in board)


@pytest.mark.slow
@pytest.mark.parametrize("role", ["group", "time"])
def test_auto_honours_group_and_time(role, monkeypatch):
    pairs, training = [], SearchFolds.training

    def record_fold(folds, spec, fold, context):
        sample, context = training(folds, spec, fold, context)
        pairs.append((sample, folds.sample.at(folds.tests[fold])))
        return sample, context

    monkeypatch.setattr(SearchFolds, "training", record_fold)
    columns = table_for("binary") | {"unit": np.arange(600) % 60}
    trained(columns, spec=AUTO, validation={role: "unit"})
    assert len(pairs) >= 2
    for train, test in pairs:
        units = columns["unit"][train.rows], columns["unit"][test.rows]
        assert not set(units[0]) & set(units[1])
        assert role == "group" or units[0].max() < units[1].min()


@pytest.mark.slow
def test_auto_honours_weights_and_its_metric():
    columns = table_for("regression") | {"w": np.ones(600)}
    columns["y"][::5] += 50
    by_median = trained(columns, 2, spec=AUTO, metric="mae", exclude=["w"]).model
    columns["w"][::5] = 1e-6
    weighted = trained(columns, 2, spec=AUTO, weight="w").model
    for model in (by_median, weighted):  # The plain mean is above 10.
        assert np.median(scores(model, table_for("regression", seed=1))) < 3


@pytest.mark.parametrize(("rows", "rare"), [(600, 4), (20_000, 4), (20_000, 30)])
def test_auto_scores_a_rare_class_even_on_few_folds(rows, rare):
    columns = table_for("binary", rows) | {"y": ["n"] * (rows - rare) + ["p"] * rare}
    found = trained(columns, 2, spec=AUTO | {"time_budget_s": 0.5})
    assert (found.model.diagnostics.held_out.targets == 1).any()
    assert found.summary.metrics.roc_auc.value is not None


@pytest.mark.slow
def test_setting_the_folds_is_enough_to_get_them():
    used = trained(
        table_for("binary"), spec=AUTO, validation={"folds": 3}
    ).summary.validation
    assert (used.method, used.folds, used.rows) == ("kfold", 3, 600)


@pytest.mark.slow
@pytest.mark.parametrize("effect", ["crosses", "arithmetic", "nothing"])
def test_auto_keeps_the_derived_features_that_help_and_says_so(effect):
    columns, new = interactions(effect), interactions(effect, seed=1)
    found = trained(columns, 2, spec=AUTO | {"time_budget_s": 5})
    real = r2_score(new["y"], scores(found.model, new)[:, 0])
    assert found.summary.metrics.r2.value == pytest.approx(real, abs=0.02)
    derived = [node.derived for node in found.summary.spec.walk() if node.derived]
    assert effect == "nothing" or any(getattr(each, effect) for each in derived)
    spec = json.loads(found.summary.spec.model_dump_json())
    again = trained(columns, spec=spec, validation={"method": "none"})
    np.testing.assert_allclose(scores(again.model, new), scores(found.model, new))


@pytest.mark.slow
@pytest.mark.parametrize("objective", POWERS)
def test_auto_fits_rates_and_keeps_a_direction(objective):
    columns, _ = policies(objective, 4000, exposed=True)
    new, means = policies(objective, 500, seed=1, exposed=True)
    # The truth rises with age, so every free member would.
    options = {"objective": objective, "exposure": "years"}
    # On a slow machine, a shorter budget leaves time for only a first, rough fit.
    free = trained(columns, 2, spec=AUTO | {"time_budget_s": 4}, **options)
    assert np.median(np.abs(np.log(scores(free.model, new)[:, 0] / means))) < 0.12
    assert_agrees_on(free.model, new)
    spec = json.loads(free.summary.spec.model_dump_json())
    again = trained(columns, spec=spec, validation={"method": "none"}, **options)
    np.testing.assert_allclose(scores(again.model, new), scores(free.model, new))
    held = trained(columns, 2, spec=AUTO, monotone={"age": -1}, **options).model
    older = new | {"age": new["age"] + 0.3}
    assert (scores(held, older) <= scores(held, new)).all()


@pytest.mark.slow
@pytest.mark.parametrize("validation", [{}, {"time": "power"}])
def test_autos_quantiles_cover_their_levels_and_never_cross(validation):
    (columns, _), (new, _) = (policies("gamma", 3000, seed) for seed in (0, 1))
    options = {"objective": "quantile", "quantiles": LEVELS, "validation": validation}
    found = trained(columns, 2, spec=AUTO | {"time_budget_s": 3}, **options)
    quantiles = scores(found.model, new)[:, 1:]
    assert np.diff(quantiles).min() >= 0
    covered = (new["y"][:, None] <= quantiles).mean(axis=0)
    np.testing.assert_allclose(covered, LEVELS, atol=0.04)
    assert_agrees_on(found.model, new)


@pytest.mark.slow
def test_a_small_table_gets_two_shuffles_and_each_row_is_scored_once():
    found = trained(table_for("binary", 120), 2, spec={"type": "auto"})
    assert {(e.folds, e.n_estimators) for e in found.summary.spec.estimators} == {
        (8, 16)
    }
    assert found.summary.validation.rows == 120
