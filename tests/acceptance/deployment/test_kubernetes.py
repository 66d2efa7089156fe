"""The variables that Kubernetes gives every pod, for each Service of its namespace."""

import json
import socket
import subprocess
import sys
from contextlib import closing

import pytest
from pydantic import ValidationError

from app.settings import Settings
from benchmarks.harness import ROOT, Server
from tests.support.machine import lacking


def service_links(name, host="127.0.0.1", port="80"):
    address, tcp = f"tcp://{host}:{port}", f"{name}_PORT_{port}_TCP"
    return {
        f"{name}_SERVICE_HOST": host,
        f"{name}_SERVICE_PORT": port,
        f"{name}_SERVICE_PORT_HTTP": port,
        f"{name}_PORT": address,
        tcp: address,
        f"{tcp}_PROTO": "tcp",
        f"{tcp}_PORT": port,
        f"{tcp}_ADDR": host,
    }


def test_the_server_and_the_image_s_health_check_work_beside_a_service_named_covey():
    try:
        socket.create_server(("127.0.0.1", 8000)).close()
    except OSError:
        lacking("the default port, 8000, to be free")
    variables = service_links("COVEY") | service_links("COVEY_DASK_SCHEDULER")
    server = Server(workers=0, environment=variables)
    server.url = "http://127.0.0.1:8000"
    instruction = (ROOT / "Dockerfile").read_text().partition("\nHEALTHCHECK")[2]
    line = instruction.replace("\\\n", "").splitlines()[0]
    _, *check = json.loads(line.partition(" CMD ")[2])
    with closing(server):
        server.start()
        done = subprocess.run([sys.executable, *check], env=server.environment)
    assert done.returncode == 0


@pytest.mark.parametrize("link", ["udp://127.0.0.1:53", "tcp://[::1]:8080"])
def test_any_service_s_address_leaves_the_default_port(link, monkeypatch):
    monkeypatch.setenv("COVEY_PORT", link)
    assert Settings().port == 8000


@pytest.mark.parametrize("mistake", ["80a", "127.0.0.1:80", "tcp://localhost:80", "0"])
def test_a_mistake_in_the_port_is_still_refused(mistake, monkeypatch):
    monkeypatch.setenv("COVEY_PORT", mistake)
    with pytest.raises(ValidationError, match="port"):
        Settings()
