"""A new metric, loss or transform is one class and one registration.

The API's schema is built from the registries at import, so the metric and the loss are
registered in a new interpreter, just where a line in the registry would put them.
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from app.ml.arrays import Floats, Ints
from app.ml.data.batch import NUMERIC
from app.ml.features import registry
from app.ml.features.base import FittedTransform, PerFitTransform
from app.ml.onnx_graph import INT64
from app.ml.serialization.codec import pack, unpack
from tests.support.onnx_sessions import assert_agrees
from tests.support.samples import scores, trained
from tests.support.tables import values_of


@dataclass(frozen=True, eq=False)
class TargetMean(PerFitTransform):
    """Appends the mean target of the first feature's level, which leaks easily."""

    name = "target_mean"

    means: Floats  # for NaN, then each level
    added: Ints

    @classmethod
    def fit(cls, sample, request):
        if 0 not in sample.table.nominal:
            return None
        values = sample.batch().values
        places = np.nan_to_num(values[:, 0], nan=-1).astype(int) + 1
        size = sample.table.batch.binning.levels[0] + 1
        totals = np.bincount(places, sample.targets, size)
        means = totals / np.bincount(places, minlength=size).clip(1)
        return FittedTransform(
            cls(means, np.array([values.shape[1]])), np.array([NUMERIC])
        )

    @property
    def outputs(self):
        return self.added

    def transform(self, values, documents):
        places = np.nan_to_num(values[:, 0], nan=-1).astype(int) + 1
        return np.column_stack([values, self.means[places]])

    def transform_onnx(self, graph, values, documents):
        op, levels = graph.op, graph.columns(values, [0])
        places = op("Where", op("IsNaN", levels), 0.0, op("Add", levels, 1.0))
        return graph.hstack(
            values, op("Gather", self.means, op("Cast", places, to=INT64))
        )


FOREST = {"type": "random_forest", "n_estimators": 40}
TREE = {"type": "tree", "max_depth": 4}
STOPPED = {"type": "gradient_boosting", "early_stopping_rounds": 3}


@pytest.mark.parametrize(
    ("spec", "method"),
    [
        (FOREST, "kfold"),
        (STOPPED, "kfold"),
        ({"type": "linear"}, "holdout"),
        ({"type": "adaboost", "n_estimators": 5}, "kfold"),
        ({"type": "stacking", "estimators": [TREE, STOPPED], "cv": 2}, "holdout"),
    ],
)
def test_a_transform_of_targets_is_stored_exported_and_cannot_leak(spec, method):
    rng = np.random.default_rng(0)
    columns = {
        "c": [f"c{n}" for n in rng.integers(300, size=900)],
        "y": rng.normal(size=900),
    }
    options = {"spec": spec, "validation": {"method": method}}
    without = trained(columns, **options).model
    registry.PER_FIT_TRANSFORMS.insert(0, TargetMean)
    try:
        result = trained(columns, **options)
        model = unpack(pack(result.model))
    finally:
        registry.PER_FIT_TRANSFORMS.remove(TargetMean)
    assert not np.allclose(scores(model, columns), scores(without, columns))
    assert result.summary.metrics.r2.value < 0.03  # A leak would give about 0.3.
    np.testing.assert_array_equal(scores(model, columns), scores(result.model, columns))
    assert_agrees(model, values_of(model, columns))


@pytest.mark.slow
def test_a_metric_and_a_loss_reach_specs_searches_storage_and_exports():
    script = Path(__file__).with_name("proportion_extension.py")
    command = [sys.executable, "-W", "error", "-m", f"tests.ml.{script.stem}"]
    done = subprocess.run(
        command, cwd=script.parents[2], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
