"""Retrains a model on new data, and promotes the new version if it is surely better.

After the quickstart, whose customers are those of month 0:

    examples/customers.py 2000 3 > march.csv
    examples/customers.py 1000 4 > april.csv
    .venv/bin/python examples/monthly.py churn march.csv april.csv
"""

import argparse
from pathlib import Path

from covey import Client, Model

INTERVAL = "{value:.3f} ({low:.3f} to {high:.3f})"


def in_production(covey: Client, name: str) -> Model:
    """The version that serves. At the first run, the newest one becomes that."""
    versions = covey.models(name=name)
    serving = [model for model in versions if "production" in model.aliases]
    return serving[0] if serving else promote(covey.model(f"{name}@latest"))


def promote(model: Model) -> Model:
    model.promote()
    print(f"Promoted {model.name}@{model.version} to production")
    return model


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", help="the model's name")
    parser.add_argument("training", type=Path, help="the rows to retrain on")
    parser.add_argument("test", type=Path, help="later rows, which no version has seen")
    given = parser.parse_args()

    covey = Client()
    old = in_production(covey, given.name)
    # `like` reads each column as the old data's was read, whatever this file holds.
    new = covey.train(given.training, from_model=old, options={"like": old.dataset_id})

    result = new.evaluate(given.test, against=old)
    loss = "log_loss" if new.task == "classification" else "rmse"
    comparison = result["comparison"]
    change = comparison["differences"][loss]
    for model, scores in ((old, comparison["metrics"]), (new, result["metrics"])):
        print(f"Version {model.version}: {loss} {INTERVAL.format(**scores[loss])}")
    print(f"Change on the same rows: {INTERVAL.format(**change)}")

    if change["high"] < 0:
        promote(new)
    else:
        print(f"Kept {old.name}@{old.version}: the new one is not surely better")


if __name__ == "__main__":
    main()
