// Specs to start from.

export const PRESETS = [
  {
    title: "Automatic",
    about: "Tries many learners, blends the best",
    spec: { type: "auto", time_budget_s: 60 },
  },
  {
    title: "Random forest",
    about: "Quick, and hard to get wrong",
    spec: { type: "random_forest", n_estimators: 200, min_samples_leaf: 1 },
  },
  {
    title: "Gradient boosting",
    about: "Often the most accurate single learner",
    spec: {
      type: "gradient_boosting",
      n_estimators: 500,
      learning_rate: 0.05,
      max_depth: 4,
      early_stopping_rounds: 20,
    },
  },
  {
    title: "Bagging",
    about: "Averages away a learner's variance",
    spec: { type: "bagging", n_estimators: 100, estimator: { type: "tree" } },
  },
  {
    title: "AdaBoost",
    about: "Each member corrects those before it",
    spec: {
      type: "adaboost",
      n_estimators: 100,
      estimator: { type: "tree", max_depth: 2 },
    },
  },
  {
    title: "Voting",
    about: "The mean of unlike learners",
    spec: {
      type: "voting",
      estimators: [
        { type: "extra_trees" },
        { type: "gradient_boosting" },
        { type: "linear" },
      ],
    },
  },
  {
    title: "Stacking",
    about: "Learns how far to trust each member",
    spec: {
      type: "stacking",
      estimators: [
        { type: "random_forest" },
        { type: "xgboost", max_depth: 4 },
        { type: "bagging", estimator: { type: "linear" }, max_features: 0.5 },
      ],
      final_estimator: { type: "linear" },
    },
  },
  {
    title: "Tuned XGBoost",
    about: "Searches for its best parameters",
    spec: {
      type: "tune",
      estimator: { type: "xgboost" },
      n_trials: 30,
      time_budget_s: 60,
    },
  },
];
