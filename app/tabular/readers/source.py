"""What every file format is read into: named columns, a batch of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from app.errors import InvalidInputError, Notice, TooLargeError
from app.limits import MAX_COLUMNS
from app.tabular.faults import Faults
from app.tabular.options import ReadOptions
from app.tabular.parsing.cells import RawColumn
from app.tabular.parsing.text import normalize, quote

MAX_ROW_BYTES = 16 << 20


@dataclass(frozen=True)
class RawBatch:
    """Some rows of a file, not yet typed. `locate` says where a row is: "line 7"."""

    columns: Sequence[RawColumn]
    locate: Callable[[int], str]

    def __len__(self) -> int:
        return len(self.columns[0])


@dataclass
class RawTable:
    """An opened file. `batches` can be called again, and starts from the top."""

    header: list[str]  # As written: a name may be empty, or stand twice.
    batches: Callable[[], Iterator[RawBatch]]
    options: ReadOptions
    notices: list[Notice] = field(default_factory=list)  # Complete after a full read.
    types: list[pa.DataType] | None = None  # In formats that declare them.
    # The caller may add the types of columns, by index, that it knows to hold plain
    # numbers. A reader of text may then skip the text, for as long as that holds.
    numeric_types: dict[int, pa.DataType] = field(default_factory=dict)
    # A reader adds the rows that it cannot give, and `batches` ends by raising them.
    faults: Faults = field(default_factory=Faults)
    is_delimited: bool = False
    has_nulls: bool = False  # Its format needs no word for a missing value.

    def __post_init__(self) -> None:
        check_width(len(self.header))

    def notify(self, *notices: Notice) -> None:
        """Add those that an earlier pass has not."""
        self.notices += [notice for notice in notices if notice not in self.notices]


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InvalidInputError(
            "too_many_columns",
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.",
        )


def batch_bytes(columns: int) -> int:
    """The size of a batch. A wide one is larger, as each column has a fixed cost."""
    return min(max(2 << 20, columns << 15), 16 << 20)


def unique_names(header: Sequence[str]) -> list[str]:
    """A name for each column: `column_3` for an empty one, `x_2` for a second `x`."""
    written = [normalize(name) for name in header]
    taken = set(written)
    counts: dict[str, int] = {}
    names = []
    for index, name in enumerate(written, 1):
        stem = unique = name or f"column_{index}"
        if not name or name in counts:
            while unique in taken:
                counts[stem] = counts.get(stem, 1) + 1
                unique = f"{stem}_{counts[stem]}"
            taken.add(unique)
        counts.setdefault(stem, 1)
        names.append(unique)
    return names


def renamed_notice(written: str, name: str) -> Notice:
    message = f"The header has {quote(written)} twice. One is now named {quote(name)}."
    return Notice(code="renamed_column", message=message, column=name)


def too_large_error(max_bytes: int) -> TooLargeError:
    return TooLargeError(
        "too_large",
        f"Unpacked, the file is larger than the limit of {max_bytes / 2**20:,.6g} MB.",
    )


def unreadable_error(what: str, cause: object) -> InvalidInputError:
    reason = str(cause).strip().partition("\n")[0][:200]
    return InvalidInputError(
        "unreadable_file", f"The file cannot be read as {what}: {reason}"
    )


def no_rows_error() -> InvalidInputError:
    return InvalidInputError("empty_file", "The file is empty: it has no rows of data.")
