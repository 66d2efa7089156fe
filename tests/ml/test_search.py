import json

import numpy as np
import pytest

from app.errors import InvalidInputError
from app.ml.metrics.scoring import Scored
from app.ml.search.auto import fit_candidate
from app.ml.search.auto.ensemble_selection import choose_temperature, choose_weights
from tests.ml.samples import CLASSES, recipe_for, scores, table_for, trained

AUTO = {"type": "auto", "time_budget_s": 1.5}
TREE = {"type": "tree"}
TUNE = {"type": "tune", "estimator": TREE, "n_trials": 16}


def record(result):
    return json.loads(result.model.evidence.search)


def test_auto_is_the_default():
    assert recipe_for(table_for("binary")).spec.type == "auto"


@pytest.mark.parametrize("task", CLASSES)
@pytest.mark.parametrize("validation", [{}, {"method": "holdout"}, {"time": "a"}])
def test_autos_resolved_spec_trains_the_very_same_model(task, validation):
    columns, new = table_for(task, 1200), table_for(task, seed=1)
    found = trained(columns, 2, spec=AUTO, validation=validation, seed=3)
    assert found.summary.options.spec == found.summary.spec
    spec = json.loads(found.summary.spec.model_dump_json())
    unmeasured = validation | {"method": "none"}
    again = trained(columns, spec=spec, validation=unmeasured, seed=3)
    assert again.model.evidence.search is None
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


@pytest.mark.parametrize(
    "spec", [AUTO | {"time_budget_s": 1}, TUNE], ids=["auto", "tune"]
)
def test_a_search_of_noise_reports_chance(spec):
    areas = [
        trained(
            table_for("binary", 1000, seed, noise=True), 2, spec=spec, metric="roc_auc"
        ).summary.metrics.roc_auc.value
        for seed in range(10)
    ]
    assert np.mean(areas) < 0.55


@pytest.mark.parametrize("role", ["group", "time"])
def test_auto_honours_group_and_time(role, monkeypatch):
    pairs, start = [], fit_candidate.start

    def watch(spec, sample, watched, context):
        pairs.append((sample, watched))
        return start(spec, sample, watched, context)

    monkeypatch.setattr(fit_candidate, "start", watch)
    columns = table_for("binary") | {"unit": np.arange(600) % 60}
    trained(columns, spec=AUTO, validation={role: "unit"})
    assert len(pairs) >= 2
    for train, test in pairs:
        units = columns["unit"][train.rows], columns["unit"][test.rows]
        assert not set(units[0]) & set(units[1])
        assert role == "group" or units[0].max() < units[1].min()


def test_auto_honours_weights_and_its_metric():
    columns = table_for("regression") | {"w": np.ones(600)}
    columns["y"][::5] += 50
    by_median = trained(columns, 2, spec=AUTO, metric="mae", exclude=["w"]).model
    columns["w"][::5] = 1e-6
    weighted = trained(columns, 2, spec=AUTO, weight="w").model
    for model in (by_median, weighted):  # The plain mean is above 10.
        assert np.median(scores(model, table_for("regression", seed=1))) < 3


@pytest.mark.parametrize(
    "spec", [AUTO | {"time_budget_s": 0.1}, TUNE | {"time_budget_s": 0.1}]
)
@pytest.mark.parametrize("rows", [6, 20_000])
def test_a_search_with_no_time_or_few_rows_still_gives_a_model(spec, rows):
    columns = table_for("regression", rows)
    assert np.isfinite(scores(trained(columns, spec=spec).model, columns)).all()


def test_selection_finds_known_weights_and_drops_what_adds_nothing():
    truth, a, b, c = np.random.default_rng(0).normal(size=(4, 20_000))
    outputs = [(truth + error)[:, None] for error in (a, 2 * b, 20 * c)]
    weights = choose_weights(
        "rmse", outputs, Scored(truth, outputs[0], np.ones(20_000))
    )
    assert weights.tolist() == pytest.approx([0.8, 0.2, 0])


@pytest.mark.parametrize("overconfidence", [1, 2])
def test_a_temperature_is_fitted_only_where_it_helps(overconfidence):
    rng = np.random.default_rng(0)
    odds = rng.normal(size=5000)
    truth = rng.random(5000) < 1 / (1 + np.exp(-odds))
    shares = 1 / (1 + np.exp(np.outer(odds * overconfidence, [1, -1])))
    found = choose_temperature(Scored(truth * 1.0, shares, np.ones(5000)))
    assert found == (1 if overconfidence == 1 else pytest.approx(2, rel=0.1))


@pytest.mark.parametrize("method", ["auto", "kfold", "none"])
def test_tune_improves_on_the_defaults_and_keeps_what_was_given(method):
    columns, new = (
        table_for("regression", noise=True),
        table_for("regression", 999, 1, True),
    )
    spec = TUNE | {"estimator": TREE | {"max_features": 0.75}}
    found = trained(columns, 2, spec=spec, validation={"method": method, "folds": 2})
    errors = [
        scores(r.model, new)[:, 0] - new["y"]
        for r in (found, trained(columns, spec=TREE))
    ]
    assert errors[0].std() < 0.85 * errors[1].std()
    assert found.summary.spec.max_features == 0.75
    assert (found.summary.metrics is None) == (method == "none")
    states = [trial["state"] for trial in record(found)["trials"]]
    assert len(states) == 16
    assert "pruned" in states


def test_tune_searches_the_users_space_at_any_depth():
    boosted = {"type": "adaboost", "n_estimators": 5}
    space = {
        "estimators.0.estimator.max_depth": {"low": 1, "high": 4},
        "estimators.0.learning_rate": {"low": 0.01, "high": 1, "log": True},
        "estimators.0.loss": {"choices": ["linear", "square"]},
        "estimators.1.hidden_layer_sizes": {"choices": [[2], [3, 3]]},
    }
    members = [boosted, {"type": "mlp", "max_iter": 2}]
    spec = TUNE | {
        "estimator": {"type": "voting", "estimators": members},
        "space": space,
    }
    found = trained(table_for("regression"), 2, spec=spec)
    tried = [trial["parameters"] for trial in record(found)["trials"]]
    depths = {values["estimators.0.estimator.max_depth"] for values in tried}
    assert {1, 2} < depths <= {1, 2, 3, 4}
    assert found.summary.spec.estimators[0].estimator.max_depth in depths
    assert found.summary.spec.estimators[1].hidden_layer_sizes in ([2], [3, 3])


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        ({"max_dept": {"low": 1, "high": 8}}, "Did you mean 'max_depth'"),
        ({"estimator.max_depth": {"low": 1, "high": 8}}, "is no parameter"),
        ({"type": {"choices": ["linear"]}}, "is no parameter"),
        ({"max_depth": {"low": 0, "high": 8}}, "cannot be 0"),
        ({"max_depth": {"low": 1.5, "high": 8}}, "cannot be 1.5"),
        ({"splitter": {"choices": ["best", "worst"]}}, "cannot be 'worst'"),
        ({"max_features": {"low": 0.5, "high": 4}}, "cannot be 3.5"),
        ({"max_features": {"low": 2, "high": 50}}, "only 4 features"),
    ],
)
def test_a_wrong_space_is_refused_before_training(space, cause):
    with pytest.raises(InvalidInputError, match=cause):
        recipe_for(table_for("binary"), spec=TUNE | {"space": space})


@pytest.mark.parametrize(("rows", "rare"), [(600, 4), (20_000, 4), (20_000, 30)])
def test_auto_scores_a_rare_class_even_on_few_folds(rows, rare):
    columns = table_for("binary", rows) | {"y": ["n"] * (rows - rare) + ["p"] * rare}
    found = trained(columns, 2, spec=AUTO | {"time_budget_s": 0.5})
    assert (found.model.evidence.held_out.targets == 1).any()
    assert found.summary.metrics.roc_auc.value is not None


def test_a_class_that_was_never_held_out_is_named():
    columns = table_for("binary") | {
        "when": np.arange(600),
        "y": [2] * 9 + [0, 1, 1] * 197,
    }
    found = trained(columns, spec=TREE, validation={"time": "when"}).summary
    assert [w.message[-4:] for w in found.warnings if w.code == "unscored_class"] == [
        "'2'."
    ]


def test_setting_the_folds_is_enough_to_get_them():
    used = trained(
        table_for("binary"), spec=AUTO, validation={"folds": 3}
    ).summary.validation
    assert (used.method, used.folds, used.rows) == ("kfold", 3, 600)


def test_tune_without_a_budget_is_the_same_on_any_number_of_threads():
    specs = [trained(table_for("binary"), n, spec=TUNE).summary.spec for n in (1, 8)]
    assert specs[0] == specs[1]


def test_tune_fails_with_the_reason_if_every_trial_does():
    # Each value suits the spec alone, but together they are too much work.
    space = {p: {"choices": [2000]} for p in ("n_estimators", "estimator.n_estimators")}
    bags = {"type": "bagging", "estimator": {"type": "bagging"}}
    with pytest.raises(InvalidInputError, match=r"Every trial failed.*limit"):
        trained(table_for("binary"), spec=TUNE | {"estimator": bags, "space": space})
