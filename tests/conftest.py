"""The `slow` marker, and the databases that tests of every layer share."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.machine import Postgres

# Before any library reads them: tests share the cores, and report to no one.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

pytest.register_assert_rewrite("tests.support.answers", "tests.support.steps")

ACCEPTANCE = Path(__file__).parent / "acceptance"


def pytest_configure(config):
    config.addinivalue_line(
        "markers", 'slow: left out of the quick suite, which is `pytest -m "not slow"`'
    )


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(ACCEPTANCE):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def database_url(request):
    """The setting for an empty database of each kind."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return None
