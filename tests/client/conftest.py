"""One real server, whose requests may hold only 1 MB, so small tables are large."""

from contextlib import closing

import pandas as pd
import pytest

from benchmarks.harness import Server
from covey import Client
from tests.client.parts import CUSTOMERS, TREE, Proxy
from tests.support.served import in_new_workspace


@pytest.fixture(scope="session")
def server():
    with Server(workers=1, max_request_mb=1) as server:
        yield server


@pytest.fixture
def key(server):
    """An admin's, in an empty workspace."""
    with in_new_workspace(server) as client:
        return client.headers["Authorization"].removeprefix("Bearer ")


@pytest.fixture
def covey(server, key):
    with Client(server.url, key) as client:
        yield client


@pytest.fixture
def proxy(server):
    with closing(Proxy(server.url)) as proxy:
        yield proxy


@pytest.fixture
def proxied(proxy, key):
    with Client(proxy.url, key) as client:
        yield client


@pytest.fixture
def customers():
    return pd.read_csv(CUSTOMERS)


@pytest.fixture
def churn(covey):
    return covey.train(CUSTOMERS, "churned", name="churn", spec=TREE).promote()
