"""Trains a stacked ensemble on a CSV, and prints its metrics and a prediction.

It needs a running Covey (`make run`). COVEY_URL and COVEY_API_KEY name another server.
"""

from pathlib import Path

from covey import Client

MEMBERS = [{"type": "random_forest"}, {"type": "gradient_boosting"}, {"type": "linear"}]

model = Client().train(
    Path(__file__).with_name("customers.csv"),
    target="churned",
    name="churn",
    spec={"type": "stacking", "estimators": MEMBERS},
)
print(f"Trained {model.name}@{model.version} in {model.fit_seconds:.1f} s")
print("On rows that it had not seen, with 95% intervals:")
for name, score in model.metrics.items():
    print("  {:<18} {value:.3f}  ({low:.3f} to {high:.3f})".format(name, **score))

row = {"plan": "basic", "months": 3, "fee": 14.5, "tickets": 4, "late_payments": 1}
answer = model.predict(row).iloc[0]
print(f"Will this customer leave? {row}")
print(f"Prediction: {answer.prediction} (probability {answer.probability_yes:.2f})")
