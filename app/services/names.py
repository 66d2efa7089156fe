"""The names that users give to things."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from app.ids import MODEL_ID_PATTERN
from app.limits import MAX_NAME_LENGTH
from app.spec.wording import explained


def _check_model_name(name: str) -> str:
    if re.search(r"[/@\x00-\x1f\x7f]", name) or not name.strip(". "):
        raise ValueError(
            "A model's name goes into URLs, so it cannot hold '/', '@' or control "
            "characters, or be only dots and spaces"
        )
    if re.fullmatch(MODEL_ID_PATTERN, name):
        raise ValueError("A model's name cannot look like a model's id")
    return name


def _check_alias(alias: str) -> str:
    if alias == "latest":
        raise ValueError("'latest' always means the newest version; pick another alias")
    return alias


DisplayName = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
ModelName = Annotated[DisplayName, AfterValidator(_check_model_name)]
_CHARACTERS = "has up to 64 letters (A to Z), digits, dots, dashes and underscores"
WorkspaceName = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"),
    explained(f"A workspace's name starts with a letter or digit, and {_CHARACTERS}"),
]
Alias = Annotated[
    str,
    Field(pattern=r"^[A-Za-z][A-Za-z0-9._-]{0,63}$"),
    explained(f"An alias starts with a letter, and {_CHARACTERS}"),
    AfterValidator(_check_alias),
]


def dataset_name(filename: str) -> str:
    """`sales` for `C:\\data\\sales.csv.gz`."""
    base = re.split(r"[/\\]", filename)[-1]
    stem = re.sub(r"(?i)(\.[a-z]{2,7})?(\.(gz|bz2|xz|zst|zip))?$", "", base, count=1)
    return stem[:MAX_NAME_LENGTH] or "dataset"


def model_name(dataset: str, target: str) -> str:
    """`sales-net_price` for the column `Net_Price` of `Sales`."""
    words = re.findall(r"\w+", f"{dataset} {target}".lower())
    return "-".join(words)[:MAX_NAME_LENGTH] or "model"
