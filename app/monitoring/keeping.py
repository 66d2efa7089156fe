"""What a user asks to have kept of a name's predictions."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from app.ml.plan.model import Model
from app.ml.recipe.summary import Summary
from app.spec.base import Strict
from app.tabular.parsing.text import normalize


def _check_column(name: str) -> str:
    if not (name := normalize(name)) or "\0" in name:
        raise ValueError("It must be a column's name")
    return name


ColumnName = Annotated[str, Field(max_length=1_000), AfterValidator(_check_column)]
ColumnRole = Literal["weight", "group", "time"]


class MonitorSettings(Strict):
    """What is kept of the predictions of every version of a name, besides counts."""

    id_column: ColumnName | None = Field(
        default=None,
        description="Predictions are kept by this column of the requests, so that "
        "outcomes can be joined to them. It need not be a feature.",
    )
    keep_rows: float = Field(
        default=0, ge=0, le=1, description="The share of rows to keep for retraining."
    )
    keep_days: float = Field(
        default=90,
        gt=0,
        le=3_650,
        description="Predictions, rows and outcomes are deleted this long after they "
        "arrived.",
    )


@dataclass(frozen=True, slots=True)
class Keeping:
    """`MonitorSettings` for one version, if they keep anything."""

    id_column: str | None
    row_share: float
    # Not inputs, but needed to train the same way again.
    other_columns: tuple[str, ...]

    @classmethod
    def of(cls, settings: MonitorSettings, summary: Summary) -> Self | None:
        if settings.id_column is None and not settings.keep_rows:
            return None
        return cls(
            settings.id_column, settings.keep_rows, tuple(other_columns(summary))
        )

    def sent_names(self, model: Model) -> list[str]:
        """The columns of which the model's matrix does not say enough."""
        names = [] if self.id_column is None else [self.id_column]
        if self.row_share:
            names += [field.name for field in model.fields if field.is_categorical]
            names += self.other_columns
        return names


def other_columns(summary: Summary) -> dict[str, ColumnRole]:
    validation, inputs = summary.validation, {summary.target, *summary.inputs}
    roles: dict[str | None, ColumnRole] = {
        summary.options.weight: "weight",
        validation.group: "group",
        validation.time: "time",
    }
    return {name: role for name, role in roles.items() if name and name not in inputs}
