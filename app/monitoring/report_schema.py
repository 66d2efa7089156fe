"""What a model's monitor shows."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from app.errors import Notice
from app.ml.metrics.estimates import Metrics
from app.ml.monitoring.drift_schema import LiveDrift
from app.monitoring.keeping import MonitorSettings

Step = Literal["minute", "hour", "day", "week", "month"]


def _in_utc(time: datetime) -> datetime:
    # Nearer the ends of datetime's range, a change of zone could overflow.
    if not 1970 <= time.year < 9000:
        raise ValueError("It must be in the years 1970 to 8999")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


# A time that a caller gives. Without a zone it is in UTC.
Moment = Annotated[datetime, AfterValidator(_in_utc)]


class Accuracy(BaseModel):
    outcomes: int = Field(description="The predictions whose outcome is known.")
    metrics: Metrics | None = Field(description="Of those, if there are any.")


class Period(Accuracy, LiveDrift):
    """An outcome counts in the period of its prediction."""

    start: datetime
    rows: int


class OtherVersion(Accuracy):
    model_id: str
    version: int
    rows: int
    paired: int = Field(description="The outcomes that both versions predicted.")
    differences: Metrics | None = Field(
        description="On those: its metrics less the monitored version's, with paired "
        "95% intervals."
    )


class Monitor(Accuracy, LiveDrift):
    """One version's traffic from `since` to `until`, against its training."""

    model_id: str
    version: int
    since: datetime
    until: datetime
    step: Step
    rows: int = Field(description="That it scored, over all protocols and batch jobs.")
    drifting: bool = Field(description="Whether a `model.drifted` episode is open now.")
    degraded: bool = Field(description="The same for `model.degraded`.")
    settings: MonitorSettings
    periods: list[Period] = Field(description="Those with traffic, the oldest first.")
    versions: list[OtherVersion] = Field(
        description="The name's other versions that had traffic: the newest 10."
    )
    warnings: list[Notice]
