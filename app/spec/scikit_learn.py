"""The parameters of scikit-learn that spec types lack, and what to use instead."""

from app.spec.base import Foreign

_USES_DEFAULT = Foreign(implied=(None,))


def _fixed(reason: str, *implied: object) -> Foreign:
    return Foreign(f"Leave it out: {reason}.", implied)


def _on_the_job(name: str, *implied: object) -> Foreign:
    return Foreign(f"Set '{name}' on the job instead.", implied)


ANY = {
    "random_state": _on_the_job("seed", None),
    "class_weight": _on_the_job("class_weight", None),
    "monotonic_cst": _on_the_job("monotone", None),
    "monotone_constraints": _on_the_job("monotone", None),
    "n_jobs": _fixed("every job uses all the cores that it may", None, -1),
    "verbose": _fixed("a job reports its own progress", 0),
    "warm_start": _fixed("every fit starts afresh; 'from_model' retrains", False),
    "categorical_features": _fixed(
        "the dataset's 'types' say which columns are categories", None, "from_dtype"
    ),
}

_SMALLER_TREES = "Limit the trees by 'max_depth' or 'min_samples_leaf' instead."
_PRUNING = {
    "ccp_alpha": Foreign(_SMALLER_TREES, (0,)),
    "min_impurity_decrease": Foreign(_SMALLER_TREES, (0,)),
    "min_weight_fraction_leaf": Foreign(
        "Give 'min_samples_leaf' a share instead, which counts rows.", (0,)
    ),
}
_OUT_OF_BAG = {
    "oob_score": Foreign("Set the job's 'validation.method' to 'oob'.", (False,))
}

TREE = {
    **ANY,
    **_PRUNING,
    "max_leaf_nodes": Foreign(_SMALLER_TREES, (None,)),
    "criterion": _fixed(
        "trees split by 'gini' or 'squared_error'", "gini", "squared_error"
    ),
}
FOREST = TREE | _OUT_OF_BAG
BAGGING = ANY | _OUT_OF_BAG | {"estimator": _USES_DEFAULT}

_SOLVER = "the solver and its settings follow from the job"
LINEAR = ANY | {
    "C": Foreign("A linear model takes 'alpha', which is 1/C."),
    "penalty": _fixed("the only penalty is L2, set by 'alpha'", "l2"),
    "l1_ratio": _fixed("the only penalty is L2, set by 'alpha'", 0),
    "fit_intercept": _fixed("there is always an intercept", True),
    "intercept_scaling": _fixed("the intercept is not penalised"),
    "positive": Foreign("Use a booster, with 'monotone' on the job.", (False,)),
    "copy_X": _fixed("a dataset is never changed", True, False),
    "solver": _fixed(_SOLVER, "auto"),
    **dict.fromkeys(("dual", "max_iter", "tol"), _fixed(_SOLVER)),
}

_ADAM = "nets train by Adam, at the constant 'learning_rate_init'"
_ADAM_DEFAULTS = {
    "solver": "adam",
    "learning_rate": "constant",
    "beta_1": 0.9,
    "beta_2": 0.999,
    "epsilon": 1e-8,
    "momentum": 0.9,
    "nesterovs_momentum": True,
    "power_t": 0.5,
    "max_fun": 15_000,
}
_STOPPING = "A net stops by its training loss. Search 'max_iter' with 'tune' instead."
MLP = ANY | {
    **{name: _fixed(_ADAM, value) for name, value in _ADAM_DEFAULTS.items()},
    "activation": _fixed("every hidden layer is 'relu'", "relu"),
    "shuffle": _fixed("every pass shuffles the rows", True),
    "loss": _on_the_job("objective"),
    "early_stopping": Foreign(_STOPPING, (False,)),
    "validation_fraction": Foreign(_STOPPING, (0.1,)),
    "batch_size": Foreign(implied=("auto",)),
}

_EUCLIDEAN, _EXACT = "distances are Euclidean", "the search is always exact"
KNN = ANY | {
    "metric": _fixed(_EUCLIDEAN, "minkowski", "euclidean"),
    "metric_params": _fixed(_EUCLIDEAN, None),
    "p": _fixed(_EUCLIDEAN, 2),
    "algorithm": _fixed(_EXACT, "auto", "ball_tree", "kd_tree", "brute"),
    "leaf_size": _fixed(_EXACT, 30),
}

_ROUNDS = "Set 'early_stopping_rounds' instead, after which any gain counts."
_BOOSTER = ANY | {
    "max_iter": Foreign("The number of rounds is 'n_estimators'."),
    "early_stopping": Foreign(_ROUNDS, (False,)),
    "tol": Foreign(_ROUNDS),
    "scoring": _on_the_job("metric"),
    "max_bins": _fixed("the number of bins follows from each column"),
}
XGBOOST = _BOOSTER | {
    "n_iter_no_change": Foreign(_ROUNDS, (None,)),
    "objective": _on_the_job("objective"),
    "eval_metric": _on_the_job("metric", None),
    "scale_pos_weight": _on_the_job("class_weight", None, 1),
}
GRADIENT_BOOSTING = {
    **_BOOSTER,
    **_PRUNING,
    "alpha": Foreign("The 'quantile' loss takes its level as 'quantile'."),
    "criterion": _fixed("splits are chosen by the gain in 'loss'"),
    "init": _fixed("boosting starts from the best constant", None),
}

VOTING = ANY | {"flatten_transform": _fixed("a model only predicts", True, False)}
STACKING = ANY | {
    "stack_method": _fixed(
        "members pass on probabilities or predictions", "auto", "predict_proba"
    ),
    "final_estimator": _USES_DEFAULT,
    "cv": _USES_DEFAULT,
}
