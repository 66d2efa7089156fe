"""The `auto` spec."""

import json

import numpy as np
import pytest

from app.ml.search.auto.folds import SearchFolds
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
