"""Generated tables whose truth is known."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from app.ml.serialization.codec import pack, unpack
from app.ml.training.job import Trained
from tests.support.samples import trained

TASKS = ("binary", "multiclass", "regression")
FOREST = {"type": "random_forest", "n_estimators": 80}
_TREE = {"type": "tree", "max_depth": 4}
_LINEAR = {"type": "linear"}
_BOOSTER = {"type": "gradient_boosting", "n_estimators": 12}
# One spec for each shape that a plan can take.
SPECS = {
    "tree": _TREE,
    "knn": {"type": "knn"},
    "forest": FOREST,
    "hard forest": FOREST | {"voting": "hard"},
    "bagged linear": {"type": "bagging", "estimator": _LINEAR, "n_estimators": 3},
    "hard bagged knn": {
        "type": "bagging",
        "estimator": {"type": "knn"},
        "n_estimators": 70,
        "voting": "hard",
    },
    "adaboost": {"type": "adaboost", "n_estimators": 12},
    "gradient boosting": _BOOSTER,
    "xgboost": {"type": "xgboost", "n_estimators": 30, "early_stopping_rounds": 2},
    "voting": {"type": "voting", "estimators": [_TREE, _LINEAR, _BOOSTER]},
    "voting trees": {"type": "voting", "estimators": [_TREE] * 2, "weights": [0, 1]},
    "nested stack": {
        "type": "stacking",
        "estimators": [{"type": "voting", "estimators": [_TREE, _LINEAR]}, _TREE],
        "cv": 2,
    },
}


def shop(task, rows=300, seed=0):
    """`size` matters most, then `plan` and weekends; `noise` and `gappy` do not."""
    rng = np.random.default_rng(seed)
    size, noise, gappy = rng.normal(size=(3, rows))
    plan = rng.choice(["basic", "plus", "pro"], rows)
    days = rng.integers(364, size=rows)
    signal = 2 * size + (plan == "pro") + (days % 7 > 4) + 0.3 * rng.normal(size=rows)
    targets = {
        "binary": np.where(signal > 1, "yes", "no"),
        "multiclass": np.digitize(signal, [-1, 0.5, 2]) + 1,
        "regression": 100 + 10 * signal,
    }
    return {
        "size": size,
        "plan": pa.array(plan).dictionary_encode(),
        "day": [datetime(2024, 1, 1) + timedelta(int(day)) for day in days],
        "noise": noise,
        "gappy": pa.array(gappy, mask=rng.random(rows) < 0.2),
        "y": targets[task],
    }


def stored(columns, spec, **options):
    """Trained, and then taken through the stored form, whose arrays are read-only."""
    result = trained(columns, spec=spec, **options)
    packed = pack(result.model)
    packed["buffer"].flags.writeable = False
    return Trained(unpack(packed), result.summary)


def values_of(model, columns):
    return model.reader.from_arrow(pa.table(columns)).values
