"""What turns up while a request's rows are read: new texts, and causes for warnings."""

import numpy as np

from app.errors import Notice
from app.tabular.fields import Field
from app.tabular.parsing.text import quote


class Findings:
    """Keeps one warning of each kind about each column."""

    __slots__ = ("_warnings", "texts")

    def __init__(self) -> None:
        self.texts: dict[float, str] = {}  # As in `Rows`.
        self._warnings: dict[tuple[str, str], Notice] = {}

    @property
    def warnings(self) -> list[Notice]:
        return list(self._warnings.values())

    def unseen(self, field: Field, example: object) -> None:
        """A level that training never saw."""
        if isinstance(
            example, np.generic
        ):  # Show every digit that a float32 is read with.
            example = example.item()
        way = "by their words" if field.reads_words else "as unknown"
        text = (
            f"that training never saw, such as {quote(example)}. They are scored {way}."
        )
        self._warn("unseen_category", field, text)

    def other_case(self, field: Field, given: str, level: str) -> None:
        text = f"in another case: {quote(given)} is read as {quote(level)}."
        self._warn("merged_case", field, text)

    def _warn(self, code: str, field: Field, text: str) -> None:
        if (code, field.name) not in self._warnings:
            message = f"Column {quote(field.name)} has values {text}"
            self._warnings[code, field.name] = Notice(
                code=code, message=message, column=field.name
            )
