"""What a drift check answers for one column."""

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
