"""Bootstrap estimates of one column's mean, median or standard deviation."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from app.errors import InvalidInputError
from app.ml.data.source import DataSource
from app.ml.recipe.columns import named
from app.ml.scaling import unit_of
from app.spec.base import Strict
from app.spec.values import Amount, ProperShare, Seed, Several, count_of

MOST_DRAWS = 100_000_000

_DRAWS_AT_ONCE = 100_000
_STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "std": partial(np.std, ddof=1),
}


class BootstrapRequest(Strict):
    column: str
    statistic: Literal["mean", "median", "std"] = "mean"
    n_resamples: Several = Field(default=1000, le=100_000)
    max_samples: Amount | None = Field(
        default=None,
        description="Rows in each resample: a share or a count. By default all, or as "
        "many as one request may draw. The spread is rescaled to the whole column.",
    )
    confidence: ProperShare = 0.95
    seed: Seed = 0


class BootstrapEstimate(BaseModel):
    estimate: float = Field(description="The statistic of the whole column.")
    resampled_mean: float
    standard_error: float
    low: float
    high: float
    rows: int = Field(description="The rows that have a value.")
    resample_rows: int


def estimate_column(source: DataSource, request: BootstrapRequest) -> BootstrapEstimate:
    """The percentile bootstrap, over the rows that have a value."""
    column = named({c.name: c for c in source.columns}, request.column, "column")
    rows = source.rows - column.missing
    if column.type not in ("integer", "number", "boolean") or rows < 2:
        fault = "has fewer than two values" if rows < 2 else "is not numeric"
        detail = f"Column '{column.name}' {fault}, so it has no {request.statistic}."
        raise InvalidInputError("invalid_column", detail, ("column",))
    size = _resample_size(request, rows)
    cells = source.read([column.name])[0].drop_null()
    values = cells.cast(pa.float64(), safe=False).to_numpy()
    unit = unit_of(values)
    values = values / unit
    statistic = _STATISTICS[request.statistic]
    rng, each = np.random.default_rng(request.seed), max(_DRAWS_AT_ONCE // size, 1)
    blocks = np.diff([*range(0, request.n_resamples, each), request.n_resamples])
    resampled = np.concatenate(
        [statistic(values[rng.integers(rows, size=(n, size))], axis=1) for n in blocks]
    )
    estimate = float(statistic(values))
    # Smaller resamples vary more, by the root of the ratio of sizes.
    rescaled = estimate + (resampled - estimate) * np.sqrt(size / rows)
    tail = (1 - request.confidence) / 2
    low, high = np.quantile(rescaled, [tail, 1 - tail])
    return BootstrapEstimate(
        estimate=estimate * unit,
        resampled_mean=resampled.mean() * unit,
        standard_error=rescaled.std(ddof=1) * unit,
        low=low * unit,
        high=high * unit,
        rows=rows,
        resample_rows=size,
    )


def _resample_size(request: BootstrapRequest, rows: int) -> int:
    asked, most = request.max_samples, MOST_DRAWS // request.n_resamples
    if asked is None:
        return min(rows, most)
    size = count_of(asked, rows)
    if asked > rows:
        reason = f"the column has only {rows:,} values"
    elif size < 2:
        reason = "that leaves a resample fewer than two rows"
    elif size > most:
        reason = (
            f"{request.n_resamples:,} resamples of {size:,} rows pass the limit of "
            f"{MOST_DRAWS:,} draws"
        )
    else:
        return size
    detail = f"'max_samples' is {asked}, but {reason}."
    raise InvalidInputError("invalid_request", detail, ("max_samples",))
