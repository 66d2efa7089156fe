"""Covey's client.

from covey import Client

model = Client().train(frame, target="churned", name="churn")
model.predict(new_rows)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from covey.errors import CoveyError, CoveyWarning, JobError, UnreachableError
from covey.files import File
from covey.version import __version__

__all__ = [
    "Client",
    "CoveyError",
    "CoveyWarning",
    "Dataset",
    "File",
    "Job",
    "JobError",
    "Model",
    "UnreachableError",
    "__version__",
]

if TYPE_CHECKING:
    from covey.client import Client
    from covey.datasets import Dataset
    from covey.jobs import Job
    from covey.models import Model
else:
    # So that `covey --help` and the server's commands do not wait for httpx.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'covey' has no attribute {name!r}")
        return getattr(import_module("covey.client"), name)

    def __dir__():
        return __all__
