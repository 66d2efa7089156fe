"""A site on loopback: Postgres, S3, Dask over TLS, and servers that share no disk."""

import subprocess
import sys
import uuid
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import httpx
import psutil
import pytest

from benchmarks.dask_cluster import DaskCluster
from benchmarks.harness import Server, free_port
from benchmarks.watching import eventually
from tests.acceptance.deployment.parts import answers, certificates
from tests.support.steps import frozen


class S3:
    """moto, with one bucket."""

    def __init__(self):
        self.port = free_port()
        port = str(self.port)
        self.url = f"http://127.0.0.1:{port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def new_bucket(self):
        name = uuid.uuid4().hex
        eventually(lambda: answers(self.url))
        httpx.put(f"{self.url}/{name}", trust_env=False, timeout=60).raise_for_status()
        return f"s3://{name}/covey"

    def frozen(self):
        return frozen([psutil.Process(self._process.pid)])

    @contextmanager
    def checking_signatures(self):
        """Only the keys that its IAM has issued work, as their policies say."""
        switch = f"{self.url}/moto-api/reset-auth"
        options = {"headers": {"Content-Type": "text/plain"}, "trust_env": False}
        httpx.post(switch, content="0", **options).raise_for_status()
        try:
            yield
        finally:
            httpx.post(switch, content="inf", **options).raise_for_status()

    def close(self):
        self._process.kill()
        self._process.wait()


@dataclass
class Site:
    replicas: list[Server]
    runners: list[Server]
    dask: DaskCluster
    tls: tuple
    key: str

    def clients(self):
        """A client of each replica, both the admin of one empty workspace."""
        request = {"name": "test", "role": "admin", "workspace": uuid.uuid4().hex}
        with self.replicas[0].client(self.key) as admin:
            key = admin.call("POST", "/v1/keys", request)["key"]
        return [replica.client(key) for replica in self.replicas]


@pytest.fixture(scope="package")
def s3():
    with closing(S3()) as server:
        yield server


@pytest.fixture(scope="package")
def site(postgres, s3, tmp_path_factory):
    """Two API replicas and two `covey worker`s, started at once on a new database."""
    tls = certificates(tmp_path_factory.mktemp("tls"))
    with ExitStack() as stack:
        dask = stack.enter_context(DaskCluster(s3.environment, tls))
        dask.start_scheduler()
        shared = {
            "environment": s3.environment,
            "database_url": postgres.new_database(),
            "storage_url": s3.new_bucket(),
            "webhook_allow": "127.0.0.1",
            "dask_scheduler": dask.address,
            **dict(
                zip(("dask_tls_ca", "dask_tls_cert", "dask_tls_key"), tls, strict=True)
            ),
        }
        replicas = [Server(workers=0, **shared) for _ in range(2)]
        runners = [Server(command=["worker"], workers=1, **shared) for _ in range(2)]
        for server in replicas + runners:
            stack.enter_context(closing(server)).start(wait=False)
        for replica in replicas:
            replica.wait_until_ready()
        [first] = [r for r in replicas if (r.data_dir / "api-key").exists()]
        yield Site(replicas, runners, dask, tls, first.key)


@pytest.fixture
def pair(site):
    """A client of each replica, with two Dask workers up."""
    site.dask.start_workers(2)
    one, other = site.clients()
    with one, other:
        yield one, other
