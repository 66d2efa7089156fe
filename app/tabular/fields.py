"""One input of a trained model: all that is needed to read it from a request."""

from pydantic import BaseModel

from app.tabular.columns import ColumnType, Spelling


class Field(BaseModel, frozen=True):
    """A column as a model knows it. A category's code is its index in `categories`."""

    name: str
    type: ColumnType
    spelling: Spelling = Spelling()
    categories: tuple[str, ...] = ()
