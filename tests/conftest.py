"""The markers, and the databases and services that tests of every layer share."""

import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from tests.support.machine import Postgres

# Before any library reads them: tests share the cores, and report to no one.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
threadpool_limits(1, "blas")  # A plugin may have loaded NumPy already.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

pytest.register_assert_rewrite(
    "tests.support.answers", "tests.support.installation", "tests.support.steps"
)

ACCEPTANCE, ML = (Path(__file__).parent / name for name in ("acceptance", "ml"))


def pytest_configure(config):
    config.addinivalue_line(
        "markers", 'slow: left out of the quick suite, which is `pytest -m "not slow"`'
    )
    config.addinivalue_line("markers", "ml: a test of the learning core")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(ACCEPTANCE):
            item.add_marker(pytest.mark.slow)
        elif item.path.is_relative_to(ML):
            item.add_marker(pytest.mark.ml)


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


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Opens an `Installation` with the given settings, in the test's data folder."""
    # Imported late, so that NumPy finds the variables that are set above.
    from tests.support.installation import Installation

    for name in [name for name in os.environ if name.startswith("COVEY_")]:
        monkeypatch.delenv(name)
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            closing(Installation(**{"data_dir": tmp_path / "data"} | settings))
        )


@pytest.fixture
def app(install):
    """On SQLite: for behaviour that the kind of database has no part in."""
    return install()


@pytest.fixture
def each_app(install, database_url):
    """On SQLite, then on Postgres."""
    return install(database_url=database_url)
