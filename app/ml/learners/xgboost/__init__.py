"""The `xgboost` spec: its rows go to XGBoost, and its trees come back as a plan."""
