"""How much of each kind of work one HTTP process takes on at once."""

from collections import Counter, defaultdict

from app.isolation.memory_budget import MemoryBudget
from app.limits import MAX_CONNECTIONS, MAX_OPEN_REQUESTS
from app.runtime.fair_limiter import FairLimiter
from app.runtime.resource_limits import (
    request_memory_bytes,
    usable_cores,
    workspace_memory_bytes,
)
from app.settings import MEGABYTE, Settings


class Limiters:
    """Each kind has its own, so that slow work never stands before quick work.

    A request that needs several takes them in this order, so none can deadlock.
    """

    def __init__(self, settings: Settings, open_files: int) -> None:
        # The other half of the files is for models, uploads and the database.
        self.max_connections = min(MAX_CONNECTIONS, open_files // 2)
        self.max_open_requests = min(MAX_OPEN_REQUESTS, self.max_connections // 2)
        self.open_requests: Counter[str] = Counter()
        self.request_memory_bytes = request_memory_bytes(settings)
        workspace_bytes = workspace_memory_bytes(settings)
        self.memory_budgets: dict[str, MemoryBudget] = defaultdict(
            lambda: MemoryBudget(workspace_bytes)
        )

        cores = usable_cores()
        self.bodies = FairLimiter(32)
        self.large_body_bytes = FairLimiter(4 * settings.max_request_mb * MEGABYTE)
        self.uploads = FairLimiter(16)
        self.downloads = FairLimiter(16)
        self.dataset_descriptions = FairLimiter(8)
        self.answers = FairLimiter(16)  # From a child process, until they are sent.
        # These run on threads.
        self.queries = FairLimiter(4)
        self.small_predictions = FairLimiter(cores + 1)
        # These run in child processes.
        self.large_predictions = FairLimiter(max(2, cores))
        self.ingestions = FairLimiter(2)
        self.csv_downloads = FairLimiter(4)
        self.row_pages = FairLimiter(2)
        # Checking a job or a large JSON body, and reading a small upload.
        self.quick_tasks = FairLimiter(max(2, cores))
        self.outcomes = FairLimiter(2)
        self.analyses = FairLimiter(max(2, cores // 2))
