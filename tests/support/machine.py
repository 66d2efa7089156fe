"""What tests need from the machine. Outside CI, a test that lacks it is skipped."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest

from benchmarks.harness import free_port
from benchmarks.watching import eventually


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This needs {what}.")


def program(name, *folders):
    """The path of a program that is on PATH or in one of these folders."""
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return shutil.which(name, path=path) or lacking(f"the program {name}")


def public_data(folder):
    """A folder of public data sets, under COVEY_TEST_DATA."""
    root = os.environ.get("COVEY_TEST_DATA") or lacking("COVEY_TEST_DATA")
    return Path(root) / folder


def public_set(name, folder="sets"):
    """A set's entry in its manifest, with `path` added."""
    root = public_data(folder)
    entries = json.loads((root / "manifest.json").read_text())
    entry = next(entry for entry in entries if entry["name"] == name)
    return entry | {"path": root / entry["file"]}


class Postgres:
    """A server of its own, on loopback."""

    def __init__(self):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = Path(program("initdb", *versions)).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="covey-postgres-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # It refuses to be root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self._run("initdb", "--no-sync", "--auth=trust", "--username=covey")
        # Only the role "guarded", if a test makes it, needs a password.
        rules = self.folder / "data" / "pg_hba.conf"
        rules.write_text(f"host all guarded all scram-sha-256\n{rules.read_text()}")
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync=off"
        self._run("pg_ctl", "start", "--log=log", f"--options={options}")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    def processes(self):
        pid = (self.folder / "data" / "postmaster.pid").read_text().split()[0]
        postmaster = psutil.Process(int(pid))
        return [postmaster, *postmaster.children()]

    @contextmanager
    def frozen(self):
        """Stopped by SIGSTOP. The kernel still accepts connections and their bytes."""
        stopped = [self.processes()[0]]
        try:
            stopped[0].suspend()  # First, so that it starts no more.
            for process in self.processes()[1:]:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
                    stopped.append(process)
            yield
        finally:
            for process in reversed(stopped):
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def new_database(self, name=None):
        """The URL of an empty database."""
        server = f"postgresql://covey@127.0.0.1:{self.port}"
        name = name or uuid.uuid4().hex
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return f"{server}/{name}"

    def dump(self, url, file):
        """Write a database as plain SQL."""
        command = [self._programs / "pg_dump", "--no-owner", f"--file={file}", url]
        subprocess.run(command, check=True)

    def load(self, file):
        """The URL of a new database that holds what `dump` wrote."""
        url = self.new_database()
        options = ["--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={file}"]
        command = [self._programs / "psql", *options, url]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return url

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def _run(self, name, *arguments):
        subprocess.run(
            [self._programs / name, "--pgdata=data", *arguments],
            cwd=self.folder,
            user=self.user,
            check=True,
            stdout=subprocess.DEVNULL,
        )


class PgBouncer:
    """In transaction mode before `postgres`, with few server connections to share."""

    POOL_SIZE = 3

    def __init__(self, postgres):
        self._ports = (f":{postgres.port}/", f":{(port := free_port())}/")
        users, settings = (postgres.folder / f"{port}.{end}" for end in ("txt", "ini"))
        users.write_text('"covey" ""\n')
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            f"unix_socket_dir =\nauth_type = trust\nauth_file = {users}\n"
            f"pool_mode = transaction\ndefault_pool_size = {self.POOL_SIZE}\n"
        )
        self._process = subprocess.Popen(
            [program("pgbouncer", "/usr/sbin"), "--quiet", settings],
            user=postgres.user,
        )
        eventually(lambda: listening(port))

    def url(self, direct_url):
        return direct_url.replace(*self._ports)

    def close(self):
        self._process.kill()
        self._process.wait()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
