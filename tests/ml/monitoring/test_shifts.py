"""Which changes between two tables are warned of, and which are only time passing."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from app.ml.monitoring.shifts import find_shifts
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.resolving import resolve
from app.tabular import stored
from tests.support.samples import trained, with_stored
from tests.support.steps import TREE, UNVALIDATED

ROWS = 3000


def orders(rows=ROWS, seed=0, start=0):
    rng, n = np.random.default_rng(seed), start + np.arange(rows)
    price = rng.lognormal(3, 0.5, rows).round(2)
    return {
        "price": price,
        "age": rng.integers(18, 80, rows),
        "refund": rng.lognormal(size=rows) * (rng.random(rows) < 0.05),
        "city": np.char.add("c", rng.integers(40, size=rows).astype(str)),
        "member": rng.random(rows) < 0.3,
        "placed": np.datetime64("2024-01-01", "us") + n * np.timedelta64(1, "h"),
        "invoice": 50_000 + n,
        "week": n // 168,
        "month": 1 + n // 730 % 12,
        "unix": 1_700_000_000 + 3600 * n,
        "buyer": np.char.add("b", (n // 10).astype(str)),
        "y": price + rng.normal(size=rows),
    }


def fitted(columns, **options):
    features = [name for name in columns if name != "y"]
    return trained(columns, spec=TREE, features=features, **UNVALIDATED | options).model


@cache
def usual_model():
    return fitted(orders())


def shifts(columns, model=None, **options):
    model = model or usual_model()
    usual = {"target": "y", "spec": TREE, "features": [f.name for f in model.fields]}
    asked = TrainingOptions.model_validate(usual | options)
    found = with_stored(columns, lambda t: find_shifts(model, resolve(asked, t), t))
    return {notice.column: notice for notice in found}


def reordered(columns, order):
    return {name: values[order] for name, values in columns.items()}


@pytest.mark.parametrize("rows", [60, 500, 30 * ROWS])
@pytest.mark.parametrize("start", [0, ROWS // 2, ROWS, 3 * ROWS])
@pytest.mark.parametrize("shuffled", [False, True])
def test_other_rows_of_the_same_kind_get_no_warning(rows, start, shuffled):
    columns = orders(rows, seed=rows + start, start=start)
    if shuffled:
        columns = reordered(columns, np.random.default_rng(0).permutation(rows))
    assert not shifts(columns)


@pytest.mark.parametrize("by", ["city", "price", "y"])
def test_a_large_sorted_file_gets_no_warning(by, monkeypatch):
    monkeypatch.setattr(stored, "batch_bytes", lambda columns: 10_000)
    monkeypatch.setattr(stored, "_MOST_SAMPLED_CELLS", 100_000)
    columns = orders(60_000, seed=1)
    batches = pa.table(reordered(columns, np.argsort(columns[by])))
    assert not shifts(batches.to_pydict())


@pytest.mark.parametrize("name", ["price", "age", "refund", "invoice", "unix", "y"])
@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_change_of_unit_is_warned_of(name, factor):
    columns = orders(seed=1)
    found = shifts(columns | {name: columns[name] * factor})
    assert list(found) == [name]
    assert found[name].code == ("target_shift" if name == "y" else "feature_shift")


@pytest.mark.parametrize("rows", [60, 500, ROWS])
@pytest.mark.parametrize("tail", [0.1, 0.4, 0.8])
def test_a_long_tail_of_levels_may_bring_its_usual_share_of_new_ones(rows, tail):
    def towns(rows, seed):
        rng = np.random.default_rng(seed)
        codes = rng.integers(np.where(rng.random(rows) < tail, 10**6, 5))
        return {"town": np.char.add("t", codes.astype(str)), "y": rng.random(rows)}

    assert not shifts(towns(ROWS, 1), fitted(towns(rows, 0)))


def test_whole_numbers_that_grow_are_not_taken_for_a_counter():
    columns = orders(seed=1)
    assert list(shifts(columns | {"age": columns["age"] + 30})) == ["age"]


@pytest.mark.parametrize("name", ["price", "city", "placed", "invoice", "buyer"])
def test_many_more_gaps_are_warned_of_in_any_column(name):
    columns = orders(seed=1, start=ROWS)
    columns[name] = pa.array(columns[name], mask=np.arange(ROWS) % 5 < 2)
    found = shifts(columns)
    assert list(found) == [name]
    assert "gaps went from 0% to 40%" in found[name].message


def test_new_levels_are_warned_of_only_when_they_are_many():
    columns = orders(seed=1)
    renamed = np.char.upper(columns["city"])
    assert "100% of its values" in shifts(columns | {"city": renamed})["city"].message
    assert not shifts(
        columns | {"city": np.where(renamed == "C1", "x", columns["city"])}
    )


@pytest.mark.parametrize(
    ("name", "like"), [("price", "city"), ("city", "age"), ("placed", "price")]
)
def test_another_type_is_warned_of(name, like):
    columns = orders(seed=1)
    found = shifts(columns | {name: columns[like]})
    assert [(n.column, n.code) for n in found.values()] == [(name, "type_changed")]


def test_postcodes_are_compared_as_categories():
    columns = orders()
    codes = 10_000 + np.arange(ROWS) % 8
    model = fitted(columns | {"zip": codes})
    assert not shifts(columns | {"zip": codes}, model)
    assert "never had" in str(shifts(columns | {"zip": codes * 2}, model))


def test_the_validation_s_time_may_move_in_any_way():
    columns = orders(seed=1)
    assert not shifts(
        columns | {"price": columns["price"] + 1000}, validation={"time": "price"}
    )


def test_rows_without_a_target_are_not_compared():
    columns, unlabelled = orders(seed=1), np.arange(ROWS) % 2 == 0
    columns["price"] = np.where(unlabelled, 1e6, columns["price"])
    assert not shifts(columns | {"y": pa.array(columns["y"], mask=unlabelled)})


def test_only_the_columns_that_both_models_use_are_compared():
    columns = orders(seed=1)
    columns |= {"price": columns["price"] * 100, "y": columns["y"] * 100}
    assert not shifts(columns, target="price", features=["age", "y"])


@pytest.mark.parametrize(
    ("then", "now", "warned"),
    [(0.3, 0.33, False), (0.3, 0.6, True), (0.02, 0.02, False), (0.02, 0.08, True)],
)
def test_a_class_that_becomes_far_more_common_is_warned_of(then, now, warned):
    def labelled(share, seed):
        is_yes = np.random.default_rng(seed).random(ROWS) < share
        return orders(seed=seed + 2) | {"y": np.where(is_yes, "gone", "stayed")}

    found = shifts(labelled(now, 1), fitted(labelled(then, 0)))
    assert list(found) == ["y"] * warned


def test_a_table_that_has_changed_throughout_gets_a_screenful_of_warnings():
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=500) for name in [*map(str, range(30)), "y"]}
    found = shifts({n: values + 9 for n, values in columns.items()}, fitted(columns))
    assert (len(found), next(iter(found))) == (21, "y")
    assert found[None].message.startswith("11 more")
