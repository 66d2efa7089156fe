"""Making a new dataset from the file of an old one."""

import io

import pandas as pd
import pytest

from tests.support import steps
from tests.support.steps import problem

ZIPS = "zip,amount\n10115,1.5\n20095,-999\n80331,2.5\n"


def reread(covey, dataset, key=None, **body):
    headers = {"Idempotency-Key": key} if key else {}
    return covey.post(
        f"/v1/datasets/{dataset['id']}/reread", json=body, headers=headers
    )


def created(response):
    assert response.status_code == 201, response.text
    return response.json()


def types_of(dataset):
    return [column["type"] for column in dataset["columns"]]


def test_a_reread_gives_what_an_upload_with_those_options_would(each_covey):
    covey, options = each_covey, {"types": {"zip": "category"}, "missing": ["-999"]}
    old = covey.upload(ZIPS, "zips.csv")
    new = created(reread(covey, old, options=options))
    uploaded = covey.upload(ZIPS, "zips.csv", **options)
    assert (
        new | {"id": uploaded["id"], "created_at": uploaded["created_at"]} == uploaded
    )
    assert covey.rows(new)[1] == {"zip": "20095", "amount": None}
    assert covey.call("GET", f"/v1/datasets/{old['id']}") == old
    assert covey.rows(old)[1] == {"zip": 20095, "amount": -999}


def test_no_option_is_carried_over_unless_it_is_asked_for(covey):
    old = covey.upload(ZIPS, types={"zip": "category"})
    assert types_of(created(reread(covey, old))) == ["integer", "number"]
    for options in (old["options"], {"like": old["id"]}):
        assert types_of(created(reread(covey, old, options=options))) == types_of(old)


def test_another_sheet_is_laid_out_afresh(covey):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="xlsxwriter") as book:
        first = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]})
        first.to_excel(book, sheet_name="one", index=False, startrow=2)
        book.sheets["one"].write(0, 0, "A title")
        second = pd.DataFrame({"x": [7, 8, 9], "y": [1, 2, 3]})
        second.to_excel(book, sheet_name="two", index=False)
    old = covey.upload(file.getvalue(), "book.xlsx", sheet="one")
    assert old["options"]["skip_rows"]
    new = created(reread(covey, old, options={"sheet": "two"}, name="second"))
    assert (new["name"], covey.rows(new)) == ("second", second.to_dict("records"))


@pytest.mark.parametrize(
    ("options", "status", "says"),
    [
        ({"delimeter": ";"}, 422, "options.delimeter: Unknown field"),
        ({"decimal": ",", "thousands": ","}, 422, "must differ"),
        ({"types": {"zap": "category"}}, 422, "Did you mean"),
        ({"types": {"amount": "boolean"}}, 422, "amount"),
        ({"like": "ds_none"}, 404, "ds_none"),
    ],
)
def test_bad_options_lose_nothing(covey, options, status, says):
    old = covey.upload(ZIPS)
    assert says in problem(reread(covey, old, options=options), status)
    assert steps.listed(covey, "datasets") == [old]
    assert covey.rows(created(reread(covey, old))) == covey.rows(old)


def test_a_repeat_with_the_same_key_makes_nothing_even_once_the_old_one_is_gone(covey):
    old = covey.upload(ZIPS)
    new = created(reread(covey, old, "once", options={"header": True}))
    problem(reread(covey, old, "once"), 422, "idempotency_key_reused")
    covey.call("DELETE", f"/v1/datasets/{old['id']}")
    assert created(reread(covey, old, "once", options={"header": True})) == new
    problem(reread(covey, old, "again"), 404, "dataset_not_found")
    assert steps.listed(covey, "datasets") == [new]


def test_a_dataset_that_covey_wrote_is_reread_from_its_table(covey):
    dataset = steps.upload(covey)
    path = f"/v1/models/{steps.train(covey, dataset)['id']}/batch-predictions"
    job = covey.finish(covey.call("POST", path, {"dataset_id": dataset["id"]}))
    scored = {"id": job["result"]["dataset_id"]}
    new = created(reread(covey, scored, options={"types": {"age": "category"}}))
    expected = [row | {"age": str(row["age"])} for row in covey.rows(scored)]
    assert covey.rows(new) == expected
    assert covey.rows(created(reread(covey, new))) == covey.rows(scored)


def test_the_new_dataset_shares_the_file_and_outlives_the_old(server, covey):
    before = set(server.data_dir.glob("objects/*/original"))
    old = covey.upload(ZIPS)
    new = created(reread(covey, old, options={"types": {"zip": "category"}}))
    one, other = set(server.data_dir.glob("objects/*/original")) - before
    assert one.samefile(other)
    covey.call("DELETE", f"/v1/datasets/{old['id']}")
    assert created(reread(covey, new))["columns"] == old["columns"]
