"""One input of a trained model: all that is needed to read it from a request."""

from pydantic import BaseModel

from app.tabular.columns import ColumnType, Spelling


class Field(BaseModel, frozen=True):
    """A column as a model knows it. A category's code is its index in `categories`.

    Numbers that are only labels, such as ids, keep their `type` and have `categories`.
    A text has them only if its values repeat.
    """

    name: str
    type: ColumnType
    spelling: Spelling = Spelling()
    categories: tuple[str, ...] = ()
    reads_words: bool = False  # always of a text, and of a category of phrases

    @property
    def holds_strings(self) -> bool:
        return self.type in ("category", "text")

    @property
    def is_categorical(self) -> bool:
        return self.holds_strings or bool(self.categories)

    @property
    def numeric_levels(self) -> list[int] | list[float]:
        """The `categories` of a column of numbers."""
        if self.type == "integer":
            return [int(level) for level in self.categories]
        return [float(level) for level in self.categories]

    def as_stored(self) -> Field:
        """For a stored table, whose numbers and dates are parsed already."""
        return (
            self
            if self.holds_strings
            else self.model_copy(update={"spelling": Spelling()})
        )
