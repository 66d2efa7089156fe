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


def test_a_low_that_was_left_out_is_still_left_out_once_stored():
    options = recipe_for(POSITIVE, bounds={"high": 6}).options
    stored = options.model_validate_json(options.model_dump_json()).model_dump()
    assert recipe_for(POSITIVE, **stored).limits == (0, 6)
    assert recipe_for(table_for("regression"), **stored).limits == (None, 6)
