"""What a task is given besides its payload: the store, threads and a cluster."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from app.ml.context import Context
from app.monitoring.kept_files import JOB_SUFFIX
from app.settings import Settings
from app.storage.store import Store

if TYPE_CHECKING:
    from app.jobs.dask.client import DaskCluster


@dataclass(frozen=True)
class TaskContext:
    store: Store
    # The folder of the store that the task may write, besides `kept_folder`.
    folder: str
    threads: int
    # Takes a fraction and a stage, from any thread. Raises once the task should stop.
    report: Callable[[float, str], None]
    cluster: DaskCluster | None = None

    @property
    def kept_folder(self) -> str:
        return self.folder + JOB_SUFFIX

    def context(self) -> Context:
        """The whole job's context. If there is a cluster, this waits until it is up."""
        if self.cluster is None:
            return Context.local(self.threads, self.report)
        return self.cluster.context(self.threads, self.report)

    @contextmanager
    def open[Value](
        self, opener: Callable[[Store], AbstractContextManager[Value]]
    ) -> Iterator[Value]:
        """Open a stored value. Dask workers call `opener` too, so it is never sent."""
        with opener(self.store) as value:
            if self.cluster is not None:
                self.cluster.share_stored(value, opener)
            yield value


def cluster_for(settings: Settings, job_id: str) -> DaskCluster | None:
    """A new job's view of the cluster, if the settings name one. It must be closed."""
    if settings.dask_scheduler is None:
        return None
    from app.jobs.dask.client import DaskCluster

    return DaskCluster(settings, job_id)
