"""What a user may say about how to read a file."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from app.spec.values import ByName, Items
from app.spec.wording import explained

MOST_MISSING_TEXTS = 100

ColumnType = Literal["integer", "number", "boolean", "category", "text", "datetime"]
_Delimiter = Annotated[
    str,
    Field(pattern=r"^[\x01\t -!#-~]$"),
    explained(
        "A delimiter is one ASCII character, such as a comma, a semicolon, a tab or a "
        "space, and not a double quote"
    ),
]


class ReadOptions(BaseModel, extra="forbid", frozen=True):
    """How to read a file. Whatever is left out is worked out from the file itself."""

    delimiter: _Delimiter | None = Field(
        default=None,
        description="The one character between cells. A space stands for any run of "
        "spaces and tabs.",
    )
    quote: Literal['"', "'", "none"] | None = Field(
        default=None, description="The mark around a cell that holds the delimiter."
    )
    escape: Literal["double", "backslash"] | None = Field(
        default=None, description="How a quote is written inside a cell."
    )
    unquoted_missing: bool | None = Field(
        default=None,
        description="Whether `NA` and `NULL` are missing values unless they are "
        "quoted, as R and databases write them.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark."
    )
    thousands: Literal[",", ".", " ", "'"] | None = Field(
        default=None, description="The mark between groups of digits."
    )
    encoding: str | None = Field(
        default=None, description="A text encoding, such as `utf-8` or `shift_jis`."
    )
    header: bool | None = Field(
        default=None, description="Whether the table's first row names its columns."
    )
    header_rows: int | None = Field(
        default=None,
        ge=1,
        le=10,
        description="The rows that the header takes, with any group labels above the "
        "names and units below them.",
    )
    skip_rows: int | None = Field(
        default=None, ge=0, description="Lines above the table, such as a title."
    )
    skip_footer: int | None = Field(
        default=None,
        ge=0,
        le=100,
        description="Rows of notes or totals below the data.",
    )
    sheet: str | int | None = Field(
        default=None, description="A workbook's sheet: its name, or its place from 0."
    )
    day_first: bool | None = Field(
        default=None, description="Whether 01/02/2024 is in February."
    )
    latest_year: int | None = Field(
        default=None,
        ge=100,
        le=9999,
        description="Two-digit years stand for the hundred years that end with this "
        "one: with 2030, `45` is 1945.",
    )
    missing: list[str] = Field(
        default=[],
        max_length=MOST_MISSING_TEXTS,
        description="More texts that mean a missing value, in any column.",
    )
    not_missing: list[str] = Field(
        default=[],
        max_length=MOST_MISSING_TEXTS,
        description="Texts such as `NULL` or `NA` that stay labels in category and "
        "text columns.",
    )
    case_sensitive: Items[str] = Field(
        default=[],
        description="Columns whose labels stay apart if they differ only in case.",
    )
    types: ByName[ColumnType] = Field(
        default={}, description="Types for named columns, in place of inferred ones."
    )
    like: str | None = Field(
        default=None, description="The id of an earlier dataset to read this one as."
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "".encode(name)  # Unlike a lookup, this refuses codecs such as `zip`.
        except LookupError, ValueError:
            raise ValueError(f"{name!r} is not a known text encoding") from None
        return codecs.lookup(name).name

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.decimal is not None and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` must differ")
        return self

    def without_typing(self) -> Self:
        """For a model, whose own fields hold what `types` and `like` decided."""
        return self.model_copy(update={"types": {}, "like": None})
