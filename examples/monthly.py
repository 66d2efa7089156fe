#!/usr/bin/env python3
"""Retrains a model on new data, and promotes the new version if it is surely better.

After the quickstart, whose customers are those of month 0:

    examples/customers.py 2000 3 > march.csv
    examples/customers.py 1000 4 > april.csv
    examples/monthly.py churn march.csv april.csv
"""

import argparse
from pathlib import Path
from typing import Any
from urllib.parse import quote

from client import call, every, finish, interval, train, upload


def in_production(name: str) -> Any:
    """The version that serves. At the first run, the newest one becomes that."""
    versions = every("models", name=name)
    serving = [model for model in versions if "production" in model["aliases"]]
    return serving[0] if serving else promote(f"{quote(name)}@latest")


def promote(ref: str) -> Any:
    model = call("PUT", f"/models/{ref}/aliases/production")
    print(f"Promoted {model['name']}@{model['version']} to production")
    return model


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", help="the model's name")
    parser.add_argument("training", type=Path, help="the rows to retrain on")
    parser.add_argument("test", type=Path, help="later rows, which no version has seen")
    given = parser.parse_args()

    old = in_production(given.name)
    # `like` reads each column as the old data's was read, whatever this file holds.
    training = upload(given.training, like=old["dataset_id"])
    test = upload(given.test, like=old["dataset_id"])
    new = train(from_model=old["id"], dataset_id=training["id"])

    request = {"type": "evaluation", "dataset_id": test["id"], "against": old["id"]}
    result = finish(call("POST", f"/models/{new['id']}/analyses", request))["result"]
    loss = "log_loss" if new["task"] == "classification" else "rmse"
    comparison = result["comparison"]
    change = comparison["differences"][loss]
    for model, scores in ((old, comparison["metrics"]), (new, result["metrics"])):
        print(f"Version {model['version']}: {loss} {interval(scores[loss])}")
    print(f"Change on the same rows: {interval(change)}")

    if change["high"] < 0:
        promote(new["id"])
    else:
        print(f"Kept {old['name']}@{old['version']}: the new one is not surely better")


if __name__ == "__main__":
    main()
