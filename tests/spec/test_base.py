"""Half of a surrogate pair, which JSON can spell and UTF-8 cannot, in a job."""

import json

import pytest
from pydantic import ValidationError

from app.errors import InvalidInputError
from tests.support.samples import recipe_for, table_for

HALF = "a\ud800"
TREE = {"type": "tree"}


def tune(space):
    return {"spec": {"type": "tune", "estimator": TREE, "space": space}}


@pytest.mark.parametrize(
    "options",
    [
        {HALF: 1},
        {"spec": TREE | {HALF: 1}},
        {"spec": {"type": HALF}},
        {"spec": TREE | {"max_features": HALF}},
        {"spec": TREE | {"min_samples_leaf": HALF}},
        {"threshold": {HALF: 1}},
        {"threshold": HALF},
        {"class_weight": {HALF: 1}},
        {"positive_class": HALF},
        {"monotone": {HALF: 1}},
        {"features": [HALF]},
        {"validation": {"group": HALF}},
        tune({HALF: {"choices": [1]}}),
        tune({"splitter": {"choices": [HALF]}}),
    ],
    ids=json.dumps,
)
def test_half_a_surrogate_pair_is_refused_with_a_message(options):
    with pytest.raises((ValidationError, InvalidInputError)) as raised:
        recipe_for(table_for("binary"), **options).model_dump_json()
    error = raised.value
    assert error.errors() if isinstance(error, ValidationError) else error.detail
