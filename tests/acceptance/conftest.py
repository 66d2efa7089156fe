"""Real servers. Each takes seconds to start, so tests share them, in own workspaces."""

import pytest

from benchmarks.harness import Server
from tests.support.served import in_new_workspace, served


@pytest.fixture(scope="session")
def server():
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server(postgres):
    with Server(database_url=postgres.new_database()) as server:
        yield server


@pytest.fixture(scope="session", params=["server", "postgres_server"])
def each_server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def api(server):
    """A client in the workspace of the models that prediction tests share."""
    with server.client(served(server).key) as client:
        yield client


@pytest.fixture
def covey(server):
    """On SQLite: for behaviour that the database has no part in."""
    with in_new_workspace(server) as client:
        yield client


@pytest.fixture
def each_covey(each_server):
    """On SQLite, then on Postgres."""
    with in_new_workspace(each_server) as client:
        yield client


@pytest.fixture
def postgres_covey(postgres_server):
    with in_new_workspace(postgres_server) as client:
        yield client
