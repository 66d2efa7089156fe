"""The names that users give, and those that are made for them."""

import pytest
from pydantic import TypeAdapter, ValidationError

from app.services.names import Alias, ModelName, dataset_name, model_name


@pytest.mark.parametrize(
    ("filename", "name"),
    [
        (r"C:\data\sales.csv.gz", "sales"),
        ("reports/sales.2024.XLSX", "sales.2024"),
        ("sales.tsv.bz2", "sales"),
        ("sales.csv.zip", "sales"),
        ("sales.zip", "sales"),
        (".csv", "dataset"),
    ],
)
def test_a_dataset_is_named_by_its_file_s_stem(filename, name):
    assert dataset_name(filename) == name


def test_a_made_up_model_name_is_safe_in_a_ref():
    assert model_name("Sales 2024/Q1", "Net_Price@EU") == "sales-2024-q1-net_price-eu"
    assert model_name("…", "%") == "model"


@pytest.mark.parametrize("name", ["a/b", "a@1", "..", "a\n", "mdl_" + "0" * 26])
def test_a_model_name_that_would_confuse_a_ref_is_refused(name):
    with pytest.raises(ValidationError):
        TypeAdapter(ModelName).validate_python(name)


@pytest.mark.parametrize("alias", ["latest", "3"])
def test_an_alias_cannot_look_like_a_version(alias):
    with pytest.raises(ValidationError):
        TypeAdapter(Alias).validate_python(alias)
