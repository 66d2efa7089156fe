"""The list commands: their filters, and what they show of each item."""

import json
from argparse import Namespace
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from covey.cli import output

if TYPE_CHECKING:
    from covey.client import Client

type Item = Mapping[str, Any]
type Columns = dict[str, Callable[[Item], object]]


def _model_of(job: Item) -> str:
    """Only its name, while a training job has made no version."""
    parts = job["model_name"], job["model_version"]
    return "@".join(str(part) for part in parts if part)


class Listing(NamedTuple):
    filters: dict[str, str]
    columns: Columns


def ref_of(model: Item) -> str:
    return f"{model['name']}@{model['version']}"


def scores(model: Item, *only: str) -> str:
    return ", ".join(
        f"{name} {score['value']:.4g}"
        for name, score in (model["metrics"] or {}).items()
        if score and score["value"] is not None and (not only or name in only)
    )


def _created(item: Item) -> str:
    return f"{item['created_at'][:19]}Z"


_SEARCH = {"q": "with this in their name", "tag": "with this tag; may be repeated"}

LISTINGS = {
    "datasets": Listing(
        _SEARCH,
        {
            "name": itemgetter("name"),
            "rows": itemgetter("rows"),
            "columns": lambda dataset: len(dataset["columns"]),
        },
    ),
    "jobs": Listing(
        {
            "status": "such as running or failed",
            "kind": "such as train",
            "model": "of this name or version",
        },
        {
            "kind": itemgetter("kind"),
            "status": itemgetter("status"),
            "model": _model_of,
            "error": lambda job: job["error"]["message"] if job["error"] else "",
        },
    ),
    "models": Listing(
        {"name": "versions of this name", "alias": "with this alias"} | _SEARCH,
        {
            "model": ref_of,
            "aliases": lambda model: ",".join(model["aliases"]),
            "target": itemgetter("target"),
            "type": lambda model: model["spec"]["type"],
            "score": lambda model: scores(model, "accuracy", "rmse"),
        },
    ),
    "events": Listing(
        {"type": "such as alias.moved", "model": "of this model"},
        {
            "type": itemgetter("type"),
            "key": lambda event: event["key_name"] or "",
            "data": lambda event: json.dumps(event["data"], ensure_ascii=False),
        },
    ),
}


def show(name: str, covey: Client, given: Namespace) -> None:
    filters, own = LISTINGS[name]
    found = getattr(covey, name)(**{f: vars(given)[f] for f in [*filters, "limit"]})
    items = (getattr(item, "fields", item) for item in found)
    if given.json:
        for item in items:
            output.print_json(item)
        return
    columns: Columns = {"id": itemgetter("id"), "created": _created, **own}
    rows = ([cell(item) for cell in columns.values()] for item in items)
    output.print_rows(list(columns), rows)
