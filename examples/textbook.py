"""Bagging, AdaBoost, gradient boosting and stacking on the breast cancer sample.

Every model is scored on the same five folds, beside the single learner it is made of.
"""

from covey import Client

INTERVAL = "{value:.3f} ({low:.3f} to {high:.3f})"
TREE = {"type": "tree"}
STUMP = {"type": "tree", "max_depth": 1}
SPECS = {
    "tree": TREE,
    # Deep trees on random draws err in different ways, and their mean errs less.
    "bagging": {"type": "bagging", "estimator": TREE, "n_estimators": 50},
    "stump": STUMP,
    # Each stump attends most to the rows that the earlier ones got wrong.
    "adaboost": {"type": "adaboost", "estimator": STUMP, "n_estimators": 50},
    # Each shallow tree takes a small step against the error that is left.
    "gradient_boosting": {
        "type": "gradient_boosting",
        "n_estimators": 100,
        "max_depth": 2,
        "learning_rate": 0.1,
    },
    # A logistic regression learns how far to trust each of three unlike members.
    "stacking": {
        "type": "stacking",
        "estimators": [{"type": "random_forest"}, {"type": "knn"}, {"type": "linear"}],
        "final_estimator": {"type": "linear"},
    },
}


def main() -> None:
    covey = Client()
    dataset = covey.sample("breast_cancer")
    print(f"{'model':<19}{'accuracy':<24}log loss")
    for name, spec in SPECS.items():
        metrics = covey.train(
            dataset,
            target="target",
            name=f"cancer-{name}",
            spec=spec,
            validation={"method": "kfold", "folds": 5},
        ).metrics
        accuracy = INTERVAL.format(**metrics["accuracy"])
        print(f"{name:<19}{accuracy:<24}{INTERVAL.format(**metrics['log_loss'])}")


if __name__ == "__main__":
    main()
