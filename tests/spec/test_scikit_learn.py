"""Spec types' parameters, and what the docs say of them, beside scikit-learn's."""

import re
from inspect import Parameter, signature
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import all_estimators

from app.spec.node import Shape
from app.spec.nodes import AnyNode, Spec
from tests.support.samples import fitted, mixed, outputs_for, sample_of
from tests.support.specs import TREE

DOCS = (Path(__file__).parents[2] / "docs/specs.md").read_text()
DIFFERENCES = DOCS.split("## Differences from scikit-learn")[1]
NODES = {get_args(n.model_fields["type"].annotation)[0]: n for n in get_args(AnyNode)}
ESTIMATORS = dict(all_estimators(["classifier", "regressor"]))
parsed = TypeAdapter(Spec).validate_python


def quoted(text):
    return set(re.findall(r"`(\w+)`", text))


def documented():
    """By type: its classifier and regressor, then the table's three sets of names."""
    table = DIFFERENCES.split("|---|---|---|---|---|\n")[1].split("\n\n")[0]
    rows = {}
    for line in table.splitlines():
        types, like, *cells = line.split("|")[1:-1]
        types, stems = re.findall(r"\w+", types), re.findall(r"\w+", like)
        if not set(stems) <= ESTIMATORS.keys():
            stems = [s + end for s in stems for end in ("Classifier", "Regressor")]
        for number, name in enumerate(types):
            peers = [ESTIMATORS[s] for s in stems[2 * number : 2 * number + 2]]
            rows[name] = peers, *map(quoted, cells)
    return rows


ROWS = documented()
NO_TYPE_HAS = quoted(re.search(r"No type has .*?\n\n", DIFFERENCES, re.DOTALL)[0])


def defaults(peer):
    return {name: each.default for name, each in signature(peer).parameters.items()}


def least(name):
    members = {"estimators": [TREE]} if "estimators" in NODES[name].model_fields else {}
    return {"type": name, **members}


def test_every_type_but_xgboost_has_a_row():
    assert set(ROWS) == set(NODES) - {"xgboost"}


@pytest.mark.parametrize("name", ROWS)
def test_the_docs_list_what_is_lacking_and_added(name):
    peers, lacks, _, adds = ROWS[name]
    theirs = {parameter for peer in peers for parameter in defaults(peer)}
    ours = set(NODES[name].model_fields) - {"type"}
    assert theirs - ours - NO_TYPE_HAS == lacks
    assert ours - theirs == adds
    assert not ours & NO_TYPE_HAS


@pytest.mark.parametrize("name", ROWS)
def test_the_docs_list_the_other_defaults(name):
    peers, _, others, _ = ROWS[name]
    found = set()
    for peer, task in zip(peers, ("classification", "regression"), strict=True):
        shape = Shape(task, 2 * (task == "classification"), 100, 5, 5)
        ours = parsed(least(name)).resolved(shape)
        for parameter, value in defaults(peer).items():
            if parameter in vars(ours) and value is not Parameter.empty:
                theirs = parsed(least(name) | {parameter: value}).resolved(shape)
                if getattr(theirs, parameter) != getattr(ours, parameter):
                    found.add(parameter)
    # No signature shows the first two, and a bag's None and 1.0 both mean all rows.
    unseen = {"gradient_boosting": {"loss"}, "stacking": {"final_estimator"}}
    same = {"max_samples"} if name == "bagging" else set()
    assert (found - same) | unseen.get(name, set()) == others


@pytest.mark.parametrize("name", ROWS)
def test_a_lacking_parameter_is_refused_with_its_own_advice(name):
    theirs = {parameter for peer in ROWS[name][0] for parameter in defaults(peer)}
    for parameter in theirs - set(NODES[name].model_fields):
        advice = NODES[name].foreign[parameter].advice
        assert advice
        with pytest.raises(ValidationError, match=re.escape(advice)):
            parsed(least(name) | {parameter: "other"})


@pytest.mark.parametrize("name", ["tree", "random_forest", "extra_trees", "knn", "mlp"])
def test_all_of_a_classifiers_defaults_are_accepted_and_change_nothing(name):
    given = parsed({"type": name, **defaults(ROWS[name][0][0])})
    shape = Shape("classification", 2, 100, 5, 5)
    ours = parsed({"type": name})
    assert given.resolved(shape).model_dump() == ours.resolved(shape).model_dump()


def test_one_number_is_one_hidden_layer():
    assert parsed({"type": "mlp", "hidden_layer_sizes": 50}).hidden_layer_sizes == [50]


@pytest.mark.parametrize(
    "share", [{"min_samples_leaf": 0.05}, {"min_samples_split": 0.3}]
)
def test_a_tree_with_a_share_of_rows_is_scikit_learns(share):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(310, 3)).astype(np.float32)
    y = x.sum(axis=1) + rng.normal(size=310)
    sample = sample_of(x, y, 0)
    found = outputs_for(fitted({"type": "tree", **share}, sample), sample, x)
    expected = DecisionTreeRegressor(**share).fit(x, y).predict(x)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["random_forest", "bagging", "adaboost"])
def test_a_members_share_is_of_all_rows_and_not_of_those_drawn(kind):
    sample = mixed("regression", 400)
    rows = sample.batch().values

    def ours(leaf):
        size = {"min_samples_leaf": leaf}
        member = size if kind == "random_forest" else {"estimator": TREE | size}
        plan = fitted({"type": kind, "n_estimators": 5, **member}, sample)
        return outputs_for(plan, sample, rows)

    def theirs(leaf):
        peer = RandomForestRegressor(5, min_samples_leaf=leaf, random_state=0)
        return peer.fit(rows, sample.targets).predict(rows)

    np.testing.assert_array_equal(theirs(0.05), theirs(20))
    np.testing.assert_array_equal(ours(0.05), ours(20))
