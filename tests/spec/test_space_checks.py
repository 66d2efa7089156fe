"""Checking a value on its own node, against its slow twin: building the whole spec."""

import pytest
from pydantic import TypeAdapter

from app.errors import InvalidInputError
from app.spec.node import Shape
from app.spec.nodes import Spec
from app.spec.space_checks import SpaceChecker
from app.spec.spaces import Dimension, parameters, with_values
from tests.support.specs import SPECS

VALUES = [None, True, False, -1, 0, 0.5, 1, 2, 7, 100, 4000, 10_000, [1], [1, 2, 3]]
VALUES += ["auto", "hard", "quantile", "square", "7"]
# With `passthrough` its meta-model would have too many terms.
STACK = {
    "type": "stacking",
    "estimators": [
        SPECS["adaboost"],
        {"type": "bagging", "estimator": SPECS["xgboost"]},
    ],
    "final_estimator": {
        "type": "bagging",
        "estimator": {"type": "linear", "degree": 4},
    },
}
NESTED = {"type": "bagging", "n_estimators": 30, "estimator": STACK}


def refusal(check, *arguments):
    try:
        check(*arguments)
    except InvalidInputError as error:
        return error.detail
    return None


@pytest.mark.parametrize(
    "shape",
    [
        Shape("classification", 3, 500, 40, 40),
        Shape("regression", 0, 500, 40, 40, "poisson"),
    ],
    ids=["classes", "counts"],
)
def test_it_refuses_what_the_whole_spec_would(shape):
    verdicts = set()
    for given in [*SPECS.values(), NESTED]:
        spec = TypeAdapter(Spec).validate_python(given)
        if refusal(spec.resolved, shape):
            continue
        spec = spec.resolved(shape)
        checker = SpaceChecker(spec, shape)
        for path, _, _ in parameters(spec):
            for value in VALUES:
                slow = refusal(with_values, spec, {path: value}, shape)
                fast = refusal(checker.check, {path: Dimension(choices=[value])}, ())
                assert fast == (slow and f"'{path}' cannot be {value!r}. {slow}")
                verdicts.add(slow is None)
    assert verdicts == {True, False}
