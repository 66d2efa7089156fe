"""What a user may note on a model or a dataset."""

from typing import Annotated, Any

from pydantic import Field

from app.limits import MAX_DESCRIPTION_LENGTH, MAX_TAGS
from app.services.names import DisplayName
from app.spec.base import Strict
from app.spec.values import Items


class DescriptionRequest(Strict):
    """A field that is left out stays as it is. Null empties it."""

    description: Annotated[str, Field(max_length=MAX_DESCRIPTION_LENGTH)] | None = None
    tags: Annotated[Items[DisplayName], Field(max_length=MAX_TAGS)] | None = Field(
        default=None, description="They replace the ones that it has."
    )

    def changes(self) -> dict[str, Any]:
        tags = list(dict.fromkeys(self.tags or ()))
        values = {"description": self.description or "", "tags": tags}
        return {name: values[name] for name in self.model_fields_set}
