"""The client's subcommands. They import httpx only once they run, and pandas never."""

import json
import re
import sys
import tempfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from covey.cli import listings, output
from covey.cli.running import Command, run
from covey.files import FileLike

if TYPE_CHECKING:
    from covey.client import Client
    from covey.models import Model

_REF = "a model's id, NAME@3, NAME@latest, NAME@ALIAS, or NAME for production"
_FILE = "any file that can be uploaded, or - for standard input"


def add_commands(commands: _SubParsersAction[ArgumentParser]) -> None:
    def command(name: str, function: Command, about: str | None = None) -> Any:
        about = about or function.__doc__
        parser = commands.add_parser(name, help=about, description=about)
        parser.set_defaults(run=partial(run, function))
        add = parser.add_argument_group("for every command").add_argument
        add("--url", help="the server (COVEY_URL, or the local one)")
        add("--data-dir", help="the folder with the local server's key (.covey)")
        add("-q", "--quiet", action="store_true", help="say nothing but errors")
        return parser.add_argument

    options = {"type": _object, "help": "how to read the file: JSON, or a file of it"}

    add = command("train", _train)
    add("file", help=f"{_FILE}, or a dataset's id")
    add("--target", metavar="COLUMN", help="the column to predict")
    add("--name", help="the model's name")
    add("--spec", type=_spec, help="JSON, a file of it, or a type's name (auto)")
    add("--from-model", metavar="REF", help="retrain: take all else from this model")
    add(
        "--set",
        type=_field,
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help="any other field of a job, such as seed=7 or validation.group=patient",
    )
    add("--options", **options)
    add("--json", action="store_true", help="print the whole model")

    add = command("predict", _predict)
    add("ref", help=_REF)
    add("file", nargs="?", default="-", help=f"{_FILE} (-)")
    add("--interval", type=float, metavar="LEVEL", help="add intervals or sets: 0.9")
    add("--keep", action="append", metavar="COLUMN", help="copy it; may be repeated")
    add("--keep-all", action="store_true", help="copy every column")
    add("--options", **options)
    add("-o", "--output", metavar="FILE", help="replace this file, once all is scored")

    add = command("promote", _promote)
    add("ref", help=_REF)
    add("--alias", default="production", help="the alias to move (production)")
    add("--share", type=float, help="only try it, on this share of the requests")
    add("--shadow", action="store_true", help="only have it score requests unseen")
    add("--force", action="store_true", help="although it would break callers")

    command("rollback", _roll_back)("ref", help="NAME@ALIAS, or NAME for production")

    for name, listing in listings.LISTINGS.items():
        add = command(name, partial(listings.show, name), f"List {name}, newest first.")
        for filter, about in listing.filters.items():
            flag = "--search" if filter == "q" else f"--{filter}"
            action = "append" if filter == "tag" else "store"
            add(flag, dest=filter, action=action, metavar="TEXT", help=about)
        add("--limit", type=_count, metavar="N", help="only the newest N")
        add("--json", action="store_true", help="print each whole, on a line")


def _train(covey: Client, given: Namespace) -> None:
    """Train a model on a file, and print its NAME@VERSION."""
    named = ("target", "name", "spec", "from_model")
    fields = {name: value for name in named if (value := vars(given)[name])}
    for (*parents, name), value in given.set:
        place = fields
        for parent in parents:
            if not isinstance(place.get(parent), dict):
                place[parent] = {}
            place = place[parent]
        place[name] = value
    is_id = re.fullmatch("ds_[0-9a-f]+", given.file) and not Path(given.file).exists()
    if is_id and given.options:
        rows: Any = covey.dataset(given.file).reread(**given.options)
    elif is_id:
        rows = covey.dataset(given.file)
    else:
        rows, fields["options"] = _source(given.file), given.options
    model = covey.train(rows, **fields)
    if given.json:
        output.print_json(model.fields)
        return
    if not given.quiet and (scores := listings.scores(model.fields)):
        output.say(f"On rows that it had not seen: {scores}")
    _print_ref(model)


def _predict(covey: Client, given: Namespace) -> None:
    """Score a file, and print the predictions as CSV."""
    score = partial(
        covey.model(given.ref).predict_to_csv,
        _source(given.file),
        interval=given.interval,
        keep=given.keep_all or given.keep or False,
        options=given.options,
    )
    if given.output not in (None, "-"):
        score(given.output)
        return
    # So that a failure halfway prints nothing that could pass for a result.
    with tempfile.TemporaryFile() as scored:
        score(scored)
        output.print_file(scored)


def _promote(covey: Client, given: Namespace) -> None:
    """Move an alias to a version, or try the version under it."""
    how = {"share": given.share, "shadow": given.shadow, "force": given.force}
    _print_ref(covey.model(given.ref).promote(given.alias, **how))


def _roll_back(covey: Client, given: Namespace) -> None:
    """End an alias's trial or undo its last move, and print the version that serves."""
    serving = covey.api.roll_back(given.ref)
    output.print_line(listings.ref_of(serving))


def _print_ref(model: Model) -> None:
    output.print_line(listings.ref_of(model.fields))


def _source(name: str) -> FileLike:
    if name != "-":
        return name
    if not sys.stdin or sys.stdin.isatty():
        raise OSError("Name a file, or pipe one in.")
    return sys.stdin.buffer


def _object(text: str) -> dict[str, Any]:
    try:
        is_json = text.lstrip().startswith(("{", "["))
        value = json.loads(text if is_json else Path(text).expanduser().read_bytes())
    except OSError as error:
        raise ArgumentTypeError(f"{text!r}: {error.strerror}") from None
    except ValueError as error:
        raise ArgumentTypeError(f"it is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise ArgumentTypeError("it must be a JSON object, in braces")
    return value


def _spec(text: str) -> dict[str, Any]:
    is_type = text.isidentifier() and not Path(text).is_file()
    return {"type": text} if is_type else _object(text)


def _field(text: str) -> tuple[list[str], object]:
    """A field's path, and its value: JSON, or else text."""
    name, is_set, value = text.partition("=")
    if not is_set:
        raise ArgumentTypeError(f"{text!r} is not FIELD=VALUE")
    with suppress(ValueError):
        value = json.loads(value)
    return name.split("."), value


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a count")
    return int(text)
