"""An API and a worker behind PgBouncer in transaction mode, with no setting for it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest

from app.services.backups import back_up, restore
from app.settings import Settings
from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support import steps
from tests.support.installation import Installation
from tests.support.machine import PgBouncer

pytestmark = pytest.mark.xdist_group("pgbouncer")

PROMISED_S = 2


@pytest.fixture(scope="module")
def pooler(postgres):
    with closing(PgBouncer(postgres)) as pooler:
        yield pooler


@pytest.fixture(scope="module")
def shared(postgres, pooler, tmp_path_factory):
    return {
        "database_url": pooler.url(postgres.new_database()),
        "data_dir": tmp_path_factory.mktemp("pooled"),
    }


@pytest.fixture(scope="module")
def pooled(shared):
    with Server(workers=1, **shared) as server:
        yield server


def test_uploads_jobs_and_a_backup_share_a_few_server_connections(
    postgres, pooler, pooled, shared, tmp_path
):
    with pooled.client() as covey, ThreadPoolExecutor(12) as pool:
        datasets = list(pool.map(lambda _: steps.upload(covey), range(60)))
        models = [pool.submit(steps.train, covey, dataset) for dataset in datasets[:8]]
        saved = back_up(Settings(**shared), tmp_path / "backup")
        assert len({model.result()["id"] for model in models}) == 8
    assert len(saved.folders) >= 60
    empty = Settings(
        database_url=pooler.url(postgres.new_database()), data_dir=tmp_path
    )
    assert restore(empty, tmp_path / "backup") == saved

    with ExitStack() as stack:  # Open transactions, so each has another backend.
        for _ in range(pooler.POOL_SIZE):
            connection = stack.enter_context(psycopg.connect(shared["database_url"]))
            left_behind = connection.execute(
                "SELECT (SELECT count(*) FROM pg_listening_channels()),"
                " (SELECT count(*) FROM pg_prepared_statements),"
                " current_setting('idle_in_transaction_session_timeout')"
            )
            assert left_behind.fetchone() == (0, 0, "0")


def test_what_another_process_changes_takes_effect_in_time(pooled, shared):
    with closing(Installation(**shared)) as other:
        with other.database.writing() as connection:
            limit = "SHOW idle_in_transaction_session_timeout"
            assert connection.exec_driver_sql(limit).scalar() == "30s"
        key, secret = other.new_key()
        with pooled.client(secret) as covey, ThreadPoolExecutor(1) as pool:
            for version in (1, 2):
                job = other.submit()
                eventually(lambda job=job: other.job(job).attempts, PROMISED_S)
                model = covey.finish({"id": job.id, "status": "queued"})["model_id"]
                other.set_alias(model, workspace=key.workspace)
                if version == 1:
                    covey.predict("churn", steps.ROWS)
            eventually(
                lambda: covey.predict("churn", steps.ROWS)["version"] == 2, PROMISED_S
            )

            with steps.frozen(pooled.workers()):
                job = other.submit()
                poll = pool.submit(covey.wait, {"id": job.id, "status": "queued"})
                steps.running(covey, {"id": job.id})
                other.cancel(job)
                assert poll.result(PROMISED_S)["status"] == "cancelled"

            other.keys.revoke(key.workspace, key.id)
            eventually(lambda: covey.get("/v1/jobs").status_code == 401, PROMISED_S)
