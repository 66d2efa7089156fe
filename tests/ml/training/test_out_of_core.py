"""Bagging over a table that is larger than the job's memory."""

import re

import numpy as np
import pyarrow as pa
import pytest

from app.errors import InvalidInputError
from app.tabular.stored import StoredTable
from tests.support.samples import recipe_for, scores, table_for, trained

MEMORY = 16 * 2**20  # An eighth of this is room for rows: about 9,000 of them.
FOREST = {"type": "random_forest", "max_samples": 0.02, "n_estimators": 30}
LINES = {"type": "bagging", "max_samples": 800, "estimator": {"type": "linear"}}


def large(task):
    """Sorted by its target, with gaps in that, and with few different values."""
    columns = table_for(task, 40_000)
    order = np.argsort(columns["y"])
    columns = {name: np.asarray(values)[order] for name, values in columns.items()}
    columns |= {name: columns[name].clip(-2, 2).round() for name in "abc"}
    columns["kind"] = np.char.lstrip(columns["kind"], "k").astype(int)
    return columns | {"y": pa.array(columns["y"], mask=np.arange(40_000) % 50 == 0)}


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("spec", [FOREST, LINES], ids=["forest", "lines"])
def test_it_gives_the_model_that_memory_would(spec, task, monkeypatch):
    columns = large(task)
    whole = trained(columns, spec=spec)
    monkeypatch.delattr(StoredTable, "read")
    streamed = trained(columns, 2, MEMORY, spec=spec)
    np.testing.assert_allclose(
        scores(streamed.model, columns), scores(whole.model, columns), atol=1e-9
    )
    name = "mae" if task == "regression" else "log_loss"
    ours, theirs = (getattr(r.summary.metrics, name) for r in (streamed, whole))
    assert ours.low < theirs.value < ours.high
    assert streamed.summary.validation.rows < whole.summary.validation.rows


@pytest.mark.parametrize("role", ["group", "time"])
def test_group_and_time_keep_their_rows_from_the_members(role):
    """Each unit has a target of its own, which a member that saw it would know."""
    unit = np.arange(40_000) // 400
    columns = {"unit": unit, "x": unit * 1.0, "y": np.sin(unit**2.0)}
    options = {"spec": FOREST, "features": ["x"], "memory": MEMORY}
    assert trained(columns, **options).summary.metrics.r2.low > 0.9
    assert (
        trained(columns, validation={role: "unit"}, **options).summary.metrics.r2.low
        < 0
    )


def test_weights_reach_the_members():
    columns = large("binary") | {"w": np.where(np.arange(40_000) < 10_000, 1.0, 0.0)}
    model = trained(columns, memory=MEMORY, spec=FOREST, weight="w").model
    assert scores(model, columns)[:, 1].max() < 0.01


@pytest.mark.parametrize(
    "spec", [{"type": "bagging"}, {"type": "xgboost"}, {"type": "auto"}]
)
def test_what_cannot_fit_is_refused_with_the_max_samples_that_would(spec):
    columns = large("binary")
    with pytest.raises(InvalidInputError, match="COVEY_JOB_MEMORY_MB") as raised:
        recipe_for(columns, MEMORY, spec=spec)
    most = int(re.search(r"([\d,]+) or less", raised.value.detail)[1].replace(",", ""))
    assert recipe_for(columns, MEMORY, spec={"type": "bagging", "max_samples": most})
