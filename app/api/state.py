"""Everything that the routes use. It is built once, at start-up."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

from starlette.types import Scope

from app.api.limiters import Limiters
from app.api.metrics import MetricsRecorder
from app.api.shadows import Shadows
from app.isolation.pool import IsolationPool
from app.runtime.last_prediction import LastPrediction
from app.services.backend import Backend
from app.services.datasets import Datasets
from app.services.jobs import Jobs
from app.services.keys import Keys
from app.services.models import Models
from app.services.monitoring.recorder import TrafficRecorder
from app.serving.batching import Batcher
from app.serving.lookup_cache import LookupCache


@dataclass(frozen=True, slots=True)
class AppState:
    backend: Backend
    datasets: Datasets
    jobs: Jobs
    keys: Keys
    models: Models
    lookups: LookupCache
    batcher: Batcher
    recorder: MetricsRecorder
    traffic: TrafficRecorder
    shadows: Shadows
    last_prediction: LastPrediction
    limiters: Limiters
    processes: IsolationPool
    # For the work that `limiters` have admitted.
    threads: Executor
    warmed: Callable[[], bool]


def state_of(scope: Scope) -> AppState:
    state: AppState = scope["state"]["covey"]
    return state
