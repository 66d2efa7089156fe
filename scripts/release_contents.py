"""The tables, models and jobs that a release is given to store in its fixture."""

import csv
import io
import random
from datetime import datetime, timedelta

from benchmarks.harness import Json

FEATURES = ["plan", "town", "fee", "visits", "joined", "active", "zip"]
BINARY, MULTICLASS, REGRESSION = "churned", "grade", "spend"
_WORDS = ["called", "wrote", "about", "the", "bill", "a", "late", "refund", "twice!"]


def table(rows: int, towns: int, seed: int) -> str:
    """A CSV file with every type of column, gaps in each, and three targets."""
    rng, file = random.Random(seed), io.StringIO()
    writer = csv.writer(file)
    roles = ["weight", "household", "note", "years"]
    writer.writerow([*FEATURES, *roles, BINARY, MULTICLASS, REGRESSION])
    for number in range(rows):
        plan = rng.choice(["basic", "basic", "plus", "prö"])
        town = number if number < towns else int(towns * rng.random() ** 3)
        fee, visits = round(rng.lognormvariate(3, 0.6), 3), rng.randrange(12)
        joined = datetime(2022, 1, 1) + timedelta(hours=rng.randrange(20_000))
        active = rng.random() < 0.6
        spend = fee + 2 * visits + 15 * (plan == "plus") + 8 * (town % 3) + 9 * active
        spend += joined.month + rng.gauss(0, 5)
        cells = [
            plan,
            f"town-{town}",
            fee,
            visits,
            joined.isoformat(),
            active,
            2100 + town % 9,
        ]
        writer.writerow(
            [
                *("" if rng.random() < 0.06 else cell for cell in cells),
                rng.choice([0.5, 1, 2]),
                f"h{number // 3}",
                " ".join(
                    [*rng.choices(_WORDS, k=5), "Großkunde" if spend > 60 else "小"]
                ),
                rng.choice([0.25, 1, 3]),
                "yes" if spend < 52 else "no",
                1 + (spend > 48) + (spend > 66),
                round(spend, 1),
            ]
        )
    return file.getvalue()


def dated_table() -> str:
    """In the order of `joined`, with a target that grows in time."""
    rows = [
        row for row in csv.DictReader(io.StringIO(table(400, 30, 3))) if row["joined"]
    ]
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    for number, row in enumerate(sorted(rows, key=lambda row: row["joined"])):
        writer.writerow(row | {REGRESSION: float(row[REGRESSION]) + number})
    return file.getvalue()


# `large` has more values than trees keep exact, and more levels than boosters split.
TABLES = {
    "small": table(180, towns=30, seed=0),
    "large": table(1200, towns=330, seed=1),
    "later": table(60, towns=45, seed=2),
    "dated": dated_table(),
}

_CELLS = ["plus", "town-1", 21.5, 4, "2023-03-05T14:00:00", True, 2101]
_OTHERS = {"note": "Wrote about the bill, GROSSKUNDE 小", "years": 0.5}
_ROW = dict(zip(FEATURES, _CELLS, strict=True)) | _OTHERS
# Two plain rows, then unseen and rare levels, values out of range, and gaps.
ROWS = [
    _ROW,
    _ROW | {"plan": "prö", "town": "town-0", "fee": 9.25, "active": False},
    _ROW | {"plan": "unseen", "town": "unseen"},
    _ROW | {"plan": None, "town": None},
    _ROW | {"plan": "unseen"},
    _ROW | {"town": "unseen"},
    _ROW | {"zip": 9999},
    _ROW | {"town": "town-29"},
    _ROW | {"town": "town-320"},
    _ROW | {"fee": 1e4, "visits": -3, "joined": "1999-12-31T23:00:00"},
    *(_ROW | {name: None} for name in FEATURES),
    dict.fromkeys([*FEATURES, "note"]) | {"years": 2},
]


def _spec(type: str, **parameters: object) -> Json:
    return {"type": type, **parameters}


def _job(target: str, spec: Json, table: str = "small", **options: object) -> Json:
    if target == MULTICLASS:  # By its name alone, a grade is a number.
        options["task"] = "classification"
    return {"table": table, "target": target, "spec": spec, **options}


_TREE = _spec("tree", max_depth=4)
_LINEAR = _spec("linear")
_KNN = _spec("knn")
_MLP = _spec("mlp", hidden_layer_sizes=[4, 3], max_iter=30, learning_rate_init=0.02)
_FOREST = _spec("random_forest", n_estimators=6, max_depth=5)
_EXTRA = _spec("extra_trees", n_estimators=5, max_depth=5)
_BOOSTER = _spec("gradient_boosting", n_estimators=8)
_XGBOOST = _spec("xgboost", n_estimators=6, max_depth=3)
_ADABOOST = _spec("adaboost", n_estimators=6)
_SMALL_DRAWS = _spec("bagging", estimator=_TREE, n_estimators=6, max_samples=60)
_TUNE = _spec("tune", estimator=_BOOSTER, n_trials=3)
_AUTO = _spec("auto", time_budget_s=1)  # With longer, large nets swell the fixture.
_DERIVED = {"target_statistics": True, "crosses": 2, "arithmetic": 2, "group_ratios": 2}
_RATES = _spec("stacking", estimators=[_BOOSTER, _LINEAR], cv=2)
_NESTED = _spec(
    "stacking",
    estimators=[
        _spec("bagging", estimator=_KNN, n_estimators=4, max_samples=2),
        _spec("voting", estimators=[_TREE, _LINEAR], voting="hard"),
        _spec("stacking", estimators=[_XGBOOST, _MLP], cv=2),
        _spec("bagging", estimator=_ADABOOST, n_estimators=2, max_features=0.7),
    ],
    final_estimator=_BOOSTER,
    cv=2,
    passthrough=True,
)

MODELS = {
    "tree": _job(MULTICLASS, _TREE),
    "tree-unscored": _job(REGRESSION, _TREE, validation={"method": "none"}),
    "linear": _job(BINARY, _LINEAR, weight="weight", threshold="f1"),
    "linear-polynomial": _job(REGRESSION, _LINEAR | {"degree": 2}),
    "linear-many-levels": _job(MULTICLASS, _LINEAR, "large"),
    "mlp": _job(MULTICLASS, _MLP),
    "mlp-regression": _job(REGRESSION, _MLP, weight="weight"),
    "knn": _job(BINARY, _KNN),
    "knn-regression": _job(REGRESSION, _KNN | {"weights": "distance"}),
    "forest": _job(BINARY, _FOREST, validation={"method": "oob"}, weight="weight"),
    "forest-many-levels": _job(REGRESSION, _FOREST, "large"),
    "extra-trees": _job(MULTICLASS, _EXTRA, class_weight="balanced"),
    "booster": _job(MULTICLASS, _BOOSTER, validation={"group": "household"}),
    "booster-stopped": _job(REGRESSION, _BOOSTER | {"early_stopping_rounds": 2}),
    "booster-many-levels": _job(BINARY, _BOOSTER, "large", weight="weight"),
    "xgboost": _job(BINARY, _XGBOOST, positive_class="no", threshold=0.4),
    "xgboost-many-levels": _job(REGRESSION, _XGBOOST, "large"),
    "bagging": _job(REGRESSION, _SMALL_DRAWS | {"max_features": 0.6, "voting": "hard"}),
    "bagging-folds": _job(
        BINARY, _spec("bagging", estimator=_LINEAR, n_estimators=3, folds=3)
    ),
    "adaboost": _job(MULTICLASS, _ADABOOST),
    "adaboost-regression": _job(REGRESSION, _ADABOOST, weight="weight"),
    "adaboost-linear": _job(BINARY, _ADABOOST | {"estimator": _LINEAR}),
    "voting": _job(
        MULTICLASS,
        _spec(
            "voting",
            estimators=[_XGBOOST, _LINEAR, _KNN],
            weights=[3, 2, 1],
            temperature=1.5,
        ),
    ),
    "stacking": _job(
        REGRESSION,
        _spec("stacking", estimators=[_FOREST, _BOOSTER, _LINEAR], cv=3),
        validation={"method": "holdout"},
    ),
    "nested": _job(BINARY, _NESTED),
    "nested-multiclass": _job(MULTICLASS, _NESTED, validation={"method": "holdout"}),
    "forecast": _job(REGRESSION, _BOOSTER, "dated", bounds={"high": 400}),
    "text": _job(MULTICLASS, _FOREST, features=[*FEATURES, "note"]),
    "derived": _job(REGRESSION, _BOOSTER | {"derived_features": _DERIVED}, "large"),
    "rates": _job(REGRESSION, _RATES, objective="tweedie", exposure="years"),
    "quantiles": _job(
        REGRESSION, _BOOSTER, "large", objective="quantile", quantiles=[0.1, 0.5, 0.9]
    ),
    "tune": _job(REGRESSION, _TUNE),
    "auto": _job(BINARY, _AUTO),
}
# These are submitted to a server with so little memory that they stream their table.
OUT_OF_CORE_MODELS = {
    "out-of-core": _job(BINARY, _SMALL_DRAWS, "large", validation={"method": "oob"}),
    "out-of-core-linear": _job(
        REGRESSION, _SMALL_DRAWS | {"estimator": _LINEAR, "max_samples": 50}, "large"
    ),
}
QUEUED_MODELS = {
    "queued-nested": _job(BINARY, _NESTED, weight="weight", threshold="f1"),
    "queued-tune": _job(REGRESSION, _TUNE),
    "queued-auto": _job(MULTICLASS, _AUTO),
}
QUEUED_OUT_OF_CORE_MODELS = {"queued-out-of-core": OUT_OF_CORE_MODELS["out-of-core"]}

# Each is a model and a request. Those without a table refit the model's spec.
ANALYSES = [
    ("forest", {"type": "evaluation", "table": "later", "against": "nested"}),
    ("stacking", {"type": "evaluation", "table": "later"}),
    ("booster", {"type": "partial_dependence", "table": "later"}),
    ("linear", {"type": "permutation_importance", "table": "later", "n_repeats": 2}),
    ("voting", {"type": "permutation_importance", "n_repeats": 2}),
    ("bagging", {"type": "bias_variance", "n_resamples": 3}),
]
