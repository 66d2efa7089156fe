"""The bounds that a job gets."""

import numpy as np
import pytest

from app.errors import InvalidInputError
from tests.support.samples import recipe_for, table_for

POSITIVE = table_for("regression") | {"y": np.linspace(0, 10, 600)}


def test_only_a_target_that_is_never_negative_has_a_default_bound():
    assert recipe_for(POSITIVE).limits == (0, None)
    assert recipe_for(table_for("regression")).limits == (None, None)
    assert recipe_for(table_for("binary")).bounds is None
    assert recipe_for(
        POSITIVE | {"y": POSITIVE["y"] > 5}, task="regression"
    ).limits == (0, None)


@pytest.mark.parametrize(
    ("columns", "bounds", "words"),
    [
        (POSITIVE, {"low": 5, "high": 2}, "above its 'high'"),
        (POSITIVE, {"low": 10}, "runs from 0 to 10"),
        (POSITIVE, {"high": -1}, "runs from 0 to 10"),
        (table_for("binary"), {"low": 0}, "holds classes"),
    ],
)
def test_bounds_that_cannot_hold_are_refused(columns, bounds, words):
    with pytest.raises(InvalidInputError, match=words):
        recipe_for(columns, bounds=bounds)
