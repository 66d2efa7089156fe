"""The `tune` spec: hyperparameter search by Optuna."""
