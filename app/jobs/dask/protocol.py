"""What a job's process and the Dask workers send each other."""

from dataclasses import dataclass
from importlib.metadata import version

# Workers publish `{"key": task key, "fraction": share done}` under this event topic.
PROGRESS_TOPIC = "covey-progress"
VERSION = version("covey")


@dataclass(frozen=True)
class SerializedWorkUnit:
    """A `WorkUnit` and its function. The bytes are pickles made by `References`."""

    job: str
    storage_url: str
    openers: tuple[bytes, ...]  # for each shared value, a function that opens it
    function: bytes  # compressed
    work_unit: bytes
