import pytest

from app.jobs.worker import slot
from tests.support.scripted_child import Children


@pytest.fixture
def children(monkeypatch):
    """The scripted processes that slots start, and pauses that are too short to see."""
    monkeypatch.setattr(slot, "ChildProcess", children := Children())
    monkeypatch.setattr(slot, "_RETRY_S", 0.02)
    return children
