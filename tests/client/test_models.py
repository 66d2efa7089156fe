"""A model's life: aliases and trials, analyses, monitoring, exports and lists."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from benchmarks.watching import eventually
from covey import Client, CoveyError, CoveyWarning
from tests.client.parts import CUSTOMERS, TREE, WITH_SERVER

pytestmark = WITH_SERVER


def test_one_version_scores_a_table_whatever_its_alias_does(
    proxy, proxied, churn, customers
):
    large = pd.concat([customers] * 50)
    first, second = churn.predict(large), churn.with_threshold(0.01)
    served = proxied.model("churn")

    def refs_called():
        """But for the pieces that were refused as too large."""
        posts = [r for r in proxy.seen if 0 < len(r.content) < 2**20]
        proxy.seen.clear()
        return [request.url.path.split("/")[3] for request in posts]

    second.promote(share=0.5)
    answer = served.predict(large)
    answering = {1: churn, 2: second}[answer.attrs["version"]]
    assert_frame_equal(answer, answering.predict(large))
    assert refs_called() == ["churn", *[answering.id] * 3]

    second.promote(shadow=True)
    assert_frame_equal(served.predict(large), first)
    assert refs_called() == ["churn"] * 4

    def promote_midway(request, forward):
        if sum(0 < len(r.content) < 2**20 for r in proxy.seen) == 2:
            second.promote()
        return forward()

    proxy.handle = promote_midway
    assert_frame_equal(served.predict(large), first)
    assert refs_called() == ["churn", "churn", *[churn.id] * 3]
    assert served.predict(customers[:1]).attrs["version"] == 2
    assert (served.version, served.refresh().version) == (1, 2)
    assert second.rollback() == churn


def test_outcomes_join_by_a_named_index_and_retrain_a_model(covey, churn, customers):
    churn.set_monitor(id_column="customer", keep_rows=1)
    served = customers.rename_axis("customer")
    covey.model("churn").predict(served.drop(columns="churned"))
    eventually(lambda: churn.monitor()["rows"] == 1000)
    receipt = churn.add_outcomes(served["churned"][:600])
    assert (receipt["matched"], receipt["unmatched"]) == (600, 0)
    assert churn.monitor(since=pd.Timestamp.now("UTC") - pd.Timedelta("1h"))["metrics"]

    kept = churn.traffic(with_outcomes_only=True)
    second = covey.train(kept, from_model=churn)
    assert (kept.rows, second.name, second.version) == (600, "churn", 2)
    with pytest.warns(CoveyWarning, match="training rows"):
        result = second.evaluate(customers[600:], against=churn)
    assert "log_loss" in result["comparison"]["differences"]
    assert list(covey.datasets()) == [kept, covey.dataset(churn.dataset_id)]


def test_a_model_is_explained_analysed_and_exported(churn, customers, tmp_path):
    rows = pd.concat([customers, customers[:5]])
    explained, predicted = churn.explain(rows), churn.predict(rows)
    assert explained.prediction.equals(predicted.prediction)
    own = predicted[["probability_no", "probability_yes"]].max(axis=1)
    assert explained.drop(columns="prediction").sum(axis=1).tolist() == pytest.approx(
        own.tolist()
    )
    result = churn.analyse({"type": "permutation_importance", "n_repeats": 2})
    assert result["kind"] == "permutation_importance"
    assert churn.report()["importances"]
    churn.export(tmp_path / "churn.joblib")
    assert b"late_payments" in (tmp_path / "churn.joblib").read_bytes()


def test_lists_fetch_their_own_pages(proxy, proxied, covey, churn):
    versions = [churn.with_threshold(0.1 * n) for n in (1, 2, 3)]
    versions[0].update(tags=["a", "b"])

    def two_at_a_time(request, forward):
        request.url = request.url.copy_set_param("limit", 2)
        return forward()

    proxy.handle = two_at_a_time
    assert [model.version for model in proxied.models()] == [4, 3, 2, 1]
    assert [model.version for model in proxied.models(limit=3)] == [4, 3, 2]
    assert list(covey.models(tag=["a", "b"])) == versions[:1]
    assert [e["data"]["to_version"] for e in covey.events(type="alias.moved")] == [1]


def test_a_file_that_is_too_large_goes_to_a_batch_or_in_pieces(
    server, covey, customers, tmp_path
):
    model = covey.train(CUSTOMERS, "churned", spec=TREE)
    large = pd.concat([customers] * 20, ignore_index=True)
    expected = model.predict(large)
    large["note"] = [f'Née, "a";\nnumber {n}, {"x" * 30}' for n in large.index]
    text = large.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    (tmp_path / "a.csv").write_text(f"Customers\n\n{text}\n", "cp1252")
    large.to_parquet(tmp_path / "a.parquet", compression=None)
    with pytest.warns(CoveyWarning, match="line 1"):
        assert_frame_equal(model.predict(tmp_path / "a.csv"), expected)

    key = covey.api.create_key({"name": "app", "role": "predict"})["key"]
    with Client(server.url, key) as app:
        limited = app.model(model.id)
        assert_frame_equal(limited.predict(tmp_path / "a.parquet"), expected)
        limited.predict_to_csv(tmp_path / "a.parquet", tmp_path / "scored.csv")
        with pytest.raises(CoveyError, match="needs a `write` key"):
            limited.predict_to_csv(tmp_path / "a.csv", tmp_path / "scored.csv")
    assert_frame_equal(pd.read_csv(tmp_path / "scored.csv"), expected)
    assert [dataset.id for dataset in covey.datasets()] == [model.dataset_id]
