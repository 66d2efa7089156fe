"""What a drift check answers for a table or for live traffic."""

from pydantic import BaseModel, Field


class ColumnDrift(BaseModel):
    column: str
    psi: float = Field(description="The population stability index; 0 is no change.")
    p_value: float = Field(description="The chance of such a change from sampling.")
    drifted: bool = Field(description="`psi` is 0.1 or more, and not by chance.")
    missing: float = Field(description="The share of rows without a value.")
    training_missing: float
    unseen: float = Field(
        description="The share of rows with a new category, or out of training's range."
    )


_DRIFT = (
    "The population stability index, less what sampling alone would give. 0 is no "
    "change. Null without rows."
)
_DRIFTED = "`drift` is 0.1 or more, and not by chance"


class LiveColumnDrift(BaseModel):
    name: str
    drift: float | None = Field(description=_DRIFT)
    drifted: bool = Field(description=f"{_DRIFTED}; or the column has gone empty.")
    missing_share: float | None = Field(description="Of rows without a value.")
    unseen_share: float | None = Field(
        description="Of rows with a new category, or out of training's range."
    )
    training_missing_share: float


class PredictionDrift(BaseModel):
    drift: float | None = Field(description=_DRIFT)
    drifted: bool = Field(description=f"{_DRIFTED}.")
    mean: float | None = Field(
        description="Of the predictions, or of the positive class's probabilities. "
        "Null with more than two classes."
    )
    training_mean: float | None


class LiveDrift(BaseModel):
    columns: list[LiveColumnDrift] = Field(description="The largest drift first.")
    prediction: PredictionDrift
