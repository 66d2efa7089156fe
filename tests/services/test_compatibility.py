"""Which changes between two versions would break an alias's callers."""

import re

import pytest

from app.storage.artifacts import MODEL
from tests.support.refusals import refused

COLUMNS = {
    "age": lambda n: 20 + n,
    "plan": lambda n: "abc"[n % 3],
    "weight_lost": lambda n: f"{n % 7} kg",
    "joined": lambda n: f"{n % 28 + 1:02}/{n % 12 + 1:02}/2024",
    "years": lambda n: 1 + n % 4 / 2,
    "fee": lambda n: 1.5 * n,
    "churned": lambda n: "yes" if n > 25 else "no",
}
FEATURES = ["age", "plan", "weight_lost", "joined"]
FEE = {"target": "fee"}
BOOSTED = FEE | {"spec": {"type": "gradient_boosting", "n_estimators": 2}}
QUANTILES = BOOSTED | {"objective": "quantile", "quantiles": [0.1, 0.9]}
POISSON = BOOSTED | {"objective": "poisson"}


def train(app, **changes):
    """A change is a column's formula, or else a field of the job."""
    columns = COLUMNS | {k: v for k, v in changes.items() if callable(v)}
    fields = {k: v for k, v in changes.items() if not callable(v)}
    rows = [[formula(n) for formula in columns.values()] for n in range(40)]
    text = "\n".join(",".join(map(str, row)) for row in [columns, *rows])
    return app.train(dataset_id=app.upload(text).id, **{"features": FEATURES} | fields)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ({}, FEE, "predicts 'fee', not 'churned'; it is a regression, not a class"),
        (
            {},
            {"churned": lambda n: ["no", "soon", "gone"][n % 3]},
            "adds the classes 'gone', 'soon'; it lacks the classes 'yes'",
        ),
        (
            {"churned": lambda n: n % 2},
            {"churned": lambda n: n % 2 == 1},
            "adds the classes false, true; it lacks the classes 0, 1",
        ),
        ({}, {"positive_class": "no"}, "positive class 'no', not 'yes'"),
        ({}, {"features": [*FEATURES, "fee"]}, "callers do not send: 'fee'"),
        ({}, {"plan": lambda n: n % 30}, "reads 'plan' as integer, not category"),
        ({}, {"weight_lost": lambda n: f"{n} lb"}, "in 'lb', not in 'kg'"),
        ({}, {"joined": lambda n: f"01/{n % 28 + 1:02}/2024"}, "the day to be first"),
        (QUANTILES, QUANTILES | {"quantiles": [0.5]}, "[0.5], where callers expect"),
        (POISSON, POISSON | {"exposure": "years"}, "exposure from none to 'years'"),
    ],
)
def test_a_version_that_would_break_callers_is_refused(app, old, new, words):
    app.set_alias(train(app, **old).id)
    model = train(app, **new)
    for trial in ({}, {"share": 0.1}, {"shadow": True}):
        with refused("incompatible_model", re.escape(words)):
            app.set_alias(model.id, **trial)
    assert app.set_alias(model.id, force=True).aliases == ["production"]


def test_what_harms_no_caller_or_only_some_is_allowed(app):
    def warnings(**changes):
        model = train(app, **changes)
        promoted = app.set_alias(model.id).summary.warnings
        return [each.code for each in promoted[len(model.summary.warnings) :]]

    validated = {"validation": {"method": "holdout"}}
    assert warnings(**validated) == []
    other_values = {"age": lambda n: n + 0.5, "plan": lambda n: "wxyz"[n % 4]}
    assert warnings(threshold=0.9, **other_values, **validated) == []
    assert warnings(features=["age"]) == ["features_moved", "intervals_lost"]


def test_an_alias_can_leave_a_damaged_model_and_cannot_move_to_one(app):
    damaged, sound = app.train(), app.train()
    app.set_alias(damaged.id)
    with app.store.open(damaged.artifact.folder, MODEL) as path:
        path.write_bytes(b"damaged")
    assert app.set_alias(sound.id).summary.warnings[-1].code == "not_compared"
    with refused("artifact_damaged"):
        app.set_alias(damaged.id)
