"""Which columns of numbers are categories."""

import numpy as np
import pytest

from tests.support.samples import recipe_for, table_for

CODES = np.arange(600) % 40 + 1000


@pytest.mark.parametrize(
    "name",
    [
        "id",
        "customerId",
        "MGR_ID",
        "userid",
        "Store",
        "zip",
        "ZIP Code",
        "postcode",
        "policy_no",
    ],
)
@pytest.mark.parametrize("cells", [CODES, CODES * 1.0], ids=["integers", "floats"])
def test_ids_and_postcodes_are_categories(name, cells):
    assert recipe_for(table_for("binary") | {name: cells}).codes == [name]


@pytest.mark.parametrize(
    "name",
    [
        "paid",
        "humid",
        "education-num",
        "lines_of_code",
        "customers",
        "zip_population",
        "n_id",
        "date_key",
        "week_id",
        "id_score",
    ],
)
def test_other_whole_numbers_are_quantities(name):
    assert recipe_for(table_for("binary") | {name: CODES}).codes == []


def test_a_code_that_nearly_always_differs_is_left_out():
    recipe = recipe_for(table_for("binary") | {"user_id": np.arange(600) % 590})
    assert "user_id" not in recipe.features
    assert [w.code for w in recipe.warnings] == ["identifier_column"]


def test_the_time_is_never_a_code():
    columns = table_for("binary") | {"batch_id": CODES}
    assert recipe_for(columns, validation={"time": "batch_id"}).codes == []
