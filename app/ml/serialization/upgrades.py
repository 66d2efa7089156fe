"""Rewriting the index of a model in an earlier format. Its arrays are never changed."""

from collections.abc import Callable
from typing import Any

import numpy as np

type _Entry = dict[str, Any]

_NODES_RENAMED_IN_2 = {
    "evidence": "diagnostics",
    "part_errors": "staged_errors",
    "space": "binning",
    "spread": "error_scale",
}
_FIELDS_RENAMED_IN_2 = _NODES_RENAMED_IN_2 | {"encoder": "pipeline"}


def upgraded(index: _Entry, stored_format: int) -> _Entry:
    """The index as the current format has it."""
    for step in _STEPS[stored_format - 1 :]:
        index = _rewritten(index, step)
    return index


def _rewritten(entry: Any, step: Callable[[_Entry], _Entry]) -> Any:
    if isinstance(entry, list):
        return [_rewritten(item, step) for item in entry]
    if not isinstance(entry, dict) or entry["is"] in ("array", "field", "file"):
        return entry
    return step({name: _rewritten(part, step) for name, part in entry.items()})


def _from_1_to_2(old: _Entry) -> _Entry:
    """Format 1 had no per-fit transforms, and softmax was its only link."""
    node = {_FIELDS_RENAMED_IN_2.get(name, name): part for name, part in old.items()}
    match old["is"]:
        case "model":
            # An encoder with a feature for each column and no more did nothing.
            pipeline = node["pipeline"]
            if pipeline["binning"]["levels"]["shape"][0] == len(node["fields"]):
                node["pipeline"] = pipeline | {"transforms": []}
            return node
        case "encoder":
            calendar = {name: old[name] for name in ("sources", "parts")}
            transforms = [{"is": "calendar", **calendar}]
            return {"is": "pipeline", "transforms": transforms, "binning": old["space"]}
        case "softmax":
            link = {
                "is": "softmax",
                "inverse_temperature": old["sharpness"],
                "from_probabilities": old["from_shares"],
            }
            return {"is": "linked", "member": old["member"], "link": link}
        case "neighbours":  # An unseen level was as near to every level as to any.
            features = old["slots"]["shape"][0]
            return node | {"first_rare_slots": np.zeros(features, np.int64)}
        case "held_out":
            return node | {"weights": None, "charts": None}
        case "training_rows":
            return node | {"leave_one_out": None}
    return node | {"is": _NODES_RENAMED_IN_2.get(old["is"], old["is"])}


def _from_2_to_3(old: _Entry) -> _Entry:
    """Format 2 had no bounds, trends, or numbers that are read as categories."""
    return old | {"bounds": [None, None]} if old["is"] == "model" else old


def _from_3_to_4(old: _Entry) -> _Entry:
    """Format 3 had no texts, objectives or exposure, and only symmetric intervals."""
    added: dict[str, _Entry] = {
        "model": {
            "vocabularies": [],
            "tweedie_power": None,
            "quantiles": [],
            "has_exposure": False,
        },
        "stack": {"takes_logs": False},
        "error_scale": {"exponent": 0.0},
        "conformal": {"tails": None},
        "diagnostics": {"row_texts": []},
    }
    return old | added.get(old["is"], {})


def _from_4_to_5(old: _Entry) -> _Entry:
    """Format 4 did not record how the training file was read."""
    return old | {"training_file": {"is": "file"}} if old["is"] == "model" else old


_STEPS = (_from_1_to_2, _from_2_to_3, _from_3_to_4, _from_4_to_5)
