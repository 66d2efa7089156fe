"""Everything that the routes use. It is built once, at start-up."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

from anyio import CapacityLimiter
from starlette.types import Scope

from app.api.metrics import MetricsRecorder
from app.runtime.prediction_traffic import PredictionTraffic
from app.services.backend import Backend
from app.services.datasets import Datasets
from app.services.jobs import Jobs
from app.services.keys import Keys
from app.services.models import Models
from app.services.submissions import Submissions
from app.serving.lookup_cache import LookupCache


@dataclass(frozen=True, slots=True)
class AppState:
    backend: Backend
    datasets: Datasets
    jobs: Jobs
    keys: Keys
    models: Models
    submissions: Submissions
    lookups: LookupCache
    recorder: MetricsRecorder
    traffic: PredictionTraffic
    # Threads for the predictions that are too large for the event loop.
    scorers: Executor
    # Bounds the files being read at once, and so the memory that they take.
    ingestions: CapacityLimiter
    # Threads for explanations, reports and bootstrap estimates, apart from scorers.
    explainers: CapacityLimiter
    workers_warmed: Callable[[], bool]


def state_of(scope: Scope) -> AppState:
    state: AppState = scope["state"]["covey"]
    return state
