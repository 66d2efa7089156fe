"""What is known of a table once it has been read: its columns' types and profiles."""

from typing import Literal

from pydantic import BaseModel, Field

from app.errors import Notice
from app.tabular.options import ColumnType, ReadOptions

__all__ = ["Column", "ColumnType", "Profile", "Spelling", "TopValue"]


class Spelling(BaseModel, frozen=True):
    """How a column's text was read, so that the same text means the same later."""

    decimal: Literal[".", ","] | None = Field(
        default=".", description="The decimal mark. Null if it is in doubt."
    )
    thousands: str | None = Field(
        default=None, description="The mark between groups of digits, if one was used."
    )
    unit: str | None = Field(
        default=None, description="The currency or unit that numbers carried."
    )
    day_first: bool | None = Field(
        default=None,
        description="Whether 01/02/2024 is in February, if dates were so written.",
    )
    latest_year: int | None = Field(
        default=None,
        description="Two-digit years stand for the hundred years that end with this "
        "one. Null means 2068.",
    )
    duration: bool = Field(
        default=False,
        description="Whether the numbers are seconds, which may be written as "
        "`26:30:00` or `PT1H30M`.",
    )
    missing: tuple[str, ...] = Field(
        default=(),
        description="Texts that were declared to mean a missing value, or found to "
        "among labels.",
    )
    ignore_case: bool = Field(
        default=False, description="Whether `Pro` is the same label as `pro`."
    )


class TopValue(BaseModel, frozen=True):
    """One of a column's commonest values."""

    value: bool | int | float | str
    count: int


class Column(BaseModel, frozen=True):
    """One column of a dataset."""

    name: str
    type: ColumnType
    missing: int = Field(default=0, description="Rows without a value.")
    distinct: int = Field(
        default=0,
        description="Different values. An estimate above 100,000, or above 4,000,000 "
        "divided by the number of columns, or above a tenth of those in a `number` "
        "column; always exact up to 1,024.",
    )
    spelling: Spelling = Spelling()
    min: int | float | str | None = Field(
        default=None, description="Of numbers, or of dates in ISO 8601."
    )
    max: int | float | str | None = None
    mean: float | None = None
    std: float | None = None
    top: tuple[TopValue, ...] = Field(
        default=(),
        description="The commonest values of a category or boolean column, except any "
        "of over 1,000 characters.",
    )

    @property
    def holds_strings(self) -> bool:
        return self.type in ("category", "text")

    def ignoring_case(self) -> Column:
        spelling = self.spelling.model_copy(update={"ignore_case": True})
        return self.model_copy(update={"spelling": spelling})


class Profile(BaseModel, frozen=True):
    """A whole table: its size, its columns, and how its file was read."""

    rows: int
    columns: list[Column]
    options: ReadOptions = ReadOptions()
    warnings: list[Notice] = []
    file_width: int = 0  # With the empty, unnamed columns that are left out.
    file_digest: str | None = None

    @property
    def file_columns(self) -> list[str]:
        """The columns' names. With no header, places count, so empty ones do too."""
        names = [column.name for column in self.columns]
        if self.options.header is not False:
            return names
        width = self.file_width or int(names[-1].removeprefix("column_"))
        return [f"column_{place}" for place in range(1, width + 1)]

    @property
    def options_as_read(self) -> ReadOptions:
        """Options that leave nothing to work out, so the file gives the same rows."""
        has_footer = any("below the table" in w.message for w in self.warnings)
        # A dataset may be older than these options.
        defaults = ReadOptions(
            quote='"',
            escape="double",
            unquoted_missing=False,
            header_rows=1,
            skip_footer=None if has_footer else 0,
        )
        return defaults.model_copy(update=self.options.model_dump(exclude_none=True))
