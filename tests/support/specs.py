"""A small spec of every type, for the tests that all types must pass."""

TREE, LINEAR = {"type": "tree", "max_depth": 4}, {"type": "linear"}
BOOSTER = {"n_estimators": 20}
# A small spec of each type, and another value for each of its parameters.
GROWING = {"max_depth": 2, "min_samples_split": 50, "min_samples_leaf": 20}
FOREST = GROWING | {"n_estimators": 6, "max_features": 4, "max_samples": 0.5}
STOPPING = {"n_estimators": 21, "subsample": 0.5, "learning_rate": 0.5, "max_depth": 2}
TYPES = {
    "tree": ({"max_depth": 6}, GROWING | {"max_features": 2, "splitter": "random"}),
    "linear": ({}, {"alpha": 50, "degree": 2}),
    "mlp": (
        {"hidden_layer_sizes": [16], "max_iter": 30, "learning_rate_init": 0.01},
        {
            "hidden_layer_sizes": [8, 8],
            "alpha": 5,
            "max_iter": 5,
            "learning_rate_init": 0.1,
            "batch_size": 32,
            "average": True,
        },
    ),
    "knn": ({}, {"n_neighbors": 9, "weights": "distance"}),
    "bagging": (
        {"estimator": TREE, "max_features": 0.9},
        {
            "estimator": LINEAR,
            "n_estimators": 4,
            "max_samples": 50,
            "max_features": 0.5,
            "bootstrap": False,
            "bootstrap_features": True,
            "voting": "hard",
            "folds": 3,
        },
    ),
    "random_forest": (
        {"n_estimators": 12, "max_depth": 6},
        FOREST | {"bootstrap": False, "voting": "hard"},
    ),
    "extra_trees": (
        {"n_estimators": 12, "max_depth": 6},
        FOREST | {"bootstrap": True, "voting": "hard"},
    ),
    "adaboost": (
        {"n_estimators": 12},
        {"estimator": {"type": "knn"}, "n_estimators": 3, "learning_rate": 0.2},
    ),
    "gradient_boosting": (
        BOOSTER,
        STOPPING
        | {
            "max_leaf_nodes": 3,
            "min_samples_leaf": 60,
            "max_features": 0.3,
            "min_samples_split": 0.6,
            "l2_regularization": 20,
            "random_strength": 5,
            "splitter": "random",
            "max_set_levels": 0,
        },
    ),
    "xgboost": (
        BOOSTER,
        STOPPING
        | {
            "min_child_weight": 20,
            "colsample_bytree": 0.4,
            "reg_alpha": 10,
            "reg_lambda": 30,
            "gamma": 1000,
            "max_set_levels": 0,
        },
    ),
    "voting": (
        {"estimators": [TREE, LINEAR, {"type": "knn"}]},
        {"estimators": [TREE], "weights": [1, 5, 1], "voting": "hard"},
    ),
    "stacking": (
        {"estimators": [TREE, LINEAR], "cv": 3},
        {"estimators": [TREE], "final_estimator": TREE, "cv": 2, "passthrough": True},
    ),
}


def spec_of(name, **changes):
    return {"type": name, **TYPES[name][0], **changes}


SPECS = {name: spec_of(name) for name in TYPES}
