"""Voting."""

from tests.support.samples import table_for, trained

SMALL = {"type": "random_forest", "n_estimators": 15}


def test_class_weights_reach_every_member_of_a_vote():
    columns = table_for("binary", noise=True)
    members = [
        SMALL | {"max_depth": 3},
        {"type": "linear"},
        {"type": "xgboost", "max_depth": 1},
    ]
    spec = {"type": "voting", "estimators": members}
    model = trained(columns, spec=spec, class_weight={"1": 9}).model
    batch = model.pipeline.batch(model.diagnostics.rows.values)
    assert all(
        member.predict(batch)[:, 1].mean() > 0.75 for member in model.plan.members
    )
