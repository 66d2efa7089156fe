"""Random specs and job requests, most of them nearly valid."""

from random import Random
from typing import Any

from benchmarks.fuzz.mutations import odd_value
from benchmarks.fuzz.tables import COLUMNS, FEATURES
from benchmarks.harness import Json
from tests.support.specs import TYPES, spec_of

_ALSO = {
    "derived_features": {"target_statistics": True, "crosses": 2},
    "min_samples_leaf": 0.05,
    "hidden_layer_sizes": 50,
    "n_iter_no_change": 3,
    "criterion": "gini",
    "loss": "quantile",
    "quantile": 0.9,
    "temperature": 2,
}
_FIELDS: dict[str, list[Any]] = {
    "task": ["classification", "regression"],
    "features": [FEATURES, ["note"], ["joined"], COLUMNS],
    "exclude": [["age"], FEATURES],
    "quantities": [["age"], ["plan"]],
    "weight": COLUMNS,
    "class_weight": ["balanced", {"yes": 2}, {"A": 0, "B": 0, "C": 0}, {"1": 3}],
    "objective": ["poisson", "gamma", "tweedie", "quantile", "absolute_error"],
    "tweedie_power": [1.5],
    "quantiles": [[0.5], [0.9, 0.1]],
    "exposure": COLUMNS,
    "validation": [
        *({"method": method} for method in ("oob", "kfold", "holdout", "none")),
        *({role: name} for role in ("group", "time") for name in FEATURES),
        {"folds": 100, "test_size": 0.5, "infer": False},
    ],
    "metric": ["roc_auc", "f1", "rmse", "mae"],
    "positive_class": ["yes", "A", 1, True],
    "threshold": [
        0.3,
        "f1",
        {"min_recall": 0.9},
        {"false_positive_cost": 1, "false_negative_cost": 5},
    ],
    "bounds": [{"low": 0, "high": 50}, {"low": None}, {"low": 5, "high": 1}],
    "monotone": [{"age": 1, "spend": -1}, {"plan": 1}],
    "trend": [True, False],
    "seed": [1],
    "name": ["fuzzed"],
    "time_limit_s": [1],
}
_ANALYSES = [
    {"type": "evaluation", "against": "churn@1", "max_rows": 50},
    {"type": "bias_variance", "n_resamples": 2, "test_size": 0.5},
    {"type": "permutation_importance", "metric": "rmse", "n_repeats": 1},
    {"type": "partial_dependence", "columns": ["age", "note"], "grid_resolution": 3},
]


def random_job(rng: Random, dataset_id: str, model: str) -> Json:
    target = rng.choice([model, model, model, rng.choice(COLUMNS)])
    spec = rng.choice([_spec, _spec, _tune, lambda _: {"type": "auto"}])(rng)
    names = rng.sample(list(_FIELDS), rng.choice([0, 0, 0, 1, 1, 2, 4]))
    job = {"dataset_id": dataset_id} | {n: rng.choice(_FIELDS[n]) for n in names}
    if rng.random() < 0.2:
        return job | {"from_model": f"{model}@1"} | rng.choice([{}, {"target": target}])
    return job | {"target": target, "spec": spec}


def random_analysis(rng: Random, dataset_id: str) -> Json:
    return rng.choice(_ANALYSES) | {"dataset_id": dataset_id}


def _spec(rng: Random, depth: int = 3) -> Json:
    name = rng.choice(list(TYPES))
    changes = [*TYPES[name][1].items()]
    spec = spec_of(name) | dict(rng.sample(changes, rng.randint(0, 2)))
    if rng.random() < 0.1:
        spec.update([rng.choice([*_ALSO.items()])])
    if depth and "estimator" in spec:
        spec["estimator"] = _spec(rng, depth - 1)
    if depth and "estimators" in spec:
        spec["estimators"] = [_spec(rng, depth - 1) for _ in spec["estimators"]]
    return spec


def _tune(rng: Random) -> Json:
    estimator, space = _spec(rng), {}
    for _ in range(rng.randint(0, 2)):
        node, prefix = estimator, ""
        while "estimator" in node and rng.random() < 0.5:
            node, prefix = node["estimator"], prefix + "estimator."
        if "estimators" in node and rng.random() < 0.5:
            node, prefix = node["estimators"][0], prefix + "estimators.0."
        known = [*TYPES[node["type"]][1].items(), ("derived_features.crosses", 2)]
        name, value = rng.choice(known)
        space[prefix + name] = rng.choice(
            [
                {"choices": [value]},
                {"choices": [value, odd_value(rng)]},
                {"low": value, "high": rng.choice([value, 1, 60]), "log": True},
            ]
        )
    return {"type": "tune", "estimator": estimator, "space": space or None}
