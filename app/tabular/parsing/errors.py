"""The error for a cell that cannot be read as its column's type."""

from app.tabular.parsing.text import quote


class BadCellError(Exception):
    """A cell cannot be read. `option` is the read option that could fix it."""

    def __init__(self, row: int, problem: str, option: str | None = None) -> None:
        super().__init__(problem)
        self.row = row
        self.problem = problem
        self.option = option
        self.column = ""  # For the caller to fill in.

    @property
    def code(self) -> str:
        ambiguous = self.option in ("decimal", "day_first")
        return "ambiguous_value" if ambiguous else "invalid_value"

    def describe(self, location: str) -> str:
        return f"In {location}, column {quote(self.column)}: {self.problem}."
