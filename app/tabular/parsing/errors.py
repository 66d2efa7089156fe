"""The error for cells that cannot be read as their column's type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from app.errors import InvalidInputError
from app.tabular.parsing.text import Indices, quote

# These settle all the cells of a column that can be read in two ways.
AMBIGUITY_OPTIONS = ("decimal", "day_first", "latest_year")


@dataclass(frozen=True)
class BadCells:
    """The cells of a column that have the same problem."""

    rows: Indices
    texts: pa.Array
    problem: str  # What is said of each, such as "is not a number".
    option: str


class BadCellError(Exception):
    """A cell cannot be read. `option` is the read option that could fix it.

    It is the first of `bad_cells`, unless its problem is not with its text.
    """

    def __init__(
        self,
        row: int,
        problem: str,
        option: str | None = None,
        bad_cells: Sequence[BadCells] = (),
    ) -> None:
        super().__init__(problem)
        self.row = row
        self.problem = problem
        self.option = option
        self.bad_cells = bad_cells
        self.column = ""  # For the caller to fill in.

    @classmethod
    def of(cls, bad_cells: Sequence[BadCells]) -> BadCellError:
        first = min(bad_cells, key=lambda bad: int(bad.rows[0]))
        problem = f"{quote(first.texts[0].as_py())} {first.problem}"
        return cls(int(first.rows[0]), problem, first.option, bad_cells)

    @property
    def code(self) -> str:
        return error_code(self.option)

    def describe(self, location: str) -> str:
        return f"In {location}, column {quote(self.column)}: {self.problem}."

    def refusal(self, locate: Callable[[int], str]) -> InvalidInputError:
        return InvalidInputError(self.code, self.describe(locate(self.row)))


def error_code(option: str | None) -> str:
    return "ambiguous_value" if option in AMBIGUITY_OPTIONS else "invalid_value"
